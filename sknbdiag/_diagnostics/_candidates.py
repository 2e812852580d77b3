"""The models that a verdict can weigh."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._encoding._input import Input
from .._encoding._target import Target
from .._models._aode import AODE, WAODE
from .._models._base import BaseClassifier
from .._models._counting_base import CountingClassifier
from .._models._gnb import AsymmetricGNB, SymmetricGNB
from .._models._hnb import HNB
from .._models._naive import NaiveBayes
from .._models._tan import TAN
from .._models._weighted._estimator import WeightedGNB
from .._typing import Array

#: Simplest first: by the terms that a score has, and by how readable they are.
COUNTED: dict[str, type[CountingClassifier]] = {
    cls.__name__: cls
    for cls in (NaiveBayes, SymmetricGNB, AsymmetricGNB, TAN, AODE, WAODE, HNB)
}
WEIGHTED = WeightedGNB.__name__
_FOLDS = 5


def model_class(name: str) -> Any:
    return WeightedGNB if name == WEIGHTED else COUNTED[name]


def candidate_names(candidates: Iterable[Any] | None) -> list[str]:
    """Return the candidates, simplest first. Any at all include NaiveBayes."""
    if candidates is None:
        return list(COUNTED)
    known = [*COUNTED, WEIGHTED]
    names = [c.__name__ if isinstance(c, type) else c for c in candidates]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"candidates holds {unknown[0]!r}; expected classes or their names, out of "
            f"{', '.join(known)}."
        )
    return [name for name in known if name in names or (names and name == "NaiveBayes")]


def refit(model: BaseClassifier, table: Input, y: Array, weights: Array | None) -> Any:
    """Fit a clone, without repeating the warnings that the rows have already had."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return clone(model).fit(table, y, weights)


def cross_fitted_scores(
    model: BaseClassifier, table: Input, target: Target, positions: Array, seed: Any
) -> Array:
    """Score the rows at ``positions`` by fits that each leave a fifth of them out."""
    shuffled = check_random_state(seed).permutation(len(positions))
    by_class = shuffled[np.argsort(target.index[positions[shuffled]], kind="stable")]
    scores = np.zeros((len(positions), len(target.classes)))
    for fold in range(min(_FOLDS, len(positions))):
        held = by_class[fold::_FOLDS]
        # Weights of 0 keep every class declared, and the table uncopied.
        weights = target.weight()
        weights[positions[held]] = 0
        if weights.any():
            fitted = refit(model, table, target.index, weights)
            scores[held] = fitted.predict_joint_log_proba(table.take(positions[held]))
    return scores
