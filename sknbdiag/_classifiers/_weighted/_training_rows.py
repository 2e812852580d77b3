"""The rows that the weights are fitted on: each once, in an order of their own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._additive._terms import StackedInteractions, Term
from ..._columns._input import Input
from ..._counts._duplicates import row_hashes, scramble
from ..._utils._parallel import slices, thread_map
from ..._utils._typing import Bits, Floats, Floats32, Ints, Values
from ._cell_tables import recode
from ._codes import Resolution, Selection, class_cut_steps, even_codes, numbered_codes

#: Each cut by class costs a search, so more runs than this are cut evenly.
_MOST_CLASS_RUNS = 8


@dataclass(frozen=True)
class TrainingRows:
    """Sampled rows, as the (features, rows) ``levels`` of a ``selection``.

    ``wide_terms`` is (terms, classes - 1, rows): the left-out values of the terms that
    also read the other features, of which a narrow table has none. The rest are
    (rows,): class positions, weights, how many rows of the table each stands for, and
    ``unit`` and ``view`` as in `Counted`.
    """

    selection: Selection
    levels: Ints
    wide_terms: Floats32
    labels: Ints
    weights: Floats
    sampling_weights: Floats
    unit: Floats32
    view: Ints
    n_views: int
    _resolutions: dict[bytes, Resolution] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return int(self.selection.whole.counts.shape[1])

    @cached_property
    def population_weights(self) -> Floats:
        """The weight that each row stands for in the whole table."""
        return self.weights * self.sampling_weights

    @cached_property
    def removed(self) -> Floats32:
        """What leaving each row out takes from the counts of its view."""
        return self.unit * (self.n_views == 1)

    @cached_property
    def columns(self) -> Ints:
        """`classes`, as columns of each row's view."""
        return (self.classes + self.view * self.n_classes).astype(np.uint32)

    @cached_property
    def classes(self) -> Ints:
        """(classes, rows): each row's own class, then the others in rotation."""
        turns = np.arange(self.n_classes)[:, None]
        return ((self.labels + turns) % self.n_classes).astype(np.uint32)

    def cut_evenly(self, n_runs: int, n_categories: float = np.inf) -> Resolution:
        """Return the rows with each number in runs of bins of about equal weight."""
        return self._resolution(even_codes(self.selection.levels, n_runs, n_categories))

    def cut_by_class(self, n_runs: int, n_categories: int) -> Resolution:
        """Return the rows with numbers cut where the class changes, if in few runs."""
        if n_runs > _MOST_CLASS_RUNS:
            return self.cut_evenly(n_runs, n_categories)
        opens = self._cut_steps < n_runs
        return self._resolution(
            numbered_codes(self.selection.levels, opens, n_categories)
        )

    @cached_property
    def _cut_steps(self) -> Floats:
        return class_cut_steps(self.selection.levels, _MOST_CLASS_RUNS - 1)

    def _resolution(self, code_of: Ints) -> Resolution:
        # Features with few levels get the same codes at every size, so recode once.
        if (key := code_of.tobytes()) not in self._resolutions:
            merged = self.selection.levels.merged(code_of)
            codes = recode(code_of, self.levels)
            self._resolutions[key] = Resolution(self.selection, code_of, merged, codes)
        return self._resolutions[key]


@dataclass(frozen=True)
class FittedRows:
    """The rows, with what the weighted terms make of each when it is left out.

    ``probabilities`` is (classes - 1, rows), of the other classes. ``loss`` is the log
    loss in nats, summed over the table.
    """

    rows: TrainingRows
    probabilities: Floats32
    loss: float

    @property
    def selection(self) -> Selection:
        return self.rows.selection

    @cached_property
    def wrong(self) -> Floats32:
        """By row: the probability of all the other classes."""
        return self.probabilities.sum(axis=0)

    @cached_property
    def errors(self) -> Floats:
        """(rows, m): each row's label less its probabilities.

        There is a column for each class. But two classes mirror each other, so then
        only the second has one.
        """
        rows = self.rows
        errors = np.empty((len(rows), rows.n_classes))
        in_rotation = np.vstack([self.wrong, -self.probabilities])
        errors[np.arange(len(rows)), rows.classes] = in_rotation
        return errors[:, 1:] if rows.n_classes == 2 else errors

    @cached_property
    def variances(self) -> Floats:
        """(rows, m): p(1 - p), which an error's size gives as well as p does."""
        size = np.abs(self.errors)
        return size * np.maximum(1 - size, 0)

    @cached_property
    def curvature(self) -> Floats:
        """By row: twice the nats that a change of unit length in its scores costs.

        A row that the model is sure of still gets a tenth of the mean, since for a
        large change the loss grows faster than its curvature says.
        """
        weights, n_classes = self.rows.population_weights, self.rows.n_classes
        variance = self.variances.mean(axis=1) * n_classes / (n_classes - 1)
        return weights * (variance + 0.1 * np.average(variance, weights=weights) + 1e-9)

    @cached_property
    def doubt(self) -> Floats:
        """`curvature`, scaled to sum to the rows' weight."""
        return self.curvature * (
            self.rows.population_weights.sum() / self.curvature.sum()
        )

    @cached_property
    def _levels(self) -> Ints:
        """The encoder's levels, as (rows, selected features)."""
        return recode(self.selection.encoder_levels, self.rows.levels.T)

    def level_sums(self, values: Floats) -> Floats:
        """Sum (rows, m) values by the encoder's level."""
        n_levels = len(self.selection.whole.counts)
        return _line_sums(self._levels, values, n_levels)

    def cell_sums(self, terms: Sequence[Term], values: Floats) -> list[Floats]:
        """Sum (rows, m) values in the cells of each interaction, as (*axes, m)."""
        if not terms:
            return []
        joined = StackedInteractions.of(
            terms, self.selection.whole.offsets, self.rows.n_classes
        )
        columns = np.searchsorted(self.selection.features, joined.features)

        def of_run(run: slice) -> Floats:
            lines = joined.cells(self._levels[run].take(columns, axis=1))
            return _line_sums(lines, values[run], len(joined.table) - 1)

        runs = slices(len(values), max(2**18 // len(terms), 2048))
        sums = sum(thread_map(of_run, runs, None))
        parts = np.split(
            sums, np.cumsum([math.prod(term.shape) for term in terms])[:-1]
        )
        return [
            p.reshape(*term.shape, -1) for p, term in zip(parts, terms, strict=True)
        ]


def _line_sums(lines: Ints, values: Floats, n_lines: int) -> Floats:
    """Add each row's (rows, m) ``values`` to its (rows, any) ``lines``, but for -1."""
    # As a sparse product, which is much faster than np.add.at. Line -1 is its first.
    starts = np.arange(len(lines) + 1, dtype=np.int32) * lines.shape[1]
    entries = np.ones(lines.size), lines.ravel() + 1, starts
    return (sparse.csc_array(entries, (n_lines + 1, len(lines))) @ values)[1:]


def distinct_rows(rows: TrainingRows) -> TrainingRows:
    """Merge equal rows, adding up their weights.

    The result's order depends neither on that of the rows nor on what the categories
    are called, so that neither can change a fit by rounding.
    """
    first, weights = _merge(rows)
    return TrainingRows(
        rows.selection,
        rows.levels.take(first, axis=1),
        rows.wide_terms[..., first],
        rows.labels[first],
        weights,
        rows.sampling_weights[first],
        rows.unit[first],
        rows.view[first],
        rows.n_views,
    )


def _merge(rows: TrainingRows) -> tuple[Ints, Floats]:
    """Return the position and the summed weight of one of each set of equal rows.

    Rows are compared, and ordered, by a 64-bit hash: the sum of a random *mark* for
    each of their levels, and a *tag* for whatever else tells them apart.
    """
    levels = rows.selection.levels
    # Equal units come to exactly 1, whatever rounding the weights' scale gave them.
    units = rows.unit / rows.unit.max()
    tags = _hashes(rows.labels, units, rows.view, *rows.wide_terms)
    marks = _hashes(np.arange(len(levels.counts) + 1))
    _, first, index = np.unique(
        _marked(marks, rows.levels, tags), return_index=True, return_inverse=True
    )
    weights = np.bincount(index, rows.weights).astype(float)
    named = np.flatnonzero(levels.n_bins[levels.feature_of] == 0)
    if not len(named):
        return first, weights
    # A category's number depends on its name. So mark it by its counts instead and,
    # where two have the same counts, by the rows that it occurs in.
    distinct, tags = rows.levels.take(first, axis=1), scramble(tags[first])
    tags += _hashes(weights)
    marks[named] = _hashes(levels.feature_of[named], levels.counts[named].T)
    hashes = _marked(marks, distinct, tags)
    for _ in range(2):
        if len(np.unique(marks[named])) == len(named):
            break
        for feature in distinct[levels.n_bins == 0]:
            np.add.at(marks, feature, hashes)
        hashes = _marked(scramble(marks), distinct, tags)
    order = np.argsort(hashes)
    return first[order], weights[order]


def _hashes(*lines: Values) -> Bits:
    """Hash each column of (n,) or (m, n) numbers.

    They are taken at single precision, so that the order of a sum cannot show.
    """
    matrix = np.vstack(lines, dtype=np.float32, casting="unsafe").T
    # The offset keeps a column of zeros from leaving no trace in a sum of hashes.
    return scramble(row_hashes(Input(matrix.shape, None, matrix)) + np.uint64(1))


def _marked(marks: Bits, levels: Ints, tags: Bits) -> Bits:
    """Hash each row of (features, rows) levels, on top of its tag."""
    total = scramble(tags.copy())  # or a tag and a mark could trade places
    for feature in levels:
        total += marks.take(feature)
    return scramble(total)
