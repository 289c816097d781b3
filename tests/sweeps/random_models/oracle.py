"""Brute force on one law: grids in NumPy to search, mpmath to decide. It imports nothing of symlik."""

from functools import cached_property

import mpmath
import numpy as np
import sympy as sp
from scipy import special

from .laws import x

REACH = 11.0
ZOOMS = 11
STENCIL = np.linspace(-1, 1, 17)
DIGITS = 60


def log_of(expr):
    """Of a positive expression, without forming what would overflow."""
    if isinstance(expr, sp.exp):
        return expr.exp
    if expr.is_Mul:
        return sp.Add(*map(log_of, expr.args))
    if expr.is_Pow:
        return expr.exp * log_of(expr.base)
    if isinstance(expr, sp.binomial | sp.factorial):
        return log_of(expr.rewrite(sp.gamma, piecewise=False))
    if isinstance(expr, sp.gamma):
        return sp.loggamma(expr.args[0], evaluate=False)
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((log_of(e), c) for e, c in expr.args if e != 0))
    return sp.log(sp.Abs(expr, evaluate=False), evaluate=False)


def stretched(z, low, high):
    """The whole line onto (low, high)."""
    if np.isinf(low) and np.isinf(high):
        return np.sinh(z)
    if np.isinf(low) or np.isinf(high):
        return low + np.exp(z) if np.isinf(high) else high - np.exp(-z)
    return low + (high - low) * special.expit(z)


def zoomed(height, grid):
    """The place and value of the highest point of each row, narrowing in from the best of a sorted grid."""
    for _ in range(ZOOMS):
        values = height(grid)
        grid = np.broadcast_to(grid, values.shape)
        best = values.argmax(axis=-1)[..., None]
        low, place, high = (
            np.take_along_axis(grid, np.clip(best + k, 0, grid.shape[-1] - 1), -1) for k in (-1, 0, 1)
        )
        grid = place + STENCIL * np.where(STENCIL < 0, place - low, high - place)
    return place[..., 0], values.max(axis=-1)


class Oracle:
    def __init__(self, law, params, known, rng):
        self.law, self.params, self.rng = law, params, rng
        self.names = [name.symbol.name for name in params]
        self.known = {name.symbol.name: float(self.random_values(name, ())) for name in known}
        symbols = [x, *(name.symbol for name in (*params, *known))]
        parts = [log_of(law.density), sp.S(law.lower), sp.S(law.upper)]
        self._numpy = sp.lambdify(symbols, parts, [{"loggamma": special.gammaln}, "scipy", "numpy"])
        self._mpmath = sp.lambdify(symbols, parts, "mpmath")
        self.truth = [float(self.random_values(name, ())) for name in params]

    def random_values(self, name, shape, spread=0.7):
        z = self.rng.normal(0, spread, shape)
        if name.kind == "whole":
            return np.ceil(np.exp(1.3 + z))
        return np.round(stretched(z, float(name.low), float(name.high)), 2 if shape == () else 12)

    def random_points(self, count, spread=0.7):
        return [self.random_values(name, (count,), spread) for name in self.params]

    def values(self, theta):
        return {**dict(zip(self.names, map(float, theta), strict=True)), **self.known}

    def parts(self, data, theta):
        arrays = (np.asarray(value, float) for value in (data, *theta, *self.known.values()))
        return self._numpy(*arrays)

    def rows(self, data, theta):
        """Log-densities, with the data on the last axis."""
        value, lower, upper = self.parts(data, [np.asarray(entry)[..., None] for entry in theta])
        return np.where((lower <= data) & (data <= upper) & (value < np.inf), value, -np.inf)

    def height(self, theta):
        theta = [
            np.round(t) if name.kind == "whole" else t for name, t in zip(self.params, theta, strict=True)
        ]
        shape = np.broadcast_shapes(*map(np.shape, theta))
        return np.broadcast_to(self.rows(self.data, theta).sum(axis=-1), shape)

    def exact(self, theta, data=None, slack=0.0, known=None):
        """The log-likelihood in mpmath. `slack` forgives the rounding of a point on an edge."""
        with mpmath.workdps(DIGITS):
            for name, t in zip(self.params, theta, strict=True):
                if not float(name.low) - slack <= t <= float(name.high) + slack:
                    return -mpmath.inf
                if name.kind == "whole" and t != int(t):
                    return -mpmath.inf
            total, given = 0, [mpmath.mpf(t) for t in (*theta, *(known or self.known).values())]
            for row in self.data if data is None else data:
                try:
                    value, lower, upper = self._mpmath(mpmath.mpf(row), *given)
                except (ZeroDivisionError, ValueError, OverflowError, TypeError):
                    return -mpmath.inf
                room = slack * (1 + abs(row))
                if value is None or mpmath.isnan(value) or not lower - room <= row <= upper + room:
                    return -mpmath.inf
                total += mpmath.re(value)
            return total

    def slope(self, theta, j):
        """The derivative in one parameter, or None at a kink or an edge."""
        with mpmath.workdps(DIGITS):
            step = mpmath.mpf(10) ** -9
            a, b, c = (
                self.exact([mpmath.mpf(t) + k * step * (i == j) for i, t in enumerate(theta)])
                for k in (-1, 0, 1)
            )
            return float((c - a) / (2 * step)) if abs(a - 2 * b + c) < 1e-13 else None

    @cached_property
    def quadrature(self):
        """Points and probabilities under the true parameters."""
        lower, upper = map(float, self.parts(1.0, self.truth)[1:])
        if self.law.discrete:
            points, widths = np.arange(lower, min(upper, lower + 3000) + 1), 1.0
        else:
            nodes = stretched(np.sinh(np.linspace(-5.5, 5.5, 60001)), lower, upper)
            points, widths = nodes[1::2], np.diff(nodes[::2])
        mass = np.exp(self.rows(points, self.truth)) * widths
        return points[mass > 0], mass[mass > 0]

    def draw(self, size):
        points, mass = self.quadrature
        edges = np.array(self.parts(1.0, self.truth)[1:], float)
        mass = mass * (abs(points) < 1e6)
        if not self.law.discrete:
            mass = mass * (abs(points[:, None] - edges).min(axis=1) > 1e-6)
        self.data = self.rng.choice(points, size, p=mass / mass.sum())

    def information(self):
        """Of one observation, or None where the quadrature cannot be trusted."""
        points, mass = self.quadrature
        steps = 1e-5 * np.eye(len(self.truth))
        scores = np.array(
            [self.rows(points, self.truth + h) - self.rows(points, self.truth - h) for h in steps]
        )
        scores = np.where(mass > 1e-100, scores / 2e-5, 0)
        found = (scores * mass) @ scores.T
        reliable = (
            abs(mass.sum() - 1) < 1e-4 and (abs(scores @ mass) < 1e-3 * np.diag(found) ** 0.5 + 1e-9).all()
        )
        return found if reliable and np.isfinite(found).all() else None

    def axis(self, j, count):
        name = self.params[j]
        low, high = float(name.low), float(name.high)
        if name.kind == "whole":
            return np.unique(np.round(np.concatenate([np.arange(1, 60), np.geomspace(60, 1e5, 30)])))
        z = np.sinh(np.linspace(-1, 1, count) * np.arcsinh(REACH * 2)) / 2
        marks = np.concatenate([self.data, [self.truth[j]], *self._beside_edges(j, stretched(z, low, high))])
        closed = [end for end, own in zip((low, high), name.closed, strict=True) if own and np.isfinite(end)]
        return np.unique([*stretched(z, low, high), *marks[(low < marks) & (marks < high)], *closed])

    def _beside_edges(self, j, grid):
        """Values of a parameter that bring an edge of the support ever closer to the data."""

        def inside(values):
            _, lower, upper = self.parts(1.0, [values if k == j else t for k, t in enumerate(self.truth)])
            return (lower <= self.data.min()) & (self.data.max() <= upper) | np.zeros(np.shape(values), bool)

        for k in np.flatnonzero(np.diff(inside(grid))):
            good, bad = grid[[k, k + 1]] if inside(grid[k]) else grid[[k + 1, k]]
            start = good
            for _ in range(60):
                middle = (good + bad) / 2
                good, bad = (middle, bad) if inside(middle) else (good, middle)
            yield good + (start - good) * np.geomspace(1e-11, 0.1, 6)

    def profile(self, j, values, hint=None):
        """The best points found with parameter j at each of `values`, and their heights."""
        if len(self.params) == 1:
            return [values], self.height([values])
        order = 1 if j == 0 else -1
        grid = self.axis(1 - j, 120)
        if hint is not None and self.params[1 - j].low < hint < self.params[1 - j].high:
            grid = np.unique([*grid, hint])
        other, heights = zoomed(lambda u: self.height([values[..., None], u][::order]), grid)
        return [values, np.round(other) if self.params[1 - j].kind == "whole" else other][::order], heights

    @cached_property
    def curves(self):
        """Each parameter's profile on a grid."""
        count = 3000 if len(self.params) == 1 else 120
        return [self.profile(j, self.axis(j, count)) for j in range(len(self.params))]

    @cached_property
    def peaks(self):
        """The highest local maxima of the first profile as (height in mpmath, point), best first."""
        (grid, *_), heights = self.curves[0]
        padded = np.pad(heights, 1, constant_values=-np.inf)
        tops = np.flatnonzero((heights >= padded[:-2]) & (heights >= padded[2:]) & (heights > -np.inf))
        tops = tops[np.argsort(-heights[tops])[:4]]
        around = grid[np.clip(tops[:, None] + [-1, 0, 1], 0, len(grid) - 1)]
        places, _ = zoomed(lambda t: self.profile(0, t)[1], around)
        places = np.round(places) if self.params[0].kind == "whole" else places
        points = [*zip(*self.profile(0, places)[0], strict=True), self.truth]
        points += [[own[heights.argmax()] for own in point] for point, heights in self.curves[1:]]
        found = [(float(self.exact(point)), [*map(float, point)]) for point in points]
        return sorted(found, reverse=True)

    def is_inside(self, theta):
        """Whether a point is well away from every edge and kink."""
        return all(
            name.kind != "whole"
            and name.low + 1e-3 < t < name.high - 1e-3
            and abs(t) < 1e3
            and self.slope(theta, j) is not None
            for j, (name, t) in enumerate(zip(self.params, theta, strict=True))
        )
