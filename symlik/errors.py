"""Every error that symlik raises on purpose. A message names the cause, then the remedy."""


class SymlikError(Exception):
    """The base of all symlik errors."""


class DeclarationError(SymlikError, ValueError):
    """A formula, support, constraint or argument cannot be read or does not make a distribution."""


class DataError(SymlikError, ValueError):
    """The data, or a value given with it, does not suit the model."""


class NoMaximumError(SymlikError):
    """The likelihood is unbounded."""


class NotIdentifiedError(SymlikError):
    """The data cannot tell different parameter values apart."""


class NotRegularError(SymlikError):
    """The request needs regularity conditions that the model lacks."""


class NoClosedFormError(SymlikError):
    """A formula was asked for and none was found; a fit still gives the number."""


class ConvergenceError(SymlikError):
    """A numerical search ended without a verified answer."""


class DisconnectedRegionError(SymlikError):
    """A likelihood region is not one interval."""
