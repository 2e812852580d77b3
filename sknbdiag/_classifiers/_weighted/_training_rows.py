"""The sampled rows, on which the base learners are scored and the weights are fitted.

`_sampling` makes them in step 2 of a fit, and every later step reads them.

Adding a constant to all of a row's class scores changes nothing. So scores are held as
*margins*: each other class's score less that of the row's own class, in an array of
shape (classes - 1, rows). With two classes, that halves the memory and the work.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._utils._typing import Floats, Floats32, Ints
from ._binning import (
    CoarseBinning,
    SelectedFeatures,
    equal_frequency_bins,
    number_coarse_bins,
    supervised_split_steps,
)
from ._histograms import remap

#: Each supervised split costs a search, so more coarse bins than this are made by
#: equal frequency.
_MOST_SUPERVISED_BINS = 8


@dataclass(frozen=True)
class TrainingRows:
    """The selected features of the sampled rows, with their labels and weights."""

    selection: SelectedFeatures
    #: (selected features, rows), with -1 for an unknown value.
    levels: Ints
    #: (base learners, classes - 1, rows): the margins of the `PrecomputedLearners`.
    precomputed: Floats32
    #: (rows,): the position of each row's class.
    labels: Ints
    #: (rows,): each row's weight, over `TrainingData.scale`.
    weights: Floats
    #: (rows,): how many rows of the whole table each sampled row stands for.
    sampling_weights: Floats
    #: (rows,): both are as in `TrainingData`.
    observation_weights: Floats32
    fold: Ints
    #: The number of blocks of out-of-fold counts, which is 1 without groups.
    n_folds: int
    #: (rows,): where each row is in `TrainingData.in_memory`.
    positions: Ints
    #: The binnings so far, by what was asked for and also by their coarse bins.
    _binnings: dict[Hashable, CoarseBinning] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return int(self.selection.all_levels.counts.shape[1])

    @cached_property
    def has_unknown(self) -> bool:
        return bool(self.levels.min(initial=0) < 0)

    @cached_property
    def population_weights(self) -> Floats:
        """(rows,): the weight that each row stands for in the whole table."""
        return self.weights * self.sampling_weights

    @cached_property
    def removed(self) -> Floats32:
        """(rows,): the weight to subtract from the counts, to leave each row out.

        It is 0 with groups, since a row is not in its out-of-fold counts at all.
        """
        return self.observation_weights * (self.n_folds == 1)

    @cached_property
    def classes(self) -> Ints:
        """(classes, rows): each row's own class, and then those of its margins.

        For example, a row of class 1 out of three has 1, 2, 0.
        """
        turns = np.arange(self.n_classes)[:, None]
        return ((self.labels + turns) % self.n_classes).astype(np.uint32)

    @cached_property
    def count_columns(self) -> Ints:
        """(classes, rows): where each row finds its `classes` in out-of-fold counts."""
        return (self.classes + self.fold * self.n_classes).astype(np.uint32)

    def margins(self, scores: Floats32) -> Floats32:
        """Turn (learners, rows, classes) scores into (learners, classes - 1, rows)."""
        by_class = scores[:, np.arange(len(self)), self.classes]
        return by_class[:, 1:] - by_class[:, :1]

    def equal_frequency_binning(
        self, max_bins: int, max_categories: float = np.inf
    ) -> CoarseBinning:
        """Return the rows with each number in coarse bins of about equal weight."""
        if (key := (max_bins, max_categories, False)) not in self._binnings:
            found = equal_frequency_bins(self.selection.levels, *key[:2])
            self._binnings[key] = self._binning(found)
        return self._binnings[key]

    def supervised_binning(self, max_bins: int, max_categories: int) -> CoarseBinning:
        """Return the rows with each number split where the classes' shares change.

        That matters only with few bins. Many bins are made by equal frequency.
        """
        if max_bins > _MOST_SUPERVISED_BINS:
            return self.equal_frequency_binning(max_bins, max_categories)
        if (key := (max_bins, max_categories, True)) not in self._binnings:
            starts_bin = self._split_steps < max_bins
            found = number_coarse_bins(
                self.selection.levels, starts_bin, max_categories
            )
            self._binnings[key] = self._binning(found)
        return self._binnings[key]

    @cached_property
    def _split_steps(self) -> Floats:
        return supervised_split_steps(self.selection.levels, _MOST_SUPERVISED_BINS - 1)

    def _binning(self, coarse_bin_of: Ints) -> CoarseBinning:
        # Features with few levels get the same coarse bins at every size, so the same
        # binning is asked for many times.
        if (key := coarse_bin_of.tobytes()) not in self._binnings:
            merged = self.selection.levels.merged(coarse_bin_of)
            coarse_bins = remap(coarse_bin_of, self.levels)
            self._binnings[key] = CoarseBinning(
                self.selection, coarse_bin_of, merged, coarse_bins
            )
        return self._binnings[key]
