"""Deriving the constant that gives a density mass 1."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr, Piecewise

from symlik.algebra.gate import attempt
from symlik.declare import check
from symlik.declare.accumulate import accumulations
from symlik.declare.cdf import area
from symlik.declare.declaration import Declaration
from symlik.declare.points import describe
from symlik.declare.tails import simplified_constant
from symlik.errors import DeclarationError

SECONDS_FOR_SYMPY = 2.0


def normalized(kernel: Declaration) -> Declaration:
    """The density over its total: in closed form where one is found and verified, else an integral or sum."""
    check.check_sign(kernel)
    _check_finite(kernel)
    for total in _totals(kernel):
        law = replace(kernel, density=kernel.density / simplified_constant(total))
        found = [mass for _, mass in check.masses(law)]
        if not any(mass.is_not_one for mass in found) and 2 * sum(mass.is_one for mass in found) > len(found):
            return law
    return replace(kernel, density=kernel.density / area(kernel))


def _totals(kernel: Declaration) -> Iterator[Expr]:
    yield from (found.total for found in accumulations(kernel) if found.total is not None)
    total = attempt(lambda: area(kernel).doit(conds="none"), SECONDS_FOR_SYMPY)
    if total is not None:  # SymPy puts the convergent case first.
        yield total.replace(Piecewise, lambda convergent, *_: convergent.expr)


def _check_finite(kernel: Declaration) -> None:
    for point, mass in check.masses(kernel):
        if check.is_empty(kernel, point, mass) or mass.diverges:
            raise DeclarationError(
                f"The total mass is {'infinite' if mass.diverges else 0}{describe(point)}, so no constant "
                "can make it 1. Correct the formula or support=, or rule out such values in params=."
            )
