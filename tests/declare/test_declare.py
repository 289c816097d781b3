"""The arguments of a model."""

import pickle

import pytest
import sympy as sp
from sympy import exp, oo, stats

from symlik import DeclarationError
from symlik.algebra.numeric import value_at
from symlik.declare import declare, read_expression
from symlik.declare.points import feasible_points
from symlik.declare.support import support_bounds


def names(symbols):
    return " ".join(map(str, symbols))


def texts(inequalities):
    return ", ".join(str(inequality.relation()) for inequality in inequalities)


def unchecked(**arguments):
    return declare(arguments.pop("density", "a + b"), check=False, **arguments)


def test_order_roles_and_signs():
    law = unchecked(params="b, 0 < a < b, a < T", known="T", covariates="-T <= t < 0", support="x >= b")
    assert (names(law.params), names(law.known), names(law.covariates)) == ("b a", "T", "t")
    assert all(law.declared[name].is_positive for name in "abTx")
    assert law.declared["t"].is_negative


def test_a_comma_ends_a_constraint():
    a, b = unchecked(params="a, b >= 0").params
    assert (a.is_real, a.is_nonnegative, b.is_nonnegative, b.is_positive) == (True, None, True, None)


def test_textbook_constraints():
    law = unchecked(density="μ + pi + sigma", params="−∞ < μ < ∞, 0 < π < 1, σ ∈ (0, ∞)", support="x ∈ ℝ")
    assert (names(law.params), law.support) == ("μ π σ", ())
    assert law.density == sum(law.params)
    assert names(unchecked(params="-pi < a <= pi, b").params) == "a b"


@pytest.mark.parametrize(
    ("arguments", "support"),
    [
        ({"support": "0 < x < a"}, "x > 0, a >= x"),
        ({"support": "x > c", "known": "c"}, "x > c"),
        ({"support": "|x - a| < b"}, "a - x >= -b, b >= a - x"),
        ({"support": "0 < x < a", "discrete": True, "integers": "a"}, "x >= 1, a - 1 >= x"),
        ({"support": "1/2 <= x < a", "discrete": True}, "x >= 1, ceiling(a) - 1 >= x"),
        ({"support": "x = 0, 1, 2, ..."}, "x >= 0"),
        ({"support": "x ∈ {a, a + 1, …, b}"}, "x >= a, b >= x"),
        ({"density": "b I(0 < x < a)"}, "x > 0, a >= x"),
        ({"density": "Piecewise((0, x < a), (b, True))"}, "x >= a"),
    ],
)
def test_edges(arguments, support):
    assert texts(unchecked(params="a, b", **arguments).support) == support


def test_constraints_keep_strictness_unless_whole():
    law = unchecked(params="a > 0, b > 0", integers="b")
    assert texts(law.constraints) == "a > 0, b >= 1"


@pytest.mark.parametrize(
    ("support", "a", "ends"),
    [
        ("1 + a x > 0", 2, (-0.5, oo)),
        ("1 + a x > 0", -2, (-oo, 0.5)),
        ("x > 1, x > a, x < 2b", 2, (2, 6)),
        ("(x - a)^2 < b^2", 2, (-1, 5)),
        ("2|x - a| < b", 2, (0.5, 3.5)),
        ("x > 0, log(x) < a", 0, (0, 1)),
    ],
)
def test_support_bounds(support, a, ends):
    law = unchecked(params="a, b > 0", support=support)
    point = dict(zip(law.params, (a, 3), strict=True))
    assert [float(value_at(end, point)) for end in support_bounds(law)] == list(map(float, ends))


def test_a_support_in_two_parts_has_no_bounds():
    assert support_bounds(unchecked(params="a, b", support="x^2 > 1")) is None


@pytest.mark.parametrize(
    "params",
    ["a > 0, b > 0, a + b < 1", "a < b < -1000", "a^2 + b^2 < 1/100", "a b > 500", "0 < a < b < 1e-9"],
)
def test_feasible_points(params):
    law = unchecked(params=params)
    points = feasible_points(law, 4)
    assert len({tuple(point.values()) for point in points}) == 4
    assert all(link.gap.xreplace(point) > 0 for link in law.constraints for point in points)


def test_feasible_points_of_many_linked_parameters():
    weights = [f"w{k}" for k in range(12)]
    chain = " < ".join(f"m{k}" for k in range(12))
    law = unchecked(
        density=f"{'+'.join(weights)} + {chain.replace('<', '+')}",
        params=[f"{'+'.join(weights)} < 1", *(f"{w} > 0" for w in weights), f"0 < {chain} < 1"],
    )
    (point,) = feasible_points(law, 1)
    assert all(link.gap.xreplace(point) > 0 for link in law.constraints)


def test_a_table_is_zero_where_it_lists_nothing():
    table = "Piecewise((p, x = -1), (1 - p, x = 1))"
    law = declare(table, support="-1 <= x <= 1", params="0 < p < 1", discrete=True)
    assert law.density.xreplace({law.variable: 0}) == 0


def test_another_variable_leaves_x_free():
    law = declare("x exp(-x t)", support="t > 0", params="x > 0", variable="t")
    assert (law.variable.name, names(law.params)) == ("t", "x")
    assert read_expression(law, "1/x") == 1 / law.params[0]
    assert pickle.loads(pickle.dumps(law)) == law


def test_sympy_expressions_bring_their_symbols():
    x, rate = sp.symbols("x rate", positive=True)
    law = declare(0.5 * rate * exp(-0.5 * rate * x))
    assert law == declare("rate exp(-rate x/2)/2", support="x > 0", params="rate > 0")
    t, b = sp.symbols("t b")
    assert (
        texts(declare(1 / b, support=[t >= 0, t <= b], params=b > 0, variable=t).support) == "t >= 0, b >= t"
    )


positive, chance, whole = sp.Symbol("s", positive=True), sp.Symbol("p"), sp.Symbol("n", integer=True)


@pytest.mark.parametrize(
    ("variable", "arguments", "x", "expected"),
    [
        (stats.Exponential("X", positive), {}, 1, 2 * exp(-2)),
        (stats.Normal("X", 1, positive), {}, 1, 1 / sp.sqrt(8 * sp.pi)),
        (stats.Uniform("X", 0, positive), {}, 1, 0.5),
        (stats.Poisson("X", positive), {}, 0, exp(-2)),
        (stats.Bernoulli("X", chance), {"params": "0 < p < 1"}, 0, 0.75),
        (stats.Binomial("X", 3, chance), {"params": "0 < p < 1"}, 3, 1 / 64),
        (stats.Binomial("X", whole, chance), {"params": "0 < p < 1", "known": "n > 0"}, 3, 1 / 64),
        (stats.Hypergeometric("X", 4, 2, 2), {}, 0, 1 / 6),
        (stats.Die("X", 4), {}, 2, 0.25),
    ],
)
def test_random_variables(variable, arguments, x, expected):
    law = declare(variable, **arguments)
    values = {"s": 2, "p": 0.25, "n": 3, "x": x}
    point = {symbol: values[name] for name, symbol in law.declared.items()}
    assert float(value_at(law.density, point)) == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("kernel", "support", "params", "discrete", "constant"),
    [
        ("exp(-a x)", "x > 0", "a > 0", False, "a"),
        ("x^a", "0 < x < 1", "a > -1", False, "a + 1"),
        ("x^(a - 1) exp(-x/b)", "x > 0", "a > 0, b > 0", False, "1/(Gamma(a) b^a)"),
        ("x^(a - 1) (1 - x)^(b - 1)", "0 < x < 1", "a > 0, b > 0", False, "1/Beta(a, b)"),
        ("exp(-(x - a)^2/b)", None, "a, b > 0", False, "1/sqrt(pi b)"),
        ("exp(-|x - a|/b)", None, "a, b > 0", False, "1/(2b)"),
        ("exp(-a x^4)", None, "a > 0", False, "2 a^(1/4)/Gamma(1/4)"),
        ("(1 + x^2) exp(-a x)", "x > 0", "a > 0", False, "a^3/(a^2 + 2)"),
        ("x (a - x)", "0 < x < a", "a > 0", False, "6/a^3"),
        ("1", "a < x < b", "a < b", False, "1/(b - a)"),
        ("a^x/x!", "x >= 0", "a > 0", True, "exp(-a)"),
        ("x a^x", "x >= 1", "0 < a < 1", True, "(1 - a)^2/a"),
        ("a^x/x", "x >= 1", "0 < a < 1", True, "-1/log(1 - a)"),
        ("x^(-a)", "x >= 1", "a > 1", True, "1/zeta(a)"),
    ],
)
def test_normalize(kernel, support, params, discrete, constant):
    law = declare(kernel, support=support, params=params, discrete=discrete, normalize=True)
    assert not law.density.has(sp.Integral, sp.Sum)
    ratio = law.density / read_expression(law, f"({constant})*({kernel})")
    for point in feasible_points(law, 2):
        assert float(value_at(ratio, {**point, law.variable: 1 if discrete else 0.3})) == pytest.approx(1)


def test_normalize_with_no_closed_form():
    law = declare("a^x/(x!)^b", support="x >= 0", params="a > 0, b > 1", discrete=True, normalize=True)
    at_zero = law.density.xreplace(dict(zip((law.variable, *law.params), (0, 1, 2), strict=True)))
    assert float(at_zero) == pytest.approx(1 / float(sp.besseli(0, 2)))


@pytest.mark.parametrize(
    ("density", "arguments", "message"),
    [
        ("a exp(-a x)", {"support": "x > 0"}, r'a is not declared(.|\n)*params="a > 0"'),
        ("exp(-x)", {"support": "x > 0", "params": "a > 0"}, "a is in neither"),
        ("exp(-x)", {"support": "y > 0"}, "In support=, y is not declared"),
        ("a exp(-a x)", {"params": "a > 0, x > 0"}, "belong in support="),
        ("a exp(-a x)", {"params": "a > 1, a < 0"}, "No values were found"),
        ("a exp(-a x)", {"params": "a != 0"}, "only <, <=, > and >="),
        ("a exp(-a x)", {"params": "a > 0 or a < 1"}, "must hold at once"),
        ("a exp(-a x)", {"params": "a b"}, "not a condition"),
        ("a exp(-a x)", {"params": "a > 0", "integers": "b"}, "integers= names b"),
        ("a exp(-a x)", {"known": {"a": 2}}, "known= is a dict"),
        ("a exp(-a x)", {"known": "a", "covariates": "a"}, "both known= and covariates="),
        ("2^(-x)", {"support": "x = 0, 2, 4, ..."}, "not consecutive"),
        ("exp(-t)", {"support": "t > 0"}, "variable="),
        ("exp(-x/s^2)/s^2", {"params": "s² > 0"}, "lets s be negative"),
        ("exp(-x)", {"support": "1 < 0"}, "never hold"),
        ("exp(-x)", {"discrete": "no"}, "True or False"),
        ("exp(-x)", {"variable": "2 t"}, "not a name"),
        ("", {}, "nothing in the density"),
        (lambda x: x, {}, "function cannot be read"),
        (sp.Function("f")(sp.Symbol("x")), {}, "not a real formula"),
        (2 * stats.Normal("X", 0, 1), {}, "not a single sympy.stats variable"),
        ("1", {"params": ", ".join(f"a{k}" for k in range(101))}, "limit is 100"),
        ("1/x", {"support": "x > 1", "normalize": True}, "mass is infinite"),
        ("exp(-a x)", {"support": "x > 0", "params": "a", "normalize": True}, "infinite at a = -"),
        ("x", {"support": "-1 < x < 2", "normalize": True}, "negative"),
    ],
)
def test_refusals(density, arguments, message):
    with pytest.raises(DeclarationError, match=message):
        declare(density, **arguments)
