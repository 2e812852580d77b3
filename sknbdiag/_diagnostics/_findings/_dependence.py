"""The tables of features, of feature pairs and of value pairs."""

import numpy as np
from scipy import special, stats

from ..._classifiers._multinomial import multinomial_term, text_change
from ..._classifiers._prior import estimated_prior
from ..._classifiers._statistics import (
    DECIMALS,
    CellCounts,
    CountStatistics,
    PairStatistics,
)
from ..._columns._encoder import Encoder
from ..._utils._measures import (
    cancellation,
    entropy_terms,
    information_loss_terms,
    likelihood_error,
    ratio,
    relative_error,
)
from ..._utils._softmax import log_softmax
from ..._utils._typing import Floats, Ints, Table, Values
from .._validation._folds import Folds
from .._validation._row_errors import compared_classes


def features_table(statistics: CountStatistics, encoder: Encoder, unit: float) -> Table:
    """Return each feature's entropy given the class, and its information about it.

    ``unit`` is the weight in the counts that is worth one independent row.
    """
    observed = statistics.observed
    likelihoods = ratio(statistics.counts.marginals, observed[:, statistics.feature_of])
    entropies = statistics.by_feature(entropy_terms(likelihoods))
    return {
        "feature": encoder.names.copy(),
        "entropy": (entropies * ratio(observed, observed.sum(axis=0))).sum(axis=0),
        "information": statistics.class_information.copy(),
        "adjusted_information": statistics.class_information
        - _chance_information(statistics, unit),
    }


def with_texts(features: Table, pairs: PairStatistics, folds: Folds) -> Table:
    """Give each text column of `features_table` the information in its words.

    That is the log loss which they recover, with each row left out and their evidence
    at its best scale. It is a lower bound that owes nothing to chance. A text has no
    entropy that could be estimated.
    """
    statistics, encoder = pairs.statistics, folds.counted.encoder
    if not encoder.texts:
        return features
    positions, _ = folds.drawn
    rows = folds.sample(positions, folds.data.rows.target.weight(positions))
    y, removed = rows.target.labels(), folds.data.duplicates.unit[positions]
    block = encoder.bind(rows.table)(slice(0, len(y)))
    log_prior = np.log(estimated_prior(statistics.counts.classes))
    for j in encoder.texts:
        # One that is also read as categories has their information, if that is more.
        term = multinomial_term(statistics, j)._replace(skipped=frozenset())
        evidence = term.scores(block.texts[j])
        evidence = evidence + text_change(statistics, {j: term}, block, y, removed)
        fits = [
            np.average(
                log_softmax(scale * evidence + log_prior)[np.arange(len(y)), y],
                weights=rows.population_weights(),
            )
            for scale in (0, *0.7 ** np.arange(12))
        ]
        for name in "information", "adjusted_information":
            features[name][j] = max(features[name][j], max(fits) - fits[0])
        if encoder.offsets[j] == encoder.offsets[j + 1]:
            features["entropy"][j] = np.nan
    return features


def _chance_information(statistics: CountStatistics, unit: float) -> Floats:
    """Return each feature's mean information on labels that are shuffled.

    A level's count in a class is then hypergeometric (Vinh, Epps and Bailey, 2010).
    """
    sizes, index = np.unique(
        np.ceil(statistics.totals[:-1] / unit - 1e-6), return_inverse=True
    )
    n_c = np.round(statistics.counts.classes / unit)
    n = max(n_c.sum(), sizes.max(initial=1))
    n_a, n_c = (v.ravel() for v in np.broadcast_arrays(sizes[:, None], n_c))
    mean, rest = n_a * n_c / n, (1 - n_a / n) * (1 - n_c / n)
    # A count that varies widely adds its variance over twice its mean. Any other lies
    # within a few values, whose chances follow from the ratio of each to the last.
    nats, few = rest / 2 * (mean > 0), np.flatnonzero((mean * rest < 6) & (mean > 0))
    n_a, n_c, mean = n_a[few, None], n_c[few, None], mean[few, None]
    k = np.maximum(np.maximum(np.floor(mean) - 14, n_a + n_c - n), 0) + np.arange(32)
    steps = np.maximum(n_a - k, 0) * (n_c - k) / ((k + 1) * (n - n_a - n_c + k + 1))
    chances = np.cumprod(np.hstack([np.ones(mean.shape), steps[:, :-1]]), axis=1)
    nats[few] = (chances * special.rel_entr(k, mean)).sum(axis=1) / chances.sum(axis=1)
    by_level = nats.reshape(-1, statistics.n_classes).sum(axis=1)[index]
    return ratio(*statistics.by_feature(np.array([by_level, sizes[index]])))


def pairs_table(
    pairs: PairStatistics, encoder: Encoder, gains: Floats, unit: float
) -> tuple[Table, Ints]:
    """Return the table of pairs, most harmful first, and each line's pair index.

    ``gains`` is the means of `pair_gains`. ``unit`` is the weight in the counts that is
    worth one independent row.
    """
    statistics, (strength, ratios) = pairs.statistics, pairs.measures
    layout = statistics.layout
    gain, signed, absolute = gains.copy()
    loss, d2, largest, pearson = np.zeros((4, len(gain)))
    for chunk, cells in pairs.chunks():
        shape = cells.n_ab.shape
        joint, naive = _likelihoods(cells)
        prior = ratio(cells.n_c, cells.n_c.sum(axis=0))
        chunk.add_to(loss, information_loss_terms(joint, naive, prior))
        chunk.add_to(
            pearson, (cells.n_c * ratio((joint - naive) ** 2, naive)).sum(axis=0)
        )
        first, second = compared_classes((prior * naive).reshape(len(naive), -1).T)
        errors = relative_error(joint, naive).reshape(len(naive), -1)
        each = np.arange(len(first))
        gaps = np.abs(errors[first, each] - errors[second, each])
        chunk.add_to(d2, gaps.reshape(shape[1:]))
        strongest = strength[:, chunk.run].reshape(shape).max(axis=(0, 1))
        np.maximum.at(largest, chunk.pairs, strongest.astype(float))
        if statistics.n_classes == 2:
            usable = chunk.both(statistics.usable)
            share = cells.n_ab.sum(axis=0) * usable / statistics.counts.classes.sum()
            theirs, ours = np.log(ratios[:, chunk.run]).reshape(shape)
            chunk.add_to(signed, share * np.abs(ours - theirs))
            chunk.add_to(absolute, share * (np.abs(ours) + np.abs(theirs)))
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
    are known. A gamma distribution of those gives the
    tail.
    """
    i, j = pairs.statistics.layout.pairs
    starts = pairs.statistics.layout.index_offsets[:-1]
    mean, variance = np.zeros((2, len(i)))
    for by_pair_index in pairs.margins[
        0
    ]:  # one class at a time, which bounds the memory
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
    for chunk, cells in pairs.chunks():
        wanted = chunk.both(statistics.usable)
        if positions is not None:
            wanted &= chunk.pairs == layout.pair_of(*np.sort(positions))
        if not wanted.any():
            continue
        strength = np.abs(pairs.measure(cells)[0][:, wanted]).T.ravel().round(9)
        found = (chunk.run.start + np.flatnonzero(wanted))[:, None] * len(classes)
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
