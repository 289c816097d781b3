"""Distribution functions derived from a density alone."""

from dataclasses import replace

import pytest
import sympy as sp
from scipy import stats

from symlik.algebra.numeric import context, value_at
from symlik.catalog import declaration_of, entry, families
from symlik.declare import declare
from symlik.declare.cdf import distribution_function, survival_function
from symlik.declare.points import feasible_points
from symlik.declare.support import support_bounds

BEYOND_THE_RULES = {
    "birnbaum_saunders",
    "exponentially_modified_normal",
    "inverse_gaussian",
    "logit_normal",
    "yule_simon",
}


@pytest.mark.parametrize(
    "name", [name for name in families() if entry(name).cdf and name not in BEYOND_THE_RULES]
)
def test_the_catalog_s_cdfs_are_derived_again(name):
    law = declaration_of(name)
    bare = replace(law, cdf=None)
    point = feasible_points(law, 4)[3]
    low, high = (value_at(end, point) for end in support_bounds(law))
    x = max(low + 1, -2) if law.discrete else (max(low, -1) + min(high, max(low, 0) + 2)) / 2
    values = {**point, law.variable: x}
    expected = float(value_at(law.cdf, values))
    assert float(value_at(distribution_function(bare), values)) == pytest.approx(expected, abs=1e-13)
    assert float(value_at(survival_function(bare), values)) == pytest.approx(1 - expected, abs=1e-13)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("name", "params", "x", "theirs"),
    [
        ("weibull", (2, 1), 20, stats.weibull_min(2)),
        ("gamma", (2.5, 1), 300, stats.gamma(2.5)),
        ("normal", (0, 1), 30, stats.norm()),
        ("lognormal", (0, 1), 1e9, stats.lognorm(1)),
        ("logistic", (0, 1), 200, stats.logistic()),
        ("beta", (2.5, 30), 0.99, stats.beta(2.5, 30)),
        ("student_t", (0, 1, 30), 100, stats.t(30)),
        ("poisson", (2,), 60, stats.poisson(2)),
        ("negative_binomial", (2, 2), 200, stats.nbinom(2, 0.5)),
    ],
)
def test_survival_keeps_its_digits_in_double_precision(name, params, x, theirs, declared):
    law = declaration_of(name)
    survival = survival_function(law if declared else replace(law, cdf=None))
    with context().workprec(53):
        found = value_at(survival, dict(zip((law.variable, *law.params), (x, *params), strict=True)))
    assert theirs.sf(x) < 1e-30
    assert float(found) == pytest.approx(theirs.sf(x), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("density", "support", "expected"),
    [
        ("a b^2 (1 + x^a) x^(a - 1) exp(-b x^a)/(b + 1)", "x > 0", 1 - (1 + 3 / 16) * sp.exp(-3 / 4)),
        ("a b x^(a - 1) (1 - x^a)^(b - 1)", "0 < x < 1", 1 - 27 / 64),
        ("(a + b x) exp(-a x - b x^2/2)", "x > 0", 1 - sp.exp(-11 / 8)),
        ("Piecewise((exp(-x/a), x >= 0), (exp(x/b), x < 0))/(a + b)", None, 1 - 2 * sp.exp(-1 / 4) / 5),
    ],
)
def test_unseen_families(density, support, expected):
    law = declare(density, support=support, params="a > 0, b > 0")
    values = dict(zip((law.variable, *law.params), (0.5, 2, 3), strict=True))
    assert float(value_at(distribution_function(law), values)) == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("name", "params", "theirs"),
    [("von_mises", (0, 2), stats.vonmises(2)), ("log_series", (sp.S.Half,), stats.logser(0.5))],
)
def test_quadrature_is_the_last_resort(name, params, theirs):
    law = declaration_of(name)
    values = dict(zip((law.variable, *law.params), map(sp.S, (2, *params)), strict=True))
    assert float(distribution_function(law).xreplace(values).evalf(8)) == pytest.approx(theirs.cdf(2))
    assert float(survival_function(law).xreplace(values).evalf(8)) == pytest.approx(theirs.sf(2))
