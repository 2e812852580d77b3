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
    printed = capsys.readouterr().out.strip()
    quoted = " ".join(re.findall(r"(?m)^> (.*)", text))
    assert re.sub(NUMBER, "#", printed) == re.sub(NUMBER, "#", quoted)
    # WeightedGNB's errors may differ by a row or two between processors.
    found, shown = (list(map(float, re.findall(NUMBER, s))) for s in (printed, quoted))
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
            r"On # modern sets.*? is #% above early-stopped LightGBM's, which takes #",
            "accuracy",
            r"stopped early \| # \| \S+ \| #% \| \d+ \| \S+ \| #×",
        ),
        (
            r"and #% above CatBoost's \(on # of",
            "accuracy",
            r"CatBoost \| (?=\d+ \| \S+ \| #%)#",
        ),
        (
            r"Its error is # points above LightGBM's",
            "accuracy",
            r"stopped early \| \d+ \| \S+ \| \S+ \| \d+ \| #",
        ),
        (
            r"# points of error and #% of log loss on small sets",
            "verdict-benchmark",
            r"Small, not tuned on \| \d+ \| # \| #%",
        ),
        (
            r"# points and #% on large ones",
            "verdict-benchmark",
            r"Large, not tuned on \| \d+ \| # \| #%",
        ),
        (r"has # of a tuned", "text-benchmark", r"over the tuned SVM's \| \S+ \| #"),
        (r"in # of its time", "text-benchmark", r"time over the tuned \S+ \| \S+ \| #"),
        (
            r"Its mean error is #%, against #%",
            "text-benchmark",
            r"\| Held out \| (?=\S+ \| \S+ \| \S+ \| \S+ \| #)#",
        ),
        (r"encoder leaves # of", "text-benchmark", r"and held out \| \S+ \| #"),
        (r"at r = #", "verdict-benchmark", r"All together \| #"),
        (r"splits of # sets", "verdict-benchmark", r"Each of # sets"),
        (r"the verdict is # times as fast", "performance", r"\| All [| ]+#×"),
        (
            r"runs # times as fast as scikit-learn's `CategoricalNB`",
            "performance",
            r"\| NaiveBayes \| [^|]+ \| [^|]+ \| CategoricalNB \| [^|]+ \| #×",
        ),
        (
            r"and # times as fast as `GaussianNB`",
            "performance",
            r"100,000 × 30 floats \| [^|]+ \| GaussianNB \| [^|]+ \| #×",
        ),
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
