"""Prediction, a partition at a time."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ._partitions import row_partitions, shared


def predict_proba(estimator: Any, X: Any) -> da.Array:
    """Return a fitted classifier's probabilities for a Dask collection, lazily.

    Parameters
    ----------
    estimator : classifier
        Any fitted classifier of this package.
    X : dask.dataframe.DataFrame or dask.array.Array
        Rows with the columns seen in fitting.

    Returns
    -------
    dask.array.Array of shape (n_samples, n_classes)
        A chunk for each partition. For a frame, the chunks' lengths are unknown.
    """
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(f"Expected a fitted classifier. Got {estimator!r}.")
    check_is_fitted(estimator)
    parts, model = row_partitions(X), shared(estimator)
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(parts)
    width = len(estimator.classes_)
    chunks = [
        da.from_delayed(dask.delayed(_predict)(model, part), (length, width), float)
        for part, length in zip(parts, lengths, strict=True)
    ]
    return da.concatenate(chunks)


def _predict(estimator: Any, X: Any) -> Array:
    if not X.shape[0]:
        return np.empty((0, len(estimator.classes_)))
    return estimator.predict_proba(X)
