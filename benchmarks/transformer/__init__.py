"""What the transformer's columns are worth in front of another model."""

import argparse
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from sknbdiag import DependencyDiagnostics, NaiveBayes

from .. import _datasets
from .._pages import DOCS, RESULTS, environment, markdown_table
from ..accuracy import _models, _sets
from ..accuracy._measure import scores

SPLITS, MOST_ROWS = 2, 5000
NAMES = [name for name in _datasets.MODERN if name not in _sets.TUNING]
RAW, ALONE, BESIDE, MERGED = "Raw", "Alone", "Beside", "Merged"
BOOSTING, NAIVE = "Boosting", "Naive Bayes"
#: Each downstream model's name in the accuracy benchmark.
DOWNSTREAM = {_models.LOGISTIC: _models.LOGISTIC, BOOSTING: _models.STOPPED}

_TEXT = """\
# What the transformer is worth

Written by `python -m benchmarks transformer`, on {machine}.

`DependencyDiagnostics(candidates=[])` gives its columns to another model: by
`fit_transform` for the training rows, and by `transform` for new ones. They stand
*alone*, or *beside* the *raw* columns. Logistic regression is scikit-learn's default,
on scaled numbers and category flags. Boosting is LightGBM, stopped early. The last row
is `NaiveBayes` after `output="merged"`.

The {n_sets} sets are the modern ones that nothing was [tuned on](accuracy.md#each-set).
Scores are held out, over {n_splits} splits of 70/30 with at most {most_rows:,} rows in
a part. A change in log loss is a ratio with 0.01 added to both sides, and its mean is
geometric.

## Against the raw columns

{sentences}

{summary}

## Log loss on each set

{each}
"""


def measure(name: str, split: int) -> list[dict[str, Any]]:
    """Return a row of held-out scores for each model and each choice of columns."""
    with warnings.catch_warnings(action="ignore"):
        X, y = _sets.load(name)
    parts = _datasets.splits(y, split + 1)[split]
    train, test = (rows[:MOST_ROWS] for rows in parts)
    raw, table_rows = (X.iloc[train], X.iloc[test]), []

    def transformed(output: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        step = DependencyDiagnostics(output=output, candidates=[])
        step.set_output(transform="pandas")
        return step.fit_transform(raw[0], y[train]), step.transform(raw[1])

    def add(label: str, columns: str, model: Any, known: Any, new: Any) -> None:
        proba = np.zeros((len(test), y.max() + 1))
        predicted = model.fit(known, y[train]).predict_proba(new)
        proba[:, model.classes_] = predicted
        row = {"set": name, "model": label, "columns": columns}
        table_rows.append(row | scores(y[test], proba))

    with warnings.catch_warnings(action="ignore"):
        alone = transformed("errors")
        beside = [pd.concat(pair, axis=1) for pair in zip(raw, alone, strict=True)]
        for label, kind in DOWNSTREAM.items():
            for columns, tables in (RAW, raw), (ALONE, alone), (BESIDE, beside):
                add(label, columns, _models.make(kind, tables[0]), *tables)
        add(NAIVE, RAW, NaiveBayes(), *raw)
        add(
            NAIVE,
            MERGED,
            NaiveBayes(categorical_features="all"),
            *transformed("merged"),
        )
    return table_rows


def page(results: pd.DataFrame, n_splits: int) -> str:
    """Return the page, given the rows of `measure`."""
    means = results.groupby(["set", "model", "columns"], sort=False).mean()
    loss, error = (
        means[metric].unstack(["model", "columns"], sort=False)
        for metric in ("log_loss", "error")
    )
    summary, sentences = [], []
    for model, columns in (key for key in loss if key[1] != RAW):
        ratios = (loss[model, columns] + 0.01) / (loss[model, RAW] + 0.01)
        change, n_better = np.expm1(np.log(ratios).mean()), (ratios < 1).sum()
        points = (error[model, columns] - error[model, RAW]).mean()
        summary.append(
            [
                f"{model}, {columns.lower()}",
                *(f"{v:+.1%}" for v in (change, ratios.min() - 1, ratios.max() - 1)),
                f"{n_better} of {len(ratios)}",
                f"{points:+.1f}",
            ]
        )
        if columns == BESIDE:
            sentences.append(
                f"With the new columns beside the raw ones, the log loss of "
                f"{model.lower()} {'falls' if change < 0 else 'rises'} by "
                f"{abs(change):.1%} on average, and is lower on {n_better} of "
                f"{len(ratios)} sets."
            )
    header = ["Model and columns", "Log loss", "Best", "Worst", "Lower on"]
    return _TEXT.format(
        machine=environment("lightgbm"),
        n_sets=len(loss),
        n_splits=n_splits,
        most_rows=MOST_ROWS,
        sentences="\n".join(sentences),
        summary=markdown_table([*header, "Error, in points"], summary),
        each=markdown_table(
            ["Set", *(f"{model}, {columns.lower()}" for model, columns in loss)],
            loss.map("{:.3f}".format).itertuples(),
        ),
    )


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks transformer", description=__doc__
    )
    parser.add_argument("--splits", type=int, default=SPLITS)
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    arguments = parser.parse_args(argv)
    _datasets.announce_downloads(NAMES)
    found = Parallel(n_jobs=arguments.jobs)(
        delayed(measure)(name, split)
        for name in NAMES
        for split in range(arguments.splits)
    )
    results = pd.DataFrame([row for table_rows in found for row in table_rows])
    text = page(results, arguments.splits)
    folder = DOCS if arguments.splits >= SPLITS else RESULTS
    folder.mkdir(exist_ok=True)
    (folder / "transformer-benchmark.md").write_text(text, encoding="utf-8")
    print(text)
