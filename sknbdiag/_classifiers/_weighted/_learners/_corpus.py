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
    """The distinct rows of a corpus, in a canonical order and split into folds.

    ``token_values`` is (rows, tokens), normalized for each text's length. The other
    arrays are (rows,). When a row's ``fold`` is held out, the row loses the weight that
    is ``removed``, which is usually all of it. A weight of 1 here is ``scale`` in the
    user's weights.
    """

    texts: Texts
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
            return cls(
                texts, values, labels, weights, weights, fold, data.scale
            ), document_of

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
            texts, values, labels, *scaled, fold, data.scale * n_duplicates
        ), document_of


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
