"""A piece of the user's text, and errors that point into it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from symlik.errors import DeclarationError

CONTEXT = 36


@dataclass(frozen=True)
class Source:
    text: str
    role: str = "the formula"
    """How messages refer to this text."""
    declares: bool = True
    """Whether it comes with a `params` in which a new name could be declared."""

    def for_stranger(self, name: str, declared: Iterable[str]) -> str:
        """What to do about a name that is not declared, as the end of a sentence."""
        if self.declares:
            return f'declare it, as in params="{name}" or params="{name} > 0".'
        return f"use the model's own names: {', '.join(declared)}."

    def error(self, start: int, end: int, cause: str, remedy: str) -> DeclarationError:
        end = min(max(end, start + 1), start + 2 * CONTEXT)
        first, last = max(0, start - CONTEXT), end + CONTEXT
        before = ("..." if first else "") + self.text[first:start]
        line = before + self.text[start:last] + ("..." if last < len(self.text) else "")
        shown = "".join(character if character.isprintable() else " " for character in line)
        pointer = " " * len(before) + "^" * (end - start)
        return DeclarationError(f"In {self.role}, {cause}:\n    {shown}\n    {pointer}\n{remedy}")

    def ambiguity(self, start: int, end: int, one: str, other: str) -> DeclarationError:
        cause = f"{self.text[start:end]} can be read in two ways"
        return self.error(start, end, cause, f"Write {one} or {other}.")
