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
    first, second = re.findall(r"(?s)```python\n(.*?)```", text)
    exec(first, names := {})
    plt.close("all")
    printed = capsys.readouterr().out.strip()
    quoted = " ".join(re.findall(r"(?m)^> (.*)", text))
    assert re.sub(NUMBER, "#", printed) == re.sub(NUMBER, "#", quoted)
    # WeightedGNB's errors may differ by a row or two between processors.
    found, shown = (list(map(float, re.findall(NUMBER, s))) for s in (printed, quoted))
    assert found == pytest.approx(shown, abs=0.6)
    exec(second, names)
    scores = list(map(float, capsys.readouterr().out.split()))
    shown = list(map(float, re.findall(NUMBER, second.split("# about")[1])))
    assert scores == pytest.approx(shown, abs=0.01)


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


def figures(pattern, page):
    """Return the numbers that a pattern's groups find, in text of any wrapping."""
    text = " ".join((ROOT / page).read_text("utf-8").replace("**", "").split())
    found = re.search(pattern.replace("#", f"([+-]?{NUMBER})"), text)
    assert found, (pattern, page)
    return [float(number) for number in found.groups()]


@pytest.mark.parametrize(
    ("in_readme", "page", "on_page"),
    [
        (
            r"is #% above early-stopped LightGBM's, which takes #",
            "accuracy",
            r"stopped early \| \d+ \| \S+ \| #% \| \d+ \| \S+ \| #×",
        ),
        (
            r"gets #% of the texts wrong, against #% .*? and #%",
            "text-benchmark",
            r"\| Held out \| (?=(?:\S+ \| ){4}#)# \| \S+ \| #",
        ),
        (
            r"cost # points more on small tables, and # on large",
            "verdict-benchmark",
            r"Small, not tuned on \| \d+ \| \S+ \| \S+ \| # \| \| Large.*?% \| #",
        ),
        (r"That is # times as fast", "performance", r"\| All [| ]+#×"),
        (
            r"The first verdict after installing takes # seconds",
            "performance",
            r"\| DependencyDiagnostics \| # s",
        ),
    ],
)
def test_the_readmes_figures_are_the_benchmark_pages(in_readme, page, on_page):
    quoted, measured = (
        figures(in_readme, "README.md"),
        figures(on_page, f"docs/{page}.md"),
    )
    assert quoted == pytest.approx(measured, rel=0.05, abs=0.005)
