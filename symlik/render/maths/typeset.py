"""Expressions to boxes: every choice of notation is made here, once for all formats."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Number
from typing import Any

from sympy import Basic, Expr, Indexed, S, Symbol, Tuple, ceiling, floor, sympify

from symlik.errors import SymlikError
from symlik.render.maths import boxes, conditions, functions, terms
from symlik.render.maths.boxes import (
    Atom,
    BigOperator,
    Box,
    Fence,
    Fraction,
    Grid,
    Row,
    Script,
    bracket,
    call,
    is_row,
    is_symbol,
    joined,
    row,
)
from symlik.render.maths.names import accented, name_box
from symlik.render.maths.products import product_box
from symlik.render.maths.terms import is_long_mean, kind_of


def typeset(expr: Any) -> Box:
    if isinstance(expr, tuple | list):
        return _tuple(expr)
    if getattr(expr, "is_Matrix", False):
        return Grid(tuple(tuple(map(typeset, line)) for line in expr.tolist()), "matrix")
    if isinstance(expr, dict):
        return joined(
            row("list", _key(key), Atom(":", "comma"), typeset(value)) for key, value in expr.items()
        )
    if not isinstance(expr, Basic | Number):
        remedy = (
            "Call its own .latex()."
            if hasattr(expr, "latex")
            else "Give a SymPy expression, such as model.likelihood()."
        )
        raise SymlikError(f"A {type(expr).__name__} is not a formula to typeset. {remedy}")
    expr = sympify(expr, strict=True)
    for kind in type(expr).__mro__:
        if rule := _RULES.get(kind.__name__):
            return rule(expr)
    if kind_of(expr) in functions.RULES:
        return functions.RULES[kind_of(expr)](*map(typeset, expr.args))
    return conditions.condition(expr, typeset) or functions.plain_call(expr, list(map(typeset, expr.args)))


def _key(key: Any) -> Box:
    return name_box(key) if isinstance(key, str) else typeset(key)


def _tuple(items: Any) -> Box:
    return Fence("(", joined(map(typeset, items)), ")") if len(items) else Atom("()", "sign")


def _float(number: Expr) -> Box:
    if number < 0:
        return row("sum", boxes.NEGATIVE, _float(-number))
    digits, _, power = f"{float(number):.6g}".partition("e")
    if not power:
        return Atom(digits, "number")
    scale = Script(Atom("10", "number"), above=typeset(int(power)))
    return row("product", Atom(digits, "number"), boxes.TIMES, scale)


def _sum(total: Expr) -> Box:
    if terms.shared_number(total)[0].q > 1 and terms.size(total) < 12:
        return _product(total)
    items: list[Box] = []
    for term in terms.ordered_terms(total):
        box = typeset(term)
        if isinstance(box, Row) and box.items[0] == boxes.NEGATIVE and len(box.items) == 2:
            items += [boxes.MINUS if items else boxes.NEGATIVE, box.items[1]]
        else:
            items += [boxes.PLUS] * bool(items) + [bracket(box) if is_row(box, "sum") else box]
    return Row(tuple(items), "sum")


def _product(product: Expr) -> Box:
    return product_box(product, typeset)


def _indexed(observation: Indexed) -> Box:
    return functions.subscripted(typeset(observation.base.label), joined(map(typeset, observation.indices)))


def _with_own_index(term: Expr, index: Symbol) -> Expr:
    """Gives another index to the totals nested in a total."""
    nested = [
        part
        for part in term.atoms(Expr)
        if (kind_of(part) in ("Sum", "Product") or terms.is_statistic(part)) and part.args[1][0] == index
    ]
    taken = {symbol.name for symbol in term.atoms(Symbol)}
    other = Symbol(next((name for name in "jklrs" if name not in taken), "j_1"), **index.assumptions0)
    return term.xreplace({part: part.xreplace({index: other}) for part in nested})


def _operand(term: Expr, sign: str) -> Box:
    box = typeset(term)
    return bracket(box) if is_row(box, "sum") or (sign == "Π" and kind_of(term) == "Piecewise") else box


def _series(sign: str) -> Callable[[Expr], Box]:
    def rule(series: Expr) -> Box:
        box = _operand(_with_own_index(series.args[0], series.args[1][0]), sign)
        for index, first, last in series.args[1:]:
            start = row("list", typeset(index), boxes.EQUALS, typeset(first))
            whole = bool(first == 1 and last.is_Symbol and series.has(Indexed))
            box = Row((BigOperator(sign, start, typeset(last), whole), box), "call")
        return box

    return rule


def _integral(integral: Expr) -> Box:
    box = _operand(integral.args[0], "∫")
    for variable, *ends in integral.args[1:]:
        lower, upper = [None] * (2 - len(ends)) + [typeset(end) for end in ends]
        step = Row((Atom("d", "letter"), typeset(variable)), "unit")
        box = Row((BigOperator("∫", lower, upper), Row((box, boxes.THIN, step), "product")), "call")
    return box


def _mean(mean: Expr) -> Box:
    return _product(mean) if is_long_mean(mean) else accented(typeset(mean.args[0].base.label), "bar")


def _order_statistic(statistic: Expr) -> Box:
    term, (index, _, count), *share = statistic.args
    kind = kind_of(statistic)
    if kind == "Median":
        return call(Atom("median", "function"), typeset(term))
    if isinstance(term, Indexed):
        rank = {"Smallest": S.One, "Largest": count}.get(kind)
        if rank is None:
            rounding = ceiling if kind == "Quantile" else floor
            rank = rounding(count * share[0], evaluate=False) + int(kind == "UpperQuantile")
        return functions.subscripted(typeset(term.base.label), Fence("(", typeset(rank), ")"))
    if share:
        side = Atom("+", "sign") if kind == "UpperQuantile" else None
        return call(Script(Atom("Q", "letter"), typeset(share[0]), side), typeset(term))
    sign = "min" if kind == "Smallest" else "max"
    return Row((BigOperator(sign, typeset(index)), _operand(_with_own_index(term, index), sign)), "call")


def _cases(piecewise: Expr) -> Box:
    def when(condition: Basic) -> Box:
        if condition is S.true:
            return Atom("otherwise", "words")
        return row("list", Atom("if ", "words"), typeset(condition))

    return Grid(tuple((typeset(value), when(condition)) for value, condition in piecewise.args), "cases")


def _named(function: Expr) -> Box:
    name, *groups = function.args
    lists = [joined(map(typeset, group)) for group in groups if len(group)]
    return call(name_box(name.name), joined(lists, boxes.SEMICOLON)) if lists else name_box(name.name)


def _partial(function: Expr, *variables: Expr) -> Box:
    def repeated(box: Box, times: int) -> Box:
        return box if times == 1 else functions.raised(box, typeset(times))

    d = Atom("∂", "letter")
    steps = [row("unit", d, repeated(typeset(v), variables.count(v))) for v in dict.fromkeys(variables)]
    bottom = row("unit", *[item for step in steps for item in (boxes.THIN, step)][1:])
    top, box = repeated(d, len(variables)), typeset(function)
    if is_symbol(box) or is_row(box, "unit"):
        return Fraction(row("unit", top, box), bottom)
    return row("call", Fraction(top, bottom), boxes.LOOSE, _operand(function, "∂"))


def _derivative(derivative: Expr) -> Box:
    return _partial(derivative.expr, *derivative.variables)


def _operator(operator: Expr) -> Box:
    name, operand = operator.args
    left, right = "()" if name.name in ("P", "Var", "Cov") else "[]"
    inside = joined(map(typeset, operand)) if isinstance(operand, Tuple) else typeset(operand)
    return row("unit", name_box(name.name), Fence(left, inside, right))


def _constant(text: str, kind: boxes.AtomKind) -> Callable[[Expr], Box]:
    return lambda _: Atom(text, kind)


_RULES: dict[str, Callable[[Any], Box]] = {
    "Symbol": lambda symbol: name_box(symbol.name),
    "Str": lambda string: Atom(string.name, "words"),
    "Indexed": _indexed,
    "IndexedBase": lambda base: typeset(base.label),
    "Zero": _constant("0", "number"),
    "Rational": _product,
    "Float": _float,
    "Infinity": _constant("∞", "number"),
    "NegativeInfinity": lambda _: row("sum", boxes.NEGATIVE, typeset(S.Infinity)),
    "ComplexInfinity": _constant("undefined", "name"),
    "NaN": _constant("undefined", "name"),
    "Pi": _constant("π", "letter"),
    "Exp1": _constant("e", "letter"),
    "ImaginaryUnit": _constant("i", "name"),
    "EulerGamma": lambda _: Script(Atom("γ", "letter"), Atom("E", "name")),
    "Add": _sum,
    "Mul": _product,
    "Pow": _product,
    "exp": _product,
    "Abs": lambda bars: Fence("|", typeset(terms.observation_first(bars.args[0])), "|"),
    "UnevaluatedExpr": lambda held: typeset(held.args[0]),
    "Sum": _series("Σ"),
    "Product": _series("Π"),
    "Integral": _integral,
    "Derivative": _derivative,
    "Piecewise": _cases,
    "Tuple": _tuple,
    "Mean": _mean,
    **dict.fromkeys(terms.ORDER_STATISTICS, _order_statistic),
    "Hat": lambda hat: accented(typeset(hat.args[0]), "hat"),
    "Named": _named,
    "Partial": lambda partial: _partial(*partial.args),
    "Operator": _operator,
}
