"""Lambert's W, where its argument is known to lie in the real range of the branch."""

from __future__ import annotations

import sympy


class LambertW(sympy.LambertW):
    """SymPy takes branch -1 of any negative symbol for non-real, and then refuses to compare it."""

    def _eval_is_extended_real(self) -> bool:
        return True
