"""The paper's protocol: what is fitted and measured on each split."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import sknbdiag
from sknbdiag._utils._measures import rank_distance
from sknbdiag._utils._typing import Floats, Ints

from .. import _datasets
from .._statistics import auc
from . import _readings

#: Every model gets columns that are binned already, and Laplace's pseudo-count.
AS_PUBLISHED: dict[str, Any] = {"categorical_features": "all", "alpha": 1.0}
PAPER: dict[str, Any] = {"smoothing": "paper"}
LAPLACE: dict[str, Any] = {"smoothing": "laplace"}
#: The published six, the closest reading of the GNBs, and the default `smoothing`.
MODELS: dict[str, tuple[Any, dict[str, str]]] = {
    "NB": (sknbdiag.NaiveBayes, {}),
    "GNB_s": (sknbdiag.SymmetricGNB, PAPER),
    "GNB_a": (sknbdiag.AsymmetricGNB, PAPER),
    "AODE": (sknbdiag.AODE, {}),
    "WAODE": (sknbdiag.WAODE, {}),
    "HNB": (sknbdiag.HNB, {}),
    "GNB_s Laplace": (sknbdiag.SymmetricGNB, LAPLACE),
    "GNB_a Laplace": (sknbdiag.AsymmetricGNB, LAPLACE | {"matching": "shared"}),
    "GNB_s default": (sknbdiag.SymmetricGNB, {}),
    "GNB_a default": (sknbdiag.AsymmetricGNB, {}),
    "TAN": (sknbdiag.TAN, {}),
}
#: The method under which the paper's predictor is recorded.
PREDICTOR = "Symmetric pairs, as in Table 8 above"

#: A method, a measure and its value.
Record = tuple[str, str, float]


def run(data: dict[str, tuple], n_splits: int, n_jobs: int) -> pd.DataFrame:
    """Return a row for each data set, split, method and measure."""
    tasks = [
        (name, number, split)
        for name, (_, y) in data.items()
        for number, split in enumerate(_datasets.splits(y, n_splits))
    ]
    results = Parallel(n_jobs, return_as="generator")(
        delayed(_one_split)(*data[name], *split, name in _datasets.UCI)
        for name, _, split in tasks
    )
    progress = tqdm(results, total=len(tasks), unit="split", disable=None)
    return pd.DataFrame(
        [
            (name, number, *record)
            for records, (name, number, _) in zip(progress, tasks, strict=True)
            for record in records
        ],
        columns=["dataset", "split", "method", "measure", "value"],
    )


def _one_split(
    X: pd.DataFrame, y: Ints, train: Ints, test: Ints, readings: bool
) -> list[Record]:
    n_bins = 5 if len(y) < 500 else 10

    @functools.cache
    def encode(bins: int, all_rows: bool) -> Ints:
        fitted = sknbdiag.Discretizer(n_bins=bins).fit(X if all_rows else X.iloc[train])
        return fitted.transform(X)

    # Every model would find these same bins for itself.
    X_train, X_test = encode(n_bins, False)[train], encode(n_bins, False)[test]
    records: list[Record] = []
    training_scores = {}
    for method, (estimator, options) in MODELS.items():
        model = estimator(**AS_PUBLISHED, **options).fit(X_train, y[train])
        records += _performance(method, y[test], model.decision_function(X_test))
        if method in ("NB", "GNB_s", "GNB_a"):
            training_scores[method] = model.decision_function(X_train)
    naive = training_scores.pop("NB")
    for method, score in training_scores.items():
        distance = rank_distance(naive, score, tolerance=1e-9) / len(train)
        records.append((method, "rank_distance", distance))
    # ΔS_total, equation 3.14, is what the pairs add to a score smoothed like theirs.
    unjoined = sknbdiag.SymmetricGNB(min_epsilon=np.inf, **AS_PUBLISHED, **PAPER)
    unjoined_score = unjoined.fit(X_train, y[train]).decision_function(X_train)
    score_error = np.abs(training_scores["GNB_s"] - unjoined_score).mean()
    records.append((PREDICTOR, "score_error", score_error))
    if readings:
        for method, score in _readings.scores(encode, y, train, test, n_bins):
            records += _performance(method, y[test], score)
        for method, value in _readings.predictors(X_train, y[train]).items():
            records.append((method, "score_error", value))
    return records


def _performance(method: str, y: Ints, score: Floats) -> Iterator[Record]:
    yield method, "error", 100 * np.mean((score > 0) != y)
    yield method, "auc", 100 * auc(y, score)
