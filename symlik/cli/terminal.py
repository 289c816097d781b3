"""Results go to standard output. Notes, errors and progress go to standard error."""

from __future__ import annotations

import json
import math
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from symlik.render.escape import printable

if TYPE_CHECKING:
    from symlik.render.document import Presentable


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def show(result: Presentable | dict[str, Any] | list[Any]) -> None:
    """Plain data is printed as JSON."""
    if isinstance(result, dict | list):
        print(json.dumps(_strict(result), indent=2, allow_nan=False))
    else:
        print(result.text(width=min(shutil.get_terminal_size((100, 24)).columns, 120)))


def _strict(content: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(content, dict):
        return {key: _strict(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return list(map(_strict, content))
    if isinstance(content, float) and not math.isfinite(content):
        return None if math.isnan(content) else str(content)
    return content


@contextmanager
def progress(task: str) -> Iterator[Callable[[str], None]]:
    """A spinner with the time so far, on a terminal only. Yields a function that changes its text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        line = display.add_task(printable(task), total=None)
        yield lambda text: display.update(line, description=printable(text))
