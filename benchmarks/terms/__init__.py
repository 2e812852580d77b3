"""What a readable WeightedGNB costs, and how often term intervals hold the truth."""

import argparse
import timeit
import warnings
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

import sknbdiag
from sknbdiag._classifiers._weighted import _fit

from .. import _datasets
from .._pages import DOCS, RESULTS, environment, markdown_table
from ..accuracy._measure import scores
from ._simulations import counted_coverage, weighted_coverage

SPLITS, DRAWS, MOST_ROWS = 3, 100, 30_000
COLLECTIONS = {
    "The 20 UCI sets of Stephens et al.": _datasets.UCI,
    "20 other UCI sets": _datasets.MORE,
    "24 modern sets": _datasets.MODERN,
}
#: Settings whose cost is given on one set. The constraints are true of it.
SETTINGS: list[tuple[str, dict[str, Any]]] = [
    ("Adult", {"max_interactions": 10}),
    ("Adult", {"monotonic_cst": {"x4": 1}}),
    ("telco-churn", {"monotonic_cst": {"tenure": -1}}),
    ("california_housing", {"monotonic_cst": {"median_income": 1}}),
    ("credit_default_taiwan", {"monotonic_cst": {"LIMIT_BAL": -1, "PAY_AMT1": -1}}),
]

_TEXT = """\
# What a readable model costs

Written by `python -m benchmarks terms`, on {machine}.

Log loss is held out, over {n_splits} splits of 70/30 with at most {most_rows:,} rows
in a part. A change in it is a ratio with 0.01 added to both sides.

## Pruning and merging

The default `WeightedGNB` against one that keeps every interaction and merges no cell.
The mean is geometric, and the counts are medians over the sets.

{pruning}

## Limits and constraints

Against the default model. Adult's `x4` is its years of education.

{settings}

## Coverage of the intervals

The share of cells whose 95% interval in `term_table` holds the true value, over
{n_draws} draws. `WeightedGNB` is fitted to a sum of a line, a wave, a step, a feature
of noise, a category and a pair, whose features are independent. Features that repeat
one another can trade their effects, which an interval does not allow for.

{coverage}

## Reason codes

The time of `contributions` over that of `predict_proba`, on one thread.

{times}
"""


def measure(name: str, n_splits: int, merges: bool = True, **parameters: Any) -> Any:
    """Return the held-out log loss plus 0.01, and the number of interactions."""
    (X, y), found = _datasets.load(name), []
    tuning = _fit.TUNING
    tuning = tuning if merges else replace(tuning, merging_share=0)
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch.object(_fit, "TUNING", tuning),
    ):
        for parts in _datasets.splits(y, n_splits):
            train, test = (rows[:MOST_ROWS] for rows in parts)
            model = sknbdiag.WeightedGNB(**parameters).fit(X.iloc[train], y[train])
            proba = np.zeros((len(test), y.max() + 1))
            proba[:, model.classes_] = model.predict_proba(X.iloc[test])
            loss = scores(y[test], proba)["log_loss"] + 0.01
            found.append([loss, (model.terms_["order"] > 1).sum()])
    return np.mean(found, axis=0)


def _time_ratios(name: str) -> list[str]:
    (X, y), ratios = _datasets.load(name), []
    for kind in sknbdiag.NaiveBayes, sknbdiag.TAN, sknbdiag.WeightedGNB:
        model = kind().fit(X, y)
        ours, plain = (
            min(timeit.repeat(lambda f=method: f(X), number=1, repeat=7))  # type: ignore[misc]
            for method in (model.contributions, model.predict_proba)
        )
        ratios.append(f"{ours / plain:.1f}")
    return ratios


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks terms", description=__doc__)
    parser.add_argument("--splits", type=int, default=SPLITS)
    parser.add_argument("--draws", type=int, default=DRAWS)
    arguments = parser.parse_args(argv)
    n_splits, n_draws, run = arguments.splits, arguments.draws, Parallel(n_jobs=-1)
    times = [[name, *_time_ratios(name)] for name in ("Adult", "optdigits")]
    pruning = []
    for title, names in COLLECTIONS.items():
        whole, default = (
            np.array(run(delayed(measure)(name, n_splits, **how) for name in names))
            for how in ({"merges": False, "max_interactions": None}, {})
        )
        change = np.expm1(np.log(default[:, 0] / whole[:, 0]).mean())
        counts = (f"{np.median(found[:, 1]):.0f}" for found in (whole, default))
        pruning.append([title, f"{change:+.2%}", *counts])
    settings = []
    for name, how in SETTINGS:
        default, limited = measure(name, n_splits), measure(name, n_splits, **how)
        ((key, value),) = how.items()
        change = f"{limited[0] / default[0] - 1:+.2%}"
        settings.append([name, f"`{key}={value}`", change, f"{limited[1]:.0f}"])
    coverage = {
        f"{n_rows:,}": pd.DataFrame(
            weighted_coverage(seed, n_rows) | counted_coverage(seed, n_rows)
            for seed in range(1000, 1000 + n_draws)
        ).mean()
        for n_rows in (300, 3000, 30_000)
    }
    shares = pd.DataFrame(coverage).T.map("{:.0%}".format)
    page = _TEXT.format(
        machine=environment(),
        n_splits=n_splits,
        n_draws=n_draws,
        most_rows=MOST_ROWS,
        pruning=markdown_table(
            ["Sets", "Log loss", "Interactions before", "After"], pruning
        ),
        settings=markdown_table(
            ["Set", "Setting", "Log loss", "Interactions"], settings
        ),
        coverage=markdown_table(["Rows", *shares], shares.itertuples()),
        times=markdown_table(["Set", "NaiveBayes", "TAN", "WeightedGNB"], times),
    )
    folder = DOCS if n_splits >= SPLITS and n_draws >= DRAWS else RESULTS
    folder.mkdir(exist_ok=True)
    (folder / "terms-benchmark.md").write_text(page, encoding="utf-8")
    print(page)
