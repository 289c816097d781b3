"""The order and grouping in which people write the factors of a product. Values never change here."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sympy import (
    Add,
    Expr,
    Function,
    Integral,
    Mul,
    Piecewise,
    Product,
    S,
    Sum,
    default_sort_key,
    exp,
)

from symlik.render.maths.terms import (
    holds_observation,
    is_long_mean,
    is_negated,
    kind_of,
    mentions_data,
    observation_first,
    ordered_terms,
    shared_number,
    size,
)


@dataclass(frozen=True)
class Factor:
    base: Expr
    power: Expr


@dataclass(frozen=True)
class Quotient:
    """±(top / bottom), the factors in writing order."""

    negative: bool
    top: list[Factor]
    bottom: list[Factor]


def quotient(product: Expr) -> Quotient:
    coefficient, factors = _factors(product)
    coefficient, factors = _root_of_coefficient(coefficient, factors)
    top, bottom = [], []
    for factor in _grouped(_merged(factors)):
        if not is_negated(factor.power):
            top.append(factor)
        elif not _keeps_negative_power(factor):
            bottom.append(Factor(factor.base, -factor.power))
        elif factor.base.is_Mul and not holds_observation(factor.base):
            top.append(Factor(1 / Mul(*factor.base.args), -factor.power))
        else:
            top.append(factor)
    numbers = (abs(coefficient.p), coefficient.q) if coefficient.is_Rational else (abs(coefficient), 1)
    for side, number in zip((top, bottom), numbers, strict=True):
        side.sort(key=_factor_key)
        if number != 1:
            side.insert(0, Factor(S(number), S.One))
    return Quotient(bool(coefficient.is_extended_negative), top, bottom)


def _keeps_negative_power(factor: Factor) -> bool:
    holds_quotient = any(
        part.is_Pow and is_negated(part.exp)
        for term in Add.make_args(factor.base)
        for part in Mul.make_args(term)
    )
    return factor.base is S.Exp1 or (holds_quotient and not factor.power.is_Integer)


def _flattened(product: Expr) -> list[Expr]:
    return [leaf for part in product.args for leaf in _flattened(part)] if product.is_Mul else [product]


def _factors(product: Expr) -> tuple[Expr, list[Factor]]:
    coefficient, factors = S.One, []
    parts = _flattened(product)
    for part in parts:
        if part.is_Number:
            coefficient *= part
            continue
        base, power = part.as_base_exp() if part.is_Pow or isinstance(part, exp) else (part, S.One)
        if base.is_Add and power.is_Integer:
            number, base = _tidied_sum(base, power, parts)
            coefficient *= number**power
        factors.append(Factor(base, power))
    return _as_complement(coefficient, _with_totals(factors))


def _tidied_sum(total: Expr, power: Expr, neighbours: list[Expr]) -> tuple[Expr, Expr]:
    """A number, and the sum that it multiplies."""
    if power.is_even:
        return S.One, observation_first(total)
    number, total = shared_number(total) if abs(power) == 1 else (S.One, total)
    return (-number, -total) if _reads_backwards(total) or _mirrors(total, neighbours) else (number, total)


def _with_totals(factors: list[Factor]) -> list[Factor]:
    """A mean that has no bar is a total over n, and that n cancels: 1/(mean − a) -> n/(Σ − na)."""
    result, counts = [], S.One
    for factor in factors:
        base, power = factor.base, factor.power
        means = [part for term in Add.make_args(base) for part in Mul.make_args(term) if is_long_mean(part)]
        count = means[0].args[1][2] if means and power in (1, -1) else None
        if count is not None and is_long_mean(base):
            base, counts = Sum(*base.args), counts / count**power
        elif count is not None and base.is_Add and (power == -1 or Factor(count, S.One) in factors):
            base, counts = Add(*(count * term for term in base.args)), counts / count**power
        result.append(Factor(base, power))
    plain = [factor for factor in result if factor.base in counts.free_symbols and factor.power.is_Integer]
    counts *= Mul(*(factor.base**factor.power for factor in plain))
    cancelled = [Factor(*part.as_base_exp()) for part in Mul.make_args(counts) if part != 1]
    return [factor for factor in result if factor not in plain] + cancelled


def _as_complement(coefficient: Expr, factors: list[Factor]) -> tuple[Expr, list[Factor]]:
    """−p(p − 1) -> p(1 − p)."""
    for place, factor in enumerate(factors):
        if coefficient.is_extended_negative and factor.base.is_Add and factor.power.is_odd:
            share = factor.base + 1
            if share.is_Symbol and (factor.power < 0 or any(other.base == share for other in factors)):
                return -coefficient, [
                    *factors[:place],
                    Factor(1 - share, factor.power),
                    *factors[place + 1 :],
                ]
    return coefficient, factors


def _root_of_coefficient(coefficient: Expr, factors: list[Factor]) -> tuple[Expr, list[Factor]]:
    """√2/2 -> 1/√2, which undoes SymPy's rationalising so that √(2π) can be put together."""
    for place, factor in enumerate(factors):
        is_root = factor.base.is_Integer and factor.base > 1 and factor.power is S.Half
        if is_root and coefficient.is_Rational and coefficient.q % factor.base == 0:
            moved = Factor(factor.base, -S.Half)
            return coefficient * factor.base, [*factors[:place], moved, *factors[place + 1 :]]
    return coefficient, factors


def _merged(factors: list[Factor]) -> list[Factor]:
    """λ⁻¹ λ⁻ᵏ -> λ^(−(k + 1)), which SymPy leaves apart."""
    result: list[Factor] = []
    for factor in factors:
        same_side = (other for other in result if is_negated(other.power) == is_negated(factor.power))
        twin = next((other for other in same_side if other.base == factor.base), None)
        # Exponentials stay apart, as a factorisation wants them.
        if twin is None or factor.base is S.Exp1:
            result.append(factor)
        elif is_negated(factor.power):
            result[result.index(twin)] = Factor(
                factor.base, Mul(-1, -twin.power - factor.power, evaluate=False)
            )
        else:
            result[result.index(twin)] = Factor(factor.base, twin.power + factor.power)
    return result


def _grouped(factors: list[Factor]) -> list[Factor]:
    """aᵏ b⁻ᵏ -> (a/b)ᵏ, for a power that is not a whole number."""
    groups: dict[Any, list[Factor]] = {}
    for place, factor in enumerate(factors):
        alone = factor.power.is_Integer or factor.base is S.Exp1 or factor.base.has(Product, Sum)
        alone = alone or factor.base.is_negative
        groups.setdefault(place if alone else frozenset((factor.power, -factor.power)), []).append(factor)
    return [group[0] if len(group) == 1 else _one_power(group) for group in groups.values()]


def _one_power(group: list[Factor]) -> Factor:
    power = min((factor.power for factor in group), key=lambda power: power.could_extract_minus_sign())
    bases = (factor.base if factor.power == power else 1 / factor.base for factor in group)
    return Factor(Mul(*bases, evaluate=False), power)


def _factor_key(factor: Factor) -> tuple[Any, ...]:
    base, power = factor.base, factor.power
    is_function = isinstance(base, Function)
    # The first kind that a factor fits gives its place.
    kinds = (
        (kind_of(base) == "Indicator", 10),
        (isinstance(base, Sum | Product | Integral | Piecewise) and power == 1, 9),
        (base is S.Exp1, 7),
        (power is S.Half, 4),
        (kind_of(base) == "binomial", 0),
        (kind_of(base) in ("gamma", "beta"), 5),
        (is_function or isinstance(base, Product), 8),
        (base.is_number and not base.is_Add, 1),
        (size(base) == 1 and power.is_Number, 2),
        (power == 1, 3),
        (True, 6),
    )
    stage = next(stage for fits, stage in kinds if fits)
    is_count = bool(base.is_Symbol and base.name == "n")
    return stage, not is_count, size(base), not base.is_Symbol or mentions_data(base), default_sort_key(base)


def _reads_backwards(total: Expr) -> bool:
    """−a − b, and λ₁ − λ₂, are written with the sign outside."""
    if all(map(is_negated, total.args)):
        return True
    first, second, *others = ordered_terms(total)
    if others or not (first.is_Symbol and (-second).is_Symbol):
        return False
    return bool(first.name.endswith("_1") and (-second).name == first.name[:-1] + "2")


def _mirrors(total: Expr, factors: list[Expr]) -> bool:
    """(x − θ)(θ − x) is written as a square."""
    others = {shared_number(factor.as_base_exp()[0])[1] for factor in factors}
    return len(factors) > 1 and observation_first(total) != total and -total in others
