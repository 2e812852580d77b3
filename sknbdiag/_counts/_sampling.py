"""The row sampler.

A sample is drawn class by class. A *quota rule* says how many rows each class gets,
and each drawn row then stands for those of its class that were not drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._columns._input import Input
from .._columns._target import Target
from .._utils._typing import Floats, Ints

#: From the (classes,) numbers of rows, and a smaller total, to the rows to draw.
QuotaRule = Callable[[Ints, int], Ints]


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows: all of the training rows, or a sample of them.

    A row of class ``c`` stands for ``sampling_weights[c]`` training rows.
    """

    table: Input
    target: Target
    sampling_weights: Floats

    @classmethod
    def whole(cls, table: Input, target: Target) -> Self:
        return cls(table, target, np.ones(len(target.classes)))

    def take(self, rows: Ints) -> "Sample":
        return Sample(
            self.table.take(rows), self.target.take(rows), self.sampling_weights
        )

    def population_weights(self, rows: slice = slice(None)) -> Floats:
        """Return the training weight that each row stands for."""
        return self.target.weight(rows) * self.sampling_weights[self.target.index[rows]]


def equal_quotas(sizes: Ints, size: int) -> Ints:
    """Give the classes equal numbers as far as they can, so a rare one stays whole."""
    rising = np.sort(sizes)
    # What each class could have, if all the smaller ones were taken whole.
    room = (size - np.cumsum(rising) + rising) // np.arange(len(sizes), 0, -1)
    return np.minimum(sizes, max(room[rising > room][0], 1))


def mixed_quotas(sizes: Ints, size: int) -> Ints:
    """Share out half of a sample equally, so rare classes count, and half by size."""
    quotas = np.minimum(sizes, max(size // (2 * len(sizes)), 1))
    rest = sizes - quotas
    spare = max(size - quotas.sum(), 0)
    # Differences of a rounded running sum add up to exactly `spare`.
    return quotas + np.diff(rest.cumsum() * spare // max(rest.sum(), 1), prepend=0)


def class_quotas(sizes: Ints, size: float, rule: QuotaRule) -> Ints:
    """Return the rows to draw of each class: all, if there are at most ``size``."""
    return sizes if sizes.sum() <= size else rule(sizes, int(size))


def class_members(target: Target) -> list[Ints]:
    """Return the positions of each class's rows that have any weight."""
    used = True if target.weights is None else target.weights > 0
    return [
        np.flatnonzero((target.index == c) & used) for c in range(len(target.classes))
    ]


def draw_members(members: list[Ints], quotas: Ints, random_state: Any) -> Ints:
    """Return the sorted positions of a random ``quotas[c]`` members of each class."""
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    chosen = [
        rng.choice(rows, quota, replace=False) if quota < len(rows) else rows
        for rows, quota in zip(members, quotas, strict=True)
    ]
    return np.sort(np.concatenate(chosen))


def draw_sample(
    rows: Sample, size: float, rule: QuotaRule, random_state: Any
) -> tuple[Sample, Ints]:
    """Return about ``size`` of the rows that have weight, and their positions."""
    members = class_members(rows.target)
    sizes = np.array([len(positions) for positions in members])
    if sizes.sum() <= size:
        positions = np.sort(np.concatenate(members))
        whole = len(positions) == rows.table.shape[0]
        return rows if whole else rows.take(positions), positions
    quotas = class_quotas(sizes, size, rule)
    positions = draw_members(members, quotas, random_state)
    sampling_weights = rows.sampling_weights * sizes / np.maximum(quotas, 1)
    return replace(rows.take(positions), sampling_weights=sampling_weights), positions
