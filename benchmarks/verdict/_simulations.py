"""The verdict on drawn tables, whose truth is known."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sknbdiag import DependencyDiagnostics
from sknbdiag._base._typing import Floats, Ints

#: From a generator, and optionally ``n_rows``, to features and labels.
Problem = Callable[..., tuple[Ints | Floats, Ints]]
#: The rows that stand in for all new ones.
_NEW_ROWS = 20_000


def independent(
    rng: np.random.Generator,
    features: int,
    levels: int,
    classes: int,
    signal: float,
    n_rows: int = 2000,
) -> tuple[Ints | Floats, Ints]:
    """Draw features independent given the class; normal ones with ``levels=0``."""
    y = rng.integers(classes, size=n_rows)
    if not levels:
        means = signal * rng.normal(size=(classes, features))
        return means[y] + rng.normal(size=(len(y), features)), y
    logits = signal * rng.normal(size=(classes, features, levels))
    return (logits[y] + rng.gumbel(size=(len(y), features, levels))).argmax(axis=2), y


def chained(rng: np.random.Generator, n_rows: int) -> tuple[Ints, Ints]:
    """Draw six features of three levels, each depending on the class and the last."""
    y, logits = rng.integers(2, size=n_rows), 0.7 * rng.normal(size=(6, 2, 3, 3))
    X = np.zeros((n_rows, 6), int)
    for j in range(6):
        X[:, j] = (logits[j, y, X[:, j - 1]] + rng.gumbel(size=(n_rows, 3))).argmax(1)
    return X, y


def correlated(rng: np.random.Generator, n_rows: int) -> tuple[Floats, Ints]:
    """Draw eight normal features that share two hidden factors."""
    X, y = independent(rng, 8, 0, 2, 0.5, n_rows)
    return X + rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, 8)), y


def parity(rng: np.random.Generator, n_rows: int) -> tuple[Ints, Ints]:
    X = rng.integers(2, size=(n_rows, 2))
    return X, X[:, 0] ^ X[:, 1]


def _independent(features: int, levels: int, classes: int, signal: float) -> Problem:
    return partial(
        independent, features=features, levels=levels, classes=classes, signal=signal
    )


PROBLEMS: dict[str, Problem] = {
    "Independent: 6 features of 3 levels": _independent(6, 3, 2, 1.0),
    "Independent: 20 weak binary features": _independent(20, 2, 2, 0.3),
    "Independent: 8 features of 5 levels, 4 classes": _independent(8, 5, 4, 0.5),
    "Independent: 8 normal features": _independent(8, 0, 2, 0.5),
    "Independent: 10 weak normal features": _independent(10, 0, 2, 0.15),
    "Parity, 2,000 rows": partial(parity, n_rows=2000),
    "Parity, 30 rows": partial(parity, n_rows=30),
}
COVERAGE_PROBLEMS: dict[str, Problem] = {
    "8 independent normal features": _independent(8, 0, 2, 0.5),
    "8 independent features of 5 levels, 4 classes": _independent(8, 5, 4, 0.5),
    "6 chained features": chained,
    "8 correlated normal features": correlated,
}


def adequacy(n_draws: int) -> dict[str, list[bool | None]]:
    """Return ``verdict_.adequate`` for each draw of each problem."""
    diagnostics: Any = DependencyDiagnostics(scoring="accuracy")
    return {
        name: [
            diagnostics.fit(
                *problem(np.random.default_rng([seed, i]))
            ).verdict_.adequate
            for seed in range(n_draws)
        ]
        for i, (name, problem) in enumerate(PROBLEMS.items())
    }


def coverage(
    problem: str, n_rows: int, n_draws: int, candidates: Any = "all"
) -> dict[str, float]:
    """Return how often each candidate's interval holds its lead on new rows."""
    covered: dict[str, list[bool]] = {}
    for seed in range(n_draws):
        rng = np.random.default_rng([seed, n_rows])
        X, y = COVERAGE_PROBLEMS[problem](rng, n_rows=n_rows + _NEW_ROWS)
        diagnostics: Any = DependencyDiagnostics(
            scoring="accuracy", candidates=candidates
        )
        _, *intervals = diagnostics.fit(
            X[:n_rows], y[:n_rows]
        ).verdict_.intervals.items()
        scores = diagnostics.evaluate(X[n_rows:], y[n_rows:]).scores
        for name, (low, high) in intervals:
            lead = scores[name] - scores["NaiveBayes"]
            covered.setdefault(name, []).append(low <= lead <= high)
    return {name: float(np.mean(hits)) for name, hits in covered.items()}
