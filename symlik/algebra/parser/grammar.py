"""Tokens to a syntax tree."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from typing import Any

import lark

from symlik.algebra.parser.limits import MAX_NESTING
from symlik.algebra.parser.source import Source
from symlik.algebra.parser.tokens import Token, tokenize
from symlik.errors import DeclarationError

# Sums and products are flat, so that a long one is not a deep one. A run is a product with no sign.
_GRAMMAR = """
items: either (COMMA either)* COMMA?
?either: both (OR both)*
?both: negation (AND negation)*
?negation: NOT negation | chain | member
member: sum IN atom
?chain: sum (COMPARE sum)*
?sum: product (SIGN product)*
?product: signed ((TIMES | OVER) signed)*
?signed: SIGN signed | run
?run: power+
?power: factorial (POWER exponent)? | PREFIX power -> prefixed
?exponent: SIGN exponent -> signed | power
?factorial: atom BANG?
?atom: NUMBER | NAME | group | call
call: FUNCTION (POWER atom)? group
group: OPEN items CLOSE
%declare COMMA OR AND NOT IN COMPARE SIGN TIMES OVER POWER PREFIX BANG NUMBER NAME FUNCTION OPEN CLOSE
"""
# Each level of brackets takes a few levels of the tree.
_MAX_HEIGHT = 4 * MAX_NESTING


@dataclass(frozen=True)
class Node:
    """A rule of the grammar with its parts, or a token with its text."""

    kind: str
    start: int
    end: int
    text: str = ""
    parts: tuple[Node, ...] = ()
    height: int = 0

    @property
    def items(self) -> tuple[Node, ...]:
        """What the commas of a list or a bracketed group separate."""
        return self.parts[1].items if self.kind == "group" else self.parts[::2]

    def leaves(self) -> list[Node]:
        return [leaf for part in self.parts for leaf in part.leaves()] if self.parts else [self]


class _Nodes(lark.Transformer):
    def __default__(self, data: Any, children: list[Any], meta: Any) -> Node:
        if data.startswith("_"):  # Lark's own helper rules, which it splices into their parents.
            return super().__default__(data, children, meta)
        parts = tuple(part if isinstance(part, Node) else Node(*part.value) for part in children)
        height = 1 + max(part.height for part in parts)
        return Node(str(data), parts[0].start, parts[-1].end, parts=parts, height=height)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="items", parser="lalr", lexer="basic", transformer=_Nodes())


def parse(source: Source, declared: Container[str]) -> Node:
    """The tree of a comma-separated list."""
    tokens = tokenize(source, declared)
    if not tokens:
        raise DeclarationError(f"There is nothing in {source.role}. Write a formula, such as exp(-x).")
    parser = _parser().parse_interactive("")
    for token in tokens:
        try:
            parser.feed_token(lark.Token(token.kind, (token.kind, token.start, token.end, token.text)))
        except lark.UnexpectedToken:
            raise _out_of_place(source, token) from None
    try:
        tree = parser.feed_eof()
    except lark.UnexpectedToken:
        last = tokens[-1]
        raise source.error(last.start, last.end, "the text ends too soon", "Add what follows.") from None
    if tree.height > _MAX_HEIGHT:
        cause = f"operations are nested more than {MAX_NESTING} deep"
        raise source.error(0, len(source.text), cause, "Write it more simply.")
    return tree


def _out_of_place(source: Source, token: Token) -> DeclarationError:
    cause = f"{source.text[token.start : token.end] or token.text} is out of place"
    return source.error(
        token.start, token.end, cause, "Look for a missing or doubled term or sign before it."
    )
