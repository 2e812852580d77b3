"""The terms of a score, and their table in the user's words."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._base._compile import kernel
from .._base._typing import Floats, Floats32, Ints, Table, Values
from .._encoding._encoder import Encoder


class ScoreTerms(NamedTuple):
    """Terms of one kind: "prior", "feature", "interaction" or "remainder".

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


class Importances(NamedTuple):
    """The mean, over the training rows, of the most that a term moves any log-odds.

    ``singles`` is (features,), and ``interactions`` is by each one's features.
    """

    singles: Floats
    interactions: dict[tuple[int, ...], float]

    def by_feature(self) -> Floats:
        """Split each interaction equally among its features, and scale to sum to 1."""
        total = self.singles.copy()
        for features, importance in self.interactions.items():
            total[list(features)] += importance / len(features)
        return total / total.sum() if total.any() else total + 1 / len(total)

    def leading(self, most: int) -> list[tuple[tuple[int, ...], float]]:
        """Return the features and importance of the largest terms."""
        first = np.argsort(-self.singles, kind="stable")[:most].tolist()
        terms: dict[tuple[int, ...], float] = {(j,): self.singles[j] for j in first}
        ranked = sorted((terms | self.interactions).items(), key=lambda item: -item[1])
        return ranked[:most]


class Lookups(NamedTuple):
    """Terms as the (rows, terms) ``lines`` of a table, where -1 is its last line, of 0.

    ``table`` is (lines, those of the ``classes``). ``owners`` is (lines, order): each
    line's features, filled out with -1.
    """

    lines: Ints
    table: Floats
    owners: Ints
    classes: slice = slice(None)

    def share_out(self, out: Floats, columns: Ints, signs: Floats) -> None:
        """Split each term equally among its features, in (rows, m, features) ``out``.

        Class ``c`` goes to ``columns[c]`` of the m, times ``signs[c]``.
        """
        own = columns[self.classes], signs[self.classes]
        _share_out(self.lines, self.table, self.owners, *own, out)


@kernel
def _share_out(
    lines: Ints, table: Floats, owners: Ints, columns: Ints, signs: Floats, out: Floats
) -> None:
    is_odds = len(columns) == 2 and columns[0] == columns[1]
    # A row's sums by feature and class, so that each term adds to neighbouring places.
    sums = np.empty((out.shape[2], 1 if is_odds else len(columns)))
    for r in range(len(lines)):
        for j in range(len(sums)):
            for c in range(sums.shape[1]):
                sums[j, c] = 0.0
        for t in range(lines.shape[1]):
            if lines[r, t] < 0:
                continue
            line, order = np.uintp(lines[r, t]), 1
            while order < owners.shape[1] and owners[line, order] >= 0:
                order += 1
            share = 1.0 if order == 1 else 0.5 if order == 2 else 1 / 3
            for k in range(order):
                owner = np.uintp(owners[line, k])
                if is_odds:  # the common case, spared the inner loop
                    sums[owner, 0] += share * (table[line, 1] - table[line, 0])
                    continue
                for c in range(len(columns)):
                    sums[owner, c] += share * table[line, c]
        for c in range(sums.shape[1]):
            sign = 1.0 if is_odds else signs[c]
            for j in range(len(sums)):
                out[r, np.uintp(columns[c]), j] += sign * sums[j, c]


def dense_terms(
    kind: str, levels: Ints, values: Floats | Floats32, wording: str | None = None
) -> ScoreTerms:
    """Flatten (rows, terms, order) ``levels`` and (rows, terms, classes) ``values``.

    Terms that hold a level of -1 are left out.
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
