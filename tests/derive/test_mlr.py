"""Monotone likelihood ratios, with every witness checked against a density written out here."""

import math

import pytest
from scipy import stats

import symlik as sl


def refutes(witness, density):
    def preference(low, high):
        a1, a2, b1, b2 = (
            math.prod(density(float(x), float(t)) for x in sample)
            for sample in witness.samples
            for t in (low, high)
        )
        assert low < high
        return 0 if math.isclose(a2 * b1, b2 * a1) else math.copysign(1, a2 * b1 - b2 * a1)

    return [preference(*pair) for pair in witness.pairs] == [1, -1]


@pytest.mark.parametrize(
    ("density", "support", "statistic", "increasing"),
    [
        ("t exp(-t x)", "x > 0", 0.75, False),
        ("t x^(t - 1)", "0 < x < 1", -math.log(8), True),
        ("exp(-x^2/(2t))/sqrt(2 pi t)", None, 0.3125, True),
        ("1/t", "0 < x < t", 0.5, True),
        ("t", "0 < x < 1/t", 0.5, False),
        ("t/x^2", "x > t", 0.25, True),
    ],
)
def test_monotone_for_every_sample_size(density, support, statistic, increasing):
    model = sl.Model(density, support, "t > 0")
    result = model.mlr()
    assert (result.holds, result.increasing) == (True, increasing)
    assert model.evaluate(result.statistic, [0.25, 0.5]) == pytest.approx(statistic)
    assert model.evaluate(result.rejection_region, [0.25, 0.5], {"c": statistic - 0.1}) == increasing


# The declaration, its density, and the statistic's value at -0.5 for one observation.
ONLY_FOR_ONE = {
    "logistic": (("exp(t - x)/(1 + exp(t - x))^2", None, "t"), stats.logistic.pdf, -0.5),
    "laplace": (("exp(-|x - t|)/2", None, "t"), stats.laplace.pdf, -0.5),
    "secant": (("1/(pi cosh(x - t))", None, "t"), stats.hypsecant.pdf, -0.5),
    "unit width": (("1", "t < x < t + 1", "t"), lambda x, t: float(t < x < t + 1), -0.5),
    "tilt": (("(1 + t x)/2", "-1 < x < 1", "-1 < t < 1"), lambda x, t: (1 + t * x) / 2, -0.5),
    "cauchy scale": (("t/(pi (t^2 + x^2))", None, "t > 0"), lambda x, t: stats.cauchy.pdf(x, 0, t), 0.5),
}


@pytest.mark.parametrize("name", ONLY_FOR_ONE)
def test_monotone_for_one_observation_only(name):
    declaration, density, statistic = ONLY_FOR_ONE[name]
    model = sl.Model(*declaration)
    single = model.mlr(n=1)
    assert (single.holds, single.increasing) == (True, True)
    assert model.evaluate(single.statistic, [-0.5]) == statistic
    for n, size in ((None, 2), (7, 7)):
        result = model.mlr(n=n)
        assert result.holds is False
        assert [len(sample) for sample in result.witness.samples] == [size, size]
        assert refutes(result.witness, density)


@pytest.mark.parametrize(
    ("declaration", "density"),
    [
        (("1/(pi (1 + (x - t)^2))", None, "t"), stats.cauchy.pdf),
        (("phi(x - t^2)", None, "t"), lambda x, t: stats.norm.pdf(x, t**2)),
        # The slope of 1/t is negative wherever it exists, and yet 1/t is not monotone.
        (("phi(x - 1/t)", None, "t^2 > 1"), lambda x, t: stats.norm.pdf(x, 1 / t)),
    ],
)
def test_refuted_by_one_observation(declaration, density):
    result = sl.Model(*declaration).mlr()
    assert result.holds is False
    assert len(result.witness.samples[0]) == 1
    assert refutes(result.witness, density)


def test_a_table_is_ranked_by_its_scores():
    table = "Piecewise(((2 + t)/4, x = 1), (t/4, x = 4), ((1 - t)/4, True))"
    model = sl.Model(table, "1 <= x <= 4", "0 < t < 1", discrete=True)
    result = model.mlr(n=1)
    assert result.increasing
    assert [model.evaluate(result.statistic, [x]) for x in (1, 2, 3, 4)] == [2, 1, 1, 3]


def test_a_witness_serves_across_the_values_of_a_constant():
    model = sl.family("student_t", known="nu").substitute({"sigma": 1})
    result = model.mlr()
    assert result.holds is False
    assert set(result.witness.given) == {"nu"}
    assert all(refutes(result.witness, lambda x, t, nu=nu: stats.t.pdf(x, nu, t)) for nu in (1.5, 4, 25))


def test_a_verdict_that_depends_on_a_constant_is_undecided():
    def shifted_gamma(known):
        return sl.Model("(x - t)^(a - 1) exp(t - x)/Gamma(a)", "x > t", "t", known=known)

    assert shifted_gamma("a > 0").mlr(n=1).holds is None
    assert shifted_gamma("a > 1").mlr(n=1).holds is True


def test_given_the_covariates():
    model = sl.family("poisson").substitute({"lambda": "exp(b t)"}, params="b", covariates="t")
    assert model.evaluate(model.mlr().statistic, {"x": [1, 2], "t": [3, -1]}) == 1


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: sl.family("normal"), "one parameter"),
        (lambda: sl.family("exponential").censored(), "censoring"),
    ],
)
def test_says_why_there_is_no_verdict(make, reason):
    result = make().mlr()
    assert result.holds is None
    assert reason in result.text(width=400)


@pytest.mark.parametrize("n", [0, -1, 1.5, "2", True, 10**9])
def test_a_bad_sample_size_is_refused(n):
    with pytest.raises(sl.SymlikError, match="sample size"):
        sl.family("poisson").mlr(n=n)
