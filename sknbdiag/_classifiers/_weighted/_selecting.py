"""The end of step 6 of a fit: drop the features that add nothing out of sample.

The stack's ridge pulls every table's weight toward a common mean. That helps weak
features, but it also gives a row number a small term, which then shows up as a reason.
So a feature keeps its terms only if the rows show that it tells something. It may do so
alone, or beside the other features, or through an interaction.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..._columns._bins import KEY
from ..._utils._arrays import sums_by
from ..._utils._typing import Bools, Floats, Ints
from ._binning import CoarseBinning
from ._counting import TrainingData
from ._learners._multinomial import find_words
from ._pruning import PrunedModel
from ._residuals import FittedRows

#: This is added to a bin's variance, so that a bin of a few rows cannot pass the test.
_PSEUDO_COUNT = 0.25
#: A main effect is large from so many log-odds on.
_LARGE_EFFECT = 1.0


class Useless(NamedTuple):
    """The encoder's positions of the ``features`` to drop.

    ``costly_keys`` has the dates and keys among them, if those took up so much of the
    fit that it should be done again without them. Otherwise it is empty.
    """

    features: Ints
    costly_keys: Ints


def without(dropped: Ints, model: PrunedModel, data: TrainingData) -> PrunedModel:
    """Return the model without any term of some features."""
    is_dropped, gone = data.levels.mask(dropped), set(dropped.tolist())
    effects, totals = model.main_effects, data.levels.totals * is_dropped
    return model._replace(
        intercept=model.intercept + totals @ effects / data.class_counts.sum(),
        main_effects=effects * ~is_dropped[:, None],
        interactions=[t for t in model.interactions if gone.isdisjoint(t.features)],
        weights=model.weights | {(j,): 0.0 for j in gone},
    )


def find_useless(model: PrunedModel, fitted: FittedRows, data: TrainingData) -> Useless:
    """Return the features that show nothing."""
    tuning, encoder = data.tuning, data.training.encoder
    if not len(selected := fitted.selection.features):  # The table is all text.
        return Useless(selected, selected)
    binning = fitted.rows.equal_frequency_binning(tuning.ranking_bins.bins)
    beside = _p_values(binning, *_residuals_without(model, fitted))
    alone = _p_values(binning, *_residuals_of_prior(fitted, data.class_counts))
    own, joined = (sizes[selected] for sizes in term_sizes(model, fitted))
    joined_beyond = joined - tuning.pruning_share * fitted.loss
    is_useless = np.minimum(alone, beside) > tuning.feature_test.level
    is_useless &= joined_beyond < tuning.feature_test.nats

    # A date or a key is mostly noise, so it must show more, and beside the others. But
    # `_residuals_without` is a linear step, which a large effect is too far for.
    is_key = np.isin(selected, encoder.bins.positions[encoder.bins.roles >= KEY])
    effects, level = np.ptp(model.main_effects, axis=1), tuning.key_test.level
    is_large = data.levels.by_feature(1.0 * (effects > _LARGE_EFFECT))[selected] > 0
    may_go = is_key & (joined_beyond < tuning.key_test.nats)
    may_go &= ~is_large | (alone > level)
    together = _useless_together(model, fitted, binning, may_go, level)
    is_useless = np.where(is_key, together | (may_go & (beside > level)), is_useless)
    # Each word of a text says too little to pass a test, and all together say much.
    is_useless &= ~np.isin(
        selected, [*encoder.texts, *find_words(encoder, data.levels, data.varied)]
    )

    # A small table cannot tell weak features from useless ones, so few may go there.
    costs = ((own + joined) * ~is_key)[is_useless].astype(np.float32)
    budget = tuning.dropping_share * max(fitted.loss - tuning.undroppable_loss, 0)
    order = np.argsort(costs, kind="stable")
    dropped = np.sort(selected[is_useless][order[costs[order].cumsum() <= budget]])
    keys = is_key & is_useless
    is_costly = (own + joined)[keys].sum() > tuning.refitting_share * fitted.loss
    return Useless(dropped, selected[keys & is_costly])


def _useless_together(
    model: PrunedModel,
    fitted: FittedRows,
    binning: CoarseBinning,
    may_go: Bools,
    level: float,
) -> Bools:
    """Mark those of some selected features that show nothing once all of them are gone.

    A row number and a date rise together, so they may get opposite effects that cancel.
    Each then seems to be needed, for as long as the other stays.
    """
    while may_go.sum() > 1:
        p_values = _p_values(binning, *_residuals_without(model, fitted, may_go))
        if (p_values[may_go] > level).all():
            return may_go
        may_go = may_go & (p_values > level)
    return np.zeros_like(may_go)


def _residuals_without(
    model: PrunedModel, fitted: FittedRows, together: Bools | None = None
) -> tuple[Floats, Floats]:
    """Return each level's residuals as they would be without its main effect.

    With ``together``, they are without the main effects of those selected features.
    Both the residuals and their variances are (selected levels, m), with m as in
    `FittedRows.residuals`. Taking a small effect away adds it, times the variance.
    """
    levels, residuals = fitted.selection.encoder_levels, fitted.residuals
    effects, m = model.main_effects[levels], residuals.shape[1]
    n_classes = effects.shape[1]
    # This is each class's score less the mean of the others' scores.
    odds = (effects - effects.mean(axis=1, keepdims=True)) * n_classes / (n_classes - 1)
    odds = odds[:, -m:]
    if together is not None:
        padded = np.vstack([odds, np.zeros(m)])  # for the unknown level, -1
        for own in fitted.rows.levels[together]:
            residuals = residuals + fitted.variances * padded[own]
        odds = np.zeros_like(odds)
    by_row = np.hstack([residuals, fitted.variances])
    sums = fitted.level_sums(by_row * fitted.rows.population_weights[:, None])[levels]
    return sums[:, :m] + sums[:, m:] * odds, sums[:, m:]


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


def term_sizes(model: PrunedModel, fitted: FittedRows) -> tuple[Floats, Floats]:
    """Return the nats of each feature's main effect, and of its largest interaction.

    A term's size is what the training loss would rise by without it, if it were exact.
    """
    levels, n_classes = fitted.selection.all_levels, fitted.rows.n_classes
    # A product with this centres each cell's values, far faster than numpy's mean.
    centring = np.eye(n_classes) - 1 / n_classes
    by_level, values = fitted.curvature_by_level, model.main_effects @ centring
    sums = sums_by(levels.feature_of, values.T * by_level, len(levels.sizes))
    means = (sums / np.maximum(levels.by_feature(by_level), 1e-300)).T
    own = levels.by_feature(
        by_level * np.square(values - means[levels.feature_of]).sum(1)
    )
    joined, terms = np.zeros(len(own)), model.interactions
    for term, by_cell in zip(terms, fitted.curvature_by_cell(terms), strict=True):
        centred = term.values.reshape(-1, n_classes) @ centring
        size = (by_cell.ravel() @ np.square(centred)).sum()
        for j in term.features:
            joined[j] = max(joined[j], size)
    return own / 2, joined / 2
