"""Letters for the functions that a derivation names, clear of the user's own."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Symbol

from symlik.declare.declaration import Declaration
from symlik.render.marks import Named

_SPARE = {"T": "U", "eta": "zeta", "A": "K", "h": "q", "g": "G", "c": "k", "I": "F", "J": "H", "z": "w"}


def letter(law: Declaration, wish: str) -> str:
    return law.unused_name(wish, _SPARE.get(wish, wish))


def numbered(law: Declaration, wish: str, count: int, arguments: Sequence[Expr] = ()) -> list[Expr]:
    """T(x) alone, or T₁(x), T₂(x), ..."""
    name = letter(law, wish)
    return [Named(name if count == 1 else f"{name}_{k}", arguments) for k in range(1, count + 1)]


def whole_sample(law: Declaration) -> Symbol:
    """The data, as the argument of h(x)."""
    return Symbol(law.variable.name)
