"""The terms that some rows' scores hold, and the tables that users get of them.

A term knows its features by position. Names are joined only in the last step, since
joined names cannot be taken apart again: a name may itself hold a comma.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from .._base._compile import kernel
from .._base._typing import Bools, Floats, Ints, Strings, Table, Values
from .._encoding._blocks import Block
from .._encoding._column import objects
from .._encoding._encoder import Encoder
from .._encoding._vocabulary import Texts
from ._text_terms import TextTerm

#: What stands between the names of a term's features, in the tables that users read.
SEPARATOR = ", "

#: A feature that moves the log-odds by less would be shown as +0.00, and is no reason.
LEAST_REASON = 0.005


class RowTerms(NamedTuple):
    """Terms of one ``kind``, as the (rows, terms) int32 ``lines`` of a ``table``.

    ``kind`` is "prior", "feature", "text", "interaction" or "remainder". ``table`` is
    (lines, those of the ``classes``), and line -1 is no term. ``owners`` is (lines,
    order): each line's features as int32, filled out with -1.

    The last two serve `explain` alone. ``wording`` takes a phrase for each owner, and
    None joins them with "and". ``listed`` is (lines, classes or 1): False where the
    table holds a 0 only because there is no term.
    """

    kind: str
    lines: Ints
    table: Floats
    owners: Ints
    classes: slice = slice(None)
    wording: str | None = None
    listed: Bools | None = None

    @classmethod
    def computed(cls, kind: str, values: Floats, owners: Ints, wording: str) -> Self:
        """Wrap terms that no fixed table holds, by giving each a line of its own.

        ``values`` is (rows, terms, classes), and ``owners`` is (terms, order).
        """
        n_rows, n_terms, n_classes = values.shape
        lines = np.arange(n_rows * n_terms, dtype=np.int32).reshape(n_rows, n_terms)
        table = np.ascontiguousarray(values).reshape(lines.size, n_classes)
        owners = np.tile(owners.astype(np.int32), (n_rows, 1))
        return cls(kind, lines, table, owners, wording=wording)

    @classmethod
    def unowned(cls, kind: str, values: Floats, wording: str) -> Self:
        """Wrap (rows, classes) ``values`` that belong to no feature."""
        return cls.computed(kind, values[:, None], np.empty((1, 0), int), wording)

    def entries(self, levels: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        """List the terms one by one: their rows, classes, levels and values.

        ``levels`` is the rows' (rows, features) levels. Those returned are (entries,
        order), filled out with -1.
        """
        held = (self.lines >= 0)[..., None].repeat(self.table.shape[1], axis=2)
        if self.listed is not None:
            held &= self.listed[self.lines]
        rows, terms, classes = np.nonzero(held)
        lines = self.lines[rows, terms]
        owners = self.owners[lines]
        own = np.where(owners < 0, -1, levels[rows[:, None], owners])
        first_class = self.classes.start or 0
        return rows, classes + first_class, own, self.table[lines, classes]

    def share_out(self, out: Floats, column_of: Ints, is_odds: bool) -> None:
        """Add to ``out`` an equal share of each term for each of its features' columns.

        ``out`` is (rows, classes, columns), or with ``is_odds`` (rows, 1, columns): the
        second class less the first. ``column_of`` is the encoder's.
        """
        first_class = self.classes.start or 0
        _share_out(
            self.lines, self.table, self.owners, column_of, first_class, is_odds, out
        )


@kernel
def _share_out(
    lines: Ints,
    table: Floats,
    owners: Ints,
    column_of: Ints,
    first_class: int,
    is_odds: bool,
    out: Floats,
) -> None:
    has_both = is_odds and table.shape[1] == 2
    sign = -1.0 if is_odds and not has_both and first_class == 0 else 1.0
    first_place = 0 if is_odds else first_class
    # A row's sums by feature and class, so that each term adds to neighbouring places.
    sums = np.empty((len(column_of), 1 if is_odds else table.shape[1]))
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
                if has_both:  # the common case, spared the inner loop
                    sums[owner, 0] += share * (table[line, 1] - table[line, 0])
                    continue
                for c in range(sums.shape[1]):
                    sums[owner, c] += share * table[line, c]
        for c in range(sums.shape[1]):
            place = np.uintp(first_place + c)
            for j in range(len(sums)):
                out[r, place, np.uintp(column_of[j])] += sign * sums[j, c]


class Importances(NamedTuple):
    """The mean, over the training rows, of the most that a term moves any log-odds.

    ``singles`` is (features,), and ``interactions`` is by each one's rising features.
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


def joined_names(features: Iterable[int], names: Strings) -> str:
    """Name a term for a reader. A feature of -1 only fills out, and is skipped."""
    return SEPARATOR.join(names[j] for j in features if j >= 0)


def explanation(
    groups: Iterable[RowTerms],
    texts: Mapping[int, TextTerm],
    block: Block,
    encoder: Encoder,
    classes: Values,
) -> Table:
    """Return `explain`'s table of a block's terms, with its ``texts`` taken apart."""
    parts, phrases, feature_of = [], encoder.phrases, encoder.feature_of
    levels = block.dense()
    for group in groups:
        if group.kind == "text":
            j = int(group.owners[0, 0])
            parts.append(_text_lines(texts[j], block.texts[j], encoder.names[j]))
            continue
        rows, positions, own, values = group.entries(levels)
        # Words are slow to make, and most terms recur across rows and classes.
        distinct, index = _distinct_rows(own)
        words, names = [], []
        for padded in distinct.tolist():
            term = [level for level in padded if level >= 0]
            wording = group.wording or " and ".join(["{}"] * len(term))
            words.append(wording.format(*(phrases[level] for level in term)))
            features = (feature_of[level] for level in term)
            names.append(joined_names(features, encoder.names))
        parts.append(
            {
                "row": rows,
                "class": positions,
                "kind": np.array([group.kind], object).repeat(len(index)),
                "features": np.array(names, object)[index],
                "term": np.array(words, object)[index],
                "value": values,
            }
        )
    return by_row_and_class(parts, classes)


def _text_lines(term: TextTerm, texts: Texts, name: str) -> Table:
    """Return a line for each row, class, and word or phrase of a text column."""
    distinct, positions = texts.distinct
    found, n_classes = list(map(term.phrases, distinct)), term.values.shape[1]
    words = [
        objects([f'{name} has "{p}"' if p else f"{name} is missing" for p in phrases])
        for phrases, _ in found
    ]
    rows = np.arange(len(positions)).repeat(
        [len(words[i]) * n_classes for i in positions]
    )
    return {
        "row": rows,
        "class": np.arange(len(rows)) % n_classes,
        "kind": objects(["feature"]).repeat(len(rows)),
        "features": objects([name]).repeat(len(rows)),
        "term": np.concatenate([words[i] for i in positions]).repeat(n_classes),
        "value": np.concatenate([found[i][1].ravel() for i in positions]),
    }


def by_row_and_class(parts: list[Table], classes: Values) -> Table:
    """Join tables, sort them by row and class position, and name the classes."""
    table = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    order = np.lexsort((table["class"], table["row"]))
    table["class"] = classes[table["class"]]
    return {key: column[order] for key, column in table.items()}


def _distinct_rows(levels: Ints) -> tuple[Ints, Ints]:
    """Return what ``np.unique(axis=0, return_inverse=True)`` does, but sooner."""
    index, first = np.zeros(len(levels), np.int64), np.arange(min(len(levels), 1))
    for column in levels.T + 1:  # so that the -1 that fills out is a digit too
        keys = index * (int(column.max(initial=0)) + 1) + column
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return levels[first], index
