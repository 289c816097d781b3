"""How wide TeX will set a box, in ems of Computer Modern. Estimates err on the wide side."""

from __future__ import annotations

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
    is_tall,
    slashed,
    with_slashes,
)

_WIDTHS = {
    character: ems
    for characters, ems in (
        ("ijl.,;:!'|′ \u2009", 0.3),
        ("frt()[]Is", 0.42),
        ("0123456789acegoz/θ{}", 0.5),
        ("+−×=<>≤≥≠∈≈∝", 0.78),
        ("mw", 0.86),
        ("MW∞→⇒⇔%@&", 1.1),
    )
    for character in characters
}
_SPACE = {"binary": 0.45, "relation": 0.56, "comma": 0.17, "function": 0.17, "bracket": 0.45, "letter": 0.05}
_SCRIPT = 0.8


def text_width(text: str) -> float:
    """Characters that TeX's fonts lack are written as their code, such as [U+4E2D]."""
    return sum(
        _WIDTHS.get(
            c, 4.6 if 0x400 <= ord(c) < 0x2000 or 0x2400 <= ord(c) < 0x1D400 else 0.8 if c.isupper() else 0.57
        )
        for c in text
    )


def width(box: Box | None, small: bool = False, display: bool = True) -> float:
    """`small` is the style of scripts, in which fractions are slashed and signs have no space around them.

    Only in `display` style, which a fraction ends, do limits stand under their sign and not beside it.
    """
    scale = _SCRIPT if small else 1.0
    match box:
        case Atom(text, "gap"):
            return {"  ": 1.0, "\u2009": 0.17}.get(text, 0.0)
        case Atom(text, kind):
            return scale * text_width(text) + (0.0 if small else _SPACE.get(kind, 0.0))
        case Row(items):
            return sum(width(item, small, display) for item in (with_slashes(items) if small else items))
        case Fraction(top, bottom):
            return (
                width(slashed(box), small)
                if small
                else max(width(part, display=False) for part in (top, bottom)) + 0.3
            )
        case Script(base, below, above):
            return width(base, small, display) + max(width(below, True), width(above, True)) + 0.06
        case Root(body):
            return width(body, small, display) + 1.05 * scale
        case Fence(_, body):
            return width(body, small, display) + (1.7 if is_tall(body) and not small else scale)
        case Accent(body):
            return width(body, small)
        case BigOperator(sign, below, above, whole_sample):
            limits = 0.0 if small and whole_sample else max(width(below, True), width(above, True))
            own = scale * (1.5 if len(sign) == 1 else 2.0)
            return max(own, limits) + 0.17 if display and not small and sign != "∫" else own + limits
        case Grid(rows):
            return (
                sum(max(width(cell, small) for cell in column) + 1.0 for column in zip(*rows, strict=True))
                + 1.2
            )
    return 0.0
