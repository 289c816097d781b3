"""The arguments of a model, read into a declaration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sympy import Expr, Symbol

from symlik.algebra.parser import Source, read_formula, read_inequalities
from symlik.declare.declaration import Declaration
from symlik.declare.roster import listed_names, plain_symbol, read_roster, source_of
from symlik.declare.settle import settle


def declare(
    density: Any,
    *,
    support: Any = None,
    params: Any = None,
    known: Any = None,
    covariates: Any = None,
    discrete: bool = False,
    integers: Any = None,
    variable: Any = None,
    name: str | None = None,
    cdf: Any = None,
    normalize: bool = False,
    check: bool = True,
) -> Declaration:
    x = plain_symbol(variable or "x", discrete)
    roster = read_roster({x.name: x}, params, known, covariates, listed_names(integers, "integers"))
    symbols = {x.name: x} | roster.symbols
    draft = Declaration(
        density=_read(density, symbols, "the density"),
        variable=x,
        params=roster.params,
        support=tuple(read_inequalities(source_of(support, "support"), symbols)),
        constraints=roster.constraints,
        known=roster.known,
        covariates=roster.covariates,
        discrete=discrete,
        name=name,
    )
    return settle(replace(draft, cdf=None if cdf is None else _read(cdf, symbols, "cdf=")))


def read_expression(declaration: Declaration, formula: Any) -> Expr:
    """A function of a model's declared names, such as "shape * scale"."""
    return _read(formula, declaration.declared, "the formula")


def _read(formula: Any, symbols: Mapping[str, Symbol], role: str) -> Expr:
    return read_formula(Source(str(formula), role), symbols)
