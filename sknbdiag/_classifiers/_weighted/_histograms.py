"""Tables over the coarse bins of one to three features, and the loops that use them.

Stacking and boosting spend most of their time here. They add each row's weight or
residual to its cell in hundreds of tables, and later read each row's cell back.

Throughout, ``coarse_bins`` is (features, rows), with -1 for an unknown value. Every
loop takes a few tables at a time over all the rows, so that those tables stay in the
processor's cache.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils._compile import add_four, kernel
from ..._utils._parallel import in_parts
from ..._utils._typing import Bools, Floats, Floats32, Ints

#: This many tables are filled in one pass. Where most rows share a cell, each addition
#: to a table must wait for the last, and the additions to the others fill that time.
_INTERLEAVED = 4
#: The number of cell indices that are computed at a time, which fits the cache.
_CACHED_CELLS = 2**16


def remap(mapping: Ints, levels: Ints) -> Ints:
    """Return ``mapping[levels]`` as int32, except that -1, for unknown, stays -1."""
    table = np.append(mapping, -1).astype(np.int32)
    out = np.empty(levels.shape, np.int32)
    in_parts(
        lambda chunk: table.take(levels[chunk], None, out[chunk], "wrap"),
        len(levels),
        2 * levels[:1].size,
    )
    return out


@dataclass(frozen=True)
class TableLayout:
    """Says where the cells of many small tables lie in one (cells, m) array.

    Each table starts with one cell for the rows that have an unknown value, which
    always holds 0. Its other cells follow in row-major order. For example, tables of
    2 × 3 and of 2 × 2 coarse bins take 7 and 5 cells, and ``starts`` is [0, 7, 12].

    ``sizes`` is (features,), the number of coarse bins of each feature. ``features`` is
    (tables, 3), the features of each table, padded with -1.
    """

    sizes: Ints
    features: Ints

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, which: slice | Bools) -> "TableLayout":
        return TableLayout(self.sizes, self.features[which])

    @property
    def order(self) -> int:
        """The number of features in a table, if all the tables have as many."""
        return int((self.features[0] >= 0).sum())

    @cached_property
    def shapes(self) -> Ints:
        """(tables, 3): the sizes of each table's axes. An absent axis has size 1."""
        return np.append(self.sizes, 1)[self.features]

    @cached_property
    def lengths(self) -> Ints:
        """(tables,): the number of cells in each table, with the unknown cell."""
        return self.shapes[:, 0] * self.shapes[:, 1] * self.shapes[:, 2] + 1

    @cached_property
    def starts(self) -> Ints:
        """(tables + 1,): where each table's cells begin."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def zeros(self, width: int) -> Floats:
        """Return an empty (cells, width) array."""
        return np.zeros((self.starts[-1], width))

    def add(
        self, coarse_bins: Ints, columns: Ints, values: Floats, sums: Floats
    ) -> None:
        """Add each row's ``values`` to its cell of every table, in ``sums``.

        ``values`` is (rows,) or (rows, m), and row ``i``'s are added from column
        ``columns[i]`` on. To count by class, pass the labels as ``columns`` and the
        weights as ``values``.
        """
        rest = columns.astype(np.uint32), values.reshape(len(columns), -1), sums
        self._each_chunk(
            lambda chunk: _add_rows(
                self._cells(coarse_bins, chunk, self.starts), *rest
            ),
            len(columns),
            2 * values.size,
        )
        sums[self.starts[:-1]] = 0  # The unknown cells must stay empty.

    def read(
        self,
        coarse_bins: Ints,
        values: Floats32,
        columns: Ints,
        chunk: slice = slice(None),
    ) -> Floats32:
        """Look up each row's cell in a ``chunk`` of the tables, as (tables, m, rows).

        ``columns`` is (m, rows), the columns of ``values`` that each row reads.
        """
        cells = self._cells(coarse_bins, chunk, self.starts)
        out = np.empty((len(cells), *columns.shape), np.float32)
        _read_rows(cells, columns, values, out)
        return out

    def z_scores(self, coarse_bins: Ints, values: Floats32) -> Floats:
        """Return (tables,) z-scores of how well the residuals agree within cells.

        `_add_score_statistics` describes ``values`` and the statistic.
        """
        sums, room = np.zeros((len(self), 2)), self.lengths.max()
        # No table is kept, so they take turns in one small buffer that stays cached.
        starts = np.arange(len(self)) % _INTERLEAVED * room

        def score(chunk: slice) -> None:
            cells = self._cells(coarse_bins, chunk, starts)
            buffer = np.zeros((_INTERLEAVED * room, 4), np.float32)
            _add_score_statistics(
                cells, starts[chunk], self.lengths[chunk], values, buffer, sums[chunk]
            )

        self._each_chunk(score, coarse_bins.shape[1], values.size / 2)
        return sums[:, 0] / np.sqrt(2 * sums[:, 1] + 1)

    def kernel_smoothed(
        self, sums: Floats, n_bins: Ints, kernel_weights: Floats
    ) -> Floats32:
        """Return a copy of the (cells, m) ``sums``, smoothed by `_kernel_smooth`."""
        sums = sums.copy()
        _kernel_smooth(
            self.sizes, n_bins, kernel_weights, self.features, self.starts, sums.ravel()
        )
        return sums.astype(np.float32)

    def _cells(self, coarse_bins: Ints, chunk: slice, starts: Ints) -> Ints:
        """Return each row's cell in a chunk of the tables, as (tables, rows)."""
        features = self.features[chunk]
        cells = np.empty((len(features), coarse_bins.shape[1]), np.uint32)
        _find_cells(coarse_bins, features, self.shapes[chunk], starts[chunk], cells)
        return cells

    def _each_chunk(
        self, visit: Callable[[slice], object], n_rows: int, cost: float
    ) -> None:
        """Visit chunks of tables whose `_cells` fit the cache, on several threads.

        ``cost`` is the work for one table, by which `in_parts` divides the job.
        """
        size = max(_CACHED_CELLS // max(n_rows * _INTERLEAVED, 1), 1) * _INTERLEAVED

        def visit_part(part: slice) -> None:
            for start in range(part.start, part.stop, size):
                visit(slice(start, min(start + size, part.stop)))

        in_parts(visit_part, len(self), cost)


@kernel
def _find_cells(
    coarse_bins: Ints, features: Ints, shapes: Ints, starts: Ints, out: Ints
) -> None:
    """Write each row's cell in each table to the (tables, rows) ``out``."""
    for t in range(len(features)):
        # Masks switch off an absent axis, so that the loop has no branch.
        has_second = np.int32(-int(features[t, 1] >= 0))
        has_third = np.int32(-int(features[t, 2] >= 0))
        first, second = coarse_bins[features[t, 0]], coarse_bins[features[t, 1]]
        third, cells = coarse_bins[features[t, 2]], out[t]
        inner, outer = np.int32(shapes[t, 2]), np.int32(shapes[t, 2] * shapes[t, 1])
        unknown = np.int32(starts[t])
        # numba widens every result to 64 bits. Casting each one back lets the loop use
        # vectors of 32 bits, which makes it three times as fast.
        for i in range(len(cells)):
            a, b = first[i], np.int32(second[i] & has_second)
            c = np.int32(third[i] & has_third)
            cell = np.int32(np.int32(a * outer) + np.int32(b * inner) + c + 1)
            is_known = ~(np.int32(a | b | c) >> 31)  # All its bits are set, or none.
            cells[i] = np.int32(unknown + np.int32(cell & is_known))


@kernel
def _add_rows(cells: Ints, columns: Ints, values: Floats, table: Floats) -> None:
    """Add each row's (rows, m) ``values`` to its (tables, rows) ``cells``."""
    for first in range(0, len(cells), _INTERLEAVED):
        for m in range(values.shape[1]):
            for i in range(len(values)):
                column, value = np.uintp(columns[i] + m), values[i, m]
                for k in range(_INTERLEAVED):
                    if first + k < len(cells):
                        table[cells[np.uintp(first + k), i], column] += value


@kernel
def _read_rows(cells: Ints, columns: Ints, table: Floats32, out: Floats32) -> None:
    """Write the result of `TableLayout.read` to ``out``."""
    for t in range(len(cells)):
        for m in range(len(columns)):
            for i in range(cells.shape[1]):
                out[t, m, i] = table[cells[t, i], columns[m, i]]


@kernel
def _add_score_statistics(
    cells: Ints,
    starts: Ints,
    lengths: Ints,
    values: Floats32,
    table: Floats32,
    out: Floats,
) -> None:
    """Measure, for each table, how well the residuals agree within its cells.

    A cell adds ((Σr)² - Σr²) / (Σh + 1) to the statistic, where r is a row's residual
    and h is its variance. That is the score test's (Σr)² / Σh without each row's
    product with itself, so it averages 0 on noise however few rows a cell has.

    ``values`` is (m, rows, 4), and holds r, r², h and padding, so that one vector
    instruction adds all three. ``table`` is a (cells, 4) buffer of zeros, in which any
    `_INTERLEAVED` successive tables lie apart. ``out`` is (tables, 2) zeros, and gets
    the statistic and half its variance.
    """
    n_tables, n_rows = cells.shape
    for first in range(0, n_tables, _INTERLEAVED):
        for m in range(len(values)):
            own = values[m]
            for i in range(n_rows):
                for k in range(_INTERLEAVED):
                    if first + k < n_tables:
                        add_four(table, cells[np.uintp(first + k), i], own, i)
            for t in range(first, min(first + _INTERLEAVED, n_tables)):
                unknown, n_cells, statistic, half_variance = (
                    starts[t],
                    lengths[t] - 1,
                    0.0,
                    0.0,
                )
                table[unknown, 0] = table[unknown, 1] = table[unknown, 2] = 0
                # Visit the cells or the rows, whichever are fewer, and clear each.
                for i in range(min(n_cells, n_rows)):
                    cell = (
                        cells[t, i] if n_rows < n_cells else np.uint32(unknown + 1 + i)
                    )
                    total, variance = table[cell, 0], table[cell, 2]
                    scale = np.float32(1) / (variance + np.float32(1))
                    statistic += (total * total - table[cell, 1]) * scale
                    half_variance += (variance * scale) * (variance * scale)
                    table[cell, 0] = table[cell, 1] = table[cell, 2] = 0
                out[t, 0] += statistic
                out[t, 1] += half_variance


@kernel
def _kernel_smooth(
    sizes: Ints,
    n_bins: Ints,
    kernel_weights: Floats,
    features: Ints,
    starts: Ints,
    flat: Floats,
) -> None:
    """Let each cell of the flattened tables borrow from its neighbours, in place.

    A cell keeps its own sum, and gains ``kernel_weights[feature, s]`` times the sums
    that lie ``s`` bins away. Only a feature's first ``n_bins`` coarse bins are in
    order, so categories and missing values neither lend nor borrow.
    """
    # The smoothing is separable, so it is done along one axis at a time. `chunk`
    # entries of `flat` span that axis, and `step` entries lie between its bins.
    width = len(flat) // starts[-1]
    for t in range(len(features)):
        cells = flat[(starts[t] + 1) * width : starts[t + 1] * width]
        before, chunk = np.empty(len(cells)), len(cells)
        for feature in features[t]:
            if feature < 0:
                break
            step = chunk // sizes[feature]
            for i in range(len(cells)):
                before[i] = cells[i]
            for s in range(1, n_bins[feature]):
                share, shift = kernel_weights[feature, s], np.uintp(s * step)
                if share == 0:
                    break
                for low in range(0, len(cells), chunk):
                    high = np.uintp(low + (n_bins[feature] - s) * step)
                    for j in range(np.uintp(low), high):
                        cells[j] += share * before[np.uintp(j) + shift]
                    for j in range(np.uintp(low), high):
                        cells[np.uintp(j) + shift] += share * before[j]
            chunk = step
