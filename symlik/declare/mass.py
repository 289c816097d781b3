"""The total mass of a density at one parameter point, with an honest account of its error.

The line is cut wherever the formula suggests an edge, a kink or a peak, and each piece gets a
double-exponential rule (Takahasi and Mori 1974), whose nodes crowd towards the cuts at every scale.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from sympy import Abs, Add, Basic, Expr, Max, Min, Mul, preorder_traversal, sign

from symlik.declare.declaration import Declaration
from symlik.declare.points import Point
from symlik.declare.probe import Probe
from symlik.declare.support import linear_parts

TOLERANCE = 1e-6
STEP = 1 / 64
_T = np.arange(-416, 416) * STEP
_DISTANCE = np.exp(np.pi / 2 * np.sinh(_T))
_WEIGHT = _DISTANCE * np.pi / 2 * np.cosh(_T) * STEP
# Whole numbers this near a cut are summed one by one. Beyond FARTHEST, gamma ratios lose their digits.
WINDOW = 400
FARTHEST = 1e12
MAX_CUTS = 40
ROUNDS = 3


@dataclass(frozen=True)
class Mass:
    x: np.ndarray
    """Nodes, in increasing order."""
    shares: np.ndarray
    """Each node's part of the total; NaN where the density has no value."""
    inside: np.ndarray
    error: float
    """Of the rule, over the range that it could reach."""
    beyond: float
    """An estimate of the mass out of reach; infinite where the terms were not falling."""

    @cached_property
    def total(self) -> float:
        with np.errstate(all="ignore"):
            return float(np.nansum(self.shares))

    @property
    def doubt(self) -> float:
        return 10 * (self.error + self.beyond)

    @property
    def is_one(self) -> bool:
        return self.doubt < 1e-2 and abs(self.total - 1) <= TOLERANCE + self.doubt

    @property
    def is_not_one(self) -> bool:
        return not self.total - 10 * self.error - TOLERANCE <= 1 <= self.total + self.doubt + TOLERANCE

    @property
    def diverges(self) -> bool:
        """Is the mass still growing, decade by decade, at the farthest reach of floating point?"""
        valued = np.flatnonzero(self.inside & ~np.isnan(self.shares))
        if np.isfinite(self.beyond) or not len(valued):
            return False
        x, shares = np.abs(self.x[valued]), self.shares[valued]
        remote = (x > FARTHEST / 10) | ((x > 0) & (x < 1e-200))
        overflows = np.isnan(self.shares[self.inside]).any() and shares.max() > 1e250
        return bool(overflows or shares[remote].sum() > 0.02 * self.total)

    def quantile_nodes(self, count: int) -> np.ndarray:
        """Positions of nodes spread through the bulk of the mass."""
        with np.errstate(all="ignore"):
            running = np.cumsum(np.abs(np.nan_to_num(self.shares)))
            levels = running[-1] * (np.arange(count) + 0.5) / count
        return np.unique(np.minimum(np.searchsorted(running, levels), len(running) - 1))


class Integrator:
    def __init__(self, law: Declaration) -> None:
        self.law = law
        switches = {*_switches(law.density, law), *(edge.gap for edge in law.support)}
        parts = {switch: linear_parts(switch, law.variable) for switch in switches}
        self._roots = [-part[1] / part[0] for part in parts.values() if part and part[0] != 0]
        self._curved = [switch for switch, part in parts.items() if part is None]

    def mass(self, point: Point) -> Mass:
        """Raises Unsupported where the formula cannot be evaluated."""
        probe = Probe(point)
        cuts = {0.0, *(float(probe.value(root)) for root in self._roots)}
        with np.errstate(all="ignore"):
            mass = self._over(point, cuts)
            for _ in range(ROUNDS):
                if mass.is_one or len(cuts) > MAX_CUTS or (found := set(self._features(point, mass))) <= cuts:
                    break
                cuts |= found
                mass = self._over(point, cuts)
        return mass

    def probe(self, point: Point, x: Any) -> Probe:
        return Probe({**point, self.law.variable: x})

    def _over(self, point: Point, cuts: set[float]) -> Mass:
        places = sorted(cut for cut in cuts if np.isfinite(cut))
        counted, pieces = (
            _windows(places) if self.law.discrete else ([], pairwise([-np.inf, *places, np.inf]))
        )
        rules = np.array([_rule(*piece, self.law.discrete) for piece in pieces])
        x = np.concatenate([rules[:, 0].ravel(), counted])
        weights = np.concatenate([rules[:, 1].ravel(), np.ones(len(counted))])
        inside = self._inside(point, x) & (weights > 0)
        density = self.probe(point, x[inside]).number(self.law.density)
        shares = np.where(weights > 0, 0.0, np.nan)
        shares[inside] = np.copysign(np.exp(density.log_size + np.log(weights[inside])), density.value)
        shares[np.isinf(shares)] = np.nan
        rows = shares[: rules[:, 0].size].reshape(len(rules), -1)
        used = inside[: rows.size].reshape(rows.shape).any(axis=1)
        error = sum(map(_error, rows[used])) + (np.inf if np.isnan(shares[rows.size :]).any() else 0)
        order = np.argsort(x, kind="stable")
        return Mass(x[order], shares[order], inside[order], error, sum(map(_beyond, rows[used])))

    def _inside(self, point: Point, x: np.ndarray) -> np.ndarray:
        probe = self.probe(point, x)
        inside = np.ones(x.shape, bool)
        for edge in self.law.support:
            # Rounding must not push a whole number across an edge that it lies on.
            inside &= (probe.value(edge.gap) >= -1e-9 * self.law.discrete) | ~probe.holds(edge.when)
        return inside

    def _features(self, point: Point, mass: Mass) -> Iterator[float]:
        """Where a curved switch changes sign, and where each additive part of the density peaks."""
        x = np.unique(mass.x[np.abs(mass.x) < (FARTHEST if self.law.discrete else 1e100)])
        probe = self.probe(point, x)
        for switch in self._curved:
            side = np.sign(probe.value(switch))
            signed = np.flatnonzero(np.abs(side) == 1)
            for k in np.flatnonzero(np.diff(side[signed]))[:4]:
                low, high = x[signed[k]], x[signed[k + 1]]
                yield _zoom(lambda z, s=switch: -self.probe(point, z).number(s).log_size, low, high)
        for part in _summands(self.law.density):

            def height(z: np.ndarray, part: Expr = part) -> np.ndarray:
                z = np.round(z) if self.law.discrete else z
                return np.where(self._inside(point, z), self.probe(point, z).number(part).log_size, np.nan)

            heights = height(x)
            top = _highest(np.where(np.isinf(heights), np.nan, heights))
            if 0 < top < len(x) - 1 and heights[top - 1] < heights[top] > heights[top + 1]:
                yield _zoom(height, x[top - 1], x[top + 1])


def _switches(density: Expr, law: Declaration) -> Iterator[Expr]:
    """Parts of a formula whose zeros may be kinks, jumps, poles or centres."""
    for part in preorder_traversal(density):
        if not (isinstance(part, Basic) and part.args and part.has(law.variable)):
            continue
        if part.is_Add:
            yield part
        elif part.is_Relational:
            yield part.lhs - part.rhs
        elif isinstance(part, Abs | sign):
            yield part.args[0]
        elif isinstance(part, Max | Min):
            yield from (one - other for one, other in pairwise(part.args))
        elif part.is_Pow and not part.exp.is_number and part.base.is_Mul:
            yield part.base - 1


def _summands(density: Expr) -> list[Expr]:
    sums = [factor for factor in Mul.make_args(density) if factor.is_Add]
    return [density, *(term for total in sums for term in Add.make_args(total))]


def _highest(values: np.ndarray) -> int:
    return int(np.argmax(np.where(np.isnan(values), -np.inf, values)))


def _zoom(height: Callable[..., np.ndarray], low: float, high: float) -> float:
    for _ in range(8):
        grid = np.linspace(low, high, 257)
        top = _highest(height(grid))
        low, high = grid[max(top - 1, 0)], grid[min(top + 1, 256)]
    return float(grid[top])


def _windows(cuts: list[float]) -> tuple[Any, Any]:
    """The whole numbers near the cuts, and the stretches between them."""
    centres = np.round(np.clip(cuts, -FARTHEST, FARTHEST))
    counted = np.unique(np.add.outer(centres, np.arange(-WINDOW, WINDOW + 1)))
    ends = np.concatenate([[-np.inf], counted, [np.inf]])
    return counted, [(ends[k] + 0.5, ends[k + 1] - 0.5) for k in np.flatnonzero(np.diff(ends) > 1)]


def _rule(low: float, high: float, discrete: bool) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights. A node that floating point cannot tell from an end has weight 0."""
    if np.isinf(low):
        x, weights = high - _DISTANCE[::-1], _WEIGHT[::-1]
    elif np.isinf(high):
        x, weights = low + _DISTANCE, _WEIGHT
    else:
        width = high - low
        x = np.where(_T < 0, low + width / (1 + 1 / _DISTANCE), high - width / (1 + _DISTANCE))
        weights = width * (_WEIGHT / (1 + _DISTANCE) / (1 + _DISTANCE))
    usable = (low < x) & (x < high)
    if discrete:  # A sum is the integral of a step function.
        x, usable = np.round(x), usable & (np.abs(x) < FARTHEST)
    return x, np.where(usable, weights, 0.0)


def _error(shares: np.ndarray) -> float:
    """The spread of four interleaved rules, each far coarser than the one used."""
    valid = np.flatnonzero(~np.isnan(shares))
    if not len(valid):
        return 0.0
    holes = np.flatnonzero(np.diff(valid) > 1)
    around_holes = np.abs(shares[valid[holes]]) + np.abs(shares[valid[holes + 1]])
    spread = np.ptp(4 * np.nan_to_num(shares).reshape(-1, 4).sum(axis=0))
    return float(np.nan_to_num(spread + around_holes @ np.diff(valid)[holes], nan=np.inf, posinf=np.inf))


def _beyond(shares: np.ndarray) -> float:
    """Once the terms fall, what lies past the last one is about that term over a unit of the rule's axis."""
    sizes = np.abs(shares[~np.isnan(shares)])
    if len(sizes) < 20:
        return np.inf
    ends = ((sizes[0], sizes[16]), (sizes[-1], sizes[-17]))
    return float(sum(last / STEP if last <= inner else np.inf for last, inner in ends))
