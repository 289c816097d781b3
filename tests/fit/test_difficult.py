"""Data that is numerically hard, or of a kind that other tools were reported to fail on.

The values in difficult.json were solved from the declared densities in mpmath, at 40 digits or more.
"""

import json
import math
from pathlib import Path

import pytest

import symlik as sl

CASES = json.loads((Path(__file__).parent / "difficult.json").read_text())


def fitted(case):
    model = sl.Model(**case["model"])
    model = model.censored(case["censored"]) if "censored" in case else model
    return model.fit(case["data"], known=case.get("constants"))


def near(value, pieces):
    """To a millionth of the region's width."""
    finite = [float(end) for piece in pieces for end in piece if math.isfinite(float(end))]
    width = max(finite) - min(finite) or max(finite)
    value = float(value)
    return (
        pytest.approx(value, rel=0, abs=1e-6 * width + 8 * math.ulp(value)) if math.isfinite(value) else value
    )


@pytest.mark.parametrize(
    "case", [case for case in CASES if "no_mle" not in case], ids=lambda case: case["id"]
)
def test_estimates_errors_and_regions(case):
    fit = fitted(case)
    assert fit.loglik == pytest.approx(case["loglik"], rel=1e-10, abs=1e-6)
    assert fit.estimates == {
        name: near(value, case["intervals"][name]) for name, value in case["estimates"].items()
    }
    assert {name: fit.se[name] for name in case.get("se", {})} == pytest.approx(
        case.get("se", {}), rel=1e-5, abs=0
    )
    for target, pieces in case["intervals"].items():
        expected = [tuple(near(end, pieces) for end in piece) for piece in pieces]
        assert fit.region(target, cutoff=case["cutoff"]).pieces == expected


@pytest.mark.parametrize("case", [case for case in CASES if "no_mle" in case], ids=lambda case: case["id"])
def test_no_finite_maximum(case):
    if case["id"] == "logistic-separation":
        assert fitted(case).estimates == {"b0": -math.inf, "b1": math.inf}
        return
    with pytest.raises(sl.NoMaximumError, match="without bound"):
        fitted(case)
