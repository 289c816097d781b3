"""Several score equations at once, where one parameter at a time gives no closed form."""

from __future__ import annotations

from sympy import Expr, Pow, Symbol, solve

from symlik.algebra.factoring import factored, vanishes
from symlik.algebra.gate import attempt
from symlik.derive.likelihood import size
from symlik.derive.mle.problem import Problem

HIGHEST_DEGREE = 2


def joint_root(problem: Problem) -> dict[Symbol, Expr] | None:
    """A feasible root of two or three quadratic score equations."""
    params, lines = problem.params, problem.lines.values()
    if not 2 <= len(params) <= 3 or any(param.is_integer for param in params) or problem.tangled:
        return None
    if not all(line.is_separated and line.is_smooth and line.crossing is not None for line in lines):
        return None
    equations = [line.crossing for line in lines]
    polynomials = [equation.as_poly(*params) for equation in equations]
    if not all(p is not None and p.total_degree() <= HIGHEST_DEGREE for p in polynomials):
        return None
    facts = problem.facts_for(*equations)
    for root in attempt(lambda: solve(equations, params, dict=True, check=False, simplify=False)) or ():
        if set(root) != set(params) or any(
            p.exp.is_Rational and p.exp.q > 2 for v in root.values() for p in v.atoms(Pow)
        ):
            continue
        values = {
            param: min(factored(value), factored(value).expand(), key=size) for param, value in root.items()
        }
        feasible = all(facts.positive(limit.gap.xreplace(values)) for limit in problem.region)
        if feasible and all(vanishes(equation.xreplace(values)) for equation in equations):
            return values
    return None
