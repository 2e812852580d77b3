"""The data that most people bring: floats, wide and sparse tables, text and files."""

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from numpy.random import default_rng
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from threadpoolctl import threadpool_limits

from sknbdiag import AODE, DependencyDiagnostics, NaiveBayes, WeightedGNB
from sknbdiag._utils._typing import Floats, Ints
from sknbdiag.io import read_table

from .. import _datasets
from ..accuracy import _models, _sets, _text
from ._peers import fit_predict, medians
from ._scale import WORDS_PER_ROW, long_table, word_table

#: What was timed, its peer, our seconds and the peer's.
Case = tuple[str, str, float, float]


def _floats(n_rows: int, n_features: int) -> tuple[Floats, Ints]:
    rng = default_rng(0)
    y = rng.integers(2, size=n_rows)
    return rng.standard_normal((n_rows, n_features)) + 0.2 * y[:, None], y


def _case(
    title: str, peer: str, ours: Callable[[], Any], theirs: Callable[[], Any], n: int
) -> Case:
    seconds = medians({"ours": ours, "theirs": theirs}, n)
    return title, peer, seconds["ours"], seconds["theirs"]


def measure() -> list[Case]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        counts, labels = _text.counts("Blogs")
        tfidf = TfidfTransformer().fit_transform(counts)
        cases = [
            _case(
                f"NaiveBayes, {title}",
                type(peer).__name__,
                *(partial(fit_predict, m, *data) for m in (NaiveBayes(), peer)),
                15,
            )
            for title, peer, data in [
                ("100,000 × 30 floats", GaussianNB(), _floats(100_000, 30)),
                ("100 × 10,000 floats", GaussianNB(), _floats(100, 10_000)),
                (
                    "50,000 × 50,000 sparse flags",
                    BernoulliNB(),
                    word_table(WORDS_PER_ROW[0]),
                ),
                ("the blogs' TF-IDF", MultinomialNB(), (tfidf, labels)),
            ]
        ]
        cases += [
            _case(
                f"DependencyDiagnostics, {title}",
                type(peer).__name__,
                partial(DependencyDiagnostics().fit, *data),
                partial(fit_predict, peer, *data),
                3,
            )
            for title, peer, data in [
                ("5,000 × 150 floats", AODE(), _floats(5000, 150)),
                ("the blogs' counts", MultinomialNB(), (counts, labels)),
            ]
        ]
        return [*cases, _one_row(), *_files()]


def _one_row() -> Case:
    X, y = _sets.load("Adult")
    ours, theirs = (
        partial(_models.make(name, X).fit(X, y).predict_proba, X.iloc[:1])
        for name in (_models.OURS, _models.LIGHTGBM)
    )
    return _case("WeightedGNB, one row of Adult", "LightGBM", ours, theirs, 500)


def _files() -> list[Case]:
    tables = {
        "hotel_bookings": _datasets.read_whole("hotel_bookings"),
        "100,000 × 30 floats": pd.DataFrame(_floats(100_000, 30)[0]).add_prefix("x"),
    }
    cases, n_threads = [], pa.cpu_count()
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        for title, table in tables.items():
            table.to_csv(file, index=False)
            readers = partial(read_table, file), partial(pd.read_csv, file)
            cases.append(_case(f"read_table, {title}", "read_csv", *readers, 5))
    pa.set_cpu_count(n_threads)
    return cases


def measure_threads() -> list[tuple[str, int, float, float]]:
    """Return a table, its rows, and WeightedGNB's fit time on one thread and on two."""
    tables = {n: _sets.load(n) for n in ("hotel_bookings", "diabetes130", "connect-4")}
    tables["30 floats"] = long_table(10**6)
    results = []
    with warnings.catch_warnings(action="ignore"):
        for name, (X, y) in tables.items():
            fits = {str(n): partial(WeightedGNB(n_jobs=n).fit, X, y) for n in (1, 2)}
            seconds = medians(fits, 3)
            results.append((name, len(y), seconds["1"], seconds["2"]))
    return results
