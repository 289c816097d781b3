"""A double-exponential rule (Takahasi and Mori 1974), whose nodes crowd towards each cut at every scale."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

STEP = 1 / 64
_T = np.arange(-416, 416) * STEP
_DISTANCE = np.exp(np.pi / 2 * np.sinh(_T))
_WEIGHT = _DISTANCE * np.pi / 2 * np.cosh(_T) * STEP
# Whole numbers this near a cut are summed one by one.
WINDOW = 400
# Beyond this, ratios of gamma functions lose their digits, and so does the distance to a cut.
FARTHEST = 1e12


class Rule(NamedTuple):
    x: np.ndarray
    weights: np.ndarray
    """0 at a node that floating point cannot tell from a cut."""
    pieces: int
    """The nodes come piece by piece. Any after those are whole numbers of weight 1."""

    def by_piece(self, values: np.ndarray) -> np.ndarray:
        return values[: self.pieces * len(_T)].reshape(self.pieces, -1)


def rule_over(cuts: set[float], discrete: bool) -> Rule:
    """Nodes and weights for the whole line."""
    places = sorted(cut for cut in cuts if np.isfinite(cut))
    counted, pieces = _windows(places) if discrete else (np.empty(0), pairwise([-np.inf, *places, np.inf]))
    # The two infinite pieces take their unit of length from their neighbours.
    widths = np.diff(places) if len(places) > 1 else np.ones(1)
    units = np.maximum(widths[[0, -1]], WINDOW if discrete else 0)
    x, weights = zip(*(_piece(*piece, units, discrete) for piece in pieces), strict=True)
    return Rule(np.concatenate([*x, counted]), np.concatenate([*weights, np.ones(len(counted))]), len(x))


def _windows(cuts: list[float]) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """The whole numbers near the cuts, and the stretches between them."""
    centres = np.round(np.clip(cuts, -FARTHEST, FARTHEST))
    counted = np.unique(np.add.outer(centres, np.arange(-WINDOW, WINDOW + 1)))
    ends = np.concatenate([[-np.inf], counted, [np.inf]])
    return counted, [(ends[k] + 0.5, ends[k + 1] - 0.5) for k in np.flatnonzero(np.diff(ends) > 1)]


def _piece(low: float, high: float, units: np.ndarray, discrete: bool) -> tuple[np.ndarray, np.ndarray]:
    if np.isinf(low):
        x, weights = high - units[0] * _DISTANCE[::-1], units[0] * _WEIGHT[::-1]
    elif np.isinf(high):
        x, weights = low + units[1] * _DISTANCE, units[1] * _WEIGHT
    else:
        width = high - low
        x = np.where(_T < 0, low + width / (1 + 1 / _DISTANCE), high - width / (1 + _DISTANCE))
        weights = width * (_WEIGHT / (1 + _DISTANCE) / (1 + _DISTANCE))
    usable = (low < x) & (x < high)
    if discrete:  # A sum is the integral of a step function.
        x, usable = np.round(x), usable & (np.abs(x) < FARTHEST)
    return x, np.where(usable, weights, 0.0)


def coarse_totals(shares: np.ndarray) -> np.ndarray:
    """One piece's total by four interleaved rules, each far coarser than the whole."""
    return 4 * np.nan_to_num(shares).reshape(-1, 4).sum(axis=0)


def error_of(shares: np.ndarray) -> float:
    """The spread of the coarse totals, and what holes in the integrand might hold."""
    valid = np.flatnonzero(~np.isnan(shares))
    if not len(valid):
        return 0.0
    holes = np.flatnonzero(np.diff(valid) > 1)
    around_holes = np.abs(shares[valid[holes]]) + np.abs(shares[valid[holes + 1]])
    spread = np.ptp(coarse_totals(shares))
    return float(np.nan_to_num(spread + around_holes @ np.diff(valid)[holes], nan=np.inf, posinf=np.inf))


def mass_beyond(shares: np.ndarray) -> float:
    """Once the terms fall, what lies past the last one is about that term over a unit of the rule's axis."""
    sizes = np.abs(shares[~np.isnan(shares)])
    if len(sizes) < 20:
        return np.inf
    ends = ((sizes[0], sizes[16]), (sizes[-1], sizes[-17]))
    return float(sum(last / STEP if last <= inner / 2 else np.inf for last, inner in ends))
