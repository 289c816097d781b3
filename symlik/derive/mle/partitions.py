"""The cells of a piecewise density, whose shares of the sample add up to at most 1."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Add, Expr, default_sort_key

from symlik.algebra.statistics import Indicator
from symlik.derive.canonical.cells import restrictions
from symlik.derive.normal_form import NormalForm


@dataclass(frozen=True)
class Partition:
    cells: tuple[Expr, ...] = ()
    """Indicators of which no two hold together."""
    last: Expr | None = None
    """A cell that is 1 minus the others, when they cover the support."""

    @property
    def others(self) -> tuple[Expr, ...]:
        return tuple(cell for cell in self.cells if cell != self.last)


def partition_of(form: NormalForm) -> Partition:
    cells = sorted(form.log_density.atoms(Indicator), key=default_sort_key)
    if len(cells) < 2:
        return Partition()
    counts = {count for (count,) in restrictions([Add(*cells)], form.declaration)}
    if not counts <= {0, 1}:
        return Partition()
    return Partition(tuple(cells), cells[-1] if counts == {1} else None)
