"""The README shows what its code really prints, and the manual misses nothing."""

import importlib
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import sknbdiag

ROOT = Path(__file__).parent.parent
NUMBER = r"\d+(?:\.\d+)?"


def test_the_readme_quotes_its_example(capsys):
    text = (ROOT / "README.md").read_text("utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", text)[1], {})
    plt.close("all")
    printed = capsys.readouterr().out.strip().split(". ")
    quoted = " ".join(re.findall(r"(?m)^> (.*)", text)).split(". ")
    # WeightedGNB's shares of the gap may differ by a row or two between processors.
    assert printed[:3] == quoted[:3]
    found, shown = (
        list(map(float, re.findall(NUMBER, s[-1]))) for s in (printed, quoted)
    )
    assert found == pytest.approx(shown, abs=0.6)


@pytest.mark.parametrize("name", ["", ".dask", ".export", ".io", ".plot", ".theory"])
def test_the_reference_lists_every_public_name(name):
    text = (ROOT / "docs" / "reference.rst").read_text("utf-8")
    listed = {
        entry
        for section in text.split(".. currentmodule:: ")[1:]
        if section.split()[0] == f"sknbdiag{name}"
        for entry in re.findall(r"(?m)^   (\w+)$", section.split(".. toctree")[0])
    }
    assert listed == set(importlib.import_module(f"sknbdiag{name}").__all__)


def test_the_citation_and_the_changelog_have_this_version():
    version = sknbdiag.__version__
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "docs" / "changelog.md").read_text("utf-8")
