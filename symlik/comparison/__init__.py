"""Choose between models: by information criteria, by tests, and by how well they predict."""

from symlik.comparison.closeness import VuongTest, vuong
from symlik.comparison.cross_validation import CrossValidation, cross_validate
from symlik.comparison.likelihood_ratio import LikelihoodRatioTest, lr_test
from symlik.comparison.ranking import Comparison, compare

__all__ = [
    "Comparison",
    "CrossValidation",
    "LikelihoodRatioTest",
    "VuongTest",
    "compare",
    "cross_validate",
    "lr_test",
    "vuong",
]
