"""Passes over encoded rows that fill `Counts`.

The first pass counts each level by class. A model that joins features then makes a
second, for the pairs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._columns._blocks import Block
from .._columns._input import Input
from .._columns._target import Target
from .._utils._compile import kernel
from .._utils._parallel import n_threads, slices, thread_map
from .._utils._typing import Floats, Ints
from ._counts import Counts
from ._layout import Layout

#: Threads keep a pair table each only up to this many counts in all.
_PRIVATE_COUNTS = 2**22


@dataclass(frozen=True)
class Batch:
    """Labelled rows, with the function that encodes a slice of them."""

    table: Input
    target: Target
    encode: Callable[[slice], Block]
    n_jobs: int | None


def count_marginals(batch: Batch, offsets: Ints, with_tokens: bool = True) -> Counts:
    """Count the classes, and each level and token by class."""
    n_classes = len(batch.target.classes)

    def count(rows: slice) -> Counts:
        block = batch.encode(rows)
        y, w = batch.target.labels(rows), batch.target.weight(rows)
        classes = np.bincount(y, w, n_classes).astype(float)
        marginals = level_weights(block, y, w, n_classes, offsets[-1])
        texts = block.texts.items() if with_tokens else ()
        tokens = {j: count_tokens(t.bag, y, w, n_classes) for j, t in texts}
        return Counts(offsets, classes, marginals, tokens=tokens)

    parts = thread_map(count, batch.table.blocks(), batch.n_jobs)
    return sum(parts, start=next(parts))


def level_weights(
    block: Block, y: Ints, w: Floats, n_classes: int, n_levels: int
) -> Floats:
    """Return the (classes, levels) weights, given the rows' classes and weights."""
    weights = np.zeros((n_classes, n_levels + 1))
    add_levels(block.indptr, block.levels, y, w, weights)
    if block.zeros is not None and block.features is not None:
        # A sparse column's zeros get the weight that its stored entries leave. Both
        # sums run in row order, so a full column leaves exactly 0.
        stored = np.zeros((n_classes, len(block.zeros)))
        add_levels(block.indptr, block.features, y, w, stored)
        classes = np.bincount(y, w, n_classes)
        weights[:, block.zeros] += np.maximum(classes[:, None] - stored, 0)
    return weights[:, :-1]


def count_tokens(bag: sparse.csr_array, y: Ints, w: Floats, n_classes: int) -> Floats:
    """Return the (classes, tokens) weight of the rows that hold each token."""
    counts, tokens = np.zeros((n_classes, bag.shape[1])), bag.indices
    add_levels(
        bag.indptr.astype(int), tokens.astype(np.int32, copy=False), y, w, counts
    )
    return counts


def count_pairs(batch: Batch, counts: Counts, layout: Layout) -> Counts:
    """Add the pair counts to the ``counts`` that `count_marginals` gave for this batch.

    Whole weights add exactly, in any order. So with them, threads can count apart,
    and each feature's commonest level is skipped and got by subtraction: a row costs
    the square of its *unusual* values.
    """
    shape = (len(counts.classes), layout.n_cells)
    if not layout.n_cells:
        return replace(counts, layout=layout, cells=np.zeros(shape))
    exact = _adds_exactly(batch.target.weights, counts.classes.sum())
    by_pair_index = layout.by_pair_index(counts.marginals)
    skipped = np.full(len(layout.features), -1)
    if exact:
        skipped = _commonest_indices(
            by_pair_index.sum(axis=0), counts.classes.sum(), layout
        )
    pair_index_of = np.where(
        np.isin(layout.pair_index_of, skipped), -1, layout.pair_index_of
    )

    def count(blocks: list[slice]) -> Floats:
        cells = np.zeros(shape)
        for rows in blocks:
            levels = batch.encode(rows).dense(layout.features)
            y, w = batch.target.labels(rows), batch.target.weight(rows)
            _add_pairs(levels, pair_index_of, layout.row_start, y, w, cells)
        return cells

    blocks = batch.table.blocks(len(layout.features))
    room = _PRIVATE_COUNTS // (shape[0] * shape[1]) if exact else 1
    n_parts = max(1, min(n_threads(batch.n_jobs), len(blocks), room))
    parts = thread_map(count, [blocks[i::n_parts] for i in range(n_parts)], n_parts)
    cells = sum(parts, start=next(parts))
    _fill_skipped(cells, by_pair_index, skipped, layout)
    return replace(counts, layout=layout, cells=cells)


def _adds_exactly(weights: Floats | None, total: float) -> bool:
    if weights is None:
        return True
    parts = (weights[rows] for rows in slices(len(weights), 2**18))
    return total < 2**53 and all((part == np.floor(part)).all() for part in parts)


def _commonest_indices(totals: Floats, n: float, layout: Layout) -> Ints:
    """Return each feature's commonest pair index, or -1 if some rows have none."""
    complete = np.add.reduceat(totals, layout.index_offsets[:-1]) == n
    return np.where(complete, layout.commonest(totals), -1)


def _fill_skipped(
    cells: Floats, by_pair_index: Floats, skipped: Ints, layout: Layout
) -> None:
    """Fill in the (classes, cells) counts of the skipped pair indices, in place.

    A table's row or column sums to its level's count in the (classes, pair indices)
    ``by_pair_index``, so the one missing cell is the rest. ``skipped`` is by position.
    """
    for i, pair_indices, chunk, starts in layout.chunks(cells):
        later = np.flatnonzero(skipped[i + 1 :] >= 0)
        rest = by_pair_index[:, pair_indices, None] - np.add.reduceat(
            chunk, starts, axis=2
        )
        chunk[:, :, skipped[i + 1 + later] - pair_indices.stop] = rest[:, :, later]
        if skipped[i] >= 0:
            row = skipped[i] - pair_indices.start
            chunk[:, row] = 0
            chunk[:, row] = by_pair_index[:, pair_indices.stop :] - chunk.sum(axis=1)


@kernel
def add_levels(indptr: Ints, levels: Ints, y: Ints, w: Floats, out: Floats) -> None:
    """Add each row's weight ``w`` to its levels in (classes, levels + 1) ``out``.

    ``y`` is the rows' classes. Level -1 lands in the last column, to be dropped.
    """
    for r in range(len(y)):
        counts, weight = out[y[r]], w[r]
        for e in range(np.uintp(indptr[r]), np.uintp(indptr[r + 1])):
            counts[levels[e]] += weight


@kernel
def _add_pairs(
    levels: Ints, pair_index_of: Ints, row_start: Ints, y: Ints, w: Floats, out: Floats
) -> None:
    """Add each row's weight to the cells of its pairs in (classes, cells) ``out``.

    ``levels`` is (rows, paired features). The rest is as in `Layout`.
    """
    pair_indices = np.empty(levels.shape[1], np.int64)
    for r in range(len(y)):
        found = 0
        for j in range(levels.shape[1]):
            pair_index = pair_index_of[levels[r, j]]
            # Written always, and kept only if it counts: no branch to mispredict.
            pair_indices[np.uintp(found)] = pair_index
            found += pair_index >= 0
        counts, weight = out[y[r]], w[r]
        for i in range(found):
            start = row_start[pair_indices[i]]
            for j in range(i + 1, found):
                counts[np.uintp(start + pair_indices[np.uintp(j)])] += weight
