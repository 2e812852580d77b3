"""Step 2 of a fit: select the features, draw the rows, and merge the equal rows.

The design matrix must fit ``max_memory``, so a long table is sampled, and a wide one
keeps only its leading features. The base learners that need more than those features,
such as a text's, are scored here while the user's table is still at hand.
"""

from dataclasses import replace

import numpy as np

from ..._columns._hashing import row_hashes, scramble
from ..._columns._input import Input
from ..._counts._sampling import Sample, draw_sample, equal_quotas
from ..._utils._arrays import number_distinct
from ..._utils._measures import leading_features
from ..._utils._parallel import thread_each
from ..._utils._typing import Bits, Floats, Floats32, Ints, Values
from ._binning import SelectedFeatures, equal_frequency_bins
from ._bounds import MOST_FEATURES, most_rows
from ._counting import TrainingData
from ._histograms import remap
from ._learners._base import PrecomputedLearners
from ._learners._corpus import Corpus, Documents
from ._learners._meaning import MeaningLearners
from ._learners._multinomial import MultinomialLearners, find_words
from ._learners._pooled import PooledMainEffects
from ._learners._text import TextLearners
from ._training_rows import TrainingRows


def sample_rows(data: TrainingData) -> tuple[TrainingRows, list[PrecomputedLearners]]:
    """Return the distinct sampled rows, and the base learners that were scored here."""
    encoder, n_classes = data.training.encoder, len(data.class_counts)
    selection, pooled = _select_features(data)
    size = most_rows(data.parameters, len(selection.features), n_classes)
    seed = data.parameters.random_state
    if encoder.texts:
        # Texts are learned from a larger sample, of which this one is a part.
        corpus = Corpus.draw(data, size)
        rows = _encode(data, selection, corpus.sample, corpus.positions[corpus.drawn])
        sample, texts = corpus.sample, _text_learners(data, corpus, rows)
    else:
        sample, drawn = draw_sample(data.in_memory, size, equal_quotas, seed)
        rows, texts = _encode(data, selection, sample, drawn), []

    proposed: list[PrecomputedLearners] = [*pooled, *texts]
    if pooled and len(words := find_words(encoder, data.levels, data.varied)):
        counts = data.out_of_fold_counts, data.out_of_fold_totals
        proposed.append(MultinomialLearners.of(encoder, words, *counts, data.tuning))
    learners, margins = [], list[Floats32]()
    for one in proposed:
        learners.append(replace(one, start=len(margins)))
        margins.extend(one.precompute(encoder, sample.table, rows))
    if margins:
        rows = replace(rows, precomputed=np.array(margins))
    # The scaling comes after the merging, as whole weights add exactly in any order.
    rows = _distinct_rows(rows)
    return replace(rows, weights=rows.weights / data.scale), learners


def _text_learners(
    data: TrainingData, corpus: Corpus, rows: TrainingRows
) -> list[PrecomputedLearners]:
    """Learn every text feature. ``rows`` is the corpus's sample, encoded."""
    learners = list[PrecomputedLearners]()
    for j in data.text_features:
        inputs = data, j, Documents.of(data, j, corpus), rows.population_weights
        learners.append(TextLearners.of(*inputs))
        if (meaning := MeaningLearners.of(*inputs)) is not None:
            learners.append(meaning)
    return learners


def _select_features(
    data: TrainingData,
) -> tuple[SelectedFeatures, list[PooledMainEffects]]:
    """Choose the features that get weights of their own, and pool any others."""
    levels, varied = data.levels, data.varied
    if len(varied) <= MOST_FEATURES:
        return SelectedFeatures(levels, varied), []
    # These tables get no kernel smoothing, so a number can afford only a few bins.
    coarse_bin_of = equal_frequency_bins(levels, data.tuning.ranking_bins.bins)
    merged = levels.merged(coarse_bin_of)
    leading = leading_features(merged.counts, merged.offsets, varied, MOST_FEATURES)
    # Only a feature with a table of its own can be made monotone.
    constrained = np.intersect1d(varied, data.constraints.signs.nonzero())
    leading = np.union1d(leading, constrained)
    pooled = PooledMainEffects.of(np.setdiff1d(varied, leading), coarse_bin_of, data)
    return SelectedFeatures(levels, leading), [pooled]


def _encode(
    data: TrainingData, selection: SelectedFeatures, sample: Sample, positions: Ints
) -> TrainingRows:
    """Encode a sample, whose rows have those ``positions`` in ``data.in_memory``."""
    table, labels, features = sample.table, sample.target.labels(), selection.features
    n_folds, n_classes = data.out_of_fold_totals.shape
    encode = data.training.encoder.bind(table)
    selected = selection.by_encoder_level(np.arange(len(selection.encoder_levels)))
    levels = np.empty((len(features), len(labels)), np.int32)

    def fill(block: slice) -> None:
        levels[:, block] = remap(selected, encode(block).dense(features).T)

    thread_each(fill, table.blocks(len(features)), data.parameters.n_jobs)
    return TrainingRows(
        selection,
        levels,
        np.empty((0, n_classes - 1, len(labels)), np.float32),
        labels,
        sample.target.weight(),
        sample.sampling_weights[labels],
        data.observation_weights[positions],
        data.fold[positions].astype(np.intp),
        n_folds,
        positions,
    )


def _distinct_rows(rows: TrainingRows) -> TrainingRows:
    """Merge equal rows, adding up their weights, and put them in a canonical order.

    The order depends neither on the order of the input nor on the names of the
    categories. So neither of those can change a fit through the rounding of a sum.
    """
    first, weights = _merge(rows)
    return TrainingRows(
        rows.selection,
        rows.levels.take(first, axis=1),
        rows.precomputed[..., first],
        rows.labels[first],
        weights,
        rows.sampling_weights[first],
        rows.observation_weights[first],
        rows.fold[first],
        rows.n_folds,
        rows.positions[first],
    )


def _merge(rows: TrainingRows) -> tuple[Ints, Floats]:
    """Return the position and the summed weight of one of each set of equal rows.

    Rows are compared, and ordered, by a 64-bit Zobrist hash. That is the sum of a
    random number for each of the row's levels, and one for all else that it holds.
    """
    levels = rows.selection.levels
    # Equal weights come to exactly 1, whatever rounding their scale gave them.
    relative = rows.observation_weights / rows.observation_weights.max()
    other_hashes = _hashes(rows.labels, relative, rows.fold, *rows.precomputed)
    level_hashes = _hashes(np.arange(len(levels.counts) + 1))
    first, index = number_distinct(_hash_rows(level_hashes, rows.levels, other_hashes))
    weights = np.bincount(index, rows.weights).astype(float)
    categories = np.flatnonzero(levels.n_bins[levels.feature_of] == 0)
    if not len(categories):
        return first, weights
    # A category's number depends on its name. So hash it by its counts instead and,
    # where two have the same counts, by the rows that it occurs in.
    distinct = rows.levels.take(first, axis=1)
    other_hashes = scramble(other_hashes[first]) + _hashes(weights)
    level_hashes[categories] = _hashes(
        levels.feature_of[categories], levels.counts[categories].T
    )
    hashes = _hash_rows(level_hashes, distinct, other_hashes)
    for _ in range(2):
        if len(np.unique(level_hashes[categories])) == len(categories):
            break
        for feature in distinct[levels.n_bins == 0]:
            np.add.at(level_hashes, feature, hashes)
        hashes = _hash_rows(scramble(level_hashes), distinct, other_hashes)
    order = np.argsort(hashes)
    return first[order], weights[order]


def _hashes(*arrays: Values) -> Bits:
    """Hash each column of (n,) or (m, n) numbers.

    They are taken at single precision, so that the order of a sum cannot show.
    """
    matrix = np.vstack(arrays, dtype=np.float32, casting="unsafe").T
    # The offset keeps a column of zeros from leaving no trace in a sum of hashes.
    return scramble(row_hashes(Input(matrix.shape, None, matrix)) + np.uint64(1))


def _hash_rows(level_hashes: Bits, levels: Ints, other_hashes: Bits) -> Bits:
    """Hash each row of the (features, rows) ``levels``, on top of its other hash."""
    # Without this scrambling, a level's hash and the other hash could trade places.
    total = scramble(other_hashes.copy())
    for feature in levels:
        total += level_hashes.take(feature)
    return scramble(total)
