"""Find a likelihood's maximum by the shortest way that can be trusted, or say why there is none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from symlik.derive.derivation import Derivation
from symlik.errors import DataError, NoMaximumError, NotIdentifiedError
from symlik.fit.likelihood import Likelihood
from symlik.infer import lanes, search
from symlik.infer.lanes import EPSILON, Lane, Vector
from symlik.infer.limits import Unidentified
from symlik.infer.optimum import Optimum, from_formula, from_one_climb, is_simple
from symlik.infer.unbounded import Unbounded
from symlik.kernels.data import Sample
from symlik.kernels.evaluate import Evaluator

FORMULA_ROWS = 20_000
"""With more, Newton steps on the sufficient statistics beat a second pass over the data."""
LOCAL_REMEDY = "Constrain the parameters, or pass local=True for the best interior maximum."


class Solver:
    """What the algebra found out about one model's maximum, put to use."""

    def __init__(self, derivation: Derivation) -> None:
        self._declaration, self.mle = derivation.declaration, derivation.mle
        self.estimators = [self.mle[param.name] for param in self._declaration.params]
        self.single_mode = self.mle.single_mode
        self.proved = all(estimator.proved and estimator.expr is not None for estimator in self.estimators)
        self._boundaries = [j for j, e in enumerate(self.estimators) if e.kind == "boundary" and e.proved]
        self._denial = next((e for e in self.estimators if e.kind in ("unbounded", "unidentified")), None)

    @cached_property
    def _formulas(self) -> Evaluator | None:
        exprs = [estimator.expr for estimator in self.estimators]
        if any(expr is None or expr.has(*self._declaration.params) for expr in exprs):
            return None
        return Evaluator(self._declaration, exprs)

    def maximise(
        self, likelihood: Likelihood, sample: Sample | None, local: bool, hints: Sequence[Vector] = ()
    ) -> Optimum:
        """`hints` are further starts for the global search, if one is needed."""
        _check_ranges(likelihood)
        if self._denial is None:
            optimum, trusted = self.shortcut(likelihood, sample)
            if optimum and trusted:
                return optimum
        elif self._denial.kind == "unidentified":
            raise NotIdentifiedError(
                f"{self._denial.reason} Fix one of them, or make the combination a parameter."
            )
        elif not local:
            raise NoMaximumError(f"The likelihood has no maximum. {self._denial.reason} {LOCAL_REMEDY}")
        with explained(likelihood, local):
            if self._denial:
                return search.best_interior(likelihood, hints)
            if optimum and np.isfinite(optimum.summit.theta).all():
                hints = [*hints, optimum.summit.theta]
            return search.search(likelihood, hints, local)

    def shortcut(self, likelihood: Likelihood, sample: Sample | None) -> tuple[Optimum | None, Lane]:
        """An optimum found without a global search, and whether it can be trusted. It takes batches."""
        surface, optimum = likelihood.surface, None
        if self._denial:
            return None, False
        worthwhile = sample is not None and (sample.rows <= FORMULA_ROWS or surface.rough or surface.batch)
        if worthwhile and self._formulas:
            optimum, trusted = from_formula(likelihood, self._estimates(likelihood, sample))
            if self.proved and lanes.some(trusted):
                return optimum, trusted
        simple = is_simple(likelihood, likelihood.n)
        if not lanes.some(simple):
            return optimum, False
        optimum, trusted = from_one_climb(likelihood, [j for j in self._boundaries if j in surface.moving])
        return optimum, trusted & simple

    def _estimates(self, likelihood: Likelihood, sample: Sample | None) -> Vector:
        assert self._formulas is not None
        surface = likelihood.surface
        estimates = [entry[()] for entry in self._formulas(sample, {})]
        for j in surface.moving:
            # The formula and the bound are the same number, rounded in two ways.
            for bound in (surface.ranges[j].low, surface.ranges[j].high):
                if bound is not None:
                    estimates[j] = lanes.pick(
                        abs(estimates[j] - bound) <= 4 * EPSILON * abs(bound), bound, estimates[j]
                    )
        return [np.full(surface.batch, entry) for entry in estimates] if surface.batch else estimates


def _check_ranges(likelihood: Likelihood) -> None:
    for j in likelihood.surface.moving:
        span, name = likelihood.surface.ranges[j], likelihood.model.params[j].name
        if span.limit(-1) > span.limit(1):
            raise DataError(
                f"No value of {name} puts every observation in the support: it would have to be at least "
                f"{span.low:.15g} and at most {span.high:.15g}. Check the extreme observations, or choose another model."
            )


@contextmanager
def explained(likelihood: Likelihood, local: bool = False) -> Iterator[None]:
    """Turn what inference says of positions into errors that name the parameters."""
    names = [param.name for param in likelihood.model.params]
    try:
        yield
    except Unbounded as found:
        if found.position is None:
            message = "The likelihood is unbounded and has no interior maximum. Constrain the parameters."
            raise NoMaximumError(message) from None
        motion = f"{'rises' if found.side > 0 else 'falls'} to {found.limit:.15g}".replace("inf", "infinity")
        raise NoMaximumError(
            f"The likelihood has no maximum: it grows without bound as {names[found.position]} {motion}. "
            f"{_cause(likelihood)}{LOCAL_REMEDY}"
        ) from None
    except Unidentified as found:
        raise NotIdentifiedError(
            f"This data cannot tell different values of {listed([names[j] for j in found.positions])} apart: "
            "the likelihood is the same along a whole curve. Fix a parameter, drop a redundant covariate, or add data."
        ) from None
    except search.Infeasible:
        raise DataError(
            "The likelihood of this data is zero, or undefined, at every parameter value that was tried. "
            "Check for observations that the model cannot produce, such as one on the edge of the support."
        ) from None


def _cause(likelihood: Likelihood) -> str:
    least, *_, greatest = likelihood.landmarks[0]
    if likelihood.n == 1:
        return "There is only one observation. "
    return "The observations are all equal. " if least == greatest and likelihood.n <= 256 else ""


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
