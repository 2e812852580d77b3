"""A run of encoded rows."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array


@dataclass(frozen=True)
class Block:
    """Rows as int32 levels, numbered across all features; -1 is no evidence.

    Row ``r`` holds ``levels[indptr[r]:indptr[r + 1]]``. A dense block lists every
    feature. A sparse one lists the stored entries, which belong to ``features``,
    and every other feature is at its level in ``zeros``.
    """

    indptr: Array
    levels: Array
    features: Array | None = None
    zeros: Array | None = None

    @classmethod
    def from_dense(cls, levels: Array) -> "Block":
        n_rows, width = levels.shape
        return cls(np.arange(n_rows + 1) * width, levels.ravel())

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def dense(self, features: Array | None = None) -> Array:
        """Return (rows, features) levels, of all features or of a rising selection."""
        if self.zeros is None:
            levels = self.levels.reshape(len(self), -1)
            if features is None or len(features) == levels.shape[1]:
                return levels
            return levels.take(features, axis=1)
        if features is None:
            features = np.arange(len(self.zeros))
        position = np.full(len(self.zeros), -1)
        position[features] = np.arange(len(features))
        columns = position[self.features]
        wanted = columns >= 0
        rows = np.repeat(np.arange(len(self)), np.diff(self.indptr))
        levels = np.tile(self.zeros[features], (len(self), 1))
        levels[rows[wanted], columns[wanted]] = self.levels[wanted]
        return levels
