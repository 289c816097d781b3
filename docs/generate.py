"""Write the gallery, docs/catalog.md, and the README's plot from the engine: python docs/generate.py"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sympy import Tuple

import symlik as sl
from symlik.catalog import entry
from symlik.render import plots
from symlik.render.blocks import Block, Formula, Paragraph, Section, say, show
from symlik.render.document import Document
from symlik.render.files import write_file
from symlik.render.marks import Named

DOCS = Path(__file__).parent
INTRODUCTION = """# The catalog

Each family is only a declaration. Its estimators and statistics below were derived by the engine, and
`python docs/generate.py` writes this page. `symlik derive NAME` shows the working, and
`symlik families NAME` the declaration. T is a sufficient statistic.
"""


def summary(name: str) -> Iterator[Block]:
    model = sl.family(name)
    yield say("{}", entry(name).description)
    blocks = model.document().blocks
    yield from blocks[next(k for k, block in enumerate(blocks) if isinstance(block, Formula)) :]
    estimators = list(model.mle().values())
    yield from (estimator.statement() for estimator in estimators if estimator.kind != "implicit")
    if implicit := [estimator.parameter for estimator in estimators if estimator.kind == "implicit"]:
        listed = [part for parameter in implicit for part in (", ", parameter)][1:]
        yield Paragraph(("A fit finds ", *listed, " numerically."))
    sufficient = model.sufficient()
    if statistics := sufficient.statistics:
        proved = [word for word in ("minimal", "complete") if getattr(sufficient, word)]
        remark = [f"({' and '.join(proved)})"] if proved else []
        yield show(Named("T"), "=", statistics[0] if len(statistics) == 1 else Tuple(*statistics), *remark)
    if len(model.params) == 1 and (ratio := model.mlr()).holds:
        direction = "non-decreasing" if ratio.increasing else "non-increasing"
        yield say(f"The likelihood ratio is {direction} in {{}}.", ratio.statistic)


def gallery() -> str:
    names = sl.families()
    contents = " · ".join(f"[{name}](#{name})" for name in names)
    body = Document(None, [Section(name, tuple(summary(name))) for name in names]).markdown()
    return f"{INTRODUCTION}\n{contents}\n\n{body}"


def main() -> None:
    write_file(DOCS / "catalog.md", gallery())
    hours = np.loadtxt(DOCS.parent / "examples/data/air_conditioning.csv", skiprows=1)
    fit = sl.family("gamma").fit(hours)
    plots.save([lambda ax: fit.plot("shape * scale", ax=ax)], DOCS / "images/profile.png")


if __name__ == "__main__":
    main()
