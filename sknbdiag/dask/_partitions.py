"""Dask collections as aligned lists of delayed partitions, before any is computed."""

import re
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

_FAN_IN = 4
#: The name that Dask gives the tasks of one shuffle. No public attribute lists them.
_SHUFFLE = re.compile(r"((disk|task|simple|p2p)shuffle|hashjoinp2p)\b.*")
_REMEDY = "Keep {} as a column of the data frame X, and pass its name."


def shared(value: Any) -> Delayed:
    """Put a value in the graph once, as it is."""
    return dask.delayed(value, traverse=False)


def row_partitions(X: Any) -> list[Delayed]:
    """Return the partitions of ``X``, each with all the columns."""
    ndim = getattr(X, "ndim", None)
    is_text = ndim == 1 and hasattr(X, "index") and X.dtype.kind in "OU"
    if not dask.is_dask_collection(X) or not (ndim == 2 or is_text):
        raise ValueError(
            "X must be a Dask data frame, a series of texts or a 2D Dask array. Got "
            f"{type(X).__name__}; for data in memory, call the estimator's own method."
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
    parts = row_partitions(X)
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    # A named column is cut from the computed partition, so no order can part the two.
    aligned = [
        [dask.delayed(getitem)(part, value) for part in parts]
        if key in named
        else _aligned(value, key, X, parts)
        for key, value in given.items()
    ]
    if named:
        parts = [part.drop(columns=list(named.values())) for part in parts]
    return list(zip(parts, *aligned, strict=True))


def _aligned(values: Any, name: str, X: Any, parts: list[Delayed]) -> Sequence[Any]:
    """Return the values for each of the ``parts`` of ``X``, if they must line up."""
    if values is None:
        return [None] * len(parts)
    is_array = isinstance(X, da.Array)
    if is_array and not np.isnan(X.shape[0]):
        values = values if dask.is_dask_collection(values) else da.asarray(values)
        if isinstance(values, da.Array) and values.shape == X.shape[:1]:
            values = values.rechunk(X.chunks[:1])
    if not dask.is_dask_collection(values):
        raise ValueError(
            f"{name} must be a Dask series or array partitioned like X, or the name of "
            f"a column. Got {type(values).__name__}."
        )
    own = _delayed(values)
    if len(own) != len(parts):
        raise ValueError(
            f"X has {len(parts)} partitions and {name} has {len(own)}. "
            "Partition them alike."
        )
    # A shuffle leaves rows in the order of their arrival, which differs each time that
    # it runs, and a merge then numbers them anew. So both must read the same run of it,
    # unless they are sorted by an index, and that tells every row apart.
    # An array has no index by which to check, so it may not follow a shuffle at all.
    ours, theirs = _shuffles(parts[0]), _shuffles(own[0])
    by_position = is_array or isinstance(values, da.Array)
    are_apart = bool(ours or theirs) if by_position else ours != theirs
    if are_apart and (
        by_position or not (X.known_divisions and values.known_divisions)
    ):
        raise ValueError(
            f"X and {name} do not come from the same run of a shuffle, merge or sort, "
            f"so their rows cannot be shown to line up. {_REMEDY.format(name)}"
        )
    if by_position:
        return own
    return [
        dask.delayed(_by_index)(*pair, name, are_apart)
        for pair in zip(parts, own, strict=True)
    ]


def _shuffles(part: Delayed) -> set[str]:
    """Return the names of the shuffles in the graph of a partition's collection."""
    names = {key[0] if isinstance(key, tuple) else key for key in part.dask}
    return {found[0] for name in names if (found := _SHUFFLE.search(str(name)))}


def _by_index(X: Any, values: Any, name: str, needs_unique: bool) -> Any:
    """Return a partition of a series in the order of its frame's, or refuse it."""
    if values.index.equals(X.index) and (not needs_unique or X.index.is_unique):
        return values
    is_reordered = (
        values.index.is_unique and X.index.is_unique and len(values) == len(X)
    )
    if is_reordered and X.index.isin(values.index).all():
        return values.loc[X.index]
    raise ValueError(
        f"A partition of {name} does not have the index of its partition of X, or that "
        f"index repeats, so their rows cannot be shown to line up. "
        + _REMEDY.format(name)
    )


def tree_reduce(combine: Callable[..., Any], parts: Sequence[Delayed]) -> Delayed:
    """Combine neighbours a few at a time, so that no task holds many results."""
    while len(parts) > 1:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(combine)(*group) for group in groups]
    return parts[0]
