"""Tables over the cells of one, two or three features, and the loops that use them.

``codes`` is (features, rows), with -1 for no evidence. ``sizes``, ``terms`` and
``starts`` are those of a `TermLayout`. Every loop takes a few terms at a time over all
the rows, so that their tables stay in the cache.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base._compile import add_four, kernel
from .._base._parallel import in_parts
from .._base._typing import Bools, Floats, Floats32, Ints

#: Terms that are added to side by side. Where most rows share a cell, each addition to
#: one table must wait for the last, and the other tables' fill that time.
_AT_ONCE = 4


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

    def add(self, codes: Ints, columns: Ints, values: Floats, table: Floats) -> None:
        """Add each row's ``values`` to its cells, from its own column of the table on.

        ``values`` is (rows,) or (rows, m). With weights and classes, this counts.
        """
        values = values.reshape(len(columns), -1)
        rest = columns.astype(np.uint32), values, table

        def add(run: slice) -> None:
            _add_rows(codes, self.sizes, self.terms[run], self.starts[run], *rest)

        in_parts(add, len(self), 2 * values.size)
        table[self.starts[:-1]] = 0  # the void lines must stay empty

    def read(
        self, codes: Ints, table: Floats32, columns: Ints, run: slice = slice(None)
    ) -> Floats32:
        """Return, as (terms, m, rows), column ``columns[m, i]`` of row i's cells."""
        terms, starts = self.terms[run], self.starts[run]
        return _read_rows(codes, self.sizes, terms, starts, columns, table)

    def z_scores(self, codes: Ints, values: Floats32) -> Floats:
        """Return each term's z-score, from the statistic of `_add_agreement`."""
        sums, n_cells = np.zeros((len(self), 2)), self.lengths - 1

        def score(run: slice) -> None:
            table = np.zeros((_AT_ONCE * self.lengths.max(), 4), np.float32)
            terms = self.terms[run], n_cells[run]
            _add_agreement(codes, self.sizes, *terms, values, table, sums[run])

        in_parts(score, len(self), values.size / 2)
        return sums[:, 0] / np.sqrt(2 * sums[:, 1] + 1)

    def blurred(self, table: Floats, n_bins: Ints, blur_weights: Floats) -> Floats32:
        """Return a (lines, m) table spread over neighbouring bins, as `_blur` does."""
        table = table.copy()
        _blur(self.sizes, n_bins, blur_weights, self.terms, self.starts, table.ravel())
        return table.astype(np.float32)


@kernel
def find_lines(codes: Ints, sizes: Ints, term: Ints, start: int, out: Ints) -> None:
    """Write each row's line in the table of one term."""
    first = codes[term[0]]
    second, third = codes[max(term[1], 0)], codes[max(term[2], 0)]
    # Masks and strides of 0 switch off an absent axis, so that the loop vectorizes.
    has_second, has_third = np.int32(-int(term[1] >= 0)), np.int32(-int(term[2] >= 0))
    inner = np.int32(sizes[term[2]] if has_third else 1)
    outer = np.int32(inner * sizes[term[1]] if has_second else 1)
    void = np.int32(start)
    for i in range(len(out)):
        a, b, c = first[i], second[i] & has_second, third[i] & has_third
        # Cast back to 32 bits, in which vector instructions can multiply and compare.
        line = np.int32(void + 1 + a * outer + b * inner + c)
        out[i] = void if np.int32(a | b | c) < 0 else line


@kernel
def _add_rows(
    codes: Ints,
    sizes: Ints,
    terms: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    table: Floats,
) -> None:
    """Add row i of (rows, m) ``values`` to its lines, from column ``columns[i]`` on."""
    lines = np.empty((_AT_ONCE, codes.shape[1]), np.uint32)
    for first in range(0, len(terms), _AT_ONCE):
        n_here = min(_AT_ONCE, len(terms) - first)
        for k in range(n_here):
            find_lines(codes, sizes, terms[first + k], starts[first + k], lines[k])
        for m in range(values.shape[1]):
            for i in range(len(values)):
                column, value = np.uintp(columns[i] + m), values[i, m]
                for k in range(_AT_ONCE):
                    if k < n_here:
                        table[lines[k, i], column] += value


@kernel
def _read_rows(
    codes: Ints,
    sizes: Ints,
    terms: Ints,
    starts: Ints,
    columns: Ints,
    table: Floats32,
) -> Floats32:
    """Return, as (terms, m, rows), column ``columns[m, i]`` of row i's lines."""
    lines = np.empty(codes.shape[1], np.uint32)
    out = np.empty((len(terms), len(columns), len(lines)), np.float32)
    for t in range(len(terms)):
        find_lines(codes, sizes, terms[t], starts[t], lines)
        for m in range(len(columns)):
            for i in range(len(lines)):
                out[t, m, i] = table[lines[i], columns[m, i]]
    return out


@kernel
def _add_agreement(
    codes: Ints,
    sizes: Ints,
    terms: Ints,
    n_cells: Ints,
    values: Floats32,
    table: Floats32,
    out: Floats,
) -> None:
    """Measure, for each term, how alike the residuals are within its cells.

    ``values`` is (m, rows, 4): a residual r, its square, its variance h, and padding.
    The statistic sums ((Σr)² - Σr²) / (Σh + 1), so that no row agrees with itself.
    ``table`` is (lines, 4) zeros, with equal room for each of `_AT_ONCE` terms.
    ``out`` is (terms, 2) zeros, for the statistic and half its variance.
    """
    lines, room = (
        np.empty((_AT_ONCE, codes.shape[1]), np.uint32),
        len(table) // _AT_ONCE,
    )
    for first in range(0, len(terms), _AT_ONCE):
        n_here = min(_AT_ONCE, len(terms) - first)
        for k in range(n_here):
            find_lines(codes, sizes, terms[first + k], k * room, lines[k])
        for m in range(len(values)):
            own = values[m]
            for i in range(len(own)):
                for k in range(_AT_ONCE):
                    if k < n_here:
                        add_four(table, lines[k, i], own, i)
            for k in range(n_here):
                t, void, statistic, freedom = first + k, k * room, 0.0, 0.0
                table[void, 0] = table[void, 1] = table[void, 2] = 0
                # Visit the cells or the rows, whichever are fewer, and clear each.
                for i in range(min(n_cells[t], len(own))):
                    line = (
                        lines[k, i]
                        if len(own) < n_cells[t]
                        else np.uint32(void + 1 + i)
                    )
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
