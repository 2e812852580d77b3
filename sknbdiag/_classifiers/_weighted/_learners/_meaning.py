"""The base learners of a ``text_encoder``: logistic regressions on a text's vector.

A corpus of a few hundred texts wants a strong penalty, and one of many classes a weak
one. Stopping a solver early acts as a penalty. So one run of L-BFGS gives two base
learners, from an early step and from the last, and the stack chooses between them. Both
are linear in the vector, so they add up to one `MeaningTerm`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize

from ...._additive._meaning_term import MeaningTerm
from ...._additive._text_term import own_margins
from ...._columns._embeddings import Embedder
from ...._utils._parallel import slices, thread_map
from ...._utils._typing import Floats, Floats32, Ints
from .._counting import TrainingData
from .._tuning import Tuning
from .._unpruned import WeightedMeaning
from ._corpus import Documents, OutOfFoldLearners, centred

#: The tokens' folds are joined into this many, since more would gain nothing here.
_FOLDS = 5
#: The value of a constant column that every row has, whose slope gives the intercept.
_CONSTANT = 0.2
#: The rows that are worked on at once, which bounds the memory of their scores.
_CHUNK = 1024


@dataclass(frozen=True)
class MeaningLearners(OutOfFoldLearners):
    """A logistic regression on one text feature's vectors, at each of a few steps."""

    embedder: Embedder
    #: (learners, dimensions, classes): the mean of the folds' slopes, on a vector less
    #: the (dimensions,) ``centre`` of the training texts.
    slopes: Floats
    centre: Floats
    #: (sampled rows,): their classes.
    labels: Ints

    @classmethod
    def of(
        cls,
        data: TrainingData,
        j: int,
        documents: Documents,
        row_weights: Floats,
    ) -> Self | None:
        """Do as `TextLearners.of`, if there are an encoder and texts to encode."""
        if (embedder := data.parameters.embedder) is None:
            return None
        filled, positions = documents.texts.filled
        is_filled = positions >= 0
        if not (weights := documents.weights * is_filled).any():
            return None
        X, shares = embedder.vectors(filled)[positions], weights / weights.sum()
        # The penalty assumes centred vectors whose mean square length is 1.
        centre = np.einsum("r,rd->d", shares, X)
        X -= centre.astype(np.float32)
        length = np.sqrt(shares @ np.einsum("rd,rd->r", X, X, dtype=float))
        # Vectors that differ only by rounding tell nothing.
        scale = 1 / length if length > 1e-5 * np.linalg.norm(centre) else 0.0
        X = np.column_stack(
            [X * np.float32(scale), np.full(len(X), _CONSTANT, X.dtype)]
        )

        removed, sampled = documents.removed, documents.sampled
        removed = np.array([removed[f::_FOLDS].sum(axis=0) for f in range(_FOLDS)])
        left = np.maximum(weights - removed[: len(documents.removed)], 0) * is_filled
        n_classes, labels = len(data.class_counts), documents.labels
        slopes = fit_logistic(X, labels, n_classes, left, data.tuning)
        scores = np.zeros((len(slopes), len(sampled), n_classes), np.float32)
        for f in range(len(left)):
            tested = np.flatnonzero(documents.fold % _FOLDS == f)
            scores[:, tested] = X[sampled[tested]] @ slopes[:, f].swapaxes(1, 2)
        scores = centred(scores, row_weights, is_filled[sampled])[0]
        of_vector = slopes.mean(axis=1, dtype=float)[..., :-1].swapaxes(1, 2) * scale
        return cls(j, scores, row_weights, embedder, of_vector, centre, labels[sampled])

    def weighted(self, weights: Floats) -> WeightedMeaning:
        scores, importance = self.summed(weights)
        slopes = np.tensordot(weights, self.slopes, 1)
        slopes -= slopes.mean(axis=1, keepdims=True)
        term = MeaningTerm(
            self.embedder,
            slopes,
            offset=-self.centre @ slopes,
            weight=float(weights.sum()),
            importance=importance,
            held_out=own_margins(scores.astype(float), self.labels, self.row_weights),
        )
        return WeightedMeaning(self.feature, term)


def fit_logistic(
    X: Floats32, labels: Ints, n_classes: int, weights: Floats, tuning: Tuning
) -> Floats32:
    """Return the (steps, folds, classes, columns) slopes, at ``tuning.meaning_steps``.

    ``weights`` is (folds, rows). Each fold's multinomial regression has a ridge
    penalty, and starts from the classes' shares. The folds are solved as one problem,
    so that they share each pass over ``X``.
    """
    shape, ridge = (len(weights), n_classes, X.shape[1]), tuning.meaning_ridge
    counts = np.bincount(labels, weights.mean(axis=0), n_classes) + 1
    log_prior = np.log(counts / counts.sum(), dtype=np.float32)[:, None]
    narrow = weights.astype(np.float32)

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.astype(np.float32).reshape(-1, X.shape[1])

        def of_rows(rows: slice) -> tuple[float, Floats32]:
            part, own = X[rows], (slice(None), labels[rows], np.arange(len(X[rows])))
            scores = (slopes @ part.T).reshape(*shape[:2], -1)
            scores += log_prior
            scores -= scores.max(axis=1, keepdims=True)
            of_own, odds = scores[own], np.exp(scores, out=scores)
            totals = odds.sum(axis=1)
            loss = np.sum((np.log(totals) - of_own) * weights[:, rows])
            odds *= (narrow[:, rows] / totals)[:, None]
            odds[own] -= narrow[:, rows]
            return float(loss), odds.reshape(len(slopes), -1) @ part

        loss, gradient = ridge * float(flat @ flat) / 2, ridge * flat
        for own_loss, own in thread_map(of_rows, slices(len(X), _CHUNK), None):
            loss, gradient = loss + own_loss, gradient + own.ravel()
        return loss, gradient

    path = [np.zeros(np.prod(shape), np.float32)]
    optimize.minimize(
        loss_and_gradient,
        path[0].astype(float),
        method="L-BFGS-B",
        jac=True,
        callback=lambda flat: path.append(flat.astype(np.float32)),
        options={"maxiter": max(tuning.meaning_steps), "maxcor": 5},
    )
    kept = [path[min(step, len(path) - 1)] for step in tuning.meaning_steps]
    return np.reshape(kept, (-1, *shape))
