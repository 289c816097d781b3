"""A document as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from symlik.render.blocks import Block, Figure, Formula, Inline, Paragraph, Section, Table
from symlik.render.maths import tex
from symlik.render.maths.boxes import Box
from symlik.render.maths.breaking import Lines, Page, broken
from symlik.render.maths.formula import formula_box
from symlik.render.maths.typeset import typeset
from symlik.render.maths.width import text_width, width

# In ems: the standalone page has 16 cm of 11 pt type, which is 41.5.
PAGE = Page(41.0, width)
_LONGEST_INLINE = 24.0
_COLUMN_GAP = 1.1
_FIGURE_SIZE = r"width=0.75\linewidth,height=0.4\textheight,keepaspectratio"
_HEADINGS = ("section", "subsection", "subsubsection", "paragraph")
_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[textwidth=16cm,textheight=24cm]{geometry}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{amsmath,amssymb,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex plus 0.3ex}
\setlength{\emergencystretch}{\textwidth}
\allowdisplaybreaks
\relpenalty=9999
\binoppenalty=9999
\begin{document}
\setlength{\abovedisplayshortskip}{6pt plus 3pt}
"""


def write(
    title: str | None, blocks: Sequence[Block], standalone: bool, figures: Mapping[Figure, str] | None = None
) -> str:
    heading = f"\\section*{{{_prose(title)}}}\n" if title else ""
    body = (heading + "".join(_blocks(blocks, 1, figures or {}))).lstrip("\n")
    return f"{_PREAMBLE}\n{body}\n\\end{{document}}\n" if standalone else body


def figure_names(blocks: Sequence[Block], stem: str) -> dict[Figure, str]:
    """A file name for each figure, safe to give to \\includegraphics."""

    def figures(blocks: Sequence[Block]) -> Iterator[Figure]:
        for block in blocks:
            if isinstance(block, Section):
                yield from figures(block.blocks)
            elif isinstance(block, Figure):
                yield block

    safe = re.sub(r"[^A-Za-z0-9_-]", lambda found: f"-{ord(found[0]):x}", stem)
    return {figure: f"{safe}-figure-{number}.png" for number, figure in enumerate(figures(blocks), 1)}


def aligned(display: Lines) -> str:
    """The inside of an align environment."""
    head = tex.write(display.head) + " " if display.head else ""
    lines = ("&" + tex.write(line).strip().replace(r"\quad ", r"\quad {}", 1) for line in display.lines)
    return head + " \\\\\n".join(lines)


def _blocks(blocks: Sequence[Block], level: int, figures: Mapping[Figure, str]) -> Iterator[str]:
    """A formula follows its paragraph with no empty line, as it continues the sentence."""
    for block in blocks:
        match block:
            case Paragraph(parts):
                yield f"\n{''.join(map(_inline, parts)).strip()}\n"
            case Formula():
                yield _displayed(formula_box(block))
            case Table():
                yield from _table(block)
            case Figure(_, caption) if block in figures:
                image = rf"\includegraphics[{_FIGURE_SIZE}]{{{figures[block]}}}"
                yield f"\n\\begin{{center}}\n{image}\\\\*\n{{\\small {_prose(caption)}}}\n\\end{{center}}\n"
            case Section(title, inner):
                yield f"\n\\{_HEADINGS[min(level, 3)]}*{{{_prose(title)}}}\n"
                yield from _blocks(inner, level + 1, figures)


def _prose(text: str) -> str:
    """Escaped, with true minus signs, and places to break a word longer than any in the language."""
    text = re.sub(r"(?<![^\s(\[])-(?=\d|inf)", "−", text)
    return r"\allowbreak{}".join(map(tex.escape, re.split(r"(?<=\S{14})(?=\S{14})", text))) if text else ""


def _inline(part: Inline) -> str:
    if isinstance(part, str):
        return _prose(part)
    box = typeset(part)
    return f"${tex.write(box).strip()}$" if width(box) <= _LONGEST_INLINE else f"\n{_displayed(box)}"


def _displayed(box: Box) -> str:
    return "".join(
        f"\\[ {tex.write(display.lines[0]).strip()} \\]\n"
        if len(display.lines) == 1 and display.head is None
        else f"\\begin{{align*}}\n{aligned(display)}\n\\end{{align*}}\n"
        for display in broken(box, PAGE)
    )


def _cell_width(cell: Inline) -> float:
    return text_width(cell) if isinstance(cell, str) else width(typeset(cell))


def _column_types(table: Table) -> list[str] | None:
    """Columns of prose share what room the others leave. None if that is too little."""
    columns = list(zip(table.header, *table.rows, strict=True))
    widths = [max(map(_cell_width, column)) for column in columns]
    least = [
        max(
            _cell_width(word)
            for cell in column
            for word in (cell.split(" ") if isinstance(cell, str) else [cell])
        )
        for column in columns
    ]
    room = PAGE.room - _COLUMN_GAP * len(columns)
    if sum(least) > room or any(
        _cell_width(c) > _LONGEST_INLINE for r in columns for c in r if not isinstance(c, str)
    ):
        return None
    share = 1.0 if sum(widths) <= room else (room - sum(least)) / (sum(widths) - sum(least))
    return [
        ("r" if numeric else "l") if share == 1 or full == low else f"p{{{low + share * (full - low):.1f}em}}"
        for full, low, numeric in zip(widths, least, table.numeric, strict=True)
    ]


def _table(table: Table) -> Iterator[str]:
    types = _column_types(table)
    if types is None:
        for cells in table.rows:
            fields = (
                f"{_inline(name)}: {_inline(cell)}" for name, cell in zip(table.header, cells, strict=True)
            )
            yield f"\n{'; '.join(fields)}\n"
        return

    def line(cells: Sequence[Inline]) -> str:
        texts = (
            r"\raggedright " * kind.startswith("p") + _inline(c) for c, kind in zip(cells, types, strict=True)
        )
        return " & ".join(texts) + " \\tabularnewline\n"

    # A tabular cannot cross a page, so a long one is cut into several.
    for start in range(0, max(len(table.rows), 1), 25):
        rows = "".join(map(line, table.rows[start : start + 25]))
        yield "\n\\begin{center}\n\\renewcommand{\\arraystretch}{1.25}\n"
        yield f"\\begin{{tabular}}{{{''.join(types)}}}\n\\hline\n{line(table.header)}\\hline\n{rows}\\hline\n"
        yield "\\end{tabular}\n\\end{center}\n"
