"""Naive Bayes's score, which every count-based model extends."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from .._encoding._block import Block
from .._measures import SMOOTHINGS, single_probability
from .._typing import Array
from ._evidence import Evidence
from ._kernels import sum_levels
from ._left_out import LeftOut
from ._prior import estimated_prior, given_prior
from ._terms import Terms, dense_terms, row_terms


class Scorer:
    """Tables made from `Evidence`, and the log scores that they give. Immutable."""

    #: What a cell of the pair tables costs at the peak of a fit: bytes for each
    #: class, and bytes besides. None for a model with no pairs.
    pair_bytes: ClassVar[tuple[int, int] | None] = None
    #: Whether the model is still itself when only some levels have pair tables.
    degrades: ClassVar[bool] = True

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.given = given_prior(evidence.settings["class_prior"], evidence.n_classes)
        self.log_prior = self.prior(evidence.counts.classes)
        feature_of = evidence.feature_of
        singles = self.single(
            evidence.observed[:, feature_of],
            evidence.counts.singles,
            evidence.k[feature_of],
        )
        self.singles = evidence.level_table(np.log(singles))

    def prior(self, class_counts: Array) -> Array:
        """Return ln P(c), with classes on the last axis."""
        if self.given is None:
            return np.log(estimated_prior(class_counts))
        return np.log(np.broadcast_to(self.given, class_counts.shape))

    def prior_shift(self, class_counts: Array) -> Array:
        """Return the log of the given prior over the estimated one."""
        return Scorer.prior(self, class_counts) - np.log(estimated_prior(class_counts))

    def single_smoothing(self) -> str:
        """Name the formula of `single`."""
        return "laplace"

    def single(self, n_c: Array, n_a: Array, k: Array) -> Array:
        """Return P(a|c)."""
        code = SMOOTHINGS.index(self.single_smoothing())
        return single_probability(n_c, n_a, k, self.evidence.alpha, code)

    def block_width(self) -> int:
        """Return how many values `log_scores` holds for each row."""
        paired = len(self.evidence.layout.features) if self.pair_bytes else 0
        return max(paired, self.evidence.n_classes)

    def naive_scores(self, block: Block) -> Array:
        return sum_levels(block, self.singles) + self.log_prior

    def log_scores(self, block: Block) -> Array:
        """Return the (rows, classes) joint log scores."""
        return self.naive_scores(block)

    def own_singles(self, rows: LeftOut) -> Array:
        """Return the own class's left-out ln P(a|c), by row and feature."""
        if (smoothing := self.single_smoothing()) not in rows.log_singles:
            singles = self.single(*rows.singles, self.evidence.k)
            rows.log_singles[smoothing] = np.log(singles) * (rows.levels >= 0)
        return rows.log_singles[smoothing]

    def left_out_naive_scores(self, rows: LeftOut) -> Array:
        scores = sum_levels(rows.block, self.singles)
        scores[rows.own] = self.own_singles(rows).sum(axis=1)
        return scores + self.prior(rows.class_counts)

    def left_out_scores(self, rows: LeftOut) -> Array:
        """Return the log scores that a fit without each row would give it."""
        return self.left_out_naive_scores(rows)

    def terms(self, block: Block) -> Iterator[Terms]:
        """Yield terms that sum to `log_scores`."""
        yield row_terms("prior", np.tile(self.log_prior, (len(block), 1)), "prior")
        levels = self.scored_levels(block)
        yield dense_terms("feature", levels[..., None], self.singles[levels])

    def scored_levels(self, block: Block, features: Array | None = None) -> Array:
        """Return the rows' levels, with -1 for each that is no evidence."""
        levels = block.dense(features)
        return np.where(self.evidence.source[levels] < 0, -1, levels)
