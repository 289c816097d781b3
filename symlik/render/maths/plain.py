"""Boxes as Unicode text on one line."""

from __future__ import annotations

import unicodedata

from symlik.render.escape import printable
from symlik.render.maths.boxes import (
    INDICATOR,
    Accent,
    Atom,
    BigOperator,
    Box,
    Fence,
    Fraction,
    Grid,
    Root,
    Row,
    Script,
    is_kind,
    is_row,
    is_symbol,
    slashed,
    with_slashes,
)

SUBSCRIPTS = dict(zip("0123456789+−()aehijklmnoprstx", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜₓ", strict=True))
SUPERSCRIPTS = dict(zip("0123456789+−n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", strict=True))
_ACCENTS = {"hat": "\u0302", "bar": "\u0304"}


def columns(text: str) -> int:
    """The width of text in a terminal."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def write(box: Box) -> str:
    match box:
        case Atom():
            return _atom(box)
        case Row((BigOperator() as operator, operand)):
            is_close = operator.whole_sample and (is_symbol(operand) or write(operand)[0] in "([|")
            return write(operator) + " " * (not is_close) + write(operand)
        case Row(items):
            return "".join(map(write, with_slashes(items)))
        case Fraction():
            return write(slashed(box))
        case Script(base, None, Atom("′" | "′′" as primes)):
            return write(base) + primes
        case Script(base, below, above):
            return write(base) + _script(below, "_", SUBSCRIPTS) + _script(above, "^", SUPERSCRIPTS)
        case Root(body):
            return "√" + _enclosed(body)
        case Fence(left, body, right):
            return left + write(body) + right
        case Accent(body, kind):
            if is_kind(body, "letter"):
                return write(body) + _ACCENTS[kind]
            return f"{'mean' if kind == 'bar' else 'est'}({write(body)})"
        case BigOperator(sign, below, above, whole_sample):
            return sign if whole_sample else write(Script(Atom(sign, "sign"), below, above))
        case Grid():
            return _grid(box)


def _atom(atom: Atom) -> str:
    if atom == INDICATOR:
        return "1"
    if atom.kind == "gap":
        return atom.text.replace("\u2009", " ")
    text = printable(atom.text)
    if atom.kind in ("binary", "relation") and text != "·":
        return f" {text} "
    return f"{text} " if atom.kind == "comma" else text


def _enclosed(box: Box) -> str:
    is_whole = (is_symbol(box) and not isinstance(box, Script)) or isinstance(box, Fence)
    return write(box) if is_whole else f"({write(box)})"


def _script(box: Box | None, mark: str, small: dict[str, str]) -> str:
    if box is None:
        return ""
    text = write(box)
    if set(text) <= small.keys() and not (is_row(box, "product") and mark == "^"):
        return "".join(small[character] for character in text)
    return mark + _enclosed(box)


def _grid(grid: Grid) -> str:
    lines = [[write(cell) for cell in line] for line in grid.rows]
    if grid.kind == "binomial":
        return f"C({lines[0][0]}, {lines[1][0]})"
    if grid.kind == "cases":
        return "{" + "; ".join(" ".join(line) for line in lines) + "}"
    return "[" + ", ".join(f"[{', '.join(line)}]" for line in lines) + "]"
