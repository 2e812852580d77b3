"""The end of step 6 of a fit: drop the features that add nothing out of sample.

The stack's ridge pulls every table's weight toward a common mean. That helps weak
features, but it also gives a row number a small term, which then shows up as a reason.
So a feature keeps its terms only if the rows show that it tells something. It may do so
alone, or beside the other features, or through an interaction.
"""

import numpy as np
from scipy import special

from ..._columns._bins import KEY
from ..._utils._arrays import sums_by
from ..._utils._typing import Floats, Ints
from ._binning import CoarseBinning
from ._counting import TrainingData
from ._learners._multinomial import find_words
from ._pruning import PrunedModel
from ._residuals import FittedRows

#: This is added to a bin's variance, so that a bin of a few rows cannot pass the test.
_PSEUDO_COUNT = 0.25
#: In log-odds.
_LARGE_EFFECT = 1.0


def without_useless(
    model: PrunedModel, fitted: FittedRows, data: TrainingData
) -> PrunedModel:
    """Return the model without any term of the features that show nothing."""
    if not len(fitted.selection.features):  # The table is all text.
        return model
    dropped = _useless(model, fitted, data)
    is_dropped, gone = data.levels.mask(dropped), set(dropped.tolist())
    effects, totals = model.main_effects, data.levels.totals * is_dropped
    return model._replace(
        intercept=model.intercept + totals @ effects / data.class_counts.sum(),
        main_effects=effects * ~is_dropped[:, None],
        interactions=[t for t in model.interactions if gone.isdisjoint(t.features)],
        weights=model.weights | {(j,): 0.0 for j in gone},
    )


def _useless(model: PrunedModel, fitted: FittedRows, data: TrainingData) -> Ints:
    """Return the encoder's positions of the features to drop."""
    tuning, encoder = data.tuning, data.training.encoder
    selected = fitted.selection.features
    binning = fitted.rows.equal_frequency_binning(tuning.ranking_bins.bins)
    beside = _p_values(binning, *_residuals_without(model, fitted))
    alone = _p_values(binning, *_residuals_of_prior(fitted, data.class_counts))
    own, joined = (sizes[selected] for sizes in _sizes(model, fitted))
    joined_beyond = joined - tuning.pruning_share * fitted.loss

    # A date or a key is mostly noise, so it must show more, and beside the others.
    is_key = np.isin(selected, encoder.bins.positions[encoder.bins.roles >= KEY])
    # But `_residuals_without` is a linear step, which a large effect is too far for.
    effects, levels = np.ptp(model.main_effects, axis=1), data.levels
    is_large = levels.by_feature(1.0 * (effects > _LARGE_EFFECT))[selected] > 0
    beside = np.where(is_large, np.minimum(alone, beside), beside)
    is_useless = np.where(
        is_key,
        (beside > tuning.key_test.level) & (joined_beyond < tuning.key_test.nats),
        (np.minimum(alone, beside) > tuning.feature_test.level)
        & (joined_beyond < tuning.feature_test.nats),
    )
    # Each word of a text says too little to pass a test, and all together say much.
    is_useless &= ~np.isin(
        selected, [*encoder.texts, *find_words(encoder, data.levels)]
    )

    # A small table cannot tell weak features from useless ones, so few may go there.
    costs = ((own + joined) * ~is_key)[is_useless].astype(np.float32)
    budget = tuning.dropping_share * max(fitted.loss - tuning.undroppable_loss, 0)
    order = np.argsort(costs, kind="stable")
    return np.sort(selected[is_useless][order[costs[order].cumsum() <= budget]])


def _residuals_without(model: PrunedModel, fitted: FittedRows) -> tuple[Floats, Floats]:
    """Return each level's residuals as they would be without its main effect.

    Both the residuals and their variances are (selected levels, m), with m as in
    `FittedRows.residuals`. Taking a small effect away adds it, times the variance.
    """
    levels, m = fitted.selection.encoder_levels, fitted.residuals.shape[1]
    by_row = np.hstack([fitted.residuals, fitted.variances])
    sums = fitted.level_sums(by_row * fitted.rows.population_weights[:, None])[levels]
    effects = model.main_effects[levels]
    n_classes = effects.shape[1]
    # This is each class's score less the mean of the others' scores.
    odds = (effects - effects.mean(axis=1, keepdims=True)) * n_classes / (n_classes - 1)
    return sums[:, :m] + sums[:, m:] * odds[:, -m:], sums[:, m:]


def _residuals_of_prior(
    fitted: FittedRows, class_counts: Floats
) -> tuple[Floats, Floats]:
    """Return the same two arrays for a model that has no features."""
    counts, m = fitted.selection.levels.counts, fitted.residuals.shape[1]
    shares = class_counts / class_counts.sum()
    expected = counts.sum(axis=1, keepdims=True) * shares
    return (counts - expected)[:, -m:], (expected * (1 - shares))[:, -m:]


def _p_values(binning: CoarseBinning, residuals: Floats, variances: Floats) -> Floats:
    """Return, by selected feature, the p-value of its (levels, m) residuals.

    It is the lesser of two score tests: that the coarse bins differ, and that the
    residuals rise or fall along them.
    """
    bins, m = binning.merged, residuals.shape[1]
    bin_of = binning.coarse_bin_of + bins.offsets[binning.selection.levels.feature_of]
    residuals, variances = (
        sums_by(bin_of, array.T, bins.offsets[-1]) for array in (residuals, variances)
    )

    def by_feature(values: Floats) -> Floats:
        return sums_by(bins.feature_of, values, len(bins.sizes))

    totals = by_feature(variances)[:, bins.feature_of] + 1e-12

    def mean(sums: Floats) -> Floats:
        return by_feature(sums)[:, bins.feature_of] / totals

    residuals = residuals - variances * mean(residuals)
    ranks = (bins.position * bins.is_bin).astype(float)
    ranks = ranks - mean(variances * ranks)
    padded = variances + _PSEUDO_COUNT
    differ = by_feature(residuals**2 / padded)
    freedom = by_feature(variances / padded * (1 - variances / totals))
    trend = by_feature(residuals * ranks) ** 2
    trend /= by_feature(variances * ranks**2) + _PSEUDO_COUNT
    # The residuals of more than two classes add up to 0, so one class says nothing new.
    free = max(m - 1, 1) / m
    return np.minimum(
        special.chdtrc(
            np.maximum(free * freedom.sum(axis=0), 0.5), free * differ.sum(axis=0)
        ),
        special.chdtrc(free * m, free * trend.sum(axis=0)),
    )


def _sizes(model: PrunedModel, fitted: FittedRows) -> tuple[Floats, Floats]:
    """Return the nats of each feature's main effect, and of its largest interaction.

    A term's size is what the training loss would rise by without it, if it were exact.
    """
    levels, curvature = fitted.selection.all_levels, fitted.curvature[:, None]

    def centred(values: Floats) -> Floats:
        return values - values.mean(axis=-1, keepdims=True)

    by_level, values = fitted.level_sums(curvature)[:, 0], centred(model.main_effects)
    sums = sums_by(levels.feature_of, values.T * by_level, len(levels.sizes))
    means = (sums / np.maximum(levels.by_feature(by_level), 1e-300)).T
    own = levels.by_feature(
        by_level * np.square(values - means[levels.feature_of]).sum(1)
    )
    joined, terms = np.zeros(len(own)), model.interactions
    for term, by_cell in zip(terms, fitted.cell_sums(terms, curvature), strict=True):
        size = (by_cell * centred(term.values) ** 2).sum()
        np.maximum.at(joined, list(term.features), size)
    return own / 2, joined / 2
