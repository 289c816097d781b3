"""The information by numerical integration, against which every closed form is checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from sympy import Expr, Float, Function, Piecewise

from symlik.algebra.numeric import value_at
from symlik.algebra.statistics import Indicator
from symlik.declare.declaration import Declaration
from symlik.declare.mass import Integrator
from symlik.declare.points import Point, feasible_points
from symlik.declare.probe import Probe, Unsupported

POINTS = 2
TOLERANCE = 1e-4
# Far out, a score overflows where the density has all but vanished.
NEGLIGIBLE_SHARE = 1e-25

Place = tuple[int, int]


def agreement(law: Declaration, scores: Sequence[Expr], entries: Mapping[Place, Expr]) -> dict[Place, bool]:
    """Whether each entry matches the mean of the product of two scores. Left out where it cannot be tested."""
    verdicts: dict[Place, bool] = {}
    for point in feasible_points(law, POINTS):
        matrix = _covariance(law, scores, point)
        for (j, k), entry in entries.items() if matrix is not None else ():
            if (claimed := value_at(entry, point)) is not None and matrix is not None:
                scale = np.sqrt(matrix[j, j] * matrix[k, k])
                close = abs(float(claimed) - matrix[j, k]) <= TOLERANCE * scale + 1e-300
                verdicts[j, k] = verdicts.get((j, k), True) and bool(close)
    return verdicts


def _covariance(law: Declaration, scores: Sequence[Expr], point: Point) -> np.ndarray | None:
    try:
        mass = Integrator(law).mass(point)
        used = mass.shares > NEGLIGIBLE_SHARE
        probe, shares = Probe({**point, law.variable: mass.x[used]}), mass.shares[used]
        values = np.array([probe.value(_ready(score, law, point)) + 0 * shares for score in scores])
    except Unsupported:
        return None
    with np.errstate(all="ignore"):
        matrix = (values * shares) @ values.T
    return matrix if mass.is_one and np.isfinite(matrix).all() else None


def _ready(score: Expr, law: Declaration, point: Point) -> Expr:
    """Special functions of the parameters alone are worked out here, so that SciPy need not load."""
    calls = {call: value_at(call, point) for call in score.atoms(Function) if not call.has(law.variable)}
    numbers = {call: Float(float(value)) for call, value in calls.items() if value is not None}
    return score.xreplace(numbers).rewrite(Indicator, Piecewise)
