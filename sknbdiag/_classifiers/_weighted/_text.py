"""The estimates of a text column, which add up to one value for each token.

Words, pairs and runs each give multinomial naive Bayes scores, and together they give
a linear machine's. A machine cannot forget a row by subtraction. So the rows are dealt
into folds, and each row is scored by the tables of the other folds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage, sparse

from ..._additive._text_term import TextTerm, normalized
from ..._columns._tokens import N_KINDS
from ..._columns._vocabulary import Texts, Vocabulary
from ..._counts._counting import count_tokens
from ..._counts._duplicates import row_hashes, scramble
from ..._counts._groups import group_folds
from ..._counts._sampling import Sample
from ..._utils._compile import reordering_kernel
from ..._utils._parallel import thread_map
from ..._utils._typing import Bools, Floats, Floats32, Ints, Values
from ._bounds import FEWEST_ROWS
from ._counted import Counted
from ._estimates import WeightedText
from ._linear_svm import fit_machine
from ._training_rows import TrainingRows
from ._tuning import Tuning

#: More folds leave each more rows to learn from. They cost time, so only a column with
#: under this many tokens in all its rows, times classes, gets the greater number.
_FOLDS, _SMALL_FOLDS, _SMALL = 5, 10, 2**19
#: A text has one or two different tokens a character, each with a number and an amount.
_BYTES_PER_CHARACTER = 16
#: A stock text, such as a form's default, has this many times the usual rows.
_STOCK = 6


def most_documents(counted: Counted) -> int:
    """Return how many rows' tokens fit half the memory, in the longest text column."""
    encoder, table = counted.training.encoder, counted.in_memory.table
    length = max(
        encoder.texts_in(table, j).lengths().clip(0, len(text.vocabulary)).mean()
        for j, text in encoder.texts.items()
    )
    row_bytes = _BYTES_PER_CHARACTER * length + 8 * len(counted.class_counts)
    fewest = max(FEWEST_ROWS, len(counted.class_counts))
    return max(int(counted.parameters.max_memory / 2 / row_bytes), fewest)


class _Documents(NamedTuple):
    """A column's distinct rows, in an order of their own.

    ``amounts`` is their (rows, tokens) damped bag, and the rest are (rows,). A row's
    ``fold`` learns from its weight less what is ``removed``. A weight of 1 is
    ``unit`` of the user's.
    """

    amounts: sparse.csr_array
    labels: Ints
    weights: Floats
    removed: Floats
    fold: Ints
    unit: float

    @classmethod
    def of(
        cls, counted: Counted, j: int, rows: Sample, positions: Ints
    ) -> tuple[Self, Ints]:
        """Merge rows, at these positions of the table; and say where each one went."""
        encoder, labels = counted.training.encoder, rows.target.labels()
        keys = row_hashes(rows.table)
        for part in counted.view[positions], labels:
            keys = scramble(keys + part.astype(np.uint64))
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        labels, view = labels[first], counted.view[positions[first]]
        weights = np.bincount(place, rows.population_weights()) / counted.scale
        column = rows.table.column(encoder.column_of[j]).take(first)
        texts = Texts(encoder.texts[j].vocabulary, column)
        amounts = normalized(texts.bag, texts.vocabulary.kinds)
        n_folds = (
            _SMALL_FOLDS
            if amounts.nnz * len(rows.sampling_weights) < _SMALL
            else _FOLDS
        )
        if view.any():  # the groups' folds
            fold = (view - 1) % n_folds
            return cls(amounts, labels, weights, weights, fold, counted.scale), place

        # Chance seldom repeats a text, so all its rows are left out together. But it
        # does repeat a phrase that is also a category, an empty text, and a stock one.
        by_chance = (texts.lengths() == 0) | _are_stock(labels, weights)
        by_chance |= not encoder.texts[j].ignores_values
        unit = np.zeros(len(first))
        np.maximum.at(unit, place, counted.unit[positions])
        removed = np.minimum(np.where(by_chance, unit, np.inf), weights)
        sets = np.where(by_chance, -1 - np.arange(len(first)), column.as_numbers())
        fold = group_folds(
            np.unique(sets, return_inverse=True)[1], labels, weights, n_folds
        )
        # Copying every text does not make its tokens surer.
        copies = max(float(np.median(removed)), 1.0)
        scaled = weights / copies, removed / copies
        return cls(amounts, labels, *scaled, fold, counted.scale * copies), place


def _are_stock(labels: Ints, weights: Floats) -> Bools:
    """Mark the distinct rows that recur far more than their class's others do.

    Oversampling copies all of a class's rows about equally.
    """
    usual = ndimage.median(weights, labels, np.arange(labels.max() + 1))
    return np.asarray(weights > _STOCK * np.asarray(usual)[labels])


@dataclass(frozen=True)
class TextEstimates:
    """A term for each kind of token and each pseudo-count, and last the machine's.

    ``counts`` is (tokens, classes), and ``slopes`` the mean of the folds' machines.
    ``scores`` is (terms, sampled rows, classes): the left-out values, less the (terms,
    classes) ``means``. They are in `TrainingRows.wide_terms` from ``start`` on.
    """

    feature: int
    vocabulary: Vocabulary
    counts: Floats32
    slopes: Floats32
    totals: Floats
    scores: Floats32
    means: Floats
    row_weights: Floats
    tuning: Tuning
    start: int
    order = 1

    @classmethod
    def of(
        cls,
        counted: Counted,
        j: int,
        learned: tuple[Sample, Ints],
        drawn: Ints,
        row_weights: Floats,
        start: int,
    ) -> Self:
        """Learn feature ``j`` from some rows, given with their positions in the table.

        The weights will be fitted on those of them that are ``drawn``.
        """
        tuning, vocabulary = (
            counted.tuning,
            counted.training.encoder.texts[j].vocabulary,
        )
        documents, place = _Documents.of(counted, j, *learned)
        amounts, labels, weights, removed, fold, unit = documents
        n_classes, place = len(counted.class_counts), place[drawn]
        by_class = count_tokens(amounts, labels, weights, n_classes)
        counts: Floats32 = np.ascontiguousarray(by_class.T, np.float32)
        totals = by_class.sum(axis=0) * unit
        del by_class
        n_terms = N_KINDS * len(tuning.text_pseudo_counts) + 1
        scores = np.zeros((n_terms, len(drawn), n_classes), np.float32)
        squares = np.bincount(amounts.indices, np.square(amounts.data), len(counts))

        def without(f: int) -> Floats32:
            """Score a fold's drawn rows, and return the machine that did."""
            own, tested = np.flatnonzero(fold == f), np.flatnonzero(fold[place] == f)
            gone = count_tokens(amounts[own], labels[own], removed[own], n_classes)
            rest = np.maximum(counts - gone.T, 0, dtype=np.float32, order="C")
            left = weights - removed * (fold == f)
            gains = _gains(rest, squares)
            costs = left * (left > 1e-6 * weights) / tuning.text_ridge
            slopes = fit_machine(
                amounts, labels, n_classes, costs, gains, tuning.text_passes
            )
            if n_classes == 2:
                slopes = slopes * np.array([-0.5, 0.5], np.float32)
            part, kinds = amounts[place[tested]], vocabulary.kinds
            tables = _log_lifts(rest, kinds, tuning)
            by_kind = [_sums_by_kind(part, kinds, table) for table in tables]
            scores[:-1, tested] = np.concatenate(by_kind)
            scores[-1, tested] = part @ slopes[:-1] + slopes[-1]
            return slopes

        folds = np.unique(fold).tolist()
        slopes = reduce(iadd, thread_map(without, folds, None)) / len(folds)
        # The machines' intercepts differ by fold. Their mean is left to the model's.
        slopes, scores[-1] = slopes[:-1], scores[-1] - slopes[-1]
        scores -= scores.mean(axis=2, keepdims=True)
        shares = row_weights * (has_tokens := np.diff(amounts.indptr)[place] > 0)
        means = (shares / max(shares.sum(), 1e-300)).astype(np.float32) @ scores
        scores = (scores - means[:, None]) * has_tokens[:, None]
        tables = (
            counts,
            slopes.astype(np.float32, copy=False),
            totals,
            scores,
            means.astype(float),
        )
        return cls(j, vocabulary, *tables, row_weights, tuning, start)

    def __len__(self) -> int:
        return len(self.scores)

    def read_left_out(self, rows: TrainingRows) -> Floats32:
        """Return these terms' part of `TrainingRows.wide_terms`."""
        by_class = self.scores[:, np.arange(len(rows)), rows.classes]
        # Rounded, and clear of -0, so that equal rows hash alike.
        return np.round(by_class[:, 1:] - by_class[:, :1], 4) + np.float32(0)

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        out[:] = rows.wide_terms[self.start : self.start + len(self)]

    def weighted(self, weights: Floats) -> WeightedText:
        kinds, narrow = self.vocabulary.kinds, weights.astype(np.float32)
        values = narrow[-1] * self.slopes
        tables = _log_lifts(self.counts, kinds, self.tuning)
        for table, by_kind in zip(
            tables, narrow[:-1].reshape(-1, N_KINDS), strict=True
        ):
            values += table * by_kind[kinds, None]
        values -= values.mean(axis=1, keepdims=True)
        moves = np.ptp(np.tensordot(narrow, self.scores, 1), axis=1)
        importance = float(np.average(moves, weights=self.row_weights))
        mean = weights @ self.means
        term = TextTerm(
            self.vocabulary, values.astype(float), self.totals, True, importance, mean
        )
        return WeightedText(self.feature, term, weights.sum(), mean)


def _log_lifts(counts: Floats32, kinds: Ints, tuning: Tuning) -> Iterator[Floats32]:
    """Yield, for each pseudo-count, ln P(token|c) less what is the same in all classes.

    The classes share a token's pseudo-counts as they share the tokens of its kind. So
    a class that lacks it has the value 0, whatever its size.
    """
    totals = np.eye(N_KINDS, dtype=np.float32)[:, kinds] @ counts + np.float32(1e-9)
    scaled = counts * (totals.mean(axis=1, keepdims=True) / totals)[kinds]
    for pseudo_count in tuning.text_pseudo_counts:
        table = scaled / np.float32(pseudo_count)
        table += 1
        yield np.log(table, out=table)


def _gains(counts: Floats32, squares: Values) -> Floats:
    """Return each token's greatest log-count ratio, of any class against the rest.

    The machine lets a slope grow by it, so it starts from what naive Bayes knows (Wang
    and Manning 2012). They average 1, by each token's ``squares`` of amounts.
    """
    totals = counts.sum(axis=0) + np.float32(1e-9)
    shares = (totals / totals.sum()).clip(1e-6, 1 - 1e-6)[:, None]
    by_class = np.ascontiguousarray(
        counts.T
    )  # as a reduction along few classes is slow
    others = np.maximum(by_class.sum(axis=0) - by_class, 0)
    ratios = (by_class / shares + 2) / (others / (1 - shares) + 2)
    gains = np.log(np.maximum(ratios.max(axis=0), 1 / ratios.min(axis=0)))
    return gains * (squares.sum() / max(squares @ gains, 1e-9))


def _sums_by_kind(amounts: sparse.csr_array, kinds: Ints, table: Floats32) -> Floats32:
    """Return ``amounts @ table`` for each kind of token, as (kinds, rows, classes)."""
    out = np.zeros((N_KINDS, amounts.shape[0], table.shape[1]), np.float32)
    tokens = amounts.indices.astype(np.int32, copy=False)
    _add_by_kind(
        amounts.indptr.astype(np.int64), tokens, amounts.data, kinds, table, out
    )
    return out


@reordering_kernel
def _add_by_kind(
    indptr: Ints,
    tokens: Ints,
    amounts: Floats32,
    kinds: Ints,
    table: Floats32,
    out: Floats32,
) -> None:
    for r in range(len(indptr) - 1):
        for e in range(np.uintp(indptr[r]), np.uintp(indptr[r + 1])):
            token = np.uintp(tokens[e])
            kind = np.uintp(kinds[token])
            for c in range(table.shape[1]):
                out[kind, r, c] += amounts[e] * table[token, c]
