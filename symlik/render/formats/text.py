"""A document as Unicode text for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from symlik.render import notation
from symlik.render.blocks import Block, Formula, Inline, Paragraph, Section, Table
from symlik.render.escape import printable
from symlik.render.maths import plain
from symlik.render.maths.boxes import Box, Grid, Row
from symlik.render.maths.breaking import Lines, Page, broken
from symlik.render.maths.formula import formula_box
from symlik.render.maths.plain import columns

_INDENT = " " * 4
# Stands for a space inside a formula while a paragraph is wrapped. `printable` lets none through.
_UNBREAKABLE = "\x00"


def write(title: str | None, blocks: Sequence[Block], width: int) -> str:
    heading = [_heading(title, "═", width)] if title else []
    return "\n\n".join([*heading, *_blocks(blocks, max(width, 30), "─")])


def _blocks(blocks: Sequence[Block], width: int, rule: str) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(parts):
                yield _paragraph(parts, width)
            case Formula():
                yield textwrap.indent(_formula(formula_box(block), width - len(_INDENT)), _INDENT)
            case Table():
                yield _table(block, width)
            case Section(title, inner):
                yield _heading(title, rule, width)
                yield from _blocks(inner, width, "┄")


def _heading(title: str, rule: str, width: int) -> str:
    return f"{printable(title)}\n{rule * min(columns(printable(title)), width)}"


def _inline(part: Inline) -> str:
    return printable(part) if isinstance(part, str) else notation.text(part)


def _paragraph(parts: Sequence[Inline], width: int) -> str:
    pieces = ((_inline(part), isinstance(part, str)) for part in parts)
    text = "".join(
        t if is_prose or len(t) > width / 2 else t.replace(" ", _UNBREAKABLE) for t, is_prose in pieces
    )
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False).replace(
        _UNBREAKABLE, " "
    )


def _formula(box: Box, width: int) -> str:
    displays = broken(box, Page(width - 2, lambda part: columns(plain.write(part))))
    lines = _stacked(box, width) or [line for display in displays for line in _lines(display, width)]
    return "\n".join(line.rstrip() for line in lines)


def _lines(display: Lines, width: int) -> list[str]:
    if display.head is None and len(display.lines) == 1:
        return _stacked(display.lines[0], width) or [plain.write(display.lines[0])]
    head = plain.write(display.head) if display.head else ""
    margins = [head] + [" " * columns(head)] * (len(display.lines) - 1)
    return [margin + plain.write(line) for margin, line in zip(margins, display.lines, strict=True)]


def _stacked(box: Box, width: int) -> list[str] | None:
    """A formula with one matrix or list of cases, drawn over several lines if they fit."""
    items = box.items if isinstance(box, Row) and box.kind == "list" else (box,)
    grids = [item for item in items if isinstance(item, Grid) and item.kind != "binomial"]
    if len(grids) != 1 or len(grids[0].rows) < 2:
        return None
    grid, place = grids[0], items.index(grids[0])
    before, after = ("".join(map(plain.write, side)) for side in (items[:place], items[place + 1 :]))
    lines = _padded([[plain.write(cell) for cell in line] for line in grid.rows], [False] * len(grid.rows[0]))
    left, right = ("⎡⎢⎣", "⎤⎥⎦") if grid.kind == "matrix" else ("⎧⎨⎩", "   ")
    result = []
    for number, line in enumerate(lines):
        shape = 0 if number == 0 else 2 if number == len(lines) - 1 else 1
        start, end = (before, after) if number == (len(lines) - 1) // 2 else (" " * columns(before), "")
        result.append(f"{start}{left[shape]} {line} {right[shape]}{end}".rstrip())
    return result if max(map(columns, result)) <= width else None


def _padded(rows: list[list[str]], to_the_right: list[bool]) -> list[str]:
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, right: bool) -> str:
        space = " " * (width - columns(cell))
        return space + cell if right else cell + space

    return ["   ".join(map(pad, cells, widths, to_the_right)) for cells in rows]


def _table(table: Table, width: int) -> str:
    header, *rows = _padded(
        [list(map(_inline, cells)) for cells in (table.header, *table.rows)], table.numeric
    )
    return "\n".join(line.rstrip() for line in (header, "─" * min(columns(header), width), *rows))
