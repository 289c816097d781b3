"""What a rule returns: one parameter's best value given the others, and the argument for it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from sympy import Expr

from symlik.algebra.inequality import Inequality
from symlik.derive.mle.problem import Line
from symlik.render.blocks import Block, Formula, show
from symlik.render.marks import Hat, Named, Partial

Kind = Literal["interior", "boundary", "kink", "piecewise", "implicit", "unbounded", "unidentified"]


@dataclass(frozen=True)
class Solution:
    line: Line
    kind: Kind
    value: Expr
    working: tuple[Block, ...]
    requires: tuple[Inequality, ...] = ()
    """Conditions on the data beyond those of an ordinary sample."""
    known: tuple[Inequality, ...] = ()
    """What the argument shows of the value, for later steps to use."""
    plateau: tuple[Expr, Expr] | None = None
    """The ends of the interval of values that do equally well."""
    single_peak: bool = True
    unique: bool | None = True


def log_likelihood_mark(line: Line) -> Expr:
    """ℓ at first, and the profile ℓ_p once some parameter has been replaced."""
    first = len(line.problem.params) == len(line.problem.ledger.params)
    return Named("ell" if first else "ell_p")


def slope(line: Line, *forms: Expr) -> Formula:
    """∂ℓ/∂θ = each distinct form of the mean score, shown as a total."""
    shown = dict.fromkeys(line.shown(form) for form in forms)
    return show(
        Partial(log_likelihood_mark(line), line.param), *(part for form in shown for part in ("=", form))
    )


def estimate(line: Line, value: Expr) -> Formula:
    return show(Hat(line.param), "=", line.problem.ledger.shown(value))
