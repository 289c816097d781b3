"""Choose, among equal expressions, the one that a person would write."""

from __future__ import annotations

from sympy import Expr, Mul, log

from symlik.algebra.factoring import factors_of, times
from symlik.algebra.logs import split_log
from symlik.algebra.signs import Facts
from symlik.derive.likelihood import size

LARGEST_TO_FACTOR = 40


def neatest(expr: Expr, facts: Facts) -> Expr:
    if not expr.args or size(expr) > LARGEST_TO_FACTOR:
        return expr
    expr = expr.replace(log, lambda inside: min(split_log(inside, facts), log(inside), key=size))
    product = with_positive_factors(expr, facts)
    forms = [product, expr.expand(deep=False, log=False, power_exp=False, power_base=False)]
    if not any(factor.is_Add and facts.negative(factor) for factor in _bases(expr)):
        forms.insert(1, expr)
    return min(forms, key=size)


def with_positive_factors(expr: Expr, facts: Facts) -> Expr:
    """The factored form, with each sum turned the way in which it is positive."""
    number, factors = factors_of(expr)
    turned = []
    for factor, power in factors:
        if factor.is_Add and facts.sign(factor).direction < 0:
            number, factor = number * (-1) ** abs(power), -factor
        turned.append((factor, power))
    for position, (factor, power) in enumerate(turned):
        if number < 0 and power % 2 and factor.is_Add and not facts.sign(factor).direction:
            number, turned[position] = -number, (-factor, power)
    return times(number, Mul(*(factor**power for factor, power in turned)))


def _bases(expr: Expr) -> list[Expr]:
    return [factor.as_base_exp()[0] for factor in Mul.make_args(expr)]
