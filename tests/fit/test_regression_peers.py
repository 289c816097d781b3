"""Regression, censoring and joint models against other programs and hand calculations."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

import symlik as sl

RNG = np.random.default_rng(3)
DESIGN = np.column_stack([np.ones(300), RNG.normal(size=(300, 9))])
ETA = DESIGN @ np.linspace(0.5, -0.4, 10)
COUNTS, SIZES = RNG.poisson(np.exp(ETA)), RNG.gamma(3, np.exp(ETA) / 3)
SUCCESSES, NOISY = RNG.binomial(1, special.expit(ETA)), ETA + 2 * RNG.normal(size=300)
Glm, links = sm.families, sm.families.links


def regress(model, parameter, link, x, width, **more):
    names = [f"t{k}" for k in range(1, width)]
    predictor = " + ".join(["b0", *(f"b{k}*t{k}" for k in range(1, width))])
    params = ", ".join(f"b{k}" for k in range(width))
    own = model.substitute({parameter: link.format(predictor)}, params=params, covariates=", ".join(names))
    return own.fit({"x": x, **dict(zip(names, DESIGN.T[1:], strict=False))}, **more)


@pytest.mark.parametrize(
    ("name", "parameter", "link", "x", "family"),
    [
        ("bernoulli", "p", "expit({})", SUCCESSES, Glm.Binomial()),
        ("poisson", "lambda", "exp({})", COUNTS, Glm.Poisson()),
        ("normal", "mu", "{}", NOISY, Glm.Gaussian()),
    ],
)
def test_ten_coefficients(name, parameter, link, x, family):
    fit, peer = regress(sl.family(name), parameter, link, x, 10), sm.GLM(x, DESIGN, family).fit(tol=1e-13)
    assert list(fit.estimates.values())[:10] == pytest.approx(peer.params, abs=1e-8)
    divisor = np.sqrt(290 / 300) if name == "normal" else 1
    assert list(fit.se.values())[:10] == pytest.approx(peer.bse * divisor, rel=1e-6)
    assert fit.loglik == pytest.approx(peer.llf, abs=1e-7)
    assert fit.deviance == pytest.approx(peer.deviance, rel=1e-7)
    for end in fit.interval("b9", cutoff=0.2):
        held = sm.GLM(x, DESIGN[:, :9], family, offset=end * DESIGN[:, 9]).fit(tol=1e-13)
        assert np.exp(held.llf - peer.llf) == pytest.approx(0.2, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "parameter", "link", "x", "family"),
    [
        ("bernoulli", "p", "Phi({})", SUCCESSES, Glm.Binomial(links.Probit())),
        ("bernoulli", "p", "1 - exp(-exp({}))", SUCCESSES, Glm.Binomial(links.CLogLog())),
        ("gamma", "scale", "exp({})", SIZES, Glm.Gamma(links.Log())),
        ("gamma", "scale", "exp({})/shape", SIZES, Glm.Gamma(links.Log())),
        ("inverse_gaussian", "mu", "exp({})", SIZES, Glm.InverseGaussian(links.Log())),
        ("normal", "mu", "exp({})", SIZES, Glm.Gaussian(links.Log())),
    ],
)
def test_deviance_with_other_links_and_dispersions(name, parameter, link, x, family):
    peer = sm.GLM(x, DESIGN[:, :2], family).fit(tol=1e-13)
    assert regress(sl.family(name), parameter, link, x, 2).deviance == pytest.approx(peer.deviance, rel=1e-7)


def test_deviance_with_weights_trials_and_an_estimated_size():
    weights = np.arange(300) % 3
    fit = regress(sl.family("poisson"), "lambda", "exp({})", COUNTS, 2, weights=weights)
    peer = sm.GLM(COUNTS, DESIGN[:, :2], Glm.Poisson(), freq_weights=weights).fit()
    assert fit.deviance == fit.scaled_deviance == pytest.approx(peer.deviance, rel=1e-7)
    capped = np.minimum(COUNTS, 4)
    fit = regress(sl.family("binomial"), "p", "expit({})", capped, 2, known={"n": 4})
    peer = sm.GLM(np.column_stack([capped, 4 - capped]), DESIGN[:, :2], Glm.Binomial()).fit()
    assert fit.deviance == pytest.approx(peer.deviance, rel=1e-7)
    fit = regress(sl.family("negative_binomial"), "mu", "exp({})", COUNTS, 2)
    peer = sm.GLM(COUNTS, DESIGN[:, :2], Glm.NegativeBinomial(alpha=1 / fit.estimates["size"])).fit()
    assert fit.deviance == pytest.approx(peer.deviance, rel=1e-7)


def test_deviance_without_covariates_and_where_there_is_none():
    fit = sl.family("normal").fit(NOISY)
    assert (fit.deviance, fit.scaled_deviance) == pytest.approx((300 * NOISY.var(), 300))
    with pytest.raises(sl.NotRegularError, match="generalised linear"):
        _ = sl.family("cauchy").fit(NOISY).deviance
    with pytest.raises(sl.DataError, match="summary"):
        _ = sl.family("normal").fit(sl.family("normal").summarize(NOISY)).deviance


INTERVALS = {
    "lower": [15, 6, 9, 6, 0, 3, 6, 0, 0, 9, 9, 9, 3, 15, 12, 15, 6, 0, 3, 6, 15, 0, 0, 9],
    "upper": np.ravel(
        [
            [np.inf, 10.5, 12, 10.5, 3, 7.5, 9, 4.5, 3, 13.5, 12, 13.5],
            [6, np.inf, 15, np.inf, 9, 4.5, 6, 10.5, np.inf, 4.5, 3, 13.5],
        ]
    ),
}
LATE_ENTRIES = {
    "entry": [1.4, 5.4, 0.1, 4.2, 0, 3, 2.6, 1.2, 1.9, 1.9, 0.9, 4.2, 2.7, 1.4, 1.9, 3, 3, 1.4, 0.1, 5.6],
    "x": [14, 9.7, 9.7, 5.9, 14, 7.8, 8.9, 9, 14, 7.5, 2.3, 10.9, 14, 8.7, 8.7, 13.4, 6.7, 10.2, 9, 14],
    "event": [0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 0],
}


# From lifelines 0.30.3: WeibullFitter and LogNormalFitter, by fit_interval_censoring and by fit(entry=).
@pytest.mark.parametrize(
    ("name", "truncated", "estimates", "errors", "loglik"),
    [
        ("weibull", False, (1.3454403, 9.7933710), (0.3092698, 1.6567787), -38.498887271),
        ("weibull", True, (2.4258015, 11.6882394), (0.6336623, 1.2509148), -46.488035583),
        ("lognormal", False, (1.9440709, 0.8749246), (0.1899981, 0.1877420), -39.102065095),
        ("lognormal", True, (2.2822756, 0.5416513), (0.1304271, 0.1153252), -47.014590116),
    ],
)
def test_interval_censoring_and_late_entry_agree_with_lifelines(name, truncated, estimates, errors, loglik):
    model = sl.family(name)
    if truncated:
        fit = model.truncated("x > entry", covariates="entry >= 0").censored().fit(LATE_ENTRIES)
    else:
        fit = model.censored("interval").fit(INTERVALS)
    assert tuple(fit.estimates.values()) == pytest.approx(estimates, rel=1e-5)
    assert tuple(fit.se.values()) == pytest.approx(errors, rel=1e-4)
    assert fit.loglik == pytest.approx(loglik, abs=1e-7)


def test_the_ratio_of_two_poisson_rates():
    rates = {
        k: sl.family("poisson").substitute({"lambda": f"rate_{k}"}, params=f"rate_{k} > 0") for k in "ab"
    }
    fit = sl.joint(rates).fit({"a": [3, 5, 4, 6], "b": [1, 2, 0, 3, 1, 2]})
    assert fit.estimates == pytest.approx({"rate_a": 4.5, "rate_b": 1.5})
    # The profile is the binomial likelihood of the first total, given the sum of both.
    ends = np.array(fit.interval("rate_a / rate_b", cutoff=0.15))
    relative = stats.binom.pmf(18, 27, 4 * ends / (4 * ends + 6)) / stats.binom.pmf(18, 27, 18 / 27)
    assert relative == pytest.approx(0.15, rel=1e-6) and ends[0] < 3 < ends[1]


def test_a_common_mean():
    samples = {"a": NOISY[:12], "b": 0.3 * NOISY[12:20] + 0.5}
    laws = {k: sl.family("normal").substitute({"sigma": f"s_{k}"}, params=f"s_{k} > 0") for k in samples}
    fit = sl.joint(laws).fit(samples)

    def loss(mu):
        return sum(len(x) / 2 * np.log(np.mean((x - mu) ** 2)) for x in samples.values())

    best = optimize.minimize_scalar(loss, bracket=(0, 1), tol=1e-12)
    assert fit.estimates["mu"] == pytest.approx(best.x, abs=1e-6)
    assert [np.exp(best.fun - loss(end)) for end in fit.interval("mu", cutoff=0.2)] == pytest.approx(
        [0.2] * 2
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_data_frames(frame):
    t, weights = DESIGN[:, 1], 1 + np.arange(300) % 3
    model = sl.family("poisson").substitute({"lambda": "exp(a + b*t)"}, params="a, b", covariates="t")
    fit = model.fit(frame({"note": ["n"] * 300, "t": t, "count": weights, "x": COUNTS}), weights="count")
    peer = sm.GLM(COUNTS, DESIGN[:, :2], Glm.Poisson(), freq_weights=weights).fit()
    assert list(fit.estimates.values()) == pytest.approx(peer.params, abs=1e-8)
