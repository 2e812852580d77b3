"""What a classifier says of some rows, in each of the forms that a metric may read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._base._typing import Floats, Ints
from .._numerics._softmax import log_softmax, softmax


@dataclass(frozen=True)
class Responses:
    """The (rows, classes) ``log_scores`` and ``proba``, and the ``predicted`` classes.

    ``decision`` is what ``decision_function`` gives, or None if there is none. In this
    package's models all follow from the first. In another they need not: it may predict
    at a threshold of its own, or round its probabilities to single precision.
    """

    log_scores: Floats
    proba: Floats
    predicted: Ints
    decision: Floats | None

    @classmethod
    def of(cls, log_scores: Floats) -> Self:
        """Derive them as this package's classifiers do."""
        scores = np.ascontiguousarray(log_scores)
        is_binary = scores.shape[1] == 2
        decision = scores[:, 1] - scores[:, 0] if is_binary else log_softmax(scores)
        return cls(scores, softmax(scores), scores.argmax(axis=1), decision)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Put the folds' rows end to end."""
        decisions = [p.decision for p in pieces if p.decision is not None]
        return cls(
            np.vstack([piece.log_scores for piece in pieces]),
            np.vstack([piece.proba for piece in pieces]),
            np.concatenate([piece.predicted for piece in pieces]),
            np.concatenate(decisions) if len(decisions) == len(pieces) else None,
        )

    def __getitem__(self, rows: Any) -> "Responses":
        decision = None if self.decision is None else self.decision[rows]
        return Responses(
            self.log_scores[rows], self.proba[rows], self.predicted[rows], decision
        )

    def ranking(self, c: int) -> Floats:
        """Return what scikit-learn ranks the rows by, for class ``c``."""
        if self.decision is None:
            return self.proba[:, c]
        if self.decision.ndim == 1:
            return self.decision if c else -self.decision
        return self.decision[:, c]
