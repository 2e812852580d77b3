"""The tables of feature pairs, ``pairs_``, and of value pairs, ``schemata``.

Both are functions of the pair counts of all the training rows. The verdict reads the
q-values of ``pairs_``, to see whether any dependence could explain a better model.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from ..._classifiers._pair_statistics import CellCounts, Chunk, PairStatistics
from ..._classifiers._statistics import DECIMALS, CountStatistics
from ..._columns._encoder import Encoder
from ..._utils._measures import (
    cancellation,
    information_loss_terms,
    likelihood_error,
    ratio,
    relative_error,
)
from ..._utils._typing import Floats, Floats32, Ints, Table, Values
from ._row_errors import compared_classes


def pairs_table(
    pairs: PairStatistics, encoder: Encoder, gains: Floats, unit: float
) -> tuple[Table, Ints]:
    """Return the table of pairs, most harmful first, and each row's pair number.

    ``gains`` is the means of `pair_gains`. ``unit`` is the weight in the counts that is
    worth one independent row.
    """
    statistics, layout = pairs.statistics, pairs.statistics.layout
    largest, sums = np.zeros(gains.shape[1]), np.zeros((5, gains.shape[1]))
    visit = partial(_cell_measures, statistics, *pairs.measures)
    for chunk, (strongest, by_cell) in pairs.map(visit):
        np.maximum.at(largest, chunk.pairs, strongest)
        for by_pair, values in zip(sums, by_cell, strict=False):
            chunk.add_to(by_pair, values)
    loss, pearson, d2 = sums[:3]
    gain, (signed, absolute) = gains[0], gains[1:] + sums[3:]
    p_values = np.maximum(_g_test(pairs, unit), _pearson_test(pairs, pearson, unit))
    names = encoder.names[layout.features]
    table = {
        "feature_a": names[layout.pairs[0]],
        "feature_b": names[layout.pairs[1]],
        "gain": gain,
        "cmi": pairs.conditional_information,
        "information_loss": loss,
        "d2": d2,
        "mean_score_error": signed,
        "cancellation": cancellation(signed, absolute),
        "max_epsilon": largest,
        "p_value": p_values,
        "q_value": stats.false_discovery_control(p_values),
    }
    order = np.argsort(-gain.round(DECIMALS), kind="stable")
    return {name: column[order] for name, column in table.items()}, order


def _cell_measures(
    statistics: CountStatistics,
    strength: Floats32,
    ratios: Floats,
    chunk: Chunk,
    cells: CellCounts,
) -> tuple[Floats, list[Floats]]:
    """Return a chunk's (n,) largest abs(ε), and its (m, n) parts of the pairs' sums.

    Those are the information loss, Pearson's statistic and D₂. With two classes they
    are followed by the signed and the absolute score error.
    """
    shape, (joint, naive) = cells.n_ab.shape, _likelihoods(cells)
    prior, errors = (
        ratio(cells.n_c, cells.n_c.sum(axis=0)),
        relative_error(joint, naive),
    )
    pearson = (cells.n_c * errors * (joint - naive)).sum(axis=0)
    if statistics.n_classes > 2:  # Each cell compares its own best two classes.
        best = compared_classes((prior * naive).reshape(len(naive), -1).T)
        errors = np.take_along_axis(errors, np.reshape(best, (2, *shape[1:])), 0)
    loss = information_loss_terms(joint, naive, prior)
    found = [loss, pearson, np.abs(errors[-1] - errors[0])]
    if statistics.n_classes == 2:
        share = cells.n_ab.sum(axis=0) * chunk.both(statistics.usable)
        share /= statistics.counts.classes.sum()
        # Only a cell with rows counts, and most cells of a large table have none.
        theirs, ours = np.log(
            ratios[:, chunk.span].reshape(shape), out=np.zeros(shape), where=share > 0
        )
        found += [
            share * np.abs(ours - theirs),
            share * (np.abs(ours) + np.abs(theirs)),
        ]
    return strength[:, chunk.span].reshape(shape).max(axis=(0, 1)).astype(float), found


def _likelihoods(cells: CellCounts) -> tuple[Floats, Floats]:
    """Return the unsmoothed P(ξ|c) and P_NB(ξ|c)."""
    n_c = np.where(cells.n_c > 0, cells.n_c, 1)
    return cells.n_ab / n_c, (cells.n_a / n_c) * (cells.n_b / n_c)


def _g_test(pairs: PairStatistics, unit: float) -> Floats:
    """Return each pair's p-value for independence within every class.

    It is too small where most cells expect a row or two, and too large where a few rare
    values leave most cells empty. `_pearson_test` errs the other way, so the larger of
    the two holds its level.
    """
    i, j = pairs.statistics.layout.pairs
    by_pair_index, by_feature = pairs.margins
    beside_i, beside_j = i % by_pair_index.shape[2], j % by_pair_index.shape[2]
    starts = pairs.statistics.layout.index_offsets[:-1]
    # By class and pair: one less than the levels of the first that occur.
    free = np.maximum(
        np.add.reduceat(by_pair_index > 0, starts, axis=1, dtype=int) - 1, 0
    )
    freedom = (free[:, i, beside_j] * free[:, j, beside_i]).sum(axis=0)
    n_rows = by_feature[:, i, beside_j].sum(axis=0) / unit
    statistic = 2 * n_rows * pairs.conditional_information
    return np.where(freedom > 0, special.chdtrc(np.maximum(freedom, 1), statistic), 1.0)


def _pearson_test(pairs: PairStatistics, chi_square: Floats, unit: float) -> Floats:
    """Return the p-values of the pairs' Pearson statistics, summed over the classes.

    Given a table's margins, the statistic's exact mean and variance under independence
    are known. A gamma distribution of those gives the tail.
    """
    i, j = pairs.statistics.layout.pairs
    starts = pairs.statistics.layout.index_offsets[:-1]
    mean, variance = np.zeros((2, len(i)))
    for by_pair_index in pairs.margins[0]:  # one class at a time, to bound the memory
        # In observations, of which a value that occurs at all has at least one.
        counts = np.where(by_pair_index > 0, np.maximum(by_pair_index / unit, 1), 0)
        inverses = (counts > 0) / np.maximum(counts, 1)
        # Each is (paired features, paired features): of the first, beside the second.
        n, k, inverse = (
            np.broadcast_to(np.add.reduceat(v, starts, dtype=float), (len(starts),) * 2)
            for v in (counts, counts > 0, inverses)
        )
        n = np.maximum(n, n.T)
        # Under four rows the formulas have no value, and a table shows nothing.
        free, n = np.maximum(k - 1, 0) * (n > 3.5), np.maximum(n, 4)
        even = free * (n - k) / (n - 1)
        uneven = np.maximum(n * inverse - k**2, 0) / (n - 2) * (free > 0)
        both, n = even - uneven, n[i, j]
        mean += free[i, j] * free[j, i] * n / (n - 1)
        variance += 2 * n / (n - 3) * both[i, j] * both[j, i]
        variance += n**2 / (n - 1) * uneven[i, j] * uneven[j, i]
    is_tested = (mean > 0) & (variance > 1e-9)
    scale = np.where(is_tested, ratio(variance, mean), 1)
    tail = special.gammaincc(
        np.where(is_tested, mean, 1) / scale, chi_square / unit / scale
    )
    return np.where(is_tested, tail, 1.0)


def schemata_table(
    pairs: PairStatistics,
    encoder: Encoder,
    classes: Values,
    top: int | None,
    positions: tuple[int, int] | None,
) -> Table:
    """Return value pairs by falling abs(ε), of all features or of two ``positions``."""
    statistics, layout = pairs.statistics, pairs.statistics.layout
    # A key is a cell times the number of classes, plus a class.
    keys, strengths = np.empty(0, int), np.empty(0)
    for chunk in pairs.chunks():
        wanted = chunk.both(statistics.usable)
        if positions is not None:
            wanted &= chunk.pairs == layout.pair_of(*np.sort(positions))
        if not wanted.any():
            continue
        strength = (
            np.abs(pairs.measure(pairs.counts(chunk))[0][:, wanted]).T.ravel().round(9)
        )
        found = (chunk.span.start + np.flatnonzero(wanted))[:, None] * len(classes)
        keys = np.append(keys, found + np.arange(len(classes)))
        strengths = np.append(strengths, strength)
        if top is not None and len(keys) > top:
            best = np.sort(np.argsort(-strengths, kind="stable")[:top])
            keys, strengths = keys[best], strengths[best]
    cell, c = np.divmod(keys[np.argsort(-strengths, kind="stable")], len(classes))
    pair_indices = layout.pair_indices_of(cell)
    cells, own = pairs.cells(*pair_indices), (c, np.arange(len(c)))
    joint, naive = (values[own] for values in _likelihoods(cells))
    significance, ratios = pairs.measure(cells)
    if positions is not None and positions[0] > positions[1]:
        pair_indices = pair_indices[1], pair_indices[0]
    return encoder.pair_columns(*(layout.level_of[s] for s in pair_indices)) | {
        "class": classes[c],
        "count": cells.n_ab[own],
        "expected": naive * cells.n_c[own],
        "likelihood_error": likelihood_error(joint, naive),
        "relative_error": relative_error(joint, naive),
        "score_error": np.log(ratios[own]),
        "epsilon": significance[own],
    }


def paired_positions(statistics: CountStatistics, pair: Any) -> tuple[int, int]:
    """Return where the two features that the user named are among the paired ones."""
    names = [] if isinstance(pair, str) else list(pair)
    found = [statistics.encoder.feature_position(name, "pair") for name in names]
    paired = statistics.layout.features.tolist()
    if len(found) != 2 or len(set(found) & set(paired)) != 2:
        raise ValueError(
            f"pair must be two different features of pairs_. Got {pair!r}."
        )
    return paired.index(found[0]), paired.index(found[1])
