"""Each kind of file as the DuckDB relation `cells`: a row's `place`, then c0, c1, ... for the roles."""

from __future__ import annotations

import csv
import glob
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import duckdb

from symlik.cli.data.header import Wanted, header_row, is_remark, key, places
from symlik.cli.data.request import Request
from symlik.cli.terminal import tell
from symlik.errors import DataError

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEAD_LINES = 200
_SPARE_CELLS = 4
# An unclosed quote makes DuckDB swallow the rest of the file without a word, and this last row with it.
_END_MARK = "\x1eend"
_BLANK = r"[\s\pZ`]*"
_TOTAL = r"(?i)\s*((grand |sub-?)?totals?|sum|average|mean)\s*:?\s*"


@dataclass(frozen=True)
class Cells:
    headers: dict[str, str]
    """The name in the file of each role's column, in the order c0, c1, ..."""
    first_row: int
    """The number that a spreadsheet would show for place 0."""
    length: int
    empty_rows: int = 0
    """Those between rows of data."""


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: Sequence[str]
    rows_above: int
    lines_above: int
    has_names: bool
    first_rows: Sequence[Sequence[str]] = ()


def parquet(database: duckdb.DuckDBPyConnection, path: Path, wanted: Wanted) -> Cells:
    pattern = glob.escape(str(path.resolve()))
    relation = database.read_parquet(pattern, hive_partitioning=False)
    header, found = relation.columns, places(relation.columns, wanted)
    used = ", ".join(f"#{place + 1} AS c{number}" for number, place in enumerate(found.values()))
    numbered = database.read_parquet(pattern, file_row_number=True, hive_partitioning=False)
    numbered.project(f"file_row_number AS place, false AS blank, {used}").create_view("cells")
    return Cells({role: header[place] for role, place in found.items()}, 1, relation.shape[0])


def workbook(
    database: duckdb.DuckDBPyConnection, path: Path, wanted: Wanted, request: Request, folder: Path
) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            name = _sheet_name(book.sheet_names, request)
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise DataError(
            f"Cannot read {request.source} as a workbook: {error}. Save it as .xlsx or CSV."
        ) from error
    with (folder / "sheet.csv").open("w+", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [repr(cell).replace(".", request.decimal) if isinstance(cell, float) else cell for cell in row]
            for row in rows
        )
        file.seek(0)
        return text(database, file, wanted, ",", folder)


def _sheet_name(names: list[str], request: Request) -> str:
    if request.sheet is None and len(names) > 1:
        tell(f"Reading the first sheet, '{names[0]}'. Choose another with --sheet.")
    for name in names:
        if request.sheet is None or key(name) == key(request.sheet):
            return name
    raise DataError(
        f"{request.source} has no sheet '{request.sheet}'. Give --sheet one of: {', '.join(names)}."
    )


def text(
    database: duckdb.DuckDBPyConnection, file: TextIO, wanted: Wanted, delimiter: str | None, folder: Path
) -> Cells:
    head = [line.lstrip("\ufeff") for line in islice(file, _HEAD_LINES)]
    if any("\x00" in line for line in head):
        raise UnicodeError
    layout = _layout(head, wanted, delimiter)
    found = places(layout.header, wanted, layout.first_rows)
    body = folder / "body.csv"
    _write_body(body, chain(["".join(head[layout.lines_above :])], iter(lambda: _lines(file), "")))
    _load(database, body, layout, list(found.values()), wanted.source)
    body.unlink()
    headers = {role: layout.header[place].strip() for role, place in found.items()}
    return Cells(headers, layout.rows_above + 1, *_check_rows(database, layout, wanted.source))


def _lines(file: TextIO) -> str:
    return file.read(1 << 20) + file.readline()


def _layout(head: list[str], wanted: Wanted, delimiter: str | None) -> _Layout:
    """The header decides the delimiter, as the data cannot: 1,5 is one number or two."""
    if not any(line.strip() for line in head):
        raise DataError(f"{wanted.source} has no data: it is empty. Check how it was saved.")
    layouts = [_split(head, wanted, mark) for mark in delimiter or _NO_DELIMITER + _DELIMITERS]
    names = {key(name) for name in wanted.headers.values() if name is not None}
    layout = max(layouts, key=lambda option: (len(names & set(map(key, option.header))), len(option.header)))
    if names and not layout.has_names:
        raise DataError(
            f"{wanted.source} has no row that names the columns {', '.join(sorted(names))}. Add a header row."
        )
    return layout


def _split(head: list[str], wanted: Wanted, delimiter: str) -> _Layout:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    place = header_row(rows, wanted)
    if place is None:
        remarks = next((number for number, line in enumerate(head) if not is_remark(line)), len(head))
        return _Layout(delimiter, [wanted.variable], remarks, remarks, has_names=False)
    return _Layout(
        delimiter, rows[place], place + 1, ends[place], has_names=True, first_rows=rows[place + 1 :]
    )


def _write_body(path: Path, blocks: Iterable[str]) -> None:
    """The rows below the header in UTF-8. An empty line gets a space, or DuckDB would not count it."""
    with path.open("w", encoding="utf-8", newline="\n") as body:
        for block in filter(None, blocks):
            has_empty_line = block[0] == "\n" or "\n\n" in block
            body.write(re.sub(r"(?m)^\n", " \n", block) if has_empty_line else block)
            body.write("" if block[-1] == "\n" else "\n")
        body.write(_END_MARK + "\n")


def _load(
    database: duckdb.DuckDBPyConnection, body: Path, layout: _Layout, used: list[int], source: str
) -> None:
    named = max(place for place, name in enumerate(layout.header) if key(name)) + 1
    cells = [f"raw{place}" for place in range(len(layout.header) + _SPARE_CELLS)]

    def is_blank(names: list[str]) -> str:
        row = f"concat({', '.join(names)})"
        return f"CASE WHEN {row} = '' THEN true ELSE {_is_text(row, '$blank')} END"

    # In a lone column, "" is an empty cell and not an empty row.
    query = f"""
        CREATE TABLE loaded AS SELECT
            {", ".join(f"raw{place} AS c{number}" for number, place in enumerate(used))},
            {is_blank(cells)} {"AND raw0 IS DISTINCT FROM ''" if len(layout.header) == 1 else ""} AS blank,
            NOT {is_blank(cells[named:])} AS surplus,
            {" OR ".join(_is_text(cell, "$total") for cell in cells[:named])} AS total,
            raw0 IS NOT DISTINCT FROM $end AS ending
        FROM read_csv(
            $path, columns = $columns, delim = $delimiter, quote = '"', escape = '"', header = false,
            auto_detect = false, null_padding = true, allow_quoted_nulls = false, parallel = false,
            hive_partitioning = false)
    """
    values = {"columns": dict.fromkeys(cells, "VARCHAR"), "delimiter": layout.delimiter}
    try:
        database.execute(
            query,
            values | {"path": glob.escape(str(body)), "total": _TOTAL, "blank": _BLANK, "end": _END_MARK},
        )
    except duckdb.InvalidInputException as error:
        line = re.search(r"Line: (\d+)", str(error))
        where = f"row {int(line[1]) + layout.rows_above} of {source}" if line else f"a row of {source}"
        if "Expected Number of Columns" in str(error):
            raise _surplus(where) from error
        raise DataError(
            f"Cannot split {where} into cells. Check its quotation marks and delimiter."
        ) from error
    database.execute("CREATE VIEW cells AS SELECT rowid AS place, * FROM loaded WHERE NOT ending")


def _is_text(cell: str, pattern: str) -> str:
    """SQL that spares the many cells that start with a digit the cost of a regular expression."""
    return f"CASE WHEN {cell} BETWEEN '0' AND ':' THEN false ELSE regexp_full_match({cell}, {pattern}) END"


def _surplus(where: str) -> DataError:
    return DataError(
        f"There are more cells in {where} than the header has names. "
        "Put quotes around a cell with a comma in it, name every column, or give --delimiter."
    )


def _check_rows(database: duckdb.DuckDBPyConnection, layout: _Layout, source: str) -> tuple[int, int]:
    """The number of rows, and how many of those between the first and last with data are empty."""
    ((surplus, total, ended, count, empty),) = database.execute("""
        SELECT min(rowid) FILTER (surplus), min(rowid) FILTER (total), bool_or(ending), count(*),
            max(rowid) FILTER (NOT blank AND NOT ending) - min(rowid) FILTER (NOT blank)
                + 2 - count(*) FILTER (NOT blank)
        FROM loaded
    """).fetchall()
    first = layout.rows_above + 1
    if not ended:
        raise DataError(
            f"A quotation mark in row {first + max(count - 1, 0)} of {source} is never closed. Close it."
        )
    if surplus is not None:
        raise _surplus(f"row {first + surplus} of {source}")
    if total is not None:
        raise DataError(
            f"Row {first + total} of {source} is labelled as a total or an average. "
            "Delete it, or change its label if it is an observation."
        )
    return count - 1, empty or 0
