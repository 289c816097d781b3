"""Sufficient statistics and the exponential-family form, against textbook results."""

import math

import pytest
import sympy as sp

import symlik as sl

HARDY_WEINBERG = "Piecewise(((1 - t)^2, x = 0), (2t(1 - t), x = 1), (t^2, x = 2))"
LINKAGE = "Piecewise(((2 + t)/4, x = 1), (t/4, x = 4), ((1 - t)/4, True))"


def continuous(density, support=None, params="t > 0", **more):
    return lambda: sl.Model(density, support, params, **more)


def discrete(density, support, params="0 < t < 1", **more):
    return continuous(density, support, params, discrete=True, **more)


def statistics_of(model, data, **known):
    return sorted(model.evaluate(own, data, known) for own in model.sufficient().statistics)


# The model, a sample, the values of its minimal sufficient statistic there, and completeness.
REDUCED = {
    "poisson": (lambda: sl.family("poisson"), [1, 4, 2], [7], True),
    "normal": (lambda: sl.family("normal"), [1, -3, 4], [2, 26], True),
    "gamma": (lambda: sl.family("gamma"), [1, 2, 4], [math.log(8), 7], True),
    "pareto": (lambda: sl.family("pareto"), [2, 4, 8], [2, math.log(64)], True),
    "hardy-weinberg": (discrete(HARDY_WEINBERG, "0 <= x <= 2"), [0, 1, 2, 2], [5], True),
    "linkage": (discrete(LINKAGE, "1 <= x <= 4"), [1, 1, 2, 3, 4], [1, 2], False),
    "tilted table": (discrete("(1 + t x)/3", "-1 <= x <= 1"), [-1, -1, 0, 0, 1, 1], [2, 2], False),
    "variance is the mean": (continuous("exp(-(x - t)^2/(2t))/sqrt(2 pi t)"), [1, -2], [5], True),
    "deviation is the mean": (continuous("phi((x - t)/t)/t"), [1, -2], [-1, 5], False),
    "symmetric beta": (continuous("(x(1 - x))^(t - 1)/Beta(t, t)", "0 < x < 1"), [0.5], [-math.log(4)], True),
    "symmetric uniform": (continuous("1/(2t)", "-t < x < t"), [1, -3, 2], [3], True),
    "lopsided uniform": (continuous("1/(3t)", "-t < x < 2t"), [3, -1, 2], [1.5], True),
    "unit width": (continuous("1", "t < x < t + 1", "t"), [0.5, 0.75, 0.25], [0.25, 0.75], False),
    "end at least one": (continuous("1/t", "0 < x < t", "t >= 1"), [0.25, 0.5], [1], True),
    "whole-number end": (continuous("1/N", "0 < x < N", "N >= 1", integers="N"), [0.5, 2.5], [3], True),
    "unidentified": (continuous("a b exp(-a b x)", "x > 0", "a > 0, b > 0"), [1, 2], [3], True),
    "two-point parameter": (
        continuous("Piecewise((1, t = 0), (1/(2 sqrt(x)), True))", "0 < x < 1", "0 <= t <= 1", integers="t"),
        [0.5, 0.25],
        [-math.log(8)],
        None,
    ),
}


@pytest.mark.parametrize("name", REDUCED)
def test_minimal_sufficient_statistic(name):
    make, data, expected, complete = REDUCED[name]
    model = make()
    assert statistics_of(model, data) == pytest.approx(sorted(expected))
    assert model.sufficient().minimal is True
    assert model.sufficient().complete is complete


def test_a_known_mean_leaves_the_sum_of_squared_deviations():
    assert statistics_of(sl.family("normal", known="mu"), [1, 5], mu=2) == [10]


def test_minimality_is_not_claimed_where_some_value_of_a_constant_breaks_it():
    # At k = 1 the sum of squares alone is sufficient.
    model = sl.Model("exp(-(x - t)^2/(2 t^k))/sqrt(2 pi t^k)", params="t > 0", known="k > 0")
    assert model.sufficient().minimal is None
    assert model.exponential_family().kind is None


def test_a_whole_number_mean_is_not_called_complete():
    # The sum of sin(pi z)'s Taylor coefficients times t!/n^t has mean zero at every whole number.
    model = sl.Model("N^x exp(-N)/x!", "x >= 0", "N >= 1", discrete=True, integers="N")
    assert model.sufficient().complete is None


@pytest.mark.parametrize(
    ("density", "support", "minimal"),
    [
        ("1/(pi (1 + (x - t)^2))", None, True),
        ("exp(-(x - t))/(1 + exp(-(x - t)))^2", None, True),
        ("t x^(t - 1) exp(-x^t)", "x > 0", True),
        ("t/(pi (t^2 + x^2))", None, False),
    ],
)
def test_order_statistics(density, support, minimal):
    model = sl.Model(density, support, "t > 0")
    assert model.sufficient().statistics is None
    assert model.sufficient().minimal is minimal
    assert model.exponential_family().holds is False


@pytest.mark.parametrize(
    ("name", "data", "values", "likelihood"),
    [
        ("poisson", [0, 2], {"lambda": 3}, math.exp(-6) * 9 / 2),
        ("uniform", [1, 2], {"a": 0, "b": 4}, 1 / 16),
        ("uniform", [1, 5], {"a": 0, "b": 4}, 0),
        ("cauchy", [0, 1], {"mu": 0, "scale": 1}, 1 / (2 * math.pi**2)),
        ("topp_leone", [0.5], {"shape": 2}, 1.5),
    ],
)
def test_the_factors_multiply_to_the_likelihood(name, data, values, likelihood):
    model = sl.family(name)
    result = model.sufficient()
    assert model.evaluate(result.g * result.h, data, values) == pytest.approx(likelihood)
    assert not result.h.has(*(model.symbols[param] for param in model.params))


def test_logistic_regression_has_the_sums_of_a_canonical_link():
    link = {"p": "1/(1 + exp(-(a + b t)))"}
    model = sl.family("bernoulli").substitute(link, params="a, b", covariates="t")
    assert statistics_of(model, {"x": [1, 0, 1], "t": [2, 3, 5]}) == [2, 7]
    assert model.sufficient().complete is True


def test_censored_lifetimes_reduce_to_events_and_total_time():
    model = sl.family("exponential").censored()
    assert statistics_of(model, {"x": [1, 2, 4], "event": [1, 0, 1]}) == [2, 7]
    assert model.sufficient().complete is None


def test_a_common_mean_is_not_complete():
    other = sl.family("normal").substitute({"sigma": "tau"}, params="tau > 0")
    model = sl.joint([sl.family("normal"), other])
    assert len(model.sufficient().statistics) == 4
    assert model.sufficient().complete is False
    assert model.exponential_family().kind == "curved"


@pytest.mark.parametrize(
    ("name", "point", "density"),
    [
        ("poisson", {"x": 2, "lambda": 3}, math.exp(-3) * 9 / 2),
        ("beta", {"x": sp.Rational(1, 4), "alpha": 2, "beta": 3}, 12 * 0.25 * 0.75**2),
        ("zero_inflated_poisson", {"x": 0, "omega": sp.Rational(1, 2), "lambda": 1}, (1 + math.exp(-1)) / 2),
    ],
)
def test_the_exponential_form_is_the_density(name, point, density):
    model = sl.family(name)
    form = model.exponential_family()
    exponent = sum(eta * t for eta, t in zip(form.natural_parameters, form.statistics, strict=True))
    whole = form.base_measure * sp.exp(exponent - form.log_partition)
    assert (form.holds, form.kind) == (True, "full")
    assert float(whole.xreplace({model.symbols[k]: sp.S(v) for k, v in point.items()})) == pytest.approx(
        density
    )


def test_a_moving_support_is_not_an_exponential_family():
    assert sl.family("shifted_exponential").exponential_family().holds is False


def test_the_steps_name_their_theorems():
    text = " ".join(sl.family("poisson").sufficient().text().split())
    assert all(name in text for name in ("factorisation theorem", "Lehmann-Scheffé", "full rank"))
