"""One resolution at which to see the features."""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from ._levels import Levels
from ._tables import Cells, padded, recode


@dataclass(frozen=True, eq=False)
class Grid:
    """Each level's group, the groups as `Levels`, and the sampled rows' groups."""

    groups: Array
    merged: Levels
    codes: Array

    @classmethod
    def of(cls, levels: Levels, groups: Array, rows: Array) -> "Grid":
        return cls(groups, levels.merged(groups), recode(groups, rows))

    def cells(self, terms: Array) -> Cells:
        return Cells(self.merged.sizes, padded(terms))

    def singles(self, features: Array) -> tuple[Cells, Array]:
        """Return the cells of a rising selection of features, and their counts."""
        cells, merged = self.cells(features[:, None]), self.merged
        counts = merged.counts[merged.mask(features)]
        before = cells.starts[:-1] - np.arange(len(cells))
        return cells, np.insert(counts, before, 0, axis=0)

    def taps(self, width: float, power: int) -> Array:
        """Return the share of a count that reaches a bin, by feature and distance.

        It is exp(-x ** power / power), where x is the distance in units of ``width``
        times the feature's bins.
        """
        n_bins = np.maximum(self.merged.n_bins, 1)
        distance = np.arange(n_bins.max()) / (width * n_bins[:, None])
        taps = np.exp(-np.minimum(distance**power / power, 30))
        return taps * (taps > 2e-3)
