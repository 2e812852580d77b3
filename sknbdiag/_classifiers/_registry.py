"""The classifiers that a verdict compares, and that can be saved."""

from typing import Any

from ._aode import AODE, WAODE
from ._count_based import CountingClassifier
from ._gnb import AsymmetricGNB, SymmetricGNB
from ._hnb import HNB
from ._naive_bayes import NaiveBayes
from ._tan import TAN
from ._weighted._estimator import WeightedGNB

#: Each one, in a newcomer's words. The simplest come first, by the terms that a score
#: has and how they read. Of models that do equally well, the earlier is recommended.
COUNT_BASED: dict[type[CountingClassifier], str] = {
    NaiveBayes: "Takes each feature as separate evidence, so features that repeat each "
    "other count twice.",
    SymmetricGNB: "Generalized naive Bayes: joins each row's most dependent pairs of "
    "values, the same ones for all classes.",
    AsymmetricGNB: "Generalized naive Bayes that chooses the pairs for each class.",
    TAN: "Lets each feature depend on one other, along a tree.",
    AODE: "Averages models in which all features depend on one, each in turn.",
    WAODE: "AODE, with more weight on the informative features.",
    HNB: "Lets each feature depend on a weighted blend of all the others.",
}
DESCRIPTIONS: dict[type, str] = {
    **dict(COUNT_BASED.items()),
    WeightedGNB: "Keeps many corrections, and learns how far to trust each.",
}
#: All of this package's classifiers by name, the simplest first.
CLASSIFIERS: dict[str, Any] = {kind.__name__: kind for kind in DESCRIPTIONS}
