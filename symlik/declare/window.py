"""The probability between two points of the support."""

from __future__ import annotations

from sympy import Expr, Integral, Piecewise, S, Sum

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
    return Piecewise((rising, at(law, below, low) < S.Half), (falling, True))
