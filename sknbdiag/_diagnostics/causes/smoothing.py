"""A cause of text: the smoothing outweighs the counts.

``MultinomialNB`` adds ``alpha=1`` to every word's count. TF-IDF values are far smaller
than 1, so the scores come out nearly flat. The test is to score each fold's model again
with a tenth of its ``alpha``.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from ..._utils._measures import Z
from .._records import Findings
from ..candidates._candidate import Candidate
from ..candidates._pipelines import final_model, prepared
from ..candidates._refits import predictions_on, table_for
from ..cross_validation._folds import Fold
from ..metrics._comparison import Comparison
from ..metrics._metrics import LOG_LOSS
from ..metrics._predictions import Predictions, joined
from ._cause import START, Cause, RepairSequence

#: What ``alpha`` is divided by.
_DIVISOR = 10
#: Pseudo-counts are blamed only from this share of a class's total.
_LEAST_SHARE = 1 / 3


class _LessSmoothed(NamedTuple):
    """One fold's ``predictions`` at a smaller ``alpha``.

    ``share`` is the pseudo-counts' part of a class's total under the user's ``alpha``.
    ``are_fractions`` says that the features are not counts, as TF-IDF's are not.
    """

    predictions: Predictions
    alpha: float
    share: float
    are_fractions: bool


class Smoothing(Cause):
    position = 6
    refines = "calibration"

    @staticmethod
    def measure_fold(baseline: Candidate, fold: Fold) -> _LessSmoothed | None:
        fitted, data = baseline.fit_in(fold), fold.folds.data
        model = final_model(fitted)
        if type(model) not in (MultinomialNB, ComplementNB) or np.ndim(model.alpha):
            return None
        counts, pseudo = model.feature_count_, model.alpha * model.n_features_in_
        share = np.mean(pseudo / np.maximum(pseudo + counts.sum(axis=1), 1e-300))
        X = prepared(fitted, table_for(fitted, data, fold.positions))
        # Adding a row of next to no weight makes the model smooth its counts again,
        # which is much quicker than a refit.
        lighter = deepcopy(model).set_params(alpha=model.alpha / _DIVISOR)
        lighter.partial_fit(X[:1], model.classes_[:1], sample_weight=[1e-12])
        values = X.data if sparse.issparse(X) else np.asarray(X)
        return _LessSmoothed(
            predictions_on(lighter, X, data.rows.target.classes),
            lighter.alpha,
            float(share),
            bool((values % 1).any()),
        )

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        by_fold = self.scores.measured[self.name]
        if None in by_fold or (first := by_fold[0]).share < _LEAST_SHARE:
            return ""
        both = {
            "given": sequence.predictions[START],
            "smaller": joined([fold.predictions for fold in by_fold]),
        }
        values = "TF-IDF's small values" if first.are_fractions else "the counts"
        own, in_loss = (
            Comparison(metric, both, self.scores.rows)
            for metric in (self.scores.metric, LOG_LOSS)
        )
        # Sharper scores often have a lower log loss and yet more errors. The user would
        # act on the sentence, so it is left out if that would harm their own metric.
        if own.scores["smaller"] < own.scores["given"]:
            return ""
        for comparison in own, in_loss:
            if comparison.is_clear(comparison.cross_validated("smaller", "given"), Z):
                metric = comparison.metric
                before, after = map(metric.write, comparison.scores.values())
                return (
                    f"The smoothing swamps {values}: pseudo-counts are "
                    f"{first.share:.0%} of a class's total, and alpha={first.alpha:g} "
                    f"alone takes the {metric.label} from {before} to {after}."
                )
        return ""
