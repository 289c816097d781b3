import numpy as np
import pytest
from scipy import stats

import symlik as sl

X = np.array([4.1, 5.6, 3.2, 6.9, 5.0])
NORMAL, POISSON = sl.family("normal"), sl.family("poisson")
SIMULATED = {"confidence": 0.95, "calibration": "simulation"}


def test_normal_mean_gives_students_interval_and_test():
    fit = NORMAL.fit(X)
    interval = fit.interval("mu", **SIMULATED)
    assert interval == pytest.approx(stats.t.interval(0.95, 4, X.mean(), stats.sem(X)), abs=0.03)
    assert interval.calibration == "simulation" and "simulation" in str(interval)
    found = fit.test({"mu": 3.5}, calibration="simulation")
    assert found.p_value == pytest.approx(stats.ttest_1samp(X, 3.5).pvalue, abs=0.003)


@pytest.mark.parametrize(("side", "end", "share"), [("lower", 0, 0.95), ("upper", 1, 0.05)])
def test_one_sided_bounds_on_sigma(side, end, share):
    bound = NORMAL.fit(X).interval("sigma", side=side, **SIMULATED)
    assert bound[end] == pytest.approx(np.sqrt(5 * X.var() / stats.chi2.ppf(share, 4)), rel=0.015)
    assert bound[1 - end] == (np.inf, 0)[end]


def test_a_lower_bound_on_a_quantile_is_the_tolerance_limit():
    factor = stats.nct.ppf(0.95, 4, stats.norm.ppf(0.9) * np.sqrt(5)) / np.sqrt(5)
    bound = NORMAL.fit(X).interval("quantile(0.1)", side="lower", **SIMULATED)
    assert (X.mean() - bound.lower) / X.std(ddof=1) == pytest.approx(factor, rel=0.03)


def test_a_joint_region_at_two_edges():
    # R at the true ends is the range of a standard uniform sample to the power n, and that is Beta(n - 1, 2).
    region = sl.family("uniform").fit(X).region(["a", "b"], simulations=9999, **SIMULATED)
    assert stats.beta.cdf(region.cutoff ** (1 / 5), 4, 2) == pytest.approx(0.05, abs=0.007)


def test_covariates_and_whole_weights_are_kept():
    t, weights = np.array([0.0, 1, 2, 3, 9]), [1, 2, 1, 1, 1]
    model = NORMAL.substitute({"mu": "a + b*t"}, params="a, b", covariates="t")
    line = stats.linregress(np.repeat(t, weights), np.repeat(X, weights))
    lower, upper = model.fit({"x": X, "t": t}, weights=weights).interval("b", **SIMULATED)
    assert (upper - lower) / 2 == pytest.approx(stats.t.ppf(0.975, 4) * line.stderr, rel=0.03)


def test_an_estimate_on_an_edge_does_not_shrink_the_interval_to_a_point():
    lower, upper = POISSON.fit([0] * 5).interval(simulations=1999, **SIMULATED)
    assert lower == 0 and 0.01 < np.exp(-5 * upper) < 0.06


def test_a_whole_number_parameter():
    fit = sl.family("discrete_uniform").fit([3, 17, 40, 22])
    assert fit.interval(**SIMULATED) == pytest.approx((40, 40 / 0.05**0.25), abs=2)
    found = fit.test({"N": 60}, calibration="simulation")
    assert found.p_value == pytest.approx((40 / 60) ** 4, abs=0.01)
    assert fit.test({"N": 39}, calibration="simulation").p_value == 0


def test_a_null_on_the_edge_of_the_space():
    model = sl.Model("exp(-(x - mu)^2/2)/sqrt(2pi)", params="mu >= 0")
    found = model.fit([0.9, 0.5, 1.4, 0.2]).test({"mu": 0}, calibration="simulation", simulations=499)
    assert found.p_value == pytest.approx(stats.norm.sf(1.5), abs=0.03)


def test_a_joint_model_and_a_summary():
    samples = {"a": X, "b": X[:3] - 2}
    model = sl.joint({k: NORMAL.substitute({"mu": f"mu_{k}"}, params=f"mu_{k}") for k in samples})
    found = model.fit(samples).test({"mu_a - mu_b": 0}, calibration="simulation", simulations=4999)
    assert found.p_value == pytest.approx(stats.ttest_ind(*samples.values()).pvalue, abs=0.01)
    short = {"simulations": 499, **SIMULATED}
    summed = NORMAL.fit(NORMAL.summarize(X[:2]) + NORMAL.summarize(X[2:]))
    assert summed.interval("mu", **short) == pytest.approx(NORMAL.fit(X).interval("mu", **short))


def test_the_seed_decides_the_result():
    one, again, other = (NORMAL.fit(X).interval("mu", simulations=199, rng=k, **SIMULATED) for k in (1, 1, 2))
    assert one == again != other


def test_censoring_has_no_law_to_draw_from():
    fit = sl.family("exponential").censored().fit({"x": X, "event": [1, 1, 0, 1, 0]})
    with pytest.raises(sl.NotRegularError, match="law of the censoring"):
        fit.interval(**SIMULATED)


@pytest.mark.parametrize(
    "given",
    [
        {"calibration": "simulation"},
        {"calibration": "bootstrap", "confidence": 0.9},
        {"simulations": 99, "confidence": 0.9},
        {"simulations": 5, **SIMULATED},
        {"simulations": 99.5, **SIMULATED},
        {"rng": "seed", **SIMULATED},
        {"adjust": "cox-reid", **SIMULATED},
    ],
)
def test_bad_requests(given):
    with pytest.raises(sl.DataError):
        NORMAL.fit(X).interval("mu", **given)


def test_fractional_weights_cannot_be_drawn():
    with pytest.raises(sl.DataError, match="whole"):
        NORMAL.fit(X, weights=[0.5, 1.5, 1, 1, 1]).interval("mu", **SIMULATED)


def test_sampling_through_the_model():
    drawn = NORMAL.sample({"mu": 3, "sigma": 2}, size=(1000, 5), rng=0)
    assert drawn.shape == (1000, 5) and stats.kstest(drawn.ravel(), stats.norm(3, 2).cdf).pvalue > 0.01
