"""From the encoding parameters and each column's value counts to an `Encoder`."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base._parallel import slices, thread_map
from .._base._parameters import EncodingParameters, is_integer, is_sequence, warn_user
from .._base._typing import Bools, Floats, Ints
from ._binning import STRATEGIES, Strategy, quantile_cuts
from ._column import objects, read_array
from ._encoder import Encoder
from ._features import Bins, Categories, is_blank
from ._flat_bins import Features, FlatBins, learn_bins
from ._input import BLOCK_CELLS, Input, default_names
from ._near_quantiles import COLUMNS_AT_ONCE, LEAST_ROWS_PER_BIN, near_quantiles
from ._number_counts import (
    NumberCounts,
    count_dense,
    count_small_integers,
    count_sparse,
)
from ._spellings import naming
from ._suspects import warn_of_suspects
from ._target import Target
from ._value_counts import (
    EXACT_ROWS,
    ORDERED_KINDS,
    ValueCounts,
    count_column,
    split,
    stack,
)

#: The bins of some columns, and by position the counts of those that were not cut.
_Columns = tuple[list[FlatBins], dict[int, ValueCounts]]


class EncoderBuilder:
    """The encoding parameters, resolved against a table's columns. Immutable.

    ``quantile`` replaces the default way to place cuts, for a model that has its own.
    ``categorical`` is by column, and ``edges`` maps a column to the kind and the
    values of the edges that the user gave it. ``may_cut`` marks the other columns,
    whose bins are learned if they hold numbers or times.
    """

    def __init__(
        self,
        parameters: EncodingParameters,
        n_columns: int,
        given_names: list[str] | None,
        quantile: Strategy = quantile_cuts,
    ) -> None:
        self.n_columns, self.given_names = n_columns, given_names
        usual = 10 if quantile is quantile_cuts else 256
        self.n_bins = usual if parameters.n_bins == "auto" else int(parameters.n_bins)
        self.n_jobs = parameters.n_jobs
        self.keeps_missing = parameters.missing == "category"
        self.min_frequency = parameters.min_frequency
        self.categorical = self._mask(parameters.categorical_features)
        binning = parameters.binning
        method = binning if isinstance(binning, str) else "quantile"
        self.needs_classes = method == "mdl"
        self.strategy = quantile if method == "quantile" else STRATEGIES[method]
        self.edges = {} if isinstance(binning, str) else self._edges(binning)
        self.may_cut = ~self.categorical
        self.may_cut[list(self.edges)] = False

    def learn(self, table: Input, target: Target, pool: bool = True) -> Encoder:
        """Return the encoder of a whole table, as `build` does and in less memory.

        With ``pool=False``, rare categories are kept apart for `pooled` to pool later.
        """
        columns = self._count(table, target, self.may_cut)
        return self._encoder(columns, target.n_rows, target.total_weight, pool)

    def count_values(self, table: Input, target: Target) -> list[ValueCounts]:
        """Return each column's value counts, which can be merged with other rows'."""
        _, counts = self._count(table, target, np.zeros(self.n_columns, bool))
        return [counts[j] for j in range(self.n_columns)]

    def build(
        self, counts: Sequence[ValueCounts], n_rows: int, total_weight: float
    ) -> Encoder:
        """Return the encoder of columns that have been counted."""
        columns = self._cut_each(dict(enumerate(counts)), self.may_cut)
        return self._encoder(columns, n_rows, total_weight, pool=True)

    def _count(self, table: Input, target: Target, to_cut: Bools) -> _Columns:
        """Count each column in the cheapest way that suits it, and cut ``to_cut``.

        A few columns are counted and cut at a time, so that the distinct values of
        them all are never held at once.
        """
        target = target if self.needs_classes else target.without_classes()
        n_rows, matrix = table.shape[0], table.matrix
        parts, left = [], np.ones(self.n_columns, bool)
        for counts in self._count_unsorted(table, target, to_cut):
            parts.append(self._cut(counts, to_cut))
            left[counts.columns] = False

        rest = np.flatnonzero(left)
        sizes = np.full(len(rest), n_rows)
        if table.is_sparse and len(rest):
            matrix = matrix.tocsc()
            sizes = np.diff(matrix.indptr)[rest] + 1

        def count(columns: Ints) -> _Columns:
            if table.is_sparse:
                return self._cut(count_sparse(matrix, columns, target), to_cut)
            if matrix is not None and n_rows <= EXACT_ROWS:
                return self._cut(count_dense(matrix, columns, target), to_cut)
            each = {}  # each has a type of its own, or is long enough to be sketched
            for j in columns.tolist():
                with naming(table.names[j]):
                    each[j] = count_column(table.column(j), target, self.categorical[j])
            return self._cut_each(each, to_cut)

        # A short frame's time goes to Python calls, which threads would only slow.
        n_jobs = 1 if table.columns and n_rows <= 2**13 else self.n_jobs
        parts += thread_map(count, _runs(rest, sizes), n_jobs)
        bins = [bins for some, _ in parts for bins in some]
        return bins, {j: counts for _, some in parts for j, counts in some.items()}

    def _count_unsorted(
        self, table: Input, target: Target, to_cut: Bools
    ) -> Iterator[NumberCounts]:
        """Yield the counts of a matrix's columns that can be spared a sort."""
        if table.columns:
            return
        yield count_small_integers(table, target, self.n_jobs)
        if table.is_sparse or target.weights is not None:
            return
        is_long = LEAST_ROWS_PER_BIN * self.n_bins <= table.shape[0] <= EXACT_ROWS
        if is_long and self.strategy is quantile_cuts:
            for run in slices(self.n_columns, COLUMNS_AT_ONCE):
                near = near_quantiles(table.matrix[:, run], to_cut[run], self.n_bins)
                if near is not None:
                    yield near._replace(columns=near.columns + run.start)

    def _cut(self, counts: NumberCounts, to_cut: Bools) -> _Columns:
        """Learn the bins of those columns that are ``to_cut`` and have any value."""
        chosen = to_cut[counts.columns] & (np.diff(counts.starts) > 0)
        if counts.kind not in ORDERED_KINDS or not chosen.any():
            return [], split(counts)
        bins = learn_bins(counts.take(chosen), self.n_bins, self.strategy)
        bins = bins._replace(has_missing=bins.has_missing & self.keeps_missing)
        return [bins], split(counts.take(~chosen))

    def _cut_each(self, counts: dict[int, ValueCounts], to_cut: Bools) -> _Columns:
        """Do as `_cut` for columns that were counted apart."""
        bins, rest = [], dict(counts)
        for kind in ORDERED_KINDS:
            if chosen := {
                j: rest.pop(j)
                for j, column in counts.items()
                if column.kind == kind and to_cut[j] and len(column.values)
            }:
                bins += self._cut(stack(chosen), to_cut)[0]
        return bins, rest

    def _encoder(
        self, columns: _Columns, n_rows: int, total_weight: float, pool: bool
    ) -> Encoder:
        """Return the encoder, and warn of columns that look like mistakes."""
        bins, categories = self._features(*columns)
        if self.min_frequency is not None:
            if not pool:  # nor warn of the categories that pooling will remove
                return Encoder(Features(bins, categories), self.given_names)
            least, (_, counts) = self._least_weight(total_weight), columns
            for j, feature in categories.items():
                categories[j] = feature.pooled(counts[j].weights.sum(axis=1), least)
        encoder = Encoder(Features(bins, categories), self.given_names)
        warn_of_suspects(encoder, self.categorical, n_rows)
        return encoder

    def _features(
        self, bins: list[FlatBins], uncut: dict[int, ValueCounts]
    ) -> tuple[list[FlatBins], dict[int, Categories]]:
        """Give each column that was not cut the user's edges, or else categories."""
        given, categories = {}, {}
        # Wide tables repeat a few features, such as 0 or 1, thousands of times.
        shared: dict[Any, Categories] = {}
        for j, (kind, values, _, has_missing, order) in uncut.items():
            gaps = has_missing and self.keeps_missing
            if not len(values):
                categories[j] = Categories("text", [], gaps)
            elif j in self.edges:
                given[j] = Bins(kind, self._given_cuts(j, kind), gaps)
            else:
                is_small = len(values) <= self.n_bins and values.dtype != object
                key = (values.tobytes(), values.dtype, kind, gaps) if is_small else j
                if key not in shared:
                    order = None if kind in ORDERED_KINDS else order
                    shared[key] = Categories(kind, values.tolist(), gaps, order=order)
                categories[j] = shared[key]
        return [*bins, FlatBins.of(given)], categories

    def _given_cuts(self, j: int, kind: str) -> Floats:
        edge_kind, cuts = self.edges[j]
        if kind not in ORDERED_KINDS or (len(cuts) and kind != edge_kind):
            raise ValueError(
                f"binning gives {edge_kind} edges for column {self.name(j)!r}, "
                f"which holds {kind} values."
            )
        return cuts

    def extended(self, encoder: Encoder, counts: Sequence[ValueCounts]) -> Encoder:
        """Add a later batch's categories and gaps, to an encoder that `learn` gave.

        Bins stay as they are.
        """
        old = encoder.features
        # A column that has been empty so far is learned from this batch.
        blank = {j: counts[j] for j, f in old.categories.items() if is_blank(f)}
        bins, categories = self._features(*self._cut_each(blank, self.may_cut))
        for j, feature in old.categories.items():
            if j not in blank:
                categories[j] = feature.extended(counts[j].values.tolist())

        gaps = np.array([column.has_missing for column in counts]) & self.keeps_missing
        gaps |= encoder.has_missing
        bins = [b._replace(has_missing=gaps[b.positions]) for b in [old.bins, *bins]]
        for j, feature in categories.items():
            if gaps[j] and not feature.has_missing:
                categories[j] = replace(feature, has_missing=True)
        return Encoder(Features(bins, categories), encoder.given_names)

    def warn_of_few_rows(self, encoder: Encoder, n_rows: int) -> None:
        """Warn if a first batch has placed bins that later ones cannot move."""
        if n_rows >= 3 * self.n_bins:
            return
        bins = encoder.features.bins
        # A column whose values repeat may well have shown them all.
        is_open = ~bins.is_exact | (bins.sizes > 0.7 * n_rows)
        columns = bins.positions[is_open & self.may_cut[bins.positions]]
        hasty = [repr(self.name(j)) for j in columns.tolist()]
        if hasty:
            warn_user(
                f"The first batch has only {n_rows} rows, too few to place "
                f"{self.n_bins} bins for "
                f"{', '.join(hasty[:5])}{' and others' * (len(hasty) > 5)}, and later "
                "batches cannot move them. Start with a larger batch, or give the "
                "edges in binning."
            )

    def pooled(self, encoder: Encoder, weights: Floats, total_weight: float) -> Encoder:
        """Pool the categories that are rare by these (levels,) weights."""
        features, least = encoder.features, self._least_weight(total_weight)
        categories = {
            j: feature.pooled(weights[encoder.offsets[j] :], least)
            for j, feature in features.categories.items()
        }
        pooled = Features([features.bins], categories)
        return Encoder(pooled, encoder.given_names, encoder.column_of)

    def _least_weight(self, total_weight: float) -> float:
        """Return ``min_frequency``, which may be a share, as a weight."""
        least = self.min_frequency or 0
        return least * total_weight if least < 1 else least

    def name(self, j: int) -> str:
        return self.given_names[j] if self.given_names else f"x{j}"

    def _position(self, column: Any, parameter: str) -> int:
        return column_position(column, self.n_columns, self.given_names, parameter)

    def _mask(self, chosen: Any) -> Bools:
        if isinstance(chosen, str):
            return np.full(self.n_columns, chosen == "all")
        chosen = list(chosen)
        if chosen and all(isinstance(flag, bool | np.bool_) for flag in chosen):
            if len(chosen) != self.n_columns:
                raise ValueError(
                    f"categorical_features is a mask of {len(chosen)} values, but X "
                    f"has {self.n_columns} columns."
                )
            return np.array(chosen)
        mask = np.zeros(self.n_columns, dtype=bool)
        mask[[self._position(c, "categorical_features") for c in chosen]] = True
        return mask

    def _edges(self, binning: Any) -> dict[int, tuple[str, Floats]]:
        if not isinstance(binning, Mapping):
            if len(binning) != self.n_columns:
                raise ValueError(
                    f"binning has {len(binning)} entries, but X has {self.n_columns} "
                    "columns. Give edges or None for each, or a dict by column."
                )
            binning = dict(enumerate(binning))
        found = {}
        for column, edges in binning.items():
            j = self._position(column, "binning")
            if edges is None:
                continue
            if self.categorical[j]:
                raise ValueError(
                    f"Column {self.name(j)!r} has edges in binning, but is also in "
                    "categorical_features."
                )
            found[j] = _read_edges(edges, self.name(j))
        return found


def _runs(columns: Ints, sizes: Ints) -> list[Ints]:
    """Cut columns of so many entries each into runs that fit the processor's cache."""
    run_of = np.cumsum(sizes) // BLOCK_CELLS
    return (
        np.split(columns, np.flatnonzero(np.diff(run_of)) + 1) if len(columns) else []
    )


def column_position(
    column: Any, n_columns: int, given_names: list[str] | None, parameter: str
) -> int:
    """Return the position of a column that ``parameter`` gives by name or index."""
    if is_integer(column) and -n_columns <= column < n_columns:
        return int(column) % n_columns
    if not isinstance(column, str):
        raise ValueError(
            f"{parameter} holds {column!r}; expected a column's name, or an index "
            f"below {n_columns}."
        )
    if column in (names := given_names or default_names(n_columns)):
        return names.index(column)
    hint = "X has no column names: use indices."
    if given_names:
        hint = f"The nearest is {difflib.get_close_matches(column, names, 1, 0)[0]!r}."
    raise ValueError(f"{parameter} names {column!r}, which is not in X. {hint}")


def _read_edges(edges: Any, name: str) -> tuple[str, Floats]:
    if is_sequence(edges) and np.ndim(edges) == 1:
        if not len(edges):
            return "number", np.empty(0)
        column = read_array(objects(list(edges)), name)
        if column.kind in ORDERED_KINDS and len(column.values) == len(edges):
            cuts = column.values.astype(float)
            if (np.diff(cuts) > 0).all():
                return column.kind, cuts[np.isfinite(cuts)]
    raise ValueError(
        f"The edges of column {name!r} in binning must be a rising sequence of "
        f"numbers, dates or durations. Got {edges!r}."
    )
