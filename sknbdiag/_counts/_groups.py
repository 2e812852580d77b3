"""Rows that belong together, such as one customer's, and so are left out together."""

import numpy as np

from .._typing import Floats, Ints


def group_folds(groups: Ints, labels: Ints, weights: Floats, n_folds: int) -> Ints:
    """Return each row's fold, of at most ``n_folds``, with whole groups in each.

    All three arrays are (rows,). Groups are sorted by their mean label and their
    weight, and dealt out like cards, so that the folds are alike in both.
    """
    totals = np.bincount(groups, weights)
    used = np.flatnonzero(totals)
    mean_label = np.bincount(groups, weights * labels)[used] / totals[used]
    keys = totals[used].astype(np.float32), mean_label.astype(np.float32)
    fold = np.zeros(len(totals), np.intp)
    fold[used[np.lexsort(keys)]] = np.arange(len(used)) % n_folds
    return fold[groups]


def agreement(values: Ints, groups: Ints) -> float:
    """Return how much more often than by chance two rows of a group share a value.

    It is Cohen's kappa: 0 for chance, 1 for always, and 0 where there is nothing to
    tell by. Both arrays are (rows,) numbers from 0. Each group counts by its rows, not
    by their square, so that one large group does not decide.
    """
    sizes = np.bincount(groups)[groups]
    keys = groups.astype(np.int64) * (values.max(initial=0) + 1) + values
    _, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
    shared = sizes > 1
    if not shared.any():
        return 0.0
    observed = ((counts[index][shared] - 1) / (sizes[shared] - 1)).mean()
    chance = np.square(np.bincount(values[shared]) / shared.sum()).sum()
    return float((observed - chance) / (1 - chance)) if chance < 1 else 0.0
