import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from exam_families import EXERCISES

import symlik as sl

X = np.array([1.9, 0.4, 3.1, 2.2, 0.9, 1.3])
ONE_PARAMETER = [
    own for own in EXERCISES if len(own.truth) == 1 and "*" not in own.kinds and not own.integers
]


@pytest.mark.parametrize("exercise", ONE_PARAMETER[::2], ids=lambda exercise: exercise.name)
def test_likelihood_its_ratio_and_its_relative_form(exercise):
    model, (name,) = exercise.model(), exercise.truth
    x, values = exercise.sample(9, np.random.default_rng(3)), exercise.truth | exercise.known
    best = {name: float(model.evaluate(model.mle()[name].expr, x, exercise.known))}
    at_truth, at_best = exercise.log_likelihood(x, exercise.truth), exercise.log_likelihood(x, best)
    assert model.evaluate(model.log_likelihood(), x, values) == pytest.approx(at_truth)
    assert model.evaluate(model.likelihood(), x, values) == pytest.approx(np.exp(at_truth))
    assert model.evaluate(model.relative_likelihood(), x, values) == pytest.approx(np.exp(at_truth - at_best))
    pair = {f"{name}_2": values[name], f"{name}_1": best[name]} | exercise.known
    assert model.evaluate(model.likelihood_ratio(), x, pair) == pytest.approx(np.exp(at_truth - at_best))


def test_outside_a_moving_support_the_likelihood_is_zero():
    model = sl.Model("2 (theta - x)/theta^2", "0 < x < theta", "theta > 0")
    assert model.evaluate(model.likelihood(), X, {"theta": 3}) == 0
    assert model.evaluate(model.log_likelihood(), X, {"theta": 3}) == -np.inf


def test_a_censored_row_does_not_bind_the_lower_edge():
    model, data = sl.family("uniform").censored("right"), {"x": [2.0, 0.5], "event": [1, 0]}
    assert model.evaluate(model.log_likelihood(), data, {"a": 1, "b": 3}) == pytest.approx(np.log(0.5))


def test_relative_likelihood_fits_what_has_no_closed_form():
    model = sl.family("gamma")
    shape, _, scale = scipy.stats.gamma.fit(X, floc=0)
    want = np.prod(scipy.stats.gamma.pdf(X, 2, 0, 1) / scipy.stats.gamma.pdf(X, shape, 0, scale))
    assert model.evaluate(model.relative_likelihood(), X, {"shape": 2, "scale": 1}) == pytest.approx(want)


def test_ratio_at_given_points():
    model = sl.family("poisson")
    assert model.evaluate(model.likelihood_ratio(2, {"lambda": 1}), [1, 2]) == pytest.approx(8 * np.exp(-2))
    with pytest.raises(sl.DeclarationError, match="lambda > 0"):
        model.likelihood_ratio(-1, 1)


def _normal_profile(mu):
    return scipy.stats.norm.logpdf(X, mu, np.sqrt(np.mean((X - mu) ** 2))).sum()


@pytest.mark.parametrize(
    ("family", "name", "profile", "best", "bracket"),
    [
        (
            "exponential",
            "rate",
            lambda r: scipy.stats.expon.logpdf(X, 0, 1 / r).sum(),
            1 / X.mean(),
            (1e-3, 9),
        ),
        ("normal", "mu", _normal_profile, X.mean(), (-9, 9)),
        ("normal", "sigma", lambda s: scipy.stats.norm.logpdf(X, X.mean(), s).sum(), X.std(), (0.1, 9)),
        (
            "rayleigh",
            "sigma",
            lambda s: scipy.stats.rayleigh.logpdf(X, 0, s).sum(),
            np.sqrt(np.mean(X**2) / 2),
            (0.1, 9),
        ),
    ],
)
def test_interval_formulas_agree_with_root_finding(family, name, profile, best, bracket):
    model = sl.family(family)
    want = [
        scipy.optimize.brentq(lambda v: profile(v) - profile(best) - np.log(0.2), end, best)
        for end in bracket
    ]
    assert [
        model.evaluate(end, X, {"cutoff": 0.2}) for end in model.likelihood_interval(name)
    ] == pytest.approx(want)


@pytest.mark.parametrize(
    ("density", "support", "params", "want"),
    [
        ("1/theta", "0 < x < theta", "theta > 0", [3.1, 3.1 * 5 ** (1 / 6)]),
        ("exp(-(x - theta))", "x >= theta", "theta", [0.4 - np.log(5) / 6, 0.4]),
        ("exp(-(x - theta))", "x >= theta", "theta >= 1/4", [0.25, 0.4]),
    ],
)
def test_interval_formulas_at_an_edge(density, support, params, want):
    model = sl.Model(density, support, params)
    assert [model.evaluate(end, X, {"cutoff": 0.2}) for end in model.likelihood_interval()] == pytest.approx(
        want
    )


def test_no_formula_points_to_the_fit():
    with pytest.raises(sl.NoClosedFormError, match=r"fit\(data\)"):
        sl.family("gamma").likelihood_interval("shape")
