"""Take out of a fitted model what it holds about features that have no terms.

`WeightedGNB` does this for the columns that ``max_features`` left out, and `_editing`
for those whose terms were removed. Such a column then cannot sway a score through a
surrogate, and no export or file of new rows needs it.
"""

from dataclasses import replace

import numpy as np

from .._columns._categories import Categories
from .._columns._readers import UnusedReader
from .._utils._typing import Ints
from ._model import AdditiveModel
from ._terms import MainEffects, Term
from ._unknown import Surrogate, UnknownValues


def without_stand_ins(model: AdditiveModel, features: Ints) -> AdditiveModel:
    """Return the model with no fallback or surrogate for these, or read from them."""
    effects, unknown, gone = model.main_effects, model.unknown, set(features.tolist())
    is_kept = ~np.isin(np.arange(len(effects.weights)), features)[:, None]
    if effects.fallbacks is not None:
        effects = effects._replace(fallbacks=effects.fallbacks * is_kept)
    if unknown is not None:
        kept = is_kept[unknown.features, 0]
        unknown = UnknownValues(
            unknown.features[kept],
            unknown.scales[kept],
            unknown.prior,
            tuple(
                surrogate
                for surrogate in unknown.surrogates
                if gone.isdisjoint([surrogate.unknown, *surrogate.term.features])
            ),
            unknown.levels[is_kept[model.encoder.feature_of[unknown.levels], 0]],
        )
    means = model.reference.dependency_means * is_kept
    return replace(
        model,
        main_effects=effects,
        reference=model.reference._replace(dependency_means=means),
        unknown=unknown if unknown and len(unknown.features) else None,
    )


def without_columns(model: AdditiveModel, columns: Ints, reason: str) -> AdditiveModel:
    """Return the model with some columns, which have no terms, marked as unused."""
    encoder, columns = model.encoder, np.setdiff1d(columns, model.encoder.unused)
    if not len(columns):
        return model
    is_dropped = np.isin(encoder.column_of, columns)
    model = without_stand_ins(model, np.flatnonzero(is_dropped))
    # An unused column keeps one feature, which has no levels.
    features = np.union1d(np.flatnonzero(~is_dropped), encoder.first_feature)
    levels = np.flatnonzero(~is_dropped[encoder.feature_of])
    with_unknown = np.append(levels, -1)

    def renumbered(term: Term) -> Term:
        return term._replace(
            features=tuple(features.searchsorted(term.features).tolist())
        )

    effects, reference, unknown = model.main_effects, model.reference, model.unknown
    if unknown is not None:
        unknown = unknown._replace(
            features=features.searchsorted(unknown.features),
            surrogates=tuple(
                Surrogate(int(features.searchsorted(j)), renumbered(term))
                for j, term in unknown.surrogates
            ),
            levels=levels.searchsorted(unknown.levels),
        )
    blank = Categories("text", [], has_missing=False, ignores_values=True)
    readers = dict.fromkeys(columns.tolist(), UnusedReader(blank, reason=reason))
    return replace(
        model,
        encoder=encoder.with_readers(readers),
        main_effects=MainEffects(
            effects.values[with_unknown],
            effects.is_scored[with_unknown],
            effects.coarse_bins[levels],
            None if effects.margins is None else effects.margins[levels],
            effects.weights[features],
            None if effects.fallbacks is None else effects.fallbacks[features],
        ),
        reference=reference._replace(
            levels=reference.levels[levels],
            counted_at=levels.searchsorted(reference.counted_at[levels]),
            unknown=np.where(is_dropped, reference.total, reference.unknown)[features],
            dependency_means=reference.dependency_means[features],
            by_class=None if reference.by_class is None else reference.by_class[levels],
        ),
        interactions=tuple(map(renumbered, model.interactions)),
        texts={
            int(features.searchsorted(j)): term
            for j, term in model.texts.items()
            if not is_dropped[j]
        },
        unknown=unknown,
    )
