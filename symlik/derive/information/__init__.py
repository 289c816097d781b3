"""Observed and Fisher information, and the Cramér-Rao bound."""

from symlik.derive.information.matrices import cramer_rao_bound, fisher_information, observed_information
from symlik.derive.information.steps import information_blocks

__all__ = ["cramer_rao_bound", "fisher_information", "information_blocks", "observed_information"]
