"""How a declared name is written: theta_1 is θ₁, b0 is b₀, mu_hat is μ̂, and a word stands upright."""

from __future__ import annotations

import re
from typing import Literal

from symlik.render.maths.boxes import Accent, Atom, Box, Row, Script, is_symbol

_SMALL = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_SMALL += " upsilon phi chi psi omega"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
# Each letter under the name of its TeX command.
LETTERS = dict(zip(f"{_SMALL} {_CAPITAL}".split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
LETTERS |= {"ell": "ℓ", "vartheta": "ϑ"}
_SPELLINGS = LETTERS | {"epsilon": "ε", "lamda": "λ", "varphi": "φ", "µ": "μ"}


def accented(box: Box, kind: Literal["hat", "bar"]) -> Box:
    if isinstance(box, Script) and is_symbol(box):
        return Script(accented(box.base, kind), box.below, box.above)
    return Accent(box, kind)


def name_box(name: str) -> Box:
    if stem := re.fullmatch(r"(.+)_hat", name):
        return accented(name_box(stem[1]), "hat")
    parts = re.fullmatch(r"([^\W\d_]+)(\d*)((?:_[^\W_]+)*)", name)
    if parts is None:
        return Atom(name, "name")
    head = _word(parts[1])
    subscripts = [part for part in (parts[2], *parts[3].split("_")) if part]
    if not subscripts:
        return head
    if head.kind == "name" and not all(part.isdigit() for part in subscripts):
        return Atom(name, "name")
    items = [item for part in subscripts for item in (Atom(",", "sign"), _word(part))][1:]
    return Script(head, items[0] if len(items) == 1 else Row(tuple(items), "unit"))


def _word(word: str) -> Atom:
    word = _SPELLINGS.get(word, word)
    if word.isascii() and word.isdigit():
        return Atom(word, "number")
    is_letter = len(word) == 1 and (word.isascii() or word in LETTERS.values())
    return Atom(word, "letter" if is_letter else "name")
