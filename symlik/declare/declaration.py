"""A checked model: the only thing that the rest of the engine knows of a distribution."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Literal

from sympy import Expr, Symbol

from symlik.algebra.inequality import Inequality
from symlik.algebra.statistics import SymbolicSample

Censoring = Literal["right", "left", "interval"]


@dataclass(frozen=True)
class Mixture:
    """The parts of a density that is a weighted sum, kept for EM."""

    weights: tuple[Expr, ...]
    components: tuple[Declaration, ...]


@dataclass(frozen=True)
class Declaration:
    """Symbols are real, and carry the sign and integrality that their constraints give directly."""

    density: Expr
    """One row's factor in the likelihood, valid where every inequality of `support` holds."""
    variable: Symbol
    params: tuple[Symbol, ...]
    support: tuple[Inequality, ...] = ()
    """Conditions on the response. A moving continuous edge is closed, and a discrete one never strict."""
    constraints: tuple[Inequality, ...] = ()
    """Conditions on parameters, known constants and covariates."""
    known: tuple[Symbol, ...] = ()
    covariates: tuple[Symbol, ...] = ()
    discrete: bool = False
    name: str | None = None
    cdf: Expr | None = None
    """P(X <= x) on the support, of the law before any censoring."""
    censoring: Censoring | None = None
    censored_columns: tuple[Symbol, ...] = ()
    """(x, event), or (lower, upper), when censored."""
    uncensored: Declaration | None = None
    groups: tuple[str, ...] = ()
    """The samples of a joint model. The last covariate holds each row's position in this tuple."""
    mixture: Mixture | None = None

    @property
    def responses(self) -> tuple[Symbol, ...]:
        return self.censored_columns or (self.variable,)

    @property
    def columns(self) -> tuple[Symbol, ...]:
        return self.responses + self.covariates

    @cached_property
    def sample(self) -> SymbolicSample:
        size = Symbol(self.unused_name("n", "m", "N", "M"), integer=True, positive=True)
        index = Symbol(self.unused_name("i", "j", "k", "l"), integer=True, positive=True)
        return SymbolicSample(self.columns, size, index)

    @property
    def declared(self) -> dict[str, Symbol]:
        return {s.name: s for s in (self.variable, *self.columns, *self.params, *self.known)}

    @property
    def symbols(self) -> dict[str, Symbol]:
        """Every name with its symbol, the sample size and the index included."""
        return self.declared | {s.name: s for s in (self.sample.size, self.sample.index)}

    def covariates_with(self, new: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
        """More covariates, with a joint model's group still last."""
        place = len(self.covariates) - bool(self.groups)
        return (*self.covariates[:place], *new, *self.covariates[place:])

    def unused_name(self, *wishes: str) -> str:
        taken = self.declared
        names = chain(wishes, (f"{wishes[0]}_{number}" for number in count()))
        return next(name for name in names if name not in taken)
