"""Hold every claim about a random model against brute force."""

import traceback
import warnings

import numpy as np

import symlik as sl

from . import estimation, theory
from .laws import arguments, random_law
from .oracle import Oracle
from .verdicts import Absent, Unchecked, Undecided, Wrong

CHECKS = {check.__name__: check for check in (*estimation.CHECKS, *theory.CHECKS)}
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 20, 25)


def case(seed):
    """The arguments of a model, and an oracle that holds a sample from it."""
    law, rng = random_law(seed), np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        while True:
            oracle = Oracle(*law, rng)
            points, mass = oracle.quadrature
            if 0.9 < mass[abs(points) < 1e6].sum() < 1.1 or rng.random() < 0.05:
                oracle.draw(rng.choice(SIZES[2 * (len(oracle.params) - 1) :]))
                if rng.random() < 0.2:
                    oracle.data = _tied(oracle.data, rng)
                return arguments(*law), oracle


def _tied(data, rng):
    """Mostly copies of one value, and sometimes nothing else."""
    return np.where(rng.random(len(data)) < rng.choice([0.6, 1.0]), data[0], data)


def outcomes(seed, aspects=tuple(CHECKS)):
    """Yield (aspect, verdict, note)."""
    given, oracle = case(seed)
    try:
        model = sl.Model(**given)
    except Exception as error:
        yield "declaration", "wrong" if isinstance(error, sl.SymlikError) else "crash", repr(error)
        return
    yield "declaration", "right", ""
    for aspect in aspects:
        if found := _outcome(CHECKS[aspect], model, oracle):
            yield aspect, *found


def _outcome(check, model, oracle):
    try:
        with warnings.catch_warnings():
            # The oracle's own arithmetic may overflow; symlik's must do so in silence.
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", module="symlik|<unknown>")
            check(model, oracle)
    except Absent:
        return None
    except (Wrong, Undecided, Unchecked) as verdict:
        return type(verdict).__name__.lower(), str(verdict)
    except sl.ConvergenceError as error:
        return "undecided", repr(error)
    except sl.SymlikError as error:
        return "refused", repr(error)
    except Exception:
        return "crash", traceback.format_exc(-3)
    return "right", ""
