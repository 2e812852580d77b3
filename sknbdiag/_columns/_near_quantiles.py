"""The values of a long column that decide its equal-frequency bins, with no full sort.

One pass counts the values in narrow buckets, which shows the buckets where the
quantiles lie. A second gathers the values in and beside those. Given the weight of what
was passed over, these few lead to exactly the edges that all the values would.
"""

import numpy as np

from .._utils._compile import kernel
from .._utils._parallel import slices
from .._utils._typing import Bools, Floats, Ints, Values
from ._binning import Binning
from ._input import BLOCK_CELLS, dense_rows
from ._number_counts import NumberCounts, count_in_order, starts_of
from ._target import unlabelled

#: Under this many rows for each bin, sorting is as fast.
LEAST_ROWS_PER_BIN = 1000
#: The columns to pass at once, whose buckets are held for all the rows.
COLUMNS_AT_ONCE = 32
#: After the buckets comes one for NaN.
_BUCKETS = 2047


def near_quantiles(
    matrix: Values, chosen: Bools, binning: Binning
) -> NumberCounts | None:
    """Return the deciding values of the ``chosen`` columns, if this suits any of them.

    A column is left out if it may hold only whole numbers, or a value that fills a bin.
    """
    # The buckets divide the range of a sample, less its few extremes. What lies outside
    # is in the end ones.
    sample = np.sort(matrix[:: max(len(matrix) // 512, 1)].astype(float), axis=0)[2:-2]
    with np.errstate(all="ignore"):
        low = sample[0]
        scale = _BUCKETS / (np.fmax.reduce(sample) - low)
        n_distinct = (sample[1:] > sample[:-1]).sum(axis=0)
    is_fit = (np.floor(sample) < sample).any(axis=0) & (2 * n_distinct > len(sample))
    is_fit &= chosen & (scale > 0) & (scale < np.inf)
    if not len(columns := np.flatnonzero(is_fit)):
        return None
    ranges = columns, low[columns], scale[columns]
    # Small blocks, since one is read again for each of its columns.
    blocks = slices(len(matrix), BLOCK_CELLS // 4 // matrix.shape[1])
    counts = np.zeros((len(columns), _BUCKETS + 1), np.int32)
    buckets = np.empty((len(matrix), len(columns)), np.uint16)
    for rows in blocks:
        _count_buckets(dense_rows(matrix, rows), *ranges, buckets[rows], counts)

    wanted = np.array([_wanted(own[:-1], binning) for own in counts])
    sizes = (counts * wanted).sum(axis=1)
    ends, gathered = np.cumsum(sizes) - sizes, np.empty(sizes.sum())
    for rows in blocks:
        _gather(
            dense_rows(matrix, rows), columns, buckets[rows], wanted, ends, gathered
        )
    del buckets  # the largest array here, which need not be held beside what follows

    found = {}
    for k in np.flatnonzero(sizes):
        values = np.append(np.sort(gathered[ends[k] - sizes[k] : ends[k]]), np.nan)
        # What was passed over weighs on the next value, or else on the last.
        weights, places = np.ones(len(values)), np.cumsum(counts[k] * wanted[k])
        passed = (counts[k] * ~wanted[k])[:-1]
        weights[:-1] += np.bincount(
            places[:-1].clip(max=sizes[k] - 1), passed, sizes[k]
        )
        weights[-1] = counts[k, -1]  # the NaN stands for all the missing values
        # Bins are named by whether all values are whole, so a fraction must show.
        if (np.floor(values) < values).any():
            found[columns[k]] = values, weights
    if not found:
        return None
    starts = starts_of([len(values) for values, _ in found.values()])
    values, weights = map(np.concatenate, zip(*found.values(), strict=True))
    order, entries = np.arange(len(values)), unlabelled(len(values), weights)
    return count_in_order(np.array(list(found)), starts, values, order, entries)


def _wanted(counts: Ints, binning: Binning) -> Bools:
    """Mark the quantiles' buckets and their filled neighbours; none if crowded."""
    wanted, filled = np.zeros(len(counts) + 1, bool), np.flatnonzero(counts)
    running = np.cumsum(counts[filled])
    if 4 * binning.n_bins * int(counts.max()) < running[-1]:
        at = running.searchsorted(running[-1] * binning.quantiles(running[-1]))
        wanted[filled.take(at + np.array([[-1], [0], [1]]), mode="clip")] = True
        wanted[filled[[0, -1]]] |= binning.has_tails  # for the column's span
    return wanted


@kernel
def _count_buckets(
    values: Values, columns: Ints, low: Floats, scale: Floats, out: Ints, counts: Ints
) -> None:
    """Write the (rows, ``columns``) buckets, and add to (columns, buckets) counts."""
    for k in range(len(columns)):
        column, own = values[:, columns[k]], counts[k]
        for r in range(len(column)):
            place = min(max((column[r] - low[k]) * scale[k], 0.0), _BUCKETS - 1.0)
            out[r, k] = bucket = np.uint16(
                place if column[r] == column[r] else _BUCKETS
            )
            own[bucket] += 1


@kernel
def _gather(
    values: Values, columns: Ints, buckets: Ints, wanted: Bools, ends: Ints, out: Floats
) -> None:
    """Write each column's values in ``wanted`` buckets, from its ``ends`` on."""
    for r in range(len(values)):
        for k in range(len(columns)):
            if wanted[k, buckets[r, k]]:
                out[ends[k]] = values[r, columns[k]]
                ends[k] += 1
