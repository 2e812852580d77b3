"""What a count-based model supplies, and the naive score that each one builds on."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from .._base._typing import Floats, Ints
from .._encoding._blocks import Block
from .._numerics._measures import SHRINK, SMOOTHINGS, pair_ratio, single_probability
from ._additive import AdditiveModel, SingleCells, normal_margins
from ._kernels import sum_levels
from ._left_out import LeftOutRows, Removal
from ._prior import ClassPrior, estimated_prior
from ._statistics import CountStatistics, PairStatistics
from ._terms import Importances, Lookups, ScoreTerms, dense_terms, row_terms


class Scorer(ABC):
    """Tables made from counts, and the log scores that they give. Immutable.

    A model builds its tables in ``__init__``, where it may read ``pairs`` but must not
    keep it. ``singles`` is the (levels + 1, classes) table of ln P(a|c), and
    ``log_prior`` is (classes,).
    """

    #: What a cell of the pair tables costs at the peak of a fit: bytes for each
    #: class, and bytes besides. None for a model with no pairs.
    pair_bytes: ClassVar[tuple[int, int] | None] = None
    #: Whether the model is undefined when only some levels have pair tables.
    needs_all_pairs: ClassVar[bool] = False
    #: What widens a cross-validated interval. Rows are scored by fits on each other,
    #: which for a smooth model doubles the variance that independent rows would give.
    instability: ClassVar[float] = 1.45

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        self.statistics, counts = statistics, statistics.counts
        self.class_prior = ClassPrior.of(statistics.parameters, statistics.classes)
        self.log_prior = self.prior(counts.classes)
        feature_of = statistics.feature_of
        n_c, k = statistics.observed[:, feature_of], statistics.k[feature_of]
        self.singles = statistics.level_table(
            np.log(self.single(n_c, counts.singles, k))
        )

    @abstractmethod
    def log_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) joint log scores."""

    @abstractmethod
    def left_out_scores(self, rows: LeftOutRows) -> Floats:
        """Return the log scores that a fit without each row would give that row."""

    @abstractmethod
    def terms(self, block: Block) -> Iterator[ScoreTerms]:
        """Yield terms that sum to `log_scores`."""

    def after(self, removal: Removal) -> Self | None:
        """Return a model whose `log_scores` of those rows are their `left_out_scores`.

        It is only a shortcut, so a model may have none.
        """
        return None

    def naive_after(self, removal: Removal) -> Self:
        """Return a copy whose `naive_scores` are those of the rows when left out."""
        other, statistics, c = copy.copy(self), removal.statistics, removal.label
        counts, feature_of = statistics.counts, statistics.feature_of
        n_c, n_a = statistics.observed[c, feature_of], counts.singles[c]
        own = self.single(
            removal.less(n_c), removal.less(n_a), statistics.k[feature_of]
        )
        is_own = np.arange(statistics.n_classes) == c
        singles = np.where(is_own, np.log(own)[:, None], self.singles[:-1])
        other.statistics, other.singles = statistics, statistics.level_table(singles.T)
        other.log_prior = self.prior(counts.classes - removal.removed * is_own)
        return other

    def lookups(self, block: Block) -> Iterator[Lookups]:
        """Yield the terms but the prior, for ``contributions``. These are the naive."""
        yield Lookups(block.dense(), self.singles, self._owners)

    @cached_property
    def _owners(self) -> Ints:
        return np.append(self.statistics.feature_of, -1).astype(np.int32)[:, None]

    def importances(self) -> Importances:
        """Return those of the naive terms, and of any strongest pairs."""
        statistics = self.statistics
        moves = np.ptp(self.singles[:-1], axis=1) * statistics.totals[:-1]
        singles = (
            statistics.by_feature(moves[None])[0] / statistics.counts.classes.sum()
        )
        return Importances(singles, self.strongest_pairs() if self.pair_bytes else {})

    def strongest_pairs(self) -> dict[tuple[int, ...], float]:
        """Return the importance of each feature's pair whose δ_s moves scores most.

        Which pairs enter a score, and how, depends on the row. These stand for them.
        """
        statistics, layout = self.statistics, self.statistics.layout
        moves = np.zeros(len(layout.pairs[0]))
        for _, a, b, cells in PairStatistics(statistics).chunks():
            errors = np.log(pair_ratio(*cells, statistics.alpha, SHRINK))
            by_cell = np.ptp(errors, axis=0) * cells.n_ab.sum(axis=0)
            np.add.at(moves, layout.pair_at(a, b), by_cell)
        square = np.zeros((len(layout.features),) * 2)
        square[layout.pairs] = moves / statistics.counts.classes.sum()
        return {
            tuple(sorted(layout.features[[i, row.argmax()]].tolist())): float(row.max())
            for i, row in enumerate(square + square.T)
            if row.any()
        }

    def naive_form(self) -> AdditiveModel:
        """Return the naive score as tables, with intervals by the delta method."""
        statistics = self.statistics
        offsets, feature_of = statistics.counts.offsets, statistics.feature_of
        source, alpha = statistics.source[:-1], statistics.alpha
        n_a = statistics.counts.singles[:, source] + alpha
        n_c = (statistics.observed + alpha * statistics.k)[:, feature_of]
        # A level that is no evidence has the value 0, and no error.
        variances = (1 / n_a - 1 / n_c).T * (source >= 0)[:, None]
        codes = np.arange(len(source)) - offsets[feature_of]
        cells = SingleCells(codes, statistics.totals[:-1], normal_margins(variances))
        scored = statistics.source >= 0
        return AdditiveModel(
            offsets, self.log_prior, self.singles, scored, [], None, cells
        )

    def block_width(self) -> int:
        """Return how many values `log_scores` holds for each row."""
        paired = len(self.statistics.layout.features) if self.pair_bytes else 0
        return max(paired, self.statistics.n_classes)

    def prior(self, class_counts: Floats) -> Floats:
        """Return ln P(c), with classes on the last axis."""
        return np.log(self.class_prior.probabilities(class_counts))

    def prior_shift(self, class_counts: Floats) -> Floats:
        """Return the log of the given prior over the estimated one."""
        return Scorer.prior(self, class_counts) - np.log(estimated_prior(class_counts))

    def single_smoothing(self) -> str:
        """Name the formula of `single`. Models of one formula share left-out work."""
        return "laplace"

    def single(self, n_c: Floats, n_a: Floats, k: Floats) -> Floats:
        """Return P(a|c), from counts that broadcast."""
        code = SMOOTHINGS.index(self.single_smoothing())
        return single_probability(n_c, n_a, k, self.statistics.alpha, code)

    def naive_scores(self, block: Block) -> Floats:
        """Return the (rows, classes) ln P(c) + Σ ln P(a|c)."""
        return sum_levels(block, self.singles) + self.log_prior

    def own_singles(self, rows: LeftOutRows) -> Floats:
        """Return the own class's left-out ln P(a|c), as (rows, features)."""
        if (smoothing := self.single_smoothing()) not in rows.log_singles:
            singles = self.single(*rows.singles, self.statistics.k)
            rows.log_singles[smoothing] = np.log(singles) * (rows.levels >= 0)
        return rows.log_singles[smoothing]

    def left_out_naive_scores(self, rows: LeftOutRows) -> Floats:
        """Return `naive_scores` as a fit without each row would give them."""
        if (
            key := (self.single_smoothing(), type(self).prior)
        ) not in rows.naive_scores:
            scores = sum_levels(rows.block, self.singles)
            scores[rows.own] = self.own_singles(rows).sum(axis=1)
            rows.naive_scores[key] = scores + self.prior(rows.class_counts)
        return rows.naive_scores[key].copy()

    def naive_terms(self, block: Block) -> Iterator[ScoreTerms]:
        """Yield terms that sum to `naive_scores`."""
        yield row_terms("prior", np.tile(self.log_prior, (len(block), 1)), "prior")
        levels = self.scored_levels(block)
        yield dense_terms("feature", levels[..., None], self.singles[levels])

    def scored_levels(self, block: Block, features: Ints | None = None) -> Ints:
        """Return the (rows, features) levels, with -1 for each that is no evidence."""
        levels = block.dense(features)
        return np.where(self.statistics.source[levels] < 0, -1, levels)
