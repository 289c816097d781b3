"""A data file opened for reading as numbers, whole or a stretch of rows at a time."""

from __future__ import annotations

import codecs
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import numpy as np

from symlik.cli.data import sources
from symlik.cli.data.header import Wanted
from symlik.cli.data.request import WEIGHTS, Request, roles
from symlik.cli.terminal import tell
from symlik.errors import DataError

if TYPE_CHECKING:
    from symlik.declare.declaration import Declaration

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,
    "memory_limit": "256MB",
    "threads": 2,
}
_GROUPED = r"[-+]?\d{1,3}([,. '’\xa0\u202f]\d{3})+([.,]\d+)?"


@dataclass(frozen=True)
class Chunk:
    columns: dict[str, np.ndarray]
    rows: np.ndarray
    """Each value's row in the file."""
    source: str

    @property
    def weights(self) -> np.ndarray | None:
        return self.columns.get(WEIGHTS)

    @property
    def is_empty(self) -> bool:
        return not (self.rows.size if self.weights is None else self.weights.any())

    def columns_of(self, declaration: Declaration) -> dict[str, np.ndarray]:
        return {name: self.columns[role] for name, role in roles(declaration).items()}

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Restates an error about a position in the arrays as one about a row of the file."""
        try:
            yield
        except DataError as error:
            position = getattr(error, "row", None)
            if position is None:
                raise
            message = str(error).replace(f"[{position}]", "")
            raise DataError(f"Row {self.rows[position]} of {self.source}: {message}") from error


class Table:
    def __init__(self, database: duckdb.DuckDBPyConnection, cells: sources.Cells, request: Request) -> None:
        self._database, self._cells, self._request = database, cells, request
        self._dropped: dict[int, int] = {}
        types = dict(database.execute("SELECT column_name, column_type FROM (DESCRIBE cells)").fetchall())
        names = [f"c{place}" for place in range(len(cells.headers))]
        self._numbers = ", ".join(
            f"{_as_number(name, types[name], request.decimal)} AS {name}" for name in names
        )

    @property
    def length(self) -> int:
        return self._cells.length

    def read(self, start: int = 0, stop: int | None = None) -> Chunk:
        query = f"SELECT place, {self._numbers} FROM cells WHERE place >= ? AND place < ? AND NOT blank"
        places, *columns = self._database.execute(query, [start, stop or self.length]).fetchnumpy().values()
        rows = np.asarray(places) + self._cells.first_row
        values = [np.ma.filled(column, np.nan) for column in columns]
        missing = np.logical_or.reduce([np.isnan(column) for column in values])
        if start == 0:
            self._dropped.clear()
        if missing.any():
            self._refuse_or_drop(start, rows, values, missing)
            rows, values = rows[~missing], [column[~missing] for column in values]
        if stop is None and not rows.size:
            raise self.no_rows()
        return Chunk(dict(zip(self._cells.headers, values, strict=True)), rows, self._request.source)

    def no_rows(self) -> DataError:
        return DataError(f"{self._request.source} has no rows of numbers below its header. Check the file.")

    def _refuse_or_drop(
        self, start: int, rows: np.ndarray, values: list[np.ndarray], missing: np.ndarray
    ) -> None:
        if not self._request.drop_missing:
            first = int(missing.argmax())
            column = next(place for place, column in enumerate(values) if np.isnan(column[first]))
            raise self._unreadable(int(rows[first]), column)
        # Dropping the numbers that are written another way would keep only the round or small ones.
        for column in range(len(values)):
            query = f"""
                SELECT min(place) FROM cells WHERE place >= ? AND place <= ?
                AND {_as_number(f"c{column}::VARCHAR", "VARCHAR", self._request.decimal)} IS NULL
                AND regexp_full_match(c{column}::VARCHAR, '[-−+\\s]*\\d[\\d.,''’\\s\\pZ]*([eE][-+]?\\d+)?')
            """
            last = int(rows[-1]) - self._cells.first_row
            ((place,),) = self._database.execute(query, [start, last]).fetchall()
            if place is not None:
                raise self._unreadable(place + self._cells.first_row, column)
        self._dropped[int(rows[missing.argmax()])] = int(missing.sum())

    def _unreadable(self, row: int, column: int) -> DataError:
        query = f"SELECT c{column}::VARCHAR FROM cells WHERE place = ?"
        cell = (self._database.execute(query, [row - self._cells.first_row]).fetchall()[0][0] or "").strip()
        header = list(self._cells.headers.values())[column]
        found = f"holds '{cell[:60]}', which is not a number" if cell else "is empty"
        may_be_header = row == self._cells.first_row and cell[:1].isalpha() and not self._request.columns
        return DataError(
            f"In row {row} of {self._request.source}, the column '{header}' {found}. "
            + _remedy(cell, self._request.decimal)
            + " If that row is the header, give its name to --column." * may_be_header
        )

    def tell_omissions(self) -> None:
        if self._cells.empty_rows:
            tell(f"Skipped {_counted(self._cells.empty_rows, 'empty row')}.")
        if self._dropped:
            count, first = sum(self._dropped.values()), min(self._dropped)
            tell(
                f"Dropped {_counted(count, 'row')} with an empty or unreadable cell, starting at row {first}."
            )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _remedy(cell: str, decimal: str) -> str:
    other, word = (",", "comma") if decimal == "." else (".", "point")
    remedies = []
    if re.fullmatch(rf"[-−+]?\d*[{other}]\d+([eE][-+]?\d+)?", cell):
        remedies.append(f"if the {word} is a decimal mark, give --decimal '{other}'")
    if re.fullmatch(_GROUPED, cell):
        remedies.append("if it has thousands separators, save the file without them")
    elif re.fullmatch(r"[^,;\t| ]*\d([,;\t| ]+[^,;\t| ]+)+", cell):
        remedies.append("if these are several columns, give each a name in a header row")
    text = "; ".join(remedies) or "correct it, or give --drop-missing to leave such rows out"
    return f"{text[0].upper()}{text[1:]}."


def _as_number(column: str, kind: str, decimal: str) -> str:
    """SQL for a cell's value, or NULL. A bare cast would take 1_000, and 1.5 where the mark is a comma."""
    if kind != "VARCHAR":
        return f"TRY_CAST({column} AS DOUBLE)"
    other = "," if decimal == "." else "."
    plain = column if decimal == "." else f"replace({column}, ',', '.')"
    tidied = f"lower(trim(replace({plain}, '−', '-'), ' \t\xa0'))"
    return f"""CASE WHEN NOT contains({column}, '_') AND NOT contains({column}, '{other}') THEN coalesce(
        TRY_CAST({plain} AS DOUBLE),
        TRY_CAST({tidied} AS DOUBLE),
        CASE WHEN {tidied} IN ('true', 'yes') THEN 1 WHEN {tidied} IN ('false', 'no') THEN 0 END
    ) END"""


@contextmanager
def open_table(request: Request, declarations: Sequence[Declaration]) -> Iterator[Table]:
    wanted = Wanted(request.wanted(declarations), declarations[0].variable.name, request.source)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="symlik-") as folder,
            duckdb.connect(config=_SETTINGS | {"temp_directory": folder}) as database,
        ):
            database.execute("SET enable_progress_bar = false")
            table = Table(database, _load(database, request, wanted, Path(folder)), request)
            yield table
            table.tell_omissions()
    except RuntimeError as error:
        if "Query interrupted" in str(error):  # This is what DuckDB makes of Ctrl-C.
            raise KeyboardInterrupt from error
        raise
    except (duckdb.Error, OSError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DataError(f"Cannot read {request.source}: {reason}. Check the path and the file.") from error


def _load(
    database: duckdb.DuckDBPyConnection, request: Request, wanted: Wanted, folder: Path
) -> sources.Cells:
    path = Path(request.data)
    if request.data == "-":
        if sys.stdin.isatty():
            raise DataError("There is no data. Name a data file, or pipe one to standard input.")
        with (path := folder / "input").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    if path.suffix.lower() in (".parquet", ".pq"):
        path.stat()
        return sources.parquet(database, path, wanted)
    if path.suffix.lower() in _WORKBOOKS:
        return sources.workbook(database, path, wanted, request, folder)
    try:
        with path.open(encoding=codecs.lookup(request.encoding).name) as file:
            return sources.text(database, file, wanted, request.delimiter, folder)
    except UnicodeError as error:
        raise DataError(
            f"{request.source} is not {request.encoding} text. Give its encoding: Excel saves CSV as "
            "--encoding cp1252 and Unicode text as --encoding utf-16."
        ) from error
    except LookupError as error:
        raise DataError(
            f"There is no text encoding {request.encoding!r}. Try utf-8, utf-16 or cp1252."
        ) from error
