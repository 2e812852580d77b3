"""Dask collections as aligned lists of delayed partitions."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

_FAN_IN = 4


def shared(value: Any) -> Delayed:
    """Put a value in the graph once, as it is."""
    return dask.delayed(value, traverse=False)


def row_partitions(X: Any) -> list[Delayed]:
    """Return the partitions of ``X``, each with all the columns."""
    if not dask.is_dask_collection(X) or getattr(X, "ndim", None) != 2:
        raise ValueError(
            f"X must be a Dask data frame or a 2D Dask array. Got {type(X).__name__}; "
            "for data in memory, call the estimator's own method."
        )
    if isinstance(X, da.Array) and X.numblocks[1] > 1:
        X = X.rechunk({1: -1})
    return _delayed(X)


def _delayed(collection: Any) -> list[Delayed]:
    # Optimizing would fuse a frame's small partitions, and differently for X and y.
    parts = collection.to_delayed(optimize_graph=False)
    return list(parts.ravel()) if isinstance(parts, np.ndarray) else parts


def labelled_partitions(
    X: Any, y: Any, sample_weight: Any
) -> list[tuple[Any, Any, Any]]:
    """Return (X, y, weights) for each partition. A string names a column of ``X``."""
    given = {"y": y, "sample_weight": sample_weight}
    named = {key: value for key, value in given.items() if isinstance(value, str)}
    for key, column in named.items():
        if column not in getattr(X, "columns", []):
            raise ValueError(
                f"{key} names the column {column!r}, which X does not have."
            )
        given[key] = X[column]
    if named:
        X = X.drop(columns=list(named.values()))
    parts = row_partitions(X)
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    aligned = [
        [
            dask.delayed(_by_index)(part, own, key)
            if _has_index(value) and _has_index(X)
            else own
            for part, own in zip(
                parts, _aligned(value, key, X, len(parts)), strict=True
            )
        ]
        for key, value in given.items()
    ]
    return list(zip(parts, *aligned, strict=True))


def _has_index(collection: Any) -> bool:
    return dask.is_dask_collection(collection) and hasattr(collection, "index")


def _by_index(X: Any, values: Any, name: str) -> Any:
    """Return a partition of a series in the order of its frame's, or refuse it."""
    if values.index.equals(X.index):
        return values
    is_reordered = (
        values.index.is_unique and X.index.is_unique and len(values) == len(X)
    )
    if is_reordered and X.index.isin(values.index).all():
        return values.loc[X.index]
    raise ValueError(
        f"A partition of {name} does not have the index of its partition of X, as "
        f"after a merge or a shuffle of only one. Keep {name} as a column of X through "
        "those steps, and pass its name."
    )


def _aligned(values: Any, name: str, X: Any, n_parts: int) -> Sequence[Any]:
    if values is None:
        return [None] * n_parts
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        values = values if dask.is_dask_collection(values) else da.asarray(values)
        if isinstance(values, da.Array) and values.shape == X.shape[:1]:
            values = values.rechunk(X.chunks[:1])
    if not dask.is_dask_collection(values):
        raise ValueError(
            f"{name} must be a Dask series or array partitioned like X, or the name of "
            f"a column. Got {type(values).__name__}."
        )
    parts = _delayed(values)
    if len(parts) != n_parts:
        raise ValueError(
            f"X has {n_parts} partitions and {name} has {len(parts)}. "
            "Partition them alike."
        )
    return parts


def tree_reduce(combine: Callable[..., Any], parts: Sequence[Delayed]) -> Delayed:
    """Combine neighbours a few at a time, so that no task holds many results."""
    while len(parts) > 1:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(combine)(*group) for group in groups]
    return parts[0]
