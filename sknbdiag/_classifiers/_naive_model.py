"""Naive Bayes's tables, from which every count-based classifier starts.

`naive_model` turns counts into a fitted model. `TAN` then adds interactions to it, and
the other classifiers add a subclass of `PairDependencies`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._additive._model import AdditiveModel, Dependencies, training_reference
from .._additive._recent import with_recent_effects
from .._additive._terms import MainEffects, normal_margins
from .._utils._measures import SHRINK, pair_ratio, smoothed
from .._utils._typing import Floats
from ._multinomial import multinomial_term
from ._pair_statistics import PairStatistics
from ._statistics import CountStatistics
from ._thin_bins import shrunken

#: Gives P(a|c) from N_c, N_ca, the feature's k levels and α, which all broadcast.
Likelihood = Callable[[Floats, Floats, Floats, Floats], Floats]


def laplace_likelihood(n_c: Floats, n_a: Floats, k: Floats, alpha: Floats) -> Floats:
    """Return (N_ca + α) / (N_c + α k)."""
    return smoothed(n_a, n_c, alpha, alpha * k)


def naive_model(
    statistics: CountStatistics,
    likelihood: Likelihood = laplace_likelihood,
    may_shrink: bool = True,
) -> AdditiveModel:
    """Return the model whose intercept is ln P(c), and whose main effects ln P(a|c).

    The automatic smoothing includes that of `_thin_bins`, if it ``may_shrink`` them.
    """
    log_prior = np.log(statistics.prior.probabilities(statistics.counts.classes))
    key = likelihood, may_shrink, *statistics.smoothing[:2]
    if key not in statistics.naive_models:
        statistics.naive_models[key] = _naive_model(statistics, likelihood, may_shrink)
    return replace(statistics.naive_models[key], intercept=log_prior)


def _naive_model(
    statistics: CountStatistics, likelihood: Likelihood, may_shrink: bool
) -> AdditiveModel:
    """Return `naive_model` without its prior, in which a fold's models may differ."""
    encoder, counts = statistics.encoder, statistics.counts
    parameters = statistics.parameters
    total = float(counts.classes.sum())
    reference = training_reference(
        encoder,
        counts.classes,
        total,
        counts.marginals.T,
        parameters.min_frequency,
        parameters.missing,
    )
    model = AdditiveModel(
        encoder,
        statistics.classes,
        np.zeros(statistics.n_classes),
        _main_effects(statistics, likelihood, may_shrink),
        reference,
        texts={j: multinomial_term(statistics, j) for j in counts.tokens},
    )
    return with_recent_effects(model)


def _main_effects(
    statistics: CountStatistics, likelihood: Likelihood, may_shrink: bool
) -> MainEffects:
    n_a, offsets = statistics.counts.marginals, statistics.counts.offsets
    by_feature = *statistics.smoothing.among(statistics.observed), statistics.k
    n_c, alpha, k = (v.take(statistics.feature_of, axis=-1) for v in by_feature)
    # Each level reads the entry of its source. An unknown one reads the last, of zeros.
    values, variances = np.zeros((2, n_a.shape[1] + 1, statistics.n_classes))
    values[:-1] = np.log(likelihood(n_c, n_a, k, alpha)).T
    if may_shrink and statistics.smoothing.shared:
        values = shrunken(values, statistics.encoder, statistics.rows, statistics.flat)
    # This is the variance of a binomial share's logarithm, by the delta method.
    variances[:-1] = (1 / (n_a + alpha) - 1 / (n_c + alpha * k)).T
    return MainEffects(
        values.take(statistics.source, axis=0),
        is_scored=statistics.source >= 0,
        coarse_bins=np.arange(offsets[-1]) - offsets[statistics.feature_of],
        margins=normal_margins(variances.take(statistics.source[:-1], axis=0)),
        weights=np.ones(len(statistics.k)),
    )


class PairDependencies(Dependencies):
    """Dependencies that are read from the pair counts in ``statistics``.

    A subclass builds its tables in ``__init__``. It may read ``pairs`` there, but must
    not keep it, since it is several times the size of the counts.
    """

    def __init__(self, statistics: CountStatistics, pairs: PairStatistics) -> None:
        self.statistics = statistics

    @property
    def width(self) -> int:
        return len(self.statistics.layout.features)

    def importances(self) -> dict[tuple[int, ...], float]:
        """Return, for each feature, the pair whose δ_s moves the scores most.

        Which pairs enter a score, and how, depends on the row. These stand for them.
        """
        statistics, layout = self.statistics, self.statistics.layout
        moves = np.zeros(len(layout.pairs[0]))
        pairs = PairStatistics(statistics)
        for chunk in pairs.chunks(pairs.filled):
            cells = pairs.counts(chunk)
            n_c, alpha = statistics.smoothing.among(cells.n_c)
            pull = statistics.smoothing.units_of(n_c)
            errors = np.log(pair_ratio(n_c, *cells[1:], alpha, SHRINK, pull))
            chunk.add_to(moves, np.ptp(errors, axis=0) * cells.n_ab.sum(axis=0))
        square = np.zeros((len(layout.features),) * 2)
        square[layout.pairs] = moves / statistics.counts.classes.sum()
        return {
            tuple(sorted(layout.features[[i, row.argmax()]].tolist())): float(row.max())
            for i, row in enumerate(square + square.T)
            if row.any()
        }
