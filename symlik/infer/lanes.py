"""One code path for one problem or many.

A `Lane` is a NumPy scalar, or an array with an entry for each problem. Vectors and matrices are
lists of lanes. A single fit so pays for scalar arithmetic only, and a batch is fully vectorised.
Callers silence NumPy's floating-point warnings: NaN and infinity are ordinary values here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

Lane: TypeAlias = Any
Vector: TypeAlias = list[Lane]
EPSILON = float(np.finfo(float).eps)
INFINITY = np.float64("inf")
ZERO, ONE = np.float64(0), np.float64(1)


def pick(condition: Lane, yes: Lane, no: Lane) -> Lane:
    if type(condition) is ndarray:
        return np.where(condition, yes, no)
    return yes if condition else no


def pick_each(condition: Lane, yes: Vector, no: Vector) -> Vector:
    if type(condition) is not ndarray:
        return yes if condition else no
    return yes if condition.all() else [np.where(condition, a, b) for a, b in zip(yes, no, strict=True)]


def larger(a: Lane, b: Lane) -> Lane:
    """A NaN in `a` is kept."""
    if type(a) is ndarray or type(b) is ndarray:
        return np.maximum(a, b)
    return b if b > a else a


def smaller(a: Lane, b: Lane) -> Lane:
    if type(a) is ndarray or type(b) is ndarray:
        return np.minimum(a, b)
    return b if b < a else a


def negate(condition: Lane) -> Lane:
    return condition ^ np.True_


def every(condition: Lane) -> bool:
    return bool(condition.all() if type(condition) is ndarray else condition)


def some(condition: Lane) -> bool:
    return bool(condition.any() if type(condition) is ndarray else condition)


def take(vector: Sequence[Lane], lanes: Any) -> Vector:
    """Some lanes of a vector. An entry that all lanes share stays as it is."""
    return [entry[lanes] if type(entry) is ndarray else entry for entry in vector]


def spread(vector: Sequence[Lane]) -> Vector:
    """Fresh arrays of one length, if any entry is an array."""
    shape = np.broadcast(*vector).shape
    return [np.full(shape, entry, float) if shape else np.float64(entry) for entry in vector]


def stack(vectors: Sequence[Sequence[Lane]]) -> Vector:
    """Single vectors as the lanes of one."""
    return list(np.array(vectors, float).T.copy())


def replaced(vector: Sequence[Lane], position: int, entry: Lane) -> Vector:
    changed = [*vector[:position], entry, *vector[position + 1 :]]
    return spread(changed) if type(entry) is ndarray else changed


class Divisible(Protocol):
    def take(self, lanes: Any) -> Self: ...


Problem = TypeVar("Problem", bound=Divisible)


def iterate(
    advance: Callable[[Problem, Vector], tuple[Vector, Lane]], problem: Problem, state: Vector, limit: int
) -> Vector:
    """Apply `advance`, which also says which lanes are done, until all are. Done lanes cost nothing more."""
    if type(state[0]) is not ndarray:
        for _ in range(limit):
            state, done = advance(problem, state)
            if done:
                break
        return state
    active = np.arange(len(state[0]))
    final: Vector = []
    for remaining in reversed(range(limit)):
        state, done = advance(problem, state)
        done = np.broadcast_to(done | (remaining == 0), active.shape)
        if not done.any():
            continue
        final = final or [np.empty(len(active), np.result_type(entry)) for entry in state]
        leaving, staying = np.flatnonzero(done), np.flatnonzero(~done)
        places = active[leaving]
        for column, entry in zip(final, take(state, leaving), strict=True):
            column[places] = entry
        if not len(staying):
            break
        active, state, problem = active[staying], take(state, staying), problem.take(staying)
    return final
