"""From the encoding parameters and each column's value counts to an `Encoder`.

There are three steps. The columns are counted, and the numeric ones cut. Each then
becomes a feature. Last, the categories that should have no level are taken out.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._utils._parallel import slices, thread_map
from .._utils._parameters import EncodingParameters, TextSettings, warn_user
from .._utils._typing import Bools, Floats, Ints
from ._binning import STRATEGIES, Binning, Strategy, quantile_edges
from ._column import HUGE, measured_from
from ._column_choices import ColumnChoices
from ._encoder import Encoder, check_zones
from ._features import Bins, Categories, is_blank
from ._flat_bins import Features, FlatBins, learn_bins
from ._growth import grown_bins
from ._input import BLOCK_CELLS, Input
from ._near_quantiles import COLUMNS_AT_ONCE, LEAST_ROWS_PER_BIN, near_quantiles
from ._number_counts import (
    NumberCounts,
    count_dense,
    count_small_integers,
    count_sparse,
)
from ._numerals import are_numerals, counted_as_numbers
from ._spellings import naming
from ._suspects import is_identifier, warn_of_suspects
from ._target import Target, are_too_light
from ._text_reader import TextColumns, TextReader
from ._value_counts import (
    EXACT_ROWS,
    ORDERED_KINDS,
    ValueCounts,
    count_column,
    split,
    stack,
)

#: The bins of ``n_bins="auto"``; and for a model that places and merges its own.
_DECILES, _FINE_BINS = 10, 256
#: With so few classes, counting a value by class costs hardly more than counting it.
_FEW_CLASSES = 4


class Columns(NamedTuple):
    """The ``bins`` of some columns, and by position the ``counts`` of the others.

    ``numerals`` is those of the first whose numbers came as text. ``by_class`` is the
    counts of every value of the table, where they came at no further cost.
    """

    bins: FlatBins
    counts: dict[int, ValueCounts]
    numerals: Sequence[int] = ()
    by_class: NumberCounts | None = None

    @classmethod
    def join(cls, parts: Sequence["Columns"]) -> "Columns":
        counts = {j: column for part in parts for j, column in part.counts.items()}
        bins = [part.bins for part in parts if len(part.bins.positions)]
        return cls(FlatBins.join(bins or [_NO_BINS]), counts)

    def with_categories(self, counts: dict[int, ValueCounts]) -> "Columns":
        """Put these counts in the place of their columns' bins."""
        if not counts:
            return self
        return self._replace(
            bins=self.bins.without(list(counts)), counts=self.counts | counts
        )


_NO_BINS = FlatBins.of({})


class EncoderBuilder:
    """Builds the encoders of one table, whose columns' ``choices`` it holds. Immutable.

    ``quantile`` replaces the default way to place cuts, for a model that has its own.
    The table ``is_batch`` if it is one of ``partial_fit``'s.
    """

    def __init__(
        self,
        parameters: EncodingParameters,
        n_columns: int,
        given_names: list[str] | None,
        quantile: Strategy = quantile_edges,
        is_one_text: bool = False,
        is_batch: bool = False,
    ) -> None:
        self.choices = ColumnChoices(parameters, n_columns, given_names, is_one_text)
        self.n_jobs, self.min_frequency = parameters.n_jobs, parameters.min_frequency
        self.keeps_missing = parameters.missing == "category"
        settings = parameters.text_settings() or TextSettings()
        self.texts = TextReader(settings, self.choices, self.keeps_missing)
        binning, n_bins = parameters.binning, parameters.n_bins
        method = binning if isinstance(binning, str) else "quantile"
        self.needs_classes = method == "mdl"
        if is_auto := n_bins == "auto":
            n_bins = _DECILES if quantile is quantile_edges else _FINE_BINS
        strategy = quantile if method == "quantile" else STRATEGIES[method]
        self.binning = Binning(strategy, int(n_bins), is_auto, is_batch=is_batch)

    def count(self, table: Input, target: Target) -> Columns:
        """Do as `count_values` and then `cut`, in less memory."""
        binning = self._binning(target.n_rows, target.total_weight)
        columns = self._count(table, target, self.choices.may_bin, binning)
        return self._with_numerals(columns, target.n_rows, binning)

    def count_values(self, table: Input, target: Target) -> list[ValueCounts]:
        """Return each column's value counts, which can be merged with other rows'."""
        none = np.zeros(table.shape[1], bool)
        counts = self._count(table, target, none, self.binning).counts
        return [counts[j] for j in range(table.shape[1])]

    def cut(self, counts: Sequence[ValueCounts], n_rows: int, total: float) -> Columns:
        """Cut the counted columns of so many rows, which weigh ``total``."""
        binning = self._binning(n_rows, total)
        columns = _cut_each(dict(enumerate(counts)), self.choices.may_bin, binning)
        return self._with_numerals(columns, n_rows, binning)

    def _with_numerals(
        self, columns: Columns, n_rows: int, binning: Binning
    ) -> Columns:
        """Cut the text columns that hold measurements."""
        may_bin, rest = self.choices.may_bin, dict(columns.counts)
        found = {
            j: counted_as_numbers(rest.pop(j))
            for j, counts in columns.counts.items()
            if binning.is_auto and may_bin[j] and are_numerals(counts, n_rows)
        }
        if not found:
            return columns
        parts = [Columns(columns.bins, rest), _cut_each(found, may_bin, binning)]
        return Columns.join(parts)._replace(numerals=sorted(found))

    def _binning(self, n_rows: int, total: float) -> Binning:
        if are_too_light(total, n_rows):
            return self.binning._replace(row_weight=total / n_rows)
        return self.binning

    def _count(
        self, table: Input, target: Target, to_bin: Bools, binning: Binning
    ) -> Columns:
        """Count each column in the cheapest way that suits it, and cut ``to_bin``.

        A few columns are counted and cut at a time, so that the distinct values of
        them all are never held at once.
        """
        n_rows, matrix = table.shape[0], table.matrix
        parts, left, by_class = [], np.ones(table.shape[1], bool), None
        rows = target if self.needs_classes else target.without_classes()
        if not table.columns and (table.is_sparse or table.is_large):
            small, by_class = self._small_integers(table, target)
            for counts in chain([small], self._near_quantiles(table, target, to_bin)):
                parts.append(_cut(counts, to_bin, binning))
                left[counts.columns] = False

        rest = np.flatnonzero(left)
        sizes = np.full(len(rest), n_rows)
        if table.is_sparse and len(rest):
            matrix = matrix.tocsc()
            sizes = np.diff(matrix.indptr)[rest] + 1

        def count(columns: Ints) -> Columns:
            if table.is_sparse:
                return _cut(count_sparse(matrix, columns, rows), to_bin, binning)
            if matrix is not None and n_rows <= EXACT_ROWS:
                return _cut(count_dense(matrix, columns, rows), to_bin, binning)
            each = {}  # each has a type of its own, or is long enough to be sketched
            for j in columns.tolist():
                with naming(table.names[j]):
                    is_categorical = self.choices.categorical[j]
                    each[j] = count_column(table.column(j), rows, is_categorical)
            return _cut_each(each, to_bin, binning)

        # A short frame's time goes to Python calls, which threads would only slow.
        n_jobs = 1 if table.columns and n_rows <= 2**13 else self.n_jobs
        parts += thread_map(count, _runs(rest, sizes), n_jobs)
        return Columns.join(parts)._replace(by_class=by_class)

    def _small_integers(
        self, table: Input, target: Target
    ) -> tuple[NumberCounts, NumberCounts | None]:
        """Return `count_small_integers`, to cut by, and any `Columns.by_class`."""
        # Unweighted rows add up alike in any order, so these may spare a later pass.
        is_free = target.weights is None and len(target.classes) <= _FEW_CLASSES
        rows = target if is_free or self.needs_classes else target.without_classes()
        counts = count_small_integers(table, rows, self.n_jobs)
        is_all = len(counts.columns) == table.shape[1] and not counts.has_missing.any()
        to_bin = counts if self.needs_classes else counts.without_classes()
        return to_bin, counts if is_free and is_all else None

    def _near_quantiles(
        self, table: Input, target: Target, to_bin: Bools
    ) -> Iterator[NumberCounts]:
        """Yield the counts of a matrix's long columns that can be spared a sort."""
        if table.is_sparse or target.weights is not None:
            return
        binning = self.binning
        is_long = LEAST_ROWS_PER_BIN * binning.n_bins <= table.shape[0] <= EXACT_ROWS
        if is_long and binning.strategy is quantile_edges:
            for run in slices(table.shape[1], COLUMNS_AT_ONCE):
                near = near_quantiles(table.matrix[:, run], to_bin[run], binning)
                if near is not None:
                    yield near._replace(columns=near.columns + run.start)

    def whole_numbers(self, columns: Columns) -> Ints:
        """Return the binned columns that may hold codes."""
        bins = columns.bins
        found = bins.positions[
            bins.whole & (bins.kinds == ORDERED_KINDS.index("number"))
        ]
        return np.setdiff1d(found[self.choices.may_be_codes[found]], columns.numerals)

    def features(self, columns: Columns) -> Features:
        """Give each column that was not cut the user's edges, or else categories."""
        bins = columns.bins
        bins = bins._replace(has_missing=bins.has_missing & self.keeps_missing)
        given, categories = self._uncut_features(columns.counts)
        return Features([bins, given], categories)

    def _uncut_features(
        self, counts: dict[int, ValueCounts]
    ) -> tuple[FlatBins, dict[int, Categories]]:
        given, categories = {}, {}
        # Wide tables repeat a few features, such as 0 or 1, thousands of times.
        shared: dict[Any, Categories] = {}
        for j, (kind, values, _, has_missing, order) in counts.items():
            gaps = has_missing and self.keeps_missing
            if not len(values):
                categories[j] = Categories("text", [], gaps)
            elif j in self.choices.edges:
                given[j] = Bins(kind, self.choices.cuts(j, kind), gaps)
            else:
                is_small = len(values) <= self.binning.n_bins and values.dtype != object
                key = (values.tobytes(), values.dtype, kind, gaps) if is_small else j
                if key not in shared:
                    order = None if kind in ORDERED_KINDS else order
                    shared[key] = Categories(kind, values.tolist(), gaps, order)
                categories[j] = shared[key]
        return FlatBins.of(given), categories

    def encoder(
        self, features: Features, zones: dict[int, bool], numerals: Sequence[int]
    ) -> Encoder:
        """Return the encoder of some features. The rest is as in `Encoder`."""
        choices = self.choices
        given = {j: e.has_zone for j, e in choices.edges.items() if e.kind == "date"}
        check_zones(given, zones, choices.name, "among the edges in binning", "in X")
        return Encoder(features, choices.given_names, None, zones, numerals)

    def finish(
        self,
        columns: Columns,
        zones: dict[int, bool],
        n_rows: int,
        total: float,
        texts: TextColumns,
        copied: Collection[int] = (),
    ) -> Encoder:
        """Return the encoder of a whole table, and warn of columns that look amiss.

        ``copied`` is the columns that would be identifiers but for copies of rows.
        """
        features = self.features(columns)
        weights = {j: column.weights for j, column in columns.counts.items()}
        left_out = [*copied, *self.identifiers(features, weights, n_rows / total)]
        unread = {
            j: f for j, f in features.categories.items() if j not in texts.vocabularies
        }
        warn_of_suspects(unread, left_out, self.choices, n_rows)
        reduced = self.reduced(features, weights, total, left_out, texts)
        encoder = self.encoder(reduced, zones, columns.numerals)
        if not texts.vocabularies:
            return encoder
        return encoder.with_features(reduced, texts.vocabularies)

    def identifiers(
        self, features: Features, weights: Mapping[int, Floats], rows_per_weight: float
    ) -> list[int]:
        """Return the features that have a category for nearly every row.

        ``weights`` has each one's (categories, classes) weights.
        """
        return [
            j
            for j, feature in features.categories.items()
            if self.choices.may_leave_out(j, feature.kind)
            and is_identifier(len(feature.values), weights[j].sum() * rows_per_weight)
        ]

    def reduced(
        self,
        features: Features,
        weights: Mapping[int, Floats],
        total: float,
        left_out: Collection[int],
        texts: TextColumns,
    ) -> Features:
        """Leave some features out, and pool the rare categories of the others."""
        left_out = {*left_out, *texts.left_out} - {*texts.recurring}
        if self.min_frequency is None and not texts.recurring:
            return features.leaving_out(left_out)
        least = self.min_frequency or 0
        least = max(least * (total if least < 1 else 1), np.finfo(float).tiny)
        pooled = dict(features.categories)
        for j in texts.recurring if self.min_frequency is None else pooled:
            totals = weights[j].sum(axis=1)[: len(pooled[j].values)]
            pooled[j] = pooled[j].pooled(totals * texts.recurring.get(j, 1), least)
        return Features([features.bins], pooled).leaving_out(left_out)

    def extended(
        self, encoder: Encoder, weights: Floats, table: Input, target: Target
    ) -> Encoder:
        """Add a later batch's categories, bins and gaps.

        ``weights`` is by level: that of the earlier batches.
        """
        old, counts = encoder.features, self.count_values(table, target)
        for j in encoder.numerals:
            counts[j] = counted_as_numbers(counts[j])
        # A column that has been empty so far is learned from this batch.
        blank = {
            j: counts[j]
            for j, feature in old.categories.items()
            if is_blank(feature) and not feature.is_left_out
        }
        learned = _cut_each(blank, self.choices.may_bin, self.binning)
        given, categories = self._uncut_features(learned.counts)
        for j, feature in old.categories.items():
            if j not in blank:
                categories[j] = feature.extended(counts[j].values.tolist())
        grown = _NO_BINS
        if self.binning.has_tails:
            grown = grown_bins(old, weights[encoder.is_bin], counts, self.binning)
        parts = [old.bins.without(grown.positions.tolist()), grown, learned.bins, given]

        gaps = np.array([column.has_missing for column in counts]) & self.keeps_missing
        gaps |= encoder.has_missing
        bins = [part._replace(has_missing=gaps[part.positions]) for part in parts]
        for j, feature in categories.items():
            if gaps[j] and not (feature.has_missing or feature.is_left_out):
                categories[j] = replace(feature, has_missing=True)
        zones = table.zones() | encoder.zones
        return self.encoder(Features(bins, categories), zones, encoder.numerals)

    def warn_of_few_rows(self, encoder: Encoder, n_rows: int) -> None:
        """Warn if a first batch has placed bins that later ones cannot move."""
        n_bins, bins = self.binning.n_bins, encoder.features.bins
        if n_rows >= 3 * n_bins or self.binning.has_tails:
            return
        # A column whose values repeat may well have shown them all.
        is_open = ~bins.is_exact | (bins.sizes > 0.7 * n_rows)
        columns = bins.positions[is_open & self.choices.may_bin[bins.positions]]
        hasty = [repr(self.choices.name(j)) for j in columns.tolist()]
        if hasty:
            warn_user(
                f"The first batch has only {n_rows} rows, too few to place "
                f"{n_bins} bins for "
                f"{', '.join(hasty[:5])}{' and others' * (len(hasty) > 5)}, and later "
                "batches cannot move them. Start with a larger batch, give the edges "
                "in binning, or leave n_bins and binning at their defaults."
            )


def _cut(counts: NumberCounts, to_bin: Bools, binning: Binning) -> Columns:
    """Learn the bins of those columns that are ``to_bin`` and have any value."""
    chosen = to_bin[counts.columns] & (np.diff(counts.starts) > 0)
    if counts.kind not in ORDERED_KINDS or not chosen.any():
        return Columns(_NO_BINS, split(counts))
    if counts.values.dtype.kind in "iu" and _are_huge(counts.values):
        return _cut_each(split(counts), to_bin, binning)
    return Columns(
        learn_bins(counts.take(chosen), binning), split(counts.take(~chosen))
    )


def _cut_each(
    counts: dict[int, ValueCounts], to_bin: Bools, binning: Binning
) -> Columns:
    """Do as `_cut` for columns that were counted apart."""
    rest: dict[int, ValueCounts] = {}
    origins = {}
    by_kind: dict[str, dict[int, ValueCounts]] = {}
    for j, column in counts.items():
        values = column.values
        is_cut = column.kind in ORDERED_KINDS and to_bin[j] and len(values) > 0
        if is_cut and _merge_as_floats(values, binning.n_bins):
            # A few such numbers are exact as categories. Many are cut as their
            # distances from the middle one, which floats hold exactly.
            is_cut = len(values) > binning.n_bins
            if is_cut:
                origins[j] = int(values[len(values) // 2])
                column = column._replace(values=measured_from(origins[j], values))
        (by_kind.setdefault(column.kind, {}) if is_cut else rest)[j] = column
    parts = [learn_bins(stack(columns), binning) for columns in by_kind.values()]
    bins = FlatBins.join(parts or [_NO_BINS])
    return Columns(bins.measured_from(origins) if origins else bins, rest)


def _are_huge(values: Any) -> bool:
    return bool(values.max() >= HUGE or values.min() <= -HUGE)


def _merge_as_floats(values: Any, n_bins: int) -> bool:
    """Whether floats would confuse enough of these sorted numbers to matter."""
    if values.dtype.kind == "f" or not _are_huge(values[[0, -1]]):
        return False
    n_lost = len(values) - len(np.unique(values.astype(float)))
    return n_lost > (0 if len(values) <= n_bins else len(values) / 100)


def _runs(columns: Ints, sizes: Ints) -> list[Ints]:
    """Cut columns of so many entries each into runs that fit the processor's cache."""
    run_of = np.cumsum(sizes) // BLOCK_CELLS
    return (
        np.split(columns, np.flatnonzero(np.diff(run_of)) + 1) if len(columns) else []
    )
