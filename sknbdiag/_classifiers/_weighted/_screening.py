"""Screening: which of the many possible pairs and triples are worth a table.

`_stacking` takes the pairs that are most dependent, since naive Bayes fails only where
features are dependent. `_boosting` takes the candidates in whose cells the residuals
agree. Both rank their candidates on a sample of the rows, because there are thousands.
"""

import math
from itertools import pairwise

import numpy as np

from ..._utils._importance_sampling import draw_by_importance
from ..._utils._measures import best, excess_information
from ..._utils._typing import Floats, Floats32, Ints
from ._binning import CoarseBinning
from ._residuals import FittedRows
from ._training_rows import TrainingRows
from ._tuning import Tuning

#: The rows on which pairs are ranked by dependence. Strong dependence shows on few.
_RANKING_ROWS = 2000
#: The most triples that are screened, which is all of them for up to 32 features.
_MOST_TRIPLES = 5000
#: No candidate is screened on fewer rows, or a real one would be missed too often.
_LEAST_SCREENING_ROWS = 1000


def interaction_features(rows: TrainingRows, tuning: Tuning) -> Ints:
    """Return the features that can be in interactions, the most informative first."""
    alone = rows.supervised_binning(*tuning.ranking_bins).merged
    ranked = best(excess_information(alone.counts, alone.offsets), len(alone.sizes))
    # An identifier's categories are all equally rare, so they share one coarse bin.
    coarse = rows.supervised_binning(*tuning.rounds[0].interaction_bins).merged
    return ranked[coarse.sizes[ranked] > 1]


def subsets(features: Ints, order: int) -> Ints:
    """Return all subsets of that many features, as rising (subsets, order)."""
    rising = np.ones((len(features),) * order, bool)
    for low, high in pairwise(np.indices(rising.shape, sparse=True)):
        rising &= low < high
    return np.sort(features)[np.argwhere(rising)]


def dependent_pairs(
    binning: CoarseBinning, pairs: Ints, rows: TrainingRows, most: int
) -> Ints:
    """Return the ``most`` of the (pairs, 2) features that have the highest chi-square.

    The statistic ignores the labels, so this choice cannot leak them into the stack.
    """
    features = np.unique(pairs)
    pairs = np.searchsorted(features, pairs)
    if len(pairs) > most:
        drawn, chances = draw_by_importance(rows.weights, _RANKING_ROWS)
        roots = np.sqrt(rows.weights[drawn] / chances)
        coarse_bins = binning.coarse_bins[features][:, drawn]
        sizes = binning.merged.sizes[features]
        starts = np.cumsum(sizes) - sizes
        one_hot = np.zeros((sizes.sum() + 1, len(drawn)))
        cells = np.where(coarse_bins < 0, -1, coarse_bins + starts[:, None])
        one_hot[cells, range(len(drawn))] = roots
        # One matrix product counts every pair's table at once.
        observed = one_hot[:-1] @ one_hot[:-1].T
        expected = np.outer(observed.diagonal(), observed.diagonal()) / (roots @ roots)
        excess = (observed - expected) ** 2 / (expected + 1)
        chi_square = np.add.reduceat(np.add.reduceat(excess, starts), starts, axis=1)
        pairs = pairs[best(chi_square[tuple(pairs.T)], most)]
    return features[pairs]


def candidate_triples(ranked: Ints, pairs: Ints) -> Ints:
    """Return the (triples, 3) features to screen, given features and pairs best first.

    If there are too many triples to screen all, these are the triples of the best
    features, and the best ``pairs`` each with every third feature.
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
    """Ranks candidates by how well one fit's residuals agree within their cells.

    ``n_weights`` is the size of the stack, which sets how much time a ranking may take.
    """

    def __init__(self, fitted: FittedRows, n_weights: int) -> None:
        self.fitted, self.n_weights = fitted, n_weights
        self.all_rows = self._sample_by_error(np.inf)

    def rank(
        self, candidates: Ints, binning: CoarseBinning, most: int
    ) -> tuple[Ints, Floats]:
        """Sort the (candidates, order) features, and give the leaders' z-scores."""
        if not len(candidates) or not most:
            return candidates, np.zeros(0)

        def z_scores(some: Ints, drawn: Ints, values: Floats32) -> Floats:
            coarse_bins = binning.coarse_bins
            if len(drawn) < coarse_bins.shape[1]:
                coarse_bins = coarse_bins.take(drawn, axis=1)
            return binning.layout(some).z_scores(coarse_bins, values)

        # The first ranking may cost about one pass of the solver over its matrix.
        n_rows = len(self.fitted.rows)
        size = max(_LEAST_SCREENING_ROWS, self.n_weights * n_rows / len(candidates))
        is_sampled = size < n_rows
        sample = self._sample_by_error(size) if is_sampled else self.all_rows
        scores = z_scores(candidates, *sample)
        order = best(scores, len(candidates))
        if is_sampled:  # The leaders are scored again, on all the rows.
            top = order[: 4 * most]
            scores[top] = z_scores(candidates[top], *self.all_rows)
            order[: len(top)] = top[best(scores[top], len(top))]
        return candidates[order], scores[order[:most]]

    def _sample_by_error(self, size: float) -> tuple[Ints, Floats32]:
        """Draw about ``size`` rows, favouring those that the stack gets wrong.

        Return their positions, and their ``values`` for `TableLayout.z_scores`.
        """
        fitted, rows = self.fitted, self.fitted.rows
        importance = rows.population_weights * fitted.error_probability
        drawn, chances = draw_by_importance(importance, size, 0.01)
        weights = rows.population_weights[drawn] / chances
        # A row that was sure to be drawn counts as all the observations that it holds.
        # A row that was drawn by chance counts as one, however large its weight.
        per_observation = np.where(
            chances < 1,
            weights,
            rows.observation_weights[drawn] * rows.sampling_weights[drawn],
        )
        residuals, variances = (
            v.take(drawn, axis=0).T for v in (fitted.residuals, fitted.variances)
        )
        values = np.zeros((*residuals.shape, 4), np.float32)
        values[..., 0] = residuals * weights
        values[..., 1] = residuals**2 * (weights * per_observation)
        values[..., 2] = variances * (weights * per_observation)
        return drawn, values
