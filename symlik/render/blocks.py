"""The structure of a document, free of any output format. Strings are plain text and get escaped."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from sympy import Basic, MatrixBase

Inline: TypeAlias = str | Basic | MatrixBase


@dataclass(frozen=True)
class Paragraph:
    """Prose with inline mathematics."""

    parts: tuple[Inline, ...]


@dataclass(frozen=True)
class Formula:
    """Displayed mathematics: expressions with the signs or words that join them.

    A string is a sign ("=", "<", "<=", ">", ">=", "->", "in", "propto", "approx", ",") or else words.
    """

    parts: tuple[Inline, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[Inline, ...]
    rows: tuple[tuple[Inline, ...], ...]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]


Block: TypeAlias = Paragraph | Formula | Table | Section


def say(template: str, *holes: Any) -> Paragraph:
    """A paragraph in which each "{}" takes the next value. Users' text belongs in a hole."""
    first, *others = template.split("{}")
    parts: list[Inline] = [first]
    for hole, text in zip(holes, others, strict=True):
        parts += [hole if isinstance(hole, Basic | MatrixBase) else str(hole), text]
    return Paragraph(tuple(part for part in parts if not (isinstance(part, str) and not part)))


def show(*parts: Inline) -> Formula:
    """show(Hat(theta), "=", estimator) displays that equation."""
    return Formula(parts)
