"""What a classifier says about some rows, in each form that a metric may read.

Every candidate returns `Predictions` for each fold. Cross-validation joins them end to
end, and all later steps work from those and never call a model again.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils._softmax import log_softmax, softmax
from ..._utils._typing import Floats, Ints


class Predictions:
    """(rows, classes) ``log_scores``, and what this package's models derive from them.

    The rest is derived when it is read, mostly for one fold's rows at a time. With many
    classes, to hold it all for every model would treble the verdict's memory.
    """

    def __init__(self, log_scores: Floats) -> None:
        self.log_scores = np.ascontiguousarray(log_scores)

    @cached_property
    def proba(self) -> Floats:
        return softmax(self.log_scores)

    @cached_property
    def predicted(self) -> Ints:
        return self.log_scores.argmax(axis=1)

    @cached_property
    def decision(self) -> Floats | None:
        """What ``decision_function`` gives; None for a model that has none."""
        scores = self.log_scores
        return (
            scores[:, 1] - scores[:, 0] if self.n_classes == 2 else log_softmax(scores)
        )

    @property
    def n_classes(self) -> int:
        return self.log_scores.shape[1]

    def __getitem__(self, rows: Any) -> "Predictions":
        return Predictions(self.log_scores[rows])

    def deciding(self, predicted: Ints) -> "Predictions":
        """Return the same scores and probabilities, with other predictions."""
        return ExplicitPredictions(
            self.log_scores, self.proba, predicted, self.decision
        )

    def ranking(self, c: int) -> Floats:
        """Return what scikit-learn ranks the rows by, for class ``c``."""
        if self.decision is None:
            return self.proba[:, c]
        if self.decision.ndim == 1:
            return self.decision if c else -self.decision
        return self.decision[:, c]


class ExplicitPredictions(Predictions):
    """Predictions that need not follow from the log scores.

    A model may decide by costs, and another package's may round to single precision.
    """

    def __init__(
        self,
        log_scores: Floats,
        proba: Floats,
        predicted: Ints,
        decision: Floats | None,
    ) -> None:
        super().__init__(log_scores)
        self.proba, self.predicted, self.decision = proba, predicted, decision

    def __getitem__(self, rows: Any) -> Predictions:
        decision = None if self.decision is None else self.decision[rows]
        return ExplicitPredictions(
            self.log_scores[rows], self.proba[rows], self.predicted[rows], decision
        )


def joined(pieces: Sequence[Predictions]) -> Predictions:
    """Put the folds' rows end to end."""
    log_scores = np.vstack([piece.log_scores for piece in pieces])
    if not any(isinstance(piece, ExplicitPredictions) for piece in pieces):
        return Predictions(log_scores)
    decisions = [piece.decision for piece in pieces if piece.decision is not None]
    return ExplicitPredictions(
        log_scores,
        np.vstack([piece.proba for piece in pieces]),
        np.concatenate([piece.predicted for piece in pieces]),
        np.concatenate(decisions) if len(decisions) == len(pieces) else None,
    )
