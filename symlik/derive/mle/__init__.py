"""Maximum likelihood estimators, each with the argument that it is the global maximum."""

from __future__ import annotations

from dataclasses import replace

from sympy import Expr, S, Symbol

from symlik.algebra.gate import attempt
from symlik.derive.likelihood import size
from symlik.derive.mle.assembly import back_substituted, closed_estimator, conditions
from symlik.derive.mle.equations import equation
from symlik.derive.mle.kinks import is_at_an_observation
from symlik.derive.mle.modes import SingleMode, single_mode
from symlik.derive.mle.problem import Problem
from symlik.derive.mle.result import Estimator, MaximumLikelihood, conditions_note
from symlik.derive.mle.search import Elimination, eliminate
from symlik.derive.mle.solution import Solution, estimate, slope
from symlik.derive.mle.systems import joint_root
from symlik.derive.mle.unbounded import unbounded
from symlik.derive.mle.unidentified import confounded
from symlik.derive.mle.verification import is_refuted
from symlik.derive.normal_form import NormalForm
from symlik.render.blocks import Block, say, show
from symlik.render.marks import Hat, Named, Partial

__all__ = ["Estimator", "MaximumLikelihood", "maximum_likelihood"]

# The rules bound their own work; this is for formulas far beyond any textbook's.
SECONDS = 8.0
LONGEST_PROFILE = 45


def maximum_likelihood(form: NormalForm) -> MaximumLikelihood:
    derived = attempt(lambda: _derive(form), SECONDS, failures=())
    if derived is None:
        problem = Problem.of(form)
        return _assembled(Elimination((), (problem,)), {}, None)
    return derived


def _derive(form: NormalForm) -> MaximumLikelihood:
    problem = Problem.of(form)
    elimination = eliminate(problem)
    mode = _single_mode(elimination) if elimination.stages[-1].params else None
    if mode:
        elimination = _solved_jointly(problem, mode) or elimination
    elif elimination.stages[-1].params and (found := unbounded(form)):
        estimators = (
            Estimator(p, "unbounded", proved=True, reason=found.reason, steps=found.working)
            for p in problem.params
        )
        return MaximumLikelihood(tuple(estimators), found.working)
    values = back_substituted(elimination)
    if is_refuted(
        problem, values, [need for solution in elimination.solutions for need in solution.requires]
    ):
        elimination, values, mode = Elimination((), (problem,)), {}, None
    return _assembled(elimination, values, mode)


def _single_mode(elimination: Elimination) -> SingleMode | None:
    """A proof at any stage will do, since a profile's peaks are those of the whole."""
    for stage in reversed(elimination.stages):
        if found := single_mode(stage):
            return found
    return None


def _solved_jointly(problem: Problem, mode: SingleMode) -> Elimination | None:
    if not (root := joint_root(problem)):
        return None
    lines = problem.lines
    working = (
        say("Set every derivative to zero:"),
        *(show(*slope(line, line.score).parts, "=", S.Zero) for line in lines.values()),
        say("These equations have the feasible solution"),
        *(estimate(lines[param], value) for param, value in root.items()),
        mode.reason,
    )
    solutions = [Solution(lines[param], "interior", value, ()) for param, value in root.items()]
    return Elimination(
        (replace(solutions[0], working=working), *solutions[1:]), (problem, replace(problem, params=()))
    )


def _assembled(
    elimination: Elimination, values: dict[Symbol, Expr], mode: SingleMode | None
) -> MaximumLikelihood:
    first, last, solutions = elimination.stages[0], elimination.stages[-1], elimination.solutions
    found = {s.line.param: closed_estimator(s, values, elimination, mode) for s in solutions}
    steps: list[Block] = []
    for position, solution in enumerate(solutions):
        steps += [*_transition(elimination, position), *solution.working]
    if last.params:
        unsolved, working = _unsolved(elimination, mode)
        found |= unsolved
        steps += [*_transition(elimination, len(solutions)), *working]
    estimators = tuple(found[param] for param in first.params)
    if any(first.holds_params(solution.value) for solution in solutions if solution.kind != "unidentified"):
        steps += _substituted_back(elimination, values, found)
    steps += conditions_note(conditions(elimination, values))
    peaked = all(solution.single_peak for solution in solutions) and (mode is not None or not last.params)
    interior = ((s.line.param, last.ledger.public(s.value)) for s in solutions if s.kind == "interior")
    return MaximumLikelihood(estimators, tuple(steps), peaked, tuple(interior))


def _substituted_back(
    elimination: Elimination, values: dict[Symbol, Expr], found: dict[Symbol, Estimator]
) -> list[Block]:
    first = elimination.stages[0]
    hats = {param: Hat(param) for param in first.params}
    dependent = [s.line.param for s in reversed(elimination.solutions) if first.holds_params(s.value)]
    shown = [
        show(Hat(param), "=", first.ledger.shown(values[param]).xreplace(hats))
        if found[param].expr is not None
        else say("{}", found[param].reason)
        for param in dependent
    ]
    return [say("Substituting back:"), *shown]


def _transition(elimination: Elimination, position: int) -> list[Block]:
    if position == 0 or position >= len(elimination.stages) or not elimination.stages[position].params:
        return []
    done, left = elimination.solutions[position - 1], elimination.stages[position]
    if left.holds_params(done.value):
        return [
            say(
                "Put this in place of {}, which gives the profile log-likelihood {}.",
                done.line.param,
                Named("ell_p"),
            )
        ]
    return [say("This is best whatever the other parameters are, so put it in place of {}.", done.line.param)]


def _unsolved(
    elimination: Elimination, mode: SingleMode | None
) -> tuple[dict[Symbol, Estimator], list[Block]]:
    first, last = elimination.stages[0], elimination.stages[-1]
    found: dict[Symbol, Estimator] = {}
    steps: list[Block] = []
    if mode is None and (pair := confounded(first)):
        one, other, ratio = pair
        reason = f"The density depends on {one} and {other} only through one combination of them."
        working = (
            say(
                "The two scores are in a ratio that is free of the data, so {} can always make up for {}:",
                one,
                other,
            ),
            show(Partial(Named("ell"), one), "=", ratio * Partial(Named("ell"), other)),
        )
        found = {
            p: Estimator(p, "unidentified", unique=False, proved=True, reason=reason, steps=working)
            for p in pair[:2]
        }
        steps += working
    for param in last.params:
        if mode is None and param not in found and is_at_an_observation(first, param):
            reason = "The maximum is at one of the observations."
            note = say(
                "Each observation's term rises in {} up to that observation and then falls, and is convex on both "
                "sides. So no point between observations is a maximum: compare the likelihood at each of them.",
                param,
            )
            found[param] = Estimator(param, "kink", proved=True, reason=reason, steps=(note,))
            steps.append(note)
    stage = _stage_to_state(elimination)
    equations = {param: equation(stage.lines[param]) for param in last.params if param not in found}
    if equations:
        working = _implicit_working(stage, equations, mode)
        steps += working
        for param, own in equations.items():
            unique = True if mode and mode.strict and not param.is_integer else None
            found[param] = Estimator(
                param,
                "implicit",
                None,
                unique,
                mode is not None,
                equation=last.ledger.public(own),
                steps=working,
            )
    return found, steps


def _stage_to_state(elimination: Elimination) -> Problem:
    """The profile, unless it is too long to read. A root of the score may then stay as its parameter."""
    stages = list(elimination.stages)
    for solution in reversed(elimination.solutions):
        if solution.kind != "interior" or size(stages[-1].row) <= LONGEST_PROFILE:
            break
        stages.pop()
    return stages[-1]


def _implicit_working(
    last: Problem, equations: dict[Symbol, Expr], mode: SingleMode | None
) -> tuple[Block, ...]:
    shown = {
        p: show(last.ledger.shown(own.lhs), "=", last.ledger.shown(own.rhs)) for p, own in equations.items()
    }
    whole = [param for param in equations if param.is_integer]
    real = [param for param in equations if not param.is_integer]
    steps: list[Block] = []
    if real:
        steps += [
            say("Differentiate:"),
            *(slope(last.lines[param], last.lines[param].score) for param in real),
        ]
        subject = "this gives an equation" if len(real) == 1 else "these give equations"
        steps.append(say(f"Set to zero, {subject} with no closed-form solution that was found:"))
        steps += [shown[param] for param in real]
    for param in whole:
        steps.append(
            say(
                "A peak in the whole number {} is where a step up to it last gains, which is near a root of",
                param,
            )
        )
        steps.append(shown[param])
    if mode is None:
        steps.append(
            say(
                "It is not proved that there is only one peak, so a fit compares the solutions and the edges."
            )
        )
    else:
        steps += [
            mode.reason,
            say("If there is no feasible solution, the likelihood is greatest towards an edge."),
        ]
    return tuple(steps)
