"""Boxes as MathML Core, which browsers draw with no script or download."""

from __future__ import annotations

from html import escape

from symlik.render.escape import printable
from symlik.render.maths.boxes import (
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
    is_tall,
    slashed,
    with_slashes,
)
from symlik.render.maths.width import width

_OPERATORS = {"Σ": "∑", "Π": "∏"}
_BAR = "border-top: 0.06em solid; padding-bottom: 0.1em"
_THIN = '<mspace width="0.17em"/>'


def write(box: Box, small: bool = False) -> str:
    """One element. `small` is the style of scripts."""
    match box:
        case Atom():
            return _atom(box, small)
        case Row(items):
            return _tag("mrow", *(write(item, small) for item in (with_slashes(items) if small else items)))
        case Fraction(top, bottom):
            return write(slashed(box), small) if small else _tag("mfrac", write(top), write(bottom))
        case Script(base, None, Atom("′" | "′′") as primes):
            return _tag("mrow", write(base, small), write(primes, small))
        case Script(base, below, above):
            return _scripted(write(base, small), below, above, ("msub", "msup", "msubsup"))
        case Root(body):
            return _tag("msqrt", write(body, small))
        case Fence(left, body, right):
            return _fenced(left, write(body, small), right, is_tall(body) and not small)
        case Accent(body, "bar"):
            # A border is never thinner than a pixel, whereas a font's macron can vanish on screen.
            bar = f'<mspace width="{width(body) - 0.1:.2f}em" style="{_BAR}"/>'
            return f'<mover accent="true">{write(body, small)}{bar}</mover>'
        case Accent(body):
            hat = (
                '<mo stretchy="false">ˆ</mo>'
                if is_kind(body, "letter")
                else '<mo stretchy="true">\u0302</mo>'
            )
            return f'<mover accent="true">{write(body, small)}{hat}</mover>'
        case BigOperator(sign, below, above, whole_sample):
            operator = f'<mo lspace="0" rspace="0.17em">{_OPERATORS.get(sign, sign)}</mo>'
            tags = ("msub", "msup", "msubsup") if sign == "∫" else ("munder", "mover", "munderover")
            return operator if small and whole_sample else _scripted(operator, below, above, tags)
        case Grid():
            return _grid(box)


def _tag(name: str, *children: str) -> str:
    return f"<{name}>{''.join(children)}</{name}>"


def _atom(atom: Atom, small: bool) -> str:
    text = escape(printable(atom.text))
    match atom.kind:
        case "gap":
            return {"": "", "  ": '<mspace width="1em"/>'}.get(atom.text, _THIN)
        case "letter" if atom.text.isascii() or not atom.text.isupper():
            return _tag("mi", text)
        case "letter" | "name" | "function":
            return f'<mi mathvariant="normal">{text}</mi>'
        case "number":
            return _tag("mn", text)
        case "words":
            return _tag("mtext", text.replace(" ", "\xa0"))
        case "bracket":
            return f'<mo stretchy="true" symmetric="true" minsize="2.2em" lspace="0" rspace="0">{text}</mo>'
    space = 0 if small else {"binary": 0.22, "relation": 0.28, "comma": 0.17}.get(atom.kind, 0)
    return f'<mo lspace="{0 if atom.kind == "comma" else space}em" rspace="{space}em">{text}</mo>'


def _scripted(base: str, below: Box | None, above: Box | None, tags: tuple[str, str, str]) -> str:
    scripts = [write(script, small=True) for script in (below, above) if script is not None]
    if not scripts:
        return base
    return _tag(tags[2] if len(scripts) == 2 else tags[below is None], base, *scripts)


def _fenced(left: str, body: str, right: str, stretchy: bool) -> str:
    opening = f'<mo stretchy="{str(stretchy).lower()}" lspace="0" rspace="0">'
    return _tag("mrow", f"{opening}{left}</mo>", body, f"{opening}{right}</mo>" if right else "")


def _grid(grid: Grid) -> str:
    if grid.kind == "binomial":
        parts = "".join(write(cell) for (cell,) in grid.rows)
        return _fenced("(", f'<mfrac linethickness="0">{parts}</mfrac>', ")", stretchy=True)
    lines = "".join(_tag("mtr", *(_tag("mtd", write(cell)) for cell in line)) for line in grid.rows)
    table = f'<mtable displaystyle="true" class="{grid.kind}">{lines}</mtable>'
    return _fenced("(", table, ")", True) if grid.kind == "matrix" else _fenced("{", table, "", True)
