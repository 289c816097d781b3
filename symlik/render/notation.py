"""Expressions in textbook notation: x̄, θ̂, x₍ₙ₎, Σxᵢ, ψ, √(2π)."""

from __future__ import annotations

from typing import Any

from symlik.render.maths import plain, tex
from symlik.render.maths.typeset import typeset


def latex(expr: Any) -> str:
    """LaTeX for an expression, condition, set, matrix or tuple, without dollar signs."""
    return tex.write(typeset(expr)).strip()


def text(expr: Any) -> str:
    """The same notation in Unicode, on one line."""
    return plain.write(typeset(expr))
