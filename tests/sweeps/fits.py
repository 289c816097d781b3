"""Fit every catalog family to random samples, and hold each result against an independent search.

python tests/sweeps/fits.py [--seeds 3] [--sizes 5,30,1000] [--only REGEX]
"""

import argparse
import re
import signal
import sys
import time
from collections import Counter
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from fit_oracle import faults

import symlik as sl


def give_up(*_):
    raise TimeoutError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sizes", default="5,30,1000")
    parser.add_argument("--only", default="")
    parser.add_argument("--patience", type=int, default=60, help="seconds for one sample and its checks")
    options = parser.parse_args()
    signal.signal(signal.SIGALRM, give_up)
    names = [name for name in sl.families() if re.search(options.only, name)]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    tally = Counter()
    for name, size, seed in product(names, map(int, options.sizes.split(",")), seeds):
        start = time.process_time()
        signal.alarm(options.patience)
        try:
            notes = faults(name, size, seed)
            outcome = "wrong" if notes else "right"
        except sl.SymlikError as error:
            outcome, notes = type(error).__name__, [str(error)[:110]]
        except Exception as error:
            outcome, notes = "crash", [repr(error)]
        tally[outcome] += 1
        seconds = time.process_time() - start
        if notes or seconds > 10:
            print(f"{outcome} {name} n={size} seed={seed} ({seconds:.1f} s): {'; '.join(notes)}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    sys.exit(bool(tally["wrong"] or tally["crash"]))


if __name__ == "__main__":
    main()
