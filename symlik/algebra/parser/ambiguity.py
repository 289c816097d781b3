"""Products that careful readers take in different ways. They are refused, with both readings."""

from __future__ import annotations

from itertools import pairwise

from symlik.algebra.parser.grammar import Node
from symlik.algebra.parser.source import Source

_DECAYS = (["e", "-"], ["exp", "-"])


def check_product(source: Source, product: Node) -> None:
    parts = product.parts
    for left, operator, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        _check_reach(source, left, operator, right)
        divisor = _unsigned(right)
        if operator.kind == "OVER" and divisor.kind == "run" and not _is_set_apart(*divisor.parts[:2]):
            text, first = source.text, divisor.parts[0]
            one = f"({text[left.start : first.end]})*{text[divisor.parts[1].start : right.end]}"
            other = f"{text[left.start : left.end]}/({text[right.start : right.end]})"
            raise source.ambiguity(left.start, right.end, one, other)


def check_run(source: Source, run: Node) -> None:
    for left, right in pairwise(run.parts):
        _check_reach(source, left, None, right)
        if right.kind == "NUMBER":
            before = source.text[left.start : left.end]
            raise source.ambiguity(left.start, right.end, f"{before}*{right.text}", f"{before}^{right.text}")


def _unsigned(node: Node) -> Node:
    return _unsigned(node.parts[1]) if node.kind == "signed" else node


def _is_set_apart(divisor: Node, following: Node) -> bool:
    """A space ends the divisor after its brackets, as in 1/(2 pi) x, and before a decay, as in 1/b e^(-x)."""
    opening = [leaf.text for leaf in following.leaves() if leaf.kind not in ("OPEN", "POWER")][:2]
    if divisor.end < following.start and following.kind in ("power", "call") and opening in _DECAYS:
        return True
    return divisor.kind == "group" and divisor.end < following.start and following.leaves()[0].kind != "OPEN"


def _check_reach(source: Source, left: Node, operator: Node | None, right: Node) -> None:
    """Does an exponent or an argument without brackets, at the end of `left`, take in `right`?"""
    left, right = _unsigned(left), _unsigned(right)
    last = left.parts[-1] if left.kind == "run" else left
    if last.kind not in ("power", "prefixed") or not _may_reach(last, operator, right):
        return
    text, inner = source.text, last.parts[-1]
    head, tail = text[last.start : inner.start].rstrip(), text[last.end : right.end]
    one = f"{head}({text[inner.start : inner.end]}){tail}"
    raise source.ambiguity(last.start, right.end, one, f"{head}({text[inner.start : right.end]})")


def _may_reach(last: Node, operator: Node | None, right: Node) -> bool:
    inner = last.parts[-1]
    spaced = last.end < (operator or right).start
    is_divided = operator is not None and operator.kind == "OVER"
    if last.kind == "prefixed":  # ln x/2, √2π
        return operator is None or (is_divided and not spaced and last.parts[0].text != "sqrt")
    if operator is not None and last.parts[1].text == "**":  # Python's rules are not in doubt.
        return False
    if inner.kind == "signed":  # e^-x/theta, but not e^-lambda / x! or x^-2 * y
        return not (spaced and operator is not None and (not is_divided or right.kind == "factorial"))
    if operator is None:  # e^2x, but not p^x(1 - p) or x^2e^(-x)
        return inner.kind in ("NUMBER", "NAME") and right.kind == "NAME" and not spaced
    return is_divided and inner.text == "1"  # x^1/2
