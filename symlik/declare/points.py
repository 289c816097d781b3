"""Values of the parameters, constants and covariates that meet the constraints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from sympy import Expr, Rational, S, Symbol

from symlik.algebra.inequality import Inequality
from symlik.declare.declaration import Declaration
from symlik.declare.support import linear_parts

Point = dict[Symbol, Rational]

# Moderate, and none of them a value such as 1 or 1/2 at which a wrong formula is right by chance.
STEPS = tuple(Rational(tenths, 10) for tenths in (17, 7, 23, 13, 34, 6, 28, 9, 19, 42, 12))
SHARES = tuple(Rational(hundredths, 100) for hundredths in (35, 70, 20, 55, 85, 30, 65, 15, 45, 80, 60))
ATTEMPTS = 300
# After this many failures the steps range over orders of magnitude, and the symbols change order.
MODERATE_ATTEMPTS = 25


def feasible_points(declaration: Declaration, count: int) -> list[Point]:
    """Always the same points, inside the constraints. Fewer than `count` only if no more are found.

    A name that may be negative is so at one of the first two points.
    """
    symbols = (*declaration.params, *declaration.known, *declaration.covariates)
    points = []
    for number in range(count):
        point = _point(symbols, declaration.constraints, number)
        if point is None:
            break
        points.append(dict(point))
    return points


@lru_cache(maxsize=512)
def _point(symbols: tuple[Symbol, ...], constraints: tuple[Inequality, ...], number: int) -> Point | None:
    random = Random(number)
    order = list(symbols)
    gaps = [(constraint, constraint.gap, constraint.symbols) for constraint in constraints]
    for attempt in range(ATTEMPTS):
        point: Point = {}
        for position, symbol in enumerate(order):
            due = [(c, gap) for c, gap, names in gaps if symbol in names and names <= {symbol, *point}]
            due = [(c, gap.xreplace(point)) for c, gap in due if c.when.xreplace(point) is not S.false]
            turn = random.randrange(10**4) if attempt else number + 3 * position
            scale = Rational(10) ** random.randint(-3, 3) if attempt > MODERATE_ATTEMPTS else S.One
            point[symbol] = _choose(symbol, *_range_of(symbol, [gap for _, gap in due]), turn, scale)
            if not all(_holds(gap.xreplace(point), c.strict) for c, gap in due):
                break
        else:
            return {symbol: point[symbol] for symbol in symbols}
        if attempt > MODERATE_ATTEMPTS:
            random.shuffle(order)
    return None


def _holds(gap: Expr, strict: bool) -> bool:
    gap = S(gap)
    return bool(gap.is_positive if strict else gap.is_nonnegative)


def _range_of(symbol: Symbol, gaps: Sequence[Expr]) -> tuple[Rational | None, Rational | None]:
    """The bounds that the linear constraints give. The others are met by trial."""
    lows = [S.Zero] if symbol.is_nonnegative else []
    highs = [S.Zero] if symbol.is_nonpositive else []
    for slope, intercept in filter(None, (linear_parts(gap, symbol) for gap in gaps)):
        root = -intercept / slope
        if root.is_real and root.is_number:
            (lows if slope > 0 else highs).append(root if root.is_Rational else Rational(str(root.evalf(4))))
    return max(lows, default=None), min(highs, default=None)


def _choose(
    symbol: Symbol, low: Rational | None, high: Rational | None, turn: int, scale: Rational
) -> Rational:
    step = STEPS[turn % len(STEPS)] * scale
    if symbol.is_integer:
        step = S(math.ceil(2 * step))
        low, high = low and S(math.ceil(low)), high and S(math.floor(high))
    if low is not None and high is not None:
        if symbol.is_integer:
            return low + (turn if high - low < 3 else step) % max(1, high - low + 1)
        return low + (high - low) * SHARES[turn % len(SHARES)]
    if low is not None:
        return low + step
    if high is not None:
        return high - step
    return (step if symbol.is_integer else step / 2) * (-1) ** turn
