"""Results of blocks of rows, assembled as one array."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._parallel import thread_each, thread_map
from .._typing import Array
from ._input import Input

#: Sparse output is refused past this many entries more than the input has.
_MAX_FILL = 2**27


def assemble_rows(
    result_of: Callable[[slice], Array], blocks: list[slice], n_jobs: int | None
) -> Array:
    """Stack ``result_of(rows)``, holding only a block for each thread besides."""
    first = result_of(blocks[0])
    if len(blocks) == 1:
        return first
    out = np.empty((blocks[-1].stop, *first.shape[1:]), first.dtype)
    out[blocks[0]] = first
    thread_each(lambda rows: np.copyto(out[rows], result_of(rows)), blocks[1:], n_jobs)
    return out


def assemble_codes(
    table: Input,
    codes_of: Callable[[slice], Array],
    zero_codes: Array,
    n_jobs: int | None,
) -> Array | sparse.csr_array:
    """Stack ``codes_of(rows)``. ``zero_codes`` is what a row of zeros becomes."""
    blocks = table.blocks(table.shape[1])
    if not table.is_sparse:
        return assemble_rows(lambda r: codes_of(r).astype(np.int32), blocks, n_jobs)
    filled = np.count_nonzero(zero_codes)
    if filled * table.shape[0] > _MAX_FILL + table.matrix.nnz:
        raise ValueError(
            f"The codes of this sparse X would be dense: in {filled} columns zero is "
            "not the lowest level, as happens with negative values. Transform fewer "
            "rows at a time, or pass X straight to a classifier."
        )
    parts = thread_map(
        lambda r: sparse.csr_array(codes_of(r), dtype="i4"), blocks, n_jobs
    )
    return sparse.vstack(list(parts), format="csr")
