"""One row's log-density, split once into the parts from which everything else is read.

    log f = Σ coefficient·statistic + constant + base + Σ coefficient·mixed,   between the edges
"""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Basic, Expr, S

from symlik.algebra.inequality import Inequality
from symlik.algebra.separation import Term
from symlik.declare.declaration import Declaration


@dataclass(frozen=True)
class Edge:
    """Every row has statistic <= bound (an upper edge) or statistic >= bound (a lower edge)."""

    statistic: Expr
    """Free of parameters."""
    bound: Expr
    """Free of columns."""
    upper: bool
    when: Basic = S.true


@dataclass(frozen=True)
class NormalForm:
    declaration: Declaration
    log_density: Expr
    """The whole, with logarithms split and no product expanded."""
    terms: tuple[Term, ...]
    """The separable part: coefficients in the parameters, statistics in the columns."""
    constant: Expr
    """Free of columns."""
    base: Expr
    """Free of parameters."""
    rest: tuple[Term, ...]
    """What does not separate: each statistic holds both columns and parameters."""
    edges: tuple[Edge, ...]
    tangled_support: tuple[Inequality, ...]
    """Moving support conditions that are not of the form of an edge."""
