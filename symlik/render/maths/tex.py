"""Boxes and plain text as LaTeX that needs only amsmath and amssymb."""

from __future__ import annotations

import re
import unicodedata

from symlik.render.escape import printable
from symlik.render.maths.boxes import (
    Accent,
    Atom,
    BigOperator,
    Box,
    Fence,
    Fraction,
    Grid,
    Root,
    Row,
    Script,
    is_kind,
    is_tall,
    slashed,
    with_slashes,
)
from symlik.render.maths.names import LETTERS
from symlik.render.maths.plain import SUBSCRIPTS, SUPERSCRIPTS

_COMMANDS = "le ge ne in to propto approx sim pm times cdot cup infty partial emptyset Rightarrow iff ldots"
_COMMANDS += " lfloor rfloor lceil rceil surd"
_MATH = {letter: f"\\{name}" for name, letter in LETTERS.items()}
_MATH |= {sign: f"\\{name}" for sign, name in zip("≤≥≠∈→∝≈∼±×·∪∞∂∅⇒⇔…⌊⌋⌈⌉√", _COMMANDS.split(), strict=True)}
_MATH |= {"−": "-", "′": r"\prime", "𝟏": r"\mathbf{1}", "ℝ": r"\mathbb{R}", "ℤ": r"\mathbb{Z}", "µ": r"\mu"}
_MATH |= {"{": r"\{", "}": r"\}"}
_TEXT = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "*": "{*}",
}
_SCRIPTS = {small: f"_{{{plain}}}" for plain, small in SUBSCRIPTS.items()}
_SCRIPTS |= {small: f"^{{{plain}}}" for plain, small in SUPERSCRIPTS.items()}
_ACCENTS = {"\u0302": "hat", "\u0304": "bar"}
_OPERATORS = {"Σ": r"\sum", "Π": r"\prod", "∫": r"\int", "max": r"\max", "min": r"\min"}
_BUILT_IN = ("log", "exp", "max", "min", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arctan", "arcsin")


def escape(text: str) -> str:
    """Text that LaTeX prints as it is. A character that its fonts lack is shown by its code."""
    clusters = re.findall(r".[\u0302\u0304]?", unicodedata.normalize("NFC", printable(text)))
    return re.sub(r"([-',!?])(?=[-',])", r"\1{}", "".join(map(_cluster, clusters)))


def _cluster(cluster: str) -> str:
    first = cluster[0]
    if len(cluster) == 2 and ((first.isascii() and first.isalpha()) or first in LETTERS.values()):
        return rf"\ensuremath{{\{_ACCENTS[cluster[1]]}{{{_MATH.get(first, first)}}}}}"
    return "".join(map(_character, cluster))


def _character(character: str) -> str:
    if character.isascii():
        return _TEXT.get(character, character)
    if character in _MATH or character in _SCRIPTS:
        return rf"\ensuremath{{{_MATH.get(character) or '{}' + _SCRIPTS[character].replace('−', '-')}}}"
    is_latin = "\xa1" <= character <= "\u017e" and character not in "ĦħĸĿŀŉŦŧ"
    return character if is_latin or character in "–—‘’“”€" else f"{{[}}U+{ord(character):04X}]"


def write(box: Box, small: bool = False) -> str:
    """`small` is the style of scripts: slashed fractions, and no limits on a sum over the sample."""
    match box:
        case Atom():
            return _atom(box)
        case Row(items):
            parts = (write(item, small) for item in (with_slashes(items) if small else items))
            return _concatenate([part for part in parts if part])
        case Fraction(top, bottom):
            return write(slashed(box), small) if small else rf"\frac{{{write(top)}}}{{{write(bottom)}}}"
        case Script(base, None, Atom("′" | "′′" as primes)):
            return write(base, small) + "'" * len(primes)
        case Script(base, below, above):
            return write(base, small) + _scripts(below, above)
        case Root(body):
            return rf"\sqrt{{{write(body, small)}}}"
        case Fence():
            return _fence(box, small)
        case Accent(body, kind):
            command = kind if is_kind(body, "letter") else {"hat": "widehat", "bar": "overline"}[kind]
            return rf"\{command}{{{write(body, small)}}}"
        case BigOperator(sign, below, above, whole_sample):
            return _OPERATORS[sign] + ("" if small and whole_sample else _scripts(below, above)) + " "
        case Grid():
            return _grid(box)


def _atom(atom: Atom) -> str:
    text = atom.text
    match atom.kind:
        case "gap":
            return {"": "", " ": " ", "\u2009": r"\,", "  ": r"\quad "}[text]
        case "function" if text in _BUILT_IN:
            return f"\\{text}"
        case "name" | "function" if re.fullmatch(r"[A-Za-z0-9_]+", text):
            command = "mathrm" if atom.kind == "name" else "operatorname"
            return f"\\{command}{{{escape(text)}}}"
        case "name" | "function" | "words":
            return rf"\text{{{escape(text)}}}"
        case "bracket":
            return rf"\bigg{'l' if text in '([{⌊⌈' else '' if text == '|' else 'r'}{_MATH.get(text, text)}"
    spelt = _concatenate([_MATH.get(character, character) for character in text])
    return {"binary": f" {spelt} ", "relation": f" {spelt} ", "comma": f"{spelt} "}.get(atom.kind, spelt)


def _concatenate(parts: list[str]) -> str:
    result = ""
    for part in parts:
        ends_in_command = part[0].isalnum() and re.search(r"\\[A-Za-z]+$", result[-20:])
        result += " " + part if ends_in_command else part.lstrip(" ") if result.endswith(" ") else part
    return result


def _scripts(below: Box | None, above: Box | None) -> str:
    pairs = (("_", below), ("^", above))
    scripts = ((mark, write(box, small=True)) for mark, box in pairs if box is not None)
    return "".join(f"{mark}{{{script.replace(' = ', '=')}}}" for mark, script in scripts)


def _fence(fence: Fence, small: bool) -> str:
    ends = (r"\lvert", r"\rvert") if fence.left == "|" else (fence.left, fence.right)
    left, right = (_MATH.get(end, end) for end in ends)
    if is_tall(fence.body) and not small:
        left, right = rf"\left{left}", rf"\right{right}"
    return _concatenate([left, write(fence.body, small) or " ", right])


def _grid(grid: Grid) -> str:
    if grid.kind == "binomial":
        return r"\binom" + "".join(f"{{{write(cell)}}}" for (cell,) in grid.rows)
    tall = any(is_tall(cell) for line in grid.rows for cell in line)
    lines = (
        " & ".join(r"\displaystyle " * is_tall(cell) + write(cell) for cell in line) for line in grid.rows
    )
    environment = "pmatrix" if grid.kind == "matrix" else "cases"
    body = (r" \\[2.5ex] " if tall else r" \\{} ").join(lines)
    return rf"\begin{{{environment}}} {body} \end{{{environment}}}"
