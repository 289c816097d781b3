"""Claims about the likelihood, its maximum and its intervals."""

from contextlib import suppress

import numpy as np
import sympy as sp

import symlik as sl

from .verdicts import Absent, Unchecked, Undecided, Wrong, agree, require

TOLERANCE = 1e-5
SLACK = 1e-12
CUTOFF = 0.15
# At the very end of a set of maximisers, the other parameter may be on an open bound that no grid reaches.
NEAR_AN_END = np.array([-1e-4, -1e-11, 0, 1e-11, 1e-4])


def log_likelihood(model, oracle):
    expr = model.log_likelihood()
    for theta in [oracle.truth, *zip(*oracle.random_points(3), strict=True)]:
        if (expected := oracle.exact(theta)) > -1e6:
            agree(model.evaluate(expr, oracle.data, oracle.values(theta)), expected, f"log L at {theta}")
        elif expected == -np.inf:
            found = model.evaluate(model.likelihood(), oracle.data, oracle.values(theta))
            require(found == 0, f"L at {theta} is {found}, outside the support")


def score(model, oracle):
    slopes = {name: oracle.slope(oracle.truth, j) for j, name in enumerate(oracle.names)}
    if None in slopes.values():
        raise Absent
    for name, expr in model.score().items():
        agree(model.evaluate(expr, oracle.data, oracle.values(oracle.truth)), slopes[name], name, 1e-6)


def _meets_conditions(model, oracle):
    values = oracle.values(oracle.peaks[0][1])
    return all(model.evaluate(c, oracle.data, values) for e in model.mle().values() for c in e.conditions)


def _claimed(model, oracle):
    """The closed forms, at brute force's values of the parameters that have none."""
    mle, best = model.mle(), oracle.peaks[0][1]
    if not _meets_conditions(model, oracle):
        raise Absent
    exprs = [mle[name].expr for name in oracle.names]
    return [
        own if expr is None else model.evaluate(expr, oracle.data, oracle.values(best))
        for expr, own in zip(exprs, best, strict=True)
    ]


def _not_beaten(oracle, height, what):
    top, point = oracle.peaks[0]
    require(height >= top - TOLERANCE, f"{what} has log L {float(height)}, but {point} has {top}")


def closed_form(model, oracle):
    mle = model.mle()
    if all(e.expr is None for e in mle.values()):
        raise Undecided if any(e.kind in ("implicit", "kink") for e in mle.values()) else Absent
    theta = _claimed(model, oracle)
    height = oracle.exact(theta, slack=SLACK)
    ends = [t in (float(n.low), float(n.high)) for n, t in zip(oracle.params, theta, strict=True)]
    if height == -np.inf and any(ends):
        # A supremum at an open end: look from just inside.
        theta = [
            np.clip(t, max(float(n.low) + 1e-13, -1e13), min(float(n.high) - 1e-13, 1e13))
            for n, t in zip(oracle.params, theta, strict=True)
        ]
        return _not_beaten(oracle, oracle.exact(theta, slack=SLACK), f"the limit {theta}")
    _not_beaten(oracle, height, f"the estimate {theta}")
    for j, name in enumerate(oracle.names):
        if mle[name].expr is not None:
            _kind(mle[name], oracle, theta, j)
            _uniqueness(model, mle[name], oracle, theta, j, height)
    return None


def _moved(oracle, theta, j, size):
    step = 1 if oracle.params[j].kind == "whole" else size * (1 + abs(theta[j]))
    return [[t + side * step * (k == j) for k, t in enumerate(theta)] for side in (-1, 1)]


def _kind(estimator, oracle, theta, j):
    if estimator.kind == "interior" and (slope := oracle.slope(theta, j)) is not None:
        require(abs(slope) < 1e-4, f"the score at the interior estimate {theta} is {slope}")
    if estimator.kind == "boundary" and estimator.unique:
        beside = [oracle.exact(point) for point in _moved(oracle, theta, j, 1e-7)]
        require(-np.inf in beside, f"the boundary estimate {theta} is on no boundary")


def _uniqueness(model, estimator, oracle, theta, j, height):
    if estimator.unique:
        rivals = [(oracle.exact(point), point) for point in _moved(oracle, theta, j, 1e-3)]
        rivals = [point for own, point in rivals if abs(own - height) < 1e-40]
        rivals += [
            point
            for own, point in oracle.peaks
            if abs(own - height) < 1e-9 and abs(point[j] - theta[j]) > 0.02 * (1 + abs(theta[j]))
        ]
        require(not rivals, f"{theta} is called unique, but {rivals} do as well")
    elif estimator.maximizers is not None:
        (span,) = estimator.maximizers.atoms(sp.Interval) or [None]
        for end in model.evaluate(span, oracle.data, oracle.values(theta)) if span else ():
            if np.isfinite(end) and (oracle.params[j].kind != "whole" or end == int(end)):
                _not_beaten(
                    oracle,
                    oracle.profile(j, end + NEAR_AN_END)[1].max(),
                    f"the maximiser {end}",
                )


def equation(model, oracle):
    """It changes sign at an interior maximum; if it is proved to suffice, the profile has no other peak."""
    implicit = [e for e in model.mle().values() if e.equation is not None]
    top, best = oracle.peaks[0]
    if not implicit or not _meets_conditions(model, oracle):
        raise Absent
    for estimator in implicit:
        if estimator.unique and top > -np.inf and all(1e-3 < abs(t) < 30 for t in best):
            _uniqueness(
                model,
                estimator,
                oracle,
                best,
                oracle.names.index(estimator.parameter.name),
                oracle.exact(best),
            )
        if not oracle.is_inside(best) or max(abs(oracle.slope(best, k)) for k in range(len(best))) > 1e-5:
            continue
        j, gap = oracle.names.index(estimator.parameter.name), estimator.equation.lhs - estimator.equation.rhs
        below, at, above = (
            model.evaluate(gap, oracle.data, oracle.values(point))
            for point in np.insert(_moved(oracle, best, j, 1e-4), 1, best, axis=0)
        )
        require(below * above <= 0 or abs(at) < 1e-5, f"{estimator.equation} is off by {at} at {best}")
        for height, point in oracle.peaks if estimator.proved else ():
            if height < top - 1e-3 and oracle.is_inside(point):
                around = [near for k in range(len(point)) for near in _moved(oracle, point, k, 1e-5)]
                is_peak = all(oracle.exact(near) < oracle.exact(point) for near in around)
                is_root = max(abs(oracle.slope(point, k)) for k in range(len(point))) < 1e-6
                require(
                    not (is_peak and is_root), f"any root is said to be the maximum, but {point} is lower"
                )


def _confirm_unbounded(oracle):
    """The search ends beside a pole, or still climbing at the end of its reach."""
    top, best = oracle.peaks[0]
    if oracle.is_inside(best):
        raise Unchecked(f"unbounded, but the best point found is {best}")
    for j, (point, heights) in enumerate(oracle.curves):
        nearby = oracle.profile(j, np.array([near[j] for near in _moved(oracle, best, j, 1e-9)]))[1]
        ends = heights[[0, -1]] - heights[[2, -3]]
        if (
            top - 0.05 > nearby.max() > -np.inf
            or (ends > 0.05).any()
            or abs(point[j][heights.argmax()]) > 300
        ):
            return
    raise Unchecked(f"unbounded, but the best found is {top} at {best}")


def _confirm_unidentified(oracle, positions):
    for j in positions:
        heights = oracle.profile(
            j, np.array([near[j] for near in _moved(oracle, oracle.peaks[0][1], j, 1e-3)])
        )[1]
        level = [h for h in oracle.curves[j][1] if abs(h - oracle.peaks[0][0]) < 1e-9]
        if len(level) > 1 or abs(heights.max() - oracle.peaks[0][0]) < 1e-11:
            return
    raise Unchecked(f"unidentified, but no ridge was found at {oracle.peaks[0]}")


def denial(model, oracle):
    kinds = [model.mle()[name].kind for name in oracle.names]
    if "unbounded" in kinds:
        return _confirm_unbounded(oracle)
    if "unidentified" in kinds:
        return _confirm_unidentified(oracle, [j for j, kind in enumerate(kinds) if kind == "unidentified"])
    raise Absent


def relative_likelihood(model, oracle):
    if any(e.expr is None for e in model.mle().values()):
        raise Absent
    top = oracle.exact(_claimed(model, oracle), slack=SLACK)
    if top == -np.inf:
        raise Absent
    found = model.evaluate(model.relative_likelihood(), oracle.data, oracle.values(oracle.truth))
    agree(found, np.exp(float(oracle.exact(oracle.truth) - top)), f"R at {oracle.truth}", 1e-6)


def _hold_region(oracle, j, pieces, top, estimates):
    """Nothing outside the pieces reaches the cutoff, and their ends and middles do."""
    level, name, (points, _) = top + np.log(CUTOFF), oracle.params[j], oracle.curves[j]
    hint, whole = estimates[j - 1], name.kind == "whole"
    beyond, within = [], []
    for low, high in pieces:
        require(name.low <= low <= high <= name.high, f"{pieces} leaves the range of {name.symbol}")
        for end, side in ((low, -1), (high, 1)):
            if abs(end) < 1e4 and end not in (float(name.low), float(name.high)):
                step = min(1e-7 * (abs(end) + 1e-3), (high - low) / 2)
                beyond.append(end + side * (1 if whole else 1e-4 * (abs(end) + 1e-3)))
                within.append(end if whole else end - side * step)
    near = oracle.profile(j, np.array(beyond), hint) if beyond else oracle.curves[j]
    for found, heights in (oracle.curves[j], near):
        outside = ~np.any(
            [(low - 1e-9 <= found[j]) & (found[j] <= high + 1e-9) for low, high in pieces], axis=0
        )
        for k in np.flatnonzero(outside & (heights > level + TOLERANCE))[:20]:
            point = [own[k] for own in found]
            require(oracle.exact(point) < level + TOLERANCE, f"{pieces} for {name.symbol} leaves out {point}")
    inside = np.any([(low + 1e-9 < points[j]) & (points[j] < high - 1e-9) for low, high in pieces], axis=0)
    inside &= (oracle.curves[j][1] < level - 1e-3) & (abs(points[j]) < 20) & (abs(points[j]) > 0.05)
    values = np.array([*within, *points[j][inside][:5]])
    for point in zip(*oracle.profile(j, values, hint)[0], strict=True) if len(values) else ():
        if (height := oracle.exact(point)) < level - 1e-3:
            # With a second parameter the search may have missed its best value.
            verdict = Wrong if len(point) == 1 else Unchecked
            raise verdict(
                f"{pieces} for {name.symbol} holds {point}, at {float(height - level)} from the cutoff"
            )


def interval_formula(model, oracle):
    formulas = {}
    for j, name in enumerate(oracle.names):
        with suppress(sl.NoClosedFormError):
            formulas[j] = model.likelihood_interval(name)
    if not formulas:
        raise Undecided
    theta = _claimed(model, oracle)
    top = max(float(oracle.exact(theta, slack=SLACK)), oracle.peaks[0][0])
    for j, formula in formulas.items():
        ends = model.evaluate(tuple(formula), oracle.data, {**oracle.known, "cutoff": CUTOFF})
        require(not np.isnan(ends).any(), f"the ends are {ends}")
        _hold_region(oracle, j, [ends], top, theta)


def fit(model, oracle):
    try:
        oracle.fit = found = model.fit(oracle.data, known=oracle.known)
    except sl.NoMaximumError:
        return _confirm_unbounded(oracle)
    except sl.NotIdentifiedError:
        return _confirm_unidentified(oracle, range(len(oracle.names)))
    theta = [found.estimates[name] for name in oracle.names]
    _not_beaten(oracle, found.loglik, f"the fit {theta}")
    height = oracle.exact(theta, slack=SLACK) if np.isfinite(theta).all() else -np.inf
    if height > -np.inf and not (found.at_edge and abs(found.loglik - oracle.peaks[0][0]) < 1e-3):
        agree(found.loglik, height, f"log L at the fit {theta}", 1e-6)
    elif not found.at_edge:
        raise Wrong(f"the fit {theta} has no likelihood")
    elif found.loglik > oracle.peaks[0][0] + 0.02:
        raise Unchecked(f"the limit {theta} has {found.loglik}, and the best found is {oracle.peaks[0]}")
    return None


def region(model, oracle):
    found = getattr(oracle, "fit", None)
    if found is None:
        raise Absent
    for j, name in enumerate(oracle.names):
        pieces = found.region(name, cutoff=CUTOFF).pieces
        _hold_region(oracle, j, pieces, found.loglik, [found.estimates[own] for own in oracle.names])


CHECKS = [
    log_likelihood,
    score,
    closed_form,
    equation,
    denial,
    relative_likelihood,
    interval_formula,
    fit,
    region,
]
