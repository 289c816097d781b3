"""Break a long formula into lines, at the signs that bind least tightly."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

from symlik.render.maths import boxes
from symlik.render.maths.abbreviation import Abbreviator
from symlik.render.maths.boxes import (
    Accent,
    Atom,
    Box,
    Fence,
    Fraction,
    Root,
    Row,
    Script,
    bracket,
    is_kind,
    is_row,
    row,
)

_LINE_COST = 10.0
_DEPTH_COST = 6.0
_HALF = Fraction(boxes.ONE, Atom("2", "number"))
_SLASH = Atom("/", "binary")
_BETWEEN_FACTORS = (boxes.TIGHT, boxes.LOOSE, boxes.THIN, boxes.DOT)


@dataclass(frozen=True)
class Page:
    """The room on a line, and how to measure a box in the same unit."""

    room: float
    measure: Callable[[Box], float]


@dataclass(frozen=True)
class Lines:
    """Lines aligned on their left ends, with `head` to the left of the first."""

    head: Box | None
    lines: tuple[Box, ...]


@dataclass(frozen=True)
class _Piece:
    box: Box
    cost: float
    """Of starting a line here."""
    opening: Box | None = None
    """What stands for the box at the start of a line: × for the gap between two factors."""


def broken(box: Box, page: Page) -> list[Lines]:
    """One display, followed by the definitions of any letters that stand for parts of it."""
    if page.measure(box) <= page.room:
        return [Lines(None, (box,))]
    if isinstance(box, Row) and (cut := _after_first_clause(box.items)):
        return [
            *broken(row("list", *box.items[:cut]), page),
            *broken(row("list", *box.items[cut + 1 :]), page),
        ]
    abbreviator = Abbreviator(box, page.measure, page.room)
    pending = [box]
    displays: list[Lines] = []
    while pending:
        short = abbreviator.shortened(pending[0])
        short = _after(Atom("where ", "words"), short) if len(displays) == 1 else short
        displays.append(_aligned(list(short.items) if is_row(short, "list") else [short], page))
        pending = abbreviator.definitions[len(displays) - 1 :]
    return displays


def _after_first_clause(items: tuple[Box, ...]) -> int | None:
    """Where the first of several equations that stand side by side ends."""
    ends = (k for k in range(1, len(items) - 1) if items[k] == boxes.QUAD and is_kind(items[k - 1], "comma"))
    return next(ends, None)


def _after(word: Atom, definition: Row) -> Row:
    name, *rest = definition.items
    return Row((Row((word, name), "unit"), *rest), "list")


def _aligned(items: list[Box], page: Page) -> Lines:
    if page.measure(row("list", *items)) <= page.room:
        return Lines(None, (row("list", *items),))
    head = None
    if len(items) > 2 and is_kind(items[1], "relation") and page.measure(items[0]) < page.room / 4:
        head, items = items[0], items[1:]
        page = Page(page.room - page.measure(head), page.measure)
    margin = page.measure(row("list", boxes.QUAD, boxes.TIMES, Atom("(", "bracket"), Atom(")", "bracket")))
    inner = Page(page.room - margin, page.measure)
    return Lines(head, _fill(list(_row_pieces(Row(tuple(items), "list"), inner, 0)), page))


def _pieces(box: Box, page: Page, depth: int, cost: float) -> Iterator[_Piece]:
    """The box whole if it fits on a line, else its parts."""
    opened = None if page.measure(box) <= page.room else _opened(box, page)
    if opened is None:
        yield _Piece(box, cost)
        return
    first, *others = _row_pieces(opened, page, depth + 1)
    yield _Piece(first.box, cost)
    yield from others


def _row_pieces(line: Row, page: Page, depth: int) -> Iterator[_Piece]:
    base = depth * _DEPTH_COST
    if line.kind in ("unit", "call") and not is_kind(line.items[0], "words"):
        # The operand shares its first line with the name or bracket before it.
        widths = sorted(map(page.measure, line.items))
        page = Page(max(page.room - sum(widths[:-1]), page.room / 2), page.measure)
    for before, item in zip((boxes.NEGATIVE, *line.items), line.items, strict=False):
        if line.kind == "product" and isinstance(item, Fraction) and page.measure(item) > page.room:
            item = Fence("[", item, "]")
        if item in _BETWEEN_FACTORS and line.kind == "product":
            yield _Piece(item, base + 2, opening=boxes.TIMES)
        elif is_kind(item, "relation", "binary", "words"):
            yield from _pieces(item, page, depth, base + is_kind(item, "binary"))
        else:
            # Any other place is a last resort, for deep nesting.
            cost = (
                base if (is_kind(before, "comma") and item != boxes.QUAD) or before == boxes.QUAD else 1000.0
            )
            yield from _pieces(item, page, depth, cost)


def _opened(box: Box, page: Page) -> Row | None:
    """The same mathematics as a row that can be broken."""
    match box:
        case Row():
            return box
        case Fence(left, body, right):
            return Row((Atom(left, "bracket"), body, Atom(right, "bracket")), "unit")
        case Fraction(top, bottom):
            top = bracket(top) if is_row(top, "sum", "product", "call") else top
            return Row((top, _SLASH, bottom if boxes.is_symbol(bottom) else bracket(bottom)), "sum")
        case Root(body):
            return _opened(Script(bracket(body), above=_HALF), page)
        case Script(base, below, above) if opened := _opened(base, page):
            return Row((*opened.items[:-1], Script(opened.items[-1], below, above)), opened.kind)
        case Accent(body, "hat"):
            return Row((Atom("est", "function"), Fence("(", body, ")")), "unit")
        case Atom(text, "words" | "name") if len(text) > 1:
            cut = text.rfind(" ", 1, len(text) // 2 + 1) + 1 or len(text) // 2
            return Row((Atom(text[:cut], "words"), Atom(text[cut:], "words")), "unit")
    return None


def _fill(pieces: list[_Piece], page: Page) -> tuple[Box, ...]:
    """The cheapest set of breaks, by dynamic programming over where the last line starts."""
    widths = [page.measure(piece.box) for piece in pieces]
    best = [(0.0, 0)] + [(inf, 0)] * len(pieces)
    for start, piece in enumerate(pieces):
        used = page.measure(_line(pieces[start : start + 1], start)) - widths[start]
        for end in range(start + 1, len(pieces) + 1):
            used += widths[end - 1]
            if used > page.room and end > start + 1:
                break
            slack = (1 - used / page.room) ** 2
            cost = best[start][0] + _LINE_COST + slack + (piece.cost if start else 0)
            best[end] = min(best[end], (cost, start))
    lines, end = [], len(pieces)
    while end:
        start = best[end][1]
        lines.append(_line(pieces[start:end], start))
        end = start
    return tuple(reversed(lines))


def _line(pieces: list[_Piece], start: int) -> Box:
    first, *others = pieces
    items = (piece.box for piece in others)
    if not start or (is_kind(first.box, "relation") and first.cost == 0):
        return Row((first.box, *items), "list")
    return Row((boxes.QUAD, first.opening or first.box, *items), "list")
