"""Which features get terms of their own, and which are joined."""

import math
from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from ..._measures import entropy_terms
from ..._typing import Array
from ._grid import Grid
from ._levels import Levels
from ._residual import Residuals
from ._rows import Rows, thinned

#: The most triples that are screened: all of them, for up to 32 features.
MAX_TRIPLES = 5000
#: The fewest rows that a candidate is screened on.
LEAST_ROWS = 1000
#: The z-score to pass is LEAST_Z + Z_PER_NAT ln(candidates), when the labels are noise.
LEAST_Z, Z_PER_NAT = 1.5, 0.5
#: One in this many candidates is screened again in the next round.
SURVIVAL = 5


def best(scores: Array, most: int) -> Array:
    """Return the positions of the highest scores. Near ties go to the earlier."""
    return np.argsort(-scores.astype(np.float32), kind="stable")[:most]


def subsets(features: Array, order: int) -> Array:
    """Return every subset of that many features, each in rising order."""
    rising = np.ones((len(features),) * order, bool)
    for low, high in pairwise(np.indices(rising.shape, sparse=True)):
        rising &= low < high
    return np.sort(features)[np.argwhere(rising)]


def leading_features(levels: Levels, shares: Array, among: Array, most: int) -> Array:
    """Return the features that clearly inform on the class, then the most varied.

    To choose by information that chance explains would leak the labels.
    """
    information = levels.information(shares)[among]
    freedom = np.maximum(levels.sizes[among] - 1, 1) * (len(shares) - 1)
    distinct, index = np.unique(freedom, return_inverse=True)
    chance = (chdtri(distinct, 1 / len(among)) - distinct)[index] / 2
    entropy = levels.by_feature(entropy_terms(levels.totals / levels.totals.max()))
    merit = np.where(information > chance, information, -1 / (1 + entropy[among]))
    return np.sort(among[best(merit, most)])


def dependent_pairs(grid: Grid, features: Array, rows: Rows, most: int) -> Array:
    """Return the ``most`` pairs of highest chi-square, which is blind to the labels."""
    features = np.sort(features)
    pairs = subsets(np.arange(len(features)), 2)
    if len(pairs) > most:
        drawn, chances = thinned(rows.weights, 2000, 0)
        roots = np.sqrt(rows.weights[drawn] / chances)
        codes, sizes = grid.codes[features][:, drawn], grid.merged.sizes[features]
        starts = np.cumsum(sizes) - sizes
        one_hot = np.zeros((sizes.sum() + 1, len(drawn)))
        one_hot[np.where(codes < 0, -1, codes + starts[:, None]), range(len(drawn))] = (
            roots
        )
        observed = one_hot[:-1] @ one_hot[:-1].T
        expected = np.outer(observed.diagonal(), observed.diagonal()) / (roots @ roots)
        excess = (observed - expected) ** 2 / (expected + 1)
        chi_square = np.add.reduceat(np.add.reduceat(excess, starts), starts, axis=1)
        pairs = pairs[best(chi_square[tuple(pairs.T)], most)]
    return features[pairs]


def candidate_triples(ranked: Array, pairs: Array) -> Array:
    """Return all triples of the ``ranked`` features, or the likelier of too many.

    Those are the triples of the first features, and the first of the ``pairs`` each
    with any third.
    """
    if math.comb(len(ranked), 3) <= MAX_TRIPLES:
        return subsets(ranked, 3)
    first = subsets(ranked[: int(math.cbrt(2 * MAX_TRIPLES))], 3)
    pairs = pairs[: (MAX_TRIPLES - len(first)) // len(ranked)]
    grown = np.column_stack([pairs.repeat(len(ranked), 0), np.tile(ranked, len(pairs))])
    triples = np.vstack([first, np.sort(grown)])
    triples = triples[(np.diff(triples) > 0).all(axis=1)]
    keys = np.ravel_multi_index(tuple(triples.T), (ranked.max() + 1,) * 3)
    return triples[np.unique(keys, return_index=True)[1]]


class Search:
    """The candidates of one order, which are screened on each round's residuals.

    Candidates that the labels helped to pick must pass as if all ``n_possible`` had
    been screened.
    """

    def __init__(self, grid: Grid, terms: Array, n_possible: int = 0) -> None:
        self.grid, self._terms = grid, terms
        #: The candidates of the last screening, the best first.
        self.ranking = terms
        # A single's many cuts were chosen on the labels, as if from more candidates.
        self._surprise = math.log(1 + max(len(terms), n_possible)) + 2 * (
            terms.shape[1] == 1
        )

    def take(self, residuals: Residuals, most: int, noise: float, visits: int) -> Array:
        """Return the best terms that pass. ``noise`` is the share of loss left.

        The first screening costs as much as ``visits`` terms on all rows.
        """
        terms = self._terms
        if not len(terms) or not most:
            return terms[:0]
        n_rows = max(LEAST_ROWS, visits * len(residuals.rows) / len(terms))
        scores = residuals.scores(self.grid, terms, n_rows)
        order = best(scores, len(terms))
        if n_rows < len(residuals.rows):
            top = order[: 4 * most]
            scores[top] = residuals.scores(self.grid, terms[top], np.inf)
            order[: len(top)] = top[best(scores[top], len(top))]
        least = LEAST_Z + Z_PER_NAT * self._surprise * noise
        n_taken = int((scores[order[:most]] > least).sum())
        n_kept = max(len(terms) // SURVIVAL, 10 * most) if n_taken else 0
        self.ranking = terms[order]
        self._terms = self.ranking[n_taken:n_kept]
        return self.ranking[:n_taken]
