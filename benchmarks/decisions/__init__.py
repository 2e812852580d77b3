"""What ten columns cost, and how the cut-offs, label issues and score drift hold."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .. import _datasets
from .._pages import DOCS, environment, markdown_table
from ..accuracy._sets import TUNING
from ..text._sets import CORPORA
from . import _measure

#: The sets whose labels are changed. The rule for a doubtful label was chosen on those
#: in `TUNING`, and on the corpora that are tuned on.
NOISY = (
    *("banking77", "movie sentences", "optdigits", "spambase"),
    *("TREC questions", "Reuters R8", "SMS spam", "customer reviews"),
    *("nursery", "mfeat_factors", "churn", "students_dropout"),
)


def _marked(name: str) -> str:
    is_tuned = CORPORA[name].tuned_on if name in CORPORA else name in TUNING
    return name + " †" * is_tuned


def _ten_columns() -> str:
    # These are timed, so they run one at a time.
    found = {name: _measure.ten_columns(name) for name in _datasets.MODERN}
    frame = pd.DataFrame({_marked(n): own for n, own in found.items() if own}).T
    untuned = frame[~frame.index.str.endswith("†")]
    medians = {"Median": frame.median(), "Median, not tuned on": untuned.median()}
    rows = [
        [name, f"{n:.0f}", f"{ours - 1:+.1%}", f"{plain - 1:+.1%}", f"{time:.1f}"]
        for name, (n, ours, plain, time) in [*frame.iterrows(), *medians.items()]
    ]
    header = ["Set", "Columns", "`max_features=10`", "Ten most important", "Fit time"]
    return markdown_table(header, rows)


def _cutoffs(found: dict[str, Any]) -> str:
    rows = []
    for title, names in ("Tables", _datasets.MODERN), ("Texts", CORPORA):
        frame = pd.DataFrame([row for name in names for row in found[name]["cutoffs"]])
        for measure, own in frame.groupby("measure", sort=False):
            gap = 100 * own["gap"]
            within = (own["gap"].abs() <= 1.96 * own["error"]).mean()
            sizes = f"{gap.mean():+.1f}", f"{gap.abs().max():.1f}"
            rows.append([title, measure, len(own), f"{within:.0%}", *sizes])
    header = ["Sets", "Figure", "Cases", "Within", "Mean gap", "Largest gap"]
    return markdown_table(header, rows)


def main(argv: list[str]) -> None:
    argparse.ArgumentParser(
        "python -m benchmarks decisions", description=__doc__
    ).parse_args(argv)
    ten_columns, run = _ten_columns(), Parallel(n_jobs=-1)
    names = [*_datasets.MODERN, *CORPORA]
    results = run(delayed(_measure.on_new_rows)(name) for name in names)
    found = dict(zip(names, results, strict=True))
    issues = run(delayed(_measure.label_issues)(name) for name in NOISY)
    caught = np.mean(run(delayed(_measure.out_of_scope)(seed) for seed in range(5)), 0)
    text = Path(__file__).with_name("page.md").read_text("utf-8")
    page = text.format(
        machine=environment(),
        ten_columns=ten_columns,
        cutoffs=_cutoffs(found),
        banking=found["banking77"]["at 0.9"],
        label_issues=markdown_table(
            ["Set", "Listed", "Precision", "Recall", "Listed with no change"],
            [
                [_marked(name), f"{a:.1%}", f"{b:.0%}", f"{c:.0%}", f"{d:.1%}"]
                for name, (a, b, c, d) in zip(NOISY, issues, strict=True)
            ],
        ),
        caught=caught,
        n_sets=len(names),
        false_alarms=sum(own["drifted"] for own in results),
        stability=np.median([own["stability"] for own in results]),
    )
    (DOCS / "decisions-benchmark.md").write_text(page, encoding="utf-8")
    print(page)
