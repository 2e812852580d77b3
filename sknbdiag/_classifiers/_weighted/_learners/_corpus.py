"""The rows that texts are learned from, and the folds in which they are scored.

A text's base learners cannot forget a row by subtraction. So they are scored out of
fold, by ordinary cross-validation, and not by leave-one-out. `_sampling` draws a
`Corpus`, and gives each text's `Documents` to the learners of `_text` and `_meaning`.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import ndimage, sparse

from ...._additive._text_term import normalized
from ...._columns._encoder import Encoder
from ...._columns._input import Input
from ...._columns._vocabulary import Texts
from ...._counts._comparing_rows import as_token_hashes
from ...._counts._groups import group_folds
from ...._counts._sampling import Sample, draw_sample, equal_quotas
from ...._utils._arrays import number_distinct
from ...._utils._typing import Bools, Floats, Floats32, Ints
from ..._text_rows import most_documents
from .._bounds import FEWEST_ROWS
from .._counting import TrainingData
from .._training_rows import TrainingRows
from ._base import PrecomputedLearners, rounded

#: More folds leave more rows to learn from, but cost time. So the greater number is
#: used only if a text's tokens over all the rows, times the classes, are under _SMALL.
_FOLDS, _SMALL_FOLDS, _SMALL = 5, 10, 2**19
#: A stock text, such as a form's default, has this many times the usual rows.
_STOCK = 6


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
        parameters, n_classes = data.parameters, len(data.class_counts)
        size = most_documents(
            data.training.encoder,
            data.in_memory.table,
            n_classes,
            parameters.embedder,
            parameters.max_memory,
        )
        seed, size = parameters.random_state, max(size, FEWEST_ROWS, n_classes)
        rows, positions = draw_sample(data.in_memory, size, equal_quotas, seed)
        return cls(rows, positions, *draw_sample(rows, sample_size, equal_quotas, seed))


class Documents(NamedTuple):
    """A corpus's distinct pairs of a text and a label, in a canonical order.

    A job title may fill a thousand rows that differ in their other columns. It is one
    document here, so learning costs no more than the distinct texts do.

    ``token_values`` is (documents, tokens), normalized for each text's length.
    ``labels`` and ``weights`` are (documents,). ``removed`` is (folds, documents), the
    weight that each loses when a fold is held out. A weight of 1 here is ``scale`` in
    the user's weights. ``sampled`` and ``fold`` are (sampled rows,): each row's
    document, and the fold that scores it.
    """

    texts: Texts
    token_values: sparse.csr_array
    labels: Ints
    weights: Floats
    removed: Floats
    scale: float
    sampled: Ints
    fold: Ints

    @classmethod
    def of(cls, data: TrainingData, j: int, corpus: Corpus) -> Self:
        """Return text feature ``j``'s documents."""
        rows, positions = corpus.rows, corpus.positions
        encoder, labels = data.training.encoder, rows.target.labels()
        keys = (
            data.equal_rows[positions] * (int(data.fold.max()) + 1)
            + data.fold[positions]
        )
        # From here on, arrays are by distinct row, which is what gets a fold.
        first, row_of = number_distinct(keys)
        labels, group_fold = labels[first], data.fold[positions[first]]
        weights = np.bincount(row_of, rows.population_weights()) / data.scale
        column = rows.table.column(encoder.column_of[j]).take(first)
        text_of = np.unique(as_token_hashes(column)[0].values, return_inverse=True)[1]
        n_classes = len(data.class_counts)
        leading, index = number_distinct(text_of * n_classes + labels)
        # The documents keep the order of their first rows.
        leading, document_of = np.unique(leading[index], return_inverse=True)
        texts = Texts(encoder.texts[j].vocabulary, column.take(leading))
        values = normalized(texts.bag, texts.vocabulary.kinds)
        is_small = np.diff(values.indptr)[document_of].sum() * n_classes < _SMALL
        n_folds = _SMALL_FOLDS if is_small else _FOLDS

        if group_fold.any():  # The user's groups already have their folds.
            fold, removed, n_duplicates = (group_fold - 1) % n_folds, weights, 1.0
        else:
            # Chance seldom repeats a text, so all its rows are left out together. But
            # it does repeat an empty text, a stock one, and a phrase that is also a
            # category. Those lose only one observation.
            by_chance = (texts.lengths() == 0)[document_of] | _are_stock(
                labels, weights
            )
            by_chance |= not encoder.texts[j].ignores_values
            one_observation = np.zeros(len(first))
            np.maximum.at(one_observation, row_of, data.observation_weights[positions])
            removed = np.minimum(np.where(by_chance, one_observation, np.inf), weights)
            groups = np.where(by_chance, -1 - np.arange(len(first)), text_of)
            groups = np.unique(groups, return_inverse=True)[1]
            fold = group_folds(groups, labels, weights, n_folds)
            # Duplicating every text does not make its tokens surer.
            n_duplicates = max(float(np.median(removed)), 1.0)
        fold, sampled = np.unique(fold, return_inverse=True)[1], row_of[corpus.drawn]
        return cls(
            texts,
            values,
            labels[leading],
            np.bincount(document_of, weights) / n_duplicates,
            sparse.csr_array((removed / n_duplicates, (fold, document_of))).toarray(),
            data.scale * n_duplicates,
            document_of[sampled],
            fold[sampled],
        )


def _are_stock(labels: Ints, weights: Floats) -> Bools:
    """Mark the distinct rows that recur far more than their class's others do.

    Oversampling duplicates all of a class's rows about equally.
    """
    usual = ndimage.median(weights, labels, np.arange(labels.max() + 1))
    return np.asarray(weights > _STOCK * np.asarray(usual)[labels])


@dataclass(frozen=True)
class OutOfFoldLearners(PrecomputedLearners):
    """Base learners of one text ``feature``, scored in its documents' folds."""

    #: A text of no weight still has tokens for ``term_table`` and ``drift`` to show.
    #: And whether a model needs its encoder does not depend on the weights.
    is_always_kept: ClassVar[bool] = True

    feature: int
    #: (learners, sampled rows, classes): the out-of-fold scores, once `centred`.
    scores: Floats32
    #: (sampled rows,): the weights of any mean over them.
    row_weights: Floats

    def __len__(self) -> int:
        return len(self.scores)

    def precompute(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        return rounded(rows.margins(self.scores))

    def summed(self, weights: Floats) -> tuple[Floats32, float]:
        """Return the (sampled rows, classes) weighted sum, and its importance."""
        scores = np.tensordot(weights.astype(np.float32), self.scores, 1)
        return scores, float(np.average(np.ptp(scores, axis=1), 0, self.row_weights))


def centred(
    scores: Floats32, row_weights: Floats, is_known: Bools
) -> tuple[Floats32, Floats32]:
    """Centre (learners, rows, classes) scores on the known rows, and give the rest 0.

    Also return the (learners, classes) means that were taken away.
    """
    scores = scores - scores.mean(axis=2, keepdims=True)
    shares = row_weights * is_known
    means = (shares / max(shares.sum(), 1e-300)).astype(np.float32) @ scores
    return (scores - means[:, None]) * is_known[:, None], means
