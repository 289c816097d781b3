"""Rankings, against published AICs and statsmodels; and the fits that must not be ranked together."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima.model import ARIMA

import symlik as sl

DATA = Path(__file__).parents[2] / "examples" / "data"
BEEF = np.loadtxt(DATA / "ground_beef.csv", skiprows=1)
SPEED, DISTANCE = np.loadtxt(DATA / "cars.csv", skiprows=1, delimiter=",").T
X = np.array([1.0, 2, 2, 3, 5, 8])
EXPONENTIAL, GAMMA, NORMAL, POISSON = map(sl.family, ("exponential", "gamma", "normal", "poisson"))
SERIES = np.convolve(np.random.default_rng(0).normal(size=120), 0.6 ** np.arange(20), "valid")


@pytest.fixture(scope="module")
def beef():
    return sl.compare({name: sl.family(name).fit(BEEF) for name in ("lognormal", "gamma", "weibull")})


def test_ground_beef(beef):
    published = {"gamma": 2511.250, "weibull": 2514.449, "lognormal": 2526.639}
    relative = np.exp((2511.250 - np.array(list(published.values()))) / 2)
    assert list(beef.aic) == list(published)
    assert beef.aic == pytest.approx(published, abs=5e-4)
    assert list(beef.relative_likelihood.values()) == pytest.approx(relative, rel=1e-3)
    assert list(beef.model_weights.values()) == pytest.approx(relative / relative.sum(), rel=1e-3)
    assert beef.bic["gamma"] == pytest.approx(2511.250 - 4 + 2 * math.log(254), abs=5e-4)
    assert beef.aicc["gamma"] == pytest.approx(2511.250 + 12 / 251, abs=5e-4)


def test_a_line_of_symlik_against_a_parabola_of_statsmodels():
    line = NORMAL.substitute({"mu": "a + b t"}, params="a, b", covariates="t").fit(
        {"x": DISTANCE, "t": SPEED}
    )
    fits = {"line": line, "parabola": sm.OLS(DISTANCE, np.vander(SPEED, 3)).fit()}
    assert sl.compare(fits).aic == pytest.approx({"parabola": 418.772, "line": 419.157}, abs=5e-4)
    best = {criterion: sl.compare(fits, criterion).best for criterion in ("aic", "aicc", "BIC", "loglik")}
    assert best == {"aic": "parabola", "aicc": "parabola", "BIC": "line", "loglik": "parabola"}
    by_likelihood = sl.compare(fits, "loglik").relative_likelihood["line"]
    assert by_likelihood == pytest.approx(math.exp((418.772 - 2 - 419.157) / 2), rel=1e-3)


def test_arima_orders_have_the_criteria_of_statsmodels():
    results = {order: ARIMA(SERIES, order=order).fit() for order in [(1, 1, 0), (0, 1, 1), (2, 1, 0)]}
    table = sl.compare(results)
    for criterion in ("aic", "aicc", "bic"):
        assert getattr(table, criterion) == pytest.approx(
            {k: getattr(r, criterion) for k, r in results.items()}
        )
    assert "(1, 1, 0)" in str(table)


def test_the_same_model_from_both_libraries_ties():
    weights = np.arange(1, 7)
    other = sm.GLM(X, np.ones(6), sm.families.Poisson(), freq_weights=weights).fit()
    table = sl.compare([POISSON.fit(X, weights=weights), other], "bic")
    assert table.model_weights == pytest.approx({"poisson": 0.5, "model 2": 0.5})


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
def test_a_search_that_did_not_converge_is_not_ranked():
    stopped = ARIMA(SERIES, order=(2, 0, 0)).fit(method_kwargs={"maxiter": 1})
    table = sl.compare({"done": ARIMA(SERIES, order=(1, 0, 0)).fit(), "stopped": stopped})
    assert "did not converge" in table.not_fitted["stopped"]


def test_the_same_data_in_another_form_is_accepted():
    fits = [
        EXPONENTIAL.fit(X[::-1]),
        EXPONENTIAL.fit([1, 2, 3, 5, 8, 9], weights=[1, 2, 1, 1, 1, 0]),
        EXPONENTIAL.censored().fit({"x": X, "event": 1}),
    ]
    assert list(sl.compare(fits).relative_likelihood.values()) == pytest.approx([1, 1, 1])


EVENTS = {"x": X, "event": [1, 1, 1, 0, 1, 0]}
MISMATCHES = {
    "different responses: 6 observations and 5": lambda: (EXPONENTIAL.fit(X), GAMMA.fit(X[1:])),
    "change of scale": lambda: (EXPONENTIAL.fit(X), NORMAL.fit(np.log(X))),
    "different weights": lambda: (EXPONENTIAL.fit(X), GAMMA.fit(X, weights=[2, 1, 1, 1, 1, 1])),
    "which rows are censored": lambda: (EXPONENTIAL.fit(X), GAMMA.censored().fit(EVENTS)),
    "same censoring": lambda: (EXPONENTIAL.censored("left").fit(EVENTS), GAMMA.censored().fit(EVENTS)),
    "gives probabilities": lambda: (POISSON.fit(X), GAMMA.fit(X)),
    "summary": lambda: (EXPONENTIAL.fit(X), GAMMA.fit(GAMMA.summarize(X))),
}


@pytest.mark.parametrize("judge", [lambda *fits: sl.compare(fits), sl.lr_test, sl.vuong])
@pytest.mark.parametrize("message", MISMATCHES)
def test_fits_to_different_data_are_refused(message, judge):
    with pytest.raises(sl.DataError, match=message):
        judge(*MISMATCHES[message]())


@pytest.mark.parametrize(
    ("fits", "message"),
    [
        (lambda: [ARIMA(SERIES, order=(1, d, 0)).fit() for d in (0, 1)], "same differencing"),
        (lambda: [AutoReg(SERIES, lags).fit() for lags in (1, 2)], "held back"),
        (lambda: [sm.Poisson(X, np.ones(6)).fit(disp=0), NORMAL.fit(X)], "gives probabilities"),
        (lambda: [sm.RLM(X, np.ones(6)).fit()], "no maximised log-likelihood"),
        (lambda: [GAMMA], "not a fit"),
        (lambda: GAMMA.fit(X), "several fits"),
        (dict, "at least one"),
    ],
)
def test_other_refusals(fits, message):
    with pytest.raises(sl.DataError, match=message):
        sl.compare(fits())


def test_criteria_that_cannot_be_used():
    with pytest.raises(sl.DataError, match="AICc needs n > 3"):
        sl.compare([GAMMA.fit([1, 2, 4])], "aicc")
    with pytest.raises(sl.DataError, match="no criterion 'dic'"):
        sl.compare([GAMMA.fit(X)], "dic")
    assert sl.compare([GAMMA.fit([1, 2, 4])]).to_dict()["models"][0]["aicc"] is None


def test_models_are_fitted_to_data_and_failures_listed():
    table = sl.compare(["gamma", "beta", sl.family("normal", known="sigma")], data=X, known={"sigma": 2})
    assert table.parameters == {"gamma": 2, "normal": 1}
    assert "x < 1" in table.not_fitted["beta"]
    assert "Not fitted" in table.text()
    with pytest.raises(sl.DataError, match="No model could be fitted"):
        sl.compare(["gamma", "normal"], data=[1, math.nan])
    with pytest.raises(sl.DataError, match="known constant tau"):
        sl.compare(["gamma"], data=X, known={"tau": 1})


def test_the_table_in_each_format(beef):
    for text in (str(beef), beef.latex(), beef.html(), beef.markdown(), json.dumps(beef.to_dict())):
        assert text.index("2511.2") < text.index("2514.4") < text.index("2526.6")
    bars = beef.plot(Figure().subplots()).patches
    assert [bar.get_width() for bar in bars] == list(beef.relative_likelihood.values())


def test_names_stay_text():
    table = sl.compare({r"<b>&\input{x}": GAMMA.fit(X)})
    assert "<b>" not in table.html()
    assert r"\input{x}" not in table.latex()
