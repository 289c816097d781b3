"""The shape of a formula on the page, free of any output format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

AtomKind: TypeAlias = Literal[
    "letter", "name", "number", "function", "words", "sign", "binary", "relation", "comma", "gap", "bracket"
]
RowKind: TypeAlias = Literal["list", "sum", "product", "call", "unit"]


@dataclass(frozen=True)
class Atom:
    """Unicode text. A letter is italic; a name is upright; a bracket is half of a fence that spans lines."""

    text: str
    kind: AtomKind


@dataclass(frozen=True)
class Row:
    """Boxes side by side. A "call" has a bare operand (log x, Σx); a "unit" never needs brackets (f(x))."""

    items: tuple[Box, ...]
    kind: RowKind


@dataclass(frozen=True)
class Fraction:
    top: Box
    bottom: Box


@dataclass(frozen=True)
class Script:
    base: Box
    below: Box | None = None
    above: Box | None = None


@dataclass(frozen=True)
class Root:
    body: Box


@dataclass(frozen=True)
class Fence:
    left: str
    body: Box
    right: str


@dataclass(frozen=True)
class Accent:
    body: Box
    kind: Literal["hat", "bar"]


@dataclass(frozen=True)
class BigOperator:
    """Σ, Π, ∫, max or min. Limits that run over the whole sample may be left out where space is short."""

    sign: str
    below: Box | None = None
    above: Box | None = None
    whole_sample: bool = False


@dataclass(frozen=True)
class Grid:
    rows: tuple[tuple[Box, ...], ...]
    kind: Literal["matrix", "cases", "binomial"]


Box: TypeAlias = Atom | Row | Fraction | Script | Root | Fence | Accent | BigOperator | Grid

ZERO, ONE = Atom("0", "number"), Atom("1", "number")
NEGATIVE = Atom("−", "sign")
PLUS, MINUS, TIMES, DOT = (Atom(sign, "binary") for sign in "+−×·")
EQUALS = Atom("=", "relation")
COMMA, SEMICOLON = Atom(",", "comma"), Atom(";", "comma")
INDICATOR = Atom("𝟏", "sign")
# Between factors: no space at all; a space in plain text only; a thin space everywhere.
TIGHT, LOOSE, THIN = Atom("", "gap"), Atom(" ", "gap"), Atom("\u2009", "gap")
QUAD = Atom("  ", "gap")


def row(kind: RowKind, *items: Box) -> Box:
    return items[0] if len(items) == 1 else Row(items, kind)


def joined(boxes: Iterable[Box], separator: Box = COMMA) -> Box:
    return row("list", *[item for box in boxes for item in (separator, box)][1:])


def bracket(box: Box) -> Fence:
    """Round brackets, or square ones around round ones."""
    nested = any(isinstance(part, Fence) and part.left == "(" for part in on_the_line(box))
    return Fence("[", box, "]") if nested else Fence("(", box, ")")


def call(head: Box, *arguments: Box) -> Box:
    return Row((head, Fence("(", joined(arguments), ")")), "unit")


def is_row(box: Box, *kinds: RowKind) -> bool:
    return isinstance(box, Row) and box.kind in kinds


def is_kind(box: Box, *kinds: AtomKind) -> bool:
    return isinstance(box, Atom) and box.kind in kinds


def is_symbol(box: Box) -> bool:
    """A letter, name or number with any accents and scripts."""
    if isinstance(box, Script | Accent):
        return is_symbol(box.base if isinstance(box, Script) else box.body)
    return is_kind(box, "letter", "name", "number")


def is_word(box: Box) -> bool:
    return is_symbol(box) and any(is_kind(part, "name") for part in on_the_line(box))


def on_the_line(box: Box) -> Iterator[Box]:
    """The box and those inside it, but for scripts, limits and the parts of fractions and grids."""
    yield box
    match box:
        case Row(items):
            for item in items:
                yield from on_the_line(item)
        case Script(inner) | Root(inner) | Fence(_, inner) | Accent(inner):
            yield from on_the_line(inner)


def is_tall(box: Box) -> bool:
    return any(
        isinstance(part, Fraction | Grid) or (isinstance(part, BigOperator) and len(part.sign) == 1)
        for part in on_the_line(box)
    )


def slashed(fraction: Fraction) -> Box:
    """a/b on one line, as in an exponent or a terminal."""
    top, bottom = fraction.top, fraction.bottom
    last = top.items[-1] if isinstance(top, Row) and top.kind == "product" else top
    if is_row(top, "sum", "list") or is_row(last, "call") or isinstance(top, Fraction):
        top = bracket(top)
    if is_row(bottom, "sum", "list", "product") or isinstance(bottom, Fraction):
        bottom = bracket(bottom)
    return Row((top, Atom("/", "sign"), bottom), "product")


def with_slashes(items: tuple[Box, ...]) -> list[Box]:
    """A row's items with its fractions on one line, bracketed where a factor follows."""
    result: list[Box] = []
    for item, after in zip(items, (*items[1:], COMMA), strict=True):
        if isinstance(item, Fraction):
            item = bracket(slashed(item)) if after in (TIGHT, LOOSE, THIN, DOT) else slashed(item)
        result.append(item)
    return result


def levelled(box: Box) -> Box:
    """The box with its fractions slashed, to stand inside another fraction."""
    match box:
        case Fraction():
            return slashed(box)
        case Row(items, kind):
            return Row(tuple(map(levelled, with_slashes(items))), kind)
        case Script(base):
            return replace(box, base=levelled(base))
        case Root(body) | Fence(_, body):
            return replace(box, body=levelled(body))
    return box
