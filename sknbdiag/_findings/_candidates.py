"""The models that a verdict can weigh."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._encoding._input import Input
from .._encoding._target import Target
from .._models._aode import AODE, WAODE
from .._models._counting_base import CountingClassifier
from .._models._gnb import AsymmetricGNB, SymmetricGNB
from .._models._hnb import HNB
from .._models._naive import NaiveBayes
from .._models._tan import TAN
from .._typing import Floats, Ints
from .._weighted._estimator import WeightedGNB

_FOLDS = 5


class Candidate(NamedTuple):
    """An unfitted classifier, and what it is in a newcomer's words."""

    estimator: Any
    description: str

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def is_counted(self) -> bool:
        """Whether it is scored by subtracting rows from counts, and not by refits."""
        return isinstance(self.estimator, CountingClassifier)

    def configured(self, values: Mapping[str, Any]) -> "Candidate":
        """Return a copy with those of the parameter ``values`` that it takes."""
        own = self.estimator.get_params(deep=False)
        chosen = own | {name: values[name] for name in values if name in own}
        return self._replace(estimator=clone(type(self.estimator)(**chosen)))


#: The registry, simplest first: by the terms that a score has, and how they read.
CANDIDATES = (
    Candidate(
        NaiveBayes(),
        "Takes each feature as separate evidence, so features that repeat each other "
        "count twice.",
    ),
    Candidate(
        SymmetricGNB(),
        "Generalized naive Bayes: joins each row's most dependent pairs of values, the "
        "same ones for all classes.",
    ),
    Candidate(
        AsymmetricGNB(),
        "Generalized naive Bayes that chooses the pairs for each class.",
    ),
    Candidate(TAN(), "Lets each feature depend on one other, along a tree."),
    Candidate(
        AODE(), "Averages models in which all features depend on one, each in turn."
    ),
    Candidate(WAODE(), "AODE, with more weight on the informative features."),
    Candidate(HNB(), "Lets each feature depend on a weighted blend of all the others."),
    Candidate(
        WeightedGNB(), "Keeps many corrections, and learns how far to trust each."
    ),
)
BY_NAME = {candidate.name: candidate for candidate in CANDIDATES}
NAIVE = CANDIDATES[0].name


def candidate_names(candidates: Iterable[Any] | None) -> list[str]:
    """Return the candidates, simplest first. Any at all include NaiveBayes."""
    if candidates is None:
        return [candidate.name for candidate in CANDIDATES if candidate.is_counted]
    names = [c.__name__ if isinstance(c, type) else c for c in candidates]
    if unknown := [name for name in names if name not in list(BY_NAME)]:
        raise ValueError(
            f"candidates holds {unknown[0]!r}; expected classes or their names, out of "
            f"{', '.join(BY_NAME)}."
        )
    return [name for name in BY_NAME if name in names or (names and name == NAIVE)]


def refit(model: Any, table: Input, y: Ints, weights: Floats | None) -> Any:
    """Fit a clone, without repeating the warnings that the rows have already had."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return clone(model).fit(table, y, weights)


def cross_fitted_scores(
    model: Any, table: Input, target: Target, positions: Ints, seed: Any
) -> Floats:
    """Return (positions, classes) log scores, by fits that each leave a fifth out."""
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
