"""From what the user typed to a checked declaration, and new declarations from old."""

from symlik.declare.reading import declare, read_expression

__all__ = ["declare", "read_expression"]
