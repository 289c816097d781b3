import math
import re

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from exam_families import EXERCISES

import symlik as sl

NORMAL = "exp(-(x - mu)^2/(2 sigma^2)) / (sigma sqrt(2 pi))"
X = np.array([1.9, 0.4, 3.1, 2.2, 0.9, 1.3])
every_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


def estimates(model, x, known=None):
    return {name: float(model.evaluate(own.expr, x, known or {})) for name, own in model.mle().items()}


@every_exercise
def test_kinds_and_that_no_search_beats_a_closed_form(exercise):
    model, rng = exercise.model(), np.random.default_rng(1)
    assert [own.kind for own in model.mle().values()] == exercise.kinds.replace("*", "").split()
    statistics = model.sufficient().statistics
    assert (statistics and len(statistics)) == exercise.dimension
    if "*" not in exercise.kinds:
        assert all(own.proved for own in model.mle().values())
        x = exercise.sample(25, rng)
        reached = exercise.log_likelihood(x, estimates(model, x, exercise.known))
        assert reached >= exercise.best_found(x, rng) - 1e-7


@pytest.mark.parametrize("exercise", EXERCISES[::4], ids=lambda exercise: exercise.name)
def test_renaming_and_rewriting_change_nothing(exercise):
    names = dict(zip(exercise.truth, ("n", "I", "lambda"), strict=False)) | {"x": "i"}

    def renamed(text):
        return text and re.sub(r"\b[A-Za-z]\w*\b(?!\()", lambda found: names.get(found[0], found[0]), text)

    first = next(iter(exercise.truth))
    rewritten = f"({exercise.density})*({first}**2 + 1)**2/({first}**4 + 2*{first}**2 + 1)"
    other = sl.Model(
        renamed(rewritten), renamed(exercise.support), renamed(exercise.params), variable="i",
        known=exercise.known_text, discrete=exercise.discrete, integers=renamed(exercise.integers),
    )  # fmt: skip
    model, x = exercise.model(), exercise.sample(30, np.random.default_rng(2))
    assert [own.kind for own in other.mle().values()] == [own.kind for own in model.mle().values()]
    if "*" not in exercise.kinds:
        got, want = estimates(other, x, exercise.known), estimates(model, x, exercise.known)
        assert list(got.values()) == pytest.approx(list(want.values()))


@pytest.mark.parametrize(
    ("formula", "params", "back"),
    [("exp(u)", "u", math.exp), ("1/u", "u > 0", lambda u: 1 / u), ("u^2", "u > 0", lambda u: u * u),
     ("u/(1 - u)", "0 < u < 1", lambda u: u / (1 - u)), ("log(u)", "u > 1", math.log)],
)  # fmt: skip
@pytest.mark.parametrize(
    ("density", "support", "kind", "want"),
    [
        ("theta exp(-theta x)", "x > 0", "interior", 1 / X.mean()),
        ("1/theta", "0 < x < theta", "boundary", 3.1),
    ],
)
def test_reparametrising_maps_the_estimate(density, support, kind, want, formula, params, back):
    model = sl.Model(density, support, "theta > 0").substitute({"theta": formula}, params=params)
    assert model.mle()["u"].kind == kind
    assert back(estimates(model, X)["u"]) == pytest.approx(want)


def test_a_flat_likelihood_gives_the_whole_set():
    model = sl.Model("1", "theta <= x <= theta + 1", "theta")
    estimator = model.mle()["theta"]
    assert estimator.unique is False
    ends = estimator.maximizers.start, estimator.maximizers.end
    assert [model.evaluate(end, [2.2, 2.5, 2.9]) for end in ends] == pytest.approx([1.9, 2.2])


def test_an_even_sample_has_a_set_of_medians():
    model = sl.Model("exp(-abs(x - theta))/2", params="theta")
    maximizers = model.mle()["theta"].maximizers
    assert [model.evaluate(end, X) for end in (maximizers.start, maximizers.end)] == pytest.approx([1.3, 1.9])


@pytest.mark.parametrize(("x", "want"), [([0.9, 1.2, 1.5], 0.9), ([1.0, 6.0, 8.0], (5 - math.sqrt(17)) / 4)])
def test_two_peaks_are_compared(x, want):
    model = sl.Model("theta exp(-theta (x - theta))", "x >= theta", "theta > 0")
    assert estimates(model, x)["theta"] == pytest.approx(want)


def test_a_whole_number_is_not_always_the_nearest():
    model = sl.Model("N^x e^(-N)/x!", "x >= 0", "N >= 1", discrete=True, integers="N")
    # The mean is 1.45, and 1.45 log 2 > 1.
    assert estimates(model, [1] * 11 + [2] * 9)["N"] == 2


@pytest.mark.parametrize(
    ("name", "law"), [("gamma", scipy.stats.gamma), ("weibull", scipy.stats.weibull_min)]
)
def test_partial_answers_hold_at_scipys_estimates(name, law):
    model = sl.family(name)
    shape, _, scale = law.fit(X, floc=0)
    mle = model.mle()
    assert (mle["shape"].kind, mle["shape"].proved, mle["scale"].kind) == ("implicit", True, "interior")
    assert model.evaluate(mle["scale"].expr, X, {"shape": shape}) == pytest.approx(scale, rel=1e-4)
    equation = mle["shape"].equation
    root = scipy.optimize.brentq(
        lambda k: model.evaluate(equation.lhs - equation.rhs, X, {"shape": k}), 0.1, 20
    )
    assert root == pytest.approx(shape, rel=1e-4)


@pytest.mark.parametrize(
    ("density", "support", "params", "kind"),
    [
        ("k (x - a)^(k - 1) exp(-(x - a)^k)", "x > a", "a, k > 0", "unbounded"),
        ("k (x - a)^(k - 1) exp(-(x - a)^k)", "x > a", "a, k > 1", "implicit"),
        ("1/(2 sqrt(a (a - x)))", "0 < x < a", "a > 0", "unbounded"),
        ("(exp(-x^2/2) + exp(-(x - m)^2/(2 s^2))/s)/(2 sqrt(2 pi))", None, "m, s > 0", "unbounded"),
        ("(exp(-x^2/2) + exp(-(x - m)^2/(2 s^2))/s)/(2 sqrt(2 pi))", None, "m, s > 1/10", "implicit"),
        ("1/(pi sqrt(a^2 - x^2))", "-a < x < a", "a > 0", "unbounded"),
        ("(a/s) (1 + (x - m)/s)^(-a - 1)", "x > m", "m, a > 0, s > 0", "unbounded"),
        ("a/b exp(-a x/b)", "x > 0", "a > 0, b > 0", "unidentified"),
        ("1/(pi (1 + (x - a - b)^2))", None, "a, b", "unidentified"),
    ],
)
def test_models_without_an_mle(density, support, params, kind):
    assert {own.kind for own in sl.Model(density, support, params).mle().values()} == {kind}


def test_one_peak_is_claimed_only_where_it_holds():
    assert sl.family("logistic").mle().single_mode
    assert not sl.family("cauchy", known="scale").mle().single_mode
    assert not sl.family("cauchy", known="scale").mle()["mu"].proved


def test_conditions_name_the_samples_that_are_left_out():
    model = sl.family("poisson")
    (condition,) = model.mle()["lambda"].conditions
    assert model.evaluate(condition, [0, 1])
    assert not model.evaluate(condition, [0, 0])


def test_least_squares_and_exposure():
    t = np.array([1.0, 2, 4, 5, 7, 8])
    line = sl.Model(NORMAL, params="mu, sigma > 0").substitute(
        {"mu": "a + b t"}, params="a, b", covariates="t"
    )
    slope, intercept = np.polyfit(t, X, 1)
    want = {"a": intercept, "b": slope, "sigma": np.std(X - intercept - slope * t)}
    assert estimates(line, {"x": X, "t": t}) == pytest.approx(want)
    exposed = sl.family("poisson").substitute({"lambda": "r t"}, params="r > 0", covariates="t > 0")
    assert estimates(exposed, {"x": [1, 0, 3, 2, 5, 4], "t": t}) == pytest.approx({"r": 15 / 27})


def test_censored_exponential_is_events_over_total_time():
    model = sl.family("exponential").censored("right")
    assert estimates(model, {"x": X, "event": [1, 1, 0, 1, 0, 1]}) == pytest.approx({"rate": 4 / X.sum()})


def test_invariance():
    poisson, gamma = sl.family("poisson"), sl.family("gamma")
    assert poisson.evaluate(poisson.mle_of("exp(-lambda)"), [1, 2, 6]) == pytest.approx(math.exp(-3))
    assert gamma.evaluate(gamma.mle_of("shape * scale"), X) == pytest.approx(X.mean())
    product = sl.Model("a b exp(-a b x)", "x > 0", "a > 0, b > 0")
    assert product.evaluate(product.mle_of("a b"), X) == pytest.approx(1 / X.mean())
    with pytest.raises(sl.NotIdentifiedError):
        product.mle_of("a + b")


def test_an_edge_rounded_outwards_does_not_refuse_the_density():
    model = sl.Model("1 - abs(x - t)", "t - 1 < x < t + 1", "t")
    assert model.evaluate(model.likelihood(), [0.25], {"t": 0}) == pytest.approx(0.75)


def test_two_edges_that_push_the_same_way():
    model = sl.Model("t/(t^2 - 1)", "1/t < x < t", "t > 1")
    assert estimates(model, [0.25, 1.5, 3.0]) == pytest.approx({"t": 4})


def test_a_whole_number_median():
    model = sl.Model("(1 - p)/(1 + p) * p^abs(x - m)", params="0 < p < 1, m", discrete=True, integers="m")
    assert estimates(model, [1, 2, 5, 9])["m"] in (2, 3, 4, 5)
