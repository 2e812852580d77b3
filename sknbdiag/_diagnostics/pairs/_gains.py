"""The log loss that each pair recovers when it alone is joined, by leave-one-out.

This is the ``gain`` of ``pairs_``. One pair's correction reads only four counts, so
each row can be subtracted from them exactly, with no refit.

Throughout, ``removed`` is (rows,): the weight that a row takes from its own class's
counts, which is 0 for a row that they never held. Where pseudo-counts follow the
classes' shares, a row takes its part of those too, and the other classes' stay.
"""

import numpy as np

from ..._classifiers._multinomial import text_change
from ..._classifiers._naive_model import laplace_likelihood, naive_model
from ..._classifiers._pair_statistics import PairStatistics
from ..._classifiers._statistics import CountStatistics
from ..._columns._blocks import Block
from ..._counts._layout import Layout
from ..._counts._sampling import Sample
from ..._utils._compile import kernel
from ..._utils._measures import SMOOTHINGS, class_smoothing, pair_ratio
from ..._utils._parallel import slices, thread_map
from ..._utils._softmax import softmax
from ..._utils._typing import Bools, Floats, Ints
from .._features import same_features
from ..cross_validation._folds import Fold
from ._row_errors import compared_classes

#: A scored row visits all its feature pairs. Past this many visits the sample shrinks,
#: as far as `_LEAST_ROWS`, and after that fewer features are paired.
_VISITS = 2**28
_LEAST_ROWS = 2000
#: No one pair lifts a class this improbable into notice.
_HOPELESS = 1e-14


def most_paired_features(subsample: int | None, n_rows: int) -> float:
    """Return how many features can be paired within the visits."""
    if subsample is None:
        return np.inf
    return float(np.sqrt(2 * _VISITS / min(subsample, n_rows, _LEAST_ROWS)))


def sample_size(subsample: int | None, layout: Layout) -> float:
    """Return how many rows can be scored within the visits."""
    if subsample is None:
        return np.inf
    return min(subsample, max(_VISITS // max(len(layout.pairs[0]), 1), _LEAST_ROWS))


def leave_one_out(
    statistics: CountStatistics, rows: Sample, removed: Floats
) -> tuple[Floats, Ints]:
    """Return what naive Bayes makes of each row, when it is fitted without that row.

    That is the (rows, classes) log scores, and the (rows, paired features) pair
    indices. A level that only the row had is unknown, and has pair index -1.
    """
    # Only a bin's own counts can be subtracted from, so none borrows from another.
    naive = naive_model(statistics, may_shrink=False)
    encode = statistics.encoder.bind(rows.table)
    values = naive.main_effects.values
    y, blocks = rows.target.labels(), rows.table.blocks(statistics.n_classes)
    scores, pair_indices = [], []
    for chunk in blocks:
        block = encode(chunk)
        change = _change(
            statistics, values, block.indptr, block.levels, y[chunk], removed[chunk]
        )
        if block.zeros is not None:
            change += _change_of_zeros(
                statistics, values, block, y[chunk], removed[chunk]
            )
        if naive.texts:
            change += text_change(
                statistics, naive.texts, block, y[chunk], removed[chunk]
            )
        scores.append(naive.log_scores(block) - naive.intercept + change)
        held = statistics.pair_indices(block)
        totals = statistics.totals[np.append(statistics.layout.level_of, -1)[held]]
        pair_indices.append(np.where(_is_alone(totals, removed[chunk, None]), -1, held))
    class_counts = np.tile(statistics.counts.classes, (len(y), 1))
    class_counts[np.arange(len(y)), y] -= removed
    log_prior = np.log(statistics.prior.probabilities(np.maximum(class_counts, 0)))
    return np.vstack(scores) + log_prior, np.vstack(pair_indices)


def _is_alone(totals: Floats, removed: Floats) -> Bools:
    return totals <= removed * (1 + 1e-12)


def _change(
    statistics: CountStatistics,
    values: Floats,
    indptr: Ints,
    levels: Ints,
    y: Ints,
    removed: Floats,
) -> Floats:
    """Return how far each row's (classes,) sum over its levels moves."""
    levels = statistics.source[levels]
    row = np.repeat(np.arange(len(y)), np.diff(indptr))[levels >= 0]
    levels = levels[levels >= 0]
    own, less, feature = y[row], removed[row], statistics.feature_of[levels]
    n_c = np.maximum(statistics.observed[own, feature] - less, 0)
    n_a = np.maximum(statistics.counts.marginals[own, levels] - less, 0)
    rate = statistics.smoothing.rate(statistics.observed)[feature]
    n_c, alpha = class_smoothing(n_c, statistics.smoothing.each, rate)
    now = np.log(laplace_likelihood(n_c, n_a, statistics.k[feature], alpha))
    alone = _is_alone(statistics.totals[levels], less)
    moves = np.where(alone, 0, now - values[levels, own])
    change = np.zeros((len(y), statistics.n_classes))
    change[np.arange(len(y)), y] = np.bincount(row, moves, len(y))
    np.subtract.at(change, row[alone], values[levels[alone]])
    return change


def _change_of_zeros(
    statistics: CountStatistics, values: Floats, block: Block, y: Ints, removed: Floats
) -> Floats:
    """Return `_change` over the zeros that a sparse block does not list.

    That is the change in a row of all zeros, which is the same for all rows of one
    class and weight, less that in the zeros which the row's entries replace.
    """
    assert block.zeros is not None
    kinds, kind = np.unique(np.column_stack([y, removed]), axis=0, return_inverse=True)
    one_row = np.array([0, len(block.zeros)])
    of_all = [
        _change(
            statistics,
            values,
            one_row,
            block.zeros,
            np.array([int(c)]),
            np.array([weight]),
        )
        for c, weight in kinds
    ]
    replaced = _change(
        statistics, values, block.indptr, block.zeros[block.features], y, removed
    )
    return np.vstack(of_all)[kind.ravel()] - replaced


def pair_gains(
    pairs: PairStatistics,
    scores: Floats,
    pair_indices: Ints,
    rows: Sample,
    removed: Floats,
) -> Floats:
    """Return three sums over the weighted rows, as (3, feature pairs).

    They are the log loss that a pair recovers, abs(δ_s(C|ξ)), and the sizes of its two
    terms. The last two are 0 for two classes, where the counts give them exactly.
    ``scores`` and ``pair_indices`` are as `leave_one_out` returns them.
    """
    statistics, layout = pairs.statistics, pairs.statistics.layout
    y, weights, posterior = (
        rows.target.labels(),
        rows.population_weights(),
        softmax(scores),
    )
    compared = np.column_stack(compared_classes(scores))
    ratios = np.ascontiguousarray(pairs.measures[1].T)
    log_ratios = np.log(ratios[: len(ratios) * (statistics.n_classes > 2)])
    code = SMOOTHINGS.index(statistics.pair_parameters.smoothing)
    smoothing = statistics.smoothing
    rates = smoothing.rate(pairs.margins[1])
    # Rows of one class read the same part of the counts, which then stays in the cache.
    order = np.lexsort([weights, y])

    def visit(chunk: slice) -> Floats:
        at, sums = order[chunk], np.zeros((3, len(layout.pairs[0])))
        _add_gains(
            (
                pair_indices[at],
                y[at],
                removed[at],
                weights[at],
                posterior[at],
                compared[at],
            ),
            (layout.row_start, statistics.cell_counts, *pairs.margins),
            (statistics.paired_k, smoothing.each, rates, smoothing.units, code),
            ratios,
            log_ratios,
            sums,
        )
        return sums

    # A short table is split too, or it would keep only one thread busy.
    size = int(np.clip(-(-len(y) // 4), 256, 2048))
    parts = thread_map(visit, slices(len(y), size), statistics.parameters.n_jobs)
    return sum(parts, start=next(parts))


@kernel
def _add_gains(
    rows: tuple[Ints, Ints, Floats, Floats, Floats, Ints],
    counts: tuple[Ints, Floats, Floats, Floats],
    smoothing: tuple[Floats, float, Floats, Floats, int],
    ratios: Floats,
    log_ratios: Floats,
    sums: Floats,
) -> None:
    """Add some rows to `pair_gains`' ``sums``. ``ratios`` is (cells, classes).

    Joining a pair multiplies each class's posterior by its ratio, of which only the own
    class's changes when the row is left out. One feature's pairs are taken over all the
    rows, so that their cells stay in the cache, and rows of equal weight multiply their
    factors and share one logarithm.
    """
    pair_indices, y, removed, weights, posterior, compared = rows
    row_start, cell_counts, by_pair_index, by_feature = counts
    k, each, rates, units, code = smoothing
    (n_rows, width), first_pair = pair_indices.shape, 0
    step = int(by_pair_index.shape[2] > 1)  # along the margins' last axis
    products, rivals = np.empty(width), np.empty(posterior.shape[1], np.uintp)
    for i in range(width - 1):
        pair = first_pair - i - 1  # plus the other feature's position
        for j in range(width):
            products[j] = 1.0
        for r in range(n_rows):
            a, c, less = pair_indices[r, i], np.uintp(y[r]), removed[r]
            weight, own_posterior = weights[r], posterior[r, c]
            ours, theirs = np.uintp(compared[r, 0]), np.uintp(compared[r, 1])
            n_rivals, is_extreme = 0, False
            for other in range(len(rivals)):
                rivals[n_rivals] = other
                n_rivals += other != y[r] and posterior[r, other] > _HOPELESS
            n_c = n_a = alpha = 0.0
            is_stale = True
            for j in range(np.uintp(i + 1), np.uintp(width if a >= 0 else 0)):
                b = pair_indices[r, j]
                if b < 0:
                    continue
                cell = np.uintp(row_start[a] + b)
                if len(log_ratios):
                    first, second = log_ratios[cell, ours], log_ratios[cell, theirs]
                    sums[1, np.uintp(pair + j)] += weight * abs(first - second)
                    sums[2, np.uintp(pair + j)] += weight * (abs(first) + abs(second))
                if not n_rivals:
                    continue
                if is_stale:  # Unless values are ignored, these serve for every j.
                    beside, is_stale = np.uintp(j * step), step > 0
                    n_a = max(by_pair_index[c, a, beside] - less, 0.0)
                    n_c = max(by_feature[c, i, beside] - less, 0.0)
                    n_c, alpha = class_smoothing(n_c, each, rates[i, beside])
                n_b = max(by_pair_index[c, np.uintp(b), np.uintp(i * step)] - less, 0.0)
                n_ab = max(cell_counts[c, cell] - less, 0.0)
                own = pair_ratio(n_c, n_a, n_b, n_ab, k[i], k[j], alpha, code, units[c])
                rest = 0.0
                for e in range(n_rivals):
                    rest += posterior[r, rivals[e]] * ratios[cell, rivals[e]]
                products[j] *= own_posterior + rest / own
                is_extreme |= not 1e-20 < products[j] < 1e20
            if is_extreme or r + 1 == n_rows or weights[r + 1] != weights[r]:
                for j in range(i + 1, width):
                    sums[0, pair + j] -= weights[r] * np.log(products[j])
                    products[j] = 1.0
        first_pair += width - i - 1


def gains_in_fold(fold: Fold) -> Floats:
    """Return `pair_gains` on a fold's test rows, in the order of the whole's pairs.

    Leave-one-out would flatter a pair where rows come in groups or in time order, as a
    row's neighbours stay in the counts. So with ``cv`` or ``groups`` this is used.
    """
    rows = fold.folds.sample(fold.positions, fold.weights)
    pairs, none = fold.pairs, np.zeros(len(fold.positions))
    if pairs.needed is not None:  # `pair_gains` finds a cell by its place among all.
        pairs = PairStatistics(pairs.statistics)
    found = pair_gains(pairs, *leave_one_out(pairs.statistics, rows, none), rows, none)
    # The fold has its own encoder, so it may have made and paired other features.
    (encoder, counts), own = fold.folds.counted, pairs.statistics.layout
    whole = counts.layout
    assert whole is not None
    features = same_features(fold.counted.encoder, own.features, encoder)
    first, second = (features[side] for side in own.pairs)
    known, width = np.flatnonzero((first >= 0) & (second >= 0)), len(encoder.column_of)
    keys = whole.features[whole.pairs[0]] * width + whole.features[whole.pairs[1]]
    own_keys = (first * width + second)[known]
    _, in_whole, in_fold = np.intersect1d(keys, own_keys, True, return_indices=True)
    gains = np.zeros((3, len(keys)))
    gains[:, in_whole] = found[:, known[in_fold]]
    return gains
