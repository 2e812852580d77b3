"""The ladder of repairs: each step's responses on the folds, and its code."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._classifiers._weighted._estimator import WeightedGNB
from ._contest import Contest
from ._findings._causes import CAUSES, START, Causes, Ladder, climb
from ._findings._text_causes import find_text_causes
from ._parameters import DiagnosticsParameters
from ._validation._candidates import configured
from ._validation._code import calibration_code, model_code, threshold_code
from ._validation._contestants import ByOrder, Contestant
from ._validation._decisions import Decisions, with_costs
from ._validation._evidence import Evidence
from ._validation._folds import Folds
from ._validation._responses import Responses
from ._validation._reweighting import reweigh
from ._validation._smoothing import Lighter
from ._validation._studied import Studied

#: Calibration that changes more than this share of the predictions is not only a scale.
_MOVED_SHARE = 0.05


def find_causes(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    contest: Contest,
    studied: Studied,
    decisions: Decisions,
    start: Responses,
) -> tuple[Ladder, Causes]:
    """Score every step of the ladder, and write the code of each.

    ``start`` is the examined model's responses, as the verdict judges it.
    """
    examined, variants = contestants[0], contest.variants
    evidence = Evidence.joined(contest.evidence)
    calibrated, reweighted = reweigh(evidence, folds, examined, studied)
    scores = {
        START: variants[examined.name][0],
        "calibration": Responses(calibrated.log_scores),
        "redundancy": Responses(reweighted.log_scores),
    }
    orders = next((variants[c.name] for c in contestants if isinstance(c, ByOrder)), [])
    for name, cause in CAUSES.items():
        if orders and name not in scores:
            scores[name] = orders[cause.max_order - 1]
    decided = {name: decisions.of_repair(scores[name]) for name in list(scores)[1:]}
    costs = {name: step.costs for name, step in decided.items()}
    fixes, metric = _fixes(parameters, folds, examined, scores, costs), decisions.metric
    scores = {START: start} | {name: step.responses for name, step in decided.items()}
    ladder = climb(
        scores,
        metric,
        folds.scored,
        studied,
        evidence,
        calibrated,
        reweighted,
    )
    lighter = Lighter.joined(contest.lighter)
    ladder = ladder._replace(
        text=find_text_causes(folds, metric, scores[START], evidence, studied, lighter)
    )
    return ladder, Causes.of(ladder, scores, fixes)


def _fixes(
    parameters: DiagnosticsParameters,
    folds: Folds,
    examined: Contestant,
    steps: Mapping[str, Responses],
    costs: Mapping[str, Any],
) -> dict[str, str]:
    """Write, for each step, the code of the estimator that comes nearest to it."""
    weighted = configured(WeightedGNB, parameters.passed_on)
    reminder = "  # fit with groups=groups" * (folds.data.groups is not None)
    classes, fixes = folds.data.rows.target.classes, {}
    for name, own in costs.items():
        model = with_costs(weighted, own, classes)
        fixes[name] = model_code(model, max_order=CAUSES[name].max_order) + reminder
    # CalibratedClassifierCV would part a row from its copies, and undo a chosen prior.
    # Past two classes, scikit-learn has no way to give it costs.
    takes_costs = costs["calibration"] is None or len(classes) == 2
    if takes_costs and not (
        folds.data.duplicates.has_duplicates or parameters.shifts_prior
    ):
        moved = steps["calibration"].predicted != steps[START].predicted
        moves_decisions = bool(moved.mean() > _MOVED_SHARE)
        code = calibration_code(examined.estimator, folds, moves_decisions)
        fixes["calibration"] = threshold_code(code, costs["calibration"], classes)
    return fixes
