"""The verdict beside held-out errors, cross-validation's time, and simulations."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

import sknbdiag
from sknbdiag._typing import Floats, Ints

from .. import _datasets

Problem = Callable[[np.random.Generator], tuple[Ints | Floats, Ints]]


def _diagnose(X: Any, y: Ints) -> sknbdiag.DependencyDiagnostics:
    return sknbdiag.DependencyDiagnostics(scoring="accuracy").fit(X, y)


def _verdict(diagnostics: sknbdiag.DependencyDiagnostics) -> Any:
    assert diagnostics.verdict_ is not None  # None only when there are no candidates
    return diagnostics.verdict_


def errors(name: str, n_splits: int) -> pd.DataFrame:
    """Return a line per split and candidate: its predicted and its realized error."""
    X, y = _datasets.load(name)
    lines = []
    for split, (train, test) in enumerate(_datasets.splits(y, n_splits)):
        diagnostics = _diagnose(X.iloc[train], y[train])
        verdict = _verdict(diagnostics)
        for model, predicted in verdict.errors.items():
            fitted = getattr(sknbdiag, model)().fit(X.iloc[train], y[train])
            lines.append(
                {
                    "dataset": name,
                    "split": split,
                    "model": model,
                    "predicted": predicted,
                    "realized": np.mean(fitted.predict(X.iloc[test]) != y[test]),
                    "recommended": model == verdict.recommended,
                    "mean_score_error": diagnostics.mean_score_error_,
                }
            )
    return pd.DataFrame(lines)


def times(name: str) -> dict[str, Any]:
    """Time the verdict and 10-fold cross-validation on the first training part."""
    X, y = _datasets.load(name)
    train, _ = _datasets.splits(y, 1)[0]
    X, y = X.iloc[train], y[train]
    start = time.perf_counter()
    verdict = _verdict(_diagnose(X, y))
    middle = time.perf_counter()
    for model in verdict.errors:
        cross_val_score(getattr(sknbdiag, model)(), X, y, cv=10, scoring="accuracy")
    end = time.perf_counter()
    return {
        "dataset": name,
        "verdict": middle - start,
        "cross_validation": end - middle,
    }


def independent(
    rng: np.random.Generator, features: int, levels: int, classes: int, signal: float
) -> tuple[Ints | Floats, Ints]:
    """Draw 2,000 rows, independent given the class; normal ones with ``levels=0``."""
    y = rng.integers(classes, size=2000)
    if not levels:
        means = signal * rng.normal(size=(classes, features))
        return means[y] + rng.normal(size=(len(y), features)), y
    logits = signal * rng.normal(size=(classes, features, levels))
    return (logits[y] + rng.gumbel(size=(len(y), features, levels))).argmax(axis=2), y


def parity(rng: np.random.Generator, n_rows: int) -> tuple[Ints, Ints]:
    X = rng.integers(2, size=(n_rows, 2))
    return X, X[:, 0] ^ X[:, 1]


def _independent(features: int, levels: int, classes: int, signal: float) -> Problem:
    return lambda rng: independent(rng, features, levels, classes, signal)


PROBLEMS: dict[str, Problem] = {
    "Independent: 6 features of 3 levels": _independent(6, 3, 2, 1.0),
    "Independent: 20 weak binary features": _independent(20, 2, 2, 0.3),
    "Independent: 8 features of 5 levels, 4 classes": _independent(8, 5, 4, 0.5),
    "Independent: 8 normal features": _independent(8, 0, 2, 0.5),
    "Independent: 10 weak normal features": _independent(10, 0, 2, 0.15),
    "Parity, 2,000 rows": partial(parity, n_rows=2000),
    "Parity, 30 rows": partial(parity, n_rows=30),
}


def simulations(n_draws: int) -> dict[str, list[bool | None]]:
    """Return ``verdict_.adequate`` for each draw of each problem."""
    return {
        name: [
            _verdict(_diagnose(*problem(np.random.default_rng([seed, i])))).adequate
            for seed in range(n_draws)
        ]
        for i, (name, problem) in enumerate(PROBLEMS.items())
    }
