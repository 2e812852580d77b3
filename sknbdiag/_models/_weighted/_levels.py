"""Levels with their counts, and ways to merge them into fewer groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._encoding._encoder import Encoder
from ..._encoding._features import Bins
from ..._measures import information_terms
from ..._typing import Array


@dataclass(frozen=True)
class Levels:
    """Features whose levels are numbered end to end, from ``offsets``.

    ``counts`` is (levels, classes). The first ``n_bins[j]`` levels of feature ``j``
    are in order; its others are categories, or missing.
    """

    offsets: Array
    n_bins: Array
    counts: Array

    @classmethod
    def of(cls, encoder: Encoder, counts: Array) -> "Levels":
        n_bins = [
            len(f.cuts) + 1 if isinstance(f, Bins) else 0 for f in encoder.features
        ]
        return cls(encoder.offsets, np.array(n_bins), counts)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def feature_of(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def position(self) -> Array:
        """Each level's number within its feature."""
        return np.arange(len(self.counts)) - self.offsets[self.feature_of]

    @cached_property
    def is_bin(self) -> Array:
        return self.position < self.n_bins[self.feature_of]

    @cached_property
    def totals(self) -> Array:
        return self.counts.sum(axis=1)

    def by_feature(self, values: Array) -> Array:
        """Sum a value of each level over each feature."""
        return np.bincount(self.feature_of, values, len(self.sizes))

    def mask(self, features: Array) -> Array:
        """Return which levels belong to these features."""
        chosen = np.zeros(len(self.sizes), bool)
        chosen[features] = True
        return chosen[self.feature_of]

    def select(self, features: Array) -> tuple["Levels", Array]:
        """Return a rising selection of the features, and the levels that it keeps."""
        kept = np.flatnonzero(self.mask(features))
        offsets = np.concatenate([[0], np.cumsum(self.sizes[features])])
        return Levels(offsets, self.n_bins[features], self.counts[kept]), kept

    def merged(self, groups: Array) -> "Levels":
        """Add up the levels that have the same group within their feature."""
        sizes = np.maximum.reduceat(groups, self.offsets[:-1]) + 1
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        index = groups + offsets[self.feature_of]
        counts = [np.bincount(index, c, offsets[-1]) for c in self.counts.T]
        n_bins = np.maximum.reduceat((groups + 1) * self.is_bin, self.offsets[:-1])
        return Levels(offsets, n_bins, np.stack(counts, axis=1))

    def information(self, shares: Array) -> Array:
        """Return each feature's information about the class, less that of chance."""
        expected = np.outer(self.totals, shares)
        nats = information_terms(self.counts, expected).sum(axis=1)
        return self.by_feature(nats - np.minimum(expected, 0.5).sum(axis=1))


def even_groups(levels: Levels, n_groups: int, n_categories: int) -> Array:
    """Return each level's group, with bins in runs of about equal weight."""
    feature_of, weight = levels.feature_of, levels.totals * levels.is_bin
    capped = weight
    for _ in range(6):  # a heavy bin counts as one group, and the rest share the others
        capped = np.minimum(weight, (levels.by_feature(capped) / n_groups)[feature_of])
    capped = capped / np.maximum(levels.by_feature(capped), 1e-300)[feature_of]
    running = np.cumsum(capped)
    middle = running - capped / 2 - (running - capped)[levels.offsets[feature_of]]
    run = np.minimum(np.floor(middle * n_groups + 1e-7), n_groups - 1)
    opens = (np.diff(run, prepend=-1) != 0) | (levels.n_bins <= n_groups)[feature_of]
    return _groups(levels, opens, n_categories)


def class_cuts(levels: Levels, n_cuts: int) -> Array:
    """Return for each level the step at which a cut is made below it, or infinity.

    Each step splits one run of each feature's bins: where that tells most about the
    class, or else, if chance could explain the gain, into the most even halves.
    """
    index, feature_of = np.arange(len(levels.counts)), levels.feature_of
    steps = np.where(levels.is_bin & (levels.position > 0), np.inf, 0)
    n_classes = levels.counts.shape[1]
    running = np.zeros((n_classes, len(index) + 1))
    np.cumsum(levels.counts.T, axis=1, out=running[:, 1:])
    chance = np.log(np.maximum(levels.n_bins, 1)) + n_classes / 2
    gains, balance = np.zeros((2, len(index)))
    stale = index[np.isinf(steps)]
    for step in range(1, n_cuts + 1):
        uncut = np.isinf(steps)
        if not uncut.any():
            break
        borders = np.append(index[~uncut], len(index))
        run = np.cumsum(~uncut) - 1
        low = running[:, stale] - running[:, borders[run[stale]]]
        high = running[:, borders[run[stale] + 1]] - running[:, stale]
        whole = _entropy(np.diff(running[:, borders]))[run[stale]]
        gains[stale] = whole - _entropy(low) - _entropy(high)
        balance[stale] = np.minimum(low.sum(axis=0), high.sum(axis=0))
        merit = np.where(
            gains > chance[feature_of], 1 + gains, balance / (1 + balance.max())
        )
        merit = np.where(uncut, np.round(merit, 7), -1)
        best = np.maximum.reduceat(merit, levels.offsets[:-1])
        tied = np.flatnonzero(uncut & (merit == best[feature_of]))
        chosen = tied[np.diff(feature_of[tied], prepend=-1) > 0]
        steps[chosen] = step
        split = np.zeros(len(borders), bool)
        split[run[chosen]] = True
        stale = np.flatnonzero(split[run] & np.isinf(steps))
    return steps


def cut_groups(levels: Levels, steps: Array, n_groups: int, n_categories: int) -> Array:
    """Return each level's group, with bins parted by the first of `class_cuts`."""
    return _groups(levels, steps < n_groups, n_categories)


def _entropy(counts: Array) -> Array:
    """Return the nats that it takes to name the classes, which are on axis 0."""
    counts = np.maximum(counts, 1e-300)
    return -(counts * np.log(counts / counts.sum(axis=0))).sum(axis=0)


def _groups(levels: Levels, opens: Array, n_categories: int) -> Array:
    """Number the runs of bins that ``opens`` begins, then the commonest categories.

    The other categories share a group. Those that tie stay together, whatever they
    are called.
    """
    opens = opens | ~levels.is_bin | (levels.position == 0)
    running = np.cumsum(opens)
    groups = running - running[levels.offsets[levels.feature_of]]
    for j in np.flatnonzero(levels.sizes - levels.n_bins > n_categories):
        span = slice(*levels.offsets[j : j + 2])
        totals = levels.totals[span].astype(np.float32)
        common = totals > np.sort(totals)[-n_categories]
        groups[span] = np.where(common, np.cumsum(common) - 1, common.sum())
    return groups
