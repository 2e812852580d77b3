"""The scores of the two generalized naive Bayes classifiers."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from .._encoding._block import Block
from .._typing import Array
from ._evidence import Evidence
from ._kernels import sum_dense
from ._left_out import LeftOut
from ._matching import match_keys, match_ranked, rank_keys, tie_sizes
from ._scorer import Scorer
from ._terms import Terms


class Ranking(NamedTuple):
    """The value pairs that qualify for some ``classes``, best first."""

    classes: slice
    first: Array
    second: Array
    #: δ_s by rank and class, with a last row of 0 for rank -1.
    corrections: Array


class Choice(NamedTuple):
    """The pairs that rows took: one line for each row, class and pair."""

    rows: Array
    classes: Array
    levels: Array
    slots: tuple[Array, Array]
    corrections: Array


class GNBScorer(Scorer):
    """The naive score, plus δ_s of the pairs that each row's values choose."""

    pair_bytes = (48, 48)
    symmetric: ClassVar[bool]

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self.threshold = evidence.settings["min_epsilon"]
        groups = [slice(c, c + 1) for c in range(evidence.n_classes)]
        if self.symmetric:
            groups = [slice(0, evidence.n_classes)]
        self.rankings = [self._rank(classes) for classes in groups]

    def single_smoothing(self) -> str:
        return "paper" if self.evidence.settings["smoothing"] == "paper" else "laplace"

    def _rank(self, classes: slice) -> Ranking:
        strength, ratios = (table[classes] for table in self.evidence.measures)
        strength = strength.max(axis=0)
        cells = np.flatnonzero(strength > np.float32(min(self.threshold, 3e38)))
        ratios = ratios.take(cells, axis=1)
        keys = rank_keys(strength[cells], tie_sizes(ratios).max(axis=0), self.threshold)
        order = np.argsort(~keys, kind="stable")
        first, second = (
            s[order].astype("i4") for s in self.evidence.layout.slots_of(cells)
        )
        corrections = np.zeros((len(cells) + 1, len(ratios)))
        np.log(ratios.T[order], out=corrections[:-1])
        return Ranking(classes, first, second, corrections)

    def _matches(self, slots: Array) -> Iterator[tuple[Ranking, Array]]:
        n_slots = self.evidence.layout.n_slots
        for ranking in self.rankings:
            yield ranking, match_ranked(slots, ranking.first, ranking.second, n_slots)

    def corrections(self, block: Block) -> Array:
        """Return the (rows, classes) sums of δ_s."""
        matches = self._matches(self.evidence.slots(block))
        return np.hstack([sum_dense(taken, r.corrections) for r, taken in matches])

    def correction_terms(self, block: Block) -> Array:
        """Return δ_s by row, pair taken and class, padded with 0."""
        matches = self._matches(self.evidence.slots(block))
        return np.dstack([r.corrections.take(taken, axis=0) for r, taken in matches])

    def left_out_correction_terms(self, rows: LeftOut) -> Array:
        """Return `correction_terms` as a fit without each row would choose them."""
        cells, _ = rows.pairs
        strength, own_ratios = rows.measures
        sizes = rows.sizes
        if self.symmetric:
            at = rows.y[:, None].astype(int) * self._rivals[0].shape[1] + cells
            # Cell -1 lands on the neutral last cell of the class before.
            strength = np.maximum(strength, self._rivals[0].take(at))
            sizes = np.maximum(sizes, self._rivals[1].take(at))
        taken = match_keys(
            rank_keys(strength, sizes, self.threshold), rows.slots.shape[1]
        )
        if self.symmetric:
            chosen = np.where(taken < 0, -1, np.take_along_axis(cells, taken, axis=1))
            terms = np.log(self.evidence.measures[1].T[chosen])
        else:
            terms = self.correction_terms(rows.block)
        own = np.log(np.take_along_axis(own_ratios, taken, axis=1)) * (taken >= 0)
        terms[rows.own[0], :, rows.y] = own
        return terms

    @cached_property
    def _rivals(self) -> tuple[Array, Array]:
        """By class and cell, the other classes' largest abs(ε) and tie-break."""
        strength, ratios = self.evidence.measures
        return _largest_other(strength), _largest_other(tie_sizes(ratios))

    def release(self) -> None:
        """Free what only leave-one-out needs."""
        vars(self).pop("_rivals", None)
        self.evidence.release()

    def log_scores(self, block: Block) -> Array:
        return self.naive_scores(block) + self.corrections(block)

    def left_out_scores(self, rows: LeftOut) -> Array:
        corrections = self.left_out_correction_terms(rows).sum(axis=1)
        return self.left_out_naive_scores(rows) + corrections

    def choices(self, block: Block) -> Iterator[Choice]:
        layout = self.evidence.layout
        levels = block.dense(layout.features)
        for ranking, taken in self._matches(self.evidence.slots(block)):
            rows, ranks = np.nonzero(taken >= 0)[0], taken[taken >= 0]
            slots = ranking.first[ranks].astype(int), ranking.second[ranks].astype(int)
            pairs = np.stack(
                [levels[rows, layout.position_of[s]] for s in slots], axis=1
            )
            classes = range(self.evidence.n_classes)[ranking.classes]
            for c, values in zip(classes, ranking.corrections[ranks].T, strict=True):
                yield Choice(rows, np.full(len(rows), c), pairs, slots, values)

    def terms(self, block: Block) -> Iterator[Terms]:
        yield from super().terms(block)
        for rows, classes, levels, _, values in self.choices(block):
            yield Terms("interaction", "{} and {}", rows, classes, levels, values)


class SymmetricScorer(GNBScorer):
    symmetric = True


class AsymmetricScorer(GNBScorer):
    symmetric = False


def _largest_other(values: Array) -> Array:
    """Return, for each row of non-negative values, the maximum of all other rows."""
    others = np.zeros_like(values)
    for order in range(len(values)), range(len(values))[::-1]:
        running = np.zeros_like(values[0])
        for c in order:
            np.maximum(others[c], running, out=others[c])
            np.maximum(running, values[c], out=running)
    return others
