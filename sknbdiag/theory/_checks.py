"""Size limits and checks of user input."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils._parameters import (
    NONE,
    Rule,
    check_parameter,
    either,
    is_integer,
    is_number,
)
from .._utils._typing import Floats

#: Classes times cells: 32 MiB a table, of which the errors hold about twelve.
MAX_ENTRIES = 2**22
#: numpy 1 has 32 axes. Classes take one, and schemata another.
MAX_FEATURES = 30
#: Loose enough for probabilities that went through float32.
SUM_TOLERANCE = 1e-6


def check_n_features(n_features: int) -> None:
    """Refuse more features than a table has axes for."""
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"A joint distribution holds at most {MAX_FEATURES} features; got "
            f"{n_features}. Use fewer features."
        )


def check_size(shape: Sequence[int]) -> None:
    """Refuse a table of this shape, which need not exist yet, if it is too large."""
    check_n_features(len(shape) - 1)
    # Python's integers, as a product of numpy's could overflow and pass.
    entries = math.prod(map(int, shape))
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"A joint distribution holds at most {MAX_ENTRIES:,} entries (classes "
            f"times cells), but the shape {tuple(shape)} has {entries:,}. Use fewer "
            "features or levels."
        )


def check_likelihoods(likelihoods: ArrayLike) -> Floats:
    """Return a read-only P(x|c), (classes, k1, ..., kd), with each class's sum 1."""
    shape = _shape(likelihoods)
    if len(shape) < 2 or shape[0] < 2 or 0 in shape:
        raise ValueError(
            "likelihoods must have shape (classes, k1, ..., kd), with at least two "
            f"classes and one feature; got shape {shape}."
        )
    check_size(shape)
    return _normalized(likelihoods, "likelihoods", tuple(range(1, len(shape))))


def check_prior(prior: ArrayLike | None, n_classes: int) -> Floats:
    """Return a read-only positive P(c), (classes,), uniform by default."""
    if prior is None:
        prior = np.full(n_classes, 1 / n_classes)
    if _shape(prior) != (n_classes,):
        raise ValueError(
            f"prior must hold one probability for each of the {n_classes} classes; "
            f"got shape {_shape(prior)}."
        )
    checked = _normalized(prior, "prior", (0,))
    if not checked.all():
        raise ValueError(
            f"prior must be positive; got {checked.tolist()}. Leave out a class that "
            "never occurs."
        )
    return checked


def check_labels(
    labels: Iterable[Any] | None, size: int, name: str, *, distinct: bool = True
) -> tuple[Any, ...]:
    """Return ``size`` labels as plain Python values, 0 to ``size - 1`` by default."""
    if labels is None:
        return tuple(range(size))
    plain = tuple(
        label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label
        for label in check_collection(labels, name)
    )
    if len(plain) != size:
        raise ValueError(f"{name} must have {size} entries; got {len(plain)}.")
    if distinct and len(set(plain)) != size:
        raise ValueError(f"{name} must be distinct; got {plain}.")
    return plain


def check_feature_names(names: Iterable[str] | None, size: int) -> tuple[str, ...]:
    """Return distinct strings, by default those that scikit-learn would make up."""
    if names is None:
        return tuple(f"x{i}" for i in range(size))
    checked = check_labels(names, size, "feature_names")
    if not all(isinstance(name, str) for name in checked):
        raise TypeError(f"feature_names must be strings; got {checked}.")
    return checked


def check_levels(
    levels: Iterable[Iterable[Any]] | None, shape: Sequence[int]
) -> tuple[tuple[Any, ...], ...]:
    """Return each feature's labels, which are only shown and so may repeat."""
    given = [None] * len(shape) if levels is None else levels
    lists = check_labels(given, len(shape), "levels", distinct=False)
    return tuple(
        check_labels(labels, size, f"levels[{i}]", distinct=False)
        for i, (labels, size) in enumerate(zip(lists, shape, strict=True))
    )


def check_collection(values: Any, name: str) -> list[Any]:
    """Return the items of anything iterable but a string."""
    if isinstance(values, str) or not np.iterable(values):
        raise TypeError(f"{name} must be a list; got {values!r}.")
    return list(values)


def integer_between(least: int, most: int) -> Rule:
    """Return the rule for a whole number in a range that includes both ends."""
    return Rule(
        lambda v: is_integer(v) and least <= v <= most,
        f"an integer from {least} to {most}",
    )


def class_index(label: Any, classes: Sequence[Any]) -> int:
    """Return the position of a class label."""
    if label not in classes:
        raise ValueError(f"Unknown class {label!r}; the classes are {list(classes)}.")
    return classes.index(label)


def feature_indices(features: Iterable[Any], names: Sequence[str]) -> tuple[int, ...]:
    """Return the positions of distinct features, given by name or position."""
    indices: list[int] = []
    for feature in features:
        if isinstance(feature, str) and feature in names:
            index = names.index(feature)
        elif is_integer(feature) and 0 <= feature < len(names):
            index = int(feature)
        else:
            raise ValueError(
                f"Unknown feature {feature!r}; expected a position from 0 to "
                f"{len(names) - 1} or one of {list(names)}."
            )
        if index in indices:
            raise ValueError(f"Feature {names[index]!r} is listed more than once.")
        indices.append(index)
    return tuple(indices)


def nats_per_unit(owner: str, base: float | None) -> float:
    """Return what divides nats to give information in ``base``."""
    above_one = Rule(lambda v: is_number(v) and 1 < v < math.inf, "a number above 1")
    check_parameter(owner, "base", base, either(NONE, above_one))
    return 1.0 if base is None else math.log(base)


def _shape(values: Any) -> tuple[int, ...]:
    # np.shape would first copy nested lists into an array, however large.
    if isinstance(values, list | tuple) and values:
        return (len(values), *_shape(values[0]))
    return np.shape(values)


def _normalized(values: ArrayLike, name: str, axes: tuple[int, ...]) -> Floats:
    """Return a read-only copy of probabilities, rescaled to sum to 1 over ``axes``."""
    # "same_kind" refuses strings and complex numbers, which a plain cast would take.
    try:
        table = np.asarray(values).astype(float, casting="same_kind", order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of real numbers: {error}"
        ) from error
    invalid = ~(np.isfinite(table) & (table >= 0))
    if invalid.any():
        where = np.argwhere(invalid)[0].tolist()
        raise ValueError(
            f"{name} must be finite and not negative; got {table[tuple(where)]} at "
            f"{where}."
        )
    totals = table.sum(axis=axes, keepdims=True)
    if np.abs(totals - 1).max() > SUM_TOLERANCE:
        scope = " within each class" if table.ndim > 1 else ""
        sums = ", ".join(f"{total:.8g}" for total in totals.flat)
        raise ValueError(f"{name} must sum to 1{scope}; got {sums}.")
    table /= totals
    table.flags.writeable = False
    return table
