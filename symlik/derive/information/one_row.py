"""The Fisher information of one row, with the expected values that went into it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement

from sympy import Abs, Add, Eq, Expr, ImmutableMatrix, Integral, Max, Min, Piecewise, S, Symbol, oo, sign

from symlik.algebra.factoring import factored, factors_of, vanishes
from symlik.algebra.gate import attempt
from symlik.algebra.separation import linear_parts
from symlik.algebra.signs import Facts
from symlik.declare.cdf import area
from symlik.declare.declaration import Declaration
from symlik.declare.support import support_bounds
from symlik.derive.information.expectation import Expectations, Mean
from symlik.derive.information.quadrature import is_mean
from symlik.derive.information.tidying import tidied
from symlik.derive.normal_form import NormalForm, normal_form

SECONDS = 3.0

Place = tuple[int, int]


@dataclass(frozen=True)
class RowInformation:
    matrix: ImmutableMatrix
    integrands: dict[Place, Expr]
    """Minus the second derivatives of the log-density, or with `kinked` the products of the first."""
    kinked: bool
    means: dict[Expr, Mean]
    variables: tuple[Expr, ...]
    """The changes of variable behind the means found by standardising."""


@lru_cache(maxsize=128)
def row_information(form: NormalForm) -> RowInformation:
    own = _worked_out(form)
    mirrored = _mirrored(form.declaration) if own.matrix.has(Integral) else None
    whole = mirrored and _worked_out(normal_form(mirrored))
    return whole if whole and not whole.matrix.has(Integral) else own


def _mirrored(law: Declaration) -> Declaration | None:
    """An even density on a half line has the information of the same density on the whole line."""
    x, real = law.variable, Symbol(law.variable.name, real=True)
    density = law.density.xreplace({x: real}) / 2
    is_even = support_bounds(law) == (0, oo) and vanishes(density - density.xreplace({real: -real}))
    return replace(law, density=density, variable=real, support=(), cdf=None) if is_even else None


def _worked_out(form: NormalForm) -> RowInformation:
    law, engine = form.declaration, Expectations(form, patient=True)
    scores, kinked = [engine.kernel.diff(param) for param in law.params], _is_kinked(form)
    places = combinations_with_replacement(range(len(scores)), 2)
    integrands = {
        (j, k): scores[j] * scores[k] if kinked else -scores[j].diff(law.params[k]) for j, k in places
    }
    closed, means = attempt(lambda: _closed_forms(engine, scores, integrands), SECONDS) or ({}, {})
    entries = {(j, k): closed.get((j, k)) for j, k in integrands}
    entries = {
        (j, k): _mean(law, scores[j] * scores[k]) if own is None else own for (j, k), own in entries.items()
    }
    matrix = ImmutableMatrix(len(scores), len(scores), lambda j, k: entries[min(j, k), max(j, k)])
    standard = engine.standardised if any(mean.method == "standard" for mean in means.values()) else None
    return RowInformation(matrix, integrands, kinked, means, tuple(standard.variables if standard else ()))


def _is_kinked(form: NormalForm) -> bool:
    law = form.declaration
    switches = [call.args for call in form.log_density.atoms(Abs, sign, Max, Min)]
    switches += [[case.cond for case in table.args] for table in form.log_density.atoms(Piecewise)]
    names = [set().union(*(part.free_symbols for part in parts)) for parts in switches]
    return any(law.variable in own and not own.isdisjoint(law.params) for own in names)


def _mean(law: Declaration, function: Expr) -> Expr:
    """Left as an integral or a sum."""
    scale, varying = function.as_independent(law.variable, as_Add=False)
    return (
        scale * area(replace(law, density=varying * law.density)) if varying.has(law.variable) else function
    )


def _closed_forms(
    engine: Expectations, scores: list[Expr], integrands: dict[Place, Expr]
) -> tuple[dict[Place, Expr], dict[Expr, Mean]]:
    """Entries in closed form, in whole or in part, and the means that they use."""
    law = engine.law
    parts = {place: by_shape(integrand, law.variable) for place, integrand in integrands.items()}
    means = engine.means(list(dict.fromkeys(shape for own in parts.values() for shape in own if shape != 1)))
    values = {S.One: S.One} | {shape: mean.value for shape, mean in means.items()}
    known = {
        place: tidied(
            Add(*(scale * values[shape] for shape, scale in own.items() if shape in values)),
            engine.form.facts,
        )
        for place, own in parts.items()
    }
    left = {
        place: Add(*(k * shape for shape, k in own.items() if shape not in values))
        for place, own in parts.items()
    }
    entries = {}
    for (j, k), value in known.items():
        # The covariance of the score checks the expected second derivative independently.
        is_refuted = is_mean(law, scores[j] * scores[k] - left[j, k], value) is False
        if not is_refuted and (entry := _without_poles(engine, value, integrands[j, k])) is not None:
            entries[j, k] = entry + _mean(law, left[j, k])
    return entries, {
        shape: mean for shape, mean in means.items() if any(shape in parts[own] for own in entries)
    }


def by_shape(integrand: Expr, x: Symbol) -> dict[Expr, Expr]:
    scales: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for scale, shape in linear_parts(integrand, {x}):
        scales[shape] += scale
    return {shape: scale for shape, scale in scales.items() if factored(scale) != 0}


def _without_poles(engine: Expectations, value: Expr, integrand: Expr) -> Expr | None:
    """A formula that divides by zero inside the parameter space gets a separate case there."""
    law, facts = engine.law, engine.form.facts
    written = {
        factor for power in integrand.atoms(Expr) if power.is_Pow for factor, _ in factors_of(power.base)[1]
    }
    cases = []
    for factor, power in factors_of(value)[1]:
        if power > 0 or factor in written or not factor.is_polynomial() or facts.sign(factor).direction:
            continue
        if factor.is_number or factor in {own for own, _ in factors_of(law.density)[1]}:
            continue
        if len(factor.free_symbols) > 1 or factor.as_poly().degree() > 1:
            return None
        (symbol,) = factor.free_symbols
        root = {symbol: -factor.xreplace({symbol: S.Zero}) / factor.diff(symbol)}
        cases.append((_mean_at(law, integrand, root), Eq(symbol, root[symbol])))
    return Piecewise(*cases, (value, True))


def _mean_at(law: Declaration, integrand: Expr, point: dict[Symbol, Expr]) -> Expr:
    fixed, function = replace(law, density=law.density.xreplace(point)), integrand.xreplace(point)
    mean = Expectations(normal_form(fixed)).means([function]).get(function)
    return _mean(fixed, function) if mean is None else tidied(mean.value, Facts(law.constraints))
