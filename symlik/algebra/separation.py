"""Separate an expression into factors in the parameters and factors in the data."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr


@dataclass(frozen=True)
class Term:
    coefficient: Expr
    statistic: Expr


@dataclass(frozen=True)
class Separation:
    """The expression equals Σ terms + constant + base + Σ rest."""

    terms: tuple[Term, ...]
    constant: Expr
    base: Expr
    rest: tuple[Term, ...]
