"""Products, quotients and powers as boxes: what goes in the fraction, and what stands beside it."""

from __future__ import annotations

from sympy import Expr, Pow, S, Sum, exp

from symlik.render.maths import boxes, functions, terms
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
    bracket,
    is_kind,
    is_row,
    is_tall,
    levelled,
    row,
)
from symlik.render.maths.conditions import Typeset
from symlik.render.maths.factors import Factor, quotient
from symlik.render.maths.terms import kind_of
from symlik.render.maths.width import width

# In ems. A longer exponent is written exp{...}, and a longer factor stands beside its fraction.
LONGEST_EXPONENT = 6.0
LONGEST_NUMERATOR = 12.0


def product_box(product: Expr, typeset: Typeset) -> Box:
    parts = quotient(product)
    sides = (parts.top, parts.bottom)
    indicators = [[factor for factor in side if kind_of(factor.base) == "Indicator"] for side in sides]
    others = [side[: len(side) - len(last)] for side, last in zip(sides, indicators, strict=True)]
    box = _side_by_side(
        [*_over(others[0], others[1], typeset), *_over(indicators[0], indicators[1], typeset)]
    )
    return row("sum", boxes.NEGATIVE, bracket(box) if is_row(box, "sum") else box) if parts.negative else box


def _over(numerator: list[Factor], denominator: list[Factor], typeset: Typeset) -> list[Box]:
    """The fraction, with the factors that stand before and after it."""
    top = [_factor(factor, typeset) for factor in numerator]
    if not denominator:
        return top
    below = levelled(_side_by_side([_factor(factor, typeset) for factor in denominator]))
    if numerator and numerator[0].base is S.Exp1 and not any(factor.base.has(exp) for factor in denominator):
        return [Fraction(boxes.ONE, below), *top]
    start = int(bool(numerator) and kind_of(numerator[0].base) == "binomial")
    end = next((k for k in range(start, len(top)) if _stands_beside(numerator[k], top[k], below)), len(top))
    return [*top[:start], Fraction(levelled(_side_by_side(top[start:end])), below), *top[end:]]


def _stands_beside(factor: Factor, box: Box, below: Box) -> bool:
    """(1/n) Σx and (n/2) log σ, but Σx/Σt and λˣ e^(−λ)/x!."""
    kind = kind_of(factor.base)
    if kind in ("gamma", "beta", "Indicator"):
        return False
    if is_row(box, "sum"):
        return width(box) > LONGEST_NUMERATOR * (1 if is_tall(box) else 2) and is_kind(below, "number")
    if is_tall(below):
        return factor.base is S.Exp1 and is_tall(box)
    if kind == "log":
        return factor.power == 1 and is_kind(below, "number")
    return is_tall(box) or width(box) > max(LONGEST_NUMERATOR, width(below))


def _side_by_side(factors: list[Box]) -> Box:
    if len(factors) < 2:
        return factors[0] if factors else boxes.ONE
    items: list[Box] = []
    for place, box in enumerate(factors, 1):
        if is_row(box, "sum"):
            box = bracket(box)
        elif isinstance(box, Row) and box.kind == "call" and place < len(factors):
            box = functions.closed(box)
        items += [_gap(items[-1], box), box] if items else [box]
    return Row(tuple(items), "product")


def _gap(left: Box, right: Box) -> Box:
    first = next(part for part in boxes.on_the_line(right) if not isinstance(part, Row | Script | Accent))
    words = [boxes.is_word(left), boxes.is_word(right)]
    if isinstance(first, Fraction):
        return boxes.DOT if is_kind(left, "number") or isinstance(left, Fraction) else boxes.THIN
    if is_kind(first, "number") or all(words) or (words[0] and isinstance(first, Fence)):
        return boxes.DOT
    if isinstance(first, BigOperator) or is_kind(first, "function"):
        return boxes.LOOSE
    if any(words) or first == boxes.INDICATOR or is_row(left, "unit") or is_row(right, "unit"):
        return boxes.THIN
    raised = isinstance(left, Script) and left.above is not None and not is_kind(left.above, "number")
    is_exponential = isinstance(right, Script) and right.base == functions.E
    return (
        boxes.LOOSE if raised or is_exponential or isinstance(left, Fraction | Root | Grid) else boxes.TIGHT
    )


def _factor(factor: Factor, typeset: Typeset) -> Box:
    base, power = factor.base, factor.power
    if power == 1:
        return Atom(str(base), "number") if base.is_Integer else typeset(base)
    if power is S.Half and base is not S.Exp1:
        return Root(typeset(base))
    exponent = typeset(terms.exponent_form(power))
    if base is not S.Exp1:
        return functions.raised(typeset(base), exponent)
    is_towering = any(
        isinstance(part, Script) and part.base == functions.E for part in boxes.on_the_line(exponent)
    )
    is_busy = power.has(Sum) or any(part.exp not in (1, -1) for part in power.atoms(Pow))
    is_layered = is_busy and any(isinstance(part, Fraction) for part in boxes.on_the_line(exponent))
    if width(exponent, small=True) > LONGEST_EXPONENT or is_towering or is_layered:
        return Row((Atom("exp", "function"), Fence("{", exponent, "}")), "unit")
    return Script(functions.E, above=exponent)
