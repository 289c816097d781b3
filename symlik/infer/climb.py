"""Safeguarded Newton ascent to the nearest maximum of a smooth objective."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from symlik.infer import lanes
from symlik.infer.lanes import EPSILON, INFINITY, ONE, ZERO, Lane, Vector, larger, negate, pick, smaller
from symlik.infer.quadratic import LONGEST_LOG_STEP, Quadratic, moved
from symlik.infer.surface import Surface

SHARP = 1e-9
"""The squared length, in standard errors, of a last step that is taken without being checked."""
LEVEL = 1e-12
"""The promised gain at which a slow approach to a supremum is given up."""
MOST_REFUSALS = 40
MOST_NOISE = 1e-2


class Summit(NamedTuple):
    theta: Vector
    value: Lane
    """-inf where the start was not feasible."""
    settled: Lane
    """No gain is left: this is a maximum, or as good as a supremum that is only approached."""
    sharp: Lane
    """A strict interior maximum, to which Newton's method converged quadratically."""
    expansion: Vector
    """Taken within the last step of `theta`."""

    @property
    def noise(self) -> Lane:
        return self.expansion[1]

    def take(self, which: Any) -> Summit:
        flags = lanes.take((self.value, self.settled, self.sharp), which)
        return Summit(lanes.take(self.theta, which), *flags, lanes.take(self.expansion, which))  # type: ignore[call-arg]

    def or_else(self, condition: Lane, other: Summit) -> Summit:
        """This summit where the condition holds, and the other elsewhere."""
        value, settled, sharp = lanes.pick_each(condition, list(self[1:4]), list(other[1:4]))
        theta = lanes.pick_each(condition, self.theta, other.theta)
        return Summit(
            theta, value, settled, sharp, lanes.pick_each(condition, self.expansion, other.expansion)
        )


def standing(surface: Surface, theta: Vector) -> Summit:
    """A point taken as it is."""
    expansion = surface.objective.expand(theta)
    feasible = expansion[0] > -INFINITY
    return Summit(theta, pick(feasible, expansion[0], -INFINITY), feasible, feasible, expansion)


def climb(surface: Surface, theta: Vector, free: Sequence[int], limit: int = 250) -> Summit:
    """Maximise over the `free` parameters, from `theta`. Each round evaluates the objective once."""
    if not free:
        return standing(surface, theta)
    size, count = len(theta), len(free)
    theta = [surface.ranges[j].clamp(entry) if j in free else entry for j, entry in enumerate(theta)]
    first, width = size + count, 2 + size + size * (size + 1) // 2

    def advance(surface: Surface, state: Vector) -> tuple[Vector, Lane]:
        promise, length, refusals = state[-6], state[-2], state[-1]
        trial = moved(state[:size], surface.ranges, free, state[size:first], length)
        expansion = surface.objective.expand(trial)
        proposal = _proposal(surface, trial, free, expansion, promise)
        gain = expansion[0] - state[first]
        better = (gain >= 1e-4 * length * promise - 2 * expansion[1]) & (proposal[-4] < INFINITY)
        accepted = [*trial, *proposal, smaller(3 * length, ONE), refusals]
        if lanes.every(better):
            return accepted, accepted[-3]
        # The peak of the parabola through the two values, within limits.
        shrink = 0.5 * promise * length / (promise * length - gain)
        length = length * pick(shrink > 0.1, smaller(shrink, 0.5), pick(gain > -INFINITY, 0.1, 0.3))
        stuck = (refusals >= MOST_REFUSALS) | (length < 1e-14) | (state[first] == -INFINITY)
        stuck = stuck | (promise < LEVEL + state[first + 1])
        state = lanes.pick_each(better, accepted, [*state[:-3], stuck, length, refusals + 1])
        return state, state[-3]

    nowhere = [-INFINITY, *[ZERO] * (width - 1)]
    start = [*theta, *[ZERO] * count, *nowhere, ZERO, np.False_, np.False_, np.False_, ONE, ZERO]
    state = lanes.iterate(advance, surface, start, limit)
    expansion, (promise, settled, sharp) = state[first : first + width], state[-6:-3]
    theta = state[:size]
    theta = lanes.pick_each(sharp, moved(theta, surface.ranges, free, state[size:first], ONE), theta)
    return Summit(theta, expansion[0] + pick(sharp, 0.5 * promise, ZERO), settled, sharp, expansion)


def _proposal(
    surface: Surface, theta: Vector, free: Sequence[int], expansion: Vector, before: Lane
) -> Vector:
    """[step..., expansion..., promised gain, settled, sharp, done]"""
    model = Quadratic(expansion, theta, surface.ranges, free)
    model.eliminate(len(free))
    step = model.step()
    longest = model.log_length(step)
    if not lanes.every(longest <= 2 * LONGEST_LOG_STEP):
        cut = 2 * LONGEST_LOG_STEP / larger(longest, 2 * LONGEST_LOG_STEP)
        step = [part * cut for part in step]
    grain = 0.0  # The gain that lies between neighbouring floating-point numbers.
    for j in free:
        grain = grain + abs(expansion[2 + j] * theta[j])
    promise, noise = larger(model.decrement - 2 * EPSILON * grain, ZERO), expansion[1]
    sharp = model.definite & (promise < SHARP) & (promise < 1e-2 * before) & (longest < 1e-3)
    settled = sharp | (promise < 1e-9 + noise)
    level = (promise < LEVEL + 1e-3 * noise) & negate(model.escaping)
    return [*step, *expansion, promise, settled, sharp, sharp | level | (noise > MOST_NOISE)]
