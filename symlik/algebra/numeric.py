"""An expression's value at a point, in high precision. Values find witnesses and catch slips."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Mapping
from typing import Any

import mpmath
from sympy import Basic

DIGITS = 40

_RENAMED = {
    "Abs": "fabs",
    "ceiling": "ceil",
    "polygamma": "psi",
    "RisingFactorial": "rf",
    "FallingFactorial": "ff",
}
_PLAIN: dict[str, Callable[..., Any]] = {
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "Not": operator.not_,
    "BooleanTrue": lambda: True,
    "BooleanFalse": lambda: False,
    "Max": lambda *values: max(values),
    "Min": lambda *values: min(values),
    "Mod": operator.mod,
}
_CONSTANTS = {"Pi": "pi", "Exp1": "e", "EulerGamma": "euler", "Infinity": "inf", "NegativeInfinity": "ninf"}
_ONLY_FOR_POSITIVE = ("lowergamma", "uppergamma", "betainc_regularized")
_local = threading.local()


def context() -> Any:
    """This thread's own mpmath context, since mpmath changes a context's precision as it works."""
    if not hasattr(_local, "context"):
        _local.context = mpmath.MPContext()
        _local.context.dps = DIGITS
    return _local.context


def value_at(expr: Basic, point: Mapping[Basic, Any]) -> Any:
    """A real mpmath number (a bool for a condition), or None where the expression has no such value."""
    mp = context()
    try:
        value = _Evaluator(mp, {key: mp.convert(number) for key, number in point.items()}).value(expr)
    except (ArithmeticError, ValueError, TypeError, AttributeError, mpmath.libmp.NoConvergence):
        return None
    return value if isinstance(value, bool) or not mp.isnan(value) else None


class _Evaluator:
    def __init__(self, mp: Any, known: dict[Basic, Any]) -> None:
        self.mp, self.known = mp, known

    def value(self, expr: Basic) -> Any:
        if expr not in self.known:
            value = self._compute(expr)
            if isinstance(value, self.mp.mpc):
                if abs(value.imag) > abs(value.real) * self.mp.eps * 1000:
                    raise ValueError("not real")
                value = value.real
            self.known[expr] = value
        return self.known[expr]

    def _compute(self, expr: Basic) -> Any:
        mp, name = self.mp, type(expr).__name__
        if expr.is_Rational or expr.is_Float:
            return mp.convert(expr) if expr.is_Float else mp.mpf(expr.p) / expr.q
        if name in _CONSTANTS:
            return +getattr(mp, _CONSTANTS[name])
        if name == "Piecewise":
            return next((self.value(branch) for branch, when in expr.args if self.value(when)), mp.nan)
        if name in ("And", "Or"):
            return (all if name == "And" else any)(self.value(part) for part in expr.args)
        if expr.is_Mul and any(type(f).__name__ == "Indicator" and not self.value(f) for f in expr.args):
            return mp.zero
        return self._apply(name, [self.value(argument) for argument in expr.args])

    def _apply(self, name: str, values: list[Any]) -> Any:
        mp = self.mp
        if name in _PLAIN:
            return _PLAIN[name](*values)
        if name in ("exp", "Pow", "gamma", "factorial", "cosh", "sinh") and mp.mag(values[-1]) > 4000:
            raise OverflowError  # mpmath would spend minutes on the exponent's digits.
        if name in _ONLY_FOR_POSITIVE and (values[0] <= 0 or min(values) < 0):
            raise ValueError("outside the domain")  # mpmath would search the complex plane without end.
        match name:
            case "Add":
                return mp.fsum(values)
            case "Mul":
                return mp.fprod(values)
            case "Pow":
                return mp.power(*values)
            case "Indicator":
                return mp.mpf(values[0])
            case "LambertW":
                return mp.lambertw(values[0], *map(int, values[1:]))
            case "lowergamma":
                return mp.gammainc(values[0], 0, values[1])
            case "uppergamma":
                return mp.gammainc(*values)
            case "betainc_regularized":
                return mp.betainc(*values, regularized=True)
        return getattr(mp, _RENAMED.get(name, name))(*values)
