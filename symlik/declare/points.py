"""Values of the parameters, constants and covariates that meet the constraints."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from random import Random
from typing import Any

from sympy import Expr, Rational, S, Symbol

from symlik.algebra.inequality import Inequality
from symlik.declare.declaration import Declaration
from symlik.declare.support import linear_parts
from symlik.errors import DeclarationError

Point = dict[Symbol, Rational]

# Moderate, and none of them a value such as 1 or 1/2 at which a wrong formula is right by chance.
STEPS = tuple(Rational(tenths, 10) for tenths in (17, 7, 23, 13, 34, 6, 28, 9, 19, 42, 12))
SHARES = tuple(Rational(hundredths, 100) for hundredths in (35, 70, 20, 55, 85, 30, 65, 15, 45, 80, 60))
ATTEMPTS = 600
# After this many failures the steps range over orders of magnitude, and the symbols change order.
MODERATE_ATTEMPTS = 25


def feasible_points(declaration: Declaration, count: int) -> list[Point]:
    """Always the same points, inside the constraints. Fewer than `count` only if no more are found.

    A name that may be negative is so at one of the first two points.
    """
    found = (_point(_unknowns(declaration), declaration.constraints, number) for number in range(count))
    return [dict(point) for point in takewhile(lambda point: point is not None, found) if point is not None]


def require_feasible(declaration: Declaration) -> None:
    if not feasible_points(declaration, 1):
        listed = ", ".join(str(constraint.relation()) for constraint in declaration.constraints)
        raise DeclarationError(
            f"No values were found that meet all of {listed}. Check the direction of each."
        )


def outlying_points(declaration: Declaration) -> list[Point]:
    """Two points nearer the ends of the constraints, where a constraint that is too loose shows."""
    found = (_point(_unknowns(declaration), declaration.constraints, number, True) for number in (2, 3))
    return [dict(point) for point in found if point is not None]


def describe(values: Mapping[Symbol, Any], lead: str = " at") -> str:
    """A point as messages give it: " at a = 1.7, x = 2", or nothing for a model with no names."""
    listed = ", ".join(f"{symbol} = {float(value):.6g}" for symbol, value in values.items())
    return f"{lead} {listed}" if values else ""


def _unknowns(declaration: Declaration) -> tuple[Symbol, ...]:
    return (*declaration.params, *declaration.known, *declaration.covariates)


@lru_cache(maxsize=512)
def _point(
    symbols: tuple[Symbol, ...], constraints: tuple[Inequality, ...], number: int, outlying: bool = False
) -> Point | None:
    random = Random(number)
    order = list(symbols)
    gaps = [(constraint, constraint.gap, constraint.symbols) for constraint in constraints]
    for attempt in range(ATTEMPTS // (1 + len(symbols))):
        point: Point = {}
        for position, symbol in enumerate(order):
            due = [(c, gap) for c, gap, names in gaps if symbol in names and names <= {symbol, *point}]
            due = [(c, gap.xreplace(point)) for c, gap in due if c.when.xreplace(point) is not S.false]
            turn = random.randrange(10**4) if attempt else number + position * (3 + number // 2)
            step, share = STEPS[turn % len(STEPS)], SHARES[turn % len(SHARES)]
            if attempt:
                share += Rational(random.randint(-4, 4), 100)
            if outlying:
                step, share = (step / 7, share / 30) if turn % 2 else (step * 4, 1 - share / 30)
            if attempt > MODERATE_ATTEMPTS:
                step *= Rational(10) ** random.randint(-3, 3)
            point[symbol] = _choose(symbol, [gap for _, gap in due], step * (-1) ** turn, share)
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


def _choose(symbol: Symbol, gaps: Sequence[Expr], step: Rational, share: Rational) -> Rational:
    """A `share` of the way between two bounds, a `step` away from one, or a signed step from 0."""
    low, high = _range_of(symbol, gaps)
    size = abs(step)
    if symbol.is_integer:
        size = S(math.ceil(2 * size))
        low, high = low and S(math.ceil(low)), high and S(math.floor(high))
    if low is not None and high is not None:
        return low + (math.floor((high - low + 1) * share) if symbol.is_integer else (high - low) * share)
    if low is not None:
        return low + size
    if high is not None:
        return high - size
    return (size if symbol.is_integer else size / 2) * (1 if step > 0 else -1)
