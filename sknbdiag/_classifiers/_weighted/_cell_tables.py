"""Tables over the cells of one, two or three features, and the loops that use them.

``codes`` is (features, rows), with -1 for no evidence. Arguments such as ``terms`` and
``starts`` are those of a `TermLayout`. Every loop takes a few terms at a time over all
the rows, so that their tables stay in the cache.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils._compile import add_four, kernel
from ..._utils._parallel import in_parts
from ..._utils._typing import Bools, Floats, Floats32, Ints

#: Terms that are added to side by side. Where most rows share a cell, each addition to
#: one table must wait for the last, and those to the others fill that time.
_AT_ONCE = 4
#: The lines that are found at a time.
_CACHED_LINES = 2**16


def recode(code_of: Ints, levels: Ints) -> Ints:
    """Return the code of each of the levels, and -1 for -1."""
    table, codes = (
        np.append(code_of, -1).astype(np.int32),
        np.empty(levels.shape, np.int32),
    )
    in_parts(
        lambda run: table.take(levels[run], None, codes[run], "wrap"),
        len(levels),
        2 * levels[:1].size,
    )
    return codes


@dataclass(frozen=True)
class TermLayout:
    """The layout of one table that holds the cells of several terms.

    ``sizes`` is each feature's number of codes. ``terms`` is (terms, 3): the features
    that each joins, filled out with -1. A term's *lines* of the table are a void line,
    of zeros, for the rows with no evidence, and then its cells in row-major order.
    """

    sizes: Ints
    terms: Ints

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, which: slice | Bools) -> "TermLayout":
        return TermLayout(self.sizes, self.terms[which])

    @property
    def order(self) -> int:
        """The number of features in a term, where all join as many."""
        return int((self.terms[0] >= 0).sum())

    @cached_property
    def shapes(self) -> Ints:
        """The (terms, 3) sizes of each term's axes; an absent one has size 1."""
        return np.append(self.sizes, 1)[self.terms]

    @cached_property
    def lengths(self) -> Ints:
        """The lines of each term, with its void one."""
        return self.shapes[:, 0] * self.shapes[:, 1] * self.shapes[:, 2] + 1

    @cached_property
    def starts(self) -> Ints:
        """(terms + 1,): where each term's lines begin."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def zeros(self, width: int) -> Floats:
        """Return an empty (lines, width) table."""
        return np.zeros((self.starts[-1], width))

    def lines(self, codes: Ints, run: slice) -> Ints:
        """Return the (terms, rows) lines of the rows' cells, for a run of the terms."""
        terms = self.terms[run]
        lines = np.empty((len(terms), codes.shape[1]), np.uint32)
        _find_lines(codes, terms, self.shapes[run], self.starts[run], lines)
        return lines

    def each_run(
        self, visit: Callable[[slice], object], n_rows: int, cost: float
    ) -> None:
        """Visit runs of terms whose `lines` fit the cache. ``cost`` is a term's."""
        size = max(_CACHED_LINES // max(n_rows * _AT_ONCE, 1), 1) * _AT_ONCE

        def visit_part(part: slice) -> None:
            for start in range(part.start, part.stop, size):
                visit(slice(start, min(start + size, part.stop)))

        in_parts(visit_part, len(self), cost)

    def add(self, codes: Ints, columns: Ints, values: Floats, table: Floats) -> None:
        """Add each row's ``values`` to its cells, from its own column of the table on.

        ``values`` is (rows,) or (rows, m). With weights and classes, this counts.
        """
        rest = columns.astype(np.uint32), values.reshape(len(columns), -1), table
        self.each_run(
            lambda run: _add_rows(self.lines(codes, run), *rest),
            len(columns),
            2 * values.size,
        )
        table[self.starts[:-1]] = 0  # the void lines must stay empty

    def read(
        self, codes: Ints, table: Floats32, columns: Ints, run: slice = slice(None)
    ) -> Floats32:
        """Return, as (terms, m, rows), column ``columns[m, i]`` of row i's cells."""
        lines = self.lines(codes, run)
        out = np.empty((len(lines), *columns.shape), np.float32)
        _read_rows(lines, columns, table, out)
        return out

    def z_scores(self, codes: Ints, values: Floats32) -> Floats:
        """Return each term's z-score, from the statistic of `_add_agreement`."""
        sums, room = np.zeros((len(self), 2)), self.lengths.max()
        # Terms take turns in a few small tables, which then stay in the cache.
        starts = np.arange(len(self)) % _AT_ONCE * room

        def score(run: slice) -> None:
            lines = np.empty((run.stop - run.start, codes.shape[1]), np.uint32)
            _find_lines(codes, self.terms[run], self.shapes[run], starts[run], lines)
            table = np.zeros((_AT_ONCE * room, 4), np.float32)
            _add_agreement(
                lines, starts[run], self.lengths[run], values, table, sums[run]
            )

        self.each_run(score, codes.shape[1], values.size / 2)
        return sums[:, 0] / np.sqrt(2 * sums[:, 1] + 1)

    def blurred(self, table: Floats, n_bins: Ints, blur_weights: Floats) -> Floats32:
        """Return a (lines, m) table spread over neighbouring bins, as `_blur` does."""
        table = table.copy()
        _blur(self.sizes, n_bins, blur_weights, self.terms, self.starts, table.ravel())
        return table.astype(np.float32)


@kernel
def _find_lines(
    codes: Ints, terms: Ints, shapes: Ints, starts: Ints, out: Ints
) -> None:
    """Write `TermLayout.lines`."""
    for t in range(len(terms)):
        # Masks switch off an absent axis, so that the loop has no branch.
        has_second = np.int32(-int(terms[t, 1] >= 0))
        has_third = np.int32(-int(terms[t, 2] >= 0))
        first, second = np.uintp(terms[t, 0]), np.uintp(terms[t, 1] & has_second)
        third, void = np.uintp(terms[t, 2] & has_third), np.int32(starts[t])
        inner, outer = np.int32(shapes[t, 2]), np.int32(shapes[t, 2] * shapes[t, 1])
        for i in range(out.shape[1]):
            a, b = codes[first, i], codes[second, i] & has_second
            c = codes[third, i] & has_third
            # Cast back to 32 bits, for which there are vector instructions.
            line = np.int32(void + 1 + a * outer + b * inner + c)
            out[t, i] = void if np.int32(a | b | c) < 0 else line


@kernel
def _add_rows(lines: Ints, columns: Ints, values: Floats, table: Floats) -> None:
    """Add row i of (rows, m) ``values`` to its lines, from column ``columns[i]`` on."""
    for first in range(0, len(lines), _AT_ONCE):
        for m in range(values.shape[1]):
            for i in range(len(values)):
                column, value = np.uintp(columns[i] + m), values[i, m]
                for k in range(_AT_ONCE):
                    if first + k < len(lines):
                        table[lines[np.uintp(first + k), i], column] += value


@kernel
def _read_rows(lines: Ints, columns: Ints, table: Floats32, out: Floats32) -> None:
    """Write `TermLayout.read`."""
    for t in range(len(lines)):
        for m in range(len(columns)):
            for i in range(lines.shape[1]):
                out[t, m, i] = table[lines[t, i], columns[m, i]]


@kernel
def _add_agreement(
    lines: Ints,
    starts: Ints,
    lengths: Ints,
    values: Floats32,
    table: Floats32,
    out: Floats,
) -> None:
    """Measure, for each term, how alike the residuals are within its cells.

    ``values`` is (m, rows, 4): a residual r, its square, its variance h, and padding.
    The statistic sums ((Σr)² - Σr²) / (Σh + 1), so that no row agrees with itself.
    ``table`` is (lines, 4) zeros, which no `_AT_ONCE` terms in a row share. ``out`` is
    (terms, 2) zeros, for the statistic and half its variance.
    """
    n_terms, n_rows = lines.shape
    for first in range(0, n_terms, _AT_ONCE):
        for m in range(len(values)):
            own = values[m]
            for i in range(n_rows):
                for k in range(_AT_ONCE):
                    if first + k < n_terms:
                        add_four(table, lines[np.uintp(first + k), i], own, i)
            for t in range(first, min(first + _AT_ONCE, n_terms)):
                void, n_cells, statistic, freedom = starts[t], lengths[t] - 1, 0.0, 0.0
                table[void, 0] = table[void, 1] = table[void, 2] = 0
                # Visit the cells or the rows, whichever are fewer, and clear each.
                for i in range(min(n_cells, n_rows)):
                    line = lines[t, i] if n_rows < n_cells else np.uint32(void + 1 + i)
                    total, variance = table[line, 0], table[line, 2]
                    scale = np.float32(1) / (variance + np.float32(1))
                    statistic += (total * total - table[line, 1]) * scale
                    freedom += (variance * scale) * (variance * scale)
                    table[line, 0] = table[line, 1] = table[line, 2] = 0
                out[t, 0] += statistic
                out[t, 1] += freedom


@kernel
def _blur(
    sizes: Ints,
    n_bins: Ints,
    blur_weights: Floats,
    terms: Ints,
    starts: Ints,
    flat: Floats,
) -> None:
    """Spread a flattened table over each feature's first ``n_bins`` codes.

    A cell keeps its own, and gains ``blur_weights[feature, s]`` of those ``s`` away.
    """
    # One axis at a time: `run` entries span it, and `step` lie between its codes.
    width = len(flat) // starts[-1]
    for t in range(len(terms)):
        cells = flat[(starts[t] + 1) * width : starts[t + 1] * width]
        before, run = np.empty(len(cells)), len(cells)
        for feature in terms[t]:
            if feature < 0:
                break
            step = run // sizes[feature]
            for i in range(len(cells)):
                before[i] = cells[i]
            for s in range(1, n_bins[feature]):
                share, shift = blur_weights[feature, s], np.uintp(s * step)
                if share == 0:
                    break
                for low in range(0, len(cells), run):
                    high = np.uintp(low + (n_bins[feature] - s) * step)
                    for j in range(np.uintp(low), high):
                        cells[j] += share * before[np.uintp(j) + shift]
                    for j in range(np.uintp(low), high):
                        cells[np.uintp(j) + shift] += share * before[j]
            run = step
