"""Each feature's evidence on rows that the examined model has not seen."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .._base._typing import Floats, Floats32, Ints
from .._counts._counts import Counts
from .._numerics._measures import leading_features
from ._contestants import Contestant
from ._folds import Fold
from ._responses import Responses

#: The most features that are studied one by one, and the most values that they may
#: take over all rows and classes. The others' evidence is kept as one sum.
_MOST_FEATURES, _MOST_VALUES = 256, 2**23
#: Evidence against a class grows only as its logarithm beyond these nats. A narrow
#: bell curve can give billions, and one such row would decide every weight.
_LINEAR_NATS = 50.0


def studied_features(counts: Counts, n_rows: int) -> Ints:
    """Return, in order, all the features or the most informative of too many."""
    room = _MOST_VALUES // (n_rows * len(counts.classes))
    most = int(np.clip(room, 2, _MOST_FEATURES))
    every = np.arange(len(counts.offsets) - 1)
    if len(every) <= most:
        return every
    return leading_features(counts.singles.T, counts.offsets, every, most)


class Evidence(NamedTuple):
    """The examined model's scores of some rows, taken apart.

    ``parts`` is (parts, classes, rows): the evidence of each studied feature and then,
    if there are others, their sum. ``total`` is (classes, rows), of all the features.
    Both are 0 in a row's likeliest class. ``log_prior`` is (classes, rows).
    """

    parts: Floats32
    total: Floats32
    log_prior: Floats

    @classmethod
    def of(
        cls, examined: Contestant, fold: Fold, features: Ints, responses: Responses
    ) -> Self:
        """Take apart the log scores that it gave in a fold."""
        model, table = examined.naive_model(fold), fold.table
        log_scores = responses.log_scores
        n_rows, n_classes = log_scores.shape
        has_rest = len(features) < len(fold.folds.counted.encoder.features)
        parts = np.zeros((len(features) + has_rest, n_classes, n_rows), np.float32)
        log_prior = np.repeat(model.log_prior[:, None], n_rows, axis=1)
        rest = log_scores.T - log_prior
        total = _tamed(rest)
        for run in table.blocks(len(features) * n_classes):
            values = model.evidence(table.take(np.r_[run]), features)
            values = np.ascontiguousarray(values.transpose(1, 2, 0))
            parts[: len(features), :, run] = _tamed(values)
            rest[:, run] -= values.sum(axis=0)
        if has_rest:
            parts[-1] = _tamed(rest)
        return cls(parts, total, log_prior)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Put the folds' rows end to end."""
        return cls(*(np.concatenate(a, axis=-1) for a in zip(*pieces, strict=True)))


def _tamed(evidence: Floats) -> Floats32:
    """Measure (..., classes, rows) evidence from the likeliest class, and bound it."""
    against = evidence - evidence.max(axis=-2, keepdims=True)
    far = against < -_LINEAR_NATS
    against[far] = -_LINEAR_NATS * (1 + np.log(against[far] / -_LINEAR_NATS))
    return against.astype(np.float32, order="C")
