"""The base learners of a text feature, which add up to one value for each token.

A text has three kinds of token: words, bigrams and character n-grams. Each kind gives
a multinomial naive Bayes at each of two pseudo-counts, and all the tokens together
give one linear SVM. That makes seven base learners.

An SVM cannot forget a row by subtraction. So these learners are scored out of fold, by
ordinary cross-validation, and not by leave-one-out. `_sampling` draws a `Corpus` and
asks it for the learners, and from then on they are stacked like any others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import ndimage, sparse

from ...._additive._text_term import TextTerm, normalized
from ...._columns._encoder import Encoder
from ...._columns._input import Input
from ...._columns._tokens import N_KINDS
from ...._columns._vocabulary import Texts, Vocabulary
from ...._counts._comparing_rows import as_token_hashes
from ...._counts._counting import count_tokens
from ...._counts._groups import group_folds
from ...._counts._sampling import Sample, draw_sample, equal_quotas
from ...._utils._compile import reordering_kernel
from ...._utils._parallel import thread_map
from ...._utils._typing import Bools, Floats, Floats32, Ints, Values
from .._bounds import FEWEST_ROWS
from .._counting import TrainingData
from .._training_rows import TrainingRows
from .._tuning import Tuning
from .._unpruned import WeightedText
from ._base import PrecomputedLearners, rounded
from ._linear_svm import fit_linear_svm

#: More folds leave more rows to learn from, but cost time. So the greater number is
#: used only if a text's tokens over all the rows, times the classes, are under _SMALL.
_FOLDS, _SMALL_FOLDS, _SMALL = 5, 10, 2**19
#: A text has one or two distinct tokens a character, each with a number and a value.
_BYTES_PER_CHARACTER = 16
#: A stock text, such as a form's default, has this many times the usual rows.
_STOCK = 6
#: The fewest steps of rounding in a standard deviation of a text's values. On the
#: tuning corpora, 8 moved a log loss by up to 0.3%, and 32 by up to 0.08%.
_STEPS = 64


class Corpus(NamedTuple):
    """The ``rows`` that texts are learned from, and the ``sample`` for the weights.

    A vocabulary has far more parameters than the stack has, so it gets as many rows as
    the memory allows. ``positions`` says where the ``rows`` are in
    `TrainingData.in_memory`, and ``drawn`` where the ``sample`` is among the ``rows``.
    """

    rows: Sample
    positions: Ints
    sample: Sample
    drawn: Ints

    @classmethod
    def draw(cls, data: TrainingData, sample_size: int) -> Self:
        seed, size = data.parameters.random_state, _most_documents(data)
        rows, positions = draw_sample(data.in_memory, size, equal_quotas, seed)
        return cls(rows, positions, *draw_sample(rows, sample_size, equal_quotas, seed))

    def learners(self, data: TrainingData, rows: TrainingRows) -> list["TextLearners"]:
        """Learn every text feature. ``rows`` is the ``sample``, encoded."""
        weights = rows.population_weights
        return [TextLearners.of(data, j, self, weights) for j in data.text_features]


def _most_documents(data: TrainingData) -> int:
    """Return how many rows' tokens fit half the memory, in the longest text feature."""
    encoder, table = data.training.encoder, data.in_memory.table
    length = max(
        encoder.texts_in(table, j).lengths().clip(0, len(text.vocabulary)).mean()
        for j, text in encoder.texts.items()
    )
    bytes_per_row = _BYTES_PER_CHARACTER * length + 8 * len(data.class_counts)
    fewest = max(FEWEST_ROWS, len(data.class_counts))
    return max(int(data.parameters.max_memory / 2 / bytes_per_row), fewest)


class _Documents(NamedTuple):
    """The distinct rows of a corpus, in a canonical order and split into folds.

    ``token_values`` is (rows, tokens), normalized for each text's length. The other
    arrays are (rows,). When a row's ``fold`` is held out, the row loses the weight that
    is ``removed``, which is usually all of it. A weight of 1 here is ``scale`` in the
    user's weights.
    """

    token_values: sparse.csr_array
    labels: Ints
    weights: Floats
    removed: Floats
    fold: Ints
    scale: float

    @classmethod
    def of(cls, data: TrainingData, j: int, corpus: Corpus) -> tuple[Self, Ints]:
        """Return text feature ``j``'s documents, and the document of each row."""
        rows, positions = corpus.rows, corpus.positions
        encoder, labels = data.training.encoder, rows.target.labels()
        keys = (
            data.equal_rows[positions] * (int(data.fold.max()) + 1)
            + data.fold[positions]
        )
        _, first, document_of = np.unique(keys, return_index=True, return_inverse=True)
        labels, group_fold = labels[first], data.fold[positions[first]]
        weights = np.bincount(document_of, rows.population_weights()) / data.scale
        column = rows.table.column(encoder.column_of[j]).take(first)
        texts = Texts(encoder.texts[j].vocabulary, column)
        values = normalized(texts.bag, texts.vocabulary.kinds)
        is_small = values.nnz * len(data.class_counts) < _SMALL
        n_folds = _SMALL_FOLDS if is_small else _FOLDS
        if group_fold.any():  # The user's groups already have their folds.
            fold = (group_fold - 1) % n_folds
            return cls(values, labels, weights, weights, fold, data.scale), document_of

        # Chance seldom repeats a text, so all its rows are left out together. But it
        # does repeat an empty text, a stock one, and a phrase that is also a category.
        # Those lose only one observation.
        by_chance = (texts.lengths() == 0) | _are_stock(labels, weights)
        by_chance |= not encoder.texts[j].ignores_values
        one_observation = np.zeros(len(first))
        np.maximum.at(one_observation, document_of, data.observation_weights[positions])
        removed = np.minimum(np.where(by_chance, one_observation, np.inf), weights)
        hashes = as_token_hashes(column)[0].values
        groups = np.where(by_chance, -1 - np.arange(len(first)), hashes)
        groups = np.unique(groups, return_inverse=True)[1]
        fold = group_folds(groups, labels, weights, n_folds)
        # Duplicating every text does not make its tokens surer.
        n_duplicates = max(float(np.median(removed)), 1.0)
        scaled = weights / n_duplicates, removed / n_duplicates
        return cls(
            values, labels, *scaled, fold, data.scale * n_duplicates
        ), document_of


def _are_stock(labels: Ints, weights: Floats) -> Bools:
    """Mark the distinct rows that recur far more than their class's others do.

    Oversampling duplicates all of a class's rows about equally.
    """
    usual = ndimage.median(weights, labels, np.arange(labels.max() + 1))
    return np.asarray(weights > _STOCK * np.asarray(usual)[labels])


@dataclass(frozen=True)
class TextLearners(PrecomputedLearners):
    """A naive Bayes for each pseudo-count and kind of token, and last a linear SVM."""

    #: A text of no weight still has tokens for ``term_table`` and ``drift`` to show.
    is_always_kept: ClassVar[bool] = True

    feature: int
    vocabulary: Vocabulary
    #: (tokens, classes): the sums of the token values, and the mean of the folds' SVMs.
    counts: Floats32
    slopes: Floats32
    #: (tokens,): ``counts`` over all the classes, in the user's weights.
    totals: Floats
    #: (learners, sampled rows, classes): the out-of-fold scores. Their (learners,
    #: classes) ``means`` have been taken from each row that has a known token.
    scores: Floats32
    means: Floats
    #: (sampled rows,): the weights of those means.
    row_weights: Floats
    tuning: Tuning

    @classmethod
    def of(
        cls, data: TrainingData, j: int, corpus: Corpus, row_weights: Floats
    ) -> Self:
        """Learn text feature ``j``, and score the corpus's sample out of fold."""
        tuning, n_classes = data.tuning, len(data.class_counts)
        vocabulary = data.training.encoder.texts[j].vocabulary
        documents, document_of = _Documents.of(data, j, corpus)
        values, labels, weights, removed, fold, scale = documents
        sampled, kinds = document_of[corpus.drawn], vocabulary.kinds
        by_class = count_tokens(values, labels, weights, n_classes)
        counts: Floats32 = np.ascontiguousarray(by_class.T, np.float32)
        totals = by_class.sum(axis=0) * scale
        del by_class
        n_learners = N_KINDS * len(tuning.text_pseudo_counts) + 1
        scores = np.zeros((n_learners, len(sampled), n_classes), np.float32)
        squares = np.bincount(values.indices, np.square(values.data), len(counts))

        def hold_out(f: int) -> Floats32:
            """Learn without fold ``f``, score its sampled rows, and return the SVM."""
            own, tested = np.flatnonzero(fold == f), np.flatnonzero(fold[sampled] == f)
            held_out = count_tokens(values[own], labels[own], removed[own], n_classes)
            rest = np.maximum(counts - held_out.T, 0, dtype=np.float32, order="C")
            left = weights - removed * (fold == f)
            variances = _prior_variances(rest, squares)
            costs = left * (left > 1e-6 * weights) / tuning.text_ridge
            slopes = fit_linear_svm(
                values, labels, n_classes, costs, variances, tuning.text_passes
            )
            if n_classes == 2:
                slopes = slopes * np.array([-0.5, 0.5], np.float32)
            part, tables = values[sampled[tested]], _log_lifts(rest, kinds, tuning)
            by_kind = [_sums_by_kind(part, kinds, table) for table in tables]
            scores[:-1, tested] = np.concatenate(by_kind)
            scores[-1, tested] = part @ slopes[:-1] + slopes[-1]
            return slopes

        folds = np.unique(fold).tolist()
        slopes = reduce(iadd, thread_map(hold_out, folds, None)) / len(folds)
        # The SVMs' intercepts differ by fold. Their mean is left to the stack's own.
        slopes, scores[-1] = slopes[:-1], scores[-1] - slopes[-1]
        scores -= scores.mean(axis=2, keepdims=True)
        shares = row_weights * (has_tokens := np.diff(values.indptr)[sampled] > 0)
        means = (shares / max(shares.sum(), 1e-300)).astype(np.float32) @ scores
        scores = (scores - means[:, None]) * has_tokens[:, None]
        narrow = slopes.astype(np.float32, copy=False)
        tables = counts, narrow, totals, scores, means.astype(float)
        return cls(j, vocabulary, *tables, row_weights, tuning)

    def __len__(self) -> int:
        return len(self.scores)

    def precompute(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        return rounded(rows.margins(self.scores))

    def weighted(self, weights: Floats) -> WeightedText:
        # All the learners multiply the same token values, so their tables add up.
        kinds, narrow = self.vocabulary.kinds, weights.astype(np.float32)
        values = narrow[-1] * self.slopes
        tables = _log_lifts(self.counts, kinds, self.tuning)
        for table, by_kind in zip(
            tables, narrow[:-1].reshape(-1, N_KINDS), strict=True
        ):
            values += table * by_kind[kinds, None]
        values = _quantized(values - values.mean(axis=1, keepdims=True))
        moves = np.ptp(np.tensordot(narrow, self.scores, 1), axis=1)
        importance = float(np.average(moves, weights=self.row_weights))
        mean = weights @ self.means
        term = TextTerm(
            self.vocabulary, values.astype(float), self.totals, True, importance, mean
        )
        return WeightedText(self.feature, term, weights.sum())


def _quantized(values: Floats32) -> Floats32:
    """Round a text's values to multiples of a power of 2, far below their spread.

    Most of each float's bits are then 0, so a saved model compresses to a fraction of
    its size. Rounding here, and not when saving, keeps a loaded model the same.
    """
    spread = float(values.std())
    if spread < 1e-20:  # The text has no weight.
        return values
    step = np.float32(2 ** np.floor(np.log2(spread / _STEPS)))
    return np.asarray(np.round(values / step) * step + np.float32(0))  # with no -0


def _log_lifts(counts: Floats32, kinds: Ints, tuning: Tuning) -> Iterator[Floats32]:
    """Yield the (tokens, classes) scores of naive Bayes, at each pseudo-count.

    A score is ln P(token|c), less the part that is the same in all classes. The classes
    share a token's pseudo-counts as they share the tokens of its kind. So a class that
    lacks the token has the score 0, whatever its size.
    """
    totals = np.eye(N_KINDS, dtype=np.float32)[:, kinds] @ counts + np.float32(1e-9)
    scaled = counts * (totals.mean(axis=1, keepdims=True) / totals)[kinds]
    for pseudo_count in tuning.text_pseudo_counts:
        table = scaled / np.float32(pseudo_count)
        table += 1
        yield np.log(table, out=table)


def _prior_variances(counts: Floats32, squares: Values) -> Floats:
    """Return the (tokens,) prior variances of the SVM's slopes.

    A token's variance is its greatest log-count ratio, of any class against the rest.
    So the SVM leans on the tokens that naive Bayes finds telling (Wang and Manning
    2012). The variances are scaled to average 1, weighted by ``squares``, which is each
    token's sum of squared values.
    """
    totals = counts.sum(axis=0) + np.float32(1e-9)
    shares = (totals / totals.sum()).clip(1e-6, 1 - 1e-6)[:, None]
    # The classes go first, since a reduction along a short last axis is slow.
    by_class = np.ascontiguousarray(counts.T)
    others = np.maximum(by_class.sum(axis=0) - by_class, 0)
    ratios = (by_class / shares + 2) / (others / (1 - shares) + 2)
    variances = np.log(np.maximum(ratios.max(axis=0), 1 / ratios.min(axis=0)))
    return variances * (squares.sum() / max(squares @ variances, 1e-9))


def _sums_by_kind(
    token_values: sparse.csr_array, kinds: Ints, table: Floats32
) -> Floats32:
    """Return ``token_values @ table`` by kind of token, as (kinds, rows, classes)."""
    out = np.zeros((N_KINDS, token_values.shape[0], table.shape[1]), np.float32)
    tokens = token_values.indices.astype(np.int32, copy=False)
    _add_by_kind(
        token_values.indptr.astype(np.int64),
        tokens,
        token_values.data,
        kinds,
        table,
        out,
    )
    return out


@reordering_kernel
def _add_by_kind(
    indptr: Ints,
    tokens: Ints,
    token_values: Floats32,
    kinds: Ints,
    table: Floats32,
    out: Floats32,
) -> None:
    for r in range(len(indptr) - 1):
        for e in range(np.uintp(indptr[r]), np.uintp(indptr[r + 1])):
            token = np.uintp(tokens[e])
            kind = np.uintp(kinds[token])
            for c in range(table.shape[1]):
                out[kind, r, c] += token_values[e] * table[token, c]
