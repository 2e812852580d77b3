"""Exact explanations: the terms of each row's score, in words or summed by column.

They back the classifiers' ``explain`` and ``contributions``.
"""

from collections.abc import Iterator

import numpy as np

from .._columns._blocks import Block
from .._columns._column import objects
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._columns._vocabulary import Texts
from .._utils._parallel import thread_each
from .._utils._typing import Floats, Ints, Table, Values
from ._model import AdditiveModel
from ._row_terms import RowTerms
from ._terms import shown_values
from ._text_term import TextTerm

#: A column that moves the log-odds by less would be shown as +0.00, and is no reason.
LEAST_REASON = 0.005
#: The bytes that each entry of a table of terms takes while the table is built.
_BYTES_PER_ENTRY = 200


def contributions(model: AdditiveModel, table: Input, n_jobs: int | None) -> Floats:
    """Return the array that a classifier's ``contributions`` describes."""
    encoder, is_odds = model.encoder, len(model.classes) == 2
    encode, n_scores = encoder.bind(table), 1 if is_odds else len(model.classes)
    out = np.zeros((table.shape[0], n_scores, encoder.n_columns + 1))

    def fill(rows: slice) -> None:
        block = encode(rows)
        intercepts, scales, surrogates = _allowing_for_unknown(model, block)
        for terms in *_level_terms(model, block), *surrogates:
            terms.share_out(out[rows], encoder.column_of, is_odds)
        for j, term in model.texts.items():
            scores = shown_values(term.scores(block.texts[j]))
            out[rows, :, encoder.column_of[j]] += scores
        if scales is not None:
            out[rows] *= scales[:, None, None]
        out[rows, :, -1] = shown_values(intercepts)

    # Even a sparse row has a term for every feature.
    thread_each(fill, table.blocks(max(model.block_width, len(encoder.names))), n_jobs)
    return out[:, 0] if is_odds else out


def explanation(model: AdditiveModel, table: Input, max_memory: float) -> Table:
    """Return the table that a classifier's ``explain`` describes."""
    encoder = model.encoder
    # The dependencies give a feature at most one term besides its main effect.
    n_terms = len(encoder.offsets) * (1 + bool(model.dependencies))
    n_terms += len(model.interactions)
    block = whole_block(model, table, n_terms, max_memory)
    if len(block) > 1 and block.texts:  # about one word or bigram in three characters
        length = sum(texts.lengths().mean() for texts in block.texts.values())
        _refuse_past_memory(model, table, n_terms + length / 3, max_memory)

    shape, levels = (len(block), len(model.classes)), block.dense()
    intercepts, scales, surrogates = _allowing_for_unknown(model, block)
    prior = RowTerms.of_no_feature("prior", np.broadcast_to(intercepts, shape), "prior")
    groups = prior, *_level_terms(model, block), *surrogates
    parts = [_in_words(terms, levels, encoder) for terms in groups]
    # A text's words come after the main effects, and before the interactions.
    parts[2:2] = [_meaning_in_words(model, block, name) for name in model.meanings]
    parts[2:2] = [
        _text_in_words(term, block.texts[j], encoder.names[j])
        for j, term in model.texts.items()
    ]
    if scales is not None:
        for part in parts[1:]:
            part["value"] = part["value"] * scales[part["row"]]
    return by_row_and_class(parts, model.classes)


def _allowing_for_unknown(
    model: AdditiveModel, block: Block
) -> tuple[Floats, Floats | None, list[RowTerms]]:
    """Return the rows' intercepts, any (rows,) scales, and the surrogates' terms."""
    intercepts, unknown, encoder = model.intercepts(block), model.unknown, model.encoder
    if unknown is None or block.is_all_known(model.is_known):
        return intercepts, None, []
    is_unknown, surrogates = block.is_unknown(unknown.features, model.is_known), []
    for (j, term), cells in unknown.surrogate_cells(block, is_unknown, encoder.offsets):
        name = encoder.names[j].replace("{", "{{").replace("}", "}}")
        surrogates.append(
            RowTerms(
                "interaction",
                cells.astype(np.int32)[:, None],
                term.values,
                np.full((len(term.values), 1), term.features[0], np.int32),
                wording=f"{{}} in the place of {name}, which is unknown",
            )
        )
    scales = unknown.row_scales(is_unknown)
    intercepts = intercepts + (scales[:, None] - 1) * (intercepts - unknown.prior)
    return intercepts, scales, surrogates


def _level_terms(model: AdditiveModel, block: Block) -> Iterator[RowTerms]:
    """Yield all the terms that read levels, which is all but the texts' terms."""
    effects = model.main_effects
    features = np.append(model.encoder.feature_of, -1).astype(np.int32)[:, None]
    is_listed = effects.is_scored[:, None]
    # A level is its own cell in the table of main effects.
    yield RowTerms(
        "feature", block.dense(), effects.values, features, is_listed=is_listed
    )
    if model.interactions:
        stacked, cells = model.stacked, model.interaction_cells(block)
        wording = "{} given {}" if model.interactions[0].parent >= 0 else None
        yield RowTerms(
            "interaction", cells, stacked.table, stacked.cell_features, wording=wording
        )
    if model.dependencies is not None:
        yield from model.dependencies.terms(model, block)


def whole_block(
    model: AdditiveModel, table: Input, n_terms: int, max_memory: float
) -> Block:
    """Encode all the rows, if a table of ``n_terms`` for each row and class fits."""
    _refuse_past_memory(model, table, n_terms, max_memory)
    return model.encoder.bind(table)(slice(0, table.shape[0]))


def _refuse_past_memory(
    model: AdditiveModel, table: Input, n_terms: float, max_memory: float
) -> None:
    row_bytes = _BYTES_PER_ENTRY * n_terms * len(model.classes)
    most = int(max(max_memory, 2**27) // row_bytes) + 1
    if table.shape[0] > most:
        raise ValueError(
            f"The table for {table.shape[0]} rows would pass max_memory. Pass at "
            f"most {most} rows at a time, or raise max_memory. For reason codes on "
            "any number of rows, use contributions."
        )


def _in_words(terms: RowTerms, levels: Ints, encoder: Encoder) -> Table:
    """Return an entry for each row, class and term, given the rows' levels."""
    rows, classes, own, values = terms.entries(levels)
    # Words are slow to make, and most terms recur across rows and classes.
    distinct, index = _distinct_rows(own)
    words, names = [], []
    for padded in distinct.tolist():
        term = [level for level in padded if level >= 0]
        wording = terms.wording or " and ".join(["{}"] * len(term))
        words.append(wording.format(*(encoder.phrases[level] for level in term)))
        names.append(encoder.joined_names(encoder.feature_of[level] for level in term))
    return {
        "row": rows,
        "class": classes,
        "kind": np.array([terms.kind], object).repeat(len(index)),
        "features": np.array(names, object)[index],
        "term": np.array(words, object)[index],
        "value": values,
    }


def _text_in_words(term: TextTerm, texts: Texts, name: str) -> Table:
    """Return an entry for each row, class, and word or phrase of a text column."""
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


def _meaning_in_words(model: AdditiveModel, block: Block, name: str) -> Table:
    """Return an entry for each class of each row whose text is not blank."""
    j, n_classes = model.meanings[name], len(model.classes)
    term, texts = model.texts[j].meaning, block.texts[j]
    assert term is not None
    rows = np.flatnonzero(texts.filled[1] >= 0)
    size = len(rows) * n_classes
    return {
        "row": rows.repeat(n_classes),
        "class": np.arange(size) % n_classes,
        "kind": objects(["feature"]).repeat(size),
        "features": objects([model.encoder.names[j]]).repeat(size),
        "term": objects([name]).repeat(size),
        "value": term.scores(texts)[rows].ravel(),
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
    for column in levels.T + 1:  # so that the -1 of the padding is a digit too
        keys = index * (int(column.max(initial=0)) + 1) + column
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return levels[first], index
