"""The rows whose labels are probably wrong, from a model's out-of-fold scores.

A model that has not seen a row has no reason to believe its label. So the rows are
ranked by the probability that it gives that label. The result holds positions and
labels, and nothing of the rows' contents.
"""

import numpy as np

from .._utils._arrays import sums_by
from .._utils._typing import Floats, Table
from .metrics._comparison import ScoredRows

MOST_LABEL_ISSUES = 1000
#: A label is doubted under this share of the probability that its class's rows usually
#: get, so that a rare class is not doubted for being rare. A wrong label may be any of
#: the other classes, so the share is divided by a power of their number. With 5% of the
#: labels changed at random, these keep most suspects wrong on the tuning sets.
_DOUBTED_SHARE, _POWER = 0.15, 0.75


def label_issues_table(proba: Floats, rows: ScoredRows) -> Table:
    """Return ``label_issues_``, given the (scored rows, classes) ``proba``."""
    target = rows.sample.target
    # A small table's rows are each scored several times, and get the mean.
    positions, first, index = np.unique(rows.positions, True, True)
    weights, n_classes = np.bincount(index, target.weight()), len(target.classes)
    proba = (sums_by(index, proba.T * target.weight(), len(positions)) / weights).T
    labels, predicted = target.labels()[first], proba.argmax(axis=1)
    own = proba[np.arange(len(labels)), labels]
    usual = (
        np.bincount(labels, own * weights)[labels]
        / np.bincount(labels, weights)[labels]
    )
    is_doubted = own < _DOUBTED_SHARE * usual / max(n_classes - 1, 1) ** _POWER
    found = np.flatnonzero(is_doubted & (predicted != labels))
    found = found[np.argsort(own[found], kind="stable")[:MOST_LABEL_ISSUES]]
    return {
        "row": positions[found],
        "label": target.classes[labels[found]],
        "predicted": target.classes[predicted[found]],
        "probability": own[found],
    }
