"""A document as HTML with MathML and embedded figures: it needs no script and no network."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape

from symlik.render.blocks import Block, Figure, Formula, Inline, Paragraph, Section, Table
from symlik.render.escape import printable
from symlik.render.maths import mathml
from symlik.render.maths.breaking import Lines, Page, broken
from symlik.render.maths.formula import formula_box
from symlik.render.maths.typeset import typeset
from symlik.render.maths.width import width

_PAGE = Page(40.0, width)
_STYLE = """
.symlik { max-width: 46em; margin: 2em auto; padding: 0 1em; font: 17px/1.5 Georgia, serif; }
.symlik h1, .symlik h2, .symlik h3 { line-height: 1.2; overflow-wrap: anywhere; }
.symlik h2 { font-size: 1.25em; margin-top: 1.6em; }
.symlik math { font-size: 1.08em; font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math",
  "DejaVu Math TeX Gyre", math; }
.symlik .wide { overflow: auto hidden; margin: 0.6em 0; padding: 0.3em 0; }
.symlik mtd { padding: 0.3em 0.5em; }
.symlik .lines > mtr > mtd { padding: 0.25em 0; }
.symlik .lines > mtr > mtd, .symlik .cases > mtr > mtd { text-align: left; text-align: -webkit-left; }
.symlik table { border-collapse: collapse; margin: auto; border-block: 2px solid; }
.symlik th { border-bottom: 1px solid; }
.symlik th, .symlik td { padding: 0.25em 0.7em; text-align: left; }
.symlik .number { text-align: right; white-space: nowrap; font-variant-numeric: lining-nums tabular-nums; }
.symlik .whole { white-space: nowrap; }
.symlik figure { margin: 1.5em 0; text-align: center; }
.symlik img { max-width: min(100%, 38em); }
"""


def write(title: str | None, blocks: Sequence[Block], standalone: bool) -> str:
    heading = [f"<h1>{_inline(title)}</h1>"] if title else []
    article = "\n".join(['<article class="symlik">', *heading, *_blocks(blocks, 2), "</article>\n"])
    if not standalone:
        return f"<style>{_STYLE}</style>\n{article}"
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8"/>\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1"/>\n'
        f"<title>{_inline(title or 'symlik')}</title>\n<style>{_STYLE}</style>\n</head>\n"
        f"<body>\n{article}</body>\n</html>\n"
    )


def data_address(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _blocks(blocks: Sequence[Block], level: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(parts):
                yield f"<p>{_paragraph(parts)}</p>"
            case Formula():
                for display in broken(formula_box(block), _PAGE):
                    yield f'<div class="wide">{_displayed(display)}</div>'
            case Table():
                yield _table(block)
            case Figure(png, caption):
                image = f'<img src="{data_address(png)}" alt="{_inline(caption)}"/>'
                yield f"<figure>{image}<figcaption>{_inline(caption)}</figcaption></figure>"
            case Section(title, inner):
                yield f"<h{min(level, 6)}>{_inline(title)}</h{min(level, 6)}>"
                yield from _blocks(inner, level + 1)


def _paragraph(parts: Sequence[Inline]) -> str:
    """A browser would break the line between a formula and the punctuation after it."""
    text = "".join(map(_inline, parts))
    return re.sub(r"<math>(?:(?!</math>).)*</math>[.,;:)]+", r'<span class="whole">\g<0></span>', text)


def _inline(part: Inline) -> str:
    if isinstance(part, str):
        return escape(printable(part))
    box = typeset(part)
    if width(box) > _PAGE.room * 0.75:
        return "".join(map(_displayed, broken(box, _PAGE)))
    return f"<math>{mathml.write(box)}</math>"


def _displayed(display: Lines) -> str:
    lines = [mathml.write(line) for line in display.lines]
    if len(lines) == 1 and display.head is None:
        return f'<math display="block">{lines[0]}</math>'
    heads = [mathml.write(display.head) if display.head else ""] + [""] * (len(lines) - 1)
    rows = "".join(f"<mtr><mtd>{a}</mtd><mtd>{b}</mtd></mtr>" for a, b in zip(heads, lines, strict=True))
    return f'<math display="block"><mtable displaystyle="true" class="lines">{rows}</mtable></math>'


def _table(table: Table) -> str:
    styles = [' class="number"' * numeric for numeric in table.numeric]

    def line(cells: Sequence[Inline], tag: str) -> str:
        pairs = zip(cells, styles, strict=True)
        return f"<tr>{''.join(f'<{tag}{style}>{_inline(cell)}</{tag}>' for cell, style in pairs)}</tr>"

    body = "\n".join(line(cells, "td") for cells in table.rows)
    return f'<div class="wide"><table>\n{line(table.header, "th")}\n{body}\n</table></div>'
