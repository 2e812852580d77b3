"""Whole columns joined in disjoint pairs, for a naive model downstream."""

import numpy as np

from .._encoding._encoder import Encoder
from .._measures import single_probability
from .._models._evidence import Evidence
from .._models._kernels import log_softmax
from .._typing import Array, Table
from ._sample import Rows
from ._survey import Survey


def choose_merges(
    evidence: Evidence, pairs: Table, order: Array, survey: Survey, sample: Rows
) -> Array:
    """Return the (n, 2) features to join.

    Significant pairs are tried by falling gain. One is kept if its product column
    lowers the leave-one-out log loss of naive Bayes with the pairs kept so far.
    """
    layout, y, weights = evidence.layout, sample.target.labels(), sample.weight()
    removed = np.minimum(sample.target.weight(), 1)

    def fit_of(scores: Array) -> float:
        return float(np.dot(weights, log_softmax(scores)[np.arange(len(y)), y]))

    scores, merges = survey.scores["NaiveBayes"], []
    best = fit_of(scores)
    free = np.ones(len(layout.features), dtype=bool)
    free[layout.position_of[layout.level_of < 0]] = False
    for pair in order[(pairs["gain"] > 0) & (pairs["q_value"] < 0.05)]:
        i, j = layout.pairs[0][pair], layout.pairs[1][pair]
        if not (free[i] and free[j]):
            continue
        a, b = survey.slots[:, i], survey.slots[:, j]
        rows = np.flatnonzero((a >= 0) & (b >= 0))
        cells = evidence.cells(a[rows], b[rows])
        for counts in cells[:4]:
            counts[y[rows], np.arange(len(rows))] -= removed[rows]
        sizes = np.count_nonzero(_joint_counts(evidence, i, j)), cells.k_a, cells.k_b
        joint, first, second = (
            single_probability(cells.n_c, np.maximum(n, 0), k, evidence.alpha, 1)
            for n, k in zip((cells.n_ab, cells.n_a, cells.n_b), sizes, strict=True)
        )
        joined = scores.copy()
        joined[rows] += np.log(joint / (first * second)).T
        if (fit := fit_of(joined)) > best + 1e-9 * abs(best):
            scores, best, free[[i, j]] = joined, fit, False
            merges.append(layout.features[[i, j]])
    return np.array(merges, dtype=int).reshape(-1, 2)


def _joint_counts(evidence: Evidence, i: int, j: int) -> Array:
    """Return the table of positions ``i < j``, over all classes."""
    layout = evidence.layout
    a, b = (np.arange(*layout.slot_offsets[p : p + 2]) for p in (i, j))
    return evidence.cell_counts[:, layout.row_start[a, None] + b].sum(axis=0)


class Merger:
    """Maps levels to codes that training has seen, joining the ``merges``."""

    def __init__(self, evidence: Evidence, encoder: Encoder, merges: Array) -> None:
        self.merges, offsets = merges, encoder.offsets
        self.kept = np.setdiff1d(np.arange(len(offsets) - 1), merges[:, 1])
        totals, feature_of = evidence.totals[:-1], encoder.feature_of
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
                evidence, *np.searchsorted(evidence.layout.features, pair)
            )
            rows, columns = (seen[offsets[j] : offsets[j + 1]] for j in pair)
            self.products.append(_product_codes(counts[rows][:, columns].round(9)))

    def __call__(self, levels: Array) -> Array:
        codes = self.codes[levels]
        merged = np.where(codes < 0, self.commonest, codes)
        for (i, j), product in zip(self.merges, self.products, strict=True):
            merged[:, i] = product[codes[:, i], codes[:, j]]
        return merged[:, self.kept]

    def names(self, names: Array) -> Array:
        joined = names.copy()
        for i, j in self.merges:
            joined[i] = f"{names[i]} & {names[j]}"
        return joined[self.kept]


def _product_codes(counts: Array) -> Array:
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
