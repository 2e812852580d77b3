"""How much each term of a fitted model matters.

A term's importance is how far it moves the log-odds of a training row, on average. With
more than two classes, the move is the largest between any two of them.
"""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from .._utils._typing import Floats, Table
from ._model import AdditiveModel


class Importances(NamedTuple):
    """``features`` is (features,), for main effects and text terms together.

    ``interactions`` is keyed by each interaction's rising features.
    """

    features: Floats
    interactions: dict[tuple[int, ...], float]

    def shares(self) -> Floats:
        """Split each interaction equally among its features, and scale to sum to 1."""
        total = self.features.copy()
        for features, importance in self.interactions.items():
            total[list(features)] += importance / len(features)
        return total / total.sum() if total.any() else total + 1 / len(total)


@singledispatch
def importances(model: AdditiveModel) -> Importances:
    """Return the importance of every term, from its values and its training counts."""
    encoder, reference = model.encoder, model.reference
    moves = _moves(model.main_effects.values[:-1]) * reference.levels
    sums = np.bincount(encoder.feature_of, moves, len(encoder.column_of))
    by_feature = sums / reference.total
    by_feature[list(model.texts)] += [t.whole_importance for t in model.texts.values()]
    interactions = {
        term.features: float(_moves(term.values) @ term.counts.ravel())
        / reference.total
        for term in model.interactions
    }
    if model.dependencies is not None:
        interactions |= model.dependencies.importances()
    return Importances(by_feature, interactions)


def _moves(values: Floats) -> Floats:
    """Return the flat range over the classes of each cell's (..., classes) values."""
    # The classes go first, as numpy is slow along a short last axis.
    by_class = values.reshape(-1, values.shape[-1]).T.copy()
    return np.asarray(by_class.max(axis=0) - by_class.min(axis=0))


def column_importances(model: AdditiveModel) -> Floats:
    """Return each column's share of the importances, which sum to 1."""
    encoder = model.encoder
    shares = np.bincount(encoder.column_of, importances(model).shares())
    return shares.astype(float)


def ranked_terms(model: AdditiveModel) -> list[tuple[tuple[int, ...], float]]:
    """Return each term's features and its importance, the most important first."""
    found = importances(model)
    terms: dict[tuple[int, ...], float]
    terms = {(j,): float(found.features[j]) for j in model.used_features}
    terms |= found.interactions
    # As float32, so that terms which differ only by rounding keep their order.
    return sorted(terms.items(), key=lambda term: -np.float32(term[1]))


def terms_table(model: AdditiveModel) -> Table:
    """Return the table that `WeightedGNB` gives as ``terms_``."""
    weights = {term.features: term.weight for term in model.interactions}
    weights |= {(j,): model.main_effects.weights[j] for j in model.used_features}
    rows, meanings = [], model.meanings
    for features, importance in ranked_terms(model):
        # A text's importance includes that of its meaning, which has its own row here.
        for name, j in meanings.items():
            if features == (j,) and (meaning := model.texts[j].meaning):
                rows.append((name, 1, meaning.weight, meaning.importance))
                importance -= meaning.importance
        name = model.encoder.joined_names(features)
        rows.append((name, len(features), weights[features], importance))
    rows.sort(key=lambda row: -np.float32(row[-1]))
    types = {"features": object, "order": int, "weight": float, "importance": float}
    return {
        key: np.array([row[k] for row in rows], kind)
        for k, (key, kind) in enumerate(types.items())
    }
