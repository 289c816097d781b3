"""Whole derivations. After a deliberate change of wording: SYMLIK_REFRESH=1 pytest tests/render"""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typesetting import assert_as_stored, latex_faults, needs_pdflatex

import symlik as sl

HERE = Path(__file__).parent


def test_poisson_is_as_stored():
    assert_as_stored(sl.family("poisson").explain().text() + "\n", HERE / "stored/poisson.txt")


def test_uniform_is_as_stored():
    model = sl.Model("1/theta", support="0 < x < theta", params="theta > 0")
    assert_as_stored(model.explain().latex(), HERE / "stored/uniform.tex")


@needs_pdflatex
@pytest.mark.parametrize("name", ["normal", "gamma", "pareto", "laplace", "zero_inflated_poisson", "gev"])
def test_a_derivation_compiles_and_is_well_formed_html(name, tmp_path):
    explanation = sl.family(name).explain()
    assert latex_faults(explanation.save(tmp_path / "derivation.tex")) == []
    assert ElementTree.fromstring(explanation.html()).find(".//mfrac") is not None


def test_the_gallery_has_every_family():
    gallery = (HERE.parents[1] / "docs/catalog.md").read_text(encoding="utf-8")
    headings = re.findall(r"^## (.*)", gallery.replace("\\_", "_"), re.MULTILINE)
    assert headings == sl.families(), "Run python docs/generate.py."
