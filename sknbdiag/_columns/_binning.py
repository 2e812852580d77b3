"""Learn the bins of many numeric columns at once, from their value counts.

`_bin_edges` places the edges. This module decides how many bins each column gets, and
what is kept to name them.
"""

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from .._utils._typing import Bools, Floats, Ints
from ._bin_edges import (
    TAIL_ROWS,
    TAILS,
    Strategy,
    edges_before,
    mark_quantiles,
    mdl_edges,
    quantile_edges,
    rounded_within,
    short_edges,
    uniform_edges,
)
from ._bins import MEASUREMENT, PLAIN_BINS, UNBOUNDED, BinTable
from ._number_counts import NumberCounts
from ._value_counts import ORDERED_KINDS

#: Up to this many values are taken to be a scale's, and not any one row's.
FEW_VALUES = 10


class Binning(NamedTuple):
    """How a table's numeric columns are binned.

    ``is_auto`` is ``n_bins="auto"``, which rounds the edges and gives equal-frequency
    bins their tails. ``row_weight`` is the weight that counts as one row there.
    ``keeps_missing`` gives missing values a level, and ``is_batch`` says that more rows
    are to come.
    """

    strategy: Strategy
    n_bins: int
    is_auto: bool
    keeps_missing: bool = True
    is_batch: bool = False
    row_weight: float = 1.0

    @property
    def needs_classes(self) -> bool:
        return self.strategy is mdl_edges

    @property
    def has_tails(self) -> bool:
        return self.is_auto and self.strategy is quantile_edges

    @property
    def least_tail(self) -> float:
        return TAIL_ROWS * self.row_weight if self.has_tails else np.inf

    def quantiles(self, total: float) -> Floats:
        """Return the rising quantiles of the edges, in a column of this weight."""
        tails = np.array(list(takewhile(lambda t: t * total >= self.least_tail, TAILS)))
        even = np.arange(1, self.n_bins) / self.n_bins
        return np.sort(np.concatenate([tails, even, 1 - tails]))


def learn_bins(counts: NumberCounts, binning: Binning) -> BinTable:
    """Bin columns, each of which has a value. One of few values gets a bin for each."""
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
        # Edges with no value between them must still get names of their own.
        at = np.union1d(empty, empty + 1)
        hair = 1e-13 * np.abs(floors[at]) * (np.abs(floors[at]) < 1e308)
        highs[at - 1], lows[at] = floors[at] - hair, floors[at] + hair
    # The extreme values are not kept: new rows may well lie beyond them.
    lows[first], highs[last] = highs[first], lows[last]
    uncut = first[(first == last) & ~is_exact]
    lows[uncut] = highs[uncut] = 0  # with no edge, there is no inner end

    whole = are_whole & (~is_exact | (n_values > FEW_VALUES))
    spans = np.tile(UNBOUNDED, (len(columns), 1))
    if len(wide := np.flatnonzero(~is_exact)):
        spans[wide] = span_of(values[starts[wide]], values[starts[wide + 1] - 1], kind)
    return BinTable(
        ends,
        lows,
        highs,
        positions=columns,
        sizes=np.diff(borders),
        kinds=np.full(len(columns), ORDERED_KINDS.index(kind)),
        has_missing=has_missing,
        is_exact=is_exact,
        is_whole=whole,
        has_neighbours=~is_exact & (not are_short),
        roles=np.full(len(columns), MEASUREMENT if binning.has_tails else PLAIN_BINS),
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
    """Return, by bin, the position of its first value and the edge below it.

    An empty bin has the position of the next. The edge below a column's first bin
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
        edges = strategy(values[span], weights[span], n_bins)
        # Leaving out the end values keeps one of them on each side of every edge.
        above = values[span][1:-1].searchsorted(edges, "right")
        parts.append((above + (span.start + 1), edges))
    firsts, floors = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(firsts, kind="stable")
    return firsts[order], floors[order]
