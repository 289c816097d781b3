"""Time and peak memory of a fit to Dask arrays with all its intervals, at 10^6 and 10^7 rows.

    python tests/bench/scale.py

Memory is the peak that tracemalloc sees during the job, beyond the data, as a multiple of the data's size.
"""

import time
import tracemalloc

import dask.array as da
import numpy as np

import symlik as sl


def jobs(rng, n):
    x, t = (da.from_array(own, chunks=500_000) for own in (rng.gamma(2, 3, n), rng.normal(size=n)))
    counts = sl.family("poisson").substitute({"lambda": "exp(a + b*t)"}, params="a, b", covariates="t")
    events = da.from_array(1.0 * rng.poisson(np.exp(t.compute() / 2)), chunks=500_000)
    yield "gamma", sl.family("gamma"), {"x": x}
    yield "Weibull", sl.family("weibull"), {"x": x}
    yield "Poisson regression", counts, {"x": events, "t": t}


def work(model, data):
    fit = model.fit(data)
    return [fit.interval(name) for name in model.params]


def measure(model, data):
    work(model, {name: column[:5000] for name, column in data.items()})
    start = time.process_time()
    work(model, data)
    seconds = time.process_time() - start
    tracemalloc.start()
    work(model, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3g} s", f"{peak / sum(column.nbytes for column in data.values()):.2f}×"


if __name__ == "__main__":
    print("| Model | Time, 10⁶ | Time, 10⁷ | Memory, 10⁶ | Memory, 10⁷ |\n|---|---|---|---|---|")
    for (name, *small), (_, *large) in zip(
        *(jobs(np.random.default_rng(0), n) for n in (10**6, 10**7)), strict=True
    ):
        times, memories = zip(measure(*small), measure(*large), strict=True)
        print("|", " | ".join((name, *times, *memories)), "|", flush=True)
