"""The rows that per-row figures are computed on."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from .._encoding._input import Input
from .._encoding._target import Target
from .._typing import Array

#: Leaving a row out visits all its feature pairs. Past this many visits the sample
#: shrinks, as far as `_LEAST_ROWS`, and after that fewer features are paired.
_VISITS = 2**28
_LEAST_ROWS = 2000


class Rows(NamedTuple):
    """Labelled rows. One of class ``c`` stands for ``expansion[c]`` training rows."""

    table: Input
    target: Target
    expansion: Array

    @classmethod
    def whole(cls, table: Input, target: Target) -> "Rows":
        return cls(table, target, np.ones(len(target.classes)))

    def weight(self, rows: slice = slice(None)) -> Array:
        """Return the training weight that each row stands for."""
        return self.target.weight(rows) * self.expansion[self.target.index[rows]]


def most_features(subsample: int | None, n_rows: int) -> float:
    """Return how many features can be paired within the visits."""
    if subsample is None:
        return np.inf
    return float(np.sqrt(2 * _VISITS / min(subsample, n_rows, _LEAST_ROWS)))


def sample_size(subsample: int | None, n_pairs: int) -> float:
    if subsample is None:
        return np.inf
    return min(subsample, max(_VISITS // max(n_pairs, 1), _LEAST_ROWS))


def class_quotas(sizes: Array, size: float) -> Array:
    """Share out a sample: half equally, so rare classes count, and half by size."""
    if sizes.sum() <= size:
        return sizes
    quotas = np.minimum(sizes, max(int(size) // (2 * len(sizes)), 1))
    rest = sizes - quotas
    spare = max(int(size) - quotas.sum(), 0)
    return quotas + np.diff(rest.cumsum() * spare // max(rest.sum(), 1), prepend=0)


def class_members(target: Target) -> list[Array]:
    """Return the positions of each class's rows that have any weight."""
    used = True if target.weights is None else target.weights > 0
    return [
        np.flatnonzero((target.index == c) & used) for c in range(len(target.classes))
    ]


def draw(members: list[Array], quotas: Array, random_state: Any) -> Array:
    """Return the sorted positions of a random ``quotas[c]`` members of each class."""
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    chosen = [
        rng.choice(rows, quota, replace=False) if quota < len(rows) else rows
        for rows, quota in zip(members, quotas, strict=True)
    ]
    return np.sort(np.concatenate(chosen))


def draw_sample(rows: Rows, size: float, random_state: Any) -> tuple[Rows, Array]:
    """Return at most about ``size`` of the rows, and their positions."""
    members = class_members(rows.target)
    sizes = np.array([len(positions) for positions in members])
    quotas = class_quotas(sizes, size)
    positions = draw(members, quotas, random_state)
    if len(positions) == rows.table.shape[0]:
        return rows, positions
    expansion = rows.expansion * sizes / np.maximum(quotas, 1)
    return Rows(
        rows.table.take(positions), rows.target.take(positions), expansion
    ), positions
