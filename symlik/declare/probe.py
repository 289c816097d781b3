"""Floating-point values of a formula, with no compiling: enough to check a declaration at once.

Each value travels with the logarithm of its size, so that 1/1000! and x^x neither overflow nor vanish.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy import Basic, Expr, Symbol


class Unsupported(Exception):
    """The formula holds something that cannot be evaluated here, such as an integral."""


class Number(NamedTuple):
    value: Any
    log_size: Any


def _plain(value: Any) -> Number:
    return Number(value, np.log(np.abs(value)))


def _from_log(log_size: Any, sign: Any = 1.0) -> Number:
    return Number(np.copysign(np.exp(log_size), sign), log_size)


def _in_range(value: Any) -> Any:
    size = np.abs(value)
    return (size > 1e-300) & (size < 1e300)


def _add(*terms: Number) -> Number:
    total = _plain(sum(term.value for term in terms))
    if np.all(direct := _in_range(total.value)):
        return total
    top = np.clip(reduce(np.maximum, (term.log_size for term in terms)), -1e308, 1e308)
    scaled = sum(np.copysign(np.exp(term.log_size - top), term.value) for term in terms)
    rescued = _from_log(top + np.log(np.abs(scaled)), scaled)
    return Number(*(np.where(direct, *pair) for pair in zip(total, rescued, strict=True)))


def _multiply(*factors: Number) -> Number:
    value = math.prod(factor.value for factor in factors)
    log_size = sum(factor.log_size for factor in factors)
    if np.all(direct := _in_range(value)):
        return Number(value, log_size)
    sign = math.prod(np.copysign(1.0, factor.value) for factor in factors)
    return Number(np.where(direct, value, sign * np.exp(log_size)), log_size)


def _power(base: Number, exponent: Number) -> Number:
    power = exponent.value
    value = np.power(base.value, power)
    log_size = np.where(np.isnan(value), np.nan, np.where(power == 0, 0.0, power * base.log_size))
    return Number(np.where(_in_range(base.value), value, np.copysign(np.exp(log_size), value)), log_size)


def _log(argument: Number) -> Number:
    return _plain(np.where(argument.value < 0, np.nan, argument.log_size))


def _each(function: Callable[[float], float], values: Any) -> Any:
    return np.reshape(list(map(function, np.ravel(values).tolist())), np.shape(values))


def _gamma(z: Any) -> Number:
    whole = np.floor(z)
    endless = ((z <= 0) & (z == whole)) | (np.abs(z) > 1e300)
    log_size = np.where(endless, np.inf, _each(math.lgamma, np.where(endless, 1.0, z)))
    return _from_log(log_size, np.where((z < 0) & (whole % 2 == 1), -1.0, 1.0))


def _gamma_ratio(above: list[Any], below: list[Any]) -> Number:
    divisors = [_from_log(-number.log_size, number.value) for number in map(_gamma, below)]
    return _multiply(*map(_gamma, above), *divisors)


def _erfc(z: Number) -> Number:
    near = _plain(_each(math.erfc, z.value))
    far = -(z.value**2) - z.log_size - math.log(math.pi) / 2 + np.log1p(-0.5 / z.value**2)
    return Number(near.value, np.where(z.value > 26, far, near.log_size))


def _cosh(z: Number) -> Number:
    return _from_log(np.logaddexp(z.value, -z.value) - math.log(2))


def _special(name: str, *arguments: Number) -> Number:
    from scipy import special  # Only formulas with these functions wait for SciPy.

    return _plain(getattr(special, name)(*(argument.value for argument in arguments)))


_ELEMENTARY = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "tanh", "floor", "sign")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceiling": np.ceil,
    "cot": lambda z: 1 / np.tan(z),
    "sec": lambda z: 1 / np.cos(z),
    "csc": lambda z: 1 / np.sin(z),
    "coth": lambda z: 1 / np.tanh(z),
    "csch": lambda z: 1 / np.sinh(z),
    "erf": lambda z: _each(math.erf, z),
    "loggamma": lambda z: _gamma(z).log_size,
    "Max": lambda *values: reduce(np.maximum, values),
    "Min": lambda *values: reduce(np.minimum, values),
}
_RULES: dict[str, Callable[..., Number]] = {
    "Add": _add,
    "Mul": _multiply,
    "Pow": _power,
    "exp": lambda z: _from_log(z.value),
    "log": _log,
    "Abs": lambda z: Number(np.abs(z.value), z.log_size),
    "cosh": _cosh,
    "sech": lambda z: _from_log(-_cosh(z).log_size),
    "erfc": _erfc,
    "gamma": lambda z: _gamma(z.value),
    "factorial": lambda z: _gamma(z.value + 1),
    "beta": lambda a, b: _gamma_ratio([a.value, b.value], [a.value + b.value]),
    "binomial": lambda n, k: _gamma_ratio([n.value + 1], [k.value + 1, n.value - k.value + 1]),
    "lowergamma": lambda a, z: _multiply(_special("gammainc", a, z), _gamma(a.value)),
    "uppergamma": lambda a, z: _multiply(_special("gammaincc", a, z), _gamma(a.value)),
    "betainc_regularized": lambda a, b, start, end: _plain(
        _special("betainc", a, b, end).value - _special("betainc", a, b, start).value
    ),
    "besseli": lambda order, z: _multiply(_special("ive", order, z), _from_log(np.abs(z.value))),
    "besselk": lambda order, z: _multiply(_special("kve", order, z), _from_log(-z.value)),
    "polygamma": lambda order, z: _special("polygamma", order, z),
    "zeta": lambda *arguments: _special("zeta", *arguments),
}
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_COMPARISONS |= {"==": np.equal, "!=": np.not_equal}


class Probe:
    """Evaluates formulas at fixed values, which broadcast. Where no branch of a Piecewise holds, it is 0."""

    def __init__(self, values: Mapping[Symbol, Any]) -> None:
        with np.errstate(all="ignore"):
            self._known: dict[Basic, Number] = {
                s: _plain(np.asarray(v, float)[()]) for s, v in values.items()
            }

    def number(self, expr: Expr) -> Number:
        with np.errstate(all="ignore"):
            return self._number(expr)

    def value(self, expr: Expr) -> Any:
        return self.number(expr).value

    def holds(self, condition: Basic) -> Any:
        if condition in (sp.true, sp.false):
            return np.bool_(bool(condition))
        if condition.is_Relational:
            return _COMPARISONS[condition.rel_op](self.value(condition.lhs), self.value(condition.rhs))
        parts = [self.holds(part) for part in condition.args]
        if isinstance(condition, sp.And | sp.Or):
            return reduce(np.logical_and if isinstance(condition, sp.And) else np.logical_or, parts)
        if isinstance(condition, sp.Not | sp.ITE):
            return np.where(*parts) if len(parts) == 3 else ~parts[0]
        raise Unsupported

    def _number(self, expr: Expr) -> Number:
        if expr not in self._known:
            self._known[expr] = self._compute(expr)
        return self._known[expr]

    def _compute(self, expr: Expr) -> Number:
        name = type(expr).__name__
        if expr.is_Rational and expr.p:
            return Number(np.float64(float(expr)), math.log(abs(expr.p)) - math.log(expr.q))
        if expr.is_Number or expr.is_NumberSymbol:
            return _plain(np.float64(float(expr)))
        if name == "Piecewise":
            conditions = [self.holds(branch.cond) for branch in expr.args]
            values, sizes = zip(*(self._number(branch.expr) for branch in expr.args), strict=True)
            return Number(np.select(conditions, values, 0.0), np.select(conditions, sizes, -np.inf))
        if name in _RULES:
            return _RULES[name](*map(self._number, expr.args))
        if name in _ELEMENTARY:
            return _plain(_ELEMENTARY[name](*(self._number(argument).value for argument in expr.args)))
        raise Unsupported
