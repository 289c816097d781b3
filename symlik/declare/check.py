"""Is it a distribution? Only what was computed reliably, and confirmed in high precision, can refuse."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from sympy import Expr, Or, Piecewise, Symbol, true

from symlik.algebra.gate import attempt
from symlik.algebra.numeric import DIGITS, context, value_at
from symlik.declare.declaration import Declaration
from symlik.declare.mass import TOLERANCE, Integrator, Mass
from symlik.declare.points import Point, feasible_points, outlying_points
from symlik.declare.probe import Probe, Unsupported
from symlik.errors import DeclarationError

ORDINARY_POINTS = 3


def _points(law: Declaration) -> list[Point]:
    points = feasible_points(law, ORDINARY_POINTS) + outlying_points(law)
    return [point for k, point in enumerate(points) if point not in points[:k]]


def masses(law: Declaration) -> tuple[tuple[Point, Mass], ...]:
    """The mass at each point of the check; none if the density cannot be evaluated."""
    return _masses(replace(law, cdf=None, name=None))


@lru_cache(maxsize=4)
def _masses(law: Declaration) -> tuple[tuple[Point, Mass], ...]:
    integrator = Integrator(law)
    try:
        return tuple((point, integrator.mass(point)) for point in _points(law))
    except Unsupported:
        return ()


def check_density(law: Declaration) -> None:
    """Refuse a density that is negative, not real, or of a mass other than 1."""
    check_sign(law)
    for point, mass in masses(law):
        if mass.is_not_one and _is_confirmed(law, point, mass):
            raise DeclarationError(_mass_message(law, point, mass))


def check_sign(law: Declaration) -> None:
    for point, mass in masses(law):
        for x in _suspects(mass):
            values = {**point, law.variable: x}
            found = _precise(law.density, values)
            if _leaves_the_reals(law.density, values) if found is None else found < -1e-300:
                fault = "is not a real number" if found is None else f"is negative ({found:.4g})"
                raise DeclarationError(
                    f"The density {fault}{at(values)}. Correct the formula, or rule that point out "
                    "in support= or params=."
                )


def _precise(expr: Expr, values: Mapping[Symbol, Any]) -> float | None:
    """A second opinion, with digits to spare for the cancellation that extreme values bring."""
    sizes = [abs(math.log10(abs(value))) for value in values.values() if value]
    with context().workdps(DIGITS + 3 * int(max(sizes, default=0))):
        found = attempt(lambda: value_at(expr, values), seconds=1)
    return None if found is None else float(found)


def _leaves_the_reals(expr: Expr, values: Mapping[Symbol, Any]) -> bool:
    """Is there a step from ordinary numbers to no real value? An overflow or a 0/0 is not one."""
    if expr.is_Piecewise:
        return any(_leaves_the_reals(value, values) for value in _chosen(expr, values))
    found = [_precise(argument, values) for argument in expr.args]
    if None in found:
        return _leaves_the_reals(expr.args[found.index(None)], values)
    is_restricted = expr.is_Pow or type(expr).__name__ in ("log", "asin", "acos", "acosh", "atanh")
    return is_restricted and ((found[0] or 0) < 0 if expr.is_Pow else found[0] != 0)


def _chosen(table: Piecewise, values: Mapping[Symbol, Any]) -> list[Expr]:
    return [value for value, when in table.args if value_at(when, values)][:1]


def _suspects(mass: Mass) -> Iterator[float]:
    """The most negative node, and a moderate one among those with no value."""
    if (mass.shares < 0).any():
        yield float(mass.x[np.nanargmin(mass.shares)])
    undefined = mass.x[mass.inside & np.isnan(mass.shares)]
    undefined = np.unique(undefined[np.abs(undefined) < 1e6].round(2))
    inner = mass.x[mass.inside]
    for x in undefined[np.argsort(np.abs(undefined))][len(undefined) // 4 :][:1]:
        nearest = np.searchsorted(mass.x, x)
        if inner[0] <= x <= inner[-1] and mass.inside[nearest] and np.isnan(mass.shares[nearest]):
            yield float(x)


def _is_confirmed(law: Declaration, point: Point, mass: Mass) -> bool:
    """Cancellation can make a smooth, wrong integrand."""
    if not mass.inside.any():
        return True
    for x in mass.x[mass.quantile_nodes(5)] if mass.total else ():
        values = {**point, law.variable: float(x)}
        precise, rough = _precise(law.density, values), Probe(values).value(law.density)
        if precise is None or not abs(precise - rough) <= 1e-7 * abs(rough):
            return False
    return True


def _mass_message(law: Declaration, point: Point, mass: Mass) -> str:
    if not mass.inside.any():
        return (
            f"The support is empty{at(point)}, so the total mass is 0, not 1. "
            "Correct support=, or rule out such values in params=."
        )
    found = f"{mass.total:.7g}" if mass.doubt < 1e-7 * mass.total else f"about {mass.total:.4g}"
    if mass.total > 1 and mass.doubt > mass.total / 10:
        found = "infinite or very large" if mass.total > 50 else f"above {mass.total - 10 * mass.error:.3g}"
    hints = ["Check the formula, support= and params="]
    if law.discrete and any(not symbol.is_integer for symbol in (*law.known, *law.covariates)):
        hints.append("list whole-number constants in integers=")
    if not law.discrete and any(
        part.func.__name__ in ("factorial", "binomial") for part in law.density.find(Expr)
    ):
        hints.append("pass discrete=True for counts")
    return f"The total mass is {found}, not 1{at(point, ', at')}. {'; '.join(hints)}; or pass normalize=True."


def at(values: Mapping[Symbol, Any], lead: str = " at") -> str:
    listed = ", ".join(f"{symbol} = {float(value):.6g}" for symbol, value in values.items())
    return f"{lead} {listed}" if values else ""


def cdf_discrepancies(law: Declaration, cdf: Expr) -> Iterator[tuple[dict[Symbol, Any], float, float, bool]]:
    """For each point whose mass is reliable: where `cdf` is furthest from the running mass, both values,
    and whether they agree. Raises Unsupported if `cdf` cannot be evaluated."""
    for point, mass in masses(law):
        if not mass.is_one:
            continue
        shares = np.nan_to_num(mass.shares)
        nodes = mass.quantile_nodes(25)
        running = np.cumsum(shares)[nodes]
        if law.discrete:
            slack = np.where(np.diff(mass.x, append=np.inf)[nodes] == 1, 0, shares[nodes])
        else:
            running, slack = running - shares[nodes] / 2, np.abs(np.gradient(shares)[nodes])
        claimed = Probe({**point, law.variable: mass.x[nodes]}).value(cdf) + np.zeros(len(nodes))
        excess = np.nan_to_num(np.abs(claimed - running) - slack, nan=2.0)
        worst = int(np.argmax(excess))
        values = {**point, law.variable: float(mass.x[nodes[worst]])}
        yield (
            values,
            float(claimed[worst]),
            float(running[worst]),
            excess[worst] <= 10 * TOLERANCE + mass.doubt,
        )


def is_cdf(law: Declaration, cdf: Expr) -> bool:
    """Was `cdf` seen to match the density, at every point where that could be tested?"""
    try:
        verdicts = [agrees for *_, agrees in cdf_discrepancies(law, cdf)]
    except Unsupported:
        return False
    return all(verdicts) and 2 * len(verdicts) > len(masses(law))


def check_cdf(law: Declaration) -> None:
    try:
        found = [] if law.cdf is None else list(cdf_discrepancies(law, law.cdf))
    except Unsupported:
        return
    for values, _, running, agrees in found:
        if agrees:
            continue
        precise = _precise(law.cdf, values)
        if _leaves_the_reals(law.cdf, values) if precise is None else abs(precise - running) > 10 * TOLERANCE:
            claimed = "not a real number" if precise is None else f"{precise:.5g}"
            raise DeclarationError(
                f"cdf= is {claimed}{at(values)}, but the density gives {running:.5g}. "
                f"Correct it to P(X <= {law.variable}), or leave it out to have it derived."
            )


def with_gaps_filled(law: Declaration) -> Declaration:
    """A table is 0 at the values that it does not list."""
    filled = {}
    for table in law.density.atoms(Piecewise):
        if table.args[-1].cond is true:
            continue
        if _has_gap(law, Or(*(branch.cond for branch in table.args))):
            filled[table] = Piecewise(*table.args, (0, True))
        elif not law.discrete and masses(law) and table.args[-1].cond.has(law.variable):
            # Only single points are left, as at mu between x < mu and x > mu.
            filled[table] = Piecewise(*table.args[:-1], (table.args[-1].expr, True))
    return replace(law, density=law.density.xreplace(filled)) if filled else law


def _has_gap(law: Declaration, covered: Any) -> bool:
    probes = (Probe({**point, law.variable: mass.x[mass.inside]}) for point, mass in masses(law))
    return any(not probe.holds(covered).all() for probe in probes)
