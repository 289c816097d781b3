"""Time mle() against plain SymPy, and explain(), each in a fresh fork so that every cache is cold.

    python tests/bench/derivations.py [MODELS.json ...]

The models are the catalog's, the test exercises, and those in any JSON list of {"model": arguments}.
"""

import json
import multiprocessing
import statistics
import sys
import time
from pathlib import Path

import sympy

import symlik as sl
import symlik.derive.explanation

sys.path.insert(0, str(Path(__file__).parents[1]))
from exam_families import EXERCISES

PEER_SECONDS = 5
OWN_SECONDS = 60


def by_sympy(model):
    """Differentiate a Sum, factor_terms, solve."""
    law, (i, n) = model.declaration, sympy.symbols("i_ n_", integer=True, positive=True)
    row = sympy.expand_log(sympy.log(law.density), force=True)
    total = sympy.Sum(row.subs(law.variable, sympy.IndexedBase("y")[i]), (i, 1, n))
    scores = [sympy.factor_terms(total.diff(param).expand()).doit() for param in law.params]
    roots = sympy.solve(scores, law.params, dict=True)
    return any(
        len(root) == len(scores) and not any(v.has(*law.params) for v in root.values()) for root in roots
    )


def by_symlik(model):
    return all(estimator.expr is not None for estimator in model.mle().values())


def explained(model):
    return bool(model.explain())


def timed(job, build, limit):
    """Seconds of CPU, and whether the job found its answer."""

    def work(pipe):
        model = build()
        sympy.core.cache.clear_cache()
        start = time.process_time()
        try:
            solved = job(model)
        except Exception:
            solved = False
        pipe.send((time.process_time() - start, solved))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("fork").Process(target=work, args=(sender,))
    worker.start()
    result = receiver.recv() if receiver.poll(limit) else (limit, False)
    worker.kill()
    worker.join()
    return result


def main():
    builders = {name: lambda name=name: sl.family(name) for name in sl.families()}
    builders |= {exercise.name: exercise.model for exercise in EXERCISES}
    for path in sys.argv[1:]:
        for position, case in enumerate(json.loads(Path(path).read_text())):
            builders[case.get("id", position), path] = lambda case=case: sl.Model(**case["model"])
    own = {name: timed(by_symlik, build, OWN_SECONDS) for name, build in builders.items()}
    closed = [name for name in builders if own[name][1]]
    peer = {name: timed(by_sympy, builders[name], PEER_SECONDS) for name in closed}
    both = [name for name in closed if peer[name][1]]
    ours, theirs = (statistics.median(times[name][0] for name in both) for times in (own, peer))
    print(
        f"{len(builders)} models; symlik solves {len(closed)} in closed form, and SymPy {len(both)} of those"
    )
    print(f"mle() on those: median {1e3 * ours:.0f} ms against {1e3 * theirs:.0f} ms, {theirs / ours:.1f}×")
    whole = {name: timed(explained, build, OWN_SECONDS) for name, build in builders.items()}
    seconds = sorted((time, str(name)) for name, (time, _) in whole.items())
    print(f"explain(): median {seconds[len(seconds) // 2][0]:.2f} s; slowest", seconds[:-4:-1])
    print("failed:", [name for name, (_, solved) in whole.items() if not solved])


if __name__ == "__main__":
    main()
