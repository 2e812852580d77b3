"""Which features are joined: the most dependent, and those the residuals point to."""

import math
from itertools import pairwise

import numpy as np

from .._base._typing import Floats, Ints
from .._numerics._measures import best
from .._numerics._thinning import draw_by_importance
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


def screen(
    terms: Ints, resolution: Resolution, fitted: FittedRows, n_weights: int, most: int
) -> tuple[Ints, Floats]:
    """Rank (terms, order) features, the best first, by how alike their residuals are.

    Return the ranking, and the z-scores of its first ``most``.
    """
    if not len(terms) or not most:
        return terms, np.zeros(0)
    # The first screening costs about one pass of the solver over its `n_weights` terms.
    n_rows = len(fitted.rows)
    size = max(_LEAST_SCREENING_ROWS, n_weights * n_rows / len(terms))
    scores = _z_scores(resolution, terms, fitted, size)
    order = best(scores, len(terms))
    if size < n_rows:  # look again at the leaders, on all the rows
        top = order[: 4 * most]
        scores[top] = _z_scores(resolution, terms[top], fitted, np.inf)
        order[: len(top)] = top[best(scores[top], len(top))]
    return terms[order], scores[order[:most]]


def _z_scores(
    resolution: Resolution, terms: Ints, fitted: FittedRows, size: float
) -> Floats:
    """Return each term's z-score, from about ``size`` of the hardest rows."""
    rows = fitted.rows
    importance = rows.expanded_weights * fitted.wrong
    drawn, chances = draw_by_importance(importance, size, 0.01)
    errors, weights = fitted.errors[drawn], rows.expanded_weights[drawn] / chances
    values = np.hstack([errors, errors**2, fitted.variances[drawn]]) * weights[:, None]
    # A row that was sure to be drawn is as many observations as it holds; another, one.
    one_row = np.where(chances < 1, weights, rows.unit[drawn] * rows.expansion[drawn])
    values[:, errors.shape[1] :] *= one_row[:, None]
    codes = resolution.codes.take(drawn, axis=1)
    return resolution.layout(terms).z_scores(codes, values)
