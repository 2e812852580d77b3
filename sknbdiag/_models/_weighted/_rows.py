"""The rows that the weights are fitted on: a sample, in an order of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ..._encoding._target import Target
from ..._typing import Array
from ._levels import Levels


@dataclass(frozen=True)
class Rows:
    """Distinct rows, as (features, rows) ``levels``.

    ``weights`` are frequencies. A row stands for ``inflation`` times as many of the
    table from which it was sampled.
    """

    levels: Array
    labels: Array
    weights: Array
    inflation: Array
    n_classes: int

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def mass(self) -> Array:
        """The weight that each row stands for in the whole table."""
        return self.weights * self.inflation

    @cached_property
    def units(self) -> Array:
        """What leaving each row out takes from the counts."""
        return np.minimum(self.weights, 1).astype(np.float32)

    @cached_property
    def classes(self) -> Array:
        """(classes, rows): each row's own class, then its rivals."""
        turns = np.arange(self.n_classes)[:, None]
        return ((self.labels + turns) % self.n_classes).astype(np.uint32)


def sample_rows(target: Target, most: int, random_state: Any) -> tuple[Array, Array]:
    """Return at most ``most`` positions, and the inverse of each class's chance.

    Classes get equal numbers of rows as far as they can, so a rare one stays whole.
    """
    rows = np.arange(len(target.index))
    if target.weights is not None:
        rows = rows[target.weights > 0]
    if len(rows) <= most:
        return rows, np.ones(len(target.classes))
    labels = target.index[rows]
    sizes = np.bincount(labels, minlength=len(target.classes))
    rising = np.sort(sizes)
    room = (most - np.cumsum(rising) + rising) // np.arange(len(sizes), 0, -1)
    taken = np.minimum(sizes, max(room[rising > room][0], 1))
    seed = check_random_state(random_state).randint(2**31 - 1)
    draw = np.random.default_rng(seed).choice
    drawn = [draw(rows[labels == c], n, replace=False) for c, n in enumerate(taken)]
    return np.sort(np.concatenate(drawn)), sizes / np.maximum(taken, 1)


def distinct_rows(
    levels: Levels, rows: Array, tags: Array, weights: Array
) -> tuple[Array, Array]:
    """Return the position and the summed weight of one of each set of equal rows.

    ``rows`` is (features, rows) levels, and ``tags`` is (m, rows) of whatever else
    tells rows apart. The order depends neither on that of the rows nor on what the
    categories are called, so that neither can change a fit by rounding.
    """
    tagged = _hash_columns(tags)
    marks = _mix(np.arange(len(levels.counts) + 1, dtype=np.uint64))
    _, first, index = np.unique(
        _hash_rows(marks, rows, tagged), return_index=True, return_inverse=True
    )
    weights = np.bincount(index, weights)
    named = np.flatnonzero(levels.n_bins[levels.feature_of] == 0)
    if not len(named):
        return first, weights
    # A category is marked by its counts, and then by the rows that it occurs in.
    rows = rows.take(first, axis=1)
    tagged = _mix(tagged[first]) + _hash_columns(weights[None])
    described = np.vstack([levels.feature_of, levels.counts.T])
    marks[named] = _hash_columns(described[:, named])
    for _ in range(2):
        hashes = _hash_rows(marks, rows, tagged)
        if len(np.unique(marks[named])) == len(named):
            break
        for feature in rows[levels.n_bins == 0]:
            np.add.at(marks, feature, hashes)
        marks = _mix(marks)
    else:
        hashes = _hash_rows(marks, rows, tagged)
    order = np.argsort(hashes)
    return first[order], weights[order]


def _hash_rows(marks: Array, rows: Array, tagged: Array) -> Array:
    total = tagged.copy()
    for feature in rows:
        total += marks.take(feature)
    return _mix(total)


def _hash_columns(values: Array) -> Array:
    total = np.zeros(values.shape[1], np.uint64)
    for bits in values.astype(np.float32).view(np.uint32):
        total = _mix(total + bits)
    return total


def _mix(values: Array) -> Array:
    """Scramble 64-bit integers, as the SplitMix64 generator does."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def thinned(importance: Array, size: float, floor: float) -> tuple[Array, Array]:
    """Draw about ``size`` positions in proportion to importance, at even steps.

    Return them with their chances. Those of importance below ``floor`` are thinned,
    however much room there is.
    """
    step = max(importance.sum(dtype=float) / size, floor)
    for _ in range(2):  # the room that sure positions leave goes to the others
        step = max(np.minimum(importance, step).sum(dtype=float) / size, floor)
    chances = np.minimum(importance / step, 1)
    passed = np.floor(np.cumsum(chances, dtype=float) + 0.5)
    drawn = np.flatnonzero(np.diff(passed, prepend=0) > 0)
    return drawn, chances[drawn]
