"""The public functions: fit, and predict, a partition at a time."""

from copy import deepcopy
from functools import partial
from typing import Any, TypeVar, cast

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base import fit_estimator
from .._classifiers._base import BaseClassifier
from .._diagnostics._estimator import DependencyDiagnostics
from .._utils._typing import Floats
from ._partitions import row_partitions, shared
from ._training import Partitioned

Estimator = TypeVar("Estimator", bound=BaseClassifier[Any] | DependencyDiagnostics)


def fit(estimator: Estimator, X: Any, y: Any, sample_weight: Any = None) -> Estimator:
    """Fit a classifier, or the diagnostics, on a Dask collection.

    One pass agrees on bins and categories, and a second counts each partition and
    adds the counts in a tree. When not every level fits ``max_memory``, a pass between
    them chooses the levels. The diagnostics' per-row figures use ``subsample`` rows.
    `WeightedGNB` counts all the rows, and fits its weights on ``subsample`` of them.

    Parameters
    ----------
    estimator : estimator
        Any classifier of this package, or `DependencyDiagnostics`. The diagnostics fit
        `WeightedGNB` on a sample of up to 100,000 rows, and refuse ``estimator``,
        ``cv`` and candidates of your own.
    X : dask.dataframe.DataFrame or dask.array.Array
        The table.
    y : Dask series or array, or str
        Class labels. The name of the column that holds them, a series whose
        partitions have the index of those of ``X``, or an array, which is paired by
        position. After a shuffle, merge or sort, pass the name: labels
        that cannot be shown to line up with their rows are refused.
    sample_weight : Dask series or array, str or None, default=None
        Frequencies of the rows, given in the same ways.

    Returns
    -------
    estimator
        The same object, fitted. It equals the local fit on categorical columns or
        given edges; learned edges come from a sketch of each column.

    See Also
    --------
    predict_proba : Predicts on a Dask collection.

    Examples
    --------
    >>> import dask.array as da
    >>> import sknbdiag.dask
    >>> X = da.random.default_rng(0).integers(2, size=(1000, 3), chunks=(250, 3))
    >>> model = sknbdiag.dask.fit(sknbdiag.TAN(), X, X[:, 0] ^ X[:, 1])
    >>> model.predict([[0, 1, 0], [1, 1, 0]]).tolist()
    [1, 0]
    """
    if not isinstance(estimator, BaseClassifier | DependencyDiagnostics):
        raise ValueError(
            "sknbdiag.dask.fit takes a classifier of sknbdiag, or the diagnostics. "
            f"Got {estimator!r}; fit that on a sample in memory."
        )
    fit_estimator(cast(Any, estimator), partial(Partitioned.read, X, y, sample_weight))
    return estimator


def predict_proba(estimator: Any, X: Any, *, as_frame: bool = False) -> Any:
    """Return a fitted classifier's probabilities for a Dask collection, lazily.

    Parameters
    ----------
    estimator : classifier
        Any fitted classifier of this package. The result keeps it as it is now.
    X : dask.dataframe.DataFrame or dask.array.Array
        Rows with the columns seen in fitting.
    as_frame : bool, default=False
        Whether to return a frame with the index and the partitions of ``X``, and a
        column ``proba_<class>`` for each class. It can be joined to ``X``.

    Returns
    -------
    dask.array.Array or dask.dataframe.DataFrame of shape (n_samples, n_classes)
        A chunk for each partition. In an array from a frame, their lengths are unknown.

    See Also
    --------
    fit : Fits on a Dask collection.
    """
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(f"Expected a fitted classifier. Got {estimator!r}.")
    check_is_fitted(estimator)
    estimator = deepcopy(estimator)  # which may be refitted before the result is read
    parts, model = row_partitions(X), shared(estimator)
    if as_frame:
        if isinstance(X, da.Array):
            raise ValueError("as_frame needs X to be a Dask data frame, not an array.")
        names = {f"proba_{label}": float for label in estimator.classes_}
        return X.map_partitions(
            partial(_predict_frame, estimator, list(names)), meta=names
        )
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(parts)
    width = len(estimator.classes_)
    chunks = [
        da.from_delayed(dask.delayed(_predict)(model, part), (length, width), float)
        for part, length in zip(parts, lengths, strict=True)
    ]
    return da.concatenate(chunks)


def _predict_frame(estimator: Any, names: list[str], X: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(_predict(estimator, X), index=X.index, columns=names)


def _predict(estimator: Any, X: Any) -> Floats:
    if not X.shape[0]:
        return np.empty((0, len(estimator.classes_)))
    return estimator.predict_proba(X)
