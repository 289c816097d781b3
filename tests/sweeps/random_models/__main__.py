"""Sweep a range of seeds. Each model's verdicts are added to a log, and seeds already there are skipped.

cd tests && python -m sweeps.random_models 0 1000 --log sweep.jsonl
"""

import argparse
import json
import signal
import time
from collections import Counter
from pathlib import Path

from . import CHECKS, case, outcomes

VERDICTS = ("right", "undecided", "refused", "unchecked", "wrong", "crash")
CPU_SECONDS = 30


def too_slow(*_):
    raise TimeoutError(f"more than {CPU_SECONDS} s of processor time")


def swept(seed, aspects):
    start, found = time.process_time(), []
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    for aspect, verdict, note in outcomes(seed, aspects):
        found.append((aspect, verdict, note, round(time.process_time() - start, 2)))
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return found


def report(results):
    for seed, found in results.items():
        if notes := [f"  {aspect}, {verdict}: {note}" for aspect, verdict, note, _ in found if note]:
            given, oracle = case(seed)
            print(f"{seed}: {given}, known {oracle.known}, n = {len(oracle.data)}", *notes, sep="\n")
    tally = Counter((aspect, verdict) for found in results.values() for aspect, verdict, *_ in found)
    print(f"\n{f'{len(results)} models':20}", *(f"{verdict:>10}" for verdict in VERDICTS))
    for aspect in ("declaration", *CHECKS):
        print(f"{aspect:20}", *(f"{tally[aspect, verdict]:10}" for verdict in VERDICTS))
    return any(verdict in ("wrong", "crash") for _, verdict in tally)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("stop", type=int)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--aspects", nargs="+", choices=CHECKS, default=list(CHECKS))
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, too_slow)
    seeds = range(options.first, options.stop)
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        results = dict(map(json.loads, log))
        for seed in seeds:
            if seed not in results:
                results[seed] = swept(seed, options.aspects)
                print(json.dumps([seed, results[seed]]), file=log)
    raise SystemExit(report({seed: results[seed] for seed in seeds}))


main()
