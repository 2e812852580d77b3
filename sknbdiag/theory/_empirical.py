"""Count a table's rows into the cells of a joint distribution."""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._columns._input import read_input
from .._columns._target import read_target, read_weights
from .._discretizer import Discretizer
from .._utils._measures import smoothed
from .._utils._parameters import Rule, check_parameter
from ._checks import check_n_features, check_size

_PSEUDO_COUNT = Rule(
    lambda v: isinstance(v, Real) and 0 <= float(v) < math.inf,
    "a finite number of at least 0",
)


def estimate(
    X: Any, y: Any, sample_weight: Any, alpha: float, discretizer: Discretizer | None
) -> dict[str, Any]:
    """Return the arguments of the `JointDistribution` that the rows estimate.

    ``X`` is (rows, d), and ``y`` and ``sample_weight`` are (rows,). The likelihoods
    are (classes, k1, ..., kd) and the prior (classes,), for the classes with weight.
    """
    check_parameter("from_data", "alpha", alpha, _PSEUDO_COUNT)
    if not isinstance(discretizer, Discretizer | None):
        raise TypeError(f"discretizer must be a Discretizer; got {discretizer!r}.")
    n_rows, n_features = read_input(X).shape
    check_n_features(n_features)
    target = read_target(y, n_rows, read_weights(sample_weight, n_rows))
    fitted = Discretizer() if discretizer is None else clone(discretizer)
    # An array, even where scikit-learn is configured to give data frames.
    fitted.set_output(transform="default").fit(X, y, sample_weight)
    shape = (len(target.classes), *map(len, fitted.levels_))
    check_size(shape)

    codes = fitted.transform(X)
    codes = codes.toarray() if sparse.issparse(codes) else codes
    # A value that the discretizer ignores has a negative code, and so no cell.
    complete = (codes >= 0).all(axis=1)
    cells = np.ravel_multi_index((target.labels(complete), *codes[complete].T), shape)
    counts = np.bincount(cells, target.weight(complete), math.prod(shape))
    counts = counts.reshape(shape[0], -1)
    present = counts.any(axis=1)
    if present.sum() < 2:
        raise ValueError(
            "At least two classes need a row with positive weight and no ignored "
            f"value; got {target.classes[present].tolist()}."
        )
    counts = counts[present]
    totals = counts.sum(axis=1, keepdims=True)
    likelihoods = smoothed(counts, totals, alpha, alpha * counts.shape[1])
    return {
        "likelihoods": likelihoods.reshape(-1, *shape[1:]),
        "prior": totals.ravel() / totals.sum(),
        "classes": target.classes[present],
        "feature_names": fitted.get_feature_names_out(),
        "levels": fitted.levels_,
    }
