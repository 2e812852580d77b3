"""The kinds of term: how each one's table is estimated, and how a row is left out.

To add a kind, write a class that follows `TermSet`, and propose it in `_weighing`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from ..._additive._sums import sum_levels
from ..._additive._text_term import TextTerm
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._utils._compile import kernel
from ..._utils._measures import smoothed
from ..._utils._parallel import slices, thread_each
from ..._utils._typing import Floats, Floats32, Ints, Values
from ._cell_tables import TermLayout
from ._codes import Resolution
from ._counted import Counted, complete_views
from ._training_rows import FittedRows, TrainingRows

#: Values that a step works on at once, to stay in the processor's cache.
_CHUNK = 2**15


class WeightedSingles(NamedTuple):
    """Terms of one feature each: the encoder's ``features``, and their ``weights``.

    ``values`` is (the encoder's levels, classes), and has the weights in it.
    """

    features: Ints
    weights: Floats
    values: Floats | Floats32


class WeightedInteractions(NamedTuple):
    """Terms of several features, with the weights in the (lines, classes) table."""

    resolution: Resolution
    layout: TermLayout
    weights: Floats
    table: Floats32


class WeightedText(NamedTuple):
    """A ``feature``'s ``term``, with the sum of its estimates' weights.

    The fit took the (classes,) ``mean`` from the term of each row with a known token.
    """

    feature: int
    term: TextTerm
    weight: float
    mean: Floats


WeightedTerms = WeightedSingles | WeightedInteractions | WeightedText


class TermSet(Protocol):
    """Terms of one kind, each of which gets a weight from the solver."""

    @property
    def order(self) -> int:
        """The number of features in each of the tables that these terms give."""

    def __len__(self) -> int:
        """Return the number of terms."""

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        """Write the terms' values, each row left out of whatever they were made from.

        ``out`` is (terms, classes - 1, rows): the value for each of a row's other
        classes less that for its own, in the order of `TrainingRows.classes`.
        """

    def weighted(self, weights: Floats) -> WeightedTerms:
        """Return the tables that predict, given weights of which some are above 0."""


def _weighted(
    resolution: Resolution, layout: TermLayout, weights: Floats, values: Values
) -> WeightedTerms:
    """Centre the (classes, lines) ``values`` over the classes, and weigh them."""
    table = (values - values.mean(axis=0)) * weights.repeat(layout.lengths)
    table = np.ascontiguousarray(table.T, np.float32)
    if layout.order > 1:
        return WeightedInteractions(resolution, layout, weights, table)
    # Single features cost nothing at prediction once they are spread by level.
    selection = resolution.selection
    features = selection.features[layout.terms[:, 0]]
    starts = np.full(len(selection.whole.sizes), -1)
    starts[features] = layout.starts[:-1]
    start = starts[selection.whole.feature_of]
    lines = start + 1 + selection.by_encoder_level(resolution.code_of)
    return WeightedSingles(features, weights, table[np.where(start < 0, 0, lines)])


def lift(observed: Values, naive: Values, pseudo_count: float) -> Values:
    """Return (N_c,cell + α) / (N_cell q_c + α), from (classes, cells) floats.

    q is ``naive``, normalized over the classes. An empty cell gives 1.
    """
    total = naive.sum(axis=0) + np.float32(1e-30)
    expected = naive * (observed.sum(axis=0) / total)
    return smoothed(observed, expected, pseudo_count, pseudo_count)


@dataclass(frozen=True)
class CountedSingles:
    """Terms of one feature: the log `lift` over the classes' shares.

    ``counts`` is (lines, views × classes) and blurred, and ``class_counts`` is (views,
    classes).
    """

    resolution: Resolution
    layout: TermLayout
    counts: Floats32
    class_counts: Floats32
    pseudo_count: float

    @property
    def order(self) -> int:
        return self.layout.order

    def __len__(self) -> int:
        return len(self.layout)

    def weighted(self, weights: Floats) -> WeightedTerms:
        used = weights > 0
        layout = self.layout[used]
        whole = self.counts.T[: self.class_counts.shape[1]]
        observed = whole.compress(used.repeat(self.layout.lengths), axis=1)
        lifts = lift(observed, self._naive_by_line(layout), self.pseudo_count)
        return _weighted(self.resolution, layout, weights[used], np.log(lifts))

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        pseudo_count = np.float32(self.pseudo_count)

        def fill(part: slice) -> None:
            codes = np.ascontiguousarray(self.resolution.codes[:, part])
            classes = np.ascontiguousarray(rows.columns[:, part])
            removed = rows.removed[part]
            class_counts = _without_rows(self.class_counts.take(classes), removed)
            factors = self._naive_by_row(codes, classes, removed, class_counts)
            for run in slices(len(self), 4 * _CHUNK // classes.size):
                observed = self.layout.read(codes, self.counts, classes, run)
                ratios = _left_out_lifts(
                    _without_rows(observed, removed),
                    self.layout.terms[run],
                    factors,
                    pseudo_count,
                )
                # numpy's logarithm is vectorized, and a kernel's is not.
                np.log(ratios, out=out[run, :, part])

        thread_each(fill, slices(len(rows), max(2**12 // rows.n_classes, 256)), None)

    def _naive_by_line(self, layout: TermLayout) -> Floats32:
        """Return what each line is expected to hold, up to a factor; classes first."""
        return self.class_counts[0, :, None]

    def _naive_by_row(
        self, codes: Ints, classes: Ints, removed: Floats32, class_counts: Floats32
    ) -> Floats32:
        """Return the ``factors`` of `_left_out_lifts`."""
        return class_counts[None]


@dataclass(frozen=True)
class CountedPairs(CountedSingles):
    """Terms of two features, which expect the shares that naive Bayes gives a cell.

    This is δ_s of equation 3.12, less the part that is the same in every class. The
    features' own counts, the ``margins``, are blurred as the pairs' are.
    """

    margins: tuple[TermLayout, Floats32]
    margin_pseudo_count: float

    def _likelihoods(self, observed: Floats32, class_counts: Floats32) -> Floats32:
        """Return P(a|c), shrunk toward P(a); classes are the last axis but one."""
        total = observed.sum(axis=-2, keepdims=True)
        overall, pseudo = (
            smoothed(total, class_counts.sum(axis=0), 1, 1),
            self.margin_pseudo_count,
        )
        return smoothed(observed, class_counts, pseudo * overall, pseudo)

    def _naive_by_line(self, layout: TermLayout) -> Floats32:
        singles, counts = self.margins
        class_counts = self.class_counts[0, :, None]
        likelihoods = self._likelihoods(counts.T[: len(class_counts)], class_counts)
        # Each line's term, its cell, and then its two features' lines in `singles`.
        term = np.repeat(np.arange(len(layout)), layout.lengths)
        cell = np.maximum(np.arange(len(term)) - layout.starts[term] - 1, 0)
        first, second = np.divmod(cell, layout.shapes[:, 1][term])
        first += (singles.starts[layout.terms[:, 0]] + 1)[term]
        second += (singles.starts[layout.terms[:, 1]] + 1)[term]
        return (class_counts * likelihoods).take(first, 1) * likelihoods.take(second, 1)

    def _naive_by_row(
        self, codes: Ints, classes: Ints, removed: Floats32, class_counts: Floats32
    ) -> Floats32:
        singles, counts = self.margins
        observed = _without_rows(singles.read(codes, counts, classes), removed)
        likelihoods = self._likelihoods(observed, class_counts)
        return np.concatenate([likelihoods, class_counts[None]])


def _without_rows(counts: Floats32, removed: Floats32) -> Floats32:
    """Take each row out of (..., classes, rows) counts; its own class is first."""
    own = counts[..., 0, :]
    own -= removed
    np.maximum(own, 0, out=own)
    return counts


@kernel
def _left_out_lifts(
    observed: Floats32, terms: Ints, factors: Floats32, pseudo: np.float32
) -> Floats32:
    """Return each other class's `lift` over the own class's, shaped as terms are.

    ``observed`` is (terms, classes, rows), with each row's own class first. ``factors``
    is (features + 1, classes, rows) in that order: a term's naive counts are the last
    of them, times those of its two features if it is a pair.
    """
    n_terms, n_classes, n_rows = observed.shape
    out = np.empty((n_terms, n_classes - 1, n_rows), np.float32)
    naive = np.empty((n_classes, n_rows), np.float32)
    n_observed, n_naive = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    for t in range(n_terms):
        paired = terms[t, 1] >= 0
        a, b = np.uintp(terms[t, 0] * paired), np.uintp(terms[t, 1] * paired)
        for i in range(n_rows):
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
                scale = (
                    n_observed[i] / n_naive[i]
                )  # takes naive counts to expected ones
                other = (observed[t, m, i] + pseudo) * (naive[0, i] * scale + pseudo)
                own = (observed[t, 0, i] + pseudo) * (naive[m, i] * scale + pseudo)
                out[t, m - 1, i] = other / own
    return out


@dataclass(frozen=True)
class SharedSingles:
    """One term for all the weaker ``features`` of a wide table: the sum of their own.

    It costs a row its stored entries, not its features. ``levels`` is their levels
    among the encoder's ``n_levels``. ``counts`` is (views, classes, those levels), and
    ``class_counts`` (views, classes).
    """

    features: Ints
    levels: Ints
    n_levels: int
    counts: Floats
    class_counts: Floats
    pseudo_count: float
    order = 1

    @classmethod
    def of(cls, features: Ints, code_of: Ints, counted: Counted) -> Self:
        """Give each level the counts, by view and class, of all that share its code."""
        whole = replace(counted.levels, counts=counted.view_counts)
        class_counts, pseudo_count = counted.view_totals, counted.pseudo_count
        merged, levels = whole.merged(code_of), np.flatnonzero(whole.mask(features))
        lines = code_of + merged.offsets[whole.feature_of]
        counts = merged.counts.T.take(lines[levels], axis=1)
        counts = counts.reshape(*class_counts.shape, -1)
        return cls(features, levels, len(code_of), counts, class_counts, pseudo_count)

    def __len__(self) -> int:
        return 1

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        out[0] = rows.wide_terms[0]

    def weighted(self, weights: Floats) -> WeightedTerms:
        values = weights[0] * self._table()[:-1]
        return WeightedSingles(
            self.features, weights.repeat(len(self.features)), values
        )

    def read_left_out(
        self, encoder: Encoder, table: Input, rows: TrainingRows
    ) -> Floats32:
        """Return the first of `TrainingRows.wide_terms`, from the whole ``table``."""
        out = np.empty((rows.n_classes - 1, len(rows)), np.float32)
        # Rows of one view, class and removed weight share a table. To keep those few,
        # the weight is rounded up, to a power of 1.25.
        with np.errstate(divide="ignore"):
            removed = 1.25 ** np.ceil(np.log(rows.removed) / np.log(1.25) - 1e-4)
        kinds = np.column_stack([rows.view, rows.labels, removed])
        kinds, kind = np.unique(kinds, axis=0, return_inverse=True)
        for k, (view, label, weight) in enumerate(kinds.tolist()):
            positions = np.flatnonzero(kind.ravel() == k)
            values = self._table(int(view), int(label), weight)
            encode = encoder.bind(part := table.take(positions))
            for run in part.blocks():
                sums = np.roll(sum_levels(encode(run), values).T, -int(label), axis=0)
                # Rounded, and clear of -0, so that sparse rows hash as dense ones do.
                out[:, positions[run]] = np.round(sums[1:] - sums[0], 4) + 0.0
        return out

    def _table(self, view: int = 0, label: int = 0, removed: float = 0.0) -> Floats:
        """Return a view's (levels + 1, classes) values, less a row of one class."""
        less = removed * (np.arange(self.class_counts.shape[1]) == label)[:, None]
        counts, classes = (
            self.counts[view] - less,
            self.class_counts[view, :, None] - less,
        )
        table = np.zeros((self.n_levels + 1, len(classes)))
        values = np.log(lift(counts.clip(0), classes.clip(0), self.pseudo_count))
        table[self.levels] = (values - values.mean(axis=0)).T
        return table


@dataclass(frozen=True)
class ResidualTerms:
    """Terms that are a Newton step in each cell: Σ errors / (Σ variances + α).

    ``values`` is each row's errors and then its variances, as (rows, 2 m), and ``sums``
    their (lines, views × 2 m) sums.
    """

    resolution: Resolution
    layout: TermLayout
    values: Floats
    sums: Floats32
    pseudo_count: float

    @classmethod
    def of(
        cls,
        resolution: Resolution,
        terms: Ints,
        fitted: FittedRows,
        pseudo_count: float,
        blur: float = 0.0,
    ) -> Self:
        """Sum the residuals in the cells of the (terms, order) features."""
        layout, rows = resolution.layout(terms), fitted.rows
        values = np.hstack([fitted.errors, fitted.variances])
        weighted = values * rows.population_weights[:, None]
        sums: Values = layout.zeros(rows.n_views * values.shape[1])
        layout.add(resolution.codes, rows.view * values.shape[1], weighted, sums)
        sums = complete_views(sums, rows.n_views)
        if blur:
            sums = resolution.blurred(layout, sums, blur)
        return cls(resolution, layout, values, sums.astype(np.float32), pseudo_count)

    @property
    def order(self) -> int:
        return self.layout.order

    def __len__(self) -> int:
        return len(self.layout)

    def weighted(self, weights: Floats) -> WeightedTerms:
        used = weights > 0
        sums = self.sums.T[: self.values.shape[1]].compress(
            used.repeat(self.layout.lengths), axis=1
        )
        errors, variances = np.split(sums, 2)
        steps = errors / (variances + self.pseudo_count)
        values = np.vstack([-steps, steps]) if len(steps) == 1 else steps
        return _weighted(self.resolution, self.layout[used], weights[used], values)

    def left_out(self, rows: TrainingRows, out: Floats32) -> None:
        m = self.values.shape[1] // 2
        classes = rows.classes if m > 1 else np.zeros((1, len(rows)), np.uint32)
        # Each row's errors and then its variances, with its own class first in both.
        columns = np.vstack([classes, classes + np.uint32(m)])
        own = (
            self.values[np.arange(len(rows)), columns]
            * rows.removed
            * rows.sampling_weights
        )
        own = own.astype(np.float32)
        columns += (2 * m * rows.view).astype(np.uint32)
        # With two classes a step is +1 for the second and -1 for the first.
        other_less_own = (2 - 4 * rows.labels).astype(np.float32)

        def fill(run: slice) -> None:
            sums = self.layout.read(self.resolution.codes, self.sums, columns, run)
            # Only a row with no evidence finds its cell empty.
            rest = (sums - own) * (sums[:, m:].sum(axis=1, keepdims=True) > 0)
            steps = rest[:, :m] / (np.maximum(rest[:, m:], 0) + self.pseudo_count)
            out[run] = steps[:, 1:] - steps[:, :1] if m > 1 else steps * other_less_own

        thread_each(fill, slices(len(self), _CHUNK // own.size), None)
