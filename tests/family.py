"""The estimators under test, and seeded tables to run them on."""

import json
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier

import sknbdiag
from sknbdiag._classifiers._registry import CLASSIFIERS as REGISTERED
from sknbdiag.export._json_values import Codec

PUBLIC = [getattr(sknbdiag, name) for name in sknbdiag.__all__]
#: A model is tested from the moment that it is in the registry.
ESTIMATORS = list(dict.fromkeys([*PUBLIC, *REGISTERED.values()]))
CLASSIFIERS = [cls for cls in ESTIMATORS if is_classifier(cls())]
COUNTING = [cls for cls in CLASSIFIERS if hasattr(cls, "partial_fit")]
#: The candidates of the quick verdict, for tests that have no need of WeightedGNB.
QUICK = [cls.__name__ for cls in COUNTING]


def quick(cls, **parameters):
    """Make an estimator. A verdict gets one candidate, as each is tested by itself."""
    if cls is sknbdiag.DependencyDiagnostics:
        parameters = {"candidates": ("TAN",)} | parameters
    return cls(**parameters)


def output(estimator, X):
    """Return what a fitted estimator makes of X, as a dense array."""
    if is_classifier(estimator):
        return estimator.predict_proba(X)
    result = estimator.transform(X)
    return result.toarray() if hasattr(result, "toarray") else np.asarray(result)


def encoder_of(X, y, weights=None):
    """Return how a default model reads a table."""
    with warnings.catch_warnings(action="ignore"):
        return sknbdiag.NaiveBayes().fit(X, y, weights)._encoder


def dependent_table(
    seed, n_rows=200, n_features=5, n_classes=3, n_levels=3, missing=0.0
):
    """Return category codes in which each column often follows another, by class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    X = np.empty((n_rows, n_features))
    for j in range(n_features):
        k = rng.integers(2, n_levels + 1)
        X[:, j] = rng.choice(k, size=n_rows, p=rng.dirichlet(np.full(k, 2)))
        source = X[:, rng.integers(j)] if j else 0
        follows = rng.random(n_rows) < rng.uniform(0.2, 0.8)
        X[follows, j] = ((source + y * rng.integers(3)) % k)[follows]
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def streamed(model, X, y, size):
    """Pass the rows to partial_fit, so many at a time."""
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        model.partial_fit(X[rows], y[rows], classes=np.unique(y))
    return model


def saved_text(path):
    """Return a saved model's file as text, with any compressed tables written out."""
    content = Codec().decode(json.loads(Path(path).read_text()))
    return json.dumps(Codec().encode(content))
