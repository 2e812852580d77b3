"""One base learner for all the features of a wide table that were not selected.

A table of 50,000 word counts cannot afford a weight for each column. So `_sampling`
selects the leading features, and the main effects of the rest are added up as in naive
Bayes and share one weight. Scoring a sparse row then costs only its stored entries.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._additive._sums import sum_levels
from ...._columns._encoder import Encoder
from ...._columns._input import Input
from ...._utils._typing import Floats, Floats32, Ints
from .._counting import TrainingData
from .._training_rows import TrainingRows
from .._unpruned import WeightedMainEffects
from ._base import PrecomputedLearners, rounded
from ._count_tables import lift


@dataclass(frozen=True)
class PooledMainEffects(PrecomputedLearners):
    """The sum of the log `lift` tables of some ``features``.

    ``levels`` is their levels among the encoder's ``n_levels``. ``counts`` is (folds,
    classes, those levels), and ``class_counts`` is (folds, classes).
    """

    features: Ints
    levels: Ints
    n_levels: int
    counts: Floats
    class_counts: Floats
    pseudo_count: float

    @classmethod
    def of(cls, features: Ints, coarse_bin_of: Ints, data: TrainingData) -> Self:
        """Give each level the out-of-fold counts of its whole coarse bin."""
        every = replace(data.levels, counts=data.out_of_fold_counts)
        class_counts, n_levels = data.out_of_fold_totals, len(coarse_bin_of)
        merged, levels = (
            every.merged(coarse_bin_of),
            np.flatnonzero(every.mask(features)),
        )
        cells = coarse_bin_of + merged.offsets[every.feature_of]
        counts = merged.counts.T.take(cells[levels], axis=1)
        counts = counts.reshape(*class_counts.shape, -1)
        return cls(features, levels, n_levels, counts, class_counts, data.pseudo_count)

    def __len__(self) -> int:
        return 1

    def weighted(self, weights: Floats) -> WeightedMainEffects:
        values = weights[0] * self._scores()[:-1]
        return WeightedMainEffects(
            self.features, weights.repeat(len(self.features)), values
        )

    def precompute(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        out = np.empty((1, rows.n_classes - 1, len(rows)), np.float32)
        # Rows of the same fold, class and removed weight read the same leave-one-out
        # scores. To keep such cases few, the weight is rounded up to a power of 1.25.
        with np.errstate(divide="ignore"):
            removed = 1.25 ** np.ceil(np.log(rows.removed) / np.log(1.25) - 1e-4)
        cases = np.column_stack([rows.fold, rows.labels, removed])
        cases, case_of = np.unique(cases, axis=0, return_inverse=True)
        for k, (fold, label, weight) in enumerate(cases.tolist()):
            positions = np.flatnonzero(case_of.ravel() == k)
            scores = self._scores(int(fold), int(label), weight)
            encode = encoder.bind(part := table.take(positions))
            for block in part.blocks():
                sums = np.roll(sum_levels(encode(block), scores).T, -int(label), axis=0)
                out[0][:, positions[block]] = rounded(sums[1:] - sums[0])
        return out

    def _scores(self, fold: int = 0, label: int = 0, removed: float = 0.0) -> Floats:
        """Return (levels + 1, classes) scores, without a fold or a row of one class."""
        less = removed * (np.arange(self.class_counts.shape[1]) == label)[:, None]
        counts = self.counts[fold] - less
        class_counts = self.class_counts[fold, :, None] - less
        scores = np.zeros((self.n_levels + 1, len(class_counts)))
        values = np.log(lift(counts.clip(0), class_counts.clip(0), self.pseudo_count))
        scores[self.levels] = (values - values.mean(axis=0)).T
        return scores
