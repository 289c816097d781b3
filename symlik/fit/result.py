"""A fitted model. It holds state and delegates."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from symlik.declare.declaration import Declaration
from symlik.derive.derivation import Derivation
from symlik.errors import DataError
from symlik.fit import questions, summary
from symlik.fit.answers import Interval, Region, Test
from symlik.fit.calibration import Level, Side
from symlik.fit.inference import Inference
from symlik.fit.pointwise import pointwise_log_likelihood
from symlik.fit.targets import Target
from symlik.kernels.data import Sample
from symlik.kernels.likelihood.summary import Summary
from symlik.render.document import Document, Presentable

if TYPE_CHECKING:
    from symlik.fit.fitter import Fitter

Method = TypeVar("Method", bound=Callable[..., Any])


def computes(method: Method) -> Method:
    """For a method that may evaluate the likelihood: no NumPy warning leaks, and the data is as it was."""

    @wraps(method)
    def guarded(fit: Fit, *arguments: Any, **named: Any) -> Any:
        if fit._mark is not None and fit._mark != _fingerprint(fit.source):
            raise DataError("The data was changed after it was fitted. Fit again, or give fit a copy of it.")
        with np.errstate(all="ignore"):
            return method(fit, *arguments, **named)

    return cast(Method, guarded)


def _fingerprint(source: Sample | Summary) -> list[bytes] | None:
    """Large data is not copied, so some of its values are watched."""
    if not isinstance(source, Sample) or source.rows <= COPIED_ROWS:
        return None
    arrays = [*source.columns.values(), *(() if source.weights is None else (source.weights,))]
    return [array[:: len(array) // 61].tobytes() for array in arrays]


COPIED_ROWS = 1 << 16
"""Up to this many rows are copied, so that the caller may reuse the arrays."""


class Fit(Presentable):
    """The maximum of a likelihood, and the relative likelihood around it."""

    def __init__(self, fitter: Fitter, inference: Inference, source: Sample | Summary) -> None:
        self.fitter, self.inference, self.source = fitter, inference, source
        self._mark = _fingerprint(source)

    def __reduce__(self) -> tuple[Any, ...]:
        return _refit, (self.declaration, self.source, self.local)

    @property
    def declaration(self) -> Declaration:
        return self.fitter.declaration

    @property
    def sample(self) -> Sample | None:
        """The checked data, unless the fit was made from a summary."""
        return self.source if isinstance(self.source, Sample) else None

    @property
    def known(self) -> dict[str, float]:
        return dict(self.source.known)

    @property
    def n(self) -> float:
        """The number of observations, or the sum of the weights."""
        return self.source.n

    @property
    def params(self) -> tuple[str, ...]:
        return tuple(param.name for param in self.declaration.params)

    @property
    def estimates(self) -> dict[str, float]:
        return dict(zip(self.params, map(float, self.inference.optimum.estimates), strict=True))

    @property
    def at_edge(self) -> tuple[str, ...]:
        """The parameters whose estimates are on an edge of the support or the parameter space, or infinite."""
        return tuple(self.params[j] for j in self.inference.optimum.at_edge)

    @property
    def local(self) -> bool:
        """Whether this is only the best interior maximum of an unbounded likelihood."""
        return self.inference.optimum.local

    @property
    @computes
    def loglik(self) -> float:
        return float(self.inference.peak[0]) + 0.0

    @property
    @computes
    def covariance(self) -> np.ndarray:
        """The inverse observed information, in the order of `params`. NaN for a parameter at an edge."""
        return self.inference.covariance.copy()

    @property
    def se(self) -> dict[str, float]:
        return dict(zip(self.params, np.sqrt(np.diag(self.covariance)).tolist(), strict=True))

    @property
    def aic(self) -> float:
        return 2 * len(self.params) - 2 * self.loglik

    @property
    def aicc(self) -> float:
        """Infinite unless n exceeds the number of parameters by more than 1."""
        count = len(self.params)
        return self.aic + 2 * count * (count + 1) / (self.n - count - 1) if self.n > count + 1 else math.inf

    @property
    def bic(self) -> float:
        return len(self.params) * math.log(self.n) - 2 * self.loglik

    def target(self, given: Any = None) -> Target:
        return self.fitter.targets[given]

    @computes
    def estimate(self, target: Any = None) -> float:
        """The estimate of a parameter, or of a formula in the parameters."""
        return float(self.inference.estimate(self.target(target)))

    @computes
    def log_likelihood(self, values: Any) -> Any:
        """At `values`, which broadcast. Parameters that are left out are maximised over."""
        return questions.log_likelihood(self.inference, self.fitter.targets, values)

    @computes
    def log_relative_likelihood(self, values: Any) -> Any:
        return questions.log_relative_likelihood(self.inference, self.fitter.targets, values)

    @computes
    def relative_likelihood(self, values: Any) -> Any:
        """L/L(θ̂) at {name or formula: values}, or at a bare array for a model of one parameter."""
        found = np.exp(self.log_relative_likelihood(values))
        return found if found.ndim else float(found)

    @computes
    def pointwise_log_likelihood(self, data: Any = None) -> np.ndarray:
        """Each row's log-density at the estimates, unweighted: of the fitted rows, or of new ones."""
        return pointwise_log_likelihood(self.inference, self.sample, data)

    def _level(
        self, targets: Sequence[Target], cutoff: float | None, confidence: float | None, side: Side = None
    ) -> Level:
        return questions.level_for(self.inference, self.fitter.regularity, targets, cutoff, confidence, side)

    @computes
    def interval(
        self,
        target: Any = None,
        *,
        cutoff: float | None = None,
        confidence: float | None = None,
        side: Side = None,
    ) -> Interval:
        """The profile likelihood interval (lower, upper). By default the cutoff is 14.65%."""
        target = self.target(target)
        return questions.interval(
            self.inference, target, self._level([target], cutoff, confidence, side), side
        )

    @computes
    def region(
        self, target: Any = None, *, cutoff: float | None = None, confidence: float | None = None
    ) -> Region:
        """As `interval`, but the set may have several `pieces`."""
        target = self.target(target)
        return questions.region(self.inference, target, self._level([target], cutoff, confidence))

    @computes
    def test(self, null: Mapping[Any, float]) -> Test:
        """The likelihood-ratio test of {name or formula: value}."""
        return questions.test(self.inference, self.fitter.regularity, self.fitter.targets, null)

    @computes
    def document(
        self, *, cutoff: float | None = None, confidence: float | None = None, targets: Sequence[Any] = ()
    ) -> Document:
        """The printed summary. `targets` are further formulas to give intervals for."""
        return summary.document(self, cutoff, confidence, targets)

    @computes
    def to_dict(
        self, *, cutoff: float | None = None, confidence: float | None = None, targets: Sequence[Any] = ()
    ) -> dict[str, Any]:
        """The summary in plain JSON types. Infinite numbers are "inf" and "-inf", and missing ones None."""
        return summary.as_dict(self, cutoff, confidence, targets)


def _refit(declaration: Declaration, source: Sample | Summary, local: bool) -> Fit:
    from symlik.fit.fitter import Fitter

    return Fitter(Derivation(declaration)).fit_checked(source, local)
