"""Step 8 of a fit: turn the simplified terms into the `AdditiveModel` that predicts.

Each term is centred, so that it averages 0 over the training rows and the intercept
holds the rest. Its cells get their counts and intervals. The model also gets its
fallbacks for unknown values, and the references that drift is measured against.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._additive._importances import importances
from ..._additive._model import AdditiveModel, Reference, training_reference
from ..._additive._recent import with_recent_effects
from ..._additive._row_counts import count_rows, recounted
from ..._additive._terms import MainEffects
from ..._utils._arrays import sums_by
from ..._utils._typing import Floats, Ints
from .._thin_bins import thin_levels
from ._bounds import MOST_FEATURES
from ._counting import TrainingData
from ._intervals import interaction_margins, main_effect_margins
from ._pruning import PrunedModel
from ._residuals import FittedRows
from ._surrogates import with_unknown_values
from ._thin_levels import without_levels


def final_model(
    pruned: PrunedModel, data: TrainingData, fitted: FittedRows | None
) -> AdditiveModel:
    """Return the fitted model. ``fitted`` is None if there was nothing to learn."""
    encoder = data.training.encoder
    may_be_thin = np.union1d(encoder.missing_levels, encoder.pool_levels)
    thin = thin_levels(encoder, may_be_thin, data.levels.counts.T, data.class_counts)
    pruned = without_levels(thin, pruned, data)
    effects, mean = _centred_main_effects(pruned, data, fitted)
    thin = thin[effects.is_scored[thin]]  # The others are in features with no term.
    effects.values[thin], effects.is_scored[thin] = 0, False
    intercept, terms = pruned.intercept + mean, []
    if fitted is not None:
        by_cell = fitted.cell_sums(pruned.interactions, _row_statistics(fitted))
        for term, sums in zip(pruned.interactions, by_cell, strict=True):
            counts = sums[..., 0]
            mean = counts.ravel() @ term.values.reshape(counts.size, -1)
            mean /= max(counts.sum(), 1e-300)
            intercept = intercept + mean
            centred = term._replace(
                values=term.values - mean,
                counts=counts * data.scale,  # These are in the user's weights.
                margins=interaction_margins(sums),
                weight=pruned.weights.get(term.features, 0.0),
            )
            terms.append(centred)
    model = AdditiveModel(
        encoder,
        data.training.classes,
        intercept,
        effects,
        _reference(data, effects.coarse_bins),
        tuple(terms),
        {text.feature: text.term for text in pruned.texts},
    )
    model = _with_fallbacks(with_recent_effects(model), data.log_prior)
    if fitted is not None:
        model = with_unknown_values(model, fitted, data, thin)
    is_sample = fitted is None or (fitted.rows.sampling_weights != 1).any()
    has_unknown = len(thin) or model.reference.unknown[model.used_features].any()
    if is_sample or model.texts or has_unknown:
        # The counts so far are those of a sample, or lack what no table holds. So all
        # the rows are read again. A meaning has no counts, so they are not encoded.
        texts = {j: term._replace(meaning=None) for j, term in model.texts.items()}
        count = partial(count_rows, replace(model, texts=texts))
        model = _with_fingerprints(recounted(model, data.training.add_up(count)))
    # Duplicates and groups make a table worth fewer rows than its weights say.
    n_rows = min(model.reference.n_rows, float(data.class_counts.sum()))
    return replace(model, reference=model.reference._replace(n_rows=n_rows))


def _with_fingerprints(model: AdditiveModel) -> AdditiveModel:
    """Give each text's meaning what it needs to know its encoder again."""
    texts = dict(model.texts)
    for j, term in model.texts.items():
        if (meaning := term.meaning) is not None:
            found = meaning.embedder.fingerprint(term.vocabulary)
            texts[j] = term._replace(meaning=replace(meaning, fingerprint=found))
    return replace(model, texts=texts)


def _row_statistics(fitted: FittedRows) -> Floats:
    """Return the (rows, 1 + 2 m) values whose sums by cell `_intervals` needs."""
    columns = np.ones(len(fitted.rows)), fitted.residuals, fitted.variances
    return np.column_stack(columns) * fitted.rows.population_weights[:, None]


def _centred_main_effects(
    pruned: PrunedModel, data: TrainingData, fitted: FittedRows | None
) -> tuple[MainEffects, Floats]:
    """Return the main effects, and the (classes,) sum of the means that they lost."""
    levels, n_classes = data.levels, len(pruned.intercept)
    feature_of = levels.feature_of
    shares = (
        levels.totals / np.maximum(levels.by_feature(levels.totals), 1e-300)[feature_of]
    )
    means = np.array([levels.by_feature(shares * v) for v in pruned.main_effects.T]).T
    values = np.vstack([pruned.main_effects - means[feature_of], np.zeros(n_classes)])
    # A feature whose bins were all merged would otherwise keep a trace of rounding.
    values[np.abs(values) < 1e-14] = 0

    m = 1 if n_classes == 2 else n_classes
    sums = np.zeros((len(levels.totals), 1 + 2 * m))
    if fitted is not None:
        by_row = _row_statistics(fitted)
        # The rows do not hold the pooled features, so those get the mean variance.
        sums[:, 1 + m :] = np.outer(levels.totals, by_row[:, 1 + m :].sum(axis=0))
        sums /= by_row[:, 0].sum()
        selected = fitted.selection.encoder_levels
        sums[selected] = fitted.level_sums(by_row)[selected]
    sums[:, 0] = levels.totals
    joined = [j for term in pruned.interactions for j in term.features]
    used = np.union1d(feature_of[values[:-1].any(axis=1)], joined).astype(int)
    effects = MainEffects(
        values,
        np.append(levels.mask(used), False),
        *main_effect_margins(values[:-1], sums, levels),
        np.array([pruned.weights[j,] for j in range(len(levels.sizes))]),
    )
    return effects, means.sum(axis=0)


def _with_fallbacks(model: AdditiveModel, log_prior: Floats) -> AdditiveModel:
    """Set what each feature adds to the intercept when its value is unknown.

    The intercept is the mean log-odds, which on unequal classes lies further from 0
    than the prior's. The way back to the prior is shared among the features by their
    importance. `_surrogates` goes on from there for the leading features.
    """
    shares = importances(model).shares()
    # Only the leading features get a share, so a sparse row need not be made dense.
    shares[np.argsort(-shares, kind="stable")[MOST_FEATURES:]] = 0
    fallbacks = np.outer(shares / shares.sum(), log_prior - model.intercept)
    # A sum over tokens cannot be centred. So the intercept subtracts a text's mean,
    # and the fallback adds it again where the text has no known token.
    intercept = model.intercept
    for j, term in model.texts.items():
        intercept = intercept - term.mean
        fallbacks[j] += term.mean
    effects = model.main_effects._replace(fallbacks=fallbacks)
    return replace(model, intercept=intercept, main_effects=effects)


def _reference(data: TrainingData, coarse_bins: Ints) -> Reference:
    """Return the reference distribution, in the user's weights.

    ``coarse_bins`` is (levels,), each level's cell in its feature's main effect.
    """
    parameters, weights = data.parameters, data.in_memory.population_weights()
    total = float(weights.sum())
    reference = training_reference(
        data.training.encoder,
        data.class_counts,
        total,
        data.levels.counts * data.scale,
        parameters.min_frequency,
        parameters.missing,
    )
    # A fine bin may hold one row, whose label its counts would give away.
    encoder = data.training.encoder
    cells = encoder.offsets[encoder.feature_of] + coarse_bins
    _, first, index = np.unique(cells, return_index=True, return_inverse=True)
    by_class = sums_by(first[index], data.levels.counts.T * data.scale, len(cells)).T
    # This is Kish's effective sample size.
    n_rows = float(1 / np.square(weights / total).sum())
    return reference._replace(n_rows=n_rows, by_class=by_class)
