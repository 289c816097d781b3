"""Random models against brute force, and a plain case of each kind that is easy to get wrong."""

from collections import Counter

import numpy as np
import pytest
from scipy import optimize, stats
from sweeps.random_models import CHECKS, case, outcomes
from sweeps.random_models.verdicts import Wrong
from sympy import Symbol, lowergamma

import symlik as sl
from symlik.algebra.numeric import value_at


def test_no_claim_about_a_random_model_is_wrong():
    found = [(seed, *outcome) for seed in range(1, 14) for outcome in outcomes(seed)]
    assert [entry for entry in found if entry[2] in ("wrong", "crash", "refused")] == []
    right = Counter(aspect for _, aspect, verdict, _ in found if verdict == "right")
    assert right.keys() >= CHECKS.keys() - {"denial"}
    assert right["fit"] == 13


@pytest.mark.parametrize(
    "aspect",
    [
        "log_likelihood",
        "score",
        "closed_form",
        "relative_likelihood",
        "interval_formula",
        "fit",
        "factorisation",
        "sufficiency",
        "minimality",
        "mlr",
        "information",
    ],
)
def test_brute_force_notices_the_answers_of_another_model(aspect):
    given, oracle = case(2)
    assert given["density"] == "exp(-(x - 2)/theta)/theta"
    other = sl.Model("3 * theta^2 * (x - 2)^2 * exp(-theta^2 * (x - 2)^3)", "x > 2", "theta > 0")
    if aspect in ("sufficiency", "minimality"):
        other = sl.Model("theta * (x - 1)^(-theta - 1)", "x > 2", "theta > 0")
        oracle.data = np.array([2.5, 3.5, 5, 7])
    with np.errstate(all="ignore"), pytest.raises(Wrong):
        CHECKS[aspect](other, oracle)


def test_an_interval_in_lamberts_function_is_cut_at_a_restricted_range():
    model = sl.Model("exp(-x/theta)/theta", "x > 0", "1/2 <= theta <= 3")
    lower = optimize.brentq(lambda t: 3 * (np.log(2 / t) + 1 - 2 / t) - np.log(0.15), 0.5, 2)
    ends = model.evaluate(tuple(model.likelihood_interval()), [1, 2, 3], {"cutoff": 0.15})
    assert ends == pytest.approx((lower, 3))
    assert "W" in model.explain().latex()


@pytest.mark.parametrize("size", [5, 200])
@pytest.mark.parametrize("place", ["t^2", "abs(t)"])
@pytest.mark.parametrize("family", ["logistic", "shifted_exponential"])
def test_a_folded_parameter_has_mirror_pieces(family, place, size):
    data = 9 + stats.expon.ppf((np.arange(size) + 0.5) / size)
    plain = sl.family(family)
    location = next(name for name in plain.params if name in ("mu", "location"))
    ends = np.array(plain.fit(data).interval(location)) ** (0.5 if place == "t^2" else 1)
    pieces = plain.substitute({location: place}, params="t").fit(data).region("t").pieces
    np.testing.assert_allclose(pieces, [-ends[::-1], ends], rtol=1e-6)


def test_a_support_that_cuts_out_the_peak_leaves_two_maxima():
    model = sl.Model("1/(t + 1/t)", "0 < x < t + 1/t", "t > 0")
    assert not model.mle()["t"].unique
    # The edge runs from 2.5, at t = 1/2 and 2, up to 4.25, at t = 1/4 and 4.
    pieces = model.fit([1, 2.5]).region(cutoff=(2.5 / 4.25) ** 2).pieces
    np.testing.assert_allclose(pieces, [(0.25, 0.5), (2, 4)], rtol=1e-7)


def test_a_narrow_peak_beside_a_moving_edge_is_found():
    def log_density(t):
        return np.log(1.5 / t**2 * (0.003 / t) ** (1 / t - 1) * np.sqrt(1 - (0.003 / t) ** (1 / t)))

    model = sl.Model("3/(2 t^2) * (x/t)^(1/t - 1) * sqrt(1 - (x/t)^(1/t))", "0 < x < t", "t > 0")
    best = log_density(np.linspace(0.003001, 0.0031, 9999)).max()
    assert model.fit([0.003]).loglik == pytest.approx(best, abs=1e-4)


def test_a_maximum_against_a_joint_constraint_is_not_taken_for_a_pole():
    fit = sl.Model("1/s", "a < x < a + s", "a, s > 0").fit([1, 2, 2.5])
    assert fit.estimates == pytest.approx({"a": 1, "s": 1.5})
    assert fit.interval("s", cutoff=1 / 8) == pytest.approx((1.5, 3))
    assert fit.interval("a", cutoff=1 / 8) == pytest.approx((-0.5, 1))


def test_an_edge_that_is_not_linear_in_its_parameter_is_fitted():
    assert sl.Model("exp(t)", "0 < x < exp(-t)", "t").fit([1, 2]).estimates["t"] == pytest.approx(-np.log(2))


def test_an_empty_cell_may_have_a_probability_that_rounds_to_zero():
    model = sl.Model(
        "Piecewise((1/(1 + exp(-t)), Eq(x, 1)), (1/2 - 1/(2 + 2 exp(-t)), True))",
        "0 <= x <= 2",
        "t >= 1",
        discrete=True,
    )
    assert model.fit([1] * 8).interval().upper == np.inf


@pytest.mark.parametrize("seed", [105, 2247, 3009])
def test_a_likelihood_with_jumps_is_searched_on_both_sides_of_each(seed):
    assert {verdict for _, verdict, _ in outcomes(seed, ["fit", "region"])} == {"right"}


def test_a_peak_beside_a_bound_of_another_parameter_is_not_taken_for_a_pole():
    assert {verdict for _, verdict, _ in outcomes(2437, ["fit", "region"])} == {"right"}


def test_trial_values_outside_the_domain_of_the_incomplete_gamma_function_are_skipped():
    assert value_at(lowergamma(Symbol("a"), Symbol("x")), {Symbol("a"): 1.7, Symbol("x"): -2}) is None
    assert sl.family("gamma").censored("interval").mle()["shape"].kind == "implicit"


def test_a_constraint_that_the_edge_moves_away_from_does_not_clip_the_statistic():
    model = sl.Model("-1/log(t)", "0 < x < -log(t)", "1/2 <= t < 1")
    assert model.evaluate(model.sufficient().statistics, [0.1, 0.2]) == (0.2,)


def test_a_pole_at_a_kink_leaves_no_maximum():
    model = sl.Model("k/2 * abs(x - m)^(k - 1) * (k + 1) * (1 - abs(x - m))", "m - 1 < x < m + 1", "k > 0, m")
    with pytest.raises(sl.NoMaximumError):
        model.fit([0.045, 0.509, -0.874, -1.157, -0.548, -0.233])


def test_a_pole_at_an_edge_that_cannot_be_solved_for_leaves_no_maximum():
    model = sl.Model("(x - t - t^3)^(-t)*(1 - t)", "t + t^3 < x < t + t^3 + 1", "1/4 < t < 3/4")
    with pytest.raises(sl.NoMaximumError):
        model.fit([0.6, 0.9])


def test_a_kink_whose_place_depends_on_a_parameter_in_two_ways_is_fitted():
    assert {verdict for _, verdict, _ in outcomes(200, ["fit", "region"])} == {"right"}


def test_factors_that_cancel_within_a_row_are_still_summed_over_the_rows():
    assert {verdict for _, verdict, _ in outcomes(3378, ["fit", "region"])} == {"right"}


def test_the_logarithm_of_minus_a_logarithm_is_left_whole():
    model = sl.Model("-(1 - t)^x/(x * log(t))", "x >= 1", "1/4 <= t <= 3/4", discrete=True)
    best = optimize.minimize_scalar(lambda t: -stats.logser.logpmf([1, 2], 1 - t).sum(), bounds=(0.25, 0.75))
    expected = np.exp(stats.logser.logpmf([1, 2], 0.3).sum() + best.fun)
    assert model.evaluate(model.relative_likelihood(), [1, 2], {"t": 0.7}) == pytest.approx(expected)


def test_a_plateau_that_closes_at_the_estimates_is_not_called_a_set_of_maximisers():
    model = sl.Model("1/s", "s*t < x < s*(t + 1)", "t <= 0, s > 0")
    assert model.mle()["t"].unique is not False
    assert "0 = 1" not in model.mle().text()
    assert model.fit([-3, -2, -1]).estimates == pytest.approx({"t": -1.5, "s": 2})
