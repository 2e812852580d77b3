"""Build each column's reader. This is where every rule for that is applied.

It takes three steps.

1. `by_type` goes by a column's type and by the parameters: numbers and dates get bins,
   and anything else gets a level for each value.
2. Some columns are then read by what they tell of the class. The caller sketches those
   that are `in_doubt`, and `readings` decides them. Whole numbers are decided apart, on
   a sample, by `_whole_numbers`.
3. `finish` makes the readers follow those readings, and pools the rare categories.

A fit in memory and one on Dask take these steps once. `_choosing_in_batches` repeats
the last two after each batch of ``partial_fit``.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._utils._arrays import sums_by
from .._utils._messages import advice
from .._utils._parameters import EncodingParameters, TextSettings, warn_user
from .._utils._typing import Floats, Ints
from ._bin_edges import STRATEGIES, Strategy, quantile_edges
from ._binning import Binning
from ._bins import MEASUREMENT, ROLES, TIMELINE, Bins
from ._categories import LEAST_NAMED_ROWS, Categories, Text
from ._choosing_text import TokenChooser
from ._column import Column
from ._counting import CountedColumns, bin_numbers, count_columns
from ._date_parts import HOUR, telling_parts
from ._distinct_rows import DistinctRows
from ._encoder import Encoder
from ._input import Input
from ._readers import (
    TIMES,
    CategoryReader,
    DateReader,
    NumberReader,
    Reader,
    parsed_counts,
    reader_of,
)
from ._reading import DATE, NUMBER, Reading, Reason
from ._row_keys import HashedRows
from ._settings import ColumnSettings
from ._spellings import naming
from ._strings import FEW_CATEGORIES, StringRule
from ._target import Target, are_too_light
from ._timelines import with_role
from ._value_counts import ORDERED_KINDS, ValueCounts
from ._vocabulary import Vocabulary

#: The bins of ``n_bins="auto"``; and for a model that places and merges its own.
_DECILES, _FINE_BINS = 10, 256
#: Among few categories, one with this many rows is no one person's, duplicates or not.
RARE_ROWS = 50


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
        self.tokens = TokenChooser(texts, keeps_missing)
        binning, n_bins = parameters.binning, parameters.n_bins
        method = binning if isinstance(binning, str) else "quantile"
        if is_auto := n_bins == "auto":
            n_bins = _DECILES if quantile is quantile_edges else _FINE_BINS
        strategy = quantile if method == "quantile" else STRATEGIES[method]
        self.binning = Binning(strategy, int(n_bins), is_auto, keeps_missing, is_batch)
        self.strings = StringRule(
            self.settings, is_auto, keeps_missing, parameters.predicts
        )

    def count(self, table: Input, target: Target) -> CountedColumns:
        """Count a whole table's columns, for `by_type`."""
        binning = self.binning_for(target.n_rows, target.total_weight)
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
        binning = self.binning_for(n_rows, total)
        return bin_numbers(dict(enumerate(counts)), self.settings.may_bin, binning)

    def binning_for(self, n_rows: int, total: float) -> Binning:
        """Return the binning of so many rows, which weigh ``total``."""
        if are_too_light(total, n_rows):
            return self.binning._replace(row_weight=total / n_rows)
        return self.binning

    def by_type(self, counted: CountedColumns, n_rows: int, total: float) -> Encoder:
        """Give each column the reader that its type and the parameters call for."""
        binning, readers = self.binning_for(n_rows, total), {}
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
                masks = self.settings.may_bin, self.settings.named, self.settings.text
                own = counts.kind, counts.has_missing, *(mask[j] for mask in masks)
                key = values.tobytes(), values.dtype, *own  # type: ignore[assignment]
            if key not in shared:
                shared[key] = self.reader_by_type(j, counts, binning)
            readers[j] = shared[key]
        has_missing = counted.binned.has_missing & binning.keeps_missing
        binned = counted.binned._replace(has_missing=has_missing)
        return Encoder(binned, readers, self.settings.given_names)

    def reader_by_type(self, j: int, counts: ValueCounts, binning: Binning) -> Reader:
        """Do as `by_type` for one column."""
        counts, settings = self.with_missing_rule(counts), self.settings
        if not len(counts.values):
            return CategoryReader.learn(counts)
        if settings.text[j] and counts.kind in ORDERED_KINDS:
            raise ValueError(
                f"Column {settings.name(j)!r} holds {counts.kind}s, not text. "
                + advice("Take it out of text_features, or convert it to strings.")
            )
        edges = settings.edges_for(j, counts)
        is_binned = settings.may_bin[j] or edges is not None
        if counts.kind in TIMES:
            reader = DateReader.learn(counts, binning if is_binned else None, edges)
            if counts.kind == DATE and settings.is_automatic[j]:
                return self._with_role(reader, TIMELINE, counts)
            return reader
        if counts.kind == NUMBER and is_binned:
            return NumberReader.learn(counts, binning, edges)
        is_open = settings.is_open(j, counts.kind)
        return CategoryReader.learn(
            counts, Reason.FEW if is_open else Reason.NAMED_CATEGORY
        )

    def _with_role(self, reader: Reader, role: int, counts: ValueCounts) -> Reader:
        # A transformer's output must have no level that its training rows lacked.
        if not (self.strings.predicts and isinstance(reader.feature, Bins)):
            return reader
        return replace(reader, feature=with_role(reader.feature, role, counts.values))

    def with_missing_rule(self, counts: ValueCounts) -> ValueCounts:
        """Under ``missing="ignore"``, forget that a column had missing values."""
        if counts.has_missing and not self.binning.keeps_missing:
            return counts._replace(has_missing=False)
        return counts

    def whole_numbers(self, encoder: Encoder) -> Ints:
        """Return the binned columns of whole numbers, which may be codes or keys."""
        bins = encoder.bins
        is_whole = bins.is_whole & ~np.isin(bins.positions, encoder.times)
        found = encoder.column_of[bins.positions[is_whole]]
        return np.setdiff1d(found[self.settings.is_automatic[found]], encoder.parsed)

    def in_doubt(self, counts: Mapping[int, ValueCounts]) -> list[int]:
        """Return those of the counted columns whose reading needs their sketch."""
        return [
            j
            for j, (kind, values, *_) in counts.items()
            if len(values)
            and (
                self.settings.may_have_parts[j]
                if kind == DATE
                else self.settings.is_open(j, kind)
                and not self.strings.is_surely_text(j, kind, values)
            )
        ]

    def sketch(
        self, rows: HashedRows, columns: Collection[int]
    ) -> dict[int, DistinctRows]:
        """Return the `DistinctRows` of some columns, of a table or of one batch."""
        found, encoder, table, target = {}, rows.encoder, rows.table, rows.target
        chosen = np.array(sorted(columns), int)
        each = table.select(chosen).each_column() if len(chosen) else []
        for j, column in zip(chosen.tolist(), each, strict=True):
            if isinstance(reader := encoder.reader(j), DateReader):
                # The test of a date's parts needs neither minutes nor hashes.
                dates = reader.parsed(column, self.settings.name(j))
                found[j] = DistinctRows.of(whole_hours(dates), target, None)
                continue
            with naming(self.settings.name(j)):
                found[j] = DistinctRows.of(column, target, rows.of_others(column, j))
        return found

    def reading(self, j: int, reader: Reader, rows: DistinctRows) -> Reading:
        """Decide how to read a column of labels or dates, given its reader so far."""
        if isinstance(reader, DateReader):
            return reader.reading._replace(parts=telling_parts(rows))
        return self.strings.read(j, rows)

    def allows(self, j: int, kind: str, reading: Reading) -> bool:
        """Whether a reading that was made under other parameters can hold here."""
        settings = self.settings
        if reading.reason in (Reason.NAMED_CATEGORY, Reason.BLANK):
            return False
        if reading.parts or kind == DATE:
            return bool(settings.may_have_parts[j])
        if reading.written:
            return bool(settings.may_bin[j])
        if kind in ORDERED_KINDS:
            return bool(settings.is_automatic[j])
        if not settings.is_open(j, kind):
            return False
        if reading.has_tokens:
            return settings.may_be_text(j, kind)
        words_matter = reading.reason == Reason.NO_VALUE_TELLS or settings.text[j]
        return not (words_matter and settings.may_be_text(j, kind))

    def following(
        self,
        j: int,
        reader: Reader,
        reading: Reading,
        counts: Callable[[], ValueCounts],
        n_classes: int,
        binning: Binning,
    ) -> Reader:
        """Change a reader to suit a reading, with all of its values and tokens.

        ``counts`` gives the counts of all the column's rows. They are read only where
        the reader lacks something.
        """
        if reading.read_as in (NUMBER, DATE):
            return self._as_ordered(j, reader, reading, counts, binning)
        feature = reader.feature
        if isinstance(feature, Bins) or (reading.has_categories and feature.is_blank):
            own = CategoryReader.learn(self.with_missing_rule(counts())).feature
            feature = (
                Text.of(own, feature.vocabulary) if isinstance(feature, Text) else own
            )
        if not reading.has_tokens and isinstance(feature, Text):
            feature = feature.without_tokens()
        elif reading.has_tokens and not isinstance(feature, Text):
            _, values, _, has_missing, *_ = counts()
            tokens = self.tokens.candidates(values.tolist(), has_missing, n_classes)
            feature = Text.of(feature, tokens)
        is_same = feature is reader.feature and reading.reason == reader.reason
        return reader if is_same else reader_of(feature, reading.reason)

    def _as_ordered(
        self,
        j: int,
        reader: Reader,
        reading: Reading,
        counts: Callable[[], ValueCounts],
        binning: Binning,
    ) -> Reader:
        if reader.reading == reading._replace(warning=""):
            return reader
        own = counts()
        if reading.written is not None:
            own = parsed_counts(own, reading.written, binning.keeps_missing)
        if not len(own.values):
            return reader
        if not isinstance(reader, NumberReader | DateReader):
            if not binning.needs_classes:
                own = own._replace(weights=own.weights.sum(axis=1, keepdims=True))
            reader = self.reader_by_type(j, own, binning)
        if reading.role or reader.reading.role:
            role = ROLES.index(reading.role) if reading.role else MEASUREMENT
            reader = self._with_role(reader, role, own)
        reader = replace(reader, reason=reading.reason, written=reading.written)
        return reader.with_parts(reading.parts, own.values)

    def finish(
        self,
        encoder: Encoder,
        readings: Mapping[int, Reading],
        sketches: Mapping[int, DistinctRows],
        counts: Mapping[int, ValueCounts],
        sizes: tuple[int, float, int],
        vocabularies: Mapping[int, Vocabulary] | None = None,
    ) -> Encoder:
        """Return the final encoder of a whole table, and warn of odd columns.

        ``readings`` has those that are settled already, and ``sketches`` decide the
        rest. ``counts`` has every column that is not a plain number, but for the texts
        whose ``vocabularies`` stand for their values. ``sizes`` is the number of rows,
        their weight, and the number of classes.
        """
        n_rows, total, n_classes = sizes
        readings, changed = dict(readings), dict[int, Reader]()
        for j, vocabulary in (vocabularies or {}).items():
            readings[j], blank = self.strings.sentences(j), encoder.category_columns[j]
            changed[j] = reader_of(Text.of(blank, vocabulary), readings[j].reason)
        for j, (kind, values, *_) in counts.items():
            if j in readings or kind == NUMBER:
                continue
            if j in sketches:
                readings[j] = self.reading(j, encoder.reader(j), sketches[j])
            elif self.settings.text[j] or self.strings.is_surely_text(j, kind, values):
                readings[j] = self.strings.sentences(j)
        binning = self.binning_for(n_rows, total)
        for j in readings.keys() - changed.keys():
            reader = encoder.reader(j)
            own = partial(counts.__getitem__, j)
            new = self.following(j, reader, readings[j], own, n_classes, binning)
            changed |= {} if new is reader else {j: new}
        self.warn_of(readings)
        encoder = encoder.with_readers(changed)
        weights = {j: counts[j].weights.sum(axis=1) for j in encoder.category_columns}
        return self.reduced(encoder, readings, sketches, weights, total, n_classes)

    def reduced(
        self,
        encoder: Encoder,
        readings: Mapping[int, Reading],
        sketches: Mapping[int, DistinctRows],
        weights: Mapping[int, Floats],
        total: float,
        n_classes: int,
    ) -> Encoder:
        """Drop the values, tokens and parts that a model does not read or store.

        ``weights`` has the (values,) weights in each column of categories.
        """
        least, changed = self.min_frequency or 0, {}
        least *= total if least < 1 else 1
        for j, old in encoder.category_columns.items():
            feature = old
            if j in readings and not readings[j].has_categories:
                feature = feature.without_values()
            elif feature.values and (least or j in sketches):
                rows = None if self.settings.named[j] else sketches.get(j)
                feature = _pooled(feature, weights[j], least, rows)
            if isinstance(feature, Text):
                feature = self.tokens.shared(feature, n_classes, len(encoder.texts))
            if feature is not old:
                reader = encoder.reader(j)
                changed[j] = (
                    replace(reader, feature=feature)
                    if isinstance(reader, DateReader | NumberReader)
                    else reader_of(feature, reader.reason)
                )
        for j, reading in readings.items():
            if reading.read_as == DATE and (*encoder.reader(j).parts,) != reading.parts:
                changed[j] = encoder.reader(j).with_parts(reading.parts, np.empty(0))
        return encoder.with_readers(changed)

    def warn_of(self, readings: Mapping[int, Reading]) -> None:
        """Give one warning for all the readings that have any."""
        found = [
            f"Column {self.settings.name(j)!r} {reading.warning}"
            for j, reading in sorted(readings.items())
            if reading.warning
        ]
        if found:
            more = [f"{len(found) - 5} more columns are like these."] * (len(found) > 5)
            warn_user(" ".join(found[:5] + more))


def whole_hours(dates: Column) -> Column:
    """Round a column of dates down to whole hours. A blank one may have any type."""
    if dates.kind != DATE:
        return Column(DATE, np.full(len(dates), np.nan))
    return replace(dates, values=np.floor(dates.values / HOUR) * HOUR)


def _pooled(
    feature: Categories, weights: Floats, least: float, rows: DistinctRows | None
) -> Categories:
    """Pool the values that weigh under ``least``, or that are one row's own.

    A few categories stay as they are, unless they are texts. ``rows`` is None for a
    column that the user named, which keeps every value.
    """
    is_kept, is_rare = weights >= least, np.zeros(len(weights), bool)
    if rows is not None:
        counts = np.array(
            [rows.by_value(rows.observations), rows.by_value(rows.repeats)]
        )
        if (values := rows.values.tolist()) != feature.values:
            # A stream may have spelled one value in two ways, as 1 and "1".
            counts = sums_by(
                np.array(feature.find(values), int), counts, len(weights) + 1
            )
        observations, repeats = counts[:, : len(weights)]
        is_few = len(weights) <= FEW_CATEGORIES and not feature.has_pool
        if isinstance(feature, Text) or not is_few:
            is_kept &= observations > 1.5
        is_rare = (observations < LEAST_NAMED_ROWS - 0.5) & (weights > observations)
        is_rare &= (repeats < RARE_ROWS) | (not is_few)
    return feature.pooled(is_kept, is_rare)
