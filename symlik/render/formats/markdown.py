"""A document as Markdown, with mathematics between dollar signs as Jupyter and GitHub read it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symlik.render import notation
from symlik.render.blocks import Block, Figure, Formula, Inline, Paragraph, Section, Table
from symlik.render.escape import printable
from symlik.render.formats.html import data_address
from symlik.render.formats.latex import PAGE, aligned
from symlik.render.maths import tex
from symlik.render.maths.breaking import Lines, broken
from symlik.render.maths.formula import formula_box

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "$": "<span>&#36;</span>"}


def write(title: str | None, blocks: Sequence[Block]) -> str:
    heading = [f"# {_escape(title)}"] if title else []
    return "\n\n".join([*heading, *_blocks(blocks, 2)]) + "\n"


def _blocks(blocks: Sequence[Block], level: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(parts):
                # What would start a list or a rule at the start of a line is escaped.
                yield re.sub(r"^(\d*)([-+=.)])(?=[-= ]|$)", r"\1\\\2", "".join(map(_inline, parts)).strip())
            case Formula():
                yield from map(_displayed, broken(formula_box(block), PAGE))
            case Table(header, rows):
                head, *body = (" | ".join(map(_inline, cells)) for cells in (header, *rows))
                rule = " | ".join("--:" if numeric else "---" for numeric in block.numeric)
                yield "\n".join(f"| {line} |" for line in (head, rule, *body))
            case Figure(png, caption):
                yield f"![]({data_address(png)})\n\n{_escape(caption)}"
            case Section(title, inner):
                yield f"{'#' * min(level, 6)} {_escape(title)}"
                yield from _blocks(inner, level + 1)


def _escape(text: str) -> str:
    return re.sub(
        r"[\\`*_\[\]|#~<>&$]", lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable(text)
    )


def _inline(part: Inline) -> str:
    return _escape(part) if isinstance(part, str) else f"${_portable(notation.latex(part))}$"


def _displayed(display: Lines) -> str:
    if len(display.lines) == 1 and display.head is None:
        return f"$$\n{_portable(tex.write(display.lines[0]).strip())}\n$$"
    return f"$$\n\\begin{{aligned}}\n{_portable(aligned(display))}\n\\end{{aligned}}\n$$"


def _portable(latex: str) -> str:
    """Markdown readers may drop a backslash before punctuation, even inside mathematics."""
    commands = {r"\{": r"\lbrace ", r"\}": r"\rbrace ", r"\,": r"\thinspace "}
    return re.sub(r"\\.", lambda found: commands.get(found[0], found[0]), latex).strip()
