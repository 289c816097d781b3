import random
import re

import pytest
import sympy
from sympy import (
    Abs,
    And,
    Eq,
    Float,
    Integral,
    Interval,
    LambertW,
    Matrix,
    Piecewise,
    Rational,
    S,
    Symbol,
    binomial,
    exp,
    factorial,
    gamma,
    log,
    loggamma,
    oo,
    pi,
    polygamma,
    sqrt,
    symbols,
)
from sympy.parsing import sympy_parser

from symlik import SymlikError
from symlik.algebra.statistics import (
    Indicator,
    Largest,
    Mean,
    Median,
    Quantile,
    Smallest,
    SymbolicSample,
    UpperQuantile,
)
from symlik.render.marks import Hat, Named, Operator, Partial
from symlik.render.notation import latex, text

x, t, mu, a, b = symbols("x t mu a b", real=True)
sigma, theta, rate, p, first, second = symbols("sigma theta lambda p lambda_1 lambda_2", positive=True)
shape, scale = symbols("shape scale", positive=True)
n, i = symbols("n i", positive=True, integer=True)
sample = SymbolicSample((x, t), n, i)
total, xi, mean = sample.total, sample.observation(x), sample.reduce(Mean, x)

NOTATION = [
    (mean, "x̄", r"\bar{x}"),
    (Hat(theta), "θ̂", r"\hat{\theta}"),
    (Hat(first), "λ̂₁", r"\hat{\lambda}_{1}"),
    (sample.reduce(Largest, x), "x₍ₙ₎", "x_{(n)}"),
    (sample.reduce(Smallest, x), "x₍₁₎", "x_{(1)}"),
    (sample.reduce(Largest, Abs(x)), "maxᵢ |xᵢ|", r"\max_{i} \lvert x_{i}\rvert"),
    (sample.reduce(Median, x), "median(xᵢ)", r"\operatorname{median}(x_{i})"),
    (sample.reduce(Quantile, x, p), "x_(⌈np⌉)", r"x_{(\lceil np\rceil)}"),
    (sample.reduce(UpperQuantile, x, p), "x_(⌊np⌋ + 1)", r"x_{(\lfloor np\rfloor + 1)}"),
    (-1 / sample.reduce(Mean, log(x)), "−n/Σ log xᵢ", r"-\frac{n}{\sum_{i=1}^{n} \log x_{i}}"),
    (total(x) ** 2, "(Σxᵢ)²", r"\left(\sum_{i=1}^{n} x_{i}\right)^{2}"),
    (total(x**2), "Σxᵢ²", r"\sum_{i=1}^{n} x_{i}^{2}"),
    (total(x - mu), "Σ(xᵢ − μ)", r"\sum_{i=1}^{n} (x_{i} - \mu)"),
    (1 / sqrt(2 * pi), "1/√(2π)", r"\frac{1}{\sqrt{2\pi}}"),
    (exp(-rate), "e^(−λ)", r"e^{-\lambda}"),
    (exp(n * first - n * second), "e^(−n(λ₂ − λ₁))", r"e^{-n(\lambda_{2} - \lambda_{1})}"),
    (p**x * (1 - p) ** (1 - x), "p^x (1 − p)^(1 − x)", "p^{x} (1 - p)^{1 - x}"),
    (polygamma(0, a) - polygamma(1, a), "ψ(a) − ψ′(a)", r"\psi(a) - \psi'(a)"),
    (loggamma(a), "log Γ(a)", r"\log \Gamma(a)"),
    (LambertW(a, -1) - LambertW(a), "W₋₁(a) − W₀(a)", "W_{-1}(a) - W_{0}(a)"),
    (shape * scale, "scale·shape", r"\mathrm{scale} \cdot \mathrm{shape}"),
    (Symbol("local"), "local", r"\mathrm{local}"),
    (Symbol("log_rate"), "log_rate", r"\mathrm{log\_rate}"),
    (Symbol("mu_1_hat"), "μ̂₁", r"\hat{\mu}_{1}"),
    (Symbol("μ1"), "μ₁", r"\mu_{1}"),
    (Indicator(And(x > 0, x <= theta)), "1{0 < x ≤ θ}", r"\mathbf{1}\{0 < x \le \theta\}"),
    (Partial(Named("ell"), a, a), "∂²ℓ/∂a²", r"\frac{\partial^{2}\ell}{\partial a^{2}}"),
    (Named("f", [x], [theta]), "f(x; θ)", r"f(x; \theta)"),
    (Operator("E", x**2), "E[x²]", "E[x^{2}]"),
    (Interval(a, oo), "[a, ∞)", r"[a, \infty)"),
    (Float(1.5e-9), "1.5 × 10⁻⁹", r"1.5 \times 10^{-9}"),
]

ARRANGEMENT = [
    (exp(-((mu - x) ** 2) / (2 * sigma**2)) / (sigma * sqrt(2 * pi)), "[1/(σ√(2π))] exp{−(x − μ)²/(2σ²)}"),
    (exp(-n * (mean - mu) ** 2 / (2 * sigma**2)), "exp{−n(μ − x̄)²/(2σ²)}"),
    (second ** total(x) * first ** -total(x), "(λ₂/λ₁)^(Σxᵢ)"),
    (rate**x * exp(-rate) / factorial(x), "λ^x e^(−λ)/x!"),
    (total(x) * log(rate) - n * rate, "log(λ) Σxᵢ − nλ"),
    (total(x) * total(t), "(Σtᵢ) Σxᵢ"),
    (sample.product(x) * Indicator(mean > 0), "(Πxᵢ) 1{x̄ > 0}"),
    (sqrt(Mean((xi - mean) ** 2, sample.limits)), "√((1/n) Σ(xᵢ − x̄)²)"),
    (total(x) - sympy.Sum(xi * total(t), sample.limits), "Σxᵢ − Σ xᵢ Σtⱼ"),
    (mean**2 + 6 * mean + 1, "x̄² + 6x̄ + 1"),
    (1 / (sample.reduce(Mean, log(x)) - a), "n/(Σ log xᵢ − na)"),
    (n * (sample.reduce(Mean, log(x)) + 1 / a), "n/a + Σ log xᵢ"),
    (-n / (p * (p - 1)), "n/[p(1 − p)]"),
    (a / rate / rate**theta, "a/λ^(θ + 1)"),
    ((x - mu) * (mu - x), "−(x − μ)²"),
    (gamma(a / 2 + S.Half), "Γ((a + 1)/2)"),
    (Indicator(x < a) / Indicator(x < b), "1{x < a}/1{x < b}"),
    (a + b * t, "a + bt"),
    (1 / (1 + exp(-x)), "1/(1 + e^(−x))"),
    (binomial(n, x) * gamma(a) ** 2, "C(n, x) Γ(a)²"),
    (log(x) ** 2, "(log x)²"),
    (Piecewise((p, Eq(x, 1)), (1 - p, True)), "{p if x = 1; 1 − p otherwise}"),
    (Matrix([[n, 0], [0, 1]]), "[[n, 0], [0, 1]]"),
    (Integral(exp(-x), (x, 0, oo)), "∫₀^∞ e^(−x) dx"),
]


@pytest.mark.parametrize(("expr", "plain", "typeset"), NOTATION, ids=[case[2] for case in NOTATION])
def test_textbook_notation(expr, plain, typeset):
    assert (text(expr), latex(expr)) == (plain, typeset)


@pytest.mark.parametrize(("expr", "plain"), ARRANGEMENT)
def test_terms_and_factors_stand_as_people_write_them(expr, plain):
    assert text(expr) == plain


def test_a_mapping_is_listed_and_other_things_are_refused():
    assert latex({"mu": 1 / a, "b": 2}) == r"\mu: \frac{1}{a}, b: 2"
    with pytest.raises(SymlikError, match="SymPy expression"):
        latex("theta")


def test_sympy_prints_the_marks():
    assert sympy.latex(Hat(theta) + Named("L", [theta])) == r"\hat{\theta} + L(\theta)"


LEAVES = [*symbols("a b x y", positive=True), pi, S(2), S(3), Rational(1, 2), Rational(-2, 3), S(-1)]
OPERATIONS = [
    lambda u, v: u + v,
    lambda u, v: u - v,
    lambda u, v: u * v,
    lambda u, v: -u / v,
    lambda u, v: u**2 * v,
    lambda u, v: sqrt(u) / sqrt(2 * v),
    lambda u, v: u ** LEAVES[0] / v ** LEAVES[0],
    lambda u, v: u ** -(LEAVES[1] + 1) * v,
    lambda u, v: exp(u) * v,
    lambda u, v: log(u) * v,
    lambda u, v: v / log(u),
]


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    return rng.choice(OPERATIONS)(*(random_expression(rng, rng.randrange(depth)) for _ in range(2)))


def read_back(printed):
    """What a reader makes of the text, by the usual rules of precedence."""
    printed = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda found: f"^({found[0]})", printed)
    printed = printed.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−·[]{}", "-0123456789-*()()"))
    printed = re.sub(r"(√|log )(\d+|\w)", r"\1(\2)", printed).replace("log ", "log")
    tokens = re.findall(r"exp|log|\d+|\S", printed)
    source = " ".join({"√": "sqrt", "π": "pi", "e": "E", "^": "**"}.get(token, token) for token in tokens)
    steps = (*sympy_parser.standard_transformations, sympy_parser.implicit_multiplication)
    return sympy_parser.parse_expr(source, {leaf.name: leaf for leaf in LEAVES[:4]}, steps)


def test_rearranging_never_changes_the_value():
    rng, checked = random.Random(1), 0
    for _ in range(400):
        expr = random_expression(rng, 4)
        point = {leaf: Float(rng.uniform(0.3, 2), 30) for leaf in LEAVES[:4]}
        values = [part.xreplace(point).evalf(30) for part in sympy.preorder_traversal(expr)]
        if not expr.has(Abs) and all(value.is_real and value.is_finite for value in values):
            reading = complex(read_back(text(expr)).xreplace(point))
            assert reading == pytest.approx(float(values[0]), rel=1e-9), (expr, text(expr))
            checked += 1
    assert checked > 150
