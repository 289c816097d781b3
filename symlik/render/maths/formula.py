"""The parts of a displayed formula as one box."""

from __future__ import annotations

from itertools import takewhile

from sympy import Contains
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

from symlik.render.blocks import Formula, Inline
from symlik.render.maths import boxes
from symlik.render.maths.boxes import Atom, Box, Row
from symlik.render.maths.conditions import RELATIONS
from symlik.render.maths.typeset import typeset

_RELATIONS = RELATIONS | {"->": "→", "in": "∈", "propto": "∝", "approx": "≈", "=>": "⇒", "<=>": "⇔", "~": "∼"}
_BINARY = {"+": "+", "-": "−", "*": "×", "+-": "±"}
_SIGNS: dict[str, tuple[Box, ...]] = {
    **{key: (Atom(sign, "relation"),) for name, sign in _RELATIONS.items() for key in (name, sign)},
    **{key: (Atom(sign, "binary"),) for name, sign in _BINARY.items() for key in (name, sign)},
    ",": (boxes.COMMA, boxes.QUAD),
    ";": (boxes.SEMICOLON, boxes.QUAD),
    ".": (Atom(".", "sign"),),
    "...": (Atom("…", "sign"),),
}


def _starts_statement(parts: tuple[Inline, ...]) -> bool:
    """Whether a relation or words come before the next comma. If not, these are listed values."""
    clause = list(takewhile(lambda part: not (isinstance(part, str) and part == ","), parts))
    words = [part for part in clause if isinstance(part, str)]
    is_condition = any(isinstance(part, Relational | BooleanFunction | Contains) for part in clause)
    return is_condition or any(word in _RELATIONS or word not in _SIGNS for word in words)


def formula_box(formula: Formula) -> Box:
    items: list[Box] = []
    for place, part in enumerate(formula.parts, 1):
        if not isinstance(part, str):
            box = typeset(part)
            # Two forms of one value may come out alike.
            if items[-3:] == [boxes.EQUALS, box, boxes.EQUALS]:
                items.pop()
                continue
            follows_expression = place > 1 and not isinstance(formula.parts[place - 2], str)
            items += [boxes.THIN] * follows_expression
            items += box.items if isinstance(box, Row) and box.kind == "list" else [box]
        elif part == "," and not _starts_statement(formula.parts[place:]):
            items.append(boxes.COMMA)
        elif part in _SIGNS:
            items += _SIGNS[part]
        else:
            items += [boxes.QUAD] * bool(items and items[-1] != boxes.QUAD)
            items.append(Atom(part.strip() + " " * (place < len(formula.parts)), "words"))
    return boxes.row("list", *items)
