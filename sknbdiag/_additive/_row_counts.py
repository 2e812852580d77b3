"""Count some rows in the cells of a fitted model's terms.

A model holds these counts for its training rows. `recounted` gives the same model with
the counts of other rows. So drift can compare the two, and `WeightedGNB`, which learns
from a sample of a large table, can end with the counts of all of it.
"""

from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from .._columns._blocks import Block
from .._counts._counting import Batch, add_levels, level_weights
from .._utils._arrays import sums_by
from .._utils._parallel import thread_map
from .._utils._typing import Floats, Ints
from ._model import AdditiveModel, weight_of_unknown


@dataclass(frozen=True)
class RowCounts:
    """Sums over some rows. Those of several batches add up to those of the whole."""

    #: The sum of the rows' weights, and the sum of their squares.
    total: float
    squares: float
    #: (levels,) and (features,): as in `Reference`.
    levels: Floats
    unknown: Floats
    #: The weight of the rows that hold each token, for one text term after another.
    tokens: Floats
    #: (features, classes): the weighted sums of the text terms and of the dependencies.
    text_sums: Floats
    dependency_sums: Floats
    #: The weight in each cell of `StackedInteractions.table`.
    cells: Floats

    def __add__(self, other: "RowCounts") -> "RowCounts":
        names = [field.name for field in fields(self)]
        return RowCounts(*(getattr(self, n) + getattr(other, n) for n in names))


def count_rows(model: AdditiveModel, batch: Batch) -> RowCounts:
    """Count a batch of rows. Their labels are not read."""
    blocks = batch.table.blocks(model.block_width)
    parts = thread_map(partial(_count_block, model, batch), blocks, batch.n_jobs)
    # The interactions can have far more cells than a block has rows, so all the blocks
    # add to one table.
    cells, counts = np.zeros((1, len(model.stacked.table))), None
    for rows, (part, found) in zip(blocks, parts, strict=True):
        counts = part if counts is None else counts + part
        if found is not None:
            flat, weights = Block.from_dense(found), batch.target.weight(rows)
            one_class = np.zeros(len(weights), np.int32)
            add_levels(flat.indptr, flat.levels, one_class, weights, cells)
    assert counts is not None
    return replace(counts, cells=cells[0])


def _count_block(
    model: AdditiveModel, batch: Batch, rows: slice
) -> tuple[RowCounts, Ints | None]:
    """Return a block's counts but for the interactions, and its cells in those."""
    block, weights = batch.encode(rows), batch.target.weight(rows)
    total, one_class = weights.sum(), np.zeros(len(weights), np.int32)
    levels = level_weights(block, one_class, weights, 1, model.encoder.offsets[-1])[0]
    unknown = weight_of_unknown(model.encoder, total, levels)
    tokens, text_sums = [np.zeros(0)], np.zeros((len(unknown), len(model.classes)))
    for j, term in model.texts.items():
        texts = block.texts[j]
        tokens.append(weights @ texts.bag)
        text_sums[j] = weights @ term.token_values(term.bag(texts)) @ term.values
        if term.meaning is not None:
            text_sums[j] += weights @ term.meaning.scores(texts)
        unknown[j] = weights[texts.is_unknown].sum()
    counts = RowCounts(
        float(total),
        float(weights @ weights),
        levels,
        unknown,
        np.concatenate(tokens),
        text_sums,
        _dependency_sums(model, block, weights),
        cells=np.zeros(1),
    )
    return counts, model.interaction_cells(block) if model.interactions else None


def dependency_means(model: AdditiveModel, batch: Batch) -> Floats:
    """Return `Reference.dependency_means` of a batch, without reading any text."""

    def add_up(rows: slice) -> Floats:
        return _dependency_sums(model, batch.encode(rows), batch.target.weight(rows))

    sums = thread_map(add_up, batch.table.blocks(model.block_width), batch.n_jobs)
    return np.asarray(sum(sums)) / batch.target.total_weight


def _dependency_sums(model: AdditiveModel, block: Block, weights: Floats) -> Floats:
    """Return the (features, classes) sums, with each term split among its features."""
    n_features = len(model.encoder.names)
    sums = np.zeros((n_features, len(model.classes)))
    if model.unknown is not None and not block.is_all_known(model.is_known):
        # What allows for a row's unknown values is split equally among them.
        is_unknown = block.is_unknown(model.unknown.features, model.is_known)
        if is_unknown.any():
            plain, offsets = model.table_scores(block), model.encoder.offsets
            change = model.unknown.adjusted(plain, block, is_unknown, offsets) - plain
            shares = weights / np.maximum(is_unknown.sum(axis=1), 1)
            sums[model.unknown.features] = (is_unknown.T * shares) @ change
    for terms in model.dependencies.terms(model, block) if model.dependencies else []:
        by_cell = _sum_by(terms.cells, weights, len(terms.table))
        cells = np.flatnonzero(by_cell)
        features = terms.features[cells]
        shares = by_cell[cells] / (features >= 0).sum(axis=1)
        values = terms.table[cells].T * shares
        for c, own in enumerate(values, terms.classes.start or 0):
            sums[:, c] += _sum_by(features, own, n_features)
    return sums


def _sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """Add each of the (n,) values to its (n, m) positions, of which -1 is none."""
    return np.asarray(
        sums_by(index.ravel(), values.repeat(index.shape[1])[None], size)[0]
    )


def recounted(model: AdditiveModel, counts: RowCounts) -> AdditiveModel:
    """Return the same model, as if these had been the counts of its training rows."""
    total = counts.total
    reference = model.reference._replace(
        total=total,
        # This is Kish's formula, unless the weights are too small to square.
        n_rows=total**2 / counts.squares if counts.squares else np.inf,
        levels=counts.levels,
        counted_at=np.arange(len(counts.levels)),
        unknown=counts.unknown,
        dependency_means=counts.dependency_sums / total,
    )
    sizes = [term.counts.size for term in model.interactions]
    cells = np.split(counts.cells, np.cumsum(sizes, dtype=int))
    interactions = tuple(
        term._replace(counts=own.reshape(term.shape))
        for term, own in zip(model.interactions, cells, strict=False)
    )
    sizes = [len(term.counts) for term in model.texts.values()]
    tokens = np.split(counts.tokens, np.cumsum(sizes, dtype=int))
    texts = {
        j: term._replace(counts=own, mean=counts.text_sums[j] / total)
        for (j, term), own in zip(model.texts.items(), tokens, strict=False)
    }
    return replace(model, reference=reference, interactions=interactions, texts=texts)


def mean_contributions(model: AdditiveModel) -> Floats:
    """Return each feature's (features, classes) mean part of the training rows' scores.

    An interaction is split equally among its features. A fallback is its feature's.
    """
    reference, effects = model.reference, model.main_effects
    sums = np.zeros((len(reference.unknown), len(model.classes)))
    by_level = reference.levels[:, None] * effects.values[:-1]
    np.add.at(sums, model.encoder.feature_of, by_level)
    if effects.fallbacks is not None:
        thin = reference.levels * ~model.is_known[:-1]
        lacking = np.bincount(model.encoder.feature_of, thin, len(sums))
        sums += (reference.unknown + lacking)[:, None] * effects.fallbacks
    for term in model.interactions:
        order = len(term.features)
        sums[list(term.features)] += (
            np.tensordot(term.counts, term.values, order) / order
        )
    means = sums / reference.total + reference.dependency_means
    for j, text in model.texts.items():
        means[j] += text.mean
    return means
