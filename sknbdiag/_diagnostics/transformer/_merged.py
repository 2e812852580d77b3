"""The columns of ``output="merged"``: features joined in pairs, for a naive model.

`choose_merges` picks disjoint pairs at the end of a fit, from ``pairs_``. `Merger` then
gives each pair one column, with a code for every combination of its two values.
"""

from typing import Any

import numpy as np
from scipy import special

from ..._classifiers._pair_statistics import PairStatistics
from ..._classifiers._statistics import CountStatistics
from ..._columns._blocks import assemble_codes
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._counts._groups import agreement
from ..._counts._sampling import Sample
from ..._utils._measures import LAPLACE, single_probability
from ..._utils._softmax import log_softmax
from ..._utils._typing import Floats, Ints, Strings, Table

#: The most chance that labels of pure noise have any pair merged.
_LEVEL = 0.01


def choose_merges(
    pairs: PairStatistics,
    table: Table,
    order: Ints,
    scores: Floats,
    pair_indices: Ints,
    sample: Sample,
    removed: Floats,
    clusters: Ints | None,
) -> Ints:
    """Return the (n, 2) features to join, given the results of `pairs_table`.

    Dependent pairs are tried by falling gain. One is kept if its product column tells
    the class beyond chance, and lowers the leave-one-out log loss of naive Bayes with
    the pairs kept so far. Dependence and gain alone would not do: among columns that
    are correlated, they pick the products that happen to fit the labels.

    ``scores`` and ``pair_indices`` are as `leave_one_out` returns them. ``clusters`` is
    (rows,), and equal for rows that are not independent.
    """
    statistics, layout = pairs.statistics, pairs.statistics.layout
    y, weights = sample.target.labels(), sample.population_weights()

    def fit_of(scores: Floats) -> float:
        return float(np.dot(weights, log_softmax(scores)[np.arange(len(y)), y]))

    best, merges = fit_of(scores), []
    observations = sample.target.weight() / removed
    least_evidence = np.log(max(len(order), 1) / _LEVEL)  # Bonferroni's bound
    free = np.ones(len(layout.features), dtype=bool)
    # A feature whose rare levels share a pair index has no table to make a product
    # from.
    free[layout.position_of[layout.level_of < 0]] = False
    for pair in order[(table["gain"] > 0) & (table["q_value"] < 0.05)]:
        i, j = layout.pairs[0][pair], layout.pairs[1][pair]
        if not (free[i] and free[j]):
            continue
        a, b = pair_indices[:, i], pair_indices[:, j]
        rows = np.flatnonzero((a >= 0) & (b >= 0))
        product = np.unique(layout.row_start[a[rows]] + b[rows], return_inverse=True)[1]
        worth = observations[rows]
        if clusters is not None:
            worth = worth / _design_effect(product, y[rows], worth, clusters[rows])
        if _log_bayes_factor(product, y[rows], worth) < least_evidence:
            continue
        cells = pairs.cells(a[rows], b[rows])
        for counts in cells[:4]:
            counts[y[rows], np.arange(len(rows))] -= removed[rows]
        sizes = np.count_nonzero(_joint_counts(statistics, i, j)), cells.k_a, cells.k_b
        n_c, alpha = statistics.smoothing.among(cells.n_c)
        joint, first, second = (
            single_probability(n_c, np.maximum(n, 0), k, alpha, LAPLACE)
            for n, k in zip((cells.n_ab, cells.n_a, cells.n_b), sizes, strict=True)
        )
        joined = scores.copy()
        joined[rows] += np.log(joint / (first * second)).T
        if (fit := fit_of(joined)) > best + 1e-9 * abs(best):
            scores, best, free[[i, j]] = joined, fit, False
            merges.append(layout.features[[i, j]])
    return np.array(merges, dtype=int).reshape(-1, 2)


def _log_bayes_factor(values: Ints, y: Ints, weights: Floats) -> float:
    """Return the log Bayes factor for the class depending on a column's values.

    All three are (rows,). Each value's class shares have a Dirichlet prior around the
    overall ones, against those shares themselves. On noise the factor passes t with a
    chance of about 1 / t at most, however sparse the table: it is Markov's inequality.
    """
    if not len(y):
        return 0.0
    y = np.unique(y, return_inverse=True)[1]
    counts = np.zeros((values.max() + 1, y.max() + 1))
    np.add.at(counts, (values, y), weights)
    shares = counts.sum(axis=0) / counts.sum()
    # A weak prior finds strong effects, and a strong one weak effects.
    strengths = 4.0 ** np.arange(5)[:, None]
    prior = (strengths * shares)[:, None]
    by_cell = special.gammaln(prior + counts) - special.gammaln(prior)
    by_value = special.gammaln(strengths + counts.sum(axis=1))
    fits = (by_cell.sum(axis=2) - by_value + special.gammaln(strengths)).sum(axis=1)
    mixed = special.logsumexp(fits) - np.log(len(fits))
    return float(mixed - (counts @ np.log(shares)).sum())


def _design_effect(values: Ints, y: Ints, weights: Floats, clusters: Ints) -> float:
    """Return how many observations of a cluster say as much as one independent one.

    It is Kish's formula, with the likeness of this column's own values: one that is
    constant in each cluster has far fewer observations than the table's mean column.
    """
    if not len(y):
        return 1.0
    likeness = max(agreement(values, clusters), 0) * max(agreement(y, clusters), 0)
    size = np.average(np.bincount(clusters, weights)[clusters], weights=weights)
    return float(1 + max(size - 1, 0) * likeness)


def _joint_counts(statistics: CountStatistics, i: int, j: int) -> Floats:
    """Return the table of positions ``i < j``, over all classes."""
    layout = statistics.layout
    a, b = (np.arange(*layout.index_offsets[p : p + 2]) for p in (i, j))
    return statistics.cell_counts[:, layout.row_start[a, None] + b].sum(axis=0)


class Merger:
    """Maps (rows, features) levels to codes that training has seen, joining ``merges``.

    ``kept`` is the features that stay, a pair's first standing for both. ``commonest``
    is by feature, for unseen values. ``products`` has a table of codes for each pair.
    """

    def __init__(
        self, statistics: CountStatistics, encoder: Encoder, merges: Ints
    ) -> None:
        self.merges, self._encoder, offsets = merges, encoder, encoder.offsets
        self.kept = np.setdiff1d(np.arange(len(offsets) - 1), merges[:, 1])
        totals, feature_of = statistics.totals[:-1], encoder.feature_of
        seen, source = totals > 0, encoder.stand_ins(totals > 0)
        rank = np.concatenate([[0], np.cumsum(seen)])
        codes = rank[:-1] - rank[offsets[feature_of]]
        #: By level, and for -1: its rank among its feature's seen levels, or -1.
        self.codes = np.append(np.where(seen, codes, -1)[source], -1)
        self.commonest = np.zeros(len(offsets) - 1, int)
        filled = np.flatnonzero(np.diff(offsets))
        by_weight = np.lexsort((-totals.round(9), feature_of))
        self.commonest[filled] = codes[by_weight[offsets[filled]]]
        self.products = []
        for pair in merges:
            counts = _joint_counts(
                statistics, *np.searchsorted(statistics.layout.features, pair)
            )
            rows, columns = (seen[offsets[j] : offsets[j + 1]] for j in pair)
            self.products.append(_product_codes(counts[rows][:, columns].round(9)))

    def __call__(self, levels: Ints) -> Ints:
        codes = self.codes[levels]
        merged = np.where(codes < 0, self.commonest, codes)
        for (i, j), product in zip(self.merges, self.products, strict=True):
            merged[:, i] = product[codes[:, i], codes[:, j]]
        return merged[:, self.kept]

    def transform(self, table: Input, n_jobs: int | None) -> Any:
        """Return a table's (rows, outputs) codes, which are sparse if the table is."""
        encode = self._encoder.bind(table)
        zeros = self(self._encoder.zero_levels[None])[0]
        return assemble_codes(table, lambda r: self(encode(r).dense()), zeros, n_jobs)

    def names(self, column_names: Strings) -> Strings:
        """Name the outputs, given the names of the columns of ``X``."""
        names = self._encoder.feature_names(column_names)
        joined = names.copy()
        for i, j in self.merges:
            joined[i] = f"{names[i]} & {names[j]}"
        return joined[self.kept]


def _product_codes(counts: Floats) -> Ints:
    """Number the seen combinations; a last row and column serve unknown values.

    Any other combination gets the commonest one that shares a value with it.
    """
    n_rows, n_columns = counts.shape
    flat, cells = counts.ravel(), np.arange(counts.size).reshape(counts.shape)
    in_row = np.append(cells[np.arange(n_rows), counts.argmax(axis=1)], -1)[:, None]
    in_column = np.append(cells[counts.argmax(axis=0), np.arange(n_columns)], -1)
    weight = np.append(flat, 0)
    nearest = np.where(weight[in_row] >= weight[in_column], in_row, in_column)
    nearest[:-1, :-1] = np.where(counts > 0, cells, nearest[:-1, :-1])
    nearest[weight[nearest] == 0] = flat.argmax()
    return (np.cumsum(flat > 0) - 1)[nearest]
