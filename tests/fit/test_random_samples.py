"""A quick, seeded part of tests/sweeps/fits.py: one family for each kind of likelihood."""

import pytest
from fit_oracle import faults


@pytest.mark.parametrize(
    ("name", "size", "seed"),
    [
        ("beta", 5, 0),
        ("cauchy", 5, 1),
        ("discrete_uniform", 5, 0),
        ("generalized_pareto", 5, 1),
        ("gumbel", 1000, 0),
        ("laplace", 30, 0),
        ("lomax", 30, 1),
        ("negative_binomial", 5, 0),
        ("pareto", 30, 0),
        ("rice", 30, 0),
        ("skew_normal", 30, 0),
        ("triangular", 30, 1),
        ("von_mises", 5, 0),
        ("zero_inflated_poisson", 30, 0),
    ],
)
def test_against_an_independent_search(name, size, seed):
    assert faults(name, size, seed) == []
