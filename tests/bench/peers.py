"""The benchmark's families: each as a user would type it, and as an expert would write it for iminuit.

A peer's `cost` is the negative log-likelihood, vectorised over the rows, without its constant terms. Its
`columns` hoists whatever is free of parameters, and `start` gives moment estimates. The same source is run
by NumPy and compiled by Numba, for which `lgamma` has a twin.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit, vectorize
from scipy import special, stats

import symlik as sl

POSITIVE, REAL = (0, None), (None, None)
lgamma = special.gammaln


@dataclass(frozen=True)
class Family:
    name: str
    sufficient: bool
    declare: Callable
    draw: Callable
    """(rng, shape) -> data for symlik"""
    columns: Callable
    cost: Callable
    start: Callable
    limits: tuple
    scipy: Callable | None = None
    """The estimate alone, by scipy.stats."""
    formula: bool = False
    """Whether SciPy has a hand-written formula for it, where otherwise it iterates."""

    def jitted(self):
        twin = type(self.cost)(self.cost.__code__, {**globals(), "lgamma": _lgamma})
        return njit(fastmath=True, error_model="numpy")(twin)


@vectorize(["float64(float64)"])
def _lgamma(x):
    return math.lgamma(x)


def normal(p, x):
    return np.sum((x - p[0]) ** 2) / (2 * p[1] ** 2) + len(x) * np.log(p[1])


def gamma(p, x, logs):
    return len(x) * (lgamma(p[0]) + p[0] * np.log(p[1])) - np.sum((p[0] - 1) * logs - x / p[1])


def beta(p, logs, others):
    constant = lgamma(p[0]) + lgamma(p[1]) - lgamma(p[0] + p[1])
    return len(logs) * constant - np.sum((p[0] - 1) * logs + (p[1] - 1) * others)


def poisson(p, x):
    return len(x) * p[0] - np.sum(x * np.log(p[0]))


def inverse_gaussian(p, x, inverses):
    return p[1] / (2 * p[0] ** 2) * np.sum((x - p[0]) ** 2 * inverses) - 0.5 * len(x) * np.log(p[1])


def weibull(p, logs):
    z = p[0] * (logs - np.log(p[1]))
    return np.sum(np.exp(z) - z) - len(logs) * np.log(p[0])


def gumbel(p, x):
    z = (x - p[0]) / p[1]
    return np.sum(z + np.exp(-z)) + len(x) * np.log(p[1])


def logistic(p, x):
    z = np.abs(x - p[0]) / p[1]
    return np.sum(z + 2 * np.log1p(np.exp(-z))) + len(x) * np.log(p[1])


def cauchy(p, x):
    return np.sum(np.log1p(((x - p[0]) / p[1]) ** 2)) + len(x) * np.log(p[1])


def negative_binomial(p, x):
    mu, k = p[0], p[1]
    return len(x) * (lgamma(k) - k * np.log(k / (k + mu))) - np.sum(lgamma(x + k) + x * np.log(mu / (k + mu)))


def censored_weibull(p, logs, event):
    z = p[0] * (logs - np.log(p[1]))
    return np.sum(np.exp(z) - event * (z + np.log(p[0])))


def poisson_regression(p, x, t, u):
    eta = p[0] + p[1] * t + p[2] * u
    return np.sum(np.exp(eta) - x * eta)


def _weibull_start(logs):
    shape = 1.28 / logs.std()
    return shape, np.exp(logs.mean() + 0.577 / shape)


def _beta_start(x):
    mean = x.mean()
    total = mean * (1 - mean) / x.var() - 1
    return mean * total, (1 - mean) * total


def _quartile_start(x):
    lower, middle, upper = np.quantile(x, (0.25, 0.5, 0.75))
    return middle, (upper - lower) / 2


def _censored(rng, shape):
    life, limit = 3 * rng.weibull(1.5, shape), rng.uniform(0, 9, shape)
    return {"x": np.minimum(life, limit), "event": (life <= limit).astype(float)}


def _regression(rng, shape):
    t, u = rng.normal(size=shape), rng.uniform(size=shape)
    return {"x": rng.poisson(np.exp(1 + 0.4 * t - 0.5 * u)).astype(float), "t": t, "u": u}


def _weibull_model():
    return sl.Model("k/b * (x/b)^(k - 1) * exp(-(x/b)^k)", "x > 0", "k > 0, b > 0")


FAMILIES = [
    Family(
        "normal",
        True,
        lambda: sl.Model("exp(-(x - mu)^2/(2*s^2)) / (s*sqrt(2*pi))", None, "mu, s > 0"),
        lambda rng, shape: rng.normal(3, 2, shape),
        lambda x: (x,),
        normal,
        lambda x, *_: (x.mean(), x.std()),
        (REAL, POSITIVE),
        stats.norm.fit,
        formula=True,
    ),
    Family(
        "gamma",
        True,
        lambda: sl.Model("x^(k - 1) * exp(-x/b) / (Gamma(k) * b^k)", "x > 0", "k > 0, b > 0"),
        lambda rng, shape: rng.gamma(2.5, 3, shape),
        lambda x: (x, np.log(x)),
        gamma,
        lambda x, *_: (x.mean() ** 2 / x.var(), x.var() / x.mean()),
        (POSITIVE,) * 2,
        lambda x: stats.gamma.fit(x, floc=0),
        formula=True,
    ),
    Family(
        "beta",
        True,
        lambda: sl.Model("x^(a - 1) * (1 - x)^(b - 1) / Beta(a, b)", "0 < x < 1", "a > 0, b > 0"),
        lambda rng, shape: rng.beta(2, 5, shape),
        lambda x: (np.log(x), np.log1p(-x)),
        beta,
        lambda x, *_: _beta_start(x),
        (POSITIVE,) * 2,
        lambda x: stats.beta.fit(x, floc=0, fscale=1),
        formula=True,
    ),
    Family(
        "Poisson",
        True,
        lambda: sl.Model("m^x * exp(-m) / x!", "x >= 0", "m > 0", discrete=True),
        lambda rng, shape: rng.poisson(4, shape).astype(float),
        lambda x: (x,),
        poisson,
        lambda x, *_: (x.mean(),),
        (POSITIVE,),
    ),
    Family(
        "inverse Gaussian",
        True,
        lambda: sl.Model("sqrt(a/(2*pi*x^3)) * exp(-a*(x - m)^2/(2*m^2*x))", "x > 0", "m > 0, a > 0"),
        lambda rng, shape: rng.wald(2, 5, shape),
        lambda x: (x, 1 / x),
        inverse_gaussian,
        lambda x, *_: (x.mean(), x.mean() ** 3 / x.var()),
        (POSITIVE,) * 2,
        lambda x: stats.invgauss.fit(x, floc=0),
        formula=True,
    ),
    Family(
        "Weibull",
        False,
        _weibull_model,
        lambda rng, shape: 3 * rng.weibull(1.5, shape),
        lambda x: (np.log(x),),
        weibull,
        lambda x, logs: _weibull_start(logs),
        (POSITIVE,) * 2,
        lambda x: stats.weibull_min.fit(x, floc=0),
    ),
    Family(
        "Gumbel",
        False,
        lambda: sl.Model("exp(-(x - m)/b - exp(-(x - m)/b)) / b", None, "m, b > 0"),
        lambda rng, shape: rng.gumbel(10, 2, shape),
        lambda x: (x,),
        gumbel,
        lambda x, *_: (x.mean() - 0.45 * x.std(), 0.78 * x.std()),
        (REAL, POSITIVE),
        stats.gumbel_r.fit,
    ),
    Family(
        "logistic",
        False,
        lambda: sl.Model("exp(-(x - m)/s) / (s * (1 + exp(-(x - m)/s))^2)", None, "m, s > 0"),
        lambda rng, shape: rng.logistic(1, 2, shape),
        lambda x: (x,),
        logistic,
        lambda x, *_: (x.mean(), 0.55 * x.std()),
        (REAL, POSITIVE),
        stats.logistic.fit,
    ),
    Family(
        "Cauchy",
        False,
        lambda: sl.Model("1 / (pi * s * (1 + ((x - m)/s)^2))", None, "m, s > 0"),
        lambda rng, shape: 5 + 2 * rng.standard_cauchy(shape),
        lambda x: (x,),
        cauchy,
        lambda x, *_: _quartile_start(x),
        (REAL, POSITIVE),
        stats.cauchy.fit,
    ),
    Family(
        "negative binomial",
        False,
        lambda: sl.Model(
            "Gamma(x + k)/(Gamma(k) * x!) * (k/(k + m))^k * (m/(k + m))^x",
            "x >= 0",
            "m > 0, k > 0",
            discrete=True,
        ),
        lambda rng, shape: rng.negative_binomial(1.5, 0.15, shape).astype(float),
        lambda x: (x,),
        negative_binomial,
        lambda x, *_: (x.mean(), x.mean() ** 2 / max(x.var() - x.mean(), 0.1)),
        (POSITIVE,) * 2,
    ),
    Family(
        "censored Weibull",
        False,
        lambda: _weibull_model().censored("right"),
        _censored,
        lambda d: (np.log(d["x"]), d["event"]),
        censored_weibull,
        lambda d, logs, _: _weibull_start(logs),
        (POSITIVE,) * 2,
    ),
    Family(
        "Poisson regression",
        False,
        lambda: sl.Model(
            "exp(x*(a + b*t + c*u) - exp(a + b*t + c*u)) / x!",
            "x >= 0",
            "a, b, c",
            covariates="t, u",
            discrete=True,
        ),
        _regression,
        lambda d: (d["x"], d["t"], d["u"]),
        poisson_regression,
        lambda d, x, *_: (np.log(x.mean()), 0.0, 0.0),
        (REAL,) * 3,
    ),
]
