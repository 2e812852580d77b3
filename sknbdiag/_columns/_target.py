"""Labels and weights, checked and made ready for counting.

A fit does this before it looks at the columns.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from .._utils._parallel import slices
from .._utils._typing import Floats, Ints, Values
from ._column import NUMBER_TYPES, Column, objects, read_array, read_series

#: Labels are sorted in runs of this many, so that a long ``y`` is never copied whole.
_CHUNK = 2**18
#: The significance of a pair takes the fourth power of counts.
_MOST_WEIGHT = 1e50


@dataclass(frozen=True)
class Target:
    """The labels and weights of some rows.

    ``classes`` is the sorted labels. ``index`` is (rows,), each row's position among
    them, and ``weights`` is (rows,), or None for all ones.
    """

    classes: Values
    index: Ints
    weights: Floats | None = None

    def labels(self, rows: Any = slice(None)) -> Ints:
        """Return class positions, as the fresh int32 array that kernels take."""
        return self.index[rows].astype(np.int32)

    def weight(self, rows: Any = slice(None)) -> Floats:
        """Return weights, as the fresh float64 array that kernels take."""
        if self.weights is None:
            return np.ones(len(self.index[rows]))
        return self.weights[rows].astype(float)

    @cached_property
    def n_rows(self) -> int:
        """The number of rows that have any weight."""
        if self.weights is None:
            return len(self.index)
        return int(np.count_nonzero(self.weights))

    @cached_property
    def total_weight(self) -> float:
        return float(len(self.index) if self.weights is None else self.weights.sum())

    def class_weights(self) -> Floats:
        """Return the (classes,) total weight of each class."""
        return np.bincount(self.index, self.weights, len(self.classes)).astype(float)

    def take(self, rows: Ints | slice) -> "Target":
        weights = None if self.weights is None else self.weights[rows]
        return Target(self.classes, self.index[rows], weights)

    def without_classes(self) -> "Target":
        return unlabelled(len(self.index), self.weights)


def unlabelled(n_rows: int, weights: Floats | None) -> Target:
    return Target(np.zeros(1), np.broadcast_to(np.int8(0), n_rows), weights)


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Return finite, non-negative weights, one a row."""
    if sample_weight is None:
        return None
    if (
        nw.dependencies.is_polars_series(sample_weight)
        and sample_weight.dtype.is_integer()
    ):
        sample_weight = sample_weight.cast(float)  # numpy has no type of 128 bits
    try:
        weights = np.ma.filled(np.asanyarray(sample_weight, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.broadcast_to(weights, n_rows)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected ({n_rows},), one "
            "weight for each row of X."
        )
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
        raise ValueError(
            "sample_weight must be finite and not negative. Got "
            f"{weights[row]} at row {row}."
        )
    if weights.max() > _MOST_WEIGHT:
        raise ValueError(
            f"sample_weight reaches {weights.max():.3g}, past which counts overflow. "
            "Weights are frequencies: scale them to average 1."
        )
    return weights


def read_groups(groups: Any, n_rows: int) -> Ints | None:
    """Number each row's group from 0, in the sorted order of the groups' names."""
    if groups is None:
        return None
    series = nw.from_native(groups, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        column = read_series(series, "groups")
    else:
        values = np.asanyarray(
            groups, object if isinstance(groups, list | tuple) else None
        )
        if values.ndim != 1:
            raise ValueError(
                "groups must hold a value for each row of X, such as df['customer']. "
                f"Got {type(groups).__name__} of shape {values.shape}."
            )
        column = read_array(values, "groups")
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but groups has {len(column)} values.")
    if (missing := column.is_missing()).any():
        raise ValueError(
            f"groups has {missing.sum()} missing values, the first at row "
            f"{missing.argmax()}. Give each such row a group of its own, or drop it."
        )
    numbers = column.values
    if column.index is not None:
        order = sorted(range(len(numbers)), key=lambda i: repr(column.values[i]))
        numbers = np.argsort(order)[column.index]
    names, index = np.unique(numbers, return_inverse=True)
    if len(names) < 2:
        raise ValueError("groups has only one value, so no group can be held out.")
    return index


def are_too_light(total: float, n_rows: int) -> bool:
    """Whether weights of this sum, over so many rows, cannot be frequencies."""
    return total < 0.2 * n_rows


def check_total_weight(total: float) -> None:
    if total == 0:
        raise ValueError(
            "sample_weight is all zero; expected at least one positive weight."
        )


def read_target(
    y: Any, n_rows: int, weights: Floats | None = None, classes: Values | None = None
) -> Target:
    """Encode the labels against ``classes``, by default those that occur."""
    found, index = read_labels(y)
    if len(index) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows and y has "
            f"{len(index)} labels."
        )
    if classes is None:
        return Target(found, index, weights)
    positions = class_positions(found, classes)
    return Target(classes, positions.astype(_index_type(classes))[index], weights)


def refuse_non_classes(classes: Values, sizes: Ints, name: str) -> None:
    """Refuse labels that are identifiers or amounts, given each class's rows."""
    n_classes, n_rows = np.count_nonzero(sizes), int(sizes.sum())
    sizes = sizes[sizes > 0]
    # Codes for many real classes lie close together, and few of them are rare.
    is_spread = (
        classes.dtype.kind in "iuf" and np.ptp(classes.astype(float)) > 3 * n_classes
    )
    is_thin = np.median(sizes) < 3 or (is_spread and np.mean(sizes < 3) > 0.1)
    if n_classes > max(n_rows / 2, 20) or (n_classes > 100 and is_thin):
        raise ValueError(
            f"{name} has {n_classes:,} different values in {n_rows:,} rows, like an "
            "identifier or an amount. Expected class labels: choose another column, or "
            "cut an amount into a few classes."
        )


def class_positions(found: Values, classes: Values) -> Ints:
    """Return where each of the ``found`` labels is in ``classes``."""
    known = {label: c for c, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in known]:
        raise ValueError(
            f"y has the labels {unknown}, which are not among the classes "
            f"{classes.tolist()}."
        )
    return np.array([known[label] for label in found.tolist()], dtype=np.intp)


def read_labels(y: Any, name: str = "y") -> tuple[Values, Ints]:
    """Return the sorted distinct labels, and each row's position among them."""
    series = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        _refuse_lists(series.head(1).to_list(), name)
        column, dtype = read_series(series, name), None
    elif sparse.issparse(y):
        raise _not_one_label(name, f"a sparse matrix of shape {y.shape}", True)
    else:
        values = (
            np.array(y, object) if isinstance(y, list | tuple) else np.asanyarray(y)
        )
        if values.ndim != 1:
            if values.ndim != 2 or values.shape[1] != 1:
                raise _not_one_label(name, f"shape {values.shape}", values.ndim == 2)
            column_or_1d(values, warn=True)
            values = (
                np.ma.ravel(values) if np.ma.is_masked(values) else np.ravel(values)
            )
        _refuse_lists(values[:1].tolist(), name)
        column = read_array(values, name)
        dtype = values.dtype if values.dtype.kind in "US" else None
    if column.kind in ("date", "duration"):
        raise ValueError(
            f"Unknown label type: {name} holds {column.kind}s, not classes."
        )
    if (missing := column.is_missing()).any():
        raise ValueError(
            f"{name} has {missing.sum()} missing labels (NaN, None or null), the first "
            f"at row {missing.argmax()}. Every row needs a class: drop those rows."
        )
    classes, index = _sorted_labels(column, name)
    if classes.dtype.kind == "f":
        odd = classes[np.isinf(classes) | (classes != np.floor(classes))]
        if len(odd):
            raise ValueError(
                f"Unknown label type: {name} is continuous, with values such as "
                f"{odd[0]}. Expected class labels: whole numbers, strings or booleans."
            )
    return classes if dtype is None else classes.astype(dtype), index


def _refuse_lists(labels: list[Any], name: str) -> None:
    for label in labels:
        if isinstance(label, list | tuple | set | frozenset | np.ndarray):
            raise _not_one_label(name, f"rows such as {label!r}", True)


def _not_one_label(name: str, got: str, has_several: bool) -> ValueError:
    remedy = (
        " For several labels in each row, wrap a classifier in scikit-learn's "
        "MultiOutputClassifier, which takes a dense column for each label, or in its "
        "OneVsRestClassifier, which takes the flags that MultiLabelBinarizer gives."
    )
    return ValueError(
        f"{name} should be a 1d array of labels. Got {got}.{remedy * has_several}"
    )


def _index_type(classes: Values) -> np.dtype[Any]:
    return np.min_scalar_type(-len(classes) - 1)


def _sorted_labels(column: Column, name: str) -> tuple[Values, Ints]:
    values = column.values if column.index is None else column.index
    chunks = slices(len(values), _CHUNK)
    found = np.unique(
        np.concatenate([values[:0], *(_distinct(values[c]) for c in chunks)])
    )
    index = np.empty(len(values), _index_type(found))
    for chunk in chunks:
        index[chunk] = np.searchsorted(found, values[chunk])
    if column.index is None:
        return found, index
    labels = column.values[found].tolist()
    if all(isinstance(label, NUMBER_TYPES) for label in labels):
        unsorted = np.array(labels)
    elif all(isinstance(label, str) for label in labels) or all(
        isinstance(label, bytes) for label in labels
    ):
        unsorted = objects(labels)
    else:
        types = sorted({type(label).__name__ for label in labels})
        raise ValueError(
            f"Unknown label type: {name} holds {' and '.join(types)}. Expected labels "
            "that are all strings or all numbers."
        )
    classes, rank = np.unique(unsorted, return_inverse=True)
    return classes, rank.astype(index.dtype)[index]


def _distinct(values: Values) -> Values:
    if values.dtype.kind == "i" and values.min() >= 0 and values.max() < _CHUNK:
        return np.flatnonzero(np.bincount(values)).astype(values.dtype)
    return np.unique(values)
