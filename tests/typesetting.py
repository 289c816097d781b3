"""Run pdflatex, and compare output with what is stored. SYMLIK_REFRESH=1 rewrites what is stored."""

import os
import re
import shutil
import subprocess

import pytest

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def latex_faults(path):
    """The errors, overfull boxes and missing characters that compiling the .tex file gives."""
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", path.name]
    finished = subprocess.run(command, cwd=path.parent, capture_output=True, timeout=120, check=False)
    log = path.with_suffix(".log").read_text(errors="replace")
    faults = re.findall(r"^(?:!|Overfull|Missing character).*", log, re.MULTILINE)
    return faults or (["pdflatex failed"] if finished.returncode else [])


def assert_as_stored(content, path):
    if os.environ.get("SYMLIK_REFRESH"):
        path.write_text(content, encoding="utf-8")
    assert content == path.read_text(encoding="utf-8"), "If this is meant, run again with SYMLIK_REFRESH=1."
