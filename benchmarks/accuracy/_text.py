"""Word counts and TF-IDF, beside the naive Bayes that people run on them."""

import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits

from sknbdiag import WeightedGNB
from sknbdiag._utils._typing import Ints
from sknbdiag.io import read_table

from .._datasets import blogs, path, splits
from ._measure import Split, scores, warm_up
from ._models import OURS

PEER = "MultinomialNB"
CORPORA = ("Blogs", "oh15", "Ohsumed")
NAMES = tuple(
    f"{corpus}, {kind}" for corpus in CORPORA for kind in ("counts", "TF-IDF")
)


def counts(corpus: str) -> tuple[Any, Ints]:
    """Return sparse counts of words. Ohsumed has flags, and is C20 against the rest."""
    if corpus == "Blogs":
        texts, labels = blogs()
        return CountVectorizer().fit_transform(texts), labels
    if corpus == "oh15":
        frame = read_table(path("text/oh15.wc.arff"))
        labels = frame.pop(frame.columns[-1]).cat.codes
    else:
        frame = read_table(path("text/OHSUMED-F.arff"))
        frame, labels = frame.iloc[:, 23:], frame["C20"] == "1"
    return sparse.csr_array(frame.astype(np.float32).to_numpy(float)), labels.to_numpy(
        int
    )


def split_of(name: str, split: int) -> Split:
    corpus, kind = name.split(", ")
    with warnings.catch_warnings(action="ignore"):
        X, y = counts(corpus)
    train, test = splits(y, split + 1)[split]
    X = TfidfTransformer().fit(X[train]).transform(X) if kind == "TF-IDF" else X
    return Split(X[train], y[train], X[test], y[test])


def measure(name: str, split: int) -> list[dict[str, Any]]:
    data, rows = split_of(name, split), []
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        warm_up(OURS)
        for model, estimator in (OURS, WeightedGNB()), (PEER, MultinomialNB()):
            start = time.process_time()
            estimator.fit(data.X_train, data.y_train)
            row = {"split": split, "model": model, "fit": time.process_time() - start}
            rows.append(row | scores(data.y_test, data.probabilities(estimator)))
    return rows
