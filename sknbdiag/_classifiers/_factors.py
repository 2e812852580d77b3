"""Sums over every pair of a row's values, for the models with one parent per factor.

All their factors are P(b|a,c) = `Smoothing.conditional`, for parent value ``a`` and
child value ``b``, with a multiple ``s`` of α that depends on the child.
"""

import numpy as np

from .._utils._compile import reordering_kernel
from .._utils._parallel import slices
from .._utils._typing import Bools, Floats, Ints
from ._pair_statistics import CellCounts, Chunk, PairStatistics
from ._statistics import CountStatistics

#: Rows are padded to a multiple of this, so that vector loops leave no remainder.
_LANES = 16
#: Usual levels pay only if they hold this share of the values, as even bins do not.
_USUAL_SHARE = 0.2
#: A table of more bytes than this is read by many rows at once, a chunk at a time.
_CACHE = 2**21


class Factors:
    """Each feature's total over the factors that it has with the row's other values.

    With no ``weights``, that is the sum of ln P(b|a,c) over its children. With
    ``weights`` by pair, it is the weighted sum of P(b|a,c) over its parents. ``s`` is
    (paired features,).

    A row of d features has d² such factors, which would be slow to look up. But most of
    its values are usually their features' commonest, or *usual*, levels. What passes to
    and from the usual levels is kept in rows that add as vectors, so only the pairs of
    two unusual values are looked up one by one.
    """

    def __init__(
        self,
        statistics: CountStatistics,
        pairs: PairStatistics,
        s: Floats,
        weights: Floats | None = None,
    ) -> None:
        self.layout = layout = statistics.layout
        #: (cells, classes, 2): what it adds to its first feature, and to its second.
        #: Only the cells that are `PairStatistics.needed` are filled in.
        self.table = np.zeros((layout.n_cells, statistics.n_classes, 2))
        #: (pair indices,): whether it is its feature's commonest.
        self.usual = np.zeros(layout.n_pair_indices, dtype=bool)
        by_pair_index = statistics.totals[layout.level_of]
        commonest = layout.commonest(by_pair_index)
        has_usual = by_pair_index[commonest].sum() > _USUAL_SHARE * by_pair_index.sum()
        self.usual[commonest] = has_usual
        #: Both (pair indices + 1, classes, padded features): what the level gives each
        #: feature's usual level, and what it gets from it.
        padded = -(-len(layout.features) // _LANES) * _LANES * has_usual
        shape = (2, layout.n_pair_indices + 1, statistics.n_classes, padded)
        self.gives, self.gets = np.zeros(shape)
        pseudo, total = _pseudo_counts(statistics, pairs, s)

        def fill(chunk: Chunk, cells: CellCounts) -> None:
            n_a, n_b, n_ab = cells[1:4]
            for_a, for_b = zip(chunk.sides(pseudo), chunk.sides(total), strict=True)
            # Each is (classes, m, n), as the chunk's cells are.
            forward = statistics.smoothing.conditional(n_a, n_b, n_ab, *for_b)
            backward = statistics.smoothing.conditional(n_b, n_a, n_ab, *for_a)
            if weights is None:
                first, second = np.log(forward), np.log(backward)
            else:
                weight = weights[chunk.pairs]
                first, second = weight * backward, weight * forward
            for c, both in enumerate(zip(first, second, strict=True)):
                for side, values in enumerate(both):
                    self.table[chunk.cells, c, side] = values.ravel()

        list(pairs.map(fill, pairs.needed))
        if has_usual:
            self._copy_usual(commonest)

    def _copy_usual(self, commonest: Ints) -> None:
        """Fill ``gives`` and ``gets`` from the cells of the ``commonest`` levels."""
        layout = self.layout
        for i in range(len(commonest) - 1):
            start, stop = layout.index_offsets[i : i + 2]
            own, later = slice(start, stop), slice(i + 1, len(commonest))
            # These are its levels beside the later features' usual ones...
            cells = layout.row_start[own, None] + commonest[later]
            found = self.table[cells].transpose(3, 0, 2, 1)
            self.gets[own, :, later], self.gives[own, :, later] = found
            # ...and its usual level beside all of theirs.
            cells = layout.row_start[commonest[i]] + np.arange(stop, len(self.usual))
            found = self.table[cells].transpose(2, 0, 1)
            self.gives[stop:-1, :, i], self.gets[stop:-1, :, i] = found

    def totals(self, pair_indices: Ints) -> Floats:
        """Return the (rows, classes, paired features) totals. An index of -1 adds 0."""
        row_start = self.layout.row_start
        at_once = 1 if self.table.nbytes <= _CACHE else 256
        is_usual = np.zeros(self.gives.shape[2] + pair_indices.shape[1])
        tables = self.table, self.usual, self.gives, self.gets
        return _pair_sums(pair_indices, row_start, *tables, is_usual, at_once)


def _pseudo_counts(
    statistics: CountStatistics, pairs: PairStatistics, s: Floats
) -> Floats:
    """Return both of `Smoothing.under_parent` for each child, shaped as the margins."""
    by_pair_index, by_feature = pairs.margins
    found = np.empty((2, *by_pair_index.shape))
    n_classes, n_pair_indices, width = by_pair_index.shape
    for span in slices(n_pair_indices, 2**15 // (n_classes * max(width, 1))):
        child = statistics.layout.position_of[span]
        # Not by the smoothing of `pairs`, which may be another model's.
        found[0, :, span], found[1, :, span] = statistics.smoothing.under_parent(
            by_feature[:, child],
            by_pair_index[:, span],
            statistics.paired_k[child, None],
            s[child, None],
        )
    return found


@reordering_kernel
def _pair_sums(
    pair_indices: Ints,
    row_start: Ints,
    table: Floats,
    usual: Bools,
    gives: Floats,
    gets: Floats,
    is_usual: Floats,
    at_once: int,
) -> Floats:
    """Return `Factors.totals` of (rows, paired features) ``pair_indices``.

    In a row, ``held`` lists the ``n_held`` unusual pair indices, which belong to the
    features at ``positions`` and have the totals ``own``. The index -1 reads a last row
    of zeros. ``is_usual`` is zeros, with room to mark a padded row's usual levels.
    """
    (n_rows, width), (n_pair_indices, n_classes, padded) = (
        pair_indices.shape,
        gives.shape,
    )
    out = np.empty((n_rows, n_classes, width))
    given = gives.reshape(n_pair_indices, n_classes * padded)
    sums, at_once = np.empty(n_classes * padded), min(at_once, max(n_rows, 1))
    own, n_held = np.empty((at_once, n_classes, width)), np.empty(at_once, np.int64)
    held = np.empty((at_once, width), np.int64)
    positions = np.empty((at_once, width), np.int64)
    for first in range(0, n_rows, at_once):
        n_here, most_held = min(at_once, n_rows - first), 0
        for row in range(n_here):
            r, found = first + row, 0
            for j in range(width):
                pair_index = pair_indices[r, j]
                held[row, np.uintp(found)], positions[row, np.uintp(found)] = (
                    pair_index,
                    j,
                )
                is_usual[j] = (pair_index >= 0) & usual[pair_index]
                found += (pair_index >= 0) & ~usual[pair_index]
            n_held[row], most_held = found, max(most_held, found)
            # First as if every feature were at its usual level, three at a time.
            for j in range(0, width, 3):
                a = pair_indices[r, j]
                b = pair_indices[r, j + 1] if j + 1 < width else -1
                third = pair_indices[r, j + 2] if j + 2 < width else -1
                for e in range(len(sums)):
                    more = given[a, e] + given[b, e] + given[third, e]
                    sums[e] = sums[e] + more if j else more
            for c in range(n_classes):
                for j in range(width):
                    out[r, c, j] = sums[np.uintp(c * padded + j)] if padded else 0.0
                # Then the unusual ones anew: from the usual levels...
                for i in range(found):
                    total = 0.0
                    for j in range(padded):
                        total += gets[np.uintp(held[row, i]), c, j] * is_usual[j]
                    own[row, c, i] = total
        # ...and from each other. The rows' i-th levels lie near each other in the
        # table.
        for i in range(most_held):
            for row in range(n_here):
                for c in range(n_classes if i < n_held[row] else 0):
                    start, total = row_start[np.uintp(held[row, i])], own[row, c, i]
                    for k in range(np.uintp(i + 1), np.uintp(n_held[row])):
                        cell = np.uintp(start + held[row, k])
                        total += table[cell, c, 0]
                        own[row, c, k] += table[cell, c, 1]
                    out[first + row, c, np.uintp(positions[row, i])] = total
    return out
