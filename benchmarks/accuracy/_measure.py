"""Fit and score models on one split."""

import time
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

from sknbdiag._utils._typing import Floats, Ints

from .._datasets import splits
from . import _models, _sets

#: Log loss takes no probability as lower than this, or a forest's would be infinite.
FLOOR = 1e-4
CALIBRATION_BINS = 10


def scores(y: Ints, proba: Floats) -> dict[str, float]:
    """Return every metric of the (rows, classes) probabilities."""
    own = proba[np.arange(len(y)), y]
    right, confidence = proba.argmax(axis=1) == y, proba.max(axis=1)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    present = np.unique(y)
    ranked = [1] if proba.shape[1] == 2 else present

    def one_against_rest(metric: Any) -> float:
        if len(present) < 2:
            return np.nan
        return float(np.mean([metric(y == c, proba[:, c]) for c in ranked]))

    return {
        "error": float(100 * (1 - right.mean())),
        "log_loss": float(-np.log(np.maximum(own, FLOOR)).mean()),
        "auc": one_against_rest(roc_auc_score),
        "average_precision": one_against_rest(average_precision_score),
        "calibration": float(
            100 * np.abs(np.bincount(bins, right - confidence)).sum() / len(y)
        ),
    }


class Split(NamedTuple):
    """The training part and the test part of a data set."""

    X_train: Any
    y_train: Ints
    X_test: Any
    y_test: Ints

    def probabilities(self, model: Any) -> Floats:
        """Return (test rows, classes), with 0 for a class that training lacked."""
        n_classes = max(self.y_train.max(), self.y_test.max()) + 1
        proba = np.zeros((len(self.y_test), n_classes))
        proba[:, np.asarray(model.classes_, int)] = model.predict_proba(self.X_test)
        return proba


def split_of(dataset: str, split: int) -> Split:
    X, y = _sets.load(dataset)
    train, test = (rows[: _sets.MOST_ROWS] for rows in splits(y, split + 1)[split])
    return Split(X.iloc[train], y[train], X.iloc[test], y[test])


def measure(dataset: str, split: int, models: Sequence[str]) -> list[dict[str, Any]]:
    """Return a row of results for each model. One that refuses has no scores."""
    data, rows = split_of(dataset, split), []
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for name in models:
            rows.append(row := {"split": split, "model": name})
            warm_up(name)
            model = _models.make(name, data.X_train)
            start = time.process_time()
            try:
                model.fit(data.X_train, data.y_train)
            except ValueError as error:
                if "max_memory" not in str(error):
                    raise
                continue
            fitted = time.process_time()
            proba = data.probabilities(model)
            row |= {"fit": fitted - start, "predict": time.process_time() - fitted}
            row |= scores(data.y_test, proba)
    return rows


@cache
def warm_up(name: str) -> None:
    """Keep imports and compilation out of the times."""
    if name not in _models.SLOW_PEERS:
        for X, y in _sets.warm_up_tables():
            _models.make(name, X).fit(X, y).predict_proba(X)
