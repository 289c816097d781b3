"""Text to SymPy, evaluating nothing: tokens, then a syntax tree, then an expression."""

from symlik.algebra.parser.conditions import Clause, clauses_of, read_inequalities
from symlik.algebra.parser.formula import read_formula
from symlik.algebra.parser.names import ByName, canonical_name
from symlik.algebra.parser.source import Source

__all__ = ["ByName", "Clause", "Source", "canonical_name", "clauses_of", "read_formula", "read_inequalities"]
