"""Everything derived from one declaration, each part computed when first needed."""

from __future__ import annotations

from dataclasses import dataclass

from symlik.declare.declaration import Declaration


@dataclass(frozen=True)
class Derivation:
    declaration: Declaration
