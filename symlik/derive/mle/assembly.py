"""From the solutions found one at a time to finished estimators."""

from __future__ import annotations

from sympy import Add, Basic, Expr, Intersection, Interval, S, Symbol

from symlik.algebra.factoring import factored, vanishes
from symlik.algebra.inequality import Inequality
from symlik.algebra.statistics import Mean
from symlik.derive.likelihood import size
from symlik.derive.mle.forms import neatest
from symlik.derive.mle.modes import SingleMode
from symlik.derive.mle.problem import Problem
from symlik.derive.mle.result import Estimator
from symlik.derive.mle.search import Elimination
from symlik.derive.mle.solution import Solution


def back_substituted(elimination: Elimination) -> dict[Symbol, Expr]:
    """Each solution in terms of the data and of whatever stayed unsolved."""
    last, values = elimination.stages[-1], {}
    for solution in reversed(elimination.solutions):
        value = last.ledger.settle(solution.value.xreplace(values), last.rows)
        values[solution.line.param] = _with_shares(neatest(value, last.facts_for(value)), last)
    return values


def _with_shares(value: Expr, problem: Problem) -> Expr:
    """Shares that add up to 1 can be written in several ways. Take the shortest."""
    ledger, partition = problem.ledger, problem.ledger.partition
    if partition.last is None or not any(
        ledger.entries[s].term in partition.cells for s in ledger.symbols_in(value)
    ):
        return value
    shares = [ledger.reduce(Mean, cell, problem.rows) for cell in partition.cells]
    forms = [value.xreplace({share: 1 - Add(*shares) + share}) for share in shares]
    return min((value, *forms, *map(factored, forms)), key=size)


def closed_estimator(
    solution: Solution, values: dict[Symbol, Expr], elimination: Elimination, mode: SingleMode | None
) -> Estimator:
    param, last = solution.line.param, elimination.stages[-1]
    public, value = last.ledger.public, values[param]
    free = {s.line.param for s in elimination.solutions if s.kind == "unidentified"}
    if value.free_symbols & free:
        names = ", ".join(sorted(symbol.name for symbol in value.free_symbols & free))
        reason = (
            f"Every value of {param} fits the data equally well."
            if param in free
            else f"The data fix {param} only together with {names}, whose values all fit equally well."
        )
        return Estimator(
            param, "unidentified", unique=False, proved=True, reason=reason, steps=solution.working
        )
    plateau = _plateau(solution, values)
    loose = [s.line.param for s in elimination.solutions if _plateau(s, values)]
    rests_on_a_doubt = last.holds_params(value) and not (mode and mode.strict)
    unique = False if plateau else None if solution.value.has(*loose) or rests_on_a_doubt else solution.unique
    maximizers = plateau and Interval(*map(public, plateau))
    if maximizers and param.is_integer:
        maximizers = Intersection(maximizers, S.Integers, evaluate=False)
    return Estimator(
        param,
        solution.kind,
        public(value),
        unique,
        mode is not None or not last.holds_params(value),
        conditions(elimination, values),
        maximizers=maximizers,
        steps=solution.working,
    )


def _plateau(solution: Solution, values: dict[Symbol, Expr]) -> tuple[Expr, Expr] | None:
    if solution.plateau is None:
        return None
    low, high = (end.xreplace(values) for end in solution.plateau)
    return None if not (low.is_infinite or high.is_infinite) and vanishes(high - low) else (low, high)


def conditions(elimination: Elimination, values: dict[Symbol, Expr]) -> tuple[Basic, ...]:
    """The strict inequalities between the estimators' statistics that an extreme sample can break."""
    last = elimination.stages[-1]
    ledger = last.ledger
    symbols = ledger.symbols_in(*values.values())
    found = [fact for fact in ledger.exceptions if fact.symbols <= set(symbols) and _can_fail(fact, last)]
    named = {symbol for symbol in symbols if ledger.entries[symbol].kind is None}
    ordinary = [fact for fact in ledger.ordinary(symbols, last.rows) if not fact.symbols & named]
    found += [
        fact for fact in ordinary if fact.strict and not last.limits_params(fact) and _can_fail(fact, last)
    ]
    found += [need for solution in elimination.solutions for need in solution.requires]
    return tuple(dict.fromkeys(ledger.public(fact.relation()) for fact in found))


def _can_fail(fact: Inequality, problem: Problem) -> bool:
    """False for a statistic against a value that no single row reaches."""
    ledger = problem.ledger
    own = [side for side in (fact.greater, fact.lesser) if side in ledger.entries]
    if len(own) != 1:
        return True
    return not problem.rows.facts.positive(fact.gap.xreplace({own[0]: ledger.entries[own[0]].term}))
