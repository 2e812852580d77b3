"""The verdict on drawn tables, whose truth is known."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sknbdiag import DependencyDiagnostics
from sknbdiag._utils._typing import Floats, Ints

#: From a generator, and optionally ``n_rows``, to features and labels.
Problem = Callable[..., tuple[Ints | Floats, Ints]]
#: This many new rows for each training row stand in for all new ones.
NEW_ROWS = 20


def independent(
    rng: np.random.Generator,
    features: int,
    levels: int,
    classes: int,
    signal: float,
    n_rows: int = 3000,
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


def bits(
    rng: np.random.Generator, n_rows: int, n_bits: int, agreement: float
) -> tuple[Ints, Ints]:
    """Draw bits that are all equally good, so that many rows are near ties."""
    y = rng.integers(2, size=n_rows)
    return y[:, None] ^ (rng.random((n_rows, n_bits)) > agreement), y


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
    "Two equally good bits, 300 rows": partial(
        bits, n_rows=300, n_bits=2, agreement=0.8
    ),
    "Three bits of noise, 1,000 rows": partial(
        bits, n_rows=1000, n_bits=3, agreement=0.5
    ),
    "Parity, 2,000 rows": partial(parity, n_rows=2000),
    "Parity, 30 rows": partial(parity, n_rows=30),
}
COVERAGE_PROBLEMS: dict[str, Problem] = {
    "8 independent normal features": _independent(8, 0, 2, 0.5),
    "8 independent features of 5 levels, 4 classes": _independent(8, 5, 4, 0.5),
    "6 chained features": chained,
    "8 correlated normal features": correlated,
}


def verdicts(problem: str, n_draws: int) -> list[tuple[bool | None, str]]:
    """Return ``adequate`` and ``recommended`` for each draw of a problem."""
    number, found = list(PROBLEMS).index(problem), []
    for seed in range(n_draws):
        X, y = PROBLEMS[problem](np.random.default_rng([seed, number]))
        verdict: Any = DependencyDiagnostics().fit(X, y).verdict_
        found.append((verdict.adequate, verdict.recommended))
    return found


def coverage(
    case: tuple[str, int], n_draws: int, candidates: Any = "all"
) -> dict[str, float]:
    """Return how often each candidate's interval holds its gain on new rows.

    ``case`` is the problem's name, and the number of training rows.
    """
    problem, n_rows = case
    covered: dict[str, list[bool]] = {}
    for seed in range(n_draws):
        rng = np.random.default_rng([seed, n_rows])
        X, y = COVERAGE_PROBLEMS[problem](rng, n_rows=n_rows * (1 + NEW_ROWS))
        diagnostics: Any = DependencyDiagnostics(
            scoring="accuracy", candidates=candidates
        )
        _, *intervals = diagnostics.fit(
            X[:n_rows], y[:n_rows]
        ).verdict_.intervals.items()
        scores = diagnostics.evaluate(X[n_rows:], y[n_rows:]).scores
        for name, (low, high) in (pair for pair in intervals if pair[0] in scores):
            difference = scores[name] - scores["NaiveBayes"]
            covered.setdefault(name, []).append(low <= difference <= high)
    return {name: float(np.mean(hits)) for name, hits in covered.items()}
