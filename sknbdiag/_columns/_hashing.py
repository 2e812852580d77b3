"""Hashes of a table's rows, by which equal rows are found."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from .._utils._typing import Bits, Values
from ._column import HUGE, Column
from ._input import Input

#: A factor of the SplitMix64 generator, whose bits are well spread.
_ODD = np.uint64(0xBF58476D1CE4E5B9)


def row_hashes(table: Input) -> Bits:
    """Hash each row's values to 64 bits, the same in a dense and a sparse table."""
    n_rows, n_features = table.shape
    # A row's hash is the sum of its values' hashes, each by its own column's factor.
    odd = _factors(n_features)
    hashes = np.zeros(n_rows, np.uint64)
    if table.columns is not None:
        for j, column in enumerate(table.columns):
            hashes += _hash_column(column, odd[j])
        return hashes
    for rows in table.blocks():
        block = table.matrix[rows]
        if table.is_sparse:
            running = np.cumsum(_hash_numbers(block.data, odd[block.indices]))
            running = np.concatenate([np.zeros(1, np.uint64), running])
            hashes[rows] = np.diff(running[block.indptr])
        else:
            hashes[rows] = _hash_numbers(block, odd).sum(axis=1)
    return hashes


def hashes_without(hashes: Bits, column: Column, j: int, n_columns: int) -> Bits:
    """Take column ``j``'s part out of `row_hashes`, which leaves the other columns'."""
    return hashes - _hash_column(column, _factors(n_columns)[j])


@lru_cache(maxsize=1)
def _factors(n_columns: int) -> Bits:
    drawn = np.random.default_rng(0).integers(2**63, size=n_columns, dtype=np.uint64)
    return 2 * drawn + np.uint64(1)


def _hash_column(column: Column, odd: np.uint64) -> Bits:
    if column.index is None:
        return _hash_numbers(column.values, odd)
    # Each distinct value is hashed once, and the index -1 reads that of missing.
    each = replace(column, index=np.append(np.arange(len(column.values)), -1))
    return _hash_numbers(each.as_numbers(), odd).take(column.index)


def _hash_numbers(values: Values, odd: Bits | np.uint64) -> Bits:
    """Hash numbers by odd factors that broadcast. Zero stays zero, as if unstored."""
    numbers = values.astype(float) + 0.0  # adding zero turns -0 into 0
    numbers[numbers != numbers] = np.nan  # of which there are many bit patterns
    bits = numbers.view(np.uint64)
    if values.dtype.kind in "iu" and (is_huge := np.abs(numbers) >= HUGE).any():
        bits[is_huge] = values[is_huge].astype(np.uint64)  # which floats would confuse
    return scramble(bits, odd)


def scramble(bits: Bits, odd: Bits | np.uint64 = _ODD) -> Bits:
    """Mix 64-bit words in place, one to one, so that their sums do not collide.

    A product carries each bit only upward, so shifts bring the high bits down again.
    """
    for factor in odd, _ODD:
        bits ^= bits >> np.uint64(32)
        bits *= factor
    bits ^= bits >> np.uint64(29)
    return bits
