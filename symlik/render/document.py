"""A titled sequence of blocks that renders to every format, and the mixin that gives results the same."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from symlik.errors import SymlikError
from symlik.render.blocks import Block
from symlik.render.files import write_file
from symlik.render.formats import html, latex, markdown, text


class Presentable:
    """Gives text, LaTeX, Markdown, HTML and Jupyter display to a class that defines `document()`."""

    def document(self) -> Document:
        raise NotImplementedError

    def text(self, width: int = 100) -> str:
        """Unicode for a terminal of `width` columns. Figures are left out."""
        document = self.document()
        return text.write(document.title, document.blocks, width)

    def latex(self, standalone: bool = False) -> str:
        """A fragment that needs amsmath and amssymb, or a whole .tex file. Only `save` adds the figures."""
        document = self.document()
        return latex.write(document.title, document.blocks, standalone)

    def markdown(self) -> str:
        """Markdown with mathematics between dollar signs."""
        document = self.document()
        return markdown.write(document.title, document.blocks)

    def html(self, standalone: bool = True) -> str:
        """A page that needs no network, or a fragment to put in another page."""
        document = self.document()
        return html.write(document.title, document.blocks, standalone)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .tex, .html, .md or .txt file. The figures of a .tex file are written beside it."""
        return write_file(path, writer_for(path)(self.document(), Path(path)).rstrip("\n") + "\n")

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text())

    def _repr_markdown_(self) -> str:
        return self.markdown()


@dataclass(frozen=True, repr=False)
class Document(Presentable):
    title: str | None
    blocks: Sequence[Block]

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", tuple(self.blocks))

    def document(self) -> Document:
        return self


def _tex_with_figures(document: Document, path: Path) -> str:
    names = latex.figure_names(document.blocks, path.stem)
    for figure, name in names.items():
        write_file(path.with_name(name), figure.png)
    return latex.write(document.title, document.blocks, standalone=True, figures=names)


_WRITERS: dict[str, Callable[[Document, Path], str]] = {
    ".tex": _tex_with_figures,
    ".html": lambda document, _: document.html(),
    ".htm": lambda document, _: document.html(),
    ".md": lambda document, _: document.markdown(),
    ".txt": lambda document, _: document.text(),
}


def writer_for(path: str | os.PathLike[str]) -> Callable[[Document, Path], str]:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        remedy = (
            "Save a .tex file and run pdflatex on it."
            if suffix == ".pdf"
            else "Use .tex, .html, .md or .txt."
        )
        raise SymlikError(
            f"Cannot write a document to {os.fspath(path)}: that format is not supported. {remedy}"
        )
    return _WRITERS[suffix]
