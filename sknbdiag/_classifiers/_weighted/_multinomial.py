"""Terms that read a wide table as counts of words, as multinomial naive Bayes does.

A word that few rows hold has too little data for a table over its bins. These terms
give it one rate in each class, which its value multiplies.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._utils._typing import Floats, Floats32, Ints
from ._bounds import MOST_FEATURES
from ._codes import LevelCounts
from ._estimates import WeightedSingles, WeightedTerms
from ._training_rows import TrainingRows
from ._tuning import Tuning


class _Rates(NamedTuple):
    """One way to count words.

    ``amounts`` is (levels,): how many times a level counts its word, with a mean of 1
    over the non-zero values. ``counts`` is (views, classes, words), pseudo-counts
    included, and ``totals`` their (views, classes) sums.
    """

    amounts: Floats
    counts: Floats
    totals: Floats
    pseudo_count: float


@dataclass(frozen=True)
class MultinomialTerms:
    """A term for each of `Tuning.multinomials`: Σ amount × ln P(word|c), scaled.

    ``words`` is the features that count as words. ``word_of`` is by the encoder's
    level, and is -1 for a level that adds nothing, such as zero.
    """

    words: Ints
    word_of: Ints
    rates: list[_Rates]
    scale: float
    order = 1

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        words: Ints,
        view_counts: Floats,
        view_totals: Floats,
        tuning: Tuning,
    ) -> Self:
        """Take (levels, views × classes) counts, and their (views, classes) totals."""
        # A level stands for the middle of its bin.
        values = (encoder.bin_ranges / 2).sum(axis=0)
        position = np.full(len(encoder.column_of), -1)
        position[words] = np.arange(len(words))
        word_of = np.where(values > 0, position[encoder.feature_of], -1)
        used = np.flatnonzero(word_of >= 0)
        weights = view_counts[used, : view_totals.shape[1]].sum(axis=1)
        rates = []
        for power, pseudo_count in tuning.multinomials:
            amounts = np.zeros(len(values))
            amounts[used] = (values[used] / values[used].max()) ** power
            amounts /= np.average(amounts[used], weights=weights)
            by_word = sparse.csr_array(
                (amounts[used], (word_of[used], used)), (len(words), len(values))
            )
            counts = (by_word @ view_counts).T.reshape(*view_totals.shape, -1)
            counts = np.maximum(counts, 0) + pseudo_count
            rates.append(_Rates(amounts, counts, counts.sum(axis=2), pseudo_count))
        # Words repeat one another, so a long row's sum is far too sure.
        scale = (weights.sum() / view_totals[0].sum() + 1) ** -0.5
        return cls(words, word_of, rates, float(scale))

    def __len__(self) -> int:
        return len(self.rates)

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        out[:] = rows.wide_terms[-len(self) :]

    def weighted(self, weights: Floats) -> WeightedTerms:
        values = np.zeros((len(self.word_of), self.rates[0].totals.shape[1]))
        for weight, (amounts, counts, totals, _) in zip(
            weights, self.rates, strict=True
        ):
            logs = np.log(counts[0].T / totals[0])
            logs -= logs.mean(axis=1, keepdims=True)
            values += weight * self.scale * amounts[:, None] * logs[self.word_of]
        by_word = np.full(len(self.words), weights.sum() * self.scale)
        return WeightedSingles(self.words, by_word, values)

    def read_left_out(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        """Return these terms' part of `TrainingRows.wide_terms`."""
        out = np.empty((len(self), rows.n_classes - 1, len(rows)), np.float32)
        encode = encoder.bind(table)
        for run in table.blocks():
            block = encode(run)
            # The stored entries that count a word, and the row that each is in.
            held = np.flatnonzero(np.append(self.word_of, -1)[block.levels] >= 0)
            row, levels = (
                block.indptr.searchsorted(held, "right") - 1,
                block.levels[held],
            )
            view, words = rows.view[run], self.word_of[levels]
            for term, (amounts, counts, totals, least) in zip(
                out, self.rates, strict=True
            ):
                amount = amounts[levels]
                length = np.bincount(row, amount, len(block))
                sums = np.empty((rows.n_classes, len(block)))
                for turn, classes in enumerate(rows.classes[:, run]):
                    # Only the own class, which is first, loses the row's words.
                    removed = rows.removed[run] * (turn == 0)
                    count = (
                        counts[view[row], classes[row], words] - removed[row] * amount
                    )
                    total = totals[view, classes] - removed * length
                    logs = amount * np.log(np.maximum(count, least))
                    sums[turn] = np.bincount(row, logs, len(block))
                    sums[turn] -= length * np.log(
                        np.maximum(total, least * len(self.words))
                    )
                # Rounded, and clear of -0, so that equal rows hash alike.
                term[:, run] = np.round(self.scale * (sums[1:] - sums[0]), 4) + 0.0
        return out


def find_words(encoder: Encoder, levels: LevelCounts) -> Ints:
    """Return the features that start at 0, if they are many and are mostly 0."""
    first, (_, highs) = levels.offsets[:-1], encoder.bin_ranges
    is_word = levels.n_bins > 1
    is_word[is_word] = highs[first[is_word]] == 0  # another may have no first level
    is_word &= levels.by_feature(~np.isfinite(highs)) == 0
    is_word[encoder.times] = False
    words = np.intersect1d(np.flatnonzero(is_word), levels.varied)
    zeros, weights = (
        levels.totals[first[words]],
        levels.by_feature(levels.totals)[words],
    )
    is_text = len(words) > MOST_FEATURES and zeros.sum() > weights.sum() / 2
    return words if is_text else words[:0]
