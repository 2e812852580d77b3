"""What follows from the pair counts: their margins, and the measures of each cell.

Every model that joins features builds its tables from `PairStatistics`, a `Chunk` of
cells at a time. A fitted model needs every cell. A fold of a cross-validation needs
only those that its test rows hold, and two columns of 300 categories have 90,000 cells
of which 1,000 rows hold at most 1,000.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._utils._measures import (
    SMOOTHINGS,
    epsilon,
    exact_epsilon,
    information_terms,
    pair_ratio,
)
from .._utils._parallel import slices, thread_map
from .._utils._typing import Bools, Floats, Floats32, Ints
from ._statistics import DECIMALS, CountStatistics

Result = TypeVar("Result")

#: The counts in a chunk, so that a formula's arrays stay in the processor's cache.
_CHUNK = 2**15
#: A listed cell must look up its own margins, which costs about this many times as much
#: as sharing them with a rectangle of cells.
_LISTING_COST = 2


class CellCounts(NamedTuple):
    """Counts of value pairs, as the measures take them.

    The first four broadcast to (classes, *value pairs), and count only the rows that
    have a level in both features. ``k_a`` and ``k_b`` have no axis of classes, and are
    the numbers of levels of those features.
    """

    n_c: Floats
    n_a: Floats
    n_b: Floats
    n_ab: Floats
    k_a: Floats
    k_b: Floats


class Chunk(NamedTuple):
    """Some ``cells``, which are the ``span`` of all those that are being visited.

    ``a`` and ``b`` are the cells' pair indices, and ``i`` and ``j`` the positions of
    their features. An array over the cells is (m, n), and all four broadcast to that.
    Usually m levels of one feature meet the n levels of all the later features. Cells
    that are listed one by one have m = 1. ``pairs`` is (n,), their feature pairs.
    """

    span: slice
    cells: slice | Ints
    a: Ints
    b: Ints
    i: Ints
    j: Ints
    pairs: Ints

    def sides(self, by_pair_index: Floats) -> tuple[Floats, Floats]:
        """Read, for each cell's two levels, an array that is shaped as the margins."""
        of_a = _beside(by_pair_index, self.a, self.j)
        return of_a, _beside(by_pair_index, self.b, self.i)

    def both(self, by_pair_index: Bools) -> Bools:
        """Return where both of a cell's pair indices are marked."""
        return by_pair_index[self.a] & by_pair_index[self.b]

    def add_to(self, by_pair: Floats, values: Floats) -> None:
        """Add each cell's value to that of its feature pair."""
        np.add.at(by_pair, self.pairs, values.sum(axis=0))


def _beside(margins: Floats, own: Ints, other: Ints) -> Floats:
    """Return ``margins[:, own, other]``, where a last axis of size 1 serves for all."""
    width = margins.shape[2]
    flat = margins.reshape(len(margins), -1)
    return flat.take(own if width == 1 else own * width + other, axis=1)


class PairStatistics:
    """What follows from the pair counts, computed on first use.

    These arrays are several times the size of the counts. So make this object for one
    job, such as building a model's tables, and never store it: its memory is freed
    when the job returns.

    ``rows`` is the (rows, paired features) pair indices of the only rows that will be
    scored, if those are known. A model that is built on them can do nothing else.
    """

    def __init__(self, statistics: CountStatistics, rows: Ints | None = None) -> None:
        self.statistics, self.rows = statistics, rows
        #: Rankings of the value pairs, which several models of one fold share.
        self.rankings: dict[Any, Any] = {}

    @cached_property
    def margins(self) -> tuple[Floats, Floats]:
        """The weight of the rows that also have a level in another paired feature.

        The two are (classes, pair indices, other) and (classes, paired features,
        other). Unless values are missing and ignored, they are the same beside every
        feature. Then the last axis has one place, and much of any formula's work is on
        that.
        """
        statistics, layout = self.statistics, self.statistics.layout
        counts, starts = statistics.counts, layout.index_offsets[:-1]
        observed = statistics.observed[:, layout.features].T
        if np.allclose(observed, counts.classes, rtol=1e-12, atol=0):
            by_pair_index = layout.by_pair_index(counts.marginals)[..., None]
        else:
            by_pair_index = np.zeros(
                (len(counts.classes), layout.n_pair_indices, len(starts))
            )
            for i, pair_indices, chunk, later in layout.chunks(statistics.cell_counts):
                by_pair_index[:, pair_indices, i + 1 :] = np.add.reduceat(
                    chunk, later, axis=2
                )
                by_pair_index[:, pair_indices.stop :, i] = chunk.sum(axis=1)
        return by_pair_index, np.add.reduceat(by_pair_index, starts, axis=1)

    @cached_property
    def needed(self) -> Ints | None:
        """The rising cells that the ``rows`` hold, or None to work on all the cells."""
        layout, rows = self.statistics.layout, self.rows
        if rows is None:
            return None
        first, second = layout.pairs
        if len(rows) * len(first) * _LISTING_COST >= layout.n_cells:
            return None
        a, b = rows[:, first], rows[:, second]
        cells = np.sort((layout.row_start[a] + b)[(a >= 0) & (b >= 0)])
        return cells[np.diff(cells, prepend=-1) > 0]

    @cached_property
    def filled(self) -> Ints | None:
        """The cells that have any count, or None if too many do to be worth listing."""
        is_filled = self.statistics.cell_counts.any(axis=0)
        are_few = np.count_nonzero(is_filled) * _LISTING_COST < is_filled.size
        return np.flatnonzero(is_filled) if are_few else None

    def cells(self, a: Ints, b: Ints) -> CellCounts:
        """Return the (classes, ...) counts of the pair indices ``a < b``."""
        statistics, layout = self.statistics, self.statistics.layout
        i, j = layout.position_of[a], layout.position_of[b]
        by_pair_index, by_feature = self.margins
        return CellCounts(
            _beside(by_feature, i, j),
            _beside(by_pair_index, a, j),
            _beside(by_pair_index, b, i),
            statistics.cell_counts.take(layout.row_start[a] + b, axis=1),
            statistics.paired_k[i],
            statistics.paired_k[j],
        )

    def chunks(self, cells: Ints | None = None) -> list[Chunk]:
        """Split some rising ``cells``, or else all, into chunks that fit the cache."""
        return list(self._rectangles() if cells is None else self._lists(cells))

    def map(
        self, visit: Callable[[Chunk, CellCounts], Result], cells: Ints | None = None
    ) -> Iterator[tuple[Chunk, Result]]:
        """Yield each of the `chunks` with what ``visit`` makes of it, on threads."""
        chunks, n_jobs = self.chunks(cells), self.statistics.parameters.n_jobs
        n_counts = chunks[-1].span.stop * self.statistics.n_classes if chunks else 0
        if n_counts < len(chunks) * _CHUNK / 2:
            n_jobs = 1  # On short arrays, threads would wait for each other's Python.
        found = thread_map(lambda one: visit(one, self.counts(one)), chunks, n_jobs)
        return zip(chunks, found, strict=True)

    def counts(self, chunk: Chunk) -> CellCounts:
        """Return a chunk's counts, which broadcast to (classes, m, n).

        They equal its `cells`, but a rectangle's are a view and need no lookup.
        """
        counts, k = self.statistics.cell_counts, self.statistics.paired_k
        by_pair_index, by_feature = self.margins
        # Unless values are ignored, one feature's total is that of all the others.
        i = chunk.i[:, :1] if by_feature.shape[2] == 1 else chunk.i
        n_c, sides = _beside(by_feature, i, chunk.j), chunk.sides(by_pair_index)
        n_ab = counts[:, chunk.cells].reshape(len(counts), len(chunk.a), -1)
        return CellCounts(n_c, *sides, n_ab, k[chunk.i], k[chunk.j])

    def _rectangles(self) -> Iterator[Chunk]:
        layout, size = self.statistics.layout, _CHUNK // self.statistics.n_classes
        every = np.arange(layout.n_pair_indices)
        for position in range(len(layout.features) - 1):
            start, stop = layout.index_offsets[position : position + 2]
            b, j = every[None, stop:], layout.position_of[None, stop:]
            i, pairs = np.array([[position]]), layout.pair_of(position, j[0])
            for part in slices(stop - start, size // b.size):
                a = every[start:stop][part, None]
                first = layout.row_start[a[0, 0]] + stop
                span = slice(first, first + a.size * b.size)
                yield Chunk(span, span, a, b, i, j, pairs)

    def _lists(self, cells: Ints) -> Iterator[Chunk]:
        layout = self.statistics.layout
        for span in slices(len(cells), _CHUNK // self.statistics.n_classes):
            a, b = layout.pair_indices_of(cells[None, span])
            i, j = layout.position_of[a], layout.position_of[b]
            yield Chunk(span, cells[span], a, b, i, j, layout.pair_of(i, j)[0])

    @cached_property
    def conditional_information(self) -> Floats:
        """I(X_i;X_j|C), by feature pair."""

        def information(_: Chunk, cells: CellCounts) -> Floats:
            n_c, n_a, n_b, n_ab = cells[:4]
            terms = information_terms(n_ab, n_a * (n_b / np.maximum(n_c, 1e-300)))
            return np.asarray(terms.sum(axis=0) / np.maximum(n_c.sum(axis=0), 1e-300))

        sums = np.zeros(len(self.statistics.layout.pairs[0]))
        for chunk, terms in self.map(information, self.filled):
            chunk.add_to(sums, terms)
        return np.abs(sums.round(DECIMALS))

    def measure(self, cells: CellCounts) -> tuple[Floats, Floats]:
        """Return ε, and the ratio whose logarithm is δ_s, shaped like ``n_ab``."""
        parameters, smoothing = (
            self.statistics.pair_parameters,
            self.statistics.smoothing,
        )
        test = exact_epsilon if parameters.significance_test == "exact" else epsilon
        code = SMOOTHINGS.index(parameters.smoothing)
        n_c, alpha = smoothing.among(cells.n_c)
        ratios = pair_ratio(n_c, *cells[1:], alpha, code, smoothing.units_of(n_c))
        return test(*cells[:4]), ratios

    @cached_property
    def measures(self) -> tuple[Floats32, Floats]:
        """abs(ε) and the ratio of the `needed` cells, as (classes, those cells)."""
        statistics, needed = self.statistics, self.needed
        n_cells = statistics.layout.n_cells if needed is None else len(needed)
        shape = (statistics.n_classes, n_cells)
        strength, ratios = np.empty(shape, np.float32), np.empty(shape)

        def fill(chunk: Chunk, cells: CellCounts) -> None:
            significance, own = self.measure(cells)
            significance = np.abs(significance) * chunk.both(statistics.usable)
            strength[:, chunk.span] = significance.reshape(shape[0], -1)
            ratios[:, chunk.span] = own.reshape(shape[0], -1)

        list(self.map(fill, needed))
        return strength, ratios
