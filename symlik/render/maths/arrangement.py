"""The order and grouping in which people write terms and factors. Values never change here."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Function,
    Indexed,
    Integral,
    Mul,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    default_sort_key,
    exp,
    preorder_traversal,
)

ORDER_STATISTICS = ("Smallest", "Largest", "Median", "Quantile", "UpperQuantile")


def kind_of(expr: Any) -> str:
    """Statistics are defined in a higher layer, so they are known here by the name of their class."""
    return type(expr).__name__


def is_statistic(expr: Basic) -> bool:
    return kind_of(expr) in ("Mean", *ORDER_STATISTICS)


def is_long_mean(expr: Basic) -> bool:
    """A mean that is written as a sum over n, for want of a letter to put a bar on."""
    return kind_of(expr) == "Mean" and not isinstance(expr.args[0], Indexed)


def is_negated(term: Expr) -> bool:
    return sum(bool(factor.is_Number and factor.is_extended_negative) for factor in Mul.make_args(term)) == 1


def size(expr: Basic) -> int:
    if isinstance(expr, Indexed) or (is_statistic(expr) and not is_long_mean(expr)):
        return 1
    return 1 + sum(map(size, expr.args))


def ordered_terms(total: Expr) -> list[Expr]:
    """Short before long and sums last, but led by a positive term: x − μ, 1 − p, θ + 1, 1 + x²."""
    terms = list(Add.make_args(total))
    powers = [term.as_coeff_Mul()[1].as_base_exp() for term in terms if not term.is_Number]
    is_polynomial = len({base for base, _ in powers}) == 1 and all(k.is_Integer and k > 0 for _, k in powers)
    if len(terms) > 2 and is_polynomial:
        terms.sort(key=lambda term: -_degree(term))
    else:
        number_leads = _number_leads(terms)
        terms.sort(key=lambda term: _term_key(term, number_leads))
    leader = next((term for term in terms if not is_negated(term)), terms[0])
    terms.remove(leader)
    return [leader, *terms]


def _number_leads(terms: list[Expr]) -> bool:
    others = [term.as_coeff_Mul()[1] for term in terms if not term.is_Number]
    if any(factor.is_Pow and factor.exp is S.Half for term in others for factor in Mul.make_args(term)):
        return True
    if any(size(term) == 1 or kind_of(term) in ("floor", "ceiling") for term in others):
        return False
    return S.One in terms or all(map(is_negated, terms))


def _degree(term: Expr) -> int:
    return 0 if term.is_Number else int(term.as_coeff_Mul()[1].as_base_exp()[1])


def _bare_size(term: Expr) -> int:
    return size(term.as_coeff_Mul()[1])


def _term_key(term: Expr, number_leads: bool) -> tuple[Any, ...]:
    if term.is_Number:
        return (-1 if number_leads else 3,)
    bare = term.as_coeff_Mul()[1]
    if any(
        isinstance(part, Sum | Product | Integral) or is_long_mean(part) for part in preorder_traversal(term)
    ):
        stage = 2 if isinstance(bare, Sum) else 1
    else:
        stage = 0
    is_data = size(bare) == 1 and _mentions_data(bare)
    return (
        stage,
        is_negated(term),
        not is_data,
        len(bare.free_symbols),
        not bare.has(S.Pi),
        size(bare),
        default_sort_key(bare),
    )


def _mentions_data(expr: Basic) -> bool:
    return any(symbol.name in ("x", "y") for symbol in expr.atoms(Symbol))


def holds_observation(expr: Basic) -> bool:
    if is_statistic(expr) or isinstance(expr, Sum):
        return False
    if isinstance(expr, Indexed | Symbol):
        return _mentions_data(expr)
    return any(map(holds_observation, expr.args))


def observation_first(difference: Expr) -> Expr:
    """Of d and −d, the one to write inside a square or bars: x − μ, not μ − x."""
    terms = Add.make_args(difference)
    signs = {is_negated(term) for term in terms if holds_observation(term)}
    return (
        -difference if difference.is_Add and (signs == {True} or all(map(is_negated, terms))) else difference
    )


def _reads_backwards(total: Expr) -> bool:
    """−a − b, and λ₁ − λ₂, are written with the sign outside."""
    if all(map(is_negated, total.args)):
        return True
    first, second, *others = ordered_terms(total)
    if others or not (first.is_Symbol and (-second).is_Symbol):
        return False
    return bool(first.name.endswith("_1") and (-second).name == first.name[:-1] + "2")


def shared_number(total: Expr) -> tuple[Expr, Expr]:
    """ν/2 + 1/2 -> (1/2, ν + 1), where every term has the same rational coefficient but for its sign."""
    numbers = {abs(term.as_coeff_Mul(rational=True)[0]) for term in Add.make_args(total)}
    if not total.is_Add or len(numbers) > 1 or numbers == {1}:
        return S.One, total
    (number,) = numbers
    return number, Add(*(term / number for term in total.args))


def exponent_form(power: Expr) -> Expr:
    """nλ₁ − nλ₂ -> −n(λ₂ − λ₁), and −a − 1 -> −(a + 1)."""
    if not power.is_Add:
        return power
    shared = set.intersection(*({f for f in Mul.make_args(term) if f.is_Symbol} for term in power.args))
    if not shared and not all(is_negated(term) and _bare_size(term) == 1 for term in power.args):
        return power
    common = Mul(*shared)
    return Mul(common, Add(*(term / common for term in power.args)), evaluate=False)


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
    for factor in _grouped(factors):
        if is_negated(factor.power) and not _keeps_negative_power(factor):
            bottom.append(Factor(factor.base, -factor.power))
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
    counts = S.One
    for part in _flattened(product):
        base, power = part.as_base_exp() if part.is_Pow or isinstance(part, exp) else (part, S.One)
        if base.is_Add and power.is_Integer and abs(power) == 1:
            number, base = shared_number(base)
            coefficient *= number**power
        if part.is_Number:
            coefficient *= part
        elif is_long_mean(base) and power in (1, -1):
            factors.append(Factor(Sum(*base.args), power))
            counts *= base.args[1][2] ** -power
        elif base.is_Add and power.is_even:
            factors.append(Factor(observation_first(base), power))
        elif base.is_Add and power.is_odd and _reads_backwards(base):
            coefficient = -coefficient
            factors.append(Factor(-base, power))
        else:
            factors.append(Factor(base, power))
    if counts != 1:
        plain = [factor for factor in factors if factor.base.is_Symbol and factor.power.is_Integer]
        counts *= Mul(*(factor.base**factor.power for factor in plain))
        factors = [factor for factor in factors if factor not in plain] + _factors(counts)[1]
    return coefficient, factors


def _root_of_coefficient(coefficient: Expr, factors: list[Factor]) -> tuple[Expr, list[Factor]]:
    """√2/2 -> 1/√2, which undoes SymPy's rationalising so that √(2π) can be put together."""
    for place, factor in enumerate(factors):
        is_root = factor.base.is_Integer and factor.base > 1 and factor.power is S.Half
        if is_root and coefficient.is_Rational and coefficient.q % factor.base == 0:
            moved = Factor(factor.base, -S.Half)
            return coefficient * factor.base, [*factors[:place], moved, *factors[place + 1 :]]
    return coefficient, factors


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
        (is_function, 8),
        (base.is_number, 1),
        (size(base) == 1 and power.is_Number, 2),
        (power == 1, 3),
        (True, 6),
    )
    stage = next(stage for fits, stage in kinds if fits)
    is_count = bool(base.is_Symbol and base.name == "n")
    return stage, not is_count, size(base), not base.is_Symbol or _mentions_data(base), default_sort_key(base)
