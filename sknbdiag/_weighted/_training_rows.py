"""The rows that the weights are fitted on: each once, in an order of their own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._base._parallel import slices, thread_map
from .._base._typing import Bits, Floats, Floats32, Ints, Values
from .._models._additive import Interactions, Term
from ._cell_tables import recode
from ._codes import LevelCounts, Selection


@dataclass(frozen=True)
class TrainingRows:
    """Sampled rows, as the (selected features, rows) ``levels``.

    ``wide_terms`` is (terms, classes - 1, rows): the left-out values of the terms that
    also read the other features, of which a narrow table has none. The rest are
    (rows,): class positions, weights, how many rows of the table each stands for, and
    ``unit`` and ``view`` as in `Discounted`.
    """

    levels: Ints
    wide_terms: Floats32
    labels: Ints
    weights: Floats
    expansion: Floats
    unit: Floats32
    view: Ints
    n_classes: int
    n_views: int

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def expanded_weights(self) -> Floats:
        """The weight that each row stands for in the whole table."""
        return self.weights * self.expansion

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


@dataclass(frozen=True)
class FittedRows:
    """The rows, with what the weighted terms make of each when it is left out.

    ``probabilities`` is (classes - 1, rows), of the other classes. ``loss`` is the log
    loss in nats, summed over the table. ``selection`` has the features of the rows.
    """

    rows: TrainingRows
    selection: Selection
    probabilities: Floats32
    loss: float

    @cached_property
    def by_class(self) -> Floats:
        """The (rows, classes) probabilities."""
        others = self.probabilities.astype(float)
        own = np.maximum(1 - others.sum(axis=0), 0)
        found = np.empty((len(self.rows), self.rows.n_classes))
        found[np.arange(len(self.rows)), self.rows.classes] = np.vstack([own, others])
        return found

    @cached_property
    def curvature(self) -> Floats:
        """By row: twice the nats that a change of unit length in its scores costs.

        A row that the model is sure of still gets a tenth of the mean, since for a
        large change the loss grows faster than its curvature says.
        """
        weights, p = self.rows.expanded_weights, self.by_class
        variance = np.einsum("rc,rc->r", p, 1 - p) / (self.rows.n_classes - 1)
        return weights * (variance + 0.1 * np.average(variance, weights=weights) + 1e-9)

    @cached_property
    def doubt(self) -> Floats:
        """`curvature`, scaled to sum to the rows' weight."""
        return self.curvature * (
            self.rows.expanded_weights.sum() / self.curvature.sum()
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
        joined = Interactions.of(
            terms, self.selection.whole.offsets, self.rows.n_classes
        )
        columns = np.searchsorted(self.selection.features, joined.features)

        def of_run(run: slice) -> Floats:
            lines = joined.lines(self._levels[run].take(columns, axis=1))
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
    starts = np.arange(len(lines) + 1, dtype=np.int32) * lines.shape[1]
    entries = np.ones(lines.size), lines.ravel() + 1, starts
    return (sparse.csc_array(entries, (n_lines + 1, len(lines))) @ values)[1:]


def distinct_rows(rows: TrainingRows, levels: LevelCounts) -> TrainingRows:
    """Merge equal rows, adding up their weights.

    The result's order depends neither on that of the rows nor on what the categories
    are called, so that neither can change a fit by rounding.
    """
    differing = [tag for tag in (rows.unit, rows.view) if np.ptp(tag)]
    tags = np.vstack([rows.labels, *rows.wide_terms, *differing])
    first, weights = _merge(levels, rows.levels, tags, rows.weights)
    return TrainingRows(
        rows.levels.take(first, axis=1),
        rows.wide_terms[..., first],
        rows.labels[first],
        weights,
        rows.expansion[first],
        rows.unit[first],
        rows.view[first],
        rows.n_classes,
        rows.n_views,
    )


def _merge(
    levels: LevelCounts, rows: Ints, tags: Values, weights: Floats
) -> tuple[Ints, Floats]:
    """Return the position and the summed weight of one of each set of equal rows.

    ``rows`` is (features, rows) levels, and ``tags`` is (m, rows) of whatever else
    tells rows apart. Rows are compared, and ordered, by a 64-bit hash: the sum of a
    random *mark* for each of their levels.
    """
    tagged = _hash_columns(tags)
    marks = _mix(np.arange(len(levels.counts) + 1, dtype=np.uint64))
    _, first, index = np.unique(
        _hash_rows(marks, rows, tagged), return_index=True, return_inverse=True
    )
    weights = np.bincount(index, weights).astype(float)
    named = np.flatnonzero(levels.n_bins[levels.feature_of] == 0)
    if not len(named):
        return first, weights
    # A category's number depends on its name. So mark it by its counts instead and,
    # where two have the same counts, by the rows that it occurs in.
    rows = rows.take(first, axis=1)
    tagged = _mix(tagged[first]) + _hash_columns(weights[None])
    described = np.vstack([levels.feature_of, levels.counts.T])
    marks[named] = _hash_columns(described[:, named])
    for _ in range(2):
        hashes = _hash_rows(marks, rows, tagged)
        if len(np.unique(marks[named])) == len(named):
            break
        for feature in rows[levels.n_bins == 0]:
            np.add.at(marks, feature, hashes)
        marks = _mix(marks)
    else:
        hashes = _hash_rows(marks, rows, tagged)
    order = np.argsort(hashes)
    return first[order], weights[order]


def _hash_rows(marks: Bits, rows: Ints, tagged: Bits) -> Bits:
    """Hash each row of (features, rows) levels, on top of its ``tagged`` hash."""
    total = tagged.copy()
    for feature in rows:
        total += marks.take(feature)
    return _mix(total)


def _hash_columns(values: Values) -> Bits:
    """Hash each column of (m, n) numbers, at single precision."""
    total = np.zeros(values.shape[1], np.uint64)
    for bits in values.astype(np.float32).view(np.uint32):
        total = _mix(total + bits)
    return total


def _mix(values: Bits) -> Bits:
    """Scramble 64-bit integers, as the SplitMix64 generator does."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
