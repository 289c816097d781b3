"""Pieces of notation that stand in worked formulas but are never computed with."""

from __future__ import annotations

from typing import Any

from sympy import Expr, Tuple
from sympy.core.symbol import Str


class Hat(Expr):
    """The estimator of a parameter, or of a function of parameters: Hat(theta) prints as θ̂."""

    is_commutative = True

    def _latex(self, printer: Any) -> str:
        return rf"\hat{{{printer._print(self.args[0])}}}"


class Named(Expr):
    """A function known by its letter: Named("L", [theta]) is L(θ), Named("f", [x], [theta]) is f(x; θ).

    The name is spelt like a symbol's: "ell", "eta_1", "ell_p". With no arguments it prints bare.
    """

    is_commutative = True

    def __new__(cls, name: str | Str, arguments: Any = (), given: Any = ()) -> Named:
        return Expr.__new__(cls, Str(str(name)), Tuple(*arguments), Tuple(*given))


class Partial(Expr):
    """Partial(Named("ell"), a) is ∂ℓ/∂a, and Partial(Named("ell"), a, b) is ∂²ℓ/∂a∂b."""

    is_commutative = True


class Operator(Expr):
    """Operator("E", expr) is E[expr]; likewise "Var", and "P" of a condition."""

    is_commutative = True

    def __new__(cls, name: str | Str, operand: Any) -> Operator:
        return Expr.__new__(cls, Str(str(name)), operand)
