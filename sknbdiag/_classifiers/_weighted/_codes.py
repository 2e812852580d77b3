"""From a column to fine levels, and from those to a few codes.

The encoder gives a number up to 256 levels. A table over two or three features cannot
afford that many, so each kind of term merges them into *codes*, numbered from 0 within
each feature: runs of neighbouring bins, or the commoner categories.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._columns._bin_edges import Splits, best_splits, edges_before, first_maxima
from ..._utils._typing import Bools, Floats, Floats32, Ints, Values
from ._cell_tables import TermLayout


def tail_edges(values: Floats, weights: Floats, n_bins: int) -> Floats:
    """Cut at the quantiles (1 - cos πt) / 2, for evenly spaced t; a `Strategy`.

    The bins grow finer toward both ends, so that a label set by a thin tail is learned.
    A value much heavier than a bin's share counts as one share, in a bin of its own.
    """
    weight, opens = weights.sum(axis=1), np.zeros(len(values) + 1, bool)
    share = weight.sum() / n_bins
    if weight.max() > share:
        for _ in range(8):  # capping the heavy values lowers the share, and so on
            share = np.minimum(weight, share).sum() / n_bins
        share = max(share, np.median(weight))
        heavy = np.flatnonzero(weight > 2 * share)
        heavy = heavy[np.argsort(-weight[heavy], kind="stable")[: (n_bins - 1) // 3]]
        weight[heavy], opens[heavy], opens[heavy + 1] = share, True, True
    running, n_left = np.cumsum(weight), n_bins - np.count_nonzero(opens[1:-1])
    quantiles = np.round((1 - np.cos(np.arange(1, n_left) * (np.pi / n_left))) / 2, 12)
    positions = np.searchsorted(running - weight / 2, quantiles * running[-1])
    opens[positions.clip(1, len(values) - 1)] = True
    return edges_before(values, np.flatnonzero(opens[1:-1]) + 1)


@dataclass(frozen=True)
class LevelCounts:
    """Features whose levels are numbered end to end, from (features + 1,) ``offsets``.

    ``counts`` is (levels, classes). The first ``n_bins[j]`` levels of feature ``j``
    are in order; its others are categories, or missing.
    """

    offsets: Ints
    n_bins: Ints
    counts: Floats

    @cached_property
    def sizes(self) -> Ints:
        """Each feature's number of levels."""
        return np.diff(self.offsets)

    @cached_property
    def feature_of(self) -> Ints:
        """Each level's feature."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def position(self) -> Ints:
        """Each level's number within its feature."""
        return np.arange(len(self.counts)) - self.offsets[self.feature_of]

    @cached_property
    def is_bin(self) -> Bools:
        """By level: whether it is one of a feature's ordered bins."""
        return self.position < self.n_bins[self.feature_of]

    @cached_property
    def totals(self) -> Floats:
        """Each level's weight over all classes."""
        return self.counts.sum(axis=1)

    @cached_property
    def varied(self) -> Ints:
        """The features of which training showed two levels or more."""
        return np.flatnonzero(self.by_feature(self.totals > 0) > 1)

    @property
    def graded(self) -> Ints:
        """The features with over two ordered bins, which can have a trend or a step."""
        return np.flatnonzero(self.n_bins > 2)

    def by_feature(self, values: Values) -> Floats:
        """Sum a value of each level over each feature."""
        return np.bincount(self.feature_of, values, len(self.sizes)).astype(float)

    def mask(self, features: Ints) -> Bools:
        """Return which levels belong to these features."""
        chosen = np.zeros(len(self.sizes), bool)
        chosen[features] = True
        return chosen[self.feature_of]

    def merged(self, code_of: Ints) -> "LevelCounts":
        """Add up the levels that have the same code within their feature."""
        # Not by reduceat, which misreads a feature that has no levels.
        sizes, n_bins = np.zeros((2, len(self.sizes)), int)
        ends = code_of.astype(int) + 1
        np.maximum.at(sizes, self.feature_of, ends)
        np.maximum.at(n_bins, self.feature_of, ends * self.is_bin)
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        index = code_of + offsets[self.feature_of]
        counts = [np.bincount(index, c, offsets[-1]) for c in self.counts.T]
        return LevelCounts(offsets, n_bins, np.stack(counts, axis=1))


@dataclass(frozen=True)
class Selection:
    """The ``features`` that get weights of their own, out of those in ``whole``.

    Within a fit they are numbered from 0, and so are their levels.
    """

    whole: LevelCounts
    features: Ints

    @cached_property
    def encoder_levels(self) -> Ints:
        """The encoder's number for each selected level."""
        return np.flatnonzero(self.whole.mask(self.features))

    @cached_property
    def levels(self) -> LevelCounts:
        whole, features = self.whole, self.features
        offsets = np.concatenate([[0], np.cumsum(whole.sizes[features])])
        counts = whole.counts[self.encoder_levels]
        return LevelCounts(offsets, whole.n_bins[features], counts)

    def by_encoder_level(self, values: Ints) -> Ints:
        """Spread a value of each selected level over all levels, with -1 elsewhere."""
        spread = np.full(len(self.whole.counts), -1, np.int32)
        spread[self.encoder_levels] = values
        return spread


@dataclass(frozen=True, eq=False)
class Resolution:
    """One way to merge the selected features' levels into codes.

    ``code_of`` is by selected level, ``merged`` holds the codes' counts, and ``codes``
    is the training rows as (features, rows), with -1 for no evidence.
    """

    selection: Selection
    code_of: Ints
    merged: LevelCounts
    codes: Ints

    def layout(self, terms: Ints) -> TermLayout:
        """Return the layout of a table for the (terms, order) features."""
        padded = np.full((len(terms), 3), -1)
        padded[:, : terms.shape[1]] = terms
        return TermLayout(self.merged.sizes, padded)

    def singles(
        self, features: Ints, counts: Floats, blur: float, power: int = 2
    ) -> tuple[TermLayout, Floats32]:
        """Return the layout of rising features, and their blurred (lines, m) counts.

        ``counts`` is (the encoder's levels, m).
        """
        selection, layout = self.selection, self.layout(features[:, None])
        by_level = replace(selection.levels, counts=counts[selection.encoder_levels])
        merged = by_level.merged(self.code_of)
        void_lines = layout.starts[:-1] - np.arange(len(layout))
        table = np.insert(merged.counts[merged.mask(features)], void_lines, 0, axis=0)
        return layout, self.blurred(layout, table, blur, power)

    def blurred(
        self, layout: TermLayout, table: Floats, blur: float, power: int = 2
    ) -> Floats32:
        """Return a (lines, m) table with each cell spread over neighbouring bins."""
        return layout.blurred(table, self.merged.n_bins, self.blur_weights(blur, power))

    def blur_weights(self, blur: float, power: int) -> Floats:
        """Return, as (features, distances), the share of a count that spreads so far.

        It is exp(-x ** power / power), where x is the distance in units of ``blur``
        times the feature's bins.
        """
        n_bins = np.maximum(self.merged.n_bins, 1)
        distance = np.arange(n_bins.max()) / (blur * n_bins[:, None])
        weights = np.exp(-np.minimum(distance**power / power, 30))
        return weights * (weights > 2e-3)  # a share of 0 ends the blur's loop


def even_codes(levels: LevelCounts, n_runs: int, n_categories: float = np.inf) -> Ints:
    """Return each level's code, with bins in up to ``n_runs`` of about equal weight."""
    feature_of, weight = levels.feature_of, levels.totals * levels.is_bin
    capped = weight
    for _ in range(6):  # a heavy bin counts as one run, and the rest share the others
        capped = np.minimum(weight, (levels.by_feature(capped) / n_runs)[feature_of])
    capped = capped / np.maximum(levels.by_feature(capped), 1e-300)[feature_of]
    # A bin joins the run in which its middle lies, within its own feature.
    running = np.cumsum(capped)
    middle = running - capped / 2 - (running - capped)[levels.offsets[feature_of]]
    run = np.minimum(np.floor(middle * n_runs + 1e-7), n_runs - 1)
    opens = (np.diff(run, prepend=-1) != 0) | (levels.n_bins <= n_runs)[feature_of]
    return numbered_codes(levels, opens, n_categories)


def class_cut_steps(levels: LevelCounts, n_steps: int) -> Floats:
    """Return for each level the step at which a cut is made below it, or infinity.

    Each step splits one run of each feature's bins: where that tells most about the
    class, or else, if chance could explain the gain, into the most even halves.
    """
    steps = np.where(levels.is_bin & (levels.position > 0), np.inf, 0)
    n_classes, feature_of = levels.counts.shape[1], levels.feature_of
    running = np.vstack([np.zeros(n_classes), np.cumsum(levels.counts, axis=0)])
    # The nats that the best of a feature's cuts gains on noise.
    chance = np.log(np.maximum(levels.n_bins, 1)) + n_classes / 2

    def merit(cuts: Splits) -> Floats:
        """Over 1 for a real gain, else under 1 by evenness; rounded, so ties tie."""
        nats = cuts.gain * np.log(2)
        smaller = np.minimum(
            cuts.below @ np.ones(n_classes), cuts.above @ np.ones(n_classes)
        )
        evenness = smaller / (1 + half)
        real = nats > chance[feature_of[cuts.position]]
        return np.round(np.where(real, 1 + nats, evenness), 7)

    half = levels.by_feature(levels.totals).max() / 2
    #: By level: the merit of a cut below it if that is its run's best, or else -1.
    offered = np.full(len(steps), -1.0)
    starts, stops = levels.offsets[:-1], levels.offsets[:-1] + levels.n_bins
    for step in range(1, n_steps + 1):
        cuts = best_splits(running, starts, stops, merit)
        offered[cuts.position] = merit(cuts)
        if not len(open_cuts := np.flatnonzero(offered >= 0)):
            break
        chosen = open_cuts[first_maxima(offered[open_cuts], feature_of[open_cuts])]
        steps[chosen], offered[chosen] = step, -1
        # Only the two halves of a split run need a new search.
        borders = np.append(np.flatnonzero(np.isfinite(steps)), len(steps))
        at = np.searchsorted(borders, chosen)
        starts = np.concatenate([borders[at - 1], chosen])
        stops = np.concatenate([chosen, borders[at + 1]])
    return steps


def numbered_codes(levels: LevelCounts, opens: Bools, n_categories: float) -> Ints:
    """Number the runs of bins that ``opens`` begins, then the commonest categories.

    The other categories share a code. Those that tie stay together, whatever they are
    called.
    """
    opens = opens | ~levels.is_bin | (levels.position == 0)
    running = np.cumsum(opens)
    codes = running - running[levels.offsets[levels.feature_of]]
    for j in np.flatnonzero(levels.sizes - levels.n_bins > n_categories):
        span = slice(*levels.offsets[j : j + 2])
        totals = levels.totals[span].astype(np.float32)
        common = totals > np.sort(totals)[-int(n_categories)]
        codes[span] = np.where(common, np.cumsum(common) - 1, common.sum())
    return codes
