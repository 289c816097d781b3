"""Awkward data and mistaken calls give the right answer, or an error that names the cause."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import symlik as sl
from symlik.cli import main

# A closed form, an equation, an edge, a kink and a count, each with SciPy's law at the estimates.
LAWS = {
    "normal": lambda mu, sigma: stats.norm(mu, sigma).logpdf,
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale).logpdf,
    "uniform": lambda a, b: stats.uniform(a, b - a).logpdf,
    "laplace": lambda mu, scale: stats.laplace(mu, scale).logpdf,
    "poisson": lambda mean: stats.poisson(mean).logpmf,
}
CLEAN = [3, 1, 4, 1, 5, 9]


def textbook(name, x):
    x = np.asarray(x, float)
    if name == "gamma":
        shape, _, scale = stats.gamma.fit(x, floc=0)
        return [shape, scale]
    middle = np.median(x)
    formulas = {"normal": [x.mean(), x.std()], "uniform": [x.min(), x.max()], "poisson": [x.mean()]}
    return formulas.get(name, [middle, abs(x - middle).mean()])


def best_log_likelihood(name, x):
    return LAWS[name](*textbook(name, x))(np.asarray(x, float)).sum()


def by_fit(name, data):
    return sl.family(name).fit(data).loglik


def by_fit_many(name, data):
    """With the error that the sample would have had alone."""
    fits = sl.family(name).fit_many([data, CLEAN])
    assert fits.status[1] == "ok"
    assert fits.loglik[1] == pytest.approx(best_log_likelihood(name, CLEAN))
    return fits.loglik[0] if fits.status[0] == "ok" else fits[0].loglik


def by_summary(name, data):
    model = sl.family(name)
    return model.fit(data if name == "laplace" else model.summarize(data)).loglik


def by_evaluate(name, data):
    model = sl.family(name)
    values = dict(zip(model.params, textbook(name, data if is_plain(data) else CLEAN), strict=True))
    return model.evaluate(model.log_likelihood(), data, values)


def is_plain(data):
    return any(data is own for own in USABLE.values())


ROUTES = [by_fit, by_fit_many, by_summary, by_evaluate]
USABLE = {
    "heavy ties": [2] * 40 + [3],
    "an even count": [1, 2, 7, 9],
    "two points": [1, 2],
    "int64 whose squares overflow": np.array([4, 5, 7, 11], np.int64) * 10**9,
    "int8 whose sum overflows": np.array([100, 120, 127, 90], np.int8),
    "unsigned, whose differences wrap": np.array([200, 3, 90, 7], np.uint8),
    "float32": np.array([2**24 - 1, 2**23, 3 * 2**22, 2**22], np.float32),
    "a mask that hides nothing": np.ma.array(CLEAN, mask=False),
    "a series with its own index": pd.Series(CLEAN, index=[9, 7, 5, 3, 1, 0]),
    "a strided view": np.array(CLEAN * 2, float)[::-2],
    "big-endian": np.array(CLEAN, ">f8"),
}
REFUSED = {
    "none": ([], "empty"),
    "NaN": ([1, np.nan, 2], r"\[1\] is missing"),
    "None": ([1, 2, None], r"\[2\] is missing"),
    "infinity": ([1, np.inf, 2], r"\[1\] is inf"),
    "masked": (np.ma.array([1, 2, 3], mask=[0, 1, 0]), r"\[1\] is missing"),
    "strings": (["1", "2"], "text"),
    "one word": ([1, 2, "n/a"], r"\[2\] is the text 'n/a'"),
    "dates": (np.array(["2020-01-01", "2020-01-02"], "M8[D]"), "dates"),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", LAWS)
def test_usable_data_gives_the_textbook_maximum(name, route):
    for label, data in USABLE.items():
        # SciPy's Poisson mass is itself good to only a few digits at such counts.
        assert route(name, data) == pytest.approx(best_log_likelihood(name, data), rel=1e-7), label


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", LAWS)
def test_unusable_data_is_refused_with_its_cause(name, route):
    for data, cause in REFUSED.values():
        with pytest.raises(sl.DataError, match=cause):
            route(name, data)


@pytest.mark.parametrize("route", ROUTES[:3])
@pytest.mark.parametrize("name", ["normal", "gamma", "uniform", "laplace"])
def test_one_value_leaves_no_maximum_for_a_scale(name, route):
    for data in ([2.23], [0.1] * 3, [True, True]):
        with pytest.raises(sl.NoMaximumError):
            route(name, data)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("weibull", [1.25]),
        ("weibull", [1.25] * 5),
        ("shifted_exponential", [1.57]),
        ("shifted_exponential", [1, 1]),
        ("rice", [1, 1]),
        ("beta", [0.664] * 5),
        ("cauchy", [0, 0, 0]),
        ("cauchy", [1.3] * 9 + [5]),
        ("exponential", [0, 0]),
        ("lomax", [0, 1, 4]),
    ],
)
def test_a_density_that_can_close_in_on_the_data_has_no_maximum(name, data):
    with pytest.raises(sl.NoMaximumError):
        sl.family(name).fit(data)


@pytest.mark.parametrize("route", ROUTES[:3])
def test_counts_have_a_maximum_whatever_they_are(route):
    for data in ([17], [4] * 5, [0, 0, 0], [True, False, True]):
        assert route("poisson", data) == pytest.approx(best_log_likelihood("poisson", data), abs=1e-9)


@pytest.mark.parametrize("name", ["normal", "gamma", "laplace", "pareto", "cauchy", "exponential"])
@pytest.mark.parametrize("unit", [1e-150, 1e-30, 1e30, 1e150])
def test_extreme_units_give_the_same_fit_or_are_refused(name, unit):
    model, data = sl.family(name), np.array([1, 2, 3.5, 7])
    if not 1e-45 < unit < 1e45:
        with pytest.raises(sl.DataError, match="Change its units"):
            model.fit(data * unit)
    else:
        assert model.fit(data * unit).loglik + 4 * np.log(unit) == pytest.approx(model.fit(data).loglik)


def test_an_even_count_has_a_stretch_of_medians():
    model, data = sl.family("laplace"), [1, 2, 7, 9]
    assert model.mle()["mu"].unique is False
    assert model.evaluate(model.mle()["mu"].maximizers, data) == (2, 7)
    fit = model.fit(data)
    assert 2 <= fit.estimates["mu"] <= 7
    assert fit.relative_likelihood({"mu": [2, 3, 7]}) == pytest.approx(1)


def test_a_point_on_a_closed_edge_counts():
    fit = sl.family("exponential").fit([0, 1, 2])
    assert fit.estimates == pytest.approx({"rate": 1})
    end = optimize.brentq(lambda rate: 3 * (np.log(rate) - rate + 1) - np.log(0.15), 1, 9)
    assert fit.interval(cutoff=0.15).upper == pytest.approx(end)
    fit = sl.family("bernoulli").fit(np.ones(4, bool))
    assert (fit.estimates, fit.at_edge) == ({"p": 1}, ("p",))
    assert fit.interval(cutoff=0.15) == pytest.approx((0.15**0.25, 1))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("gamma", [1, 0, 2], r"x > 0.*x\[1\] is 0"),
        ("poisson", [1, -1], "x >= 0"),
        ("poisson", [1, 1.5], "whole"),
    ],
)
def test_a_point_outside_the_support_is_named(name, data, cause, route):
    with pytest.raises(sl.DataError, match=cause):
        route(name, data)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("x\n", "no rows|no data|empty"),
        ("x\n2.5\n", "no maximum"),
        ("x\n2.5\n2.5\n2.5\n", "no maximum"),
        ("x\n1\nNaN\n2\n", "(row|line) 3"),
        ("x\n1\ninf\n2\n", "(row|line) 3"),
        ("x\n1\nmany\n2\n", "many"),
        ("x\n1\n0\n2\n", "x > 0"),
    ],
)
def test_the_command_line_names_the_cause(contents, cause, tmp_path, capsys):
    (tmp_path / "data.csv").write_text(contents)
    with pytest.raises(SystemExit) as stopped:
        main(["fit", "gamma", str(tmp_path / "data.csv")])
    assert stopped.value.code != 0
    assert re.search(cause, " ".join(capsys.readouterr().err.split()), re.IGNORECASE)


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("label", ["heavy ties", "an even count", "int64 whose squares overflow"])
def test_the_command_line_gives_the_textbook_maximum(name, label, tmp_path, capsys):
    (tmp_path / "data.csv").write_text("\n".join(map(str, ["x", *USABLE[label]])))
    with pytest.raises(SystemExit):
        main(["fit", name, str(tmp_path / "data.csv"), "--json"])
    found = json.loads(capsys.readouterr().out)["loglik"]
    assert found == pytest.approx(best_log_likelihood(name, USABLE[label]), rel=1e-7)


@pytest.fixture(scope="module")
def gamma():
    return sl.family("gamma")


AT = {"shape": 1, "scale": 2}
MISTAKES = [
    (lambda m: m.fit([[1, 2], [3, 4]]), "fit_many"),
    (lambda m: m.summarize([[1, 2], [3, 4]]), "one column"),
    (lambda m: m.fit([[1, 2], [3]]), "unequal length"),
    (lambda m: m.censored().fit({"x": CLEAN, "event": [1, 0]}), "6 rows but event has 2"),
    (lambda m: m.fit(CLEAN, weights=[1, 2]), "2 weights for 6 rows"),
    (lambda m: m.fit(CLEAN, weights=[1e308] * 6), "weights"),
    (lambda m: m.fit(Counter(CLEAN)), "weights="),
    (lambda m: m.fit({3: 10}), "weights="),
    (lambda m: m.fit(CLEAN, known={"shape": 2}), "is a parameter"),
    (lambda m: m.fit_many(CLEAN), "2-D"),
    (lambda m: sl.family("normal", known="sigma").fit(CLEAN), "known={'sigma'"),
    (lambda m: m.fit(CLEAN).interval("alpha"), "own names: .*shape, scale"),
    (lambda m: m.fit(CLEAN).interval("Shape"), "Did you mean shape"),
    (lambda m: m.fit(CLEAN).interval(), "shape, scale"),
    (lambda m: m.fit(CLEAN).interval("shape", cutoff=95), "between 0 and 1"),
    (lambda m: m.fit(CLEAN).interval("shape", confidence=95), "such as 0.95"),
    (lambda m: m.fit(CLEAN).interval("shape", confidence=0.95, cutoff=0.1), "not both"),
    (lambda m: m.fit(CLEAN).interval("shape", level=0.95), "cutoff=.*confidence="),
    (lambda m: m.fit(CLEAN).interval("shape", 0.95), "cutoff=.*confidence="),
    (lambda m: m.fit(CLEAN).interval(0.95), "cutoff=.*confidence="),
    (lambda m: m.fit(CLEAN).region("shape", level=0.95), "cutoff=.*confidence="),
    (lambda m: m.fit_many([CLEAN]).interval("shape", level=0.95), "cutoff=.*confidence="),
    (lambda m: m.evaluate(m.log_likelihood(), CLEAN, [1, 2]), "by name"),
    (lambda m: m.evaluate(m.relative_likelihood(), CLEAN, [1, 2]), "by name"),
    (lambda m: m.evaluate(m.log_likelihood(), CLEAN, {"shape": 1}), "needs scale"),
    (lambda m: m.sample(AT | {"loc": 3}, 5), "loc"),
    (lambda m: sl.mixture("normal", "normal"), "family"),
    (lambda m: sl.mixture([m, m]), "list"),
    (lambda m: sl.joint(m, m), "list"),
    (lambda m: sl.joint(["normal", "normal"]), "family"),
    (lambda m: sl.latex(m.mle()), r"\.latex\(\)"),
    (lambda m: sl.latex("shape"), "SymPy"),
]


@pytest.mark.parametrize(("call", "remedy"), MISTAKES)
def test_a_mistaken_call_is_told_its_remedy(gamma, call, remedy):
    with pytest.raises(sl.SymlikError, match=remedy):
        call(gamma)


@pytest.mark.parametrize(("declared", "asked"), [("theta", "θ"), ("θ", "theta")])
def test_a_greek_letter_and_its_name_are_one_parameter(declared, asked):
    model = sl.Model(f"{declared} * exp(-{declared} * x)", "x > 0", f"{declared} > 0")
    fit, fits = model.fit([1, 3]), model.fit_many([[1, 3]])
    assert [fit.estimates[asked], *fits.estimates[asked]] == pytest.approx([0.5, 0.5])
    assert [fit.se[asked], *fits.se[asked]] == pytest.approx([0.125**0.5] * 2)
    assert fit.interval(asked) == fit.interval()
    assert model.evaluate(model.mle()[asked].expr, [1, 3]) == 0.5
    assert model.evaluate(model.score()[asked], [1, 3], {asked: 1}) == -2
    with pytest.raises(KeyError, match=f"not among {declared}"):
        fit.estimates["rate"]


def test_an_estimate_without_a_formula_is_fitted_with_the_weights_and_constants_given():
    model = sl.family("gamma").substitute({"scale": "σ"}, known="σ > 0")
    relative = model.lambdify(model.relative_likelihood())
    weighted = relative([1, 2, 5], {"shape": 2, "sigma": 1}, weights=[3, 1, 1])
    density = np.prod(
        stats.gamma.pdf(
            [[1], [1], [1], [2], [5]], [2, stats.gamma.fit([1, 1, 1, 2, 5], floc=0, fscale=1)[0]]
        ),
        axis=0,
    )
    assert weighted == pytest.approx(density[0] / density[1], rel=1e-5)
