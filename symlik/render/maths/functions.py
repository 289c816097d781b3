"""The customary signs for functions, applied to arguments that are already boxes."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Basic

from symlik.render.maths import boxes
from symlik.render.maths.boxes import (
    Atom,
    Box,
    Fence,
    Grid,
    Row,
    Script,
    bracket,
    call,
    is_kind,
    is_row,
    is_symbol,
    joined,
    row,
)
from symlik.render.maths.names import name_box

E = Atom("e", "letter")
_GAMMA, _PSI, _BETA = Atom("Γ", "letter"), Atom("ψ", "letter"), Atom("B", "letter")
_FACTORIAL = Atom("!", "sign")
_SPELLINGS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "asinh": "arsinh", "atanh": "artanh"}
_SPELLINGS |= {"acosh": "arcosh", "sign": "sgn"}


def plain_call(expr: Basic, arguments: list[Box]) -> Box:
    name = type(expr).__name__
    head = name_box(_SPELLINGS.get(name, name))
    if isinstance(head, Atom) and head.kind == "name":
        head = Atom(head.text, "function")
    return call(head, *arguments) if arguments else head


def closed(applied: Row) -> Box:
    """log x -> log(x) and Σx -> (Σx), so that a following factor is not read as part of the operand."""
    head, operand = applied.items[0], applied.items[-1]
    if not is_kind(head, "function"):
        return bracket(applied)
    return call(head, operand) if is_symbol(operand) else Row(applied.items, "unit")


def _is_lettered_call(box: Box) -> bool:
    match box:
        case Row((head, Fence()), "unit"):
            return is_symbol(head)
    return False


def raised(base: Box, exponent: Box) -> Box:
    if isinstance(base, Script) and base.above is None:
        return Script(base.base, base.below, exponent)
    if isinstance(base, Atom | Fence | boxes.Accent) or _is_lettered_call(base):
        return Script(base, above=exponent)
    return Script(bracket(base), above=exponent)


def subscripted(base: Box, index: Box) -> Box:
    if isinstance(base, Script) and base.below is not None:
        return Script(base.base, row("unit", base.below, Atom(",", "sign"), index))
    return Script(base, index)


def _is_letter(box: Box) -> bool:
    """One letter or number, with no power: it can follow log, or precede !, without brackets."""
    is_raised = isinstance(box, Script) and box.above is not None
    return is_symbol(box) and not is_raised and not boxes.is_word(box)


def _log(argument: Box) -> Box:
    head = Atom("log", "function")
    is_plain = _is_letter(argument)
    is_call = isinstance(argument, Row) and argument.kind == "unit" and isinstance(argument.items[-1], Fence)
    is_enclosed = isinstance(argument, Fence) or (isinstance(argument, Grid) and argument.kind == "binomial")
    return (
        row("call", head, boxes.LOOSE, argument)
        if is_plain or is_call or is_enclosed
        else row("unit", head, bracket(argument))
    )


def _factorial(argument: Box) -> Box:
    return row("unit", argument if _is_letter(argument) else bracket(argument), _FACTORIAL)


def _polygamma(order: Box, argument: Box) -> Box:
    match order:
        case Atom("0"):
            return call(_PSI, argument)
        case Atom("1" | "2" as count):
            return call(Script(_PSI, above=Atom("′" * int(count), "sign")), argument)
    return call(Script(_PSI, above=Fence("(", order, ")")), argument)


def _incomplete_beta(letter: str) -> Callable[..., Box]:
    def rule(a: Box, b: Box, start: Box, end: Box) -> Box:
        limits = end if start == boxes.ZERO else joined((start, end))
        if is_symbol(limits):
            return call(Script(Atom(letter, "letter"), limits), a, b)
        return call(Atom(letter, "letter"), joined((limits, joined((a, b))), boxes.SEMICOLON))

    return rule


def _lettered(letter: str) -> Callable[..., Box]:
    return lambda *arguments: call(Atom(letter, "letter"), *arguments)


def _of_order(letter: str) -> Callable[..., Box]:
    return lambda order, argument: call(Script(name_box(letter), order), argument)


def _extreme(name: str) -> Callable[..., Box]:
    return lambda *arguments: row("unit", Atom(name, "function"), Fence("{", joined(arguments), "}"))


def _modulo(value: Box, modulus: Box) -> Box:
    value, modulus = (bracket(box) if is_row(box, "sum", "product") else box for box in (value, modulus))
    return row("sum", value, Atom(" mod ", "words"), modulus)


RULES: dict[str, Callable[..., Box]] = {
    "log": _log,
    "loggamma": lambda argument: _log(call(_GAMMA, argument)),
    "gamma": _lettered("Γ"),
    "uppergamma": _lettered("Γ"),
    "lowergamma": _lettered("γ"),
    "beta": lambda a, b=None: call(_BETA, a, b or a),
    "betainc": _incomplete_beta("B"),
    "betainc_regularized": _incomplete_beta("I"),
    "polygamma": _polygamma,
    "digamma": _lettered("ψ"),
    "trigamma": lambda argument: _polygamma(boxes.ONE, argument),
    "factorial": _factorial,
    "binomial": lambda top, bottom: Grid(((top,), (bottom,)), "binomial"),
    "RisingFactorial": lambda base, count: Script(Fence("(", base, ")"), count),
    "LambertW": lambda argument, branch=boxes.ZERO: _of_order("W")(branch, argument),
    "besseli": _of_order("I"),
    "besselj": _of_order("J"),
    "besselk": _of_order("K"),
    "bessely": _of_order("Y"),
    "expint": _of_order("E"),
    "polylog": _of_order("Li"),
    "harmonic": lambda *indices: Script(Atom("H", "letter"), joined(indices)),
    "floor": lambda argument: Fence("⌊", argument, "⌋"),
    "ceiling": lambda argument: Fence("⌈", argument, "⌉"),
    "Max": _extreme("max"),
    "Min": _extreme("min"),
    "Mod": _modulo,
    "Indicator": lambda condition: row("unit", boxes.INDICATOR, Fence("{", condition, "}")),
}
