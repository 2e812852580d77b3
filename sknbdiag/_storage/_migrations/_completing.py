"""Results that early diagnostics did not store, worked out from what they did store."""

from ..._utils._typing import State


def completed(state: State) -> State:
    """Fill in the findings that are None in a state which has been migrated."""
    fitted = state["fitted"]
    if not fitted or "findings" not in fitted:
        return state
    # These are imported here, as they import this package.
    from ..._classifiers._statistics import CountStatistics
    from ..._diagnostics._findings._causes import Causes
    from ..._diagnostics._findings._dependence import features_table
    from ..._diagnostics._parameters import DiagnosticsParameters
    from .._schema import counted_from

    findings, classes = dict(fitted["findings"]), fitted["classes"]
    parameters = DiagnosticsParameters.restore(fitted["settings"])
    if findings["features"] is None:  # format 1
        counted = counted_from(fitted)
        statistics = CountStatistics(counted, classes, parameters)
        findings["features"] = features_table(statistics, counted.encoder, 1.0)
    if findings["causes"] is None:  # format 1, or diagnostics without candidates
        findings["causes"] = Causes().export()
    if findings["perfect_score"] is None:  # formats 1 and 2
        metric = parameters.metric(fitted["counts"]["classes"], classes, None)
        findings["perfect_score"] = metric.perfect
    return state | {"fitted": fitted | {"findings": findings}}
