"""Which features get terms of their own, and which are joined."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base._typing import Floats, Ints
from .._numerics import _measures
from .._numerics._measures import best as best
from .._numerics._solver import Solution
from .._numerics._thinning import draw_by_importance
from ._codes import LevelCounts, Resolution
from ._estimates import Residuals
from ._training_rows import TrainingRows
from ._tuning import Tuning


def subsets(features: Ints, order: int) -> Ints:
    """Return all subsets of that many features, as rising (subsets, order)."""
    rising = np.ones((len(features),) * order, bool)
    for low, high in pairwise(np.indices(rising.shape, sparse=True)):
        rising &= low < high
    return np.sort(features)[np.argwhere(rising)]


def leading_features(
    levels: LevelCounts, shares: Floats, among: Ints, most: int
) -> Ints:
    """Return the features that clearly inform on the class, then the most varied.

    To choose by information that chance explains would leak the labels.
    """
    return _measures.leading_features(levels.counts, levels.offsets, among, most)


def dependent_pairs(
    resolution: Resolution, pairs: Ints, rows: TrainingRows, tuning: Tuning
) -> Ints:
    """Return those (pairs, 2) features of highest chi-square, which ignores labels."""
    features, most = np.unique(pairs), tuning.most_pairs
    pairs = np.searchsorted(features, pairs)
    if len(pairs) > most:
        drawn, chances = draw_by_importance(rows.weights, tuning.pair_ranking_rows)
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


def candidate_triples(ranked: Ints, pairs: Ints, most: int) -> Ints:
    """Return all triples of the ``ranked`` features, or the likelier of too many.

    Those are the triples of the first features, and the first of the ``pairs`` each
    with any third.
    """
    if math.comb(len(ranked), 3) <= most:
        return subsets(ranked, 3)
    first = subsets(ranked[: int(math.cbrt(2 * most))], 3)
    pairs = pairs[: (most - len(first)) // len(ranked)]
    grown = np.column_stack([pairs.repeat(len(ranked), 0), np.tile(ranked, len(pairs))])
    triples = np.vstack([first, np.sort(grown)])
    triples = triples[(np.diff(triples) > 0).all(axis=1)]
    keys = np.ravel_multi_index(tuple(triples.T), (ranked.max() + 1,) * 3)
    return triples[np.unique(keys, return_index=True)[1]]


class Search(NamedTuple):
    """The (terms, order) ``candidates`` that are still to be screened.

    ``nats`` is the log of how many there were to choose from, which raises the bar.
    """

    candidates: Ints
    nats: float


def screen(
    search: Search,
    resolution: Resolution,
    residuals: Residuals,
    solution: Solution,
    most: int,
    tuning: Tuning,
) -> tuple[Ints, int, Search]:
    """Rank the candidates, the best first, by how alike their cells' residuals are.

    Return the ranking, how many of its first pass, and the search for the next round.
    """
    terms, n_rows = search.candidates, len(residuals.rows)
    if not len(terms) or not most:
        return terms, 0, search
    # The first screening costs about one pass of the solver over its terms.
    size = max(tuning.least_screening_rows, len(solution.weights) * n_rows / len(terms))
    scores = z_scores(resolution, terms, residuals, size)
    order = best(scores, len(terms))
    if size < n_rows:  # look again at the leaders, on all the rows
        top = order[: 4 * most]
        scores[top] = z_scores(resolution, terms[top], residuals, np.inf)
        order[: len(top)] = top[best(scores[top], len(top))]
    least = tuning.least_z + tuning.z_per_nat * search.nats * solution.noise
    n_taken = int((scores[order[:most]] > least).sum())
    # A term that was taken stays a candidate, since the next round sees it otherwise.
    n_kept = max(len(terms) // tuning.rescreened_one_in, 10 * most)
    ranking = terms[order]
    return ranking, n_taken, search._replace(candidates=ranking[:n_kept])


def z_scores(
    resolution: Resolution, terms: Ints, residuals: Residuals, size: float
) -> Floats:
    """Return each term's z-score, from about ``size`` of the hardest rows."""
    rows = residuals.rows
    importance = rows.expanded_weights * residuals.wrong
    drawn, chances = draw_by_importance(importance, size, 0.01)
    errors, weights = residuals.errors[drawn], rows.expanded_weights[drawn] / chances
    values = (
        np.hstack([errors, errors**2, residuals.variances[drawn]]) * weights[:, None]
    )
    # A row that was sure to be drawn is as many observations as it holds; another, one.
    one_row = np.where(chances < 1, weights, rows.unit[drawn] * rows.expansion[drawn])
    values[:, errors.shape[1] :] *= one_row[:, None]
    codes = resolution.codes.take(drawn, axis=1)
    return resolution.layout(terms).z_scores(codes, values)
