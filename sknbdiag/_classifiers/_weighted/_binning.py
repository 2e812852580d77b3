"""Binning: from a column's values to levels, and from levels to a few coarse bins.

The encoder gives a number up to 256 levels, at the edges that `tail_edges` chooses. A
table over two or three features cannot afford that many, so each kind of base learner
merges them into *coarse bins*, numbered from 0 within each feature. A coarse bin is a
range of neighbouring bins, one common category, or all the rare categories.

For example, ``coarse_bin_of = [0, 0, 1, 1, 2]`` halves a number's four bins, and keeps
its missing level apart.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..._columns._bin_edges import Splits, best_splits, edges_before, first_maxima
from ..._utils._typing import Bools, Floats, Floats32, Ints, Values
from ._histograms import TableLayout


def tail_edges(values: Floats, weights: Floats, n_bins: int) -> Floats:
    """Return bin edges that lie closer together toward both ends of a column.

    This is the `Strategy` behind ``binning="quantile"``. ``values`` is the sorted
    distinct values, and ``weights`` is (values, classes). The edges are the quantiles
    (1 - cos πt) / 2 for evenly spaced t, so a label that is set by a thin tail can be
    learned. A value much heavier than a bin's share, such as a common 0, gets a bin of
    its own and counts as only one share.
    """
    weight, starts_bin = weights.sum(axis=1), np.zeros(len(values) + 1, bool)
    share = weight.sum() / n_bins
    if weight.max() > share:
        for _ in range(8):  # capping the heavy values lowers the share, and so on
            share = np.minimum(weight, share).sum() / n_bins
        share = max(share, np.median(weight))
        heavy = np.flatnonzero(weight > 2 * share)
        heavy = heavy[np.argsort(-weight[heavy], kind="stable")[: (n_bins - 1) // 3]]
        weight[heavy], starts_bin[heavy], starts_bin[heavy + 1] = share, True, True
    running, n_left = np.cumsum(weight), n_bins - np.count_nonzero(starts_bin[1:-1])
    quantiles = np.round((1 - np.cos(np.arange(1, n_left) * (np.pi / n_left))) / 2, 12)
    positions = np.searchsorted(running - weight / 2, quantiles * running[-1])
    starts_bin[positions.clip(1, len(values) - 1)] = True
    return edges_before(values, np.flatnonzero(starts_bin[1:-1]) + 1)


@dataclass(frozen=True)
class LevelCounts:
    """The class counts of the levels of several features.

    The levels are numbered end to end, so feature ``j`` owns those from ``offsets[j]``
    up to ``offsets[j + 1]``. Its first ``n_bins[j]`` are ordered bins, and its others
    are categories or the missing level. ``counts`` is (levels, classes). The bins of
    the features in ``unmerged`` are the user's own, so each stays a cell of the main
    effect.
    """

    offsets: Ints
    n_bins: Ints
    counts: Floats
    unmerged: Ints = field(default_factory=lambda: np.zeros(0, int))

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
    def with_many_bins(self) -> Ints:
        """The features with over two ordered bins, whose effect can have a shape."""
        return np.flatnonzero(self.n_bins > 2)

    def by_feature(self, values: Values) -> Floats:
        """Sum a value of each level over each feature."""
        return np.bincount(self.feature_of, values, len(self.sizes)).astype(float)

    def mask(self, features: Ints) -> Bools:
        """Return which levels belong to these features."""
        chosen = np.zeros(len(self.sizes), bool)
        chosen[features] = True
        return chosen[self.feature_of]

    def merged(self, coarse_bin_of: Ints) -> "LevelCounts":
        """Return the coarse bins' counts, given the (levels,) ``coarse_bin_of``."""
        # This avoids reduceat, which misreads a feature that has no levels.
        sizes, n_bins = np.zeros((2, len(self.sizes)), int)
        ends = coarse_bin_of.astype(int) + 1
        np.maximum.at(sizes, self.feature_of, ends)
        np.maximum.at(n_bins, self.feature_of, ends * self.is_bin)
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        index = coarse_bin_of + offsets[self.feature_of]
        counts = [np.bincount(index, c, offsets[-1]) for c in self.counts.T]
        return LevelCounts(offsets, n_bins, np.stack(counts, axis=1))


@dataclass(frozen=True)
class SelectedFeatures:
    """The ``features`` that get weights of their own, out of those in ``all_levels``.

    Only a wide table has varied features that are not selected. ``features`` holds the
    encoder's positions. Everywhere else in stacking and boosting, the selected features
    are numbered from 0, and so are their levels.
    """

    all_levels: LevelCounts
    features: Ints

    @cached_property
    def encoder_levels(self) -> Ints:
        """The encoder's number for each selected level."""
        return np.flatnonzero(self.all_levels.mask(self.features))

    @cached_property
    def levels(self) -> LevelCounts:
        """The counts of the selected features alone."""
        all_levels, features = self.all_levels, self.features
        offsets = np.concatenate([[0], np.cumsum(all_levels.sizes[features])])
        counts = all_levels.counts[self.encoder_levels]
        return LevelCounts(offsets, all_levels.n_bins[features], counts)

    def by_encoder_level(self, values: Ints) -> Ints:
        """Spread a value of each selected level over all levels, with -1 elsewhere."""
        spread = np.full(len(self.all_levels.counts), -1, np.int32)
        spread[self.encoder_levels] = values
        return spread


@dataclass(frozen=True, eq=False)
class CoarseBinning:
    """One way to merge the selected features' levels into coarse bins.

    ``coarse_bin_of`` is (selected levels,), and ``merged`` holds the counts of the
    coarse bins. ``coarse_bins`` is (features, rows): the training rows in this binning,
    with -1 for an unknown value.
    """

    selection: SelectedFeatures
    coarse_bin_of: Ints
    merged: LevelCounts
    coarse_bins: Ints

    def layout(self, features: Ints) -> TableLayout:
        """Return the layout of tables over the (tables, order) ``features``."""
        padded = np.full((len(features), 3), -1)
        padded[:, : features.shape[1]] = features
        return TableLayout(self.merged.sizes, padded)

    def marginal_counts(
        self, features: Ints, counts: Floats, bandwidth: float, power: int = 2
    ) -> tuple[TableLayout, Floats32]:
        """Return a table for each feature: the layout, and smoothed (cells, m) counts.

        ``counts`` is (the encoder's levels, m), so no row has to be read again.
        """
        selection, layout = self.selection, self.layout(features[:, None])
        by_level = replace(selection.levels, counts=counts[selection.encoder_levels])
        merged = by_level.merged(self.coarse_bin_of)
        unknown_cells = layout.starts[:-1] - np.arange(len(layout))
        sums = np.insert(merged.counts[merged.mask(features)], unknown_cells, 0, axis=0)
        return layout, self.kernel_smoothed(layout, sums, bandwidth, power)

    def kernel_smoothed(
        self, layout: TableLayout, sums: Floats, bandwidth: float, power: int = 2
    ) -> Floats32:
        """Return (cells, m) ``sums`` after each has borrowed from its neighbours."""
        weights = self.kernel_weights(bandwidth, power)
        return layout.kernel_smoothed(sums, self.merged.n_bins, weights)

    def kernel_weights(self, bandwidth: float, power: int) -> Floats:
        """Return the share that a cell borrows at each distance: (features, distances).

        It is exp(-x ** power / power), where x is the distance in units of
        ``bandwidth`` times the feature's coarse bins. So a ``power`` of 2 gives a
        Gaussian kernel, and 1 an exponential one.
        """
        n_bins = np.maximum(self.merged.n_bins, 1)
        distance = np.arange(n_bins.max()) / (bandwidth * n_bins[:, None])
        weights = np.exp(-np.minimum(distance**power / power, 30))
        return weights * (weights > 2e-3)  # The smoothing loop stops at the first 0.


def equal_frequency_bins(
    levels: LevelCounts, max_bins: int, max_categories: float = np.inf
) -> Ints:
    """Return each level's coarse bin, where a number's have about equal weight."""
    feature_of, weight = levels.feature_of, levels.totals * levels.is_bin
    capped = weight
    # A heavy bin counts as one coarse bin, and the other bins share the rest.
    for _ in range(6):
        capped = np.minimum(weight, (levels.by_feature(capped) / max_bins)[feature_of])
    capped = capped / np.maximum(levels.by_feature(capped), 1e-300)[feature_of]
    # A bin joins the coarse bin in which its middle lies, within its own feature.
    running = np.cumsum(capped)
    middle = running - capped / 2 - (running - capped)[levels.offsets[feature_of]]
    coarse_bin = np.minimum(np.floor(middle * max_bins + 1e-7), max_bins - 1)
    starts_bin = np.diff(coarse_bin, prepend=-1) != 0
    starts_bin |= (levels.n_bins <= max_bins)[feature_of]  # Few bins stay as they are.
    return number_coarse_bins(levels, starts_bin, max_categories)


def supervised_split_steps(levels: LevelCounts, n_steps: int) -> Floats:
    """Split each number's bins greedily, as a tree on that feature alone would.

    Each step splits one coarse bin of each feature, where that tells most about the
    class. If chance could explain the gain, it makes the most even halves instead.

    The result is (levels,): the step that puts a bin edge below each level, or else
    infinity. So ``steps < k`` marks the starts of k coarse bins, for any small k.
    """
    steps = np.where(levels.is_bin & (levels.position > 0), np.inf, 0)
    n_classes, feature_of = levels.counts.shape[1], levels.feature_of
    running = np.vstack([np.zeros(n_classes), np.cumsum(levels.counts, axis=0)])
    # The nats that the best of a feature's splits gains on noise.
    chance = np.log(np.maximum(levels.n_bins, 1)) + n_classes / 2

    def merit(splits: Splits) -> Floats:
        """Score a real gain above 1, and any other split below 1 by its evenness.

        The score is rounded, so that rounding errors cannot break a tie.
        """
        nats = splits.gain * np.log(2)
        smaller = np.minimum(
            splits.below @ np.ones(n_classes), splits.above @ np.ones(n_classes)
        )
        evenness = smaller / (1 + half)
        real = nats > chance[feature_of[splits.position]]
        return np.round(np.where(real, 1 + nats, evenness), 7)

    half = levels.by_feature(levels.totals).max() / 2
    # By level: the merit of a split below it, if that is its coarse bin's best, or -1.
    merits = np.full(len(steps), -1.0)
    starts, stops = levels.offsets[:-1], levels.offsets[:-1] + levels.n_bins
    for step in range(1, n_steps + 1):
        splits = best_splits(running, starts, stops, merit)
        merits[splits.position] = merit(splits)
        if not len(candidates := np.flatnonzero(merits >= 0)):
            break
        chosen = candidates[first_maxima(merits[candidates], feature_of[candidates])]
        steps[chosen], merits[chosen] = step, -1
        # Only the two halves of a split bin need a new search.
        edges = np.append(np.flatnonzero(np.isfinite(steps)), len(steps))
        at = np.searchsorted(edges, chosen)
        starts = np.concatenate([edges[at - 1], chosen])
        stops = np.concatenate([chosen, edges[at + 1]])
    return steps


def number_coarse_bins(
    levels: LevelCounts, starts_bin: Bools, max_categories: float
) -> Ints:
    """Return each level's coarse bin, given the (levels,) marks of where one starts.

    Each category has a coarse bin of its own, unless there are over ``max_categories``.
    Then the rarer ones share one. Categories of equal count are treated alike, so that
    their names cannot change the fit.
    """
    starts_bin = starts_bin | ~levels.is_bin | (levels.position == 0)
    running = np.cumsum(starts_bin)
    coarse_bins = running - running[levels.offsets[levels.feature_of]]
    for j in np.flatnonzero(levels.sizes - levels.n_bins > max_categories):
        span = slice(*levels.offsets[j : j + 2])
        totals = levels.totals[span].astype(np.float32)
        common = totals > np.sort(totals)[-int(max_categories)]
        coarse_bins[span] = np.where(common, np.cumsum(common) - 1, common.sum())
    return coarse_bins
