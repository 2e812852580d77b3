"""Count tables of one feature and of two, which are the first base learners stacked.

A cell's score for a class is the log of its *lift*: the class's observed count in the
cell over its expected count. For example, a cell of 100 rows with 30 of a class whose
share is 10% has a lift of about 3. A feature's table expects the classes' shares, which
makes it that feature's part of naive Bayes. A pair's table expects what naive Bayes
predicts from its two features, so it holds only what naive Bayes gets wrong.

A row is left out by subtracting its weight from every count that it reads.
"""

from dataclasses import dataclass

import numpy as np

from ...._utils._compile import formula, reordering_kernel
from ...._utils._measures import smoothed
from ...._utils._parallel import slices, thread_each
from ...._utils._typing import Bools, Floats32, Ints, Values
from .._histograms import TableLayout
from .._training_rows import TrainingRows
from ._base import CHUNK, TableLearners


def lift(observed: Values, naive: Values, pseudo_count: float) -> Values:
    """Return (observed + α) / (expected + α), from (classes, cells) counts.

    A cell's rows are expected to divide among the classes in proportion to ``naive``.
    An empty cell has a lift of 1, and so a score of 0.
    """
    total = naive.sum(axis=0) + np.float32(1e-30)
    expected = naive * (observed.sum(axis=0) / total)
    return smoothed(observed, expected, pseudo_count, pseudo_count)


@dataclass(frozen=True)
class MainEffectTables(TableLearners):
    """A table for each feature, which holds the log `lift` over the classes' shares.

    ``counts`` is (cells, folds × classes), out of fold and after kernel smoothing.
    ``class_counts`` is (folds, classes).
    """

    counts: Floats32
    class_counts: Floats32
    pseudo_count: float

    def cell_scores(self, used: Bools) -> Values:
        of_all_rows = self.counts.T[: self.class_counts.shape[1]]
        observed = of_all_rows.compress(used.repeat(self.layout.lengths), axis=1)
        naive = self._naive_by_cell(self.layout[used])
        return np.log(lift(observed, naive, self.pseudo_count))

    def leave_one_out(self, rows: TrainingRows, out: Floats32) -> None:
        pseudo_count = np.float32(self.pseudo_count)

        def fill(part: slice) -> None:
            coarse_bins = np.ascontiguousarray(self.binning.coarse_bins[:, part])
            columns = np.ascontiguousarray(rows.count_columns[:, part])
            removed = rows.removed[part]
            class_counts = _without_rows(self.class_counts.take(columns), removed)
            factors = self._naive_by_row(coarse_bins, columns, removed, class_counts)
            for chunk in slices(len(self), 4 * CHUNK // columns.size):
                observed = self.layout.read(coarse_bins, self.counts, columns, chunk)
                features = self.layout.features[chunk]
                _leave_one_out_scores(
                    observed,
                    removed,
                    features,
                    factors,
                    pseudo_count,
                    out[chunk],
                    part.start,
                )

        thread_each(fill, slices(len(rows), max(2**12 // rows.n_classes, 256)), None)

    def _naive_by_cell(self, layout: TableLayout) -> Floats32:
        """Return the ``naive`` of `lift`, in a shape that broadcasts to the cells."""
        return self.class_counts[0, :, None]

    def _naive_by_row(
        self,
        coarse_bins: Ints,
        columns: Ints,
        removed: Floats32,
        class_counts: Floats32,
    ) -> Floats32:
        """Return the ``factors`` of `_leave_one_out_scores`, with each row left out."""
        return class_counts[None]


@dataclass(frozen=True)
class PairTables(MainEffectTables):
    """A table for each pair, which holds the log `lift` over naive Bayes's prediction.

    This is δ_s of Stephens et al. (2017), equation 3.12, less the part that is the same
    in every class. ``marginals`` has the layout and the counts of the single features.
    They are smoothed as the pairs are, or the smoothing would look like dependence.
    """

    marginals: tuple[TableLayout, Floats32]
    marginal_pseudo_count: float

    def _likelihoods(self, observed: Floats32, class_counts: Floats32) -> Floats32:
        """Return P(a|c), shrunk toward P(a), from (..., classes, cells) counts."""
        total = observed.sum(axis=-2, keepdims=True)
        overall = smoothed(total, class_counts.sum(axis=0), 1, 1)
        pseudo = self.marginal_pseudo_count
        return smoothed(observed, class_counts, pseudo * overall, pseudo)

    def _naive_by_cell(self, layout: TableLayout) -> Floats32:
        marginal_layout, counts = self.marginals
        class_counts = self.class_counts[0, :, None]
        likelihoods = self._likelihoods(counts.T[: len(class_counts)], class_counts)
        # For each cell, find its table, its two coarse bins, and then their cells
        # among the marginal counts.
        table = np.repeat(np.arange(len(layout)), layout.lengths)
        cell = np.maximum(np.arange(len(table)) - layout.starts[table] - 1, 0)
        first, second = np.divmod(cell, layout.shapes[:, 1][table])
        first += (marginal_layout.starts[layout.features[:, 0]] + 1)[table]
        second += (marginal_layout.starts[layout.features[:, 1]] + 1)[table]
        return (class_counts * likelihoods).take(first, 1) * likelihoods.take(second, 1)

    def _naive_by_row(
        self,
        coarse_bins: Ints,
        columns: Ints,
        removed: Floats32,
        class_counts: Floats32,
    ) -> Floats32:
        marginal_layout, counts = self.marginals
        observed = _without_rows(
            marginal_layout.read(coarse_bins, counts, columns), removed
        )
        likelihoods = self._likelihoods(observed, class_counts)
        return np.concatenate([likelihoods, class_counts[None]])


def _without_rows(counts: Floats32, removed: Floats32) -> Floats32:
    """Subtract each row from its own class's count, in place.

    ``counts`` is (..., classes, rows), with each row's own class first.
    """
    own = counts[..., 0, :]
    own -= removed
    np.maximum(own, 0, out=own)
    return counts


@reordering_kernel
def _leave_one_out_scores(
    observed: Floats32,
    removed: Floats32,
    features: Ints,
    factors: Floats32,
    pseudo: np.float32,
    out: Floats32,
    first: int,
) -> None:
    """Write each class's log lift, less that of the row's own class, without the row.

    ``observed`` is (tables, classes, rows), with each row's own class first, which is
    to lose the (rows,) ``removed``. ``factors`` is (features + 1, classes, rows) in the
    same order. It holds each feature's likelihoods, and last the class counts. A pair's
    naive counts are the class counts times its two likelihoods, and a feature's are the
    class counts alone. ``out`` is (tables, classes - 1, any), of which these rows are
    the columns from ``first`` on.
    """
    n_tables, n_classes, n_rows = observed.shape
    naive = np.empty((n_classes, n_rows), np.float32)
    n_observed, n_naive = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    for t in range(n_tables):
        paired = features[t, 1] >= 0
        a, b = np.uintp(features[t, 0] * paired), np.uintp(features[t, 1] * paired)
        for i in range(n_rows):  # This is `_without_rows`, while the row is in cache.
            observed[t, 0, i] = max(observed[t, 0, i] - removed[i], np.float32(0))
            n_observed[i], n_naive[i] = 0, 1e-30
        for m in range(n_classes):
            for i in range(n_rows):
                count = factors[-1, m, i]
                count = count * factors[a, m, i] * factors[b, m, i] if paired else count
                naive[m, i] = count
                n_observed[i] += observed[t, m, i]
                n_naive[i] += count
        for m in range(1, n_classes):
            for i in range(n_rows):
                scale = n_observed[i] / n_naive[i]
                other = (observed[t, m, i] + pseudo) * (naive[0, i] * scale + pseudo)
                own = (observed[t, 0, i] + pseudo) * (naive[m, i] * scale + pseudo)
                out[t, m - 1, np.uintp(first + i)] = _log(other / own)


@formula
def _log(x: np.float32) -> np.float32:
    """Return ln x at single precision, in arithmetic that a kernel can vectorize.

    It is five times as fast as numpy's. ``x`` must be positive and finite.
    """
    # The float's bits give x = m 2^e, with m between √½ and √2.
    bits = np.float32(x).view(np.int32)
    e = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    m = np.int32(bits - np.int32(e << 23)).view(np.float32)
    # ln m = 2 artanh s, whose series needs only four terms for so small an s.
    s = (m - np.float32(1)) / (m + np.float32(1))
    series = np.float32(2 / 5) + s * s * np.float32(2 / 7)
    series = np.float32(2) + s * s * (np.float32(2 / 3) + s * s * series)
    return np.float32(np.float32(e) * np.float32(0.6931471805599453) + s * series)
