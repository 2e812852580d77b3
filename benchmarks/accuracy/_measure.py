"""Fit and score models on one split."""

import time
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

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


def measure(dataset: str, split: int, models: Sequence[str]) -> list[dict[str, Any]]:
    """Return a row of results for each model. One that refuses has no scores."""
    X, y = _sets.load(dataset)
    train, test = (rows[: _sets.MOST_ROWS] for rows in splits(y, split + 1)[split])
    X_train, X_test = X.iloc[train], X.iloc[test]
    rows = []
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for name in models:
            rows.append(row := {"split": split, "model": name})
            warm_up(name)
            model = _models.make(name, X)
            start = time.process_time()
            try:
                model.fit(X_train, y[train])
            except ValueError as error:
                if "max_memory" not in str(error):
                    raise
                continue
            fitted = time.process_time()
            predicted = model.predict_proba(X_test)
            row |= {"fit": fitted - start, "predict": time.process_time() - fitted}
            proba = np.zeros((len(test), y.max() + 1))
            proba[:, np.asarray(model.classes_, int)] = predicted
            row |= scores(y[test], proba)
    return rows


@cache
def warm_up(name: str) -> None:
    """Keep imports and compilation out of the times."""
    if name not in _models.SLOW_PEERS:
        X, y = _sets.warm_up_table()
        _models.make(name, X).fit(X, y).predict_proba(X)
