"""Everything derived from one declaration, each part computed when first needed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from symlik.declare.declaration import Declaration
from symlik.derive.normal_form import NormalForm, normal_form

if TYPE_CHECKING:
    from symlik.derive.mle import MaximumLikelihood
    from symlik.derive.sufficiency import Sufficiency


@dataclass(frozen=True)
class Derivation:
    declaration: Declaration

    @cached_property
    def form(self) -> NormalForm:
        return normal_form(self.declaration)

    @cached_property
    def mle(self) -> MaximumLikelihood:
        from symlik.derive.mle import maximum_likelihood

        return maximum_likelihood(self.form)

    @cached_property
    def sufficiency(self) -> Sufficiency:
        from symlik.derive.sufficiency import sufficient

        return sufficient(self.form)
