"""Choose each column's reader. This is where every rule for that is applied.

It takes two steps. `by_type` goes by a column's type and by the parameters: numbers and
dates get bins, and anything else gets a level for each value. `finish` then looks again
at the columns of categories, once it is known how often each value occurs. Some become
text, identifiers are left unused, and rare categories are pooled.

Between the two, the caller may find that some whole numbers are codes, and pass them to
`with_codes`. That test, and the one for identifiers in duplicated rows, need the rows
themselves, so they are in ``_counts._recurring``. `_choosing_in_batches` repeats the
second step after each batch of ``partial_fit``.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils._messages import listing
from .._utils._parameters import EncodingParameters, TextSettings, warn_user
from .._utils._typing import Floats, Ints
from ._bin_edges import STRATEGIES, Strategy, quantile_edges
from ._binning import Binning
from ._categories import Categories, Text
from ._choosing_text import TextChooser, TextColumns
from ._counting import CountedColumns, bin_numbers, count_columns
from ._encoder import Encoder
from ._identifiers import is_identifier, warn_of_suspects
from ._input import Input
from ._numerals import are_numerals, counted_as_numbers
from ._readers import (
    TIMES,
    CategoryReader,
    DateReader,
    NumberReader,
    Reader,
    TextReader,
    without_values,
)
from ._settings import ColumnSettings
from ._target import Target, are_too_light
from ._value_counts import ValueCounts

#: The bins of ``n_bins="auto"``; and for a model that places and merges its own.
_DECILES, _FINE_BINS = 10, 256


class ReaderChooser:
    """Chooses the readers of a table with the columns of ``table``. It is immutable.

    ``quantile`` replaces the default way to place bin edges, for a model that has its
    own. The table ``is_batch`` if it is one of ``partial_fit``'s.
    """

    def __init__(
        self,
        parameters: EncodingParameters,
        table: Input,
        quantile: Strategy = quantile_edges,
        is_batch: bool = False,
    ) -> None:
        columns = table.shape[1], table.given_names, table.is_one_text
        self.settings = ColumnSettings(parameters, *columns)
        self.n_jobs, self.min_frequency = parameters.n_jobs, parameters.min_frequency
        keeps_missing = parameters.missing == "category"
        texts = parameters.text_settings() or TextSettings()
        self.texts = TextChooser(texts, self.settings, keeps_missing)
        binning, n_bins = parameters.binning, parameters.n_bins
        method = binning if isinstance(binning, str) else "quantile"
        if is_auto := n_bins == "auto":
            n_bins = _DECILES if quantile is quantile_edges else _FINE_BINS
        strategy = quantile if method == "quantile" else STRATEGIES[method]
        self.binning = Binning(strategy, int(n_bins), is_auto, keeps_missing, is_batch)

    def count(self, table: Input, target: Target) -> CountedColumns:
        """Count a whole table's columns, for `by_type`."""
        binning = self._binning(target.n_rows, target.total_weight)
        to_bin = self.settings.may_bin
        return count_columns(table, target, self.settings, binning, to_bin, self.n_jobs)

    def count_part(self, table: Input, target: Target) -> list[ValueCounts]:
        """Return each column's value counts, which can be merged with other rows'."""
        none = np.zeros(table.shape[1], bool)
        counted = count_columns(
            table, target, self.settings, self.binning, none, self.n_jobs
        )
        return list(counted.counts.values())

    def of_parts(
        self, counts: Sequence[ValueCounts], n_rows: int, total: float
    ) -> CountedColumns:
        """Do as `count`, given the merged counts of rows that weigh ``total``."""
        binning = self._binning(n_rows, total)
        return bin_numbers(dict(enumerate(counts)), self.settings.may_bin, binning)

    def _binning(self, n_rows: int, total: float) -> Binning:
        if are_too_light(total, n_rows):
            return self.binning._replace(row_weight=total / n_rows)
        return self.binning

    def by_type(self, counted: CountedColumns, n_rows: int, total: float) -> Encoder:
        """Give each column the reader that its type and the parameters call for."""
        binning, readers = self._binning(n_rows, total), {}
        # A wide table repeats a few columns, such as 0 or 1, thousands of times.
        shared: dict[Any, Reader] = {}
        for j, counts in counted.counts.items():
            values, key = counts.values, j
            is_plain = values.dtype != object and counts.kind not in TIMES
            if (
                is_plain
                and len(values) <= binning.n_bins
                and j not in self.settings.edges
            ):
                own = counts.kind, counts.has_missing, self.settings.may_bin[j]
                key = values.tobytes(), values.dtype, *own  # type: ignore[assignment]
            if key not in shared:
                shared[key] = self._reader(j, counts, binning, n_rows)
            readers[j] = shared[key]
        has_missing = counted.binned.has_missing & binning.keeps_missing
        binned = counted.binned._replace(has_missing=has_missing)
        return Encoder(binned, readers, self.settings.given_names)

    def _reader(
        self, j: int, counts: ValueCounts, binning: Binning, n_rows: float
    ) -> Reader:
        counts, may_bin = self._with_missing_rule(counts), self.settings.may_bin[j]
        if not len(counts.values):
            return CategoryReader.learn(counts)
        edges = self.settings.edges_for(j, counts)
        is_binned = may_bin or edges is not None
        if counts.kind in TIMES:
            return DateReader.learn(counts, binning if is_binned else None, edges)
        if counts.kind == "number" and is_binned:
            return NumberReader.learn(counts, binning, edges)
        if may_bin and binning.is_auto and are_numerals(counts, n_rows):
            numbers = counted_as_numbers(counts, binning.keeps_missing)
            return NumberReader.learn(numbers, binning, from_text=True)
        return CategoryReader.learn(counts)

    def _with_missing_rule(self, counts: ValueCounts) -> ValueCounts:
        """Under ``missing="ignore"``, forget that a column had missing values."""
        if counts.has_missing and not self.binning.keeps_missing:
            return counts._replace(has_missing=False)
        return counts

    def whole_numbers(self, encoder: Encoder) -> Ints:
        """Return the binned columns of whole numbers, which may be codes."""
        bins = encoder.bins
        is_whole = bins.is_whole & ~np.isin(bins.positions, encoder.times)
        found = encoder.column_of[bins.positions[is_whole]]
        return np.setdiff1d(found[self.settings.may_be_codes[found]], encoder.numerals)

    def with_codes(
        self, encoder: Encoder, counts: Mapping[int, ValueCounts]
    ) -> Encoder:
        """Read these counted columns of whole numbers as categories."""
        each = ((j, self._with_missing_rule(column)) for j, column in counts.items())
        return encoder.with_readers({j: CategoryReader.learn(c) for j, c in each})

    def finish(
        self,
        encoder: Encoder,
        counts: Mapping[int, ValueCounts],
        n_rows: int,
        total: float,
        texts: TextColumns,
        duplicated: Collection[int] = (),
    ) -> Encoder:
        """Return the final encoder of a whole table, and warn of odd columns.

        ``counts`` has the columns of categories. ``duplicated`` is those of them that
        would be identifiers if the table had no duplicate rows.
        """
        weights = {j: column.weights for j, column in counts.items()}
        unused = [*duplicated, *self.identifiers(encoder, weights, n_rows / total)]
        others = encoder.category_columns.items()
        unread = {j: feature for j, feature in others if j not in texts.vocabularies}
        warn_of_suspects(unread, unused, self.settings, n_rows)
        return self.reduced(encoder, weights, total, unused, texts)

    def identifiers(
        self, encoder: Encoder, weights: Mapping[int, Floats], rows_per_weight: float
    ) -> list[int]:
        """Return the columns that have a category for nearly every row.

        ``weights`` has the (categories, classes) weights of each column of categories.
        """
        return [
            j
            for j, feature in encoder.category_columns.items()
            if self.settings.may_leave_out(j, feature.kind)
            and is_identifier(len(feature.values), weights[j].sum() * rows_per_weight)
        ]

    def reduced(
        self,
        encoder: Encoder,
        weights: Mapping[int, Floats],
        total: float,
        unused: Collection[int],
        texts: TextColumns,
    ) -> Encoder:
        """Read the ``texts`` as text, drop the ``unused``, and pool rare categories."""
        least = self.min_frequency or 0
        least = max(least * (total if least < 1 else 1), np.finfo(float).tiny)
        unused, changed = {*unused, *texts.vocabularies} - {*texts.recurring}, {}
        for j, feature in encoder.category_columns.items():
            reader = old = encoder.readers[j]
            if j in texts.vocabularies:
                reader = TextReader.of(feature, texts.vocabularies[j])
            elif isinstance(feature, Text):  # a stream's, which proves not to be text
                reader = CategoryReader(feature.without_tokens())
            if j in unused:
                reader = without_values(reader)
            elif self.min_frequency is not None or j in texts.recurring:
                assert isinstance(reader.feature, Categories)
                totals = weights[j].sum(axis=1)[: len(feature.values)]
                totals = totals * texts.recurring.get(j, 1)
                reader = replace(reader, feature=reader.feature.pooled(totals, least))
            if reader is not old:
                changed[j] = reader
        return encoder.with_readers(changed)

    def extended(
        self, encoder: Encoder, weights: Floats, table: Input, target: Target
    ) -> Encoder:
        """Add a later batch's levels. ``weights`` is the earlier batches', by level."""
        changed, starts = {}, encoder.offsets[encoder.first_feature].tolist()
        for j, counts in enumerate(self.count_part(table, target)):
            old, counts = encoder.readers[j], self._with_missing_rule(counts)
            if not (_is_blank(old) and len(counts.values)):
                reader = old.extended(counts, weights[starts[j] :], self.binning)
            else:
                # The column has been empty so far, so it is learned from this batch.
                # It gets no parts, since the earlier rows were counted without them.
                has_missing = counts.has_missing or old.feature.has_missing
                counts = counts._replace(has_missing=has_missing)
                reader = replace(
                    self._reader(j, counts, self.binning, np.inf), parts={}
                )
            if reader is not old:
                changed[j] = reader
        return encoder.with_readers(changed)

    def warn_of_few_rows(self, encoder: Encoder, n_rows: int) -> None:
        """Warn if a first batch has placed bins that later ones cannot move."""
        n_bins, bins = self.binning.n_bins, encoder.bins
        if n_rows >= 3 * n_bins or self.binning.has_tails:
            return
        # A column whose values repeat may well have shown them all.
        is_open = ~bins.is_exact | (bins.sizes > 0.7 * n_rows)
        columns = encoder.column_of[bins.positions[is_open]]
        hasty = [
            repr(self.settings.name(j)) for j in columns if self.settings.may_bin[j]
        ]
        if hasty:
            warn_user(
                f"The first batch has only {n_rows} rows, too few to place "
                f"{n_bins} bins for {listing(hasty, 6)}, and later "
                "batches cannot move them. Start with a larger batch, give the edges "
                "in binning, or leave n_bins and binning at their defaults."
            )


def _is_blank(reader: Reader) -> bool:
    """Whether a column has had no value so far, so that its kind is not known."""
    return isinstance(reader, CategoryReader) and reader.feature.is_blank
