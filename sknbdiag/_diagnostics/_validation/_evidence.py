"""Each feature's evidence on rows that the examined model has not seen."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..._utils._typing import Floats, Floats32
from ._contestants import Contestant
from ._folds import Fold
from ._responses import Responses
from ._studied import Studied

#: Evidence against a class grows only as its logarithm beyond these nats. A narrow
#: bell curve can give billions, and one such row would decide every weight.
_LINEAR_NATS = 50.0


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
        cls, examined: Contestant, fold: Fold, studied: Studied, responses: Responses
    ) -> Self:
        """Take apart the log scores that it gave in a fold."""
        model, (table, columns) = (
            examined.naive_model(fold),
            studied.in_fold(examined, fold),
        )
        # A feature that the fold's steps do not make gives no evidence.
        made = np.argsort(columns, kind="stable")[np.count_nonzero(columns < 0) :]
        log_scores = responses.log_scores
        n_rows, n_classes = log_scores.shape
        parts = np.zeros(
            (len(columns) + studied.has_rest, n_classes, n_rows), np.float32
        )
        log_prior = np.repeat(model.log_prior[:, None], n_rows, axis=1)
        rest = log_scores.T - log_prior
        total = _tamed(rest)
        for run in table.blocks(len(made) * n_classes) if len(made) else []:
            values = model.evidence(table.take(np.r_[run]), columns[made])
            values = np.ascontiguousarray(values.transpose(1, 2, 0))
            parts[made, :, run] = _tamed(values)
            rest[:, run] -= values.sum(axis=0)
        if studied.has_rest:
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
