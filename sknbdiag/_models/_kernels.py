"""Loops that several models share."""

import numpy as np

from .._compile import kernel
from .._encoding._block import Block
from .._typing import Array


@kernel
def sum_rows(indptr: Array, index: Array, table: Array) -> Array:
    """Sum, for each run of ``index``, those rows of ``table``; -1 is its last row."""
    width = table.shape[1]
    out = np.empty((len(indptr) - 1, width))
    for r in range(len(indptr) - 1):
        # Two columns a pass share the index and overlap their additions.
        for c in range(0, width, 2):
            other = min(c + 1, width - 1)
            first = second = 0.0
            for e in range(np.uintp(indptr[r]), np.uintp(indptr[r + 1])):
                first += table[index[e], c]
                second += table[index[e], other]
            out[r, c], out[r, other] = first, second
    return out


def sum_dense(index: Array, table: Array) -> Array:
    """Return ``table[index].sum(axis=1)`` for a 2D int32 ``index``."""
    block = Block.from_dense(index)
    return sum_rows(block.indptr, block.levels, table)


def sum_levels(block: Block, table: Array) -> Array:
    """Sum a table by level and class, whose last row is 0, over each row's levels."""
    sums = sum_rows(block.indptr, block.levels, table)
    if block.zeros is not None and block.features is not None:
        at_zero = table.take(block.zeros, axis=0)
        sums += np.ones(len(at_zero)) @ at_zero
        sums -= sum_rows(block.indptr, block.features, at_zero)
    return sums


@kernel
def softmax(scores: Array) -> Array:
    """Return each row's log scores as probabilities."""
    out = np.empty(scores.shape)
    for r in range(len(scores)):
        best, total = -np.inf, 0.0
        for c in range(scores.shape[1]):
            best = max(best, scores[r, c])
        for c in range(scores.shape[1]):
            out[r, c] = np.exp(scores[r, c] - best)
            total += out[r, c]
        for c in range(scores.shape[1]):
            out[r, c] /= total
    return out


def log_softmax(scores: Array) -> Array:
    """Return each row's log scores as log probabilities."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
