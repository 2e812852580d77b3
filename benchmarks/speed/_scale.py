"""Long and wide tables, each case in its own process under a memory cap. Linux only."""

import resource
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB

import sknbdiag
from sknbdiag._utils._typing import Floats, Ints

from .. import _datasets

ROWS = (10**4, 10**5, 10**6, 10**7)
LONG_MODELS = ("NaiveBayes", "SymmetricGNB", "AODE")
WORDS_PER_ROW = (50, 200, 800)
_CAP = 2 * 2**30


def long_table(n_rows: int, seed: int = 0) -> tuple[Floats, Ints]:
    """Return 30 normal features, dependent in pairs, with two classes."""
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((n_rows, 30)), rng.integers(2, size=n_rows)
    for j in range(0, 30, 2):
        X[:, j] += 0.2 * y
        X[:, j + 1] += X[:, j] * (y - 0.3)
    return X, y


def word_table(per_row: int) -> tuple[Any, Ints]:
    """Return 50,000 texts of 50,000 words, drawn by Zipf's law from 20 topics."""
    rng, n = np.random.default_rng(0), 50_000
    topic = rng.integers(20, size=n)
    ranks = (
        np.exp(rng.uniform(np.log(20), np.log(n + 20), (n, per_row))).astype("i4") - 20
    )
    own = rng.random(ranks.shape) < 0.1
    words = (
        np.where(own, (ranks + 997 * topic[:, None]) % n, ranks).astype("i4").ravel()
    )
    X = sparse.csr_array(
        (np.ones(len(words)), words, np.arange(n + 1) * per_row), (n, n)
    )
    X.sum_duplicates()
    X.data[:] = 1
    return X, topic % 2


def _identifiers() -> tuple[Floats, Ints]:
    X, y = long_table(10**6)
    X[:, 0] = np.arange(len(X))
    return X, y


def _amazon() -> tuple[Any, Ints]:
    return _datasets.load("amazon")


def status(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def _use(model: Any, X: Any, y: Ints) -> None:
    if hasattr(model.fit(X, y), "predict_proba"):
        model.predict_proba(X)


def _case(model: Any, make: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    X, y = make(*arguments)
    few = X[:20, :5] if sparse.issparse(X) else X[:20]
    _use(model, few, np.arange(20) % 2)  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + _CAP,) * 2)
    before, refusal = status("VmRSS"), None
    times: list[float] = []
    while len(times) < 5 and sum(times) < 3:
        model, start = clone(model), time.perf_counter()
        try:
            _use(model, X, y)
        except ValueError as error:
            refusal = str(error)
        times.append(time.perf_counter() - start)
    coverage = getattr(model, "pair_coverage_", None)
    return {
        "model": type(model).__name__,
        "size": int(X.nnz if sparse.issparse(X) else len(X)),
        "seconds": float(np.median(times)),
        "memory": status("VmHWM") - before,
        "refusal": refusal,
        "paired": coverage
        and [int(coverage[k].sum()) for k in ("paired_levels", "levels")],
    }


def isolated(*arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(_case, *arguments).result()


def _model(name: str, **parameters: Any) -> Any:
    return getattr(sknbdiag, name)(n_jobs=2, **parameters)


def measure_rows() -> list[dict[str, Any]]:
    return [isolated(_model(name), long_table, n) for name in LONG_MODELS for n in ROWS]


def measure_wide() -> dict[str, list[dict[str, Any]]]:
    paired = ("SymmetricGNB", "AsymmetricGNB", "AODE")
    return {
        "words": [
            isolated(model, word_table, per_row)
            for per_row in WORDS_PER_ROW
            for model in (BernoulliNB(), _model("NaiveBayes"))
        ]
        + [isolated(_model(name), word_table, WORDS_PER_ROW[1]) for name in paired],
        "amazon": [isolated(_model(name), _amazon) for name in ("NaiveBayes", *paired)],
        "identifiers": [
            isolated(_model(name, categorical_features=[0]), _identifiers)
            for name in ("NaiveBayes", *paired)
        ],
    }
