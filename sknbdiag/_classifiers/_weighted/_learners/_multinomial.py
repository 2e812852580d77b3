"""Multinomial naive Bayes on a wide table whose columns look like counts of words.

A word that few rows hold has too little data for a table over its bins. These base
learners give it one rate in each class, whose logarithm the row's value multiplies.
`_sampling` proposes them for matrices such as those of `CountVectorizer` and TF-IDF.
A column of raw text goes to `_text` instead.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ...._columns._bins import KEY
from ...._columns._encoder import Encoder
from ...._columns._input import Input
from ...._utils._typing import Floats, Floats32, Ints
from .._binning import LevelCounts
from .._bounds import MOST_FEATURES
from .._training_rows import TrainingRows
from .._tuning import Tuning
from .._unpruned import WeightedMainEffects
from ._base import PrecomputedLearners, rounded


class _Rates(NamedTuple):
    """The counts of one multinomial model.

    ``token_values`` is (levels,): how many occurrences of its word a level stands for,
    scaled so that the non-zero values average 1. ``counts`` is (folds, classes, words),
    out of fold and with the pseudo-counts. ``totals`` is their (folds, classes) sums.
    """

    token_values: Floats
    counts: Floats
    totals: Floats
    pseudo_count: float


@dataclass(frozen=True)
class MultinomialLearners(PrecomputedLearners):
    """A base learner for each of `Tuning.multinomials`: scale × Σ value × ln P(word|c).

    ``words`` is the features that count as words. ``word_of`` is (the encoder's
    levels,), each level's position in ``words``, or -1 for one that adds nothing, such
    as the level of 0.
    """

    words: Ints
    word_of: Ints
    rates: list[_Rates]
    scale: float

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        words: Ints,
        out_of_fold_counts: Floats,
        out_of_fold_totals: Floats,
        tuning: Tuning,
    ) -> Self:
        """Count the words, from the arrays of the same names in `TrainingData`."""
        # A level stands for the middle of its bin.
        values = (encoder.bin_ranges / 2).sum(axis=0)
        position = np.full(len(encoder.column_of), -1)
        position[words] = np.arange(len(words))
        word_of = np.where(values > 0, position[encoder.feature_of], -1)
        used = np.flatnonzero(word_of >= 0)
        weights = out_of_fold_counts[used, : out_of_fold_totals.shape[1]].sum(axis=1)
        rates = []
        for power, pseudo_count in tuning.multinomials:
            token_values = np.zeros(len(values))
            token_values[used] = (values[used] / values[used].max()) ** power
            token_values /= np.average(token_values[used], weights=weights)
            by_word = sparse.csr_array(
                (token_values[used], (word_of[used], used)), (len(words), len(values))
            )
            counts = (by_word @ out_of_fold_counts).T.reshape(
                *out_of_fold_totals.shape, -1
            )
            counts = np.maximum(counts, 0) + pseudo_count
            rates.append(_Rates(token_values, counts, counts.sum(axis=2), pseudo_count))
        # Words repeat one another, so a long row's sum is far too sure.
        scale = (weights.sum() / out_of_fold_totals[0].sum() + 1) ** -0.5
        return cls(words, word_of, rates, float(scale))

    def __len__(self) -> int:
        return len(self.rates)

    def weighted(self, weights: Floats) -> WeightedMainEffects:
        values = np.zeros((len(self.word_of), self.rates[0].totals.shape[1]))
        for weight, (token_values, counts, totals, _) in zip(
            weights, self.rates, strict=True
        ):
            logs = np.log(counts[0].T / totals[0])
            logs -= logs.mean(axis=1, keepdims=True)
            values += weight * self.scale * token_values[:, None] * logs[self.word_of]
        by_word = np.full(len(self.words), weights.sum() * self.scale)
        return WeightedMainEffects(self.words, by_word, values)

    def precompute(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        out = np.empty((len(self), rows.n_classes - 1, len(rows)), np.float32)
        encode = encoder.bind(table)
        for chunk in table.blocks():
            block = encode(chunk)
            # Find the stored entries that count a word, and the row that each is in.
            held = np.flatnonzero(np.append(self.word_of, -1)[block.levels] >= 0)
            row, levels = (
                block.indptr.searchsorted(held, "right") - 1,
                block.levels[held],
            )
            fold, words = rows.fold[chunk], self.word_of[levels]
            for margins, (token_values, counts, totals, least) in zip(
                out, self.rates, strict=True
            ):
                token_value = token_values[levels]
                length = np.bincount(row, token_value, len(block))
                sums = np.empty((rows.n_classes, len(block)))
                for turn, classes in enumerate(rows.classes[:, chunk]):
                    # Only the own class, which is first, loses the row's words.
                    removed = rows.removed[chunk] * (turn == 0)
                    count = (
                        counts[fold[row], classes[row], words]
                        - removed[row] * token_value
                    )
                    total = totals[fold, classes] - removed * length
                    logs = token_value * np.log(np.maximum(count, least))
                    sums[turn] = np.bincount(row, logs, len(block))
                    sums[turn] -= length * np.log(
                        np.maximum(total, least * len(self.words))
                    )
                margins[:, chunk] = rounded(self.scale * (sums[1:] - sums[0]))
        return out


def find_words(encoder: Encoder, levels: LevelCounts, features: Ints) -> Ints:
    """Return the ``features`` whose least value is 0, if they are many and mostly 0."""
    first, (_, highs) = levels.offsets[:-1], encoder.bin_ranges
    is_word = encoder.n_bins > 1
    # Only features with bins are looked up, since another may have no first level.
    is_word[is_word] = highs[first[is_word]] == 0
    is_word &= levels.by_feature(~np.isfinite(highs)) == 0
    is_word[encoder.times] = False
    is_word[encoder.bins.positions[encoder.bins.roles >= KEY]] = False  # a row number
    words = np.intersect1d(np.flatnonzero(is_word), features)
    zeros, weights = (
        levels.totals[first[words]],
        levels.by_feature(levels.totals)[words],
    )
    are_words = len(words) > MOST_FEATURES and zeros.sum() > weights.sum() / 2
    return words if are_words else words[:0]
