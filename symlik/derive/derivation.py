"""Everything derived from one declaration, each part computed when first needed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from symlik.declare.declaration import Declaration
from symlik.derive.normal_form import NormalForm, normal_form


@dataclass(frozen=True)
class Derivation:
    declaration: Declaration

    @cached_property
    def form(self) -> NormalForm:
        return normal_form(self.declaration)
