"""The Fisher information of one row, with the expected values that went into it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement

from sympy import Abs, Add, Eq, Expr, ImmutableMatrix, Max, Min, Mul, Piecewise, S, Symbol, cos, sign, sin

from symlik.algebra.factoring import factored, factors_of
from symlik.algebra.gate import attempt
from symlik.algebra.separation import linear_parts
from symlik.declare.cdf import area
from symlik.declare.declaration import Declaration
from symlik.derive.information.expectation import Expectations, Mean
from symlik.derive.information.quadrature import Place, agreement
from symlik.derive.information.standard import with_shifts_removed
from symlik.derive.likelihood import size
from symlik.derive.normal_form import NormalForm, normal_form

SECONDS = 4.0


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
    law, engine = form.declaration, Expectations(form)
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
    parts = {place: _by_shape(integrand, law.variable) for place, integrand in integrands.items()}
    means = engine.means(list(dict.fromkeys(shape for own in parts.values() for shape in own if shape != 1)))
    values = {S.One: S.One} | {shape: mean.value for shape, mean in means.items()}
    known = {
        place: tidied(Add(*(scale * values[shape] for shape, scale in own.items() if shape in values)))
        for place, own in parts.items()
    }
    left = {
        place: Add(*(k * shape for shape, k in own.items() if shape not in values))
        for place, own in parts.items()
    }
    verdicts = agreement(law, scores, {place: known[place] for place in parts if left[place] == 0})
    entries = {}
    for place, own in parts.items():
        is_proved = all(means[shape].method != "direct" for shape in own if shape in means)
        if (
            verdicts.get(place, is_proved)
            and (entry := _without_poles(engine, known[place], integrands[place])) is not None
        ):
            entries[place] = entry + _mean(law, left[place])
    return entries, {
        shape: mean for shape, mean in means.items() if any(shape in parts[own] for own in entries)
    }


def _by_shape(integrand: Expr, x: Symbol) -> dict[Expr, Expr]:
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
    return _mean(fixed, function) if mean is None else tidied(mean.value)


def tidied(expr: Expr) -> Expr:
    """The shortest of: factored whole, and factored term by term in its special functions."""
    expr = with_shifts_removed(expr)
    if expr.has(sin) and expr.has(cos):
        top, bottom = factored(expr).as_numer_denom()
        expr = _without_squared_sines(top) / _without_squared_sines(bottom)
    whole = factored(expr)
    sums = [factor for factor in Mul.make_args(whole) if factor.is_Add]
    if len(sums) != 1:
        return whole
    groups: dict[Expr, list[Expr]] = defaultdict(list)
    for term in sums[0].args:
        special = Mul(*(factor for factor in Mul.make_args(term) if not factor.is_rational_function()))
        groups[special].append(term / special)
    outside = Mul(*(factor for factor in Mul.make_args(whole) if factor != sums[0]))
    apart = Add(*(factored(Add(*own) * special * outside) for special, own in groups.items()))
    return min((whole, apart, expr), key=size)


def _without_squared_sines(polynomial: Expr) -> Expr:
    def halved(power: Expr) -> Expr:
        return (1 - cos(*power.base.args) ** 2) ** (power.exp // 2) * power.base ** (power.exp % 2)

    def is_sine_power(part: Expr) -> bool:
        return bool(part.is_Pow and isinstance(part.base, sin) and part.exp.is_Integer and part.exp > 1)

    return polynomial.expand().replace(is_sine_power, halved)
