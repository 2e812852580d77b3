"""From the encoding parameters and each column's value counts to an `Encoder`."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base._parameters import EncodingParameters, is_integer, is_sequence, warn_user
from .._base._typing import Bools, Floats
from ._binning import STRATEGIES, Strategy, cuts_before
from ._column import objects, read_array
from ._encoder import Encoder
from ._features import Bins, Categories, Feature, is_blank
from ._input import Input, default_names
from ._matrix_bins import bin_matrix
from ._suspects import warn_of_suspects
from ._target import Target
from ._value_counts import EXACT_ROWS, ORDERED_KINDS, ValueCounts, count_values


class EncoderBuilder:
    """The encoding parameters, resolved against a table's columns. Immutable.

    ``quantile`` replaces the default way to place cuts, for a model that has its own.
    ``categorical`` is by column, and ``edges`` maps a column to the kind and the
    values of the edges that the user gave it.
    """

    def __init__(
        self,
        parameters: EncodingParameters,
        n_features: int,
        given_names: list[str] | None,
        quantile: Strategy = STRATEGIES["quantile"],
    ) -> None:
        self.n_features, self.given_names = n_features, given_names
        self.n_bins, self.n_jobs = int(parameters.n_bins), parameters.n_jobs
        self.keeps_missing = parameters.missing == "category"
        self.min_frequency = parameters.min_frequency
        self.categorical = self._mask(parameters.categorical_features)
        binning = parameters.binning
        method = binning if isinstance(binning, str) else "quantile"
        self.needs_classes, self.cuts_quantiles = method == "mdl", method == "quantile"
        self.strategy = quantile if method == "quantile" else STRATEGIES[method]
        self.edges = {} if isinstance(binning, str) else self._edges(binning)

    def count_values(self, table: Input, target: Target) -> list[ValueCounts]:
        """Return each column's value counts, which can be merged with other rows'."""
        return self._count(table, target, lambda _, counts: counts)

    def learn(self, table: Input, target: Target, pool: bool = True) -> Encoder:
        """Return the encoder of a whole table, as `build` does and in less memory."""
        is_plain = self.cuts_quantiles and not (self.edges or self.categorical.any())
        if (
            is_plain
            and table.columns is None
            and table.matrix_kind == "number"
            and (table.is_sparse or table.shape[0] <= EXACT_ROWS)
        ):
            how = self.n_bins, self.strategy, self.keeps_missing, self.n_jobs
            if bins := bin_matrix(table, target.without_classes(), *how):
                return Encoder(bins, self.given_names)

        def finish(j: int, counts: ValueCounts) -> ValueCounts | Feature:
            """Give a long numeric column its bins at once, and drop its values."""
            binned = counts.kind in ORDERED_KINDS and not self.categorical[j]
            long = len(counts.values) > self.n_bins
            return self._feature(j, counts) if long and binned else counts

        columns = self._count(table, target, finish)
        return self.build(columns, target.n_rows, target.total_weight, pool)

    def _count(self, table: Input, target: Target, finish: Any) -> list[Any]:
        target = target if self.needs_classes else target.without_classes()
        return count_values(table, target, self.categorical, self.n_jobs, finish)

    def build(
        self,
        columns: Sequence[ValueCounts | Bins],
        n_rows: int,
        total_weight: float,
        pool: bool = True,
    ) -> Encoder:
        """Return the encoder, and warn of columns that look like mistakes.

        With ``pool=False``, rare categories are kept apart for `pooled` to pool later.
        """
        features = self._features(columns)
        if self.min_frequency is not None:
            if not pool:  # nor warn of the categories that pooling will remove
                return Encoder(features, self.given_names)
            for j, counts in enumerate(columns):
                if isinstance(counts, ValueCounts):
                    weights = counts.weights.sum(axis=1)
                    features[j] = self._pooled(features[j], weights, total_weight)
        encoder = Encoder(features, self.given_names)
        warn_of_suspects(encoder, self.categorical, n_rows)
        return encoder

    def _features(self, columns: Sequence[ValueCounts | Bins]) -> list[Feature]:
        features: list[Feature] = []
        # Wide tables repeat a few features, such as 0 or 1, thousands of times.
        shared: dict[Any, Feature] = {}
        categorical = self.categorical.tolist()
        for j, counts in enumerate(columns):
            if isinstance(counts, Bins):
                features.append(counts)
                continue
            kind, values, _, has_missing, _ = counts
            if len(values) > self.n_bins or values.dtype == object or j in self.edges:
                features.append(self._feature(j, counts))
                continue
            key = values.tobytes(), values.dtype, kind, has_missing, categorical[j]
            if key not in shared:
                shared[key] = self._feature(j, counts)
            features.append(shared[key])
        return features

    def extended(self, encoder: Encoder, columns: Sequence[ValueCounts]) -> Encoder:
        """Add a later batch's categories and gaps. Bins stay as they are."""
        features = []
        for j, (old, counts) in enumerate(zip(encoder.features, columns, strict=True)):
            new = old
            if is_blank(old):
                new = self._feature(j, counts)
            elif isinstance(old, Categories):
                new = old.extended(counts.values.tolist())
            gaps = old.has_missing or (counts.has_missing and self.keeps_missing)
            features.append(
                new if gaps == new.has_missing else replace(new, has_missing=gaps)
            )
        return Encoder(features, encoder.given_names)

    def warn_of_few_rows(self, encoder: Encoder, n_rows: int) -> None:
        """Warn if a first batch has placed bins that later ones cannot move."""
        hasty = [
            repr(self.name(j))
            for j, feature in enumerate(
                encoder.features if n_rows < 3 * self.n_bins else []
            )
            if isinstance(feature, Bins)
            and j not in self.edges
            # A column whose values repeat may well have shown them all.
            and (feature.values is None or len(feature.values) > 0.7 * n_rows)
        ]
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
        parts = np.split(weights, encoder.offsets[1:-1])
        features = [
            self._pooled(feature, part, total_weight)
            for feature, part in zip(encoder.features, parts, strict=True)
        ]
        return Encoder(features, encoder.given_names)

    def _pooled(self, feature: Feature, weights: Floats, total: float) -> Feature:
        if self.min_frequency is None or isinstance(feature, Bins):
            return feature
        least = self.min_frequency * (total if self.min_frequency < 1 else 1)
        return feature.pooled(weights, least)

    def _feature(self, j: int, counts: ValueCounts) -> Feature:
        kind, gaps = counts.kind, counts.has_missing and self.keeps_missing
        if not len(counts.values):
            return Categories("text", [], gaps)
        if j in self.edges:
            edge_kind, cuts = self.edges[j]
            if kind not in ORDERED_KINDS or (len(cuts) and kind != edge_kind):
                raise ValueError(
                    f"binning gives {edge_kind} edges for column {self.name(j)!r}, "
                    f"which holds {kind} values."
                )
            return Bins(kind, cuts, gaps)
        if self.categorical[j] or kind not in ORDERED_KINDS:
            order = None if kind in ORDERED_KINDS else counts.order
            return Categories(kind, counts.values.tolist(), gaps, order=order)
        values, weights = counts.values.astype(float), counts.weights
        if counts.values.dtype != float:  # huge integers may have become equal
            values, starts = np.unique(values, return_index=True)
            weights = np.add.reduceat(weights, starts)
        if len(values) <= self.n_bins:
            cuts = cuts_before(values, np.arange(1, len(values)))
            return Bins(kind, cuts, gaps, values)
        whole = bool((values == np.floor(values)).all())
        cuts = self.strategy(values, weights, self.n_bins)
        above = np.searchsorted(values, cuts, side="right").clip(1, len(values) - 1)
        # Cuts with no value between them must still get names of their own.
        hair = np.outer([-1e-13, 1e-13], np.abs(cuts) * (np.abs(cuts) < 1e308))
        is_alone = np.bincount(above)[above] == 1
        neighbours = np.where(is_alone, [values[above - 1], values[above]], cuts + hair)
        return Bins(kind, cuts, gaps, None, whole, neighbours)

    def name(self, j: int) -> str:
        return self.given_names[j] if self.given_names else f"x{j}"

    def _position(self, column: Any, parameter: str) -> int:
        return column_position(column, self.n_features, self.given_names, parameter)

    def _mask(self, chosen: Any) -> Bools:
        if isinstance(chosen, str):
            return np.full(self.n_features, chosen == "all")
        chosen = list(chosen)
        if chosen and all(isinstance(flag, bool | np.bool_) for flag in chosen):
            if len(chosen) != self.n_features:
                raise ValueError(
                    f"categorical_features is a mask of {len(chosen)} values, but X "
                    f"has {self.n_features} columns."
                )
            return np.array(chosen)
        mask = np.zeros(self.n_features, dtype=bool)
        mask[[self._position(c, "categorical_features") for c in chosen]] = True
        return mask

    def _edges(self, binning: Any) -> dict[int, tuple[str, Floats]]:
        if not isinstance(binning, Mapping):
            if len(binning) != self.n_features:
                raise ValueError(
                    f"binning has {len(binning)} entries, but X has {self.n_features} "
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


def column_position(
    column: Any, n_features: int, given_names: list[str] | None, parameter: str
) -> int:
    """Return the position of a column that ``parameter`` gives by name or index."""
    if is_integer(column) and -n_features <= column < n_features:
        return int(column) % n_features
    if not isinstance(column, str):
        raise ValueError(
            f"{parameter} holds {column!r}; expected a column's name, or an index "
            f"below {n_features}."
        )
    if column in (names := given_names or default_names(n_features)):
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
