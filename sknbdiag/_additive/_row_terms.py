"""The terms that some rows' scores hold, as references into tables.

The model lists them for a block of rows. `_explanations` then words them or sums them
by column, and `_row_counts` averages them.
"""

from typing import NamedTuple, Self

import numpy as np

from .._utils._compile import kernel
from .._utils._typing import Bools, Floats, Ints


class RowTerms(NamedTuple):
    """Terms of one ``kind``: row ``r`` has the values ``table[cells[r]]``.

    ``kind`` is "prior", "feature", "interaction" or "remainder". ``cells`` is (rows,
    terms) int32, and -1 is no term. ``table`` is (cells, those of the ``classes``).
    ``features`` is (cells, order): each cell's features as int32, padded with -1.

    Only `explain` reads the last two fields. ``wording`` is a format string that takes
    a phrase for each feature, and None joins the phrases with "and". ``is_listed`` is
    (cells, classes or 1), and is False where the table's 0 only means "no term".
    """

    kind: str
    cells: Ints
    table: Floats
    features: Ints
    classes: slice = slice(None)
    wording: str | None = None
    is_listed: Bools | None = None

    @classmethod
    def computed(cls, kind: str, values: Floats, features: Ints, wording: str) -> Self:
        """Wrap terms that no fixed table holds, by giving each a cell of its own.

        ``values`` is (rows, terms, classes), and ``features`` is (terms, order).
        """
        n_rows, n_terms, n_classes = values.shape
        cells = np.arange(n_rows * n_terms, dtype=np.int32).reshape(n_rows, n_terms)
        table = np.ascontiguousarray(values).reshape(cells.size, n_classes)
        features = np.tile(features.astype(np.int32), (n_rows, 1))
        return cls(kind, cells, table, features, wording=wording)

    @classmethod
    def of_no_feature(cls, kind: str, values: Floats, wording: str) -> Self:
        """Wrap (rows, classes) ``values`` that belong to no feature."""
        return cls.computed(kind, values[:, None], np.empty((1, 0), int), wording)

    def entries(self, levels: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        """List the terms one by one: their rows, classes, levels and values.

        ``levels`` is the rows' (rows, features) levels. The levels that are returned
        are (entries, order), padded with -1.
        """
        held = (self.cells >= 0)[..., None].repeat(self.table.shape[1], axis=2)
        if self.is_listed is not None:
            held &= self.is_listed[self.cells]
        rows, terms, classes = np.nonzero(held)
        cells = self.cells[rows, terms]
        features = self.features[cells]
        own = np.where(features < 0, -1, levels[rows[:, None], features])
        first_class = self.classes.start or 0
        return rows, classes + first_class, own, self.table[cells, classes]

    def share_out(self, out: Floats, column_of: Ints, is_odds: bool) -> None:
        """Split each term equally among its features' columns, and add it to ``out``.

        ``out`` is (rows, classes, columns). With ``is_odds`` it is (rows, 1, columns),
        and gets the second class's value less the first's. ``column_of`` is
        (features,).
        """
        first_class = self.classes.start or 0
        _share_out(
            self.cells, self.table, self.features, column_of, first_class, is_odds, out
        )


@kernel
def _share_out(
    cells: Ints,
    table: Floats,
    features: Ints,
    column_of: Ints,
    first_class: int,
    is_odds: bool,
    out: Floats,
) -> None:
    """Do `RowTerms.share_out`."""
    has_both = is_odds and table.shape[1] == 2
    sign = -1.0 if is_odds and not has_both and first_class == 0 else 1.0
    first_place = 0 if is_odds else first_class
    # A row's sums by feature and class, so that each term adds to neighbouring places.
    sums = np.empty((len(column_of), 1 if is_odds else table.shape[1]))
    for r in range(len(cells)):
        for j in range(len(sums)):
            for c in range(sums.shape[1]):
                sums[j, c] = 0.0
        for t in range(cells.shape[1]):
            if cells[r, t] < 0:
                continue
            cell, order = np.uintp(cells[r, t]), 1
            while order < features.shape[1] and features[cell, order] >= 0:
                order += 1
            share = 1.0 if order == 1 else 0.5 if order == 2 else 1 / 3
            for k in range(order):
                feature = np.uintp(features[cell, k])
                if has_both:  # the common case, spared the inner loop
                    sums[feature, 0] += share * (table[cell, 1] - table[cell, 0])
                    continue
                for c in range(sums.shape[1]):
                    sums[feature, c] += share * table[cell, c]
        for c in range(sums.shape[1]):
            place = np.uintp(first_place + c)
            for j in range(len(sums)):
                out[r, place, np.uintp(column_of[j])] += sign * sums[j, c]
