"""What formulas mean, and how unreadable ones are refused."""

import pytest
import sympy as sp
from sympy import Rational, exp, factorial, log, pi, sqrt

from symlik import DeclarationError
from symlik.algebra.parser import Source, read_formula

NAMES = "x n p a b mu sigma theta lambda theta1 mu_1 E I S N"
SYMBOLS = {name: sp.Symbol(name, real=True) for name in NAMES.split()}
x, n, p, a, b, mu, sigma, theta, lam, theta1, mu_1, E, I, S, N = SYMBOLS.values()  # noqa: E741


def read(text, *more):
    return read_formula(Source(text), SYMBOLS | {name: sp.Symbol(name, real=True) for name in more})


def refusal(text, *more):
    with pytest.raises(DeclarationError) as caught:
        read(text, *more)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x", 2 * x),
        ("a*x^2+1", a * x**2 + 1),
        ("-x**2", -(x**2)),
        ("2^3^2", 512),
        ("a/b/x", a / (b * x)),
        ("a/b*x", a * x / b),
        ("x**-2/3", 1 / (3 * x**2)),
        ("0.1x + 2.5e-3", x / 10 + Rational(1, 400)),
        ("2e^(-2x)", 2 * exp(-2 * x)),
        ("lambda^x e^(-lambda) / x!", lam**x * exp(-lam) / factorial(x)),
        ("lambda^x e^-lambda / x!", lam**x * exp(-lam) / factorial(x)),
        ("λe^{−λx}", lam * exp(-lam * x)),
        ("θx^(theta−1)", theta * x ** (theta - 1)),
        ("theta(1 - x)", theta * (1 - x)),
        ("p^x(1-p)^(1-x)", p**x * (1 - p) ** (1 - x)),
        ("1/(σ√(2π)) e^(−(x−µ)²/(2σ²))", exp(-((x - mu) ** 2) / (2 * sigma**2)) / (sigma * sqrt(2 * pi))),
        ("1/√(2π) exp{−x²/2}", exp(-(x**2) / 2) / sqrt(2 * pi)),
        ("½x⁻³ · xⁿ⁻¹", x**-3 * x ** (n - 1) / 2),
        ("θ₁ + μ_1", theta1 + mu_1),
        ("𝜃𝑥", theta * x),
        ("exp[-{x - a}]", exp(a - x)),
        ("2|x| + |a - |b||", 2 * abs(x) + abs(a - abs(b))),
        ("|a| |b|", abs(a) * abs(b)),
        ("(ln x - mu)^2", (log(x) - mu) ** 2),
        ("√x/2", sqrt(x) / 2),
        ("sin²(x) + sech^2(x)", sp.sin(x) ** 2 + sp.sech(x) ** 2),
        ("C(n, x) + choose(n, 2)", sp.binomial(n, x) + sp.binomial(n, 2)),
        ("n!/(x!(n-x)!)", factorial(n) / (factorial(x) * factorial(n - x))),
        ("Γ(a)/B(a, b) + Gamma(a, x)", sp.gamma(a) / sp.beta(a, b) + sp.uppergamma(a, x)),
        ("Phi(x) + φ(x)", 1 - sp.erfc(x / sqrt(2)) / 2 + exp(-(x**2) / 2) / sqrt(2 * pi)),
        ("min(x, a) + ⌊x⌋ + ζ(a)", sp.Min(x, a) + sp.floor(x) + sp.zeta(a)),
        ("E + I(1 - S) N", E + I * (1 - S) * N),
        ("Piecewise((p, Eq(x, 0)), (a, x = 1))", sp.Piecewise((p, sp.Eq(x, 0)), (a, sp.Eq(x, 1)))),
        ("Piecewise((a, 0 < x ≤ 1), (b, otherwise))", sp.Piecewise((a, (x > 0) & (x <= 1)), (b, True))),
        ("Piecewise((a, (x < 0) | (x > 1) | (x < b)))", sp.Piecewise((a, (x < 0) | (x > 1) | (x < b)))),
        ("Piecewise((a, x < 0 | x > 1 & x < b))", sp.Piecewise((a, (x < 0) | ((x > 1) & (x < b))))),
    ],
)
def test_spelling(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("1/2x", "(1/2)*x", "1/(2x)"),
        ("a/x! e^a", "(a/x!)*e^a", "a/(x! e^a)"),
        ("1/(1+x)(2+x)", "(1/(1+x))*(2+x)", "1/((1+x)(2+x))"),
        ("e^-x/theta", "e^(-x)/theta", "e^(-x/theta)"),
        ("a e^-a*x", "e^(-a)*x", "e^(-a*x)"),
        ("e^-λx", "e^(-λ)x", "e^(-λx)"),
        ("e^2x", "e^(2)x", "e^(2x)"),
        ("x^1/2", "x^(1)/2", "x^(1/2)"),
        ("√2π", "√(2)π", "√(2π)"),
        ("ln x/2", "ln(x)/2", "ln(x/2)"),
        ("(x - mu)2", "(x - mu)*2", "(x - mu)^2"),
        ("|a|b|x|", "abs(a)*b*abs(", "abs(a*abs(b)"),
        ("gamma(x)", "gamma*(...)", "Gamma(...)"),
        ("beta(a, beta)", "beta*(...)", "Beta(...)"),
    ],
)
def test_ambiguous_text_shows_both_readings(text, one, other):
    message = refusal(text, "gamma", "beta")
    assert one in message
    assert other in message


def test_a_declared_name_is_a_symbol():
    gamma, beta, phi, e = (sp.Symbol(name, real=True) for name in ("gamma", "beta", "phi", "e"))
    found = read("Gamma(gamma) Beta(a, beta) + phi(1 - x) + β(1 + x) + e", "gamma", "beta", "phi", "e")
    assert found == sp.gamma(gamma) * sp.beta(a, beta) + phi * (1 - x) + beta * (1 + x) + e


@pytest.mark.parametrize(
    ("text", "culprit", "advice"),
    [
        ("x + thetta", "thetta", "Did you mean theta?"),
        ("exp(-ax)", "ax", "a*x"),
        ("expp(x)", "expp", "Did you mean exp?"),
        ("2 * (x + 1", "(", "never closed"),
        ("x + 1)", ")", "closes nothing"),
        ("(x + 1]", "(x + 1]", "( is closed by ]"),
        ("x + * 2", "*", "out of place"),
        ("x +", "+", "ends too soon"),
        ("|x + 1", "|", "abs("),
        ("0,5 * x", ",", "decimals with a point"),
        (r"\frac{1}{x}", "\\", "LaTeX"),
        ("np.exp(x)", ".", "bare names"),
        ("exp(x, 2)", "exp(x, 2)", "takes 1 argument"),
        ("x + 1/0", "0", "divisor is 0"),
        ("x + sqrt(-1)", "sqrt(-1)", "not a real number"),
        ("x > 0", "x > 0", "support="),
        ("Piecewise(x, 1)", "x", "(value, condition)"),
        ("__import__('os')", "_", "name"),
    ],
)
def test_errors_point_at_the_offending_text(text, culprit, advice):
    message = refusal(text)
    _, line, pointer, _ = message.split("\n")
    assert line[pointer.index("^") : len(pointer)] == culprit
    assert advice in message


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("9^9^9", "digits"),
        ("(9^999)^999", "digits"),
        ("9^999 * " * 50 + "1", "digits"),
        ("(2x)^(10^9)", "digits|degree"),
        ("2^(x + 10^9)", "digits"),
        ("exp(10^9 log(9))", "digits"),
        ("e^(10^9 log(9))", "digits"),
        ("exp(exp(exp(exp(9))))", "constant is outside"),
        ("1/999^1e-300", "digits"),
        ("Max(a, 1 + " * 7 + "x" + ")" * 7, "over 6 times"),
        ("Piecewise(" + "(1, x = 1), " * 101 + ")", "1 to 100 arguments"),
        ("1e999999999", "digits"),
        ("1" * 400, "digits"),
        ("(10^9)!", "above 1,000"),
        ("C(10^9, 10^8)", "above 1,000"),
        ("uppergamma(900, x)", "order"),
        ("(x + a + 1)^100000", "degree"),
        ("((x + 1)^5000 + 1)^5000", "degree"),
        ("(x + a + b + 1)^500", "terms"),
        ("(" * 50_000 + "x" + ")" * 50_000, "characters"),
        ("(" * 2_000 + "x" + ")" * 2_000, "nested"),
        ("-" * 5_000 + "x", "nested"),
        ("x^" * 2_000 + "x", "nested"),
        ("x+" * 20_000 + "x", "characters"),
    ],
    ids=lambda value: value[:24],
)
def test_limits(text, limit):
    with pytest.raises(DeclarationError, match=limit):
        read(text)


def test_large_formulas_within_the_limits():
    assert read("+".join(["x"] * 4000)) == 4000 * x
    assert read("C(10^6, x) p^x (1 - p)^(10^6 - x)").has(sp.binomial(10**6, x))
    assert read("500!/x!") == factorial(500) / factorial(x)
