"""From the encoding parameters and a census to an `Encoder`."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._parameters import is_integer, is_sequence
from .._typing import Array
from ._binning import STRATEGIES, Strategy, cuts_before
from ._census import ORDERED_KINDS, Census, take_census
from ._column import objects, read_array
from ._encoder import Encoder
from ._features import Bins, Categories, Feature, is_blank
from ._input import Input, default_names
from ._target import Target


class Plan:
    """The encoding parameters, resolved against a table's columns.

    ``quantile`` replaces the default way to place cuts, for a model that has its own.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        n_features: int,
        given_names: list[str] | None,
        quantile: Strategy = STRATEGIES["quantile"],
    ) -> None:
        self.n_features, self.given_names = n_features, given_names
        self.n_bins = int(parameters["n_bins"])
        self.keeps_missing = parameters["missing"] == "category"
        self.min_frequency = parameters["min_frequency"]
        self.categorical = self._mask(parameters["categorical_features"])
        binning = parameters["binning"]
        method = binning if isinstance(binning, str) else "quantile"
        self.needs_classes = method == "mdl"
        self.strategy = quantile if method == "quantile" else STRATEGIES[method]
        self.edges = {} if isinstance(binning, str) else self._edges(binning)
        self._settled: dict[int, Feature] = {}

    def census(
        self, table: Input, target: Target, n_jobs: int | None, final: bool = False
    ) -> list[Census]:
        """Summarize the columns. A ``final`` census, never merged, settles the bins."""
        target = target if self.needs_classes else target.without_classes()
        digest = self._settle if final else None
        return take_census(table, target, self.categorical, n_jobs, digest)

    def _settle(self, j: int, census: Census) -> Census:
        """Find a long numeric column's bins now, and drop its values."""
        binned = census.kind in ORDERED_KINDS and not self.categorical[j]
        if not binned or len(census.values) <= self.n_bins:
            return census
        self._settled[j] = self._feature(j, census)
        return census._replace(values=np.empty(0), weights=np.empty((0, 1)))

    def encoder(self, censuses: Sequence[Census], total: float | None) -> Encoder:
        """Fit an encoder. With the rows' ``total`` weight, pool rare categories."""
        features: list[Feature] = []
        # Wide tables repeat a few features, such as 0 or 1, thousands of times.
        shared: dict[Any, Feature] = {}
        categorical = self.categorical.tolist()
        for j, census in enumerate(censuses):
            values = census.values
            if j in self._settled:
                features.append(self._settled[j])
                continue
            if len(values) > self.n_bins or values.dtype == object or j in self.edges:
                features.append(self._feature(j, census))
                continue
            key = (values.tobytes(), values.dtype, census.kind, census.has_missing)
            if (key, categorical[j]) not in shared:
                shared[key, categorical[j]] = self._feature(j, census)
            features.append(shared[key, categorical[j]])
        if total is not None and self.min_frequency is not None:
            weights = [census.weights.sum(axis=1) for census in censuses]
            features = self._pool(features, weights, total)
        return Encoder(features, self.given_names)

    def extended(self, encoder: Encoder, censuses: Sequence[Census]) -> Encoder:
        """Add a later batch's categories and gaps. Bins stay as they are."""
        features = []
        for j, (old, census) in enumerate(zip(encoder.features, censuses, strict=True)):
            new = old
            if is_blank(old):
                new = self._feature(j, census)
            elif isinstance(old, Categories):
                new = old.extended(census.values.tolist())
            gaps = old.has_missing or (census.has_missing and self.keeps_missing)
            features.append(
                new if gaps == new.has_missing else replace(new, has_missing=gaps)
            )
        return Encoder(features, encoder.given_names)

    def pooled(self, encoder: Encoder, level_weights: Array, total: float) -> Encoder:
        """Pool the categories that are rare by these weights."""
        weights = np.split(level_weights, encoder.offsets[1:-1])
        return Encoder(
            self._pool(encoder.features, weights, total), encoder.given_names
        )

    def _pool(
        self, features: list[Feature], weights: list[Array], total: float
    ) -> list[Feature]:
        least = self.min_frequency * (total if self.min_frequency < 1 else 1)
        return [
            feature.pooled(weight, least)
            if isinstance(feature, Categories)
            else feature
            for feature, weight in zip(features, weights, strict=True)
        ]

    def _feature(self, j: int, census: Census) -> Feature:
        kind, gaps = census.kind, census.has_missing and self.keeps_missing
        if not len(census.values):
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
            return Categories(kind, census.values.tolist(), gaps)
        values, weights = census.values.astype(float), census.weights
        if census.values.dtype != float:  # huge integers may have become equal
            values, starts = np.unique(values, return_index=True)
            weights = np.add.reduceat(weights, starts)
        if len(values) <= self.n_bins:
            return Bins(
                kind, cuts_before(values, np.arange(1, len(values))), gaps, values
            )
        whole = bool((values == np.floor(values)).all())
        return Bins(
            kind, self.strategy(values, weights, self.n_bins), gaps, whole=whole
        )

    def name(self, j: int) -> str:
        return self.given_names[j] if self.given_names else f"x{j}"

    def _position(self, column: Any, parameter: str) -> int:
        return column_position(column, self.n_features, self.given_names, parameter)

    def _mask(self, chosen: Any) -> Array:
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

    def _edges(self, binning: Any) -> dict[int, tuple[str, Array]]:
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


def _read_edges(edges: Any, name: str) -> tuple[str, Array]:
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
