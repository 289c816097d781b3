"""Compile the derivation of every catalog family with pdflatex, and list errors and overfull lines.

    python tests/sweeps/typeset.py FOLDER [--cases FILE.json] [--only REGEX]

The .tex, .pdf, .html and .txt files stay in FOLDER, to be looked at. FILE.json adds a list of cases, each
with an "id" and, under "model", the arguments of `Model`.
"""

import argparse
import json
import re
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from typesetting import latex_faults

import symlik as sl


def faults_of(name, declare, folder):
    try:
        explanation = declare().explain()
    except sl.SymlikError as error:
        return [str(error)]
    for suffix in (".html", ".txt", ".tex"):
        path = explanation.save(folder / f"{name}{suffix}")
    return latex_faults(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    models = {name: partial(sl.family, name) for name in sl.families()}
    for case in json.loads(arguments.cases.read_text()) if arguments.cases else ():
        models[f"case-{case['id']}"] = partial(sl.Model, **case["model"])
    chosen = [name for name in models if re.search(arguments.only, name)]
    failed = 0
    for name in chosen:
        if faults := faults_of(name, models[name], arguments.folder):
            failed += 1
            print(name, *faults, sep="\n    ", flush=True)
    print(f"{len(chosen) - failed} of {len(chosen)} compiled with no error and no overfull line.")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
