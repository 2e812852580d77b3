"""The base learners of a text feature, which add up to one value for each token.

A text has three kinds of token: words, bigrams and character n-grams. Each kind gives
a multinomial naive Bayes at each of two pseudo-counts, and all the tokens together
give one linear SVM. That makes seven base learners.

They are scored in the folds of `_corpus`, and from then on are stacked like any others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Self

import numpy as np
from scipy import sparse

from ...._additive._text_term import TextTerm
from ...._columns._tokens import N_KINDS
from ...._columns._vocabulary import Vocabulary
from ...._counts._counting import count_tokens
from ...._utils._compile import reordering_kernel
from ...._utils._parallel import thread_map
from ...._utils._typing import Floats, Floats32, Ints, Values
from .._counting import TrainingData
from .._tuning import Tuning
from .._unpruned import WeightedText
from ._corpus import Documents, OutOfFoldLearners, centred
from ._linear_svm import fit_linear_svm

#: The fewest steps of rounding in a standard deviation of a text's values. On the
#: tuning corpora, 8 moved a log loss by up to 0.3%, and 32 by up to 0.08%.
_STEPS = 64


@dataclass(frozen=True)
class TextLearners(OutOfFoldLearners):
    """A naive Bayes for each pseudo-count and kind of token, and last a linear SVM."""

    vocabulary: Vocabulary
    #: (tokens, classes): the sums of the token values, and the mean of the folds' SVMs.
    counts: Floats32
    slopes: Floats32
    #: (tokens,): ``counts`` over all the classes, in the user's weights.
    totals: Floats
    #: (learners, classes): what `centred` took from each row that has a known token.
    means: Floats
    tuning: Tuning

    @classmethod
    def of(
        cls,
        data: TrainingData,
        j: int,
        documents: Documents,
        row_weights: Floats,
    ) -> Self:
        """Learn text feature ``j``, and score the sampled rows out of fold."""
        tuning, n_classes = data.tuning, len(data.class_counts)
        texts, values, labels, weights, removed, scale, sampled, fold = documents
        vocabulary, kinds = texts.vocabulary, texts.vocabulary.kinds
        by_class = count_tokens(values, labels, weights, n_classes)
        counts: Floats32 = np.ascontiguousarray(by_class.T, np.float32)
        totals = by_class.sum(axis=0) * scale
        del by_class
        n_learners = N_KINDS * len(tuning.text_pseudo_counts) + 1
        scores = np.zeros((n_learners, len(sampled), n_classes), np.float32)
        squares = np.bincount(values.indices, np.square(values.data), len(counts))

        def hold_out(f: int) -> Floats32:
            """Learn without fold ``f``, score its sampled rows, and return the SVM."""
            own, tested = np.flatnonzero(removed[f]), np.flatnonzero(fold == f)
            held_out = count_tokens(
                values[own], labels[own], removed[f, own], n_classes
            )
            rest = np.maximum(counts - held_out.T, 0, dtype=np.float32, order="C")
            left = weights - removed[f]
            variances = _prior_variances(rest, squares)
            costs = left * (left > 1e-6 * weights) / tuning.text_ridge
            slopes = fit_linear_svm(
                values, labels, n_classes, costs, variances, tuning.text_passes
            )
            if n_classes == 2:
                slopes = slopes * np.array([-0.5, 0.5], np.float32)
            distinct, index = np.unique(sampled[tested], return_inverse=True)
            part, tables = values[distinct], _log_lifts(rest, kinds, tuning)
            by_kind = [_sums_by_kind(part, kinds, table) for table in tables]
            of_svm = part @ slopes[:-1] + slopes[-1]
            scores[:, tested] = np.concatenate([*by_kind, of_svm[None]])[:, index]
            return slopes

        folds = range(len(removed))
        slopes = reduce(iadd, thread_map(hold_out, folds, None)) / len(folds)
        # The SVMs' intercepts differ by fold. Their mean is left to the stack's own.
        slopes, scores[-1] = slopes[:-1], scores[-1] - slopes[-1]
        scores, means = centred(
            scores, row_weights, np.diff(values.indptr)[sampled] > 0
        )
        tables = (
            counts,
            slopes.astype(np.float32, copy=False),
            totals,
            means.astype(float),
        )
        return cls(j, scores, row_weights, vocabulary, *tables, tuning)

    def weighted(self, weights: Floats) -> WeightedText:
        # All the learners multiply the same token values, so their tables add up.
        kinds, narrow = self.vocabulary.kinds, weights.astype(np.float32)
        values = narrow[-1] * self.slopes
        tables = _log_lifts(self.counts, kinds, self.tuning)
        for table, by_kind in zip(
            tables, narrow[:-1].reshape(-1, N_KINDS), strict=True
        ):
            values += table * by_kind[kinds, None]
        values -= values.mean(axis=1, keepdims=True)
        values = _quantized(values)
        importance, mean = self.summed(weights)[1], weights @ self.means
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
