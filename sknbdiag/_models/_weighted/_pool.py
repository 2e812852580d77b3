"""One term for all the weaker features of a wide table."""

import numpy as np

from ..._encoding._encoder import Encoder
from ..._encoding._input import Input
from ..._typing import Array
from .._kernels import sum_levels
from ._counted import lift
from ._levels import Levels


class Pool:
    """The sum of the single terms of ``features``, which share one weight.

    It costs a row its stored entries, not its features.
    """

    def __init__(
        self,
        features: Array,
        levels: Levels,
        groups: Array,
        class_counts: Array,
        pseudo: float,
    ) -> None:
        self.features, self._classes, self._pseudo = features, class_counts, pseudo
        merged = levels.merged(groups)
        self._levels = np.flatnonzero(levels.mask(features))
        lines = groups + merged.offsets[levels.feature_of]
        self._counts = merged.counts.T.take(lines[self._levels], axis=1)
        self._shape = len(levels.counts) + 1, len(class_counts)

    def table(self, left_out: int | None = None) -> Array:
        """Return the (levels + 1, classes) values, less a row of one class if given."""
        unit = (np.arange(len(self._classes)) == left_out)[:, None]
        counts, classes = self._counts - unit, self._classes[:, None] - unit
        table = np.zeros(self._shape)
        values = np.log(lift(counts.clip(0), classes.clip(0), self._pseudo))
        table[self._levels] = (values - values.mean(axis=0)).T
        return table

    def left_out(self, encoder: Encoder, table: Input, labels: Array) -> Array:
        """Return the (rivals, rows) values, each row left out of the counts."""
        out = np.empty((len(self._classes) - 1, len(labels)), np.float32)
        for label in np.unique(labels):
            positions = np.flatnonzero(labels == label)
            values, part = self.table(label), table.take(positions)
            encode = encoder.bind(part)
            for rows in part.blocks():
                sums = np.roll(sum_levels(encode(rows), values).T, -label, axis=0)
                # Rounded, and clear of -0, so that sparse rows hash as dense ones do.
                out[:, positions[rows]] = np.round(sums[1:] - sums[0], 4) + 0.0
        return out
