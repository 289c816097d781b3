"""An exponent, a case or a matrix entry cannot span lines, so one that is too wide gets a letter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from symlik.render.maths import boxes
from symlik.render.maths.boxes import Atom, BigOperator, Box, Fence, Grid, Script, joined, row


class Abbreviator:
    def __init__(self, formula: Box, measure: Callable[[Box], float], room: float) -> None:
        self._measure, self._room = measure, room
        spelt = repr(formula)
        self._letter = Atom(next((c for c in "AMCDGHKUV" if f"text='{c}'" not in spelt), "Ξ"), "letter")
        self._numbers = count(1)
        self._names: dict[Box, Box] = {}

    @property
    def definitions(self) -> list[Box]:
        return [row("list", name, boxes.EQUALS, value) for value, name in self._names.items()]

    def shortened(self, part: Any) -> Any:
        """`part` is a box, or any field of one."""
        match part:
            case tuple():
                return tuple(map(self.shortened, part))
            case _ if not isinstance(part, Box) or self._measure(part) <= self._room / 2:
                return part
            case Grid():
                return self._grid(part)
            case Script(base, below, above):
                return Script(self.shortened(base), self._script(below), self._script(above))
            case BigOperator(_, below, above):
                return replace(part, below=self._script(below), above=self._script(above))
        inner = {name: self.shortened(value) for name, value in vars(part).items()}
        return replace(part, **inner)

    def _named(self, box: Box) -> Box:
        if box not in self._names:
            self._names[box] = Script(self._letter, Atom(str(next(self._numbers)), "number"))
        return self._names[box]

    def _script(self, box: Box | None) -> Box | None:
        is_wide = box is not None and self._measure(Script(boxes.ONE, above=box)) > self._room / 2
        return self._named(box) if box is not None and is_wide else box

    def _grid(self, grid: Grid) -> Box:
        if self._measure(grid) <= 0.8 * self._room:
            return grid
        share = 0.6 * self._room / len(grid.rows[0])
        lines = (tuple(self._cell(cell, share) for cell in line) for line in grid.rows)
        short = replace(grid, rows=tuple(lines))
        if self._measure(short) <= 0.9 * self._room:
            return short
        return Fence("[", joined(Fence("[", joined(line), "]") for line in short.rows), "]")

    def _cell(self, cell: Box, share: float) -> Box:
        if self._measure(cell) <= share or boxes.is_symbol(cell):
            return cell
        match cell:
            case boxes.Row((Atom("if ") as word, condition)):
                return row("list", word, self._named(condition))
        return self._named(cell)
