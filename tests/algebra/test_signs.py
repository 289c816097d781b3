import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Max, Rational, S, Symbol, digamma, erf, exp, lambdify, log, sqrt, symbols, trigamma

from symlik.algebra.factoring import factored, vanishes
from symlik.algebra.inequality import Inequality
from symlik.algebra.isolation import isolate
from symlik.algebra.signs import Facts, Sign
from symlik.algebra.statistics import Indicator

p, q, t, k = symbols("p q t k", positive=True)
a, b, x = symbols("a b x", real=True)
count = Symbol("count", integer=True, nonnegative=True)
FACTS = Facts(
    [Inequality(S.One, p + q, True), Inequality(b, a, True), Inequality(x, a, False), Inequality(b, x, False)]
)


@pytest.mark.parametrize(
    ("expr", "sign"),
    [
        (1 - p**2, Sign.POSITIVE),
        (p * q - Rational(1, 4), Sign.NEGATIVE),
        (p + log(1 - p), Sign.NEGATIVE),
        (exp(t) - 1 - t, Sign.POSITIVE),
        (1 - p**k, Sign.POSITIVE),
        (erf(b) - erf(a), Sign.POSITIVE),
        ((x - a) * (b - x), Sign.NONNEGATIVE),
        (log(k) - digamma(k), Sign.POSITIVE),
        (1 - k * trigamma(k), Sign.NEGATIVE),
        (sqrt(a**2 + t) - a, Sign.POSITIVE),
        (log(p) + log(2 - p), Sign.NEGATIVE),
        (Abs(x) + p * x, Sign.NONNEGATIVE),
        (Max(x / 2, -x), Sign.NONNEGATIVE),
        ((count - 1) * Indicator(count > 0), Sign.NONNEGATIVE),
        (p - q, Sign.UNKNOWN),
        (x, Sign.UNKNOWN),
        # Negative only in a sliver that no trial point falls in.
        ((t - 7) ** 2 - Rational(1, 10**12), Sign.UNKNOWN),
        # Increasing on each side of a pole.
        (1 + log(1 + t) + 1 / (10**6 - t), Sign.UNKNOWN),
    ],
    ids=str,
)
def test_signs(expr, sign):
    assert FACTS.sign(expr) is sign


def test_a_closed_edge_is_not_forgotten():
    facts = Facts([Inequality(S.One, p, False)])
    assert facts.sign(1 - p**3) is Sign.NONNEGATIVE


def _combined(parts):
    pairs = st.tuples(parts, parts)
    return st.one_of(
        pairs.map(lambda pair: pair[0] + pair[1]),
        pairs.map(lambda pair: pair[0] - pair[1]),
        pairs.map(lambda pair: pair[0] * pair[1]),
        parts.map(lambda part: part / (1 + t)),
    )


ATOMS = [p, q, t, x - a, b - a, a, S.One, S(2), exp(-t), exp(p), log(1 + t), log(p), sqrt(t), p**t, Abs(x)]
EXPRESSIONS = st.recursive(st.sampled_from(ATOMS), _combined, max_leaves=6)
SHARES = st.floats(0.001, 0.999)
POINTS = st.tuples(SHARES, SHARES, st.floats(-6, 4), st.floats(-9, 9), st.floats(0.01, 9), st.floats(0, 1))


def _value(expr, point):
    with mpmath.workdps(50):
        first, second, size, low, width, share = map(mpmath.mpf, point)
        values = (first, second * (1 - first), mpmath.exp(size), low, low + width, low + share * width)
        return lambdify((p, q, t, a, b, x), expr, "mpmath")(*values)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(EXPRESSIONS, st.lists(POINTS, min_size=4, max_size=4))
def test_no_point_contradicts_a_proved_sign_or_a_factorisation(expr, points):
    possible = FACTS.sign(expr).value
    for point in points:
        value = _value(expr, point)
        assert abs(value) < 1e-30 or mpmath.sign(value) in possible
        assert abs(_value(factored(expr), point) - value) < 1e-25 * (1 + abs(value))


def test_powers_of_one_base_cancel():
    assert vanishes(exp(-t) / (1 - exp(-t)) - 1 / (exp(t) - 1))
    assert vanishes(p ** (k - 1) * (p + 1) - p**k - p**k / p)
    assert not vanishes(sqrt(a**2) - a)


def test_isolating_keeps_the_direction_and_the_domain():
    found = isolate(1 / p - 1, t, p, Facts())
    assert (found.value, found.direction, found.requires) == (1 / (t + 1), -1, ())
    assert isolate(exp(a), b, a, Facts()).requires == (Inequality(b, S.Zero, True),)
    assert isolate(a**2, t, a, Facts()) is None
