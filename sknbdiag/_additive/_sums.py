"""Add up the table entries that each row points to: the inner loop of prediction."""

import numpy as np

from .._columns._blocks import Block
from .._utils._compile import kernel
from .._utils._typing import Floats, Ints


@kernel
def sum_rows(indptr: Ints, index: Ints, table: Floats) -> Floats:
    """Sum, for each run of ``index``, those rows of ``table``; -1 is its last row.

    ``indptr`` is (runs + 1,), ``table`` is (any, width) and the result (runs, width).
    """
    width = table.shape[1]
    out = np.empty((len(indptr) - 1, width))
    for r in range(len(indptr) - 1):
        # Three columns a pass share the index and overlap their additions.
        for c in range(0, width, 3):
            d, e = np.uintp(min(c + 1, width - 1)), np.uintp(min(c + 2, width - 1))
            first = second = third = 0.0
            for entry in range(np.uintp(indptr[r]), np.uintp(indptr[r + 1])):
                first += table[index[entry], np.uintp(c)]
                second += table[index[entry], d]
                third += table[index[entry], e]
            out[r, c], out[r, d], out[r, e] = first, second, third
    return out


def sum_dense(index: Ints, table: Floats) -> Floats:
    """Return ``table[index].sum(axis=1)`` for a 2D int32 ``index``."""
    block = Block.from_dense(index)
    return sum_rows(block.indptr, block.levels, table)


def sum_levels(block: Block, table: Floats) -> Floats:
    """Sum a (levels + 1, classes) table over each row's levels, as (rows, classes).

    The table's last row, which level -1 reads, must be 0.
    """
    sums = sum_rows(block.indptr, block.levels, table)
    # A sparse row starts as all zeros, less the zeros that its entries replace.
    if block.zeros is not None and block.features is not None:
        at_zero = table.take(block.zeros, axis=0)
        sums += np.ones(len(at_zero)) @ at_zero
        sums -= sum_rows(block.indptr, block.features, at_zero)
    return sums
