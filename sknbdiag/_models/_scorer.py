"""What a count-based model supplies, and the naive score that each one builds on."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from .._base._typing import Floats
from .._encoding._blocks import Block
from .._numerics._measures import SHRINK, pair_ratio, smoothed
from ._additive import AdditiveModel, SingleCells, Term, normal_margins
from ._kernels import sum_levels
from ._multinomial import multinomial_term
from ._prior import ClassPrior, estimated_prior
from ._statistics import CountStatistics, PairStatistics
from ._terms import RowTerms


class Scorer(AdditiveModel):
    """The additive form of a count-based model, which starts from naive Bayes's tables.

    ``intercept`` is ln P(c), and ``singles`` is ln P(a|c). A model builds its other
    tables in ``__init__``, where it may read ``pairs`` but must not keep it, and
    overrides `log_scores`. Overriding `joint_terms` too explains it in more detail.

    A verdict builds a scorer for every fold. So the fields that only explanations read
    are not passed to the base class, but worked out on first use.
    """

    #: What a cell of the pair tables costs at the peak of a fit: bytes for each
    #: class, and bytes besides. None for a model with no pairs.
    pair_bytes: ClassVar[tuple[int, int] | None] = None
    #: Whether the model is undefined when only some levels have pair tables.
    needs_all_pairs: ClassVar[bool] = False
    #: How `explain` words what the score holds beyond naive Bayes's.
    remainder: ClassVar[str] = "the rest of the score"

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        self.statistics, counts = statistics, statistics.counts
        self.class_prior = ClassPrior.of(statistics.parameters, statistics.classes)
        self.offsets, self.intercept = counts.offsets, self.prior(counts.classes)
        self.scored = statistics.source >= 0
        by_feature = *statistics.smoothing.among(statistics.observed), statistics.k
        n_c, alpha, k = (v.repeat(np.diff(self.offsets), axis=-1) for v in by_feature)
        # Each level takes the line of its source, and no evidence a last line of 0.
        table = np.zeros((len(self.scored), statistics.n_classes))
        table[:-1] = np.log(self.likelihood(n_c, counts.singles, k, alpha)).T
        self.singles = table.take(statistics.source, axis=0)
        self.texts = {j: multinomial_term(statistics, j) for j in counts.tokens}

    @property
    def log_prior(self) -> Floats:
        return self.intercept

    @cached_property
    def interactions(self) -> list[Term]:  # type: ignore[override]
        return []

    @cached_property
    def cells(self) -> SingleCells:  # type: ignore[override]
        """A cell for each level, with its interval by the delta method."""
        statistics, feature_of = self.statistics, self.statistics.feature_of
        source = statistics.source[:-1]
        n_c, alpha = statistics.smoothing.among(statistics.observed[:, feature_of])
        n_a = statistics.counts.singles[:, source] + alpha
        n_c = n_c + alpha * statistics.k[feature_of]
        # A level that is no evidence has the value 0, and no error.
        variances = (1 / n_a - 1 / n_c).T * (source >= 0)[:, None]
        codes = np.arange(len(source)) - self.offsets[feature_of]
        return SingleCells(codes, statistics.totals[:-1], normal_margins(variances))

    def joint_terms(self, block: Block) -> list[RowTerms]:
        """Return one remainder, which is right for any score but names no feature."""
        rest = self.log_scores(block) - self.naive_scores(block)
        return [RowTerms.unowned("remainder", rest, self.remainder)]

    def single_importances(self) -> Floats:
        """Average over all the rows, so that one with no evidence counts as no move."""
        statistics = self.statistics
        moves = np.ptp(self.singles[:-1], axis=1) * statistics.totals[:-1]
        return statistics.by_feature(moves[None])[0] / statistics.counts.classes.sum()

    def joint_importances(self) -> dict[tuple[int, ...], float]:
        """Return the importance of each feature's pair whose δ_s moves scores most.

        Which pairs enter a score, and how, depends on the row. These stand for them.
        """
        if self.pair_bytes is None:
            return {}
        statistics, layout = self.statistics, self.statistics.layout
        moves = np.zeros(len(layout.pairs[0]))
        for band, cells in PairStatistics(statistics).bands():
            n_c, alpha = statistics.smoothing.among(cells.n_c)
            pull = statistics.smoothing.units_of(n_c)
            errors = np.log(pair_ratio(n_c, *cells[1:], alpha, SHRINK, pull))
            band.add_to(moves, np.ptp(errors, axis=0) * cells.n_ab.sum(axis=0))
        square = np.zeros((len(layout.features),) * 2)
        square[layout.pairs] = moves / statistics.counts.classes.sum()
        return {
            tuple(sorted(layout.features[[i, row.argmax()]].tolist())): float(row.max())
            for i, row in enumerate(square + square.T)
            if row.any()
        }

    def block_width(self) -> int:
        paired = len(self.statistics.layout.features) if self.pair_bytes else 0
        return max(paired, self.statistics.n_classes)

    def terms_per_row(self) -> int:
        # Each feature has its own term, and at most one that joins it to others.
        return 2 * len(self.offsets)

    def prior(self, class_counts: Floats) -> Floats:
        """Return the (classes,) ln P(c)."""
        return np.log(self.class_prior.probabilities(class_counts))

    def prior_shift(self, class_counts: Floats) -> Floats:
        """Return the log of the given prior over the estimated one."""
        given = self.class_prior.probabilities(class_counts)
        return np.log(given) - np.log(estimated_prior(class_counts))

    def likelihood(self, n_c: Floats, n_a: Floats, k: Floats, alpha: Floats) -> Floats:
        """Return P(a|c) in a feature of ``k`` levels, from counts that broadcast."""
        return smoothed(n_a, n_c, alpha, alpha * k)

    def naive_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) ln P(c) + Σ ln P(a|c), with any texts' tokens."""
        return sum_levels(block, self.singles) + (
            self.log_prior + self.text_scores(block)
        )
