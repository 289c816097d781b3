"""The probability between two points of the support."""

from __future__ import annotations

from sympy import Basic, Expr, Integral, Or, Piecewise, S, Sum, piecewise_exclusive, piecewise_fold

from symlik.declare.cdf import area, distribution_function, survival_function
from symlik.declare.clamp import at
from symlik.declare.declaration import Declaration


def difference(law: Declaration, low: Expr, high: Expr) -> Expr:
    """P(low < X <= high), as a difference of whichever tails are small there."""
    below, above = distribution_function(law), survival_function(law)
    if isinstance(below, Integral | Sum):
        return area(law, low, high)
    rising = at(law, below, high) - at(law, below, low)
    falling = at(law, above, low) - at(law, above, high)
    if rising == falling:
        return rising
    return Piecewise((rising, _is_small(at(law, below, low))), (falling, True))


def _is_small(probability: Expr) -> Basic:
    """Below 1/2, as a plain condition even where the probability is a Piecewise."""
    folded = piecewise_fold(probability)
    if not folded.is_Piecewise:
        return probability < S.Half
    return Or(*(when & (value < S.Half) for value, when in piecewise_exclusive(folded, skip_nan=True).args))
