"""Whether one fitted law lies in another model, and where: in the interior, or on an edge.

The larger model is fitted to the law itself, written as quadrature nodes with weights. It reaches the
law's own likelihood exactly when it contains the law, whatever either model calls its parameters.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.special import expit
from sympy import log

from symlik.declare.declaration import Declaration
from symlik.errors import DataError, NoMaximumError, NotRegularError, SymlikError
from symlik.fit import Fit
from symlik.kernels.evaluate import lambdify
from symlik.kernels.sampling import Sampler
from symlik.model import Model

# So much weight that, where the model is regular, the likelihood is all but quadratic.
_WEIGHT = 1e6
_DIVERGENCE = 1e-7
_MOST_ROWS, _MOST_COUNTS = 200, 400
_LOGITS = np.linspace(-20, 20, 81)


def law_of(fit: Fit) -> Declaration:
    return fit.declaration.uncensored or fit.declaration


def drawing_values(fit: Fit, covariates: dict[str, np.ndarray]) -> dict[str, Any]:
    """What a Sampler needs to give the fitted law at these covariates."""
    law = law_of(fit)
    if not all(map(math.isfinite, fit.estimates.values())):
        raise NotRegularError(
            f"The smaller model's {', '.join(fit.at_edge)} is infinite. Test the limiting model."
        )
    return {**fit.estimates, **fit.known, **labelled(law, covariates)}


def labelled(law: Declaration, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A joint model's positions as labels, which is how data gives them."""
    if not law.groups:
        return columns
    group = law.covariates[-1].name
    return columns | {group: np.take(law.groups, columns[group].astype(int))}


def covariates_of(fit: Fit) -> dict[str, np.ndarray]:
    sample = fit.sample
    assert sample is not None
    return {symbol.name: sample.columns[symbol.name] for symbol in law_of(fit).covariates}


def embedding(small: Fit, big: Fit) -> Fit | None:
    """The fit of `big`'s model to `small`'s fitted law; None if the model does not contain that law.

    Any other SymlikError means that it cannot be told. Fits with covariates must list the same rows.
    """
    own, other = covariates_of(small), covariates_of(big)
    rows = _telling_rows([*own.values(), *other.values()])
    values = drawing_values(small, {name: column[rows, None] for name, column in own.items()})
    x, weights, logs = _nodes(law_of(small), values, own, rows)
    columns = {name: np.broadcast_to(column[rows, None], x.shape).ravel() for name, column in other.items()}
    law = law_of(big)
    data = labelled(law, {law.variable.name: x.ravel(), **columns})
    try:
        try:
            found = Model.of(law).fit(data, known=big.known, weights=weights.ravel())
        except NoMaximumError:
            found = Model.of(law).fit(data, known=big.known, weights=weights.ravel(), local=True)
    except DataError:  # The law reaches outside the model's support.
        return None
    own_loglik = float(weights[weights > 0] @ logs[weights > 0])
    return found if found.loglik > own_loglik - _DIVERGENCE * _WEIGHT else None


def _telling_rows(covariates: list[np.ndarray]) -> np.ndarray:
    """A spread of the distinct rows, with each covariate's extremes so that no rare level is missed."""
    if not covariates:
        return np.zeros(1, int)
    table = np.column_stack(covariates)
    distinct = np.unique(table, axis=0, return_index=True)[1]
    spread = np.random.default_rng(0).permutation(distinct)[:_MOST_ROWS]
    return np.unique([*spread, *table.argmin(axis=0), *table.argmax(axis=0)])


def _nodes(
    law: Declaration, values: dict[str, Any], own: dict[str, np.ndarray], rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row, values of the response, their weights, and the law's log-density there."""
    shares = expit(np.concatenate([[-np.inf], _LOGITS, [np.inf]]))
    found = np.broadcast_to(Sampler(law).quantile(values, shares), (len(rows), len(shares)))
    x = found[:, 1:-1]
    weights = shares[1:-1] * (1 - shares[1:-1]) * (law.discrete | (found[:, :1] < x) & (x < found[:, -1:]))
    listed = law.discrete and np.max(x[:, -1] - x[:, 0]) < _MOST_COUNTS
    if listed:
        last, x = x[:, -1:], x[:, :1] + np.arange(np.max(x[:, -1] - x[:, 0]) + 1)
    point = values | {name: column[rows, None] for name, column in own.items()} | {law.variable.name: x}
    logs = lambdify(law, log(law.density))(None, point)
    if listed:
        weights = np.exp(np.where(x <= last, logs, -np.inf))
    return x, weights * (_WEIGHT / weights.sum()), logs


def edges_at(found: Fit) -> list[str]:
    """The parameters, and the sides of coupled constraints, that cannot move both ways from the embedded law.

    A parameter that the law leaves undetermined is listed twice: that is never one simple edge.
    """
    law = found.declaration
    params, blocked = set(law.params), []
    coupled = [
        c.gap for c in law.constraints if len(c.symbols & params) > 1 and not c.symbols & set(law.covariates)
    ]
    for target in (*law.params, *coupled):
        at = lambdify(law, target)(None, {**found.estimates, **found.known})
        try:
            lower, upper = found.interval(target, cutoff=0.5)
        except SymlikError:
            lower, upper = -math.inf, math.inf
        down, up = at - lower, upper - at
        if math.isinf(lower) and math.isinf(upper):
            blocked += [str(target)] * 2
        elif not (math.isfinite(down + up) and min(down, up) > max(down, up) / 20):
            blocked.append(str(target))
    return blocked
