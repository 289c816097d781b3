"""Whatever the text, only a SymlikError comes out; and what SymPy prints reads back the same."""

from contextlib import suppress

import sympy as sp
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from symlik import SymlikError
from symlik.algebra.inequality import Inequality
from symlik.algebra.parser import Source, read_formula, read_inequalities
from symlik.algebra.parser.vocabulary import CALLABLE, FUNCTIONS
from symlik.declare import declare

SYMBOLS = {name: sp.Symbol(name, real=True) for name in ("x", "a", "lambda")}
QUICK = settings(
    max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

LEAVES = ["x", "a", "λ", "e", "pi", "oo", "0", "1", "2", "-1", "0.5", "999", "1e300", "1e-300"]
SIGNS = [*"+-*/^!|,()[]{}<>=&~²√ ⌊⌋", "**", "<=", " in ", " and ", "True", "Piecewise(", "y"]
soup = st.lists(st.sampled_from(LEAVES * 2 + SIGNS * 2 + sorted(CALLABLE)), max_size=12).map("".join)


def _compound_texts(parts):
    def call(name):
        arguments = st.lists(parts, min_size=FUNCTIONS[name][1][0], max_size=FUNCTIONS[name][1][0])
        return arguments.map(lambda found: f"{name}({', '.join(found)})")

    return st.one_of(
        st.builds("({}){}({})".format, parts, st.sampled_from([*"+-*/^", ""]), parts),
        st.sampled_from(sorted(FUNCTIONS)).flatmap(call),
        st.builds("Piecewise(({}, {} < {}), ({}, True))".format, parts, parts, parts, parts),
    )


well_formed = st.recursive(st.sampled_from(LEAVES), _compound_texts, max_leaves=6)
comparisons = st.builds("{} {} {}".format, well_formed, st.sampled_from(["<", ">=", "="]), well_formed)


def _compound_expressions(parts):
    return st.one_of(
        st.builds(
            lambda f, u, v: f(u, v), st.sampled_from([sp.Add, sp.Mul, sp.Pow, sp.binomial]), parts, parts
        ),
        st.builds(lambda u, v: u / v, parts, parts),
        st.builds(lambda f, u: f(u), st.sampled_from([sp.exp, sp.log, sp.sqrt, sp.gamma, sp.erf]), parts),
        st.builds(lambda u, v: sp.Piecewise((u, SYMBOLS["x"] > 0), (v, True)), parts, parts),
    )


atoms = st.sampled_from([*SYMBOLS.values(), *SYMBOLS.values(), sp.pi, sp.S(2), sp.S(-3), sp.Rational(2, 3)])
expressions = st.recursive(atoms, _compound_expressions, max_leaves=6)


@QUICK
@given(st.text(max_size=20) | soup | well_formed)
def test_a_formula_is_read_or_refused(text):
    with suppress(SymlikError):
        assert read_formula(Source(text), SYMBOLS).free_symbols <= set(SYMBOLS.values())


@QUICK
@given(st.text(max_size=20) | soup | comparisons)
def test_constraints_are_read_or_refused(text):
    with suppress(SymlikError):
        assert all(link.symbols for link in read_inequalities(Source(text), SYMBOLS))


@settings(QUICK, max_examples=60)
@given(well_formed, st.just("0 < x < 1") | comparisons, st.just("a > 0") | soup | comparisons, st.booleans())
def test_a_model_is_declared_or_refused(density, support, known, discrete):
    with suppress(SymlikError):
        assert declare(density, support=support, known=f"λ, {known}", discrete=discrete).discrete == discrete


def _is_ordinary(expr):
    numbers = [part for part in sp.preorder_traversal(expr) if isinstance(part, sp.Expr) and part.is_number]
    exotic = expr.has(sp.E, sp.re, sp.im, sp.arg, sp.erfi, sp.nan)
    return not exotic and all(part.is_real and abs(part) < 100 for part in numbers)


def _tidy(expr):
    """SymPy spreads a number over a sum in some orders of multiplication and not in others."""
    return sp.piecewise_fold(expr).expand(power_exp=False, power_base=False, log=False)


@QUICK
@given(expressions)
def test_printing_then_reading_gives_the_same_expression(expr):
    assume(_is_ordinary(expr))
    assert _tidy(read_formula(Source(str(expr)), SYMBOLS)) == _tidy(expr)


@settings(QUICK, max_examples=60)
@given(expressions, st.booleans())
def test_printing_then_reading_gives_the_same_inequality(expr, strict):
    assume(_is_ordinary(expr) and not expr.has(SYMBOLS["a"]))
    original = Inequality(SYMBOLS["a"], expr, strict)
    (found,) = read_inequalities(Source(str(original.relation())), SYMBOLS)
    assert (_tidy(found.gap), found.strict) == (_tidy(original.gap), strict)
