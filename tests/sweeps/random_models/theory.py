"""Claims about sufficiency, monotone likelihood ratio and information."""

from itertools import combinations_with_replacement

import mpmath
import numpy as np

import symlik as sl

from .verdicts import Absent, Unchecked, Undecided, Wrong, agree, require

# Equal sums, products, squares and absolute values are common among these.
LATTICE = np.array([1, 2, 3, 4, -1, -2, -3, 0.5, 0.25, 0.75, 0.125, -0.5, -0.25, 6, 8])


def _samples(oracle, size):
    """Every sample from a few points of the support."""
    if oracle.law.discrete:
        points = oracle.quadrature[0][:6]
    else:
        tried = np.array([*LATTICE, *np.unique(np.round(oracle.data, 1)), oracle.data[0]])
        beside = sum(oracle.rows(tried + shift, oracle.truth) for shift in (-1e-9, 0, 1e-9))
        points = []
        for point in tried[beside > -90]:
            if len(points) < 7 and all(abs(point - other) > 0.05 for other in points):
                points.append(point)
    return np.array(list(combinations_with_replacement(sorted(set(points)), size)))


def _statistics(model, oracle, exprs, samples):
    compiled = model.lambdify(tuple(exprs))
    return np.array([compiled(sample, oracle.known) for sample in samples], float)


def _heights(oracle, samples, thetas):
    """A row for each parameter point, and a column for each sample."""
    points, places = np.unique(samples, return_inverse=True)
    rows = np.broadcast_to(oracle.rows(points, thetas), (len(thetas[0]), len(points)))
    return rows[:, places.reshape(samples.shape)].sum(axis=-1)


def factorisation(model, oracle):
    found, values = model.sufficient(), oracle.values(oracle.truth)
    g, h = model.evaluate(found.g, oracle.data, values), model.evaluate(found.h, oracle.data, oracle.known)
    if not (1e-280 < abs(g) < 1e280 and 1e-280 < abs(h) < 1e280) and len(oracle.data) > 2:
        g, h = model.evaluate((found.g, found.h), oracle.data[:1], values)
        return agree(np.log(g * h), oracle.exact(oracle.truth, oracle.data[:1]), "log(g h) of one row")
    return agree(np.log(g * h), oracle.exact(oracle.truth), "log(g h)")


def _classes(model, oracle):
    """For each pair of small samples: whether the statistic agrees, and how far the likelihoods differ."""
    found, samples = model.sufficient(), _samples(oracle, 2 if len(oracle.params) == 1 else 3)
    samples = samples[oracle.rng.permutation(len(samples))[:50]]
    thetas = [np.append(own, t) for own, t in zip(oracle.random_points(600, 1.0), oracle.truth, strict=True)]
    heights = _heights(oracle, samples, thetas)
    # Floats cannot tell a tiny likelihood from none.
    tame = ~((heights < -300) & (heights > -np.inf)).any(axis=1)
    tame[-1] = True
    shapes = np.maximum(heights - heights[-1], -1e4)[tame]
    statistics = (
        samples if found.statistics is None else _statistics(model, oracle, found.statistics, samples)
    )
    same = np.isclose(statistics[:, None], statistics, rtol=1e-12, atol=1e-12).all(axis=-1)
    return samples, same, abs(shapes[:, :, None] - shapes[:, None, :]).max(axis=0)


def sufficiency(model, oracle):
    statistics = model.sufficient().statistics
    if statistics is None:
        raise Undecided
    samples, same, distance = _classes(model, oracle)
    for a, b in np.argwhere(same & (distance > 1e-6)):
        raise Wrong(
            f"{statistics} agrees on {samples[a]} and {samples[b]}, whose likelihoods differ in shape"
        )


def minimality(model, oracle):
    found = model.sufficient()
    if found.minimal is None:
        raise Undecided
    samples, same, distance = _classes(model, oracle)
    twins = np.argwhere(~same & (distance < 1e-12))
    if not found.minimal and not len(twins):
        raise Unchecked("no two samples were found that show it is not minimal")
    for a, b in twins if found.minimal else ():
        thetas = [*zip(*oracle.random_points(3000, 2.0), strict=True)]
        support = [oracle.rows(samples[k], np.array(thetas).T).min(axis=-1) > -np.inf for k in (a, b)]
        if (support[0] == support[1]).all():
            raise Wrong(
                f"{found.statistics} separates {samples[a]} and {samples[b]}, of proportional likelihoods"
            )


def _monotone(model, oracle, n):
    if len(oracle.params) > 1:
        raise Absent
    found = model.mlr(n)
    if found.holds is None:
        raise Undecided
    if not found.holds:
        return _witness(oracle, found.witness, n)
    samples = _samples(oracle, n or 2)
    statistic = _statistics(model, oracle, [found.statistic], samples)[:, 0] * (1 if found.increasing else -1)
    thetas = np.unique(np.append(oracle.random_points(40, 1.0)[0], oracle.truth))
    heights = _heights(oracle, samples, [thetas])
    ordered = statistic[:, None] <= statistic
    for gap in (1, 7):
        ratios = heights[gap:] - heights[:-gap]
        for k, a, b in np.argwhere(ordered & (ratios[:, :, None] > ratios[:, None, :] + 1e-7))[:10]:
            pair = thetas[k], thetas[k + gap]
            first, second = (_log_ratio(oracle, pair, samples[own]) for own in (a, b))
            require(
                not first > second + 1e-9,
                f"{found.statistic} misranks {samples[a]} and {samples[b]} at {pair}",
            )
    return None


def _log_ratio(oracle, pair, sample, known=None):
    with mpmath.workdps(60):
        low, high = (
            oracle.exact([mpmath.mpmathify(t)], [*map(mpmath.mpmathify, sample)], known=known) for t in pair
        )
        return high - low


def _witness(oracle, witness, n):
    known = {name: mpmath.mpmathify(value) for name, value in witness.given.items()}
    sizes = {len(sample) for sample in witness.samples}
    require(sizes == {n or max(sizes)} and all(a < b for a, b in witness.pairs), f"{witness} is malformed")
    (a, b), (c, d) = (
        [_log_ratio(oracle, pair, own, known) for own in witness.samples] for pair in witness.pairs
    )
    require((a > b and c < d) or (a < b and c > d), f"{witness} gives {[float(v) for v in (a, b, c, d)]}")


def mlr(model, oracle):
    return _monotone(model, oracle, None)


def mlr_of_one(model, oracle):
    if len(oracle.params) == 1 and model.mlr().holds:
        raise Absent
    return _monotone(model, oracle, 1)


def information(model, oracle):
    try:
        matrix = model.fisher_information()
    except sl.NotRegularError:
        raise Absent from None
    found = model.evaluate(matrix, oracle.data, oracle.values(oracle.truth)) / len(oracle.data)
    expected = oracle.information()
    if expected is None:
        raise Unchecked(f"no reliable quadrature, against {found.tolist()}")
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    require(
        (abs(found - expected) < 5e-3 * scale + 1e-9).all(), f"{found.tolist()} is not {expected.tolist()}"
    )


def explanation(model, oracle):
    require("likelihood" in model.explain().latex(), "the derivation does not mention the likelihood")


CHECKS = [factorisation, sufficiency, minimality, mlr, mlr_of_one, information, explanation]
