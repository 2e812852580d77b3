"""Move a stream's counts to the levels of another encoder.

After a batch, a column may have more categories or other bins, and its counts follow
exactly. It may also be read in a new way: as codes, as dates, or with a new part. Its
earlier rows are then counted again from its sketch.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .._columns._distinct_rows import DistinctRows
from .._columns._encoder import Encoder
from .._columns._vocabulary import Texts
from .._utils._typing import Bools, Floats
from ._budget import Budget, choose_levels
from ._counting import count_tokens
from ._counts import Counts
from ._layout import Layout
from ._training_set import EncodedCounts


def regrouped(
    counted: EncodedCounts,
    encoder: Encoder,
    budget: Budget | None,
    sketches: Mapping[int, DistinctRows],
    more: Floats | float = 0.0,
) -> Counts:
    """Return the counts in the levels of ``encoder``, given the same rows' sketches.

    ``more`` is (classes, levels) counts still to come, which weigh in the choice of the
    levels to pair.
    """
    old, counts = counted
    level_map, offsets = old.level_map(encoder), encoder.offsets
    marginals = counts.regrouped(level_map, offsets).marginals
    is_new = np.diff(offsets) > 0
    is_new[encoder.feature_of[level_map[level_map >= 0]]] = False
    is_new &= np.isin(encoder.column_of, list(sketches))
    for c in np.unique(encoder.column_of[is_new]).tolist():
        rows = sketches[c]
        for j, levels in encoder.column_levels(c, rows.column).items():
            weights = rows.target.weight() * (is_new[j] & (levels >= 0))
            np.add.at(marginals, (rows.target.index, levels), weights)

    tokens = _tokens(counted, encoder, sketches)
    if budget is None:
        return Counts(offsets, counts.classes, marginals, tokens=tokens)
    eligible = counts.still_paired(level_map, offsets)
    layout = Layout(offsets, choose_levels(marginals + more, offsets, budget, eligible))
    moved = counts.regrouped(level_map, offsets, layout)
    moved = replace(moved, marginals=marginals, tokens=tokens)
    return _with_independent_pairs(moved, is_new) if is_new.any() else moved


def _tokens(
    counted: EncodedCounts, encoder: Encoder, sketches: Mapping[int, DistinctRows]
) -> dict[int, Floats]:
    """Return each text feature's (classes, tokens) counts, in its new vocabulary."""
    (old, counts), found = counted, {}
    n_classes = len(counts.classes)
    for j, text in encoder.texts.items():
        c, vocabulary = int(encoder.column_of[j]), text.vocabulary
        if (was := int(old.first_feature[c])) in old.texts:
            numbers = vocabulary.numbers(old.texts[was].vocabulary.keys)
            found[j] = np.zeros((n_classes, len(vocabulary)))
            found[j][:, numbers[numbers >= 0]] = counts.tokens[was][:, numbers >= 0]
        else:
            bag, rows = Texts(vocabulary, sketches[c].column).bag, sketches[c].target
            found[j] = count_tokens(bag, rows.labels(), rows.weight(), n_classes)
    return found


def _with_independent_pairs(counts: Counts, is_new: Bools) -> Counts:
    """Fill the pair tables of the (features,) new ones as naive Bayes expects them.

    A sketch does not say which values of other columns came with a value. So the rows
    from before a column's new reading show no dependence, and the later ones do.
    """
    layout = counts.layout
    assert layout is not None
    assert counts.cells is not None
    cells, by_index = counts.cells.copy(), layout.by_pair_index(counts.marginals)
    shares = by_index / np.maximum(counts.classes, 1e-300)[:, None]
    is_new = is_new[layout.features][layout.position_of]
    for _, own, chunk, _ in layout.chunks(cells):
        later = np.flatnonzero(is_new[own.stop :] | is_new[own.start])
        chunk[..., later] = by_index[:, own, None] * shares[:, None, own.stop + later]
    return replace(counts, cells=cells)
