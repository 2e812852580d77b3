"""The terms of a score, and their table in the user's words."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._encoding._encoder import Encoder
from .._typing import Floats, Floats32, Ints, Table, Values


class ScoreTerms(NamedTuple):
    """ScoreTerms of one kind: "prior", "feature", "interaction" or "remainder".

    Term ``t`` adds ``values[t]`` to the score of class ``classes[t]`` in row
    ``rows[t]``. It is worded by filling ``wording`` with the phrases of ``levels[t]``,
    where ``levels`` is (terms, order).
    """

    kind: str
    wording: str
    rows: Ints
    classes: Ints
    levels: Ints
    values: Floats | Floats32


def dense_terms(
    kind: str, levels: Ints, values: Floats | Floats32, wording: str | None = None
) -> ScoreTerms:
    """Flatten (rows, terms, order) ``levels`` and (rows, terms, classes) ``values``.

    ScoreTerms that hold a level of -1 are left out.
    """
    rows, terms = np.nonzero((levels >= 0).all(axis=2))
    n_classes = values.shape[2]
    return ScoreTerms(
        kind,
        " and ".join(["{}"] * levels.shape[2]) if wording is None else wording,
        rows.repeat(n_classes),
        np.tile(np.arange(n_classes), len(rows)),
        levels[rows, terms].repeat(n_classes, axis=0),
        values[rows, terms].ravel(),
    )


def row_terms(kind: str, values: Floats, wording: str) -> ScoreTerms:
    """Return one term a row and class, from (rows, classes) ``values``."""
    return dense_terms(
        kind, np.empty((len(values), 1, 0), int), values[:, None], wording
    )


def terms_table(
    groups: Iterable[ScoreTerms], encoder: Encoder, classes: Values
) -> Table:
    """Word the terms, and sort them by row and class."""
    parts = []
    for group in groups:
        distinct, index = _distinct_rows(group.levels)
        words = [group.wording.format(*encoder.phrases[ls]) for ls in distinct]
        names = [", ".join(encoder.names[encoder.feature_of[ls]]) for ls in distinct]
        parts.append(
            {
                "row": group.rows,
                "class": group.classes,
                "kind": np.array([group.kind], object).repeat(len(index)),
                "features": np.array(names, object)[index],
                "term": np.array(words, object)[index],
                "value": group.values,
            }
        )
    return by_row_and_class(parts, classes)


def by_row_and_class(parts: list[Table], classes: Values) -> Table:
    """Join tables, sort them by row and class position, and name the classes."""
    table = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    order = np.lexsort((table["class"], table["row"]))
    table["class"] = classes[table["class"]]
    return {key: column[order] for key, column in table.items()}


def _distinct_rows(levels: Ints) -> tuple[Ints, Ints]:
    """Return what ``np.unique(axis=0, return_inverse=True)`` does, but sooner."""
    index, first = np.zeros(len(levels), np.int64), np.arange(min(len(levels), 1))
    for column in levels.T:
        keys = index * (int(column.max(initial=0)) + 1) + column
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return levels[first], index
