"""The default verdict beside cross-validated boosting, and against the classes."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from sknbdiag import DependencyDiagnostics
from sknbdiag._utils._typing import Floats, Ints

from .. import _datasets
from ..accuracy import _sets
from ..text import _sets as corpora
from ._scale import isolated

MOST_ROWS = 8000
MADE_UP = "made up"
MANY_CATEGORIES = ("amazon", "employee salaries", MADE_UP)
CLASSES, CLASS_SHAPE = (25, 50, 100, 200), (5000, 20)


def _boost(X: pd.DataFrame, y: Ints) -> None:
    model = HistGradientBoostingClassifier()
    # It refuses a column of more categories than it has bins, so that gets their codes.
    many = [c for c in X.select_dtypes("category") if X[c].nunique() > model.max_bins]
    X = X.assign(**{c: X[c].cat.codes for c in many})
    cross_val_score(model, X, y, error_score="raise")


def _diagnose(n_jobs: int, backend: str, X: pd.DataFrame, y: Ints) -> None:
    with parallel_config(backend):
        DependencyDiagnostics(n_jobs=n_jobs).fit(X, y)


def _seconds(task: Callable[[], Any]) -> float:
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


def _three_long_tailed_columns() -> tuple[pd.DataFrame, Ints]:
    """Make up three columns of 300 categories, each of which has its own effect."""
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(300, size=(3, MOST_ROWS)), rng.normal(size=(3, 300))
    log_odds = np.take_along_axis(effects, codes, axis=1).sum(axis=0)
    X = pd.DataFrame(np.char.add("v", codes.T.astype(str))).add_prefix("x")
    return X.astype("category"), (log_odds > rng.logistic(size=MOST_ROWS)).astype(int)


def _table(name: str) -> tuple[pd.DataFrame, Ints]:
    if name == MADE_UP:
        return _three_long_tailed_columns()
    if name in corpora.CORPORA:
        X, y = corpora.load(name)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    else:
        X, y = _sets.load(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    return X.iloc[rows], y[rows]


def measure() -> list[dict[str, Any]]:
    """Time each task on each table, after a warm-up on three of them."""
    tasks: dict[str, Callable[..., None]] = {
        "boosting": _boost,
        "one": partial(_diagnose, 1, "threading"),
        "threads": partial(_diagnose, 2, "threading"),
        "processes": partial(_diagnose, 2, "loky"),
    }
    lines, names = [], (*_datasets.MODERN, *MANY_CATEGORIES)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for name in "lending_club", "students_dropout", "employee salaries", *names:
            X, y = _table(name)
            times = {key: _seconds(partial(task, X, y)) for key, task in tasks.items()}
            shape = {"rows": len(y), "columns": X.shape[1], "classes": len(set(y))}
            lines.append({"name": name} | shape | times)
    return lines[-len(names) :]


def _many_classes(n_classes: int) -> tuple[Floats, Ints]:
    rng, y = np.random.default_rng(0), np.arange(CLASS_SHAPE[0]) % n_classes
    centres = rng.standard_normal((n_classes, CLASS_SHAPE[1]))
    return centres[y] + rng.standard_normal(CLASS_SHAPE), y


def measure_classes() -> list[dict[str, Any]]:
    return [isolated(DependencyDiagnostics(), _many_classes, n) for n in CLASSES]
