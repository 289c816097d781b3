import numpy as np
import pytest
from scipy import optimize, special

import symlik as sl

X = np.array([4.1, 5.6, 3.2, 6.9, 5.0, 9.4])
ADJUST = {"adjust": "cox-reid"}


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e6)])
def test_normal_sigma_has_the_divisor_n_minus_1(unit, offset):
    fit, s = sl.family("normal").fit(X * unit + offset), X.std(ddof=1) * unit

    def relative(sigma):
        return (s / sigma) ** 5 * np.exp(2.5 * (1 - (s / sigma) ** 2))

    assert fit.estimate("sigma", **ADJUST) == pytest.approx(s, rel=1e-6)
    grid = s * np.array([[0.5, 1.0], [1.7, 6.0]])
    assert fit.relative_likelihood({"sigma": grid}, **ADJUST) == pytest.approx(relative(grid), rel=1e-7)
    ends = np.array(fit.interval("sigma", cutoff=1 / 8, **ADJUST))
    assert relative(ends) == pytest.approx(1 / 8, rel=1e-6) and ends[0] < s < ends[1]
    assert fit.log_relative_likelihood({"sigma": -1.0}, **ADJUST) == -np.inf


def test_regression_sigma_has_the_divisor_n_minus_p():
    t = np.arange(6.0)
    model = sl.family("normal").substitute({"mu": "a + b*t"}, params="a, b", covariates="t")
    squares = np.polyfit(t, X, 1, full=True)[1][0]
    assert model.fit({"x": X, "t": t}).estimate("sigma", **ADJUST) == pytest.approx(np.sqrt(squares / 4))


def test_gamma_shape_with_the_mean_as_nuisance():
    model = sl.family("gamma").substitute({"scale": "m/shape"}, params="m > 0")
    gap = np.log(X.mean()) - np.log(X).mean()

    def adjusted(k):
        return 6 * (k * np.log(k) - special.gammaln(k) - k * (1 + gap)) - 0.5 * np.log(k)

    top = -optimize.minimize_scalar(lambda k: -adjusted(k), bracket=(1, 10)).fun
    ends = np.array(model.fit(X).interval("shape", confidence=0.9, **ADJUST))
    assert 2 * (top - adjusted(ends)) == pytest.approx(2.705543, abs=1e-5)


def test_two_parameters_of_interest():
    t = np.arange(6.0)
    model = sl.family("normal").substitute({"mu": "a + b*t"}, params="a, b", covariates="t")
    least, squares = np.polyfit(t, X, 1, full=True)[1][0], np.sum((X - 3 - t) ** 2)
    found = model.fit({"x": X, "t": t}).relative_likelihood({"a": 3, "b": 1}, **ADJUST)
    assert found == pytest.approx((least / squares) ** 2.5, rel=1e-7)


def test_with_no_nuisance_parameter_nothing_changes():
    fit = sl.family("exponential").fit(X)
    assert fit.interval(**ADJUST) == fit.interval()


def test_refusals():
    with pytest.raises(sl.NotRegularError, match="substitute"):
        sl.family("normal").fit(X).interval("mu/sigma", **ADJUST)
    with pytest.raises(sl.NotRegularError, match="interior maximum in scale"):
        sl.family("pareto").fit(X).interval("shape", **ADJUST)
    with pytest.raises(sl.DataError, match="cox-reid"):
        sl.family("normal").fit(X).interval("mu", adjust="reml")
