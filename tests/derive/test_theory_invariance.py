"""Conclusions belong to the family, not to how it is written."""

import math
import random
import re

import pytest

import symlik as sl

# Two spellings of the density, and the support. The parameter t is positive.
FAMILIES = [
    ("t exp(-t x)", "exp(log(t) - x) exp(x (1 - t))", "x > 0"),
    ("t x^(t - 1)", "t exp(t log(x))/x", "0 < x < 1"),
    ("phi((x - t)/t)/t", "exp(x/t - x^2/(2 t^2) - 1/2)/sqrt(2 pi t^2)", None),
    ("t^2 (1 + x) exp(-t x)/(1 + t)", "(t^2 exp(-t x) + t^2 x exp(-t x))/(1 + t)", "x > 0"),
    ("t/(t + x)^2", "(1/t) (1 + x/t)^(-2)", "x > 0"),
    ("t/(pi (t^2 + x^2))", "1/(pi t (1 + (x/t)^2))", None),
    ("2x/t^2", "(2/t) (x/t)", "0 < x < t"),
    ("1/t", "t/t^2", "t < x < 2 t"),
    ("exp(1 - x/t)/t", "exp(-(x - t)/t)/t", "x > t"),
]
# t in terms of s, the range of s, the s at which t is 2, and the slope of t there.
CHANGES = [
    ("1/s", "s > 0", 0.5, -4),
    ("2 exp(s)", "s", 0, 2),
    ("s^2/2", "s > 0", 2, 2),
    ("s/(1 - s)", "0 < s < 1", 2 / 3, 9),
    ("3 - s", "s < 3", 1, -1),
]
CHANGES_TRIED = 3
NAMES = ["lambda", "E", "I", "S", "T", "c", "eta", "n", "z", "θ"]


def conclusions(model, slope=1):
    sufficiency, family = model.sufficient(), model.exponential_family()
    ratios = [model.mlr(n=n) for n in (None, 1)]
    return (
        sufficiency.statistics and len(sufficiency.statistics),
        sufficiency.minimal,
        sufficiency.complete,
        family.holds,
        family.kind,
        [(ratio.holds, ratio.holds and ratio.increasing == (slope > 0)) for ratio in ratios],
    )


def information(model, value):
    try:
        matrix = model.fisher_information()
    except sl.NotRegularError:
        return math.nan
    return model.evaluate(matrix, [0.5], {model.params[0]: value})[0, 0]


def assert_alike(model, other, value=2, slope=1):
    assert conclusions(other, slope) == conclusions(model)
    assert information(other, value) == pytest.approx(information(model, 2) * slope**2, nan_ok=True)


@pytest.mark.parametrize(("density", "rewritten", "support"), FAMILIES)
def test_rewriting_the_density(density, rewritten, support):
    assert_alike(sl.Model(density, support, "t > 0"), sl.Model(rewritten, support, "t > 0"))


@pytest.mark.parametrize(("density", "_", "support"), FAMILIES)
def test_renaming(density, _, support):
    param, variable = random.Random(density).sample(NAMES, 2)

    def renamed(text):
        return text and re.sub(
            r"(?<![a-z])[tx]\b", lambda name: param if name[0] == "t" else variable, text.replace("2x", "2 x")
        )

    other = sl.Model(renamed(density), renamed(support), f"{param} > 0", variable=variable)
    assert_alike(sl.Model(density, support, "t > 0"), other)


@pytest.mark.parametrize(("density", "_", "support"), FAMILIES)
def test_reparametrising(density, _, support):
    model = sl.Model(density, support, "t > 0")
    for change, params, value, slope in random.Random(density).sample(CHANGES, CHANGES_TRIED):
        assert_alike(model, model.substitute({"t": change}, params=params), value, slope)
