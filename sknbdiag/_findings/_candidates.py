"""The models that a verdict can weigh."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from .._base._parameters import defaults_of
from .._base._persistence import State
from .._base._typing import Table
from .._encoding._encoder import Encoder
from .._encoding._features import Bins
from .._encoding._input import Input
from .._models._aode import AODE, WAODE
from .._models._counting_classifier import CountingClassifier
from .._models._gnb import AsymmetricGNB, SymmetricGNB
from .._models._hnb import HNB
from .._models._naive import NaiveBayes
from .._models._scorer import Scorer
from .._models._tan import TAN
from .._weighted._estimator import WeightedGNB
from ._code import model_code
from ._naive_models import NAIVE_TYPES, as_matrix


class Candidate(NamedTuple):
    """A classifier, and what it is in a newcomer's words.

    One that the user gave has a ``given_name``. One that is ``only_shown`` is scored,
    but can neither convict the examined model nor be recommended.
    """

    estimator: Any
    description: str
    given_name: str = ""
    only_shown: bool = False

    @property
    def name(self) -> str:
        return self.given_name or type(self.estimator).__name__

    @property
    def is_counted(self) -> bool:
        """Whether it is read from the diagnostics' own counts, and not refitted."""
        return not self.given_name and isinstance(self.estimator, CountingClassifier)

    @property
    def chooses_order(self) -> bool:
        """Whether the verdict settles its ``max_order``."""
        return not self.given_name and isinstance(self.estimator, WeightedGNB)

    @property
    def instability(self) -> float:
        """`Scorer.instability`, which for any other model is the default."""
        return float(getattr(self.estimator, "_scorer_type", Scorer).instability)

    @property
    def code(self) -> str:
        """The call that builds it, or "" for any model that might not be importable."""
        if self.chooses_order:
            return model_code(self.estimator, max_order=self.estimator.max_order)
        known = self.is_counted or type(self.estimator) in NAIVE_TYPES
        return model_code(self.estimator) if known else ""

    def export(self) -> State:
        """Return plain state. A counted candidate follows from the parameters."""
        return {
            "name": self.name,
            "estimator": None if self.is_counted else self.estimator,
            "is_given": bool(self.given_name),
            "only_shown": self.only_shown,
        }

    @classmethod
    def restore(cls, state: State, values: Mapping[str, Any]) -> "Candidate":
        name, estimator = state["name"], state["estimator"]
        if state["is_given"]:
            return _given(name, estimator)._replace(only_shown=state["only_shown"])
        if estimator is None:
            return BY_NAME[name].configured(values)
        return BY_NAME[name]._replace(estimator=estimator)

    def configured(self, values: Mapping[str, Any]) -> "Candidate":
        """Return a copy with those of the parameter ``values`` that it takes."""
        kind = self.estimator.__class__
        own = {name: getattr(self.estimator, name) for name in defaults_of(kind)}
        chosen = own | {name: deepcopy(values[name]) for name in values if name in own}
        return self._replace(estimator=kind(**chosen))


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


def normalized_candidates(candidates: Any) -> list[Any]:
    """Return the registry's names, simplest first, then (name, estimator) pairs.

    Any candidates at all include NaiveBayes. "all" stays as a last entry, since what
    it shows beside the registry depends on the table.
    """
    if candidates is None:
        return [candidate.name for candidate in CANDIDATES if candidate.is_counted]
    entries: list[Any] = (
        [candidates] if isinstance(candidates, str) else list(candidates)
    )
    names, own = [NAIVE] if entries else [], []
    for entry in entries:
        if isinstance(entry, type):
            entry = entry.__name__ if entry.__name__ in BY_NAME else entry
        if isinstance(entry, str) and entry in ("all", *BY_NAME):
            names.append(entry)
            continue
        named = (
            isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str)
        )
        pair: Any = entry if named else (None, entry)
        name, estimator = pair
        if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
            raise ValueError(
                f"candidates holds {entry!r}; expected a classifier that has "
                "predict_proba, bare or as (name, classifier), or one of these names: "
                f"all, {', '.join(BY_NAME)}."
            )
        own.append((name, clone(estimator)))
    chosen = [name for name in BY_NAME if name in names or "all" in names]
    return [*chosen, *own, *["all"] * ("all" in names)]


def resolve_candidates(
    entries: Sequence[Any],
    examined: Any,
    values: Mapping[str, Any],
    encoder: Encoder,
    table: Input,
) -> list[Candidate]:
    """Return the examined model, then the rest; ``values`` configure the registry's."""
    found: dict[str, Candidate] = {}
    if examined is not None and entries:
        name = type(examined).__name__
        found[name] = _given(name, clone(examined))
    for entry in entries:
        if entry == "all":
            for model in _peers(encoder, table):
                name = type(model).__name__
                found.setdefault(name, _given(name, model)._replace(only_shown=True))
        elif isinstance(entry, str):
            found.setdefault(entry, BY_NAME[entry].configured(values))
        else:
            name, estimator = entry
            if name is None:
                name = stem = type(estimator).__name__
                numbered = (f"{stem}-{n}" for n in range(2, len(found) + 2))
                name = next(n for n in (stem, *numbered) if n not in found)
            elif not name or name in found:
                raise ValueError(
                    f"Each candidate needs a name of its own. Got {name!r}."
                )
            found[name] = _given(name, estimator)
    return list(found.values())


def learned_interactions(candidates: Sequence[Candidate]) -> Table | None:
    """Return the interactions of the fitted `WeightedGNB`, if there is one."""
    for candidate in candidates:
        if candidate.chooses_order:
            terms = candidate.estimator.terms_
            return {name: column[terms["order"] > 1] for name, column in terms.items()}
    return None


def _given(name: str, estimator: Any) -> Candidate:
    kind = type(estimator)
    description = f"Your own {kind.__name__}."
    if kind in NAIVE_TYPES[1:]:
        description = f"scikit-learn's {kind.__name__}, a naive Bayes."
    return Candidate(estimator, description, name)


def _peers(encoder: Encoder, table: Input) -> list[Any]:
    """Return the naive Bayes of scikit-learn that people would run on such a table."""
    if table.is_sparse:
        return [MultinomialNB()] if (table.matrix.data >= 0).all() else []
    if not all(isinstance(f, Bins) and f.kind == "number" for f in encoder.features):
        return []
    X = as_matrix(table, "GaussianNB")
    if not np.isfinite(X).all():
        return []
    # Word counts that a file's reader has made dense.
    is_counts = X.min() >= 0 and np.count_nonzero(X) < 0.1 * X.size
    return [GaussianNB(), *[MultinomialNB()] * int(is_counts)]
