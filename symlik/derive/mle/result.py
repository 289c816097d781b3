"""The estimators as the user gets them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sympy import Basic, Eq, Expr, Set, Symbol

from symlik.algebra.parser import ByName
from symlik.derive.mle.problem import Problem
from symlik.derive.mle.solution import Kind
from symlik.render.blocks import Block, Paragraph, joined, say, show
from symlik.render.document import Document, Presentable
from symlik.render.marks import Hat


@dataclass(frozen=True, repr=False)
class Estimator(Presentable):
    """One parameter's maximum likelihood estimator."""

    parameter: Symbol
    kind: Kind
    expr: Expr | None = None
    """The closed form. It may name parameters that have none."""
    unique: bool | None = None
    proved: bool = False
    """Whether the result is proved to be the global maximum; for an equation, whether any solution is."""
    conditions: tuple[Basic, ...] = ()
    """What the data must meet for the closed form to be an attained maximum."""
    equation: Eq | None = None
    maximizers: Set | None = None
    reason: str = ""
    steps: tuple[Block, ...] = field(default=(), compare=False)

    def statement(self) -> Block:
        if self.expr is not None:
            return show(Hat(self.parameter), "=", self.expr)
        if self.equation is not None:
            return show(Hat(self.parameter), "solves", self.equation.lhs, "=", self.equation.rhs)
        return say("{}: {}", self.parameter, self.reason)

    def document(self) -> Document:
        return Document(None, (self.statement(), *conditions_note(self.conditions)))


def conditions_note(conditions: tuple[Basic, ...]) -> tuple[Block, ...]:
    if not conditions:
        return ()
    return (Paragraph(("The argument assumes that ", *joined(conditions, " and "), ".")),)


@dataclass(frozen=True, repr=False, eq=False)
class MaximumLikelihood(Presentable, Mapping[str, Estimator]):
    """A mapping from each parameter's name to its estimator."""

    estimators: tuple[Estimator, ...]
    steps: tuple[Block, ...]
    problem: Problem
    solved: Mapping[Symbol, Expr] = field(default_factory=dict)
    """The closed forms in the symbols of `problem`, for further algebra."""
    single_mode: bool = False
    """Whether it is proved that a point where the score vanishes is the global maximum."""

    def __getitem__(self, name: str) -> Estimator:
        return ByName({estimator.parameter.name: estimator for estimator in self.estimators})[name]

    def __iter__(self) -> Iterator[str]:
        return (estimator.parameter.name for estimator in self.estimators)

    def __len__(self) -> int:
        return len(self.estimators)

    def document(self) -> Document:
        return Document("Maximum likelihood", self.steps)
