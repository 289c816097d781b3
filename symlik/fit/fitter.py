"""The numerical side of one model. It compiles on first use, and may be shared between threads."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from symlik.derive.derivation import Derivation
from symlik.errors import DataError, DeclarationError, NoClosedFormError
from symlik.fit.batches import read_samples
from symlik.fit.inference import Inference
from symlik.fit.likelihood import Likelihood
from symlik.fit.many import Fits
from symlik.fit.regularity import Regularity
from symlik.fit.result import COPIED_ROWS, Fit
from symlik.fit.solver import Solver
from symlik.fit.targets import Targets
from symlik.kernels.data import Sample, read_known, read_sample
from symlik.kernels.likelihood.compiled import CompiledModel
from symlik.kernels.likelihood.summary import Summary
from symlik.kernels.likelihood.table import Block, Table

if TYPE_CHECKING:
    from symlik.kernels.sampling import Sampler


class Fitter:
    def __init__(self, derivation: Derivation) -> None:
        self.derivation, self.declaration = derivation, derivation.declaration
        self.targets = Targets(self.declaration)

    @cached_property
    def model(self) -> CompiledModel:
        if not self.declaration.params:
            raise DeclarationError(
                "This model has no parameter, so there is nothing to fit. Declare one in `params`."
            )
        return CompiledModel(self.derivation.form)

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.derivation)

    @cached_property
    def regularity(self) -> Regularity:
        return Regularity(self.derivation.form)

    @cached_property
    def sampler(self) -> Sampler:
        from symlik.kernels.sampling import Sampler

        return Sampler(self.declaration)

    def sample(self, values: Mapping[str, Any], size: Any = None, rng: Any = None) -> np.ndarray:
        return self.sampler.draw(values, size, rng)

    def likelihood(self, source: Sample | Summary) -> Likelihood:
        """A sample's columns may have a first axis that runs over a batch."""
        rows = (
            source
            if isinstance(source, Summary)
            else Table.of(Block(list(source.columns.values()), source.weights))
        )
        return Likelihood(self.model, source.known, source.n, rows, self.solver.single_mode)

    def summarize(self, data: Any, known: Mapping[str, float] | None = None, weights: Any = None) -> Summary:
        if self.model.needs_rows:
            raise NoClosedFormError(
                f"{self.declaration.name or 'This model'} has no sufficient summary of fixed size. Give all the rows to fit."
            )
        sample = read_sample(self.declaration, data, known, weights)
        with np.errstate(all="ignore"):
            return self.likelihood(sample).summary()

    def fit(
        self, data: Any, known: Mapping[str, float] | None = None, weights: Any = None, local: bool = False
    ) -> Fit:
        if isinstance(data, Summary):
            return self.fit_checked(self._own_summary(data, known, weights), local)
        return self.fit_checked(_detached(read_sample(self.declaration, data, known, weights)), local)

    def fit_checked(self, source: Sample | Summary, local: bool = False) -> Fit:
        sample = source if isinstance(source, Sample) else None
        with np.errstate(all="ignore"):
            likelihood = self.likelihood(source)
            return Fit(self, Inference(likelihood, self.solver.maximise(likelihood, sample, local)), source)

    def fit_many(
        self, data: Any, by: Any = None, known: Mapping[str, float] | None = None, weights: Any = None
    ) -> Fits:
        return Fits(self, read_samples(self.declaration, data, by, known, weights))

    def _own_summary(self, summary: Summary, known: Mapping[str, float] | None, weights: Any) -> Summary:
        if summary.declaration != self.declaration:
            raise DataError(
                "This summary was made by another model. Summarize the data with the model that you fit."
            )
        if weights is not None:
            raise DataError("A summary has no rows to weight. Give the weights to summarize.")
        if known is not None and read_known(self.declaration, known) != summary.known:
            raise DataError(f"This summary was made with the constants {summary.known}. Leave out `known`.")
        return summary


def _detached(sample: Sample) -> Sample:
    if sample.rows > COPIED_ROWS:
        return sample
    columns = {name: column.copy() for name, column in sample.columns.items()}
    return Sample(
        columns,
        None if sample.weights is None else sample.weights.copy(),
        sample.n,
        sample.known,
        sample.ranges,
    )
