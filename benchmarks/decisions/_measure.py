"""One data set's measurements."""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from sknbdiag import DependencyDiagnostics, WeightedGNB
from sknbdiag._utils._typing import Bools, Floats, Ints

from .. import _datasets
from ..text import _sets as corpora

MOST_ROWS, MOST_DIAGNOSED = 30_000, 10_000


def _load(name: str) -> tuple[pd.DataFrame, Ints]:
    warnings.simplefilter("ignore", UserWarning)  # of the columns that are left out
    return corpora.load(name) if name in corpora.CORPORA else _datasets.load(name)


def ten_columns(name: str) -> list[float]:
    """Return the columns, two ratios of log loss and one of time; or none of them."""
    X, y = _load(name)
    if y.max() > 1 or X.shape[1] <= 10:
        return []
    WeightedGNB(max_features=2).fit(X[:999], y[:999])  # This compiles the kernels.
    losses, times = [], []
    for parts in _datasets.splits(y, 3):
        train, test = (rows[:MOST_ROWS] for rows in parts)
        models = []
        for most in None, 10:
            start = time.perf_counter()
            models.append(WeightedGNB(max_features=most).fit(X.iloc[train], y[train]))
            times.append(time.perf_counter() - start)
        leading = X.iloc[:, np.sort(np.argsort(-models[0].feature_importances_)[:10])]
        plain = WeightedGNB().fit(leading.iloc[train], y[train])
        proba = [model.predict_proba(X.iloc[test]) for model in models]
        proba.append(plain.predict_proba(leading.iloc[test]))
        losses.append([log_loss(y[test], own) + 0.01 for own in proba])
    whole, *small = np.mean(losses, axis=0)
    return [X.shape[1], *(small / whole), sum(times[1::2]) / sum(times[::2])]


def on_new_rows(name: str) -> dict[str, Any]:
    """Compare the tables of cut-offs, and the reference scores, with held-out rows."""
    X, y = _load(name)
    train, test = _datasets.splits(y, 1)[0]
    train, test = train[:MOST_DIAGNOSED], test[:MOST_ROWS]
    found = DependencyDiagnostics().fit(X.iloc[train], y[train])
    model = found.recommend().fit(X.iloc[train], y[train])
    proba = model.predict_proba(X.iloc[test])
    is_right, top = model.classes_[proba.argmax(axis=1)] == y[test], proba.max(axis=1)
    abstention = pd.DataFrame(found.abstention_).set_index("confidence")
    cutoffs = []
    for measure, said, hits in _figures(found, proba, is_right, y[test]):
        if len(hits) >= 30:
            # The table's figure rests on as many more rows as the training part has.
            share = (hits.sum() + 1) / (len(hits) + 2)
            variance = share * (1 - share) / len(hits) * (1 + len(test) / len(train))
            gap = hits.mean() - said
            cutoffs.append({"measure": measure, "gap": gap, "error": variance**0.5})
    drift = WeightedGNB().fit(X.iloc[train], y[train]).score_drift(X.iloc[test])
    is_sure = top >= 0.9
    return {
        "cutoffs": cutoffs,
        "at 0.9": [
            *abstention.reindex([0.9]).iloc[0],
            is_sure.mean(),
            is_right[is_sure].sum() / max(is_sure.sum(), 1),
        ],
        "drifted": drift["drifted"].any(),
        "stability": drift["stability"][0],
    }


def _figures(
    found: DependencyDiagnostics, proba: Floats, is_right: Bools, y: Ints
) -> Iterator[tuple[str, float, Bools]]:
    """Yield a figure's name, its value in the table, and the new rows' flags."""
    for row in pd.DataFrame(found.abstention_).itertuples():
        if row.confidence in (0.6, 0.8, 0.9):
            is_kept = proba.max(axis=1) >= row.confidence
            yield "coverage", row.coverage, is_kept
            yield "accuracy", row.accuracy, is_right[is_kept]
    for row in pd.DataFrame(found.thresholds_).itertuples():
        if row.threshold in (0.1, 0.3, 0.5):
            is_flagged = proba[:, 1] >= row.threshold
            yield "flagged", row.flagged, is_flagged
            yield "precision", row.precision, y[is_flagged] == 1
            yield "recall", row.recall, is_flagged[y == 1]


def label_issues(name: str) -> list[float]:
    """Return the share listed, its precision and recall, and the share unchanged."""
    (X, y), rng = _load(name), np.random.default_rng(0)
    rows = rng.permutation(len(y))[:MOST_DIAGNOSED]
    X, y, n_classes = X.iloc[rows], y[rows], y.max() + 1
    changed, noisy = rng.choice(len(y), len(y) // 20, replace=False), y.copy()
    noisy[changed] = (y[changed] + rng.integers(1, n_classes, len(changed))) % n_classes
    listed, as_published = (
        DependencyDiagnostics().fit(X, labels).label_issues_["row"]
        for labels in (noisy, y)
    )
    n_found = np.isin(listed, changed).sum()
    shares = len(listed) / len(y), n_found / max(len(listed), 1), n_found / len(changed)
    return [*shares, len(as_published) / len(y)]


def out_of_scope(seed: int) -> list[float]:
    """Return the shares of other intents, and of general questions, that are caught.

    The first two are by the top score, and the last two by the top probability.
    """
    (X, y), rng = _load("banking77"), np.random.default_rng(seed)
    is_foreign = np.isin(y, rng.choice(y.max() + 1, 10, replace=False))
    is_training = ~is_foreign & (rng.random(len(y)) < 0.7)
    model, caught = WeightedGNB().fit(X[is_training], y[is_training]), []
    others = X[is_foreign], _load("TREC questions")[0]
    for method in model.predict_joint_log_proba, model.predict_proba:
        cutoff = np.quantile(method(X[~is_foreign & ~is_training]).max(axis=1), 0.1)
        caught += [np.mean(method(rows).max(axis=1) < cutoff) for rows in others]
    return caught
