"""Regression coefficients that enter only through a linear predictor, and so share its information."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

from sympy import Add, Expr, ImmutableMatrix, S, Symbol, default_sort_key

from symlik.algebra.factoring import vanishes
from symlik.declare.declaration import Declaration
from symlik.derive.normal_form import NormalForm, normal_form


@dataclass(frozen=True)
class Predictor:
    symbol: Symbol
    multiples: dict[Symbol, Expr]
    """Each coefficient's covariate term; the intercept's is 1."""
    form: NormalForm
    """The law with `symbol` as a parameter in place of the coefficients."""

    @property
    def value(self) -> Expr:
        return Add(*(param * multiple for param, multiple in self.multiples.items()))

    def chained(self, information: ImmutableMatrix, params: tuple[Symbol, ...]) -> ImmutableMatrix:
        """The information about `params`, from that about the parameters of `form`."""
        places = [
            self.form.declaration.params.index(self.symbol if p in self.multiples else p) for p in params
        ]
        scales = [self.multiples.get(param, S.One) for param in params]
        written = information.xreplace({self.symbol: self.value})
        count = len(params)
        return ImmutableMatrix(
            count, count, lambda j, k: scales[j] * scales[k] * written[places[j], places[k]]
        )


@lru_cache(maxsize=64)
def linear_predictor(form: NormalForm) -> Predictor | None:
    law = form.declaration
    constrained = set().union(*(constraint.symbols for constraint in law.constraints))
    free = [param for param in law.params if param not in constrained]
    for total in sorted(law.density.atoms(Add), key=default_sort_key) if law.known else ():
        slopes = {param: total.diff(param) for param in free if total.has(param)}
        slopes = {p: slope for p, slope in slopes.items() if not slope.has(law.variable, *law.params)}
        intercept = next((param for param, slope in slopes.items() if slope.is_Rational and slope), None)
        if intercept is None or len(slopes) < 2:
            continue
        multiples = {param: slope / slopes[intercept] for param, slope in slopes.items()}
        if _enter_together(law.density, intercept, multiples):
            return _reduced(law, intercept, multiples)
    return None


def _enter_together(density: Expr, intercept: Symbol, multiples: dict[Symbol, Expr]) -> bool:
    """Whether moving the other coefficients' part of the predictor into the intercept removes them."""
    others = {param: multiple for param, multiple in multiples.items() if param != intercept}
    moved = density.xreplace({intercept: intercept - Add(*(p * multiple for p, multiple in others.items()))})
    return not moved.has(*others) or all(vanishes(moved.diff(param)) for param in others)


def _reduced(law: Declaration, intercept: Symbol, multiples: dict[Symbol, Expr]) -> Predictor:
    symbol = Symbol(law.unused_name("eta", "u"), real=True)
    params = tuple(
        symbol if p == intercept else p for p in law.params if p == intercept or p not in multiples
    )
    density = law.density.xreplace(dict.fromkeys(multiples, S.Zero) | {intercept: symbol})
    return Predictor(symbol, multiples, normal_form(replace(law, density=density, params=params, cdf=None)))
