"""Which features are joined: the most dependent, and those the residuals point to."""

import math
from itertools import pairwise

import numpy as np

from ..._utils._importance_sampling import draw_by_importance
from ..._utils._measures import best
from ..._utils._typing import Floats, Floats32, Ints
from ._codes import Resolution
from ._training_rows import FittedRows, TrainingRows

#: The rows on which pairs are ranked: strong dependence shows on few.
_RANKING_ROWS = 2000
#: The most triples that are screened, which is all of them for up to 32 features.
_MOST_TRIPLES = 5000
#: No candidate is screened on fewer rows, or a real one would be missed too often.
_LEAST_SCREENING_ROWS = 1000


def subsets(features: Ints, order: int) -> Ints:
    """Return all subsets of that many features, as rising (subsets, order)."""
    rising = np.ones((len(features),) * order, bool)
    for low, high in pairwise(np.indices(rising.shape, sparse=True)):
        rising &= low < high
    return np.sort(features)[np.argwhere(rising)]


def dependent_pairs(
    resolution: Resolution, pairs: Ints, rows: TrainingRows, most: int
) -> Ints:
    """Return those (pairs, 2) features of highest chi-square, which ignores labels."""
    features = np.unique(pairs)
    pairs = np.searchsorted(features, pairs)
    if len(pairs) > most:
        drawn, chances = draw_by_importance(rows.weights, _RANKING_ROWS)
        roots = np.sqrt(rows.weights[drawn] / chances)
        codes = resolution.codes[features][:, drawn]
        sizes = resolution.merged.sizes[features]
        starts = np.cumsum(sizes) - sizes
        one_hot = np.zeros((sizes.sum() + 1, len(drawn)))
        lines = np.where(codes < 0, -1, codes + starts[:, None])
        one_hot[lines, range(len(drawn))] = roots
        # One matrix product counts every pair's table at once.
        observed = one_hot[:-1] @ one_hot[:-1].T
        expected = np.outer(observed.diagonal(), observed.diagonal()) / (roots @ roots)
        excess = (observed - expected) ** 2 / (expected + 1)
        chi_square = np.add.reduceat(np.add.reduceat(excess, starts), starts, axis=1)
        pairs = pairs[best(chi_square[tuple(pairs.T)], most)]
    return features[pairs]


def candidate_triples(ranked: Ints, pairs: Ints) -> Ints:
    """Return all triples of the ``ranked`` features, or the likelier of too many.

    Those are the triples of the first features, and the first of the ``pairs`` each
    with any third.
    """
    if math.comb(len(ranked), 3) <= _MOST_TRIPLES:
        return subsets(ranked, 3)
    # n features have under n³ / 6 triples, so these take a third of the room.
    first = subsets(ranked[: int(math.cbrt(2 * _MOST_TRIPLES))], 3)
    pairs = pairs[: (_MOST_TRIPLES - len(first)) // len(ranked)]
    grown = np.column_stack([pairs.repeat(len(ranked), 0), np.tile(ranked, len(pairs))])
    triples = np.vstack([first, np.sort(grown)])
    triples = triples[(np.diff(triples) > 0).all(axis=1)]
    keys = np.ravel_multi_index(tuple(triples.T), (ranked.max() + 1,) * 3)
    return triples[np.unique(keys, return_index=True)[1]]


class Screening:
    """Ranks terms by how alike the residuals of one fit are within their cells."""

    def __init__(self, fitted: FittedRows, n_weights: int) -> None:
        self.fitted, self.n_weights = fitted, n_weights
        self.all_rows = self._hardest_rows(np.inf)

    def rank(
        self, terms: Ints, resolution: Resolution, most: int
    ) -> tuple[Ints, Floats]:
        """Return (terms, order) features, the best first, and the first z-scores."""
        if not len(terms) or not most:
            return terms, np.zeros(0)

        def z_scores(some: Ints, drawn: Ints, values: Floats32) -> Floats:
            codes = resolution.codes
            if len(drawn) < codes.shape[1]:
                codes = codes.take(drawn, axis=1)
            return resolution.layout(some).z_scores(codes, values)

        # The first look costs about one pass of the solver over its terms.
        n_rows = len(self.fitted.rows)
        size = max(_LEAST_SCREENING_ROWS, self.n_weights * n_rows / len(terms))
        is_sampled = size < n_rows
        scores = z_scores(
            terms, *(self._hardest_rows(size) if is_sampled else self.all_rows)
        )
        order = best(scores, len(terms))
        if is_sampled:  # look again at the leaders, on all the rows
            top = order[: 4 * most]
            scores[top] = z_scores(terms[top], *self.all_rows)
            order[: len(top)] = top[best(scores[top], len(top))]
        return terms[order], scores[order[:most]]

    def _hardest_rows(self, size: float) -> tuple[Ints, Floats32]:
        """Return about so many rows, and their values for `TermLayout.z_scores`."""
        fitted, rows = self.fitted, self.fitted.rows
        importance = rows.population_weights * fitted.wrong
        drawn, chances = draw_by_importance(importance, size, 0.01)
        weights = rows.population_weights[drawn] / chances
        # A row that was sure to be drawn is as many observations as it holds; another,
        # one.
        one_row = np.where(
            chances < 1, weights, rows.unit[drawn] * rows.sampling_weights[drawn]
        )
        errors, variances = (
            v.take(drawn, axis=0).T for v in (fitted.errors, fitted.variances)
        )
        values = np.zeros((*errors.shape, 4), np.float32)
        values[..., 0] = errors * weights
        values[..., 1] = errors**2 * (weights * one_row)
        values[..., 2] = variances * (weights * one_row)
        return drawn, values
