"""Results that early diagnostics did not store, worked out from what they did store."""

from ..._utils._typing import State


def completed(state: State) -> State:
    """Fill in the findings that are None in a state which has been migrated."""
    fitted = state["fitted"]
    if not fitted or "findings" not in fitted:
        return state
    # These are imported here, as they import this package.
    from ..._classifiers._registry import CLASSIFIERS
    from ..._classifiers._statistics import CountStatistics
    from ..._diagnostics._features import features_table
    from ..._diagnostics._parameters import DiagnosticsParameters
    from ..._diagnostics._records import CauseTables
    from ..._diagnostics.candidates._resolving import configured
    from .._schema import counted_from

    findings, classes = dict(fitted["findings"]), fitted["classes"]
    parameters = DiagnosticsParameters.restore(fitted["settings"])
    if findings["features"] is None:  # format 1
        counted = counted_from(fitted)
        statistics = CountStatistics(counted, classes, parameters)
        findings["features"] = features_table(statistics, counted.encoder, 1.0)
    if findings["causes"] is None:  # format 1, or diagnostics without candidates
        findings["causes"] = vars(CauseTables())
    if findings["perfect_score"] is None:  # formats 1 and 2
        metric = parameters.metric(fitted["counts"]["classes"], classes, None)
        findings["perfect_score"] = metric.perfect
    candidates = [dict(candidate) for candidate in fitted["candidates"]]
    for candidate in candidates:
        if candidate["estimator"] is None:  # Only a count-based model's name was kept.
            kind = CLASSIFIERS[candidate["name"]]
            candidate["estimator"] = configured(kind, parameters.passed_on)
    return state | {"fitted": fitted | {"findings": findings, "candidates": candidates}}


def completed_verdict(state: State) -> State:
    """Add the fields that a bare verdict from release 0.1.0 lacks."""
    return {"cautions": {}, "pos_label": None} | state
