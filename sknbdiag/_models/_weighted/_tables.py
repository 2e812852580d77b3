"""Tables over the cells of one, two or three features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._typing import Array
from . import _kernels

#: Values that a step works on at once, to stay in the processor's cache.
CHUNK = 2**15


def padded(terms: Array) -> Array:
    """Return (terms, order) features as (terms, 3), filled out with -1."""
    out = np.full((len(terms), 3), -1)
    out[:, : terms.shape[1]] = terms
    return out


def recode(groups: Array, levels: Array) -> Array:
    """Return the group of each of the levels, and -1 for -1."""
    return np.append(groups, -1).astype(np.int32).take(levels)


@dataclass(frozen=True)
class Cells:
    """The layout of one table that holds the cells of several terms.

    The module `_kernels` describes ``sizes``, ``terms``, ``starts`` and ``codes``.
    """

    sizes: Array
    terms: Array

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, which: slice | Array) -> "Cells":
        return Cells(self.sizes, self.terms[which])

    @cached_property
    def shapes(self) -> Array:
        return np.append(self.sizes, 1)[self.terms]

    @cached_property
    def lengths(self) -> Array:
        """The lines of each term, with its void one."""
        return self.shapes[:, 0] * self.shapes[:, 1] * self.shapes[:, 2] + 1

    @cached_property
    def starts(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def zeros(self, width: int) -> Array:
        return np.zeros((self.starts[-1], width))

    def count(self, codes: Array, labels: Array, weights: Array, table: Array) -> Array:
        """Add each row's weight to its cells, in the column of its class."""
        columns, values = labels.astype(np.uint32), weights.reshape(-1, 1)
        _kernels.add_rows(codes, *self.layout, columns, values, table)
        return table

    def sums(self, codes: Array, values: Array) -> Array:
        """Return the sums of the (rows, m) ``values`` in each cell."""
        table, columns = self.zeros(values.shape[1]), np.zeros(len(values), np.uint32)
        _kernels.add_rows(codes, *self.layout, columns, values, table)
        return table

    def read(
        self, codes: Array, table: Array, columns: Array, run: slice = slice(None)
    ) -> Array:
        """Return, as (terms, m, rows), column ``columns[m, i]`` of row i's cells."""
        terms, starts = self.terms[run], self.starts[run]
        return _kernels.read_rows(codes, self.sizes, terms, starts, columns, table)

    def screen(self, codes: Array, values: Array) -> Array:
        """Return each term's z-score, as `_kernels.screen` defines it."""
        scratch = np.zeros((self.lengths.max(), values.shape[1]), np.float32)
        scores, values = np.empty(len(self)), values.astype(np.float32, order="C")
        _kernels.screen(codes, self.sizes, self.terms, values, scratch, scores)
        return scores

    def add_scores(self, codes: Array, table: Array, scores: Array) -> None:
        _kernels.add_scores(codes, *self.layout, table, scores)

    def blurred(self, table: Array, ordered: Array, taps: Array) -> Array:
        table = table.copy()
        _kernels.blur(self.sizes, ordered, taps, self.terms, self.starts, table.ravel())
        return table.astype(np.float32)

    @property
    def layout(self) -> tuple[Array, Array, Array]:
        return self.sizes, self.terms, self.starts
