"""The `symlik` command. SymPy, SciPy, DuckDB and Matplotlib load only when a command needs them."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence

from symlik.cli.commands import app
from symlik.cli.terminal import tell
from symlik.errors import SymlikError


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # x̄ and θ̂ are in no code page.
    try:
        app(args=arguments, prog_name="symlik")
    except SymlikError as error:
        tell(f"Error: {error}")
        sys.exit(1)
