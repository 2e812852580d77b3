"""The bins of all a table's features in flat arrays, and how they are learned.

An object for each column would cost a wide table far more than its numbers do.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._utils._typing import Bools, Floats, Ints, Values
from ._binning import (
    TAIL_ROWS,
    Binning,
    edges_before,
    mark_quantiles,
    quantile_edges,
    rounded_within,
    short_edges,
    uniform_edges,
)
from ._column import objects
from ._features import UNBOUNDED, Bins, Categories, Feature
from ._number_counts import NumberCounts, starts_of
from ._value_counts import ORDERED_KINDS

#: Up to this many values are taken to be a scale's, and not any one row's.
FEW_VALUES = 10


class FlatBins(NamedTuple):
    """The bins of the features at ``positions``, one feature after another."""

    #: (bins,): each bin's cut, or infinity for a feature's last.
    ends: Floats
    #: (bins,): each one's least and greatest training value, or else its cuts. The
    #: outer end of a feature's first and last bin is not kept, and is its inner.
    lows: Floats
    highs: Floats
    #: These and the rest are (features,).
    positions: Ints
    sizes: Ints
    #: A place in `ORDERED_KINDS`.
    kinds: Ints
    has_missing: Bools
    #: Whether `Bins` has ``values``, is ``whole``, and has ``neighbours``.
    is_exact: Bools
    whole: Bools
    has_neighbours: Bools
    #: `Bins.span`, as (features, 2), and `Bins.origin`.
    spans: Floats
    origins: Values

    @classmethod
    def of(cls, given: dict[int, Bins]) -> "FlatBins":
        """Hold bins that were stored, or that the user gave, by position."""
        each = given.values()
        arrays = {bins: _by_bin(bins) for bins in set(each)}  # many may be the same
        ends, lows, highs = np.hstack(
            [np.empty((3, 0)), *map(arrays.__getitem__, each)]
        )
        return cls(
            ends,
            lows,
            highs,
            positions=np.array(list(given), int),
            sizes=np.array([len(bins.cuts) + 1 for bins in each], int),
            kinds=np.array([ORDERED_KINDS.index(bins.kind) for bins in each], int),
            has_missing=np.array([bins.has_missing for bins in each], bool),
            is_exact=np.array([bins.values is not None for bins in each], bool),
            whole=np.array([bins.whole for bins in each], bool),
            has_neighbours=np.array([b.neighbours is not None for b in each], bool),
            spans=np.array([bins.span for bins in each], float).reshape(-1, 2),
            origins=objects([bins.origin for bins in each]),
        )

    @classmethod
    def join(cls, parts: Sequence["FlatBins"]) -> "FlatBins":
        """Put parts together, with their features in order."""
        if len(parts) == 1 and (np.diff(parts[0].positions) > 0).all():
            return parts[0]
        bins = cls(*map(np.concatenate, zip(*parts, strict=True)))
        if (np.diff(bins.positions) > 0).all():
            return bins
        order = np.argsort(bins.positions)
        sizes = bins.sizes[order]
        # A feature's bins all move by as much as its first does.
        shifts = starts_of(bins.sizes)[order] - starts_of(sizes)[:-1]
        moved = np.arange(len(bins.ends)) + shifts.repeat(sizes)
        fields: list[Any] = [by_bin[moved] for by_bin in bins[:3]]
        fields += [by_feature[order] for by_feature in bins[3:]]
        return cls(*fields)

    def without(self, positions: Sequence[int]) -> "FlatBins":
        """Drop the features at these positions."""
        kept = ~np.isin(self.positions, positions)
        fields: list[Any] = [by_bin[kept.repeat(self.sizes)] for by_bin in self[:3]]
        fields += [by_feature[kept] for by_feature in self[3:]]
        return FlatBins(*fields)

    def measured_from(self, origins: dict[int, int]) -> "FlatBins":
        """Record the origins, by position, that some features were measured from."""
        by_feature = objects([origins.get(j, 0) for j in self.positions.tolist()])
        return self._replace(
            origins=by_feature, is_exact=self.is_exact & (by_feature == 0)
        )


def _by_bin(bins: Bins) -> Floats:
    """Return one feature's (3, bins) ``ends``, ``lows`` and ``highs``."""
    ends, lows, highs = arrays = np.zeros((3, len(bins.cuts) + 1))
    ends[:-1], ends[-1] = bins.cuts, np.inf
    if bins.values is not None:
        lows[:] = highs[:] = bins.values
    elif len(bins.cuts):
        beside = [bins.cuts] * 2 if bins.neighbours is None else bins.neighbours
        highs[:-1], lows[1:] = beside
        lows[0], highs[-1] = highs[0], lows[-1]
    return arrays


class Features(Sequence[Feature]):
    """A table's features: ``bins``, and at the other positions ``categories``.

    A binned feature is made an object only when it is asked for. ``n_bins`` is
    by feature, and 0 for categories.
    """

    def __init__(
        self, bins: Sequence[FlatBins], categories: dict[int, Categories]
    ) -> None:
        self.bins = FlatBins.join(bins)
        self.categories = dict(sorted(categories.items()))
        self.n_bins = np.zeros(len(self.bins.positions) + len(categories), np.int64)
        self.n_bins[self.bins.positions] = self.bins.sizes
        self._starts = starts_of(self.n_bins)

    @classmethod
    def of(cls, features: Sequence[Feature]) -> "Features":
        """Hold features that are given one by one."""
        bins = {j: f for j, f in enumerate(features) if isinstance(f, Bins)}
        others = {j: f for j, f in enumerate(features) if isinstance(f, Categories)}
        return cls([FlatBins.of(bins)], others)

    def leaving_out(self, positions: Collection[int]) -> "Features":
        """Return the same features, with no levels in these categorical ones."""
        if not positions:
            return self
        gone = {j: self.categories[j].left_out() for j in positions}
        return Features([self.bins], self.categories | gone)

    def __len__(self) -> int:
        return len(self.n_bins)

    def __getitem__(self, j: Any) -> Any:
        if (j := range(len(self))[j]) in self.categories:
            return self.categories[j]
        bins = self.bins
        i = bins.positions.searchsorted(j)
        start, stop = self._starts[j : j + 2].tolist()
        lows, highs = bins.lows[start:stop], bins.highs[start:stop]
        return Bins(
            ORDERED_KINDS[bins.kinds[i]],
            bins.ends[start : stop - 1],
            bool(bins.has_missing[i]),
            lows if bins.is_exact[i] else None,
            bool(bins.whole[i]),
            np.array([highs[:-1], lows[1:]]) if bins.has_neighbours[i] else None,
            tuple(bins.spans[i].tolist()),
            bins.origins[i],
        )

    @cached_property
    def distinct(self) -> tuple[list[Feature], list[int]]:
        """The features that differ, and by feature its place among those.

        Wide tables repeat a few, such as 0 or 1, thousands of times.
        """
        found: list[Feature] = []
        places, place_of = [], dict[Any, int]()
        for j, feature in enumerate(self):
            key: Any = j
            if isinstance(feature, Categories):
                key = feature  # equal ones were made one object
            elif feature.values is not None:
                arrays = feature.cuts.tobytes(), feature.values.tobytes()
                key = feature.kind, feature.has_missing, arrays
            if key not in place_of:
                place_of[key] = len(found)
                found.append(feature)
            places.append(place_of[key])
        return found, places


def learn_bins(counts: NumberCounts, binning: Binning) -> FlatBins:
    """Cut columns, each of which has a value. One of few values gets a bin for each."""
    counts = counts.as_floats()
    kind, columns, starts, values, _, has_missing = counts
    n_values = np.diff(starts)
    are_whole = np.logical_and.reduceat(values == np.floor(values), starts[:-1])
    most_bins = _most_bins(counts, are_whole, binning)
    has_bin_each = n_values <= most_bins
    is_exact = has_bin_each & _are_on_scales(starts, values, has_bin_each)
    firsts, floors = _place_edges(counts, most_bins, binning)
    # Bins of equal width would no longer be so.
    are_short = binning.is_auto and binning.strategy is not uniform_edges
    borders = firsts.searchsorted(starts)
    first, last = borders[:-1], borders[1:] - 1  # by column, its outer bins
    if are_short:
        inner = np.delete(np.arange(len(firsts)), first)
        above = firsts[inner]
        floors[inner] = short_edges(
            floors[inner], values[above - 1], values[above], kind
        )

    # A bin stops where the next begins. The very last wraps round to the last value.
    ends = np.roll(floors, -1)
    lows, highs = values[firsts], values[np.roll(firsts, -1) - 1]
    ends[last] = np.inf
    if len(empty := np.flatnonzero(firsts[1:] == firsts[:-1])):
        # Cuts with no value between them must still get names of their own.
        at = np.union1d(empty, empty + 1)
        hair = 1e-13 * np.abs(floors[at]) * (np.abs(floors[at]) < 1e308)
        highs[at - 1], lows[at] = floors[at] - hair, floors[at] + hair
    # The extreme values are not kept: new rows may well lie beyond them.
    lows[first], highs[last] = highs[first], lows[last]
    uncut = first[(first == last) & ~is_exact]
    lows[uncut] = highs[uncut] = 0  # with no cut, there is no inner end

    whole = are_whole & (~is_exact | (n_values > FEW_VALUES))
    spans = np.tile(UNBOUNDED, (len(columns), 1))
    if binning.has_tails and len(wide := np.flatnonzero(~is_exact)):
        spans[wide] = span_of(values[starts[wide]], values[starts[wide + 1] - 1], kind)
    return FlatBins(
        ends,
        lows,
        highs,
        positions=columns,
        sizes=np.diff(borders),
        kinds=np.full(len(columns), ORDERED_KINDS.index(kind)),
        has_missing=has_missing,
        is_exact=is_exact,
        whole=whole,
        has_neighbours=~is_exact & (not are_short),
        spans=spans,
        origins=np.zeros(len(columns), object),
    )


def _most_bins(counts: NumberCounts, are_whole: Bools, binning: Binning) -> Ints:
    """Return each column's most bins: fewer if it is zeros but for a few measurements.

    That is so of a rare word's TF-IDF. A bin for each of its values would hold one row,
    and say nothing of a new one. But a batch keeps its bins: none can be split later.
    """
    _, columns, starts, values, weights, _ = counts
    most = np.full(len(columns), binning.n_bins)
    if not binning.has_tails or binning.is_batch or are_whole.all():
        return most
    zeros = np.flatnonzero(values == 0)
    if not len(zeros):
        return most
    at = starts.searchsorted(zeros, "right") - 1  # the columns that have a zero
    total = np.add.reduceat(weights[:, 0], starts[:-1])[at]
    others = total - weights[zeros, 0]
    n_rows = np.round(others / binning.row_weight, 6)
    is_sparse = ~are_whole[at] & (others * binning.n_bins <= total * (1 + 1e-9))
    is_sparse &= n_rows < 2 * (np.diff(starts)[at] - 1)  # or the values are levels
    n_signs = (zeros > starts[at]).astype(int) + (zeros < starts[at + 1] - 1)
    supported = np.minimum(1 + np.maximum(n_rows // TAIL_ROWS, n_signs), binning.n_bins)
    most[at[is_sparse]] = supported[is_sparse]
    return most


def span_of(least: Floats, greatest: Floats, kind: str) -> Floats:
    """Return (columns, 2) round numbers, a little outside of each column's extremes.

    They stand for the extremes, which would be some row's own values.
    """
    with np.errstate(all="ignore"):
        room = greatest / 50 - least / 50
        below = rounded_within(least - room, room, kind)
        above = rounded_within(greatest + room, room, kind)
    below = np.where(below < least, below, -np.inf)
    return np.column_stack([below, np.where(above >= greatest, above, np.inf)])


def _are_on_scales(starts: Ints, values: Floats, chosen: Bools) -> Bools:
    """Mark the ``chosen`` columns whose values may be stored, to name their bins.

    Those are a few values, or the steps of a scale such as ages. Others, as in a small
    table of measurements, each belong to somebody.
    """
    n_values = np.diff(starts)
    found = n_values <= FEW_VALUES
    if (chosen & ~found).any():
        with np.errstate(all="ignore"):
            steps = np.append(np.diff(values), np.inf)
            steps[starts[1:] - 1] = np.inf  # from one column to the next
            step = np.minimum.reduceat(steps, starts[:-1])
            found |= values[starts[1:] - 1] - values[starts[:-1]] < 4 * n_values * step
    return found


def _place_edges(
    counts: NumberCounts, most_bins: Ints, binning: Binning
) -> tuple[Ints, Floats]:
    """Return, by bin, the position of its first value and the cut below it.

    An empty bin has the position of the next. The cut below a column's first bin
    means nothing.
    """
    _, _, starts, values, weights, _ = counts
    strategy, n_bins = binning.strategy, binning.n_bins
    has_bin_each = np.diff(starts) <= most_bins
    opens = has_bin_each.repeat(np.diff(starts))  # by value: whether a bin begins there
    opens[starts[:-1]] = True
    left = np.flatnonzero(~has_bin_each)
    if len(left) and strategy is quantile_edges:  # its kernel takes all columns at once
        # Columns of measurements mostly have each value once, and so the same marks.
        are_alike = np.ptp(np.diff(starts)) == np.ptp(most_bins) == np.ptp(weights) == 0
        marked = starts[:2] if are_alike else starts
        mark_quantiles(marked, weights.ravel(), most_bins, binning.least_tail, opens)
        if are_alike:
            opens = np.tile(opens[: starts[1]], len(most_bins))
        left = left[:0]
    firsts = np.flatnonzero(opens)
    parts = [(firsts, edges_before(values, firsts))]
    if not len(left):
        return parts[0]
    for i in left:
        span = slice(starts[i], starts[i + 1])
        cuts = strategy(values[span], weights[span], n_bins)
        # Leaving out the end values keeps one of them on each side of every cut.
        above = values[span][1:-1].searchsorted(cuts, "right")
        parts.append((above + (span.start + 1), cuts))
    firsts, floors = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(firsts, kind="stable")
    return firsts[order], floors[order]
