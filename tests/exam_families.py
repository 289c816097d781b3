"""Exercises in the style of textbooks and exams, with model-labelled answers, and a brute-force search."""

import re
from dataclasses import dataclass, field

import numpy as np
import scipy.optimize
import scipy.special

import symlik as sl


@dataclass(frozen=True)
class Exercise:
    name: str
    density: str
    support: str | None
    params: str
    truth: dict
    kinds: str
    """For each parameter in order, its kind; a star marks one with no closed form in the data alone."""
    dimension: int | None
    mlr: bool | None = None
    known: dict = field(default_factory=dict)
    known_text: str | None = None
    discrete: bool = False
    integers: str | None = None

    def model(self):
        return sl.Model(
            self.density, self.support, self.params,
            known=self.known_text, discrete=self.discrete, integers=self.integers,
        )  # fmt: skip

    def _read(self, text, values):
        scope = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "cos", "sin", "abs", "cosh")}
        scope |= {"factorial": scipy.special.factorial, "binomial": scipy.special.binom, "Eq": np.equal}
        scope |= {"gamma": scipy.special.gamma, "v_pi": np.pi, "v_True": True}
        scope["Piecewise"] = lambda *arms: np.select(
            [np.broadcast_to(when, np.shape(values["x"])) for _, when in arms], [value for value, _ in arms]
        )
        scope |= {f"v_{name}": np.asarray(value, float) for name, value in {**self.known, **values}.items()}
        return eval(re.sub(r"\b([A-Za-z]\w*)\b(?!\()", r"v_\1", text), scope)

    def _holds(self, text, values, slack=0.0):
        holds = True
        for chain in (text or "").split(","):
            parts = re.split(r"(<=|>=|<|>)", chain)
            for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                gap = (self._read(right, values) - self._read(left, values)) * (1 if "<" in sign else -1)
                holds = holds & (gap >= -slack)
        return holds

    def density_at(self, x, params):
        values = {**params, "x": x}
        with np.errstate(all="ignore"):
            inside = self._holds(self.support, values, 1e-12) & self._holds(self.params, values, 1e-12)
            return np.where(inside, self._read(self.density, values) + 0 * x, 0.0)

    def log_likelihood(self, x, params):
        with np.errstate(all="ignore"):
            total = np.log(self.density_at(x, params)).sum()
        return total if np.isfinite(total) else -np.inf

    def sample(self, size, rng):
        grid = np.arange(-50.0, 200) if self.discrete else np.linspace(-30, 30, 60001) + 1e-4
        weights = np.nan_to_num(self.density_at(grid, self.truth))
        return rng.choice(grid, size, p=weights / weights.sum())

    def best_found(self, x, rng):
        """The highest log-likelihood that a random search, then a simplex, can find."""
        whole = [name in (self.integers or "").split(", ") for name in self.truth]

        def loss(point):
            point = np.where(whole, np.round(point), point)
            return min(-self.log_likelihood(x, dict(zip(self.truth, point, strict=True))), 1e300)

        centre = np.array(list(self.truth.values()), float)
        starts = [centre, *(centre + rng.normal(size=len(centre)) * spread for spread in (0.1, 0.5, 3) * 10)]
        search = {"method": "Nelder-Mead", "options": {"xatol": 1e-7, "fatol": 1e-9, "maxfev": 300}}
        return -scipy.optimize.minimize(loss, min(starts, key=loss), **search).fun


def _counts(*arguments, **more):
    return Exercise(*arguments, discrete=True, **more)


T = "theta"
# fmt: off
EXERCISES = [
    Exercise("reciprocal power", "x**((1-theta)/theta)/theta", "0 < x < 1", "theta > 0", {T: 0.7}, "interior", 1, True),
    Exercise("root power", "sqrt(theta)*x**(sqrt(theta)-1)", "0 < x < 1", "theta > 0", {T: 3}, "interior", 1, True),
    Exercise("odds power", "theta/(1-theta)*x**((2*theta-1)/(1-theta))", "0 < x < 1", "1/2 < theta < 1", {T: 0.6}, "piecewise", 1, True),
    Exercise("beta theta 2", "theta*(theta+1)*x**(theta-1)*(1-x)", "0 < x < 1", "theta > 0", {T: 2}, "interior", 1, True),
    Exercise("geometric density", "log(theta)*theta**(-x)", "x > 0", "theta > 1", {T: 3}, "interior", 1, True),
    Exercise("normal variance equals mean", "exp(-(x-theta)**2/(2*theta))/sqrt(2*pi*theta)", None, "theta > 0", {T: 2}, "interior", 1, True),
    Exercise("noise plus signal", "exp(-x**2/(2*(1+tau**2)))/sqrt(2*pi*(1+tau**2))", None, "tau >= 0", {"tau": 1}, "piecewise", 1, True),
    Exercise("normal natural", "sqrt(b/pi)*exp(a*x - b*x**2 - a**2/(4*b))", None, "a, b > 0", {"a": 1, "b": 0.5}, "interior interior", 2),
    Exercise("normal log sd", "exp(-(x-mu)**2*exp(-2*s)/2 - s)/sqrt(2*pi)", None, "mu, s", {"mu": 1, "s": 0.2}, "interior interior", 2),
    Exercise("normal boxed mean", "exp(-(x-mu)**2/2)/sqrt(2*pi)", None, "-1 <= mu <= 2", {"mu": 1.8}, "piecewise", 1, True),
    Exercise("known variation", "exp(-(x-mu)**2/(2*c**2*mu**2))/(c*mu*sqrt(2*pi))", None, "mu > 0", {"mu": 2}, "interior", 2, False, {"c": 0.5}, "c > 0"),
    Exercise("lognormal by mean", "exp(-(log(x)-log(m)+s**2/2)**2/(2*s**2))/(x*s*sqrt(2*pi))", "x > 0", "m > 0, s > 0", {"m": 2, "s": 0.5}, "interior interior", 2),
    Exercise("exponential by median", "log(2)/m*2**(-x/m)", "x > 0", "m > 0", {"m": 2}, "interior", 1, True),
    Exercise("Burr known c", "k*c*x**(c-1)/(1+x**c)**(k+1)", "x > 0", "k > 0", {"k": 2}, "interior", 1, True, {"c": 2}, "c > 0"),
    Exercise("skew logistic", "theta*exp(-x)/(1+exp(-x))**(theta+1)", None, "theta > 0", {T: 2}, "interior", 1, True),
    Exercise("Gompertz level", "eta*exp(x)*exp(-eta*(exp(x)-1))", "x > 0", "eta > 0", {"eta": 0.5}, "interior", 1, True),
    Exercise("reflected power", "theta*(1-x)**(theta-1)", "0 < x < 1", "theta >= 1", {T: 1.3}, "piecewise", 1, True),
    Exercise("length-biased Lindley", "theta**3/(theta+2)*x*(1+x)*exp(-theta*x)", "x > 0", "theta > 0", {T: 1}, "interior", 1, True),
    Exercise("truncated exponential end", "exp(-x)/(1-exp(-theta))", "0 < x < theta", "theta > 0", {T: 2}, "boundary", 1, True),
    Exercise("cubic ramp", "3*x**2/theta**3", "0 < x <= theta", "theta > 0", {T: 2}, "boundary", 1, True),
    Exercise("uniform to a square", "1/theta**2", "0 < x < theta**2", "theta > 0", {T: 1.5}, "boundary", 1, True),
    Exercise("uniform lopsided", "1/(3*theta)", "-theta < x < 2*theta", "theta > 0", {T: 1.5}, "boundary", 1, True),
    Exercise("uniform to one", "1/(1-theta)", "theta < x < 1", "theta < 1", {T: -0.5}, "boundary", 1, True),
    Exercise("uniform theta to square", "1/(theta**2-theta)", "theta < x < theta**2", "theta > 1", {T: 2}, "boundary", 2, False),
    Exercise("uniform start and length", "1/w", "a < x < a + w", "a, w > 0", {"a": 1, "w": 2}, "boundary boundary", 2),
    Exercise("uniform half-width one", "1/2", "theta - 1 < x < theta + 1", "theta", {T: 1}, "boundary", 2, False),
    Exercise("power with end", "alpha*x**(alpha-1)/beta**alpha", "0 < x < beta", "alpha > 0, beta > 0", {"alpha": 2, "beta": 3}, "interior boundary", 2),
    Exercise("reversed exponential", "exp((x-b)/s)/s", "x <= b", "b, s > 0", {"b": 1, "s": 2}, "boundary interior", 2),
    Exercise("shifted half-normal", "sqrt(2/pi)/s*exp(-(x-m)**2/(2*s**2))", "x >= m", "m, s > 0", {"m": 1, "s": 2}, "boundary interior", 3),
    Exercise("shifted half-Cauchy", "2/(pi*(1+(x-theta)**2))", "x >= theta", "theta", {T: 1}, "boundary", None, False),
    Exercise("shifted Rayleigh", "(x-theta)*exp(-(x-theta)**2/2)", "x > theta", "theta", {T: 1}, "implicit*", None, False),
    Exercise("log-Laplace", "exp(-abs(log(x)-log(m))/b)/(2*b*x)", "x > 0", "m > 0, b > 0", {"m": 2, "b": 0.4}, "kink interior", None),
    Exercise("Laplace positive centre", "exp(-abs(x-theta))/2", None, "theta >= 0", {T: 0.2}, "kink", None, False),
    Exercise("two steps", "Piecewise((2*theta, x < 1/2), (2*(1-theta), True))", "0 < x < 1", "0 < theta < 1", {T: 0.3}, "interior", 1, True),
    Exercise("two-sided rates", "Piecewise((p*a*exp(-a*x), x > 0), ((1-p)*b*exp(b*x), True))", None, "0 < p < 1, a > 0, b > 0", {"p": 0.4, "a": 1, "b": 2}, "interior interior interior", 3),
    Exercise("circular mean", "exp(2*cos(x-mu))/(2*pi*2.279585302336067)", "0 <= x <= 2*pi", "0 <= mu < 2*pi", {"mu": 4}, "interior", 2, False),
    Exercise("symmetric beta", "gamma(2*a)/gamma(a)**2*(x*(1-x))**(a-1)", "0 < x < 1", "a > 0", {"a": 3}, "implicit*", 1, True),
    _counts("signed table", "(theta/2)**abs(x)*(1-theta)**(1-abs(x))", "-1 <= x <= 1", "0 <= theta <= 1", {T: 0.4}, "interior", 1, True),
    _counts("thirds table", "Piecewise((2*theta/3, Eq(x, 0)), (theta/3, Eq(x, 1)), (2*(1-theta)/3, Eq(x, 2)), ((1-theta)/3, Eq(x, 3)))", "0 <= x <= 3", "0 <= theta <= 1", {T: 0.4}, "interior", 1, True),
    _counts("narrow table", "Piecewise((theta, Eq(x, 1)), (2*theta, Eq(x, 2)), (1-3*theta, Eq(x, 3)))", "1 <= x <= 3", "0 < theta < 1/3", {T: 0.2}, "interior", 1, True),
    _counts("randomised response", "(1/4+theta/2)**x*(3/4-theta/2)**(1-x)", "0 <= x <= 1", "0 <= theta <= 1", {T: 0.8}, "piecewise", 1, True),
    _counts("pooled tests", "(1-(1-p)**k)**x*(1-p)**(k*(1-x))", "0 <= x <= 1", "0 < p < 1", {"p": 0.15}, "interior", 1, True, {"k": 4}, "k >= 1"),
    _counts("dilution assay", "(1-exp(-m))**x*exp(-m*(1-x))", "0 <= x <= 1", "m > 0", {"m": 0.7}, "interior", 1, True),
    _counts("Bernoulli logit", "exp(eta*x)/(1+exp(eta))", "0 <= x <= 1", "eta", {"eta": 0.3}, "interior", 1, True),
    _counts("geometric by mean", "m**x/(1+m)**(x+1)", "x >= 0", "m > 0", {"m": 2}, "interior", 1, True),
    _counts("Poisson with background", "(s+b)**x*exp(-s-b)/factorial(x)", "x >= 0", "s >= 0", {"s": 0.3}, "piecewise", 1, True, {"b": 2}, "b > 0"),
    _counts("Poisson by zero chance", "p*(-log(p))**x/factorial(x)", "x >= 0", "0 < p < 1", {"p": 0.2}, "interior", 1, True),
    _counts("truncated geometric", "q**x/(1+q+q**2)", "0 <= x <= 2", "q > 0", {"q": 0.8}, "interior", 1, True),
    _counts("hurdle Poisson", "Piecewise((p, Eq(x, 0)), ((1-p)*m**x/(factorial(x)*(exp(m)-1)), True))", "x >= 0", "0 < p < 1, m > 0", {"p": 0.3, "m": 2}, "interior interior", 2),
    _counts("discrete ramp", "2*x/(N*(N+1))", "1 <= x <= N", "N >= 1", {"N": 9}, "boundary", 1, True, integers="N"),
    _counts("discrete interval", "1/(b-a+1)", "a <= x <= b", "a <= b", {"a": 2, "b": 9}, "boundary boundary", 2, integers="a, b"),
    Exercise("normal whole mean", "exp(-(x-k)**2/2)/sqrt(2*pi)", None, "k", {"k": 3}, "piecewise", 1, True, integers="k"),
]
# fmt: on
