"""The support, solved for the variable."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from sympy import Abs, Add, Basic, Expr, Max, Min, Piecewise, S, Symbol, ceiling, exp, floor, log, oo, sqrt

from symlik.algebra.inequality import Inequality
from symlik.declare.declaration import Declaration

Bounds = tuple[Expr, Expr]


def support_bounds(declaration: Declaration) -> Bounds | None:
    """The ends of the uncensored law's support, or None if it is not found to be one interval.

    A discrete law's finite ends are whole numbers that belong to the support.
    """
    law = declaration.uncensored or declaration
    return solve_for(law.variable, law.support)


@lru_cache(maxsize=256)
def solve_for(x: Symbol, conditions: tuple[Inequality, ...]) -> Bounds | None:
    cases: dict[Basic, list[Bounds]] = {}
    for condition in conditions:
        bounds = _solve(condition.gap, x)
        if bounds is None:
            return None
        if x.is_integer:
            bounds = _rounded(ceiling, bounds[0]), _rounded(floor, bounds[1])
        cases.setdefault(condition.when, []).append(bounds)
    lowers = [_only(when, _extreme(Max, (low for low, _ in found)), -oo) for when, found in cases.items()]
    uppers = [_only(when, _extreme(Min, (high for _, high in found)), oo) for when, found in cases.items()]
    return _extreme(Max, lowers), _extreme(Min, uppers)


def linear_parts(expr: Expr, x: Symbol) -> tuple[Expr, Expr] | None:
    """(a, b) where expr is a*x + b."""
    if expr == x:
        return S.One, S.Zero
    if not expr.has(x):
        return S.Zero, expr
    if expr.is_Add:
        parts = [linear_parts(term, x) for term in expr.args]
        slopes, intercepts = zip(*(part for part in parts if part), (S.Zero, S.Zero), strict=True)
        return (Add(*slopes), Add(*intercepts)) if all(parts) else None
    if expr.is_Mul:
        factor, rest = expr.as_independent(x, as_Add=False)
        inner = None if rest.is_Mul else linear_parts(rest, x)
        return inner and (factor * inner[0], factor * inner[1])
    return None


def _rounded(rounding: type[Expr], bound: Expr) -> Expr:
    return bound if bound.is_infinite else rounding(bound)


def _only(when: Basic, bound: Expr, otherwise: Expr) -> Expr:
    return Piecewise((bound, when), (otherwise, True))


def _extreme(kind: type[Expr], values: Iterable[Expr]) -> Expr:
    neutral = -oo if kind is Max else oo
    distinct = [value for value in dict.fromkeys(values) if value != neutral]
    return kind(*distinct) if len(distinct) > 1 else next(iter(distinct), neutral)


def _solve(gap: Expr, x: Symbol) -> Bounds | None:
    """Where gap >= 0."""
    if parts := linear_parts(gap, x):
        return _half_line(*parts)
    return _solve_quadratic(gap, x) or _solve_by_inverting(gap, x)


def _half_line(slope: Expr, intercept: Expr) -> Bounds:
    if slope == 0:
        return -oo, oo
    root = Add(*(-term / slope for term in Add.make_args(intercept)))
    return _only(slope > 0, root, -oo), _only(slope < 0, root, oo)


def _solve_quadratic(gap: Expr, x: Symbol) -> Bounds | None:
    polynomial = gap.as_poly(x)
    if polynomial is None or polynomial.degree() != 2 or not polynomial.LC().is_negative:
        return None
    a, b, c = polynomial.all_coeffs()
    centre, reach = -b / (2 * a), sqrt(((b**2 - 4 * a * c) / (4 * a**2)).factor())
    return centre - reach, centre + reach


def _solve_by_inverting(gap: Expr, x: Symbol) -> Bounds | None:
    """c*g(u) + d >= 0  ->  a condition on u, for g an absolute value or a monotone function."""
    offset, term = gap.as_independent(x, as_Add=True)
    factor, core = term.as_independent(x, as_Add=False)
    if not (factor.is_positive or factor.is_negative):
        return None
    level, side = -offset / factor, 1 if factor.is_positive else -1
    if isinstance(core, Abs) and side < 0:
        return _both(_solve(level - core.args[0], x), _solve(level + core.args[0], x))
    if isinstance(core, log):
        return _both(_solve(side * (core.args[0] - exp(level)), x), _solve(core.args[0], x))
    if isinstance(core, exp) and level.is_positive:
        return _solve(side * (core.args[0] - log(level)), x)
    if core.is_Pow and not core.exp.has(x) and level.is_positive:
        base, power = core.args
        if (base.is_nonnegative or power.is_integer is False) and (power.is_positive or power.is_negative):
            side *= 1 if power.is_positive else -1
            return _both(_solve(side * (base - level ** (1 / power)), x), _solve(base, x))
    return None


def _both(one: Bounds | None, other: Bounds | None) -> Bounds | None:
    if one is None or other is None:
        return None
    return _extreme(Max, (one[0], other[0])), _extreme(Min, (one[1], other[1]))
