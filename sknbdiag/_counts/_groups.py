"""Rows that belong together, such as one customer's, and so are held out together.

`WeightedGNB` and the diagnostics use this when ``fit`` is given ``groups``.
"""

import numpy as np

from .._columns._encoder import Encoder
from .._utils._typing import Floats, Ints
from ._sampling import Sample

#: About the most rows, and the most features, on which likeness is measured.
_LIKENESS_ROWS, _LIKENESS_FEATURES = 20_000, 32
#: Two numbers are alike if they lie in the same one of this many quantiles.
_LIKENESS_QUANTILES = 4


def group_folds(groups: Ints, labels: Ints, weights: Floats, n_folds: int) -> Ints:
    """Return each row's fold, of at most ``n_folds``, with whole groups in each.

    All three arrays are (rows,). Groups are sorted by their mean label and their
    weight, and assigned to the folds in turn, so that the folds are alike in both.
    """
    totals = np.bincount(groups, weights)
    used = np.flatnonzero(totals)
    mean_label = np.bincount(groups, weights * labels)[used] / totals[used]
    keys = totals[used].astype(np.float32), mean_label.astype(np.float32)
    fold = np.zeros(len(totals), np.intp)
    fold[used[np.lexsort(keys)]] = np.arange(len(used)) % n_folds
    return fold[groups]


def design_effect(encoder: Encoder, rows: Sample, groups: Ints | None) -> float:
    """Return how many rows of a group say as much as one independent row.

    It is Kish's 1 + (m - 1) ρ for groups of m rows, where ρ is the product of the
    likeness of their labels and that of their features.
    """
    if groups is None:
        return 1.0
    used = rows.target.weight() > 0
    # Whole groups are taken, since likeness shows only within one.
    step = -(-len(groups) // _LIKENESS_ROWS)
    taken = np.flatnonzero(used & (groups % step == groups[used][0] % step))
    taken = taken[: 2 * _LIKENESS_ROWS]
    varied = np.flatnonzero(np.diff(encoder.offsets) > 1)
    features = varied[:: -(-len(varied) // _LIKENESS_FEATURES) or 1]
    block = encoder.bind(rows.table.take(taken))(slice(0, len(taken)))
    of_features = 0.0
    for j, levels in zip(features, block.dense(features).T, strict=True):
        values = levels + 1
        if encoder.n_bins[j] > _LIKENESS_QUANTILES:
            # Fine bins would part two rows that are nearly equal.
            below = np.searchsorted(np.sort(levels), levels)
            values = below * _LIKENESS_QUANTILES // len(levels)
        of_features += agreement(values, groups[taken]) / len(features)
    of_labels = agreement(rows.target.labels(taken), groups[taken])
    likeness = max(of_labels, 0) * max(of_features, 0)
    group_size = np.bincount(groups[used])[groups[used]].mean()
    return float(1 + (group_size - 1) * likeness)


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
