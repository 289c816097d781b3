"""An end of a profile interval by Newton's method (Venzon and Moolgavkar, 1988).

Each round maximises the local quadratic model over the nuisance parameters and steps to where
that profile meets the level, so the end converges cubically. It vouches only for tame problems:
a lane that is not `verified` goes to the bracketing in walk.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symlik.infer import lanes
from symlik.infer.lanes import INFINITY, ONE, ZERO, Lane, Vector, larger, pick, smaller
from symlik.infer.quadratic import Quadratic, moved
from symlik.infer.surface import Surface

MOST_ROUNDS = 16
SMOOTH_TOLERANCE, KINKED_TOLERANCE = 3e-3, 1e-8
"""The last correction, relative to the half-width. In a smooth problem the error left is its cube."""
MOST_NOISE = 2e-7


class Crossing(NamedTuple):
    theta: Vector
    verified: Lane
    travel: Vector
    """The sum of the corrections, in unbounded coordinates."""
    gradient: Vector


def first_guess(
    surface: Surface, theta: Vector, expansion: Vector, order: Sequence[int], drop: float
) -> Vector:
    """The step to the upper end of the last parameter in `order`, were the log-likelihood quadratic."""
    model = Quadratic(expansion, theta, surface.ranges, order)
    model.eliminate(len(order) - 1)
    return model.step([np.sqrt(2 * drop / model.bend[-1][-1])])


def cross(
    surface: Surface, start: Vector, order: Sequence[int], side: int, level: Lane, width: Lane
) -> Crossing:
    """Where the profile of the last parameter in `order` falls to `level`, going towards `side`.

    `width` is a guess at the distance from the maximum, in that parameter's unbounded coordinate.
    """
    size, count = len(start), len(order)
    tolerance = KINKED_TOLERANCE if surface.kinks else SMOOTH_TOLERANCE

    def advance(surface: Surface, state: Vector) -> tuple[Vector, Lane]:
        theta, last, travel = state[:size], state[size : size + count], state[size + count : size + 2 * count]
        level, width = state[-3:-1]
        expansion = surface.objective.expand(theta)
        model = Quadratic(expansion, theta, surface.ranges, order)
        model.eliminate(count - 1)
        excess, fall = expansion[0] + 0.5 * model.decrement - level, -side * model.slope[-1]
        root = fall + np.sqrt(larger(fall * fall + 2 * model.bend[-1][-1] * excess, 0.25 * fall * fall))
        outward = pick(root > 0, smaller(larger(2 * excess / root, -0.6 * width), width), width)
        step = model.step([side * outward])
        verified = (abs(outward) < tolerance * width) & (model.decrement < tolerance * tolerance)
        verified = verified & model.definite & (fall * width > 1e-2) & (expansion[1] < MOST_NOISE)
        # From a point that is undefined, or far off the ridge, go half of the way back.
        usable = (abs(excess) < INFINITY) & (model.decrement < 50) & (model.log_length(step) < 8)
        if not lanes.every(usable):
            step = lanes.pick_each(usable, step, [-0.5 * part for part in last])
        last = step if lanes.every(usable) else lanes.pick_each(usable, step, [-part for part in step])
        travel = [total + part for total, part in zip(travel, step, strict=True)]
        theta = moved(theta, surface.ranges, order, step, ONE)
        verified = verified & usable
        return [*theta, *last, *travel, *expansion[2 : 2 + size], level, width, verified], verified

    backward = [*[ZERO] * (count - 1), side * width]
    state = [*start, *backward, *[ZERO] * (count + size), level, width, np.False_]
    state = lanes.iterate(advance, surface, state, MOST_ROUNDS)
    return Crossing(
        state[:size], state[-1], state[size + count : size + 2 * count], state[size + 2 * count : -3]
    )
