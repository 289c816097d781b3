"""Fits: a model's compiled likelihood, bound to data and handed to inference."""

from symlik.fit.fitter import Fitter
from symlik.fit.many import Fits
from symlik.fit.result import Fit

__all__ = ["Fit", "Fits", "Fitter"]
