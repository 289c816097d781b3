"""Functions of a standard variable z as sums of the terms that gamma and beta integrals can take.

z runs over (0, ∞) with w = 1 + z, or over (0, 1) with w = 1 − z.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeAlias

from sympy import Abs, Add, Expr, Mul, S, Symbol, cosh, coth, csch, exp, log, sech, sign, sinh, tanh

from symlik.algebra.factoring import factored, factors_of
from symlik.algebra.logs import split_log
from symlik.algebra.signs import Facts

HYPERBOLIC = [cosh, sinh, tanh, sech, csch, coth]
MOST_TERMS = 200


class NotStandard(Exception):
    """The expression is not a sum of such terms."""


class Monomial(NamedTuple):
    """z**power * w**other_power * exp(-rate*z - inverse_rate/z) * log(z)**logs * log(w)**other_logs"""

    power: Expr = S.Zero
    other_power: Expr = S.Zero
    rate: Expr = S.Zero
    inverse_rate: Expr = S.Zero
    logs: Expr = S.Zero
    other_logs: Expr = S.Zero


Terms: TypeAlias = dict[Monomial, Expr]

_ONE, _Z, _INVERSE = Monomial(), Monomial(power=S.One), Monomial(power=S.NegativeOne)
_LOG_Z, _LOG_W = Monomial(logs=S.One), Monomial(other_logs=S.One)


def _monomial(exponents: Iterable[Expr]) -> Monomial:
    return Monomial(*(own if own.is_Atom else factored(own).expand() for own in exponents))


def added(parts: Iterable[tuple[Monomial, Expr]]) -> Terms:
    scales: dict[Monomial, list[Expr]] = defaultdict(list)
    for monomial, scale in parts:
        scales[monomial].append(scale)
    totals = {monomial: own[0] if len(own) == 1 else factored(Add(*own)) for monomial, own in scales.items()}
    return {monomial: total for monomial, total in totals.items() if total != 0}


def multiplied(one: Terms, other: Terms) -> Terms:
    if len(one) * len(other) > MOST_TERMS:
        raise NotStandard
    pairs = product(one.items(), other.items())
    return added((_monomial(map(Add, first, second)), a * b) for (first, a), (second, b) in pairs)


class Expander:
    """Expands functions of x, where `given`, which is x or its logarithm, has a value in terms of z."""

    def __init__(self, z: Symbol, w: Expr, given: Expr, value: Expr, facts: Facts) -> None:
        self.z, self.w, self.facts = z, w, facts
        (self.x,) = given.free_symbols
        self._known: dict[Expr, Terms] = {z: {_Z: S.One}}
        self._known[given] = self.terms(value)

    def terms(self, expr: Expr) -> Terms:
        if expr not in self._known:
            self._known[expr] = self._expand(expr)
        return self._known[expr]

    def _expand(self, expr: Expr) -> Terms:
        if expr.free_symbols.isdisjoint((self.x, self.z)):
            return added([(_ONE, expr)])
        if expr.is_Add:
            return added(item for term in expr.args for item in self.terms(term).items())
        if expr.is_Mul:
            return reduce(multiplied, map(self.terms, expr.args))
        if isinstance(expr, exp):
            return self._exponential(self.terms(expr.exp))
        if expr.is_Pow and expr.exp.has(self.x, self.z):
            return self._exponential(self.terms(expr.exp * log(expr.base)))
        if expr.is_Pow:
            return self._power(self.terms(expr.base), expr.exp)
        if type(expr) in HYPERBOLIC:
            return self.terms(expr.rewrite(HYPERBOLIC, exp))
        if isinstance(expr, log | Abs | sign):
            return self._call(expr, *self._single(self.terms(expr.args[0])))
        raise NotStandard

    def _call(self, call: Expr, inside: Monomial, scale: Expr) -> Terms:
        if inside.logs or inside.other_logs:
            raise NotStandard
        if isinstance(call, log):
            parts = (_LOG_Z, inside.power), (_LOG_W, inside.other_power), (_Z, -inside.rate)
            return added([(_ONE, split_log(scale, self.facts)), *parts, (_INVERSE, -inside.inverse_rate)])
        if not (side := self.facts.sign(scale).direction):
            raise NotStandard
        return {inside: side * scale} if isinstance(call, Abs) else {_ONE: S(side)}

    def _exponential(self, exponent: Terms) -> Terms:
        if set(exponent) - {_ONE, _Z, _INVERSE, _LOG_Z, _LOG_W}:
            raise NotStandard
        constant, slope, power, other = (exponent.get(key, S.Zero) for key in (_ONE, _Z, _LOG_Z, _LOG_W))
        parts = (term.as_independent(log, as_Add=False) for term in Add.make_args(constant.expand(log=False)))
        scale = Mul(*(own.args[0] ** k if isinstance(own, log) else exp(k * own) for k, own in parts))
        return {_monomial((power, other, -slope, -exponent.get(_INVERSE, S.Zero))): scale}

    def _power(self, base: Terms, exponent: Expr) -> Terms:
        if exponent.is_Integer and 0 < exponent < 12:
            return reduce(multiplied, [base] * int(exponent))
        inside, scale = self._single(base)
        if inside.logs or inside.other_logs:
            raise NotStandard
        return {_monomial(own * exponent for own in inside): factored(scale) ** exponent}

    def _single(self, terms: Terms) -> tuple[Monomial, Expr]:
        """The one term that a sum factors into."""
        if len(terms) == 1:
            return next(iter(terms.items()))
        first = next(iter(terms), _ONE)
        steps = {
            monomial: _monomial(a - b for a, b in zip(monomial, first, strict=True)) for monomial in terms
        }
        if any(any(step[2:]) or not (step[0].is_Integer and step[1].is_Integer) for step in steps.values()):
            raise NotStandard
        whole = Add(*(terms[own] * self.z ** step[0] * self.w ** step[1] for own, step in steps.items()))
        scale, factors = factors_of(whole)
        power, other = first[:2]
        for factor, count in factors:
            if factor == self.z:
                power += count
            elif factor in (self.w, -self.w):
                other, scale = other + count, scale * (1 if factor == self.w else S.NegativeOne**count)
            elif factor.has(self.z):
                raise NotStandard
            else:
                scale *= factor**count
        return _monomial((power, other, *first[2:])), scale
