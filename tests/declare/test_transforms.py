"""New models from old, row by row against SciPy."""

from math import exp, inf

import pytest
from scipy import stats

import symlik as sl
from symlik.algebra.numeric import value_at
from symlik.declare.cdf import survival_function
from symlik.declare.check import masses


def row(model, **values):
    """One row's factor in the likelihood, or None for a row that the model rules out."""
    law = model.declaration
    point = {symbol: values[name] for name, symbol in law.declared.items() if name in values}
    for link in (*law.support, *law.constraints):
        if value_at(link.when, point) and not value_at(link.relation(), point):
            return None
    return float(value_at(law.density, point))


def constraints(model):
    return ", ".join(str(link.relation()) for link in model.declaration.constraints)


LAWS = {
    "weibull": ({"shape": 1.5, "scale": 2}, stats.weibull_min(1.5, scale=2)),
    "lognormal": ({"mu": 0, "sigma": 1}, stats.lognorm(1)),
    "gamma": ({"shape": 2.5, "scale": 1}, stats.gamma(2.5)),
    "pareto": ({"shape": 2, "scale": 1.5}, stats.pareto(2, scale=1.5)),
    "uniform": ({"a": 1.5, "b": 3.5}, stats.uniform(1.5, 2)),
    "gev": ({"mu": 2.5, "sigma": 1, "xi": 0.8}, stats.genextreme(-0.8, 2.5)),
    "gev ": ({"mu": 2.5, "sigma": 1, "xi": -0.8}, stats.genextreme(0.8, 2.5)),
    "poisson": ({"lambda": 2.5}, stats.poisson(2.5)),
    "geometric": ({"p": 0.25}, stats.geom(0.25)),
    "binomial": ({"p": 0.25, "n": 4}, stats.binom(4, 0.25)),
}


def density_of(theirs, x):
    return theirs.pmf(x) if hasattr(theirs.dist, "pmf") else theirs.pdf(x)


def agrees(found, expected):
    """A row of probability 0 may be ruled out instead."""
    return (found or 0) == pytest.approx(expected, rel=1e-10, abs=1e-14)


@pytest.mark.parametrize("name", LAWS)
def test_right_and_left_censoring(name):
    values, theirs = LAWS[name]
    right, left = sl.family(name).censored("right"), sl.family(name).censored("left")
    for x in (1, 2, 3, 4):
        assert agrees(row(right, x=x, event=1, **values), density_of(theirs, x))
        assert agrees(row(left, x=x, event=1, **values), density_of(theirs, x))
        assert agrees(row(right, x=x, event=0, **values), theirs.sf(x))
        assert agrees(row(left, x=x, event=0, **values), theirs.cdf(x))


@pytest.mark.parametrize("name", LAWS)
def test_interval_censoring(name):
    values, theirs = LAWS[name]
    model = sl.family(name).censored("interval")
    ends = (-inf, -1, 0, 1, 2, 3, 4, 6, inf)
    for k, lower in enumerate(ends):
        for upper in ends[k + 1 :]:
            assert agrees(
                row(model, lower=lower, upper=upper, **values), theirs.cdf(upper) - theirs.cdf(lower)
            )
    assert agrees(row(model, lower=2, upper=2, **values), density_of(theirs, 2))
    assert row(model, lower=3, upper=2, **values) is None


def test_censored_rows_that_are_mistakes():
    model = sl.family("exponential").censored()
    assert row(model, x=-1, event=0, rate=1) is None
    assert row(model, x=1, event=2, rate=1) is None
    assert row(model, x=0, event=0, rate=1) == 1


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("low", "high"), [(1, inf), (2, inf), (-inf, 3), (-1, 3), (2, 3), (2, 9)])
def test_truncation(name, low, high):
    values, theirs = LAWS[name]
    model = sl.family(name).truncated(f"{low} < x <= {high}")
    chance = theirs.cdf(high) - theirs.cdf(low)
    assert agrees(row(model, x=3, **values), density_of(theirs, 3) / chance)
    assert agrees(row(model.censored(), x=2, event=0, **values), (theirs.cdf(high) - theirs.cdf(2)) / chance)
    assert masses(model.declaration)[0][1].is_one


def test_a_discrete_window_keeps_its_strictness():
    poisson, theirs = sl.family("poisson"), stats.poisson(2)
    assert row(poisson.truncated("x > 1"), x=1, **{"lambda": 2}) is None
    assert agrees(row(poisson.truncated("x >= 1"), x=1, **{"lambda": 2}), theirs.pmf(1) / theirs.sf(0))
    assert agrees(row(poisson.truncated("x < 3"), x=1, **{"lambda": 2}), theirs.pmf(1) / theirs.cdf(2))


@pytest.mark.parametrize("name", ["weibull", "lognormal", "pareto"])
def test_late_entry_with_censoring_in_either_order(name):
    values, theirs = LAWS[name]
    window = {"window": "x > entry", "covariates": "entry >= 0"}
    model = sl.family(name).truncated(**window).censored()
    assert model.declaration == sl.family(name).censored().truncated(**window).declaration
    for entry in (0, 1, 2):
        assert agrees(row(model, x=3, event=1, entry=entry, **values), theirs.pdf(3) / theirs.sf(entry))
        assert agrees(row(model, x=3, event=0, entry=entry, **values), theirs.sf(3) / theirs.sf(entry))
    assert row(model, x=3, event=0, entry=4, **values) is None


def test_substitution_keeps_only_the_constraints_still_needed():
    poisson, regression = sl.family("poisson"), {"params": "a, b", "covariates": "t"}
    assert constraints(poisson.substitute({"λ": "exp(a + b t)"}, **regression)) == ""
    assert constraints(poisson.substitute({"lambda": "a + b t"}, **regression)) == "a + b*t > 0"
    assert constraints(sl.family("bernoulli").substitute({"p": "expit(a + b t)"}, **regression)) == ""
    assert constraints(sl.family("exponential").substitute({"rate": "1/mean"}, params="mean")) == "mean > 0"
    assert constraints(sl.family("normal").substitute({"sigma": "sqrt(v)"}, params="v")) == "v > 0"


def test_substitution_is_simultaneous_and_reaches_the_cdf():
    model = sl.family("gamma").censored().substitute({"shape": 2.5, "scale": "1/scale"}, params="scale > 0")
    assert model.params == ("scale",)
    assert agrees(row(model, x=1, event=0, scale=4), stats.gamma(2.5, scale=0.25).sf(1))
    uniform = sl.family("uniform").substitute({"a": "m - h", "b": "m + h"}, params="m, h")
    assert (row(uniform, x=1, m=0, h=2), row(uniform, x=3, m=0, h=2)) == (0.25, None)


def test_a_mixture_of_one_family_is_ordered():
    model = sl.mixture(sl.family("normal"), sl.family("normal"), shared="sigma")
    values = {"w": 0.25, "mu_1": 0, "sigma": 2, "mu_2": 3}
    assert model.params == tuple(values)
    assert agrees(row(model, x=1, **values), 0.25 * stats.norm(0, 2).pdf(1) + 0.75 * stats.norm(3, 2).pdf(1))
    assert row(model, x=1, **values | {"mu_1": 4}) is None
    three = sl.mixture(*[sl.family("poisson")] * 3)
    assert constraints(three).endswith("lambda_2 > lambda_1, lambda_3 > lambda_2")


def test_a_mixture_of_different_supports():
    model = sl.mixture(sl.family("normal"), sl.family("exponential")).censored()
    values, normal = {"w": 0.25, "mu": 0, "sigma": 1, "rate": 2}, stats.norm()
    assert agrees(row(model, x=-1, event=1, **values), 0.25 * normal.pdf(-1))
    assert agrees(row(model, x=-1, event=0, **values), 0.25 * normal.sf(-1) + 0.75)
    assert agrees(row(model, x=1, event=0, **values), 0.25 * normal.sf(1) + 0.75 * exp(-2))


def test_substitution_keeps_a_mixture_s_parts():
    model = sl.mixture(sl.family("normal"), sl.family("normal")).substitute({"sigma_2": "2 sigma_1"})
    law = model.declaration
    assert [[s.name for s in part.params] for part in law.mixture.components] == [
        ["mu_1", "sigma_1"],
        ["sigma_1", "mu_2"],
    ]
    assert survival_function(law).free_symbols == {law.variable, *law.params}


def test_joint_samples_share_parameters():
    waits = sl.family("exponential").substitute({"rate": "λ"}, params="λ > 0")
    model = sl.joint({"counts": sl.family("poisson"), "waits": waits})
    assert (model.params, model.declaration.groups) == (("lambda",), ("counts", "waits"))
    assert agrees(row(model, x=3, group=0, **{"lambda": 2}), stats.poisson(2).pmf(3))
    assert agrees(row(model, x=0.5, group=1, **{"lambda": 2}), 2 * exp(-1))
    assert row(model, x=0.5, group=0, **{"lambda": 2}) is None


def test_a_joint_model_takes_its_parts_censoring():
    model = sl.joint([sl.family("weibull").censored(), sl.family("normal")])
    values = {"shape": 2, "scale": 1, "mu": 0, "sigma": 1}
    assert agrees(row(model, x=2, event=0, group=0, **values), exp(-4))
    assert agrees(row(model, x=-2, event=0, group=1, **values), stats.norm.sf(-2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda f: f("normal").substitute({"sd": 1}), "sd is not a parameter"),
        (lambda f: f("normal").substitute({"sigma": -1}), "needs sigma > 0"),
        (lambda f: f("normal").substitute({"mu": "a + b t"}, params="a, b"), "t is not declared"),
        (lambda f: f("normal").substitute({"mu": "a x"}, params="a"), "cannot depend on the variable"),
        (lambda f: f("normal").substitute({"mu": "a"}, params="a, b"), "b is in no replacement"),
        (lambda f: f("normal").substitute({"mu": "a"}, params="a", known="sigma"), "sigma is already"),
        (lambda f: f("binomial").substitute({"n": "m"}, covariates="m > 0"), "integers="),
        (lambda f: f("gev").substitute({"xi": 0}), "no value at xi = 0"),
        (lambda f: f("normal").censored("both"), "Choose"),
        (lambda f: f("normal").censored().censored("left"), "already right-censored"),
        (lambda f: f("gamma").truncated("x < -1"), "probability 0"),
        (lambda f: f("poisson").truncated("1 < x < 2"), "probability 0"),
        (lambda f: f("normal").truncated("x^2 > 1"), "not one interval"),
        (lambda f: f("normal").truncated("mu > 0"), "must bound x"),
        (lambda f: sl.mixture(f("normal")), "at least two"),
        (lambda f: sl.mixture(f("normal"), f("poisson")), "mass and a density"),
        (lambda f: sl.mixture(f("normal"), f("normal"), shared="sd"), "shared= names sd"),
        (lambda f: sl.mixture(f("poisson"), f("poisson"), shared="lambda"), "same law"),
        (lambda f: sl.joint([f("normal"), f("normal", known="sigma")]), "parameter in one model"),
        (lambda f: sl.joint([f("normal").censored(), f("normal").censored("left")]), "different ways"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(sl.DeclarationError, match=message):
        make(sl.family)
