"""Both ends of a parameter's interval around a tame optimum, for one sample or a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symlik.infer import lanes
from symlik.infer.climb import climb
from symlik.infer.ends import MOST_NOISE, Crossing, cross, first_guess
from symlik.infer.lanes import ONE, Lane, Vector
from symlik.infer.objectives import Tethered
from symlik.infer.optimum import Optimum
from symlik.infer.profile import STIFFNESS
from symlik.infer.quadratic import moved
from symlik.infer.surface import Function


class Ends(NamedTuple):
    """The lower end, then the upper."""

    positions: Sequence[Lane]
    points: Sequence[Vector]
    verified: Lane


def newton_interval(optimum: Optimum, position: int, drop: Lane) -> Ends:
    surface, summit = optimum.surface, optimum.summit
    order = [j for j in optimum.free if j != position] + [position]
    level = summit.value - drop
    if position in optimum.held:
        return _from_bound(optimum, order, drop)
    guess = first_guess(surface, summit.theta, summit.expansion, order, drop)
    upper = cross(surface, moved(summit.theta, surface.ranges, order, guess, ONE), order, 1, level, guess[-1])
    # The skewness that the first end showed moves the other end the same way.
    skew = abs(upper.travel[-1]) / guess[-1]
    mild = upper.verified & (skew < 0.3)
    other = lanes.pick_each(
        mild, [a - b for a, b in zip(upper.travel, guess, strict=True)], [-b for b in guess]
    )
    lower = cross(
        surface, moved(summit.theta, surface.ranges, order, other, ONE), order, -1, level, guess[-1], skew
    )
    verified = _stands(optimum, lower, position, -1) & _stands(optimum, upper, position, 1)
    if not surface.single_mode and len(order) > 2:
        # Far from quadratic, the nuisance parameters may have a better branch than the one followed.
        verified = verified & mild & (abs(lower.travel[-1]) < 0.3 * guess[-1])
    return Ends((lower.theta[position], upper.theta[position]), (lower.theta, upper.theta), verified)


def _from_bound(optimum: Optimum, order: Sequence[int], drop: Lane) -> Ends:
    """The estimate is one end. The profile leaves it with a slope, which gives the start for the other."""
    summit, position = optimum.summit, order[-1]
    side = -optimum.held[position]
    inside = summit.theta[position] + side * drop / abs(summit.expansion[2 + position])
    start = lanes.replaced(summit.theta, position, optimum.surface.ranges[position].clamp(inside))
    far = cross(optimum.surface, start, order, side, summit.value - drop, ONE)
    points = (optimum.estimates, far.theta)[::side]
    return Ends([theta[position] for theta in points], points, _stands(optimum, far, position, side))


def function_interval(optimum: Optimum, function: Function, drop: Lane, error: Lane) -> Ends:
    """For a function of the parameters whose standard error is a fair guide to its interval."""
    sides = [_function_end(optimum, function, drop, side * error * np.sqrt(2 * drop)) for side in (-1, 1)]
    positions, points, verified = zip(*sides, strict=True)
    return Ends(positions, points, verified[0] & verified[1])


def _function_end(optimum: Optimum, function: Function, drop: Lane, reach: Lane) -> tuple[Lane, Vector, Lane]:
    """Newton's method on the root of the profile's fall, whose slope is the pull of the tether."""
    surface, top, theta = optimum.surface, optimum.summit.value, optimum.summit.theta
    centre, stiffness = function.value(theta)[0], STIFFNESS / reach**2
    aim = centre + reach
    for _ in range(8):
        tethered = surface.under(Tethered(surface.objective, function, aim, stiffness))
        summit = climb(tethered, theta, optimum.free, limit=30)
        theta = summit.theta
        position, (value, noise) = function.value(theta)[0], surface.objective.value(theta)
        fall, pull = top - value, stiffness * (aim - position)
        step = 2 * (np.sqrt(drop * fall) - fall) / pull
        close = abs(step) < 1e-5 * abs(reach)
        if lanes.every(close | lanes.negate(summit.settled)):
            break
        aim = aim + reach * np.clip(step / reach, -0.4, 1.0)
    ratio = (position - centre) / reach
    verified = close & summit.settled & (ratio > 0.4) & (ratio < 2.5) & (noise < MOST_NOISE)
    for j, bound in optimum.held.items():
        verified = verified & (bound * summit.expansion[2 + j] > 0)
    return position + step, theta, verified & _inside(optimum, theta)


def _inside(optimum: Optimum, theta: Vector) -> Lane:
    """Whether no parameter has run to a bound, beside which other ends of the function may lie."""
    inside = np.True_
    for j in optimum.free:
        span = optimum.surface.ranges[j]
        inside = inside & (
            abs(span.distance(optimum.summit.theta[j], theta[j])) < 5 if span.bounded else True
        )
    return inside


def _stands(optimum: Optimum, crossing: Crossing, position: int, side: int) -> Lane:
    """Whether an end is on its own side, and the parameters held on bounds still belong there."""
    verified = crossing.verified & (side * (crossing.theta[position] - optimum.summit.theta[position]) > 0)
    for j, bound in optimum.held.items():
        if j != position:
            verified = verified & (bound * crossing.gradient[j] > 0)
    return verified


def suits_newton(optimum: Optimum) -> bool:
    return optimum.tame and not optimum.surface.rough and all(optimum.held.values())
