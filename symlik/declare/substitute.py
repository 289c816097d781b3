"""Reparametrising, fixing and regressing: new expressions for a declaration's parameters."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from symlik.algebra.parser import canonical_name, clauses_of
from symlik.declare.declaration import Declaration
from symlik.declare.roster import read_roster, source_of
from symlik.declare.settle import settle
from symlik.errors import DeclarationError


def make_known(declaration: Declaration, known: Any) -> Declaration:
    """The parameters that `known` lists become constants, under any further constraints in it."""
    names = {name for clause in clauses_of(source_of(known, "known")) for name in clause.names}
    chosen = {_replaceable(declaration, name) for name in sorted(names)}
    constraints = read_roster(declaration.declared, known=known).constraints
    return settle(
        replace(
            declaration,
            params=tuple(param for param in declaration.params if param not in chosen),
            known=(*declaration.known, *(param for param in declaration.params if param in chosen)),
            constraints=declaration.constraints + constraints,
        )
    )


def _replaceable(declaration: Declaration, name: Any) -> Any:
    symbols = {canonical_name(s.name): s for s in (*declaration.params, *declaration.known)}
    if canonical_name(str(name)) not in symbols:
        listed = ", ".join(symbol.name for symbol in symbols.values())
        raise DeclarationError(f"{name} is not a parameter of this model. Choose from {listed}.")
    return symbols[canonical_name(str(name))]
