"""What the parameters say of each column, which `_choosing` then obeys."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._utils._parameters import EncodingParameters, is_integer, is_sequence
from .._utils._typing import Bools, Floats
from ._column import check_zones, objects, read_array
from ._input import default_names, not_a_table
from ._value_counts import ORDERED_KINDS, ValueCounts


class Edges(NamedTuple):
    """The bin edges that the user gave a column, and their `Column`'s kind and zone."""

    kind: str
    values: Floats
    has_zone: bool = False


class ColumnSettings:
    """The encoding parameters, resolved against a table's columns. Immutable.

    Each of these is a mask over the columns:

    - ``categorical`` is ``categorical_features``, and ``named`` is those of them that
      the user listed, which excludes "all".
    - ``text`` is the columns that must be text. If ``finds_text``, others may be.
    - ``may_bin`` is the columns whose bins are learned, if they hold numbers or times.
    - ``may_have_parts`` is those of them with no monotonic constraint.
    - ``is_automatic`` is the same under ``n_bins="auto"``, and otherwise none. Those
      may be codes or keys, or have a bin for the future.

    ``edges`` has the bin edges that the user gave, by the column's position.
    """

    def __init__(
        self,
        parameters: EncodingParameters,
        n_columns: int,
        given_names: list[str] | None,
        is_one_text: bool = False,
    ) -> None:
        self.n_columns, self.given_names = n_columns, given_names
        chosen, binning = parameters.categorical_features, parameters.binning
        self.categorical = self._mask(chosen, "categorical_features")
        self.named = self.categorical & (not isinstance(chosen, str))
        self.edges = {} if isinstance(binning, str) else self._edges(binning)
        self.text, self.finds_text = self._texts(parameters, is_one_text)
        self.may_bin = ~(self.categorical | self.text)
        self.may_bin[list(self.edges)] = False
        self.may_have_parts = self.may_bin.copy()
        for column in parameters.ordered_columns():
            with suppress(ValueError):  # a bad name is for that parameter to refuse
                self.may_have_parts[self._position(column, "")] = False
        self.is_automatic = self.may_have_parts & (parameters.n_bins == "auto")

    def name(self, j: int) -> str:
        return self.given_names[j] if self.given_names else f"x{j}"

    def may_be_text(self, j: int, kind: str) -> bool:
        """Whether the parameters let a column of this kind be read as text."""
        is_found = self.finds_text and kind == "text" and not self.named[j]
        return bool(self.text[j] or is_found)

    def is_open(self, j: int, kind: str) -> bool:
        """Whether the parameters leave the reading of a column of labels to a test."""
        is_asked_for = self.categorical[j] and kind != "text"
        is_fixed = self.named[j] or is_asked_for or kind in ORDERED_KINDS
        return bool(self.text[j] or not is_fixed)

    def edges_for(self, j: int, counts: ValueCounts) -> Floats | None:
        """Return any edges that were given for a column, if they suit its values."""
        if j not in self.edges:
            return None
        kind, edges, has_zone = self.edges[j]
        if counts.kind not in ORDERED_KINDS or (len(edges) and counts.kind != kind):
            raise ValueError(
                f"binning gives {kind} edges for column {self.name(j)!r}, "
                f"which holds {counts.kind} values."
            )
        if kind == "date":
            places = "among the edges in binning", "in X"
            check_zones(has_zone, counts.has_zone, self.name(j), *places)
        return edges

    def _position(self, column: Any, parameter: str) -> int:
        return column_position(column, self.n_columns, self.given_names, parameter)

    def _texts(
        self, parameters: EncodingParameters, is_one_text: bool
    ) -> tuple[Bools, bool]:
        if (settings := parameters.text_settings()) is None and is_one_text:
            raise not_a_table("one sequence of strings")
        chosen = None if settings is None else settings.columns
        if isinstance(chosen, str):
            return np.full(self.n_columns, is_one_text), True
        mask = self._mask([] if chosen is None else chosen, "text_features")
        if binned := [j for j in self.edges if mask[j]]:
            raise ValueError(
                f"Column {self.name(binned[0])!r} has edges in binning, but is also in "
                "text_features."
            )
        return mask, False

    def _mask(self, chosen: Any, parameter: str) -> Bools:
        if isinstance(chosen, str):
            return np.full(self.n_columns, chosen == "all")
        chosen = list(chosen)
        if chosen and all(isinstance(flag, bool | np.bool_) for flag in chosen):
            if len(chosen) != self.n_columns:
                raise ValueError(
                    f"{parameter} is a mask of {len(chosen)} values, but X "
                    f"has {self.n_columns} columns."
                )
            return np.array(chosen)
        mask = np.zeros(self.n_columns, dtype=bool)
        mask[[self._position(c, parameter) for c in chosen]] = True
        return mask

    def _edges(self, binning: Any) -> dict[int, Edges]:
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


def _read_edges(edges: Any, name: str) -> Edges:
    if is_sequence(edges) and np.ndim(edges) == 1:
        if not len(edges):
            return Edges("number", np.empty(0))
        column = read_array(objects(list(edges)), name)
        if column.kind in ORDERED_KINDS and len(column.values) == len(edges):
            rising = column.values.astype(float)
            if (np.diff(rising) > 0).all():
                return Edges(column.kind, rising[np.isfinite(rising)], column.has_zone)
    raise ValueError(
        f"The edges of column {name!r} in binning must be a rising sequence of "
        f"numbers, dates or durations. Got {edges!r}."
    )
