"""Each row's naive posterior, and the corrections that its dependent pairs make to it.

The cross-validation records these for the plots, and ``transform`` returns them.
"""

from typing import NamedTuple

import numpy as np

from ..._classifiers._gnb import PairCorrections
from ..._columns._blocks import Block, assemble_rows
from ..._columns._encoder import Encoder
from ..._counts._sampling import Sample
from ..._utils._measures import cancellation
from ..._utils._parallel import thread_map
from ..._utils._softmax import log_softmax
from ..._utils._typing import Floats, Ints
from ..cross_validation._folds import Fold

SUMMARIES = ("score_error", "abs_score_error", "cancellation", "flipped")


def compared_classes(scores: Floats) -> tuple[Ints, Ints]:
    """Return C and C̄ for each row of (rows, classes) naive scores.

    They are the second and first class of two, and otherwise the row's best two.
    """
    if scores.shape[1] <= 2:
        return np.full(len(scores), scores.shape[1] - 1), np.zeros(len(scores), int)
    best, rest = scores.argmax(axis=1), scores.copy()
    rest[np.arange(len(rest)), best] = -np.inf
    return best, rest.argmax(axis=1)


class RowErrors(NamedTuple):
    """The (rows, classes) naive log scores, and δ_s as (rows, pairs taken, classes)."""

    naive: Floats
    terms: Floats

    @classmethod
    def of(cls, scorer: PairCorrections, block: Block) -> "RowErrors":
        return cls(scorer.naive.log_scores(block), scorer.correction_terms(block))

    @classmethod
    def totals_of(cls, scorer: PairCorrections, fold: Fold) -> Floats:
        """Return the `totals` of a fold's rows, as (rows, 3)."""
        table, encode, statistics = fold.table, fold.encode, scorer.statistics
        return assemble_rows(
            lambda rows: np.column_stack(cls.of(scorer, encode(rows)).totals()),
            table.blocks(
                max(scorer.width, scorer.statistics.n_classes) * statistics.n_classes
            ),
            statistics.parameters.n_jobs,
        )

    def totals(self) -> tuple[Floats, Floats, Floats]:
        """Return S_NB (equation 2.4), ΔS_total (3.14) and |ΔS_total| (section 8.1)."""
        rows = np.arange(len(self.naive))
        first, second = compared_classes(self.naive)
        ours, theirs = self.terms[rows, :, first], self.terms[rows, :, second]
        absolute = (np.abs(ours) + np.abs(theirs)).sum(axis=1) * (first != second)
        score = self.naive[rows, first] - self.naive[rows, second]
        return score, (ours - theirs).sum(axis=1), absolute

    def columns(self) -> Floats:
        """Return the log posteriors, the corrections, and then `SUMMARIES`."""
        _, signed, absolute = self.totals()
        corrections = self.terms.sum(axis=1)
        flipped = self.naive.argmax(axis=1) != (self.naive + corrections).argmax(axis=1)
        summaries = signed, absolute, cancellation(signed, absolute), flipped
        return np.column_stack([log_softmax(self.naive), corrections, *summaries])


def mean_score_error(
    gnb: PairCorrections, encoder: Encoder, rows: Sample, n_jobs: int | None
) -> float:
    """Return the mean of abs(ΔS_total). As in the paper, rows stay in the counts."""
    encode = encoder.bind(rows.table)

    def visit(chunk: slice) -> tuple[float, float]:
        block, weights = encode(chunk), rows.population_weights(chunk)
        errors = RowErrors(gnb.naive.log_scores(block), gnb.corrections(block)[:, None])
        return (np.abs(errors.totals()[1]) * weights).sum(), weights.sum()

    parts = thread_map(
        visit, rows.table.blocks(max(gnb.width, gnb.statistics.n_classes)), n_jobs
    )
    total, weight = np.sum(list(parts), axis=0)
    return float(total / weight)
