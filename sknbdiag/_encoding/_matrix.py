"""How kernels read the rows of a numeric matrix."""

from typing import Any

import numpy as np

from .._compile import formula
from .._typing import Array


def small_integer_width(n_features: int) -> int:
    """Return the bound below which whole numbers are looked up, not searched for."""
    return int(np.clip(2**13 // n_features, 4, 128))


def dense_rows(matrix: Array, rows: slice) -> Array:
    """Return rows as one of the two types that the kernels are compiled for."""
    dtype = np.int64 if matrix.dtype.kind in "bi" else np.float64
    block = np.require(matrix[rows], dtype, ["ALIGNED"]).view()
    block.flags.writeable = False  # numba would compile apart for each setting
    return block


def sparse_rows(matrix: Any, rows: slice) -> tuple[Array, Array, Array]:
    """Return the index pointer, columns and values of a run of CSR rows."""
    indptr = matrix.indptr[rows.start : rows.stop + 1].astype(np.int64)
    span = slice(indptr[0], indptr[-1])
    columns = matrix.indices[span].astype(np.int32)
    return indptr - indptr[0], columns, matrix.data[span].astype(float)


@formula
def columns_at_once(values: Array) -> int:
    """Return how many columns to walk down together: few, if each is a stream."""
    return 6 if values.strides[0] < values.strides[1] else values.shape[1]
