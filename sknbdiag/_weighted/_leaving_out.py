"""What a row's terms must leave out, and what its weight is worth as evidence.

Without groups, a row's observation is subtracted from the tables. With groups, tables
get more *views*: blocks of columns, one column for each class. View 0 holds all the
rows, and view f all but the groups of fold f. A row then reads its fold's view.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base._typing import Floats, Floats32, Ints
from .._counts._copies import find_observations
from .._counts._counting import Batch
from .._counts._groups import group_folds
from .._counts._sampling import Sample
from .._encoding._target import Target
from ._tuning import Tuning


class Discounted(NamedTuple):
    """What leaving out does. ``unit`` and ``view`` are (rows,).

    Counts are divided by ``scale``, so that they sum to the number of independent rows
    that the table is worth. That is done after counting, since whole weights add
    exactly in any order. ``unit`` is the weight of a row's observation on that scale,
    and ``view`` is all 0 without groups.
    """

    scale: float
    unit: Floats32
    view: Ints
    n_views: int

    @property
    def views(self) -> Ints | None:
        """``view``, or None without groups."""
        return None if self.n_views == 1 else self.view


def by_view(batch: Batch, views: Ints | None) -> Batch:
    """Return rows to count, whose "classes" are the columns of all the views."""
    if views is None:
        return batch
    target, n_classes = batch.target, len(batch.target.classes)
    columns = views.astype(np.intp) * n_classes + target.index
    every = np.arange((int(views.max()) + 1) * n_classes)
    return replace(batch, target=Target(every, columns, target.weights))


def complete_views(sums: Floats, n_views: int) -> Floats:
    """Turn (lines, views × m) sums of each fold's own rows into those of the views."""
    if n_views == 1:
        return sums
    by_view = sums.reshape(len(sums), n_views, -1)
    return (by_view.sum(axis=1, keepdims=True) - by_view).reshape(sums.shape)


def discount(rows: Sample, groups: Ints | None, tuning: Tuning) -> Discounted:
    """Find each row's copies and its fold."""
    target = rows.target
    observations, weights = find_observations(rows.table, target), target.weight()
    scale = observations.mean_unit(rows.expanded_weights())
    view = np.zeros(len(weights), np.int8)
    if groups is not None:
        view[:] = 1 + group_folds(groups, target.labels(), weights, tuning.n_folds)
    unit = (observations.unit / scale).astype(np.float32)
    return Discounted(scale, unit, view, int(view.max()) + 1)
