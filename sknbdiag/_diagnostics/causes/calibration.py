"""The cause ``calibration``: the scores are too extreme, too timid or off-centre.

Its repair, the first of the sequence, multiplies all the evidence by one weight and
fits an intercept for each class. A weight of 0.5 means that the log-odds were twice as
extreme as they should be.
"""

from typing import Any

import numpy as np
import sklearn

from ..._classifiers._naive_bayes import NaiveBayes
from ..._utils._messages import heading
from ..._utils._typing import Floats
from .._records import Findings
from ..candidates._code import model_code, threshold_code
from ..candidates._pipelines import final_model, steps_before
from ..cross_validation._folds import Folds
from ..cross_validation._splits import N_FOLDS
from ..metrics._comparison import ScoredRows
from ..metrics._predictions import Predictions
from ._cause import START, Cause, RepairSequence

#: Scores that must be scaled by under this are overconfident.
OVERCONFIDENT = 0.8
#: Calibration that changes more than this share of the predictions is not only a scale.
_MOVED_SHARE = 0.05
#: A reliability curve has a point for each of so many equal shares of the rows.
_CURVE_POINTS = 10
_ROWS_FOR_ISOTONIC = 1000
_HAS_TEMPERATURE = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)


class Calibration(Cause):
    position = 1
    repair = "Rescale the scores"
    doing = "rescaling the scores"
    meaning = "the scores are too extreme, or off-centre"

    def predictions(self) -> Predictions:
        return Predictions(self.calibrated.log_scores)

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        name, scale = heading(subject), float(self.calibrated.weights.mean())
        if scale < OVERCONFIDENT:
            how = f"about {1 / scale:.1f} times" if scale > 0.02 else "far"
            return (
                f"{name} is overconfident: its scores are {how} too extreme, though no "
                "one group of features is to blame."
            )
        if scale > 1 / OVERCONFIDENT:
            return (
                f"{name} is underconfident: its evidence deserves {scale:.1f} times "
                "the weight."
            )
        return f"{name}'s scores are off-centre: they favour some classes too much."

    def fix(self, costs: Any) -> str:
        scores, data = self.scores, self.scores.folds.data
        classes = data.rows.target.classes
        # CalibratedClassifierCV would part a row from its duplicates, and undo a chosen
        # prior. Past two classes, scikit-learn has no way to give it costs.
        cannot_decide = costs is not None and len(classes) != 2
        if (
            cannot_decide
            or data.duplicates.has_duplicates
            or scores.parameters.shifts_prior
        ):
            return super().fix(costs)
        (before,) = scores.variants[scores.baseline.name]
        moved = self.predictions().predicted != before.predicted
        moves_decisions = bool(moved.mean() > _MOVED_SHARE)
        code = _calibration_code(
            scores.baseline.estimator, scores.folds, moves_decisions
        )
        return threshold_code(code, costs, classes)

    def tables(self, sequence: RepairSequence) -> dict[str, Any]:
        best = max(sequence.steps, key=sequence.in_loss.scores.__getitem__)
        shown = (sequence.predictions[name].proba for name in (START, best))
        return {"reliability": [_reliability(p, self.scores.rows) for p in shown]}


def _calibration_code(model: Any, folds: Folds, moves_decisions: bool) -> str:
    """Write the call that calibrates a naive Bayes, on splits like these folds'.

    The repair itself scales the log scores and shifts them. Of scikit-learn's
    methods, a sigmoid is just that only on the log-odds of two classes, which its own
    naive Bayes models do not give. A temperature scales but cannot shift, so it serves
    unless the step ``moves_decisions``. Isotonic regression needs many rows.
    """
    code = (
        "diagnostics.estimator"
        if steps_before(model)
        else model_code(final_model(model))
    )
    arguments, groups = [code], folds.data.groups
    is_ours, counts = (
        type(final_model(model)) is NaiveBayes,
        folds.counted.counts.classes,
    )
    if not is_ours and folds.scored.observations.sum() >= _ROWS_FOR_ISOTONIC:
        arguments.append("method='isotonic'")
    elif (
        not (is_ours and len(counts) == 2) and _HAS_TEMPERATURE and not moves_decisions
    ):
        arguments.append("method='temperature'")
    if folds.in_time_order:
        arguments.append("cv=TimeSeriesSplit()")
    elif groups is not None:
        # Calibrated on subjects that it knows, a model would be as sure of new ones.
        n_folds = min(int(groups.max()) + 1, N_FOLDS)
        arguments.append(
            f"cv=list(StratifiedGroupKFold({n_folds}).split(X, y, groups))"
        )
    return f"CalibratedClassifierCV({', '.join(arguments)})"


def _reliability(proba: Floats, rows: ScoredRows) -> Floats:
    """Return the (2, points) mean predicted probability, and how often it came true.

    It is that of the second of two classes or, with more, of each row's likeliest.
    """
    weights = rows.weights
    called = proba.argmax(axis=1) if proba.shape[1] > 2 else np.ones(len(proba), int)
    predicted, right = (
        proba[np.arange(len(proba)), called],
        called == rows.sample.target.index,
    )
    order = np.argsort(predicted)
    # The bin edges are values, so that rows of one probability stay together.
    at = np.searchsorted(
        np.cumsum(weights[order]),
        np.linspace(0, weights.sum(), _CURVE_POINTS + 1)[1:-1],
    )
    point = np.searchsorted(predicted[order[at]], predicted)
    total, *sums = (np.bincount(point, weights * v) for v in (1, predicted, right))
    return np.array(sums)[:, total > 0] / total[total > 0]
