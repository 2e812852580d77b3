"""How each class fares under the examined model, and under the recommended one."""

from collections.abc import Sequence

import numpy as np

from ..._utils._typing import Floats, Ints, Table
from .._validation._comparison import ScoredRows


def class_results(
    class_counts: Floats, predictions: Sequence[Ints], rows: ScoredRows
) -> Table:
    """Return the (classes,) ``count``, and three (classes, models) arrays.

    They are the ``recall``, the class that it is most often ``mistaken_for``, and the
    ``share`` of its rows that get that class. ``predictions`` is each model's, by
    scored row. A class with no scored row has NaN.
    """
    y, weights = rows.sample.target.labels(), rows.sample.population_weights()
    n_classes, found = len(class_counts), []
    for predicted in predictions:
        counts = np.zeros((n_classes, n_classes))
        np.add.at(counts, (y, predicted), weights)
        with np.errstate(invalid="ignore"):
            shares = counts / counts.sum(axis=1, keepdims=True)
        recall = shares.diagonal().copy()
        np.fill_diagonal(shares, 0)
        found.append((recall, shares.argmax(axis=1), shares.max(axis=1)))
    columns = (np.column_stack(arrays) for arrays in zip(*found, strict=True))
    names = "recall", "mistaken_for", "share"
    return {"count": class_counts.copy(), **dict(zip(names, columns, strict=True))}
