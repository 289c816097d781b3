"""The order and grouping in which people write the terms of a sum. Values never change here."""

from __future__ import annotations

from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Indexed,
    Integral,
    Mul,
    Product,
    S,
    Sum,
    Symbol,
    default_sort_key,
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


def _has_root(term: Expr) -> bool:
    return any(factor.is_Pow and factor.exp is S.Half for factor in Mul.make_args(term))


def _number_leads(terms: list[Expr]) -> bool:
    others = [term.as_coeff_Mul()[1] for term in terms if not term.is_Number]
    if any(map(_has_root, others)):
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
        stage = int(_has_root(bare))
    is_data = size(bare) == 1 and mentions_data(bare)
    return (
        stage,
        is_negated(term),
        not is_data,
        len(bare.free_symbols),
        not bare.has(S.Pi),
        size(bare),
        kind_of(bare) == "Largest",
        default_sort_key(bare),
    )


def mentions_data(expr: Basic) -> bool:
    return any(symbol.name in ("x", "y") for symbol in expr.atoms(Symbol))


def holds_observation(expr: Basic) -> bool:
    if is_statistic(expr) or isinstance(expr, Sum):
        return False
    if isinstance(expr, Indexed | Symbol):
        return mentions_data(expr)
    return any(map(holds_observation, expr.args))


def observation_first(difference: Expr) -> Expr:
    """Of d and −d, the one to write inside a square or bars: x − μ, but μ − x̄."""
    terms = Add.make_args(difference)
    signs = {is_negated(term) for term in terms if holds_observation(term)}
    if not signs and len(terms) == 2 and any((-term).is_Symbol for term in terms):
        signs = {not is_negated(term) for term in terms if is_statistic(term)}
    is_backwards = signs == {True} or all(map(is_negated, terms))
    return -difference if difference.is_Add and is_backwards else difference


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
