"""Users' text stays text."""

from __future__ import annotations

import re

# Control characters, lone surrogates, and the marks that reverse or break the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    r"""The text with each control character spelt out, such as \x1b, so that it cannot act on a terminal."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
