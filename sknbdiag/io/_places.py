"""Check a new file for a model whose training file had no header.

Such a model knows its columns only by their places, as ``x0``, ``x1`` and so on. A
model of ``text,label`` rows would score a file of ``label,text`` rows on their labels.
So the first rows' cells are compared with the words and categories that it has seen.
"""

from collections.abc import Sequence

import numpy as np

from .._columns._categories import Categories, Text
from .._columns._encoder import Encoder
from .._columns._tokens import WORD
from .._utils._parameters import warn_user
from .._utils._typing import Bools
from ._messages import listing, option, quote
from ._raw_table import HEAD_ROWS, RawTable, cleaned, in_full, is_word


def check_places(
    content: RawTable, encoder: Encoder, classes: Sequence[str], may_have_header: bool
) -> None:
    """Refuse a file that has a header of other names, or columns in other places."""
    cells = {
        name: list(map(cleaned, in_full(column[:HEAD_ROWS]).to_pylist()))
        for name, column in content.columns.items()
    }
    features = {
        encoder.column_names[c]: feature
        for c, feature in encoder.category_columns.items()
        if c not in encoder.unused and encoder.column_names[c] in cells
    }
    known = {name: _are_known(cells[name], f, classes) for name, f in features.items()}
    remedy = (
        "The model's training file had no header, so it knows its columns by their "
        "places. Name them x0, x1 and so on in a header, as they stood in that file"
    )

    is_header = may_have_header and all(
        below and is_word(first) and first not in (*below, *classes)
        for first, *below in cells.values()
    )
    if is_header and not any(flags[0] for flags in known.values()):
        first_row = listing([column[0] for column in cells.values()], 4)
        message = f"The first row ({first_row}) looks like a header."
        if len(cells) > 1:
            raise ValueError(
                f"{message} {remedy}. If it is data, pass {option('header', False)}."
            )
        warn_user(f"{message} It was predicted like the others.")

    # A column that suits its own place explains nothing, as two may hold yes and no.
    spare = [name for name in cells if name not in known or known[name].mean() < 0.5]
    for name in (name for name in spare if name in known):
        for other in spare:
            suits = _are_known(cells[other], features[name], classes)
            if suits.mean() - known[name].mean() > 0.5:
                raise ValueError(
                    f"Column {name} holds {quote(cells[name][-1])}, and values like "
                    f"its own in training are in column {other}. {remedy}."
                )


def _are_known(cells: list[str], feature: Categories, classes: Sequence[str]) -> Bools:
    """Mark the cells that are a feature's categories, or hold two of its words."""
    known = np.array([cell in feature.level_of for cell in cells])
    if isinstance(feature, Text):
        is_word_token = (feature.vocabulary.kinds == WORD).astype(int)
        n_words = feature.vocabulary.bag(cells) @ is_word_token
        known |= (n_words > 1) & np.array([cell not in classes for cell in cells])
    return known
