"""Integrals of rational functions of a sine and a cosine over one period."""

from __future__ import annotations

from sympy import Add, Dummy, Expr, Mul, Poly, S, Symbol, apart, binomial, cos, pi, sin, sqrt

from symlik.algebra.factoring import factors_of
from symlik.algebra.signs import Facts

_COSINE, _SINE, _LEVEL = Dummy("c"), Dummy("s"), Dummy("a")


def over_a_period(integrand: Expr, x: Symbol, facts: Facts) -> Expr | None:
    """Partial fractions in the cosine, once what is odd in the sine has been dropped."""
    angles = {call.args[0] for call in integrand.atoms(sin, cos) if call.has(x)}
    if len(angles) != 1 or abs((angle := angles.pop()).diff(x)) != 1:
        return None
    for first, second in ((cos, sin), (sin, cos)):
        rational = integrand.xreplace({first(angle): _COSINE, second(angle): _SINE})
        top, bottom = rational.together().as_numer_denom()
        if not (rational.has(x) or bottom.has(_SINE)) and rational.is_rational_function(_COSINE, _SINE):
            even = Add(
                *(c * (1 - _COSINE**2) ** (k // 2) for (k,), c in Poly(top, _SINE).terms() if k % 2 == 0)
            )
            totals = [_mean(term, facts) for term in Add.make_args(apart(even / bottom, _COSINE))]
            return None if None in totals else 2 * pi * Add(*totals)
    return None


def _mean(term: Expr, facts: Facts) -> Expr | None:
    """1/(a + b·cos x) has the mean 1/√(a² − b²), and its powers follow by differentiating in a."""
    scale, varying = term.as_independent(_COSINE, as_Add=False)
    if varying.is_polynomial(_COSINE):
        powers = ((k, c) for (k,), c in Poly(varying, _COSINE).terms() if k % 2 == 0)
        return scale * Add(*(c * binomial(k, k // 2) / 2**k for k, c in powers))
    base, power = varying.as_base_exp()
    if not base.is_polynomial(_COSINE) or len(line := Poly(base, _COSINE).all_coeffs()) != 2:
        return None
    (b, a), side = line, facts.sign(line[1]).direction
    root, mean = _root(a**2 - b**2, facts), 1 / sqrt(_LEVEL**2 - b**2)
    if not side or root is None:
        return None
    for order in range(1, -power):
        mean = -mean.diff(_LEVEL) / order
    radical = Dummy(positive=True)
    mean = mean.xreplace({_LEVEL**2 - b**2: radical**2}).xreplace({_LEVEL: side * a, radical: root})
    return scale * S(side) ** power * mean


def _root(square: Expr, facts: Facts) -> Expr | None:
    number, factors = factors_of(square)
    sides = [facts.sign(factor).direction for factor, _ in factors]
    if not facts.nonnegative(square):
        return None
    if all(sides) and all(power % 2 == 0 for _, power in factors):
        halves = ((side * f) ** (power // 2) for side, (f, power) in zip(sides, factors, strict=True))
        return sqrt(number) * Mul(*halves)
    return sqrt(square)
