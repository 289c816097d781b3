"""Relations, logic and sets. Inequalities that share a side are written as one chain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sympy import And, Basic, Contains, FiniteSet, Interval, Not, Or, S, Union, default_sort_key
from sympy.core.relational import Relational

from symlik.render.maths import boxes
from symlik.render.maths.boxes import Atom, Box, Fence, bracket, joined, row
from symlik.render.maths.terms import holds_observation, kind_of

Typeset = Callable[[Any], Box]

RELATIONS = {"==": "=", "=": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_MIRRORED = {"=": "=", "≠": "≠", "<": ">", "≤": "≥", ">": "<", "≥": "≤"}
_CONSTANTS = {
    S.true: Atom("true", "name"),
    S.false: Atom("false", "name"),
    S.EmptySet: Atom("∅", "sign"),
    S.Reals: Atom("ℝ", "sign"),
    S.Integers: Atom("ℤ", "sign"),
}


def condition(expr: Basic, typeset: Typeset) -> Box | None:
    """The box of a relation, a logical expression or a set; None for anything else."""
    match expr:
        case Relational():
            return _chain_box([expr.lhs, RELATIONS[expr.rel_op], expr.rhs], typeset)
        case And():
            return joined(_chains(expr.args, typeset))
        case Or():
            return joined((_clause(part, typeset) for part in expr.args), Atom(" or ", "words"))
        case Not():
            return row("list", Atom("not ", "words"), bracket(typeset(expr.args[0])))
        case Contains():
            return joined(map(typeset, expr.args), Atom("∈", "relation"))
        case Interval():
            ends = joined(map(typeset, expr.args[:2]))
            return Fence("(" if expr.left_open else "[", ends, ")" if expr.right_open else "]")
        case FiniteSet():
            return Fence("{", joined(map(typeset, sorted(expr.args, key=default_sort_key))), "}")
        case Union():
            return joined(map(typeset, expr.args), Atom("∪", "binary"))
    return _CONSTANTS.get(expr)


def _clause(part: Basic, typeset: Typeset) -> Box:
    box = typeset(part)
    is_compound = isinstance(box, boxes.Row) and (boxes.COMMA in box.items or isinstance(part, Or))
    return bracket(box) if is_compound else box


def _chains(parts: Sequence[Basic], typeset: Typeset) -> list[Box]:
    inequalities = [part for part in parts if isinstance(part, Relational) and part.rel_op[0] in "<>"]
    chains: list[list[Any]] = [
        [part.lts, RELATIONS[part.rel_op.replace(">", "<")], part.gts] for part in inequalities
    ]
    lows = [chain[2] for chain in chains if kind_of(chain[2]) == "Smallest"]
    highs = [chain[0] for chain in chains if kind_of(chain[0]) == "Largest"]
    chains += [[low, "≤", high] for low in lows[:1] for high in highs[:1] if low.args == high.args]
    while link := next(((a, b) for a in chains for b in chains if a is not b and _links(a, b)), None):
        link[0].extend(link[1][1:])
        chains = [chain for chain in chains if chain is not link[1]]
    others = [_clause(part, typeset) for part in parts if part not in inequalities]
    return [_chain_box(chain, typeset) for chain in chains] + others


def _links(first: list[Any], second: list[Any]) -> bool:
    return bool(first[-1] == second[0] and not second[0].is_number)


def _is_subject(side: Basic, other: Basic) -> bool:
    """θ > 0 rather than 0 < θ, and x < θ rather than θ > x."""
    if other.is_number:
        return not side.is_number
    return bool(side.is_symbol and holds_observation(side) and not holds_observation(other))


def _chain_box(chain: list[Any], typeset: Typeset) -> Box:
    if len(chain) == 3 and chain[1] != "=" and _is_subject(chain[2], chain[0]):
        chain = [chain[2], _MIRRORED[chain[1]], chain[0]]
    return row(
        "list", *(Atom(part, "relation") if isinstance(part, str) else typeset(part) for part in chain)
    )
