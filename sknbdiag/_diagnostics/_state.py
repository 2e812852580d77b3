"""What a pickle of fitted diagnostics holds, and how the `Analysis` is rebuilt from it.

The keys are part of the stored format, so a change to them needs a migration: see
`sknbdiag._storage`. Whatever follows quickly from the counts or from the candidates is
not stored.
"""

import numpy as np

from .._classifiers._pair_coverage import pair_coverage
from .._classifiers._pair_statistics import PairStatistics
from .._classifiers._statistics import CountStatistics
from .._storage._schema import counted_from, counted_state
from .._utils._typing import State
from ._analysis import Analysis
from ._parameters import DiagnosticsParameters
from ._records import CauseTables, Dataset, Findings, RowScores, model_fields
from ._verdict import Verdict
from .candidates._candidate import KINDS
from .transformer._merged import Merger


def analysis_state(analysis: Analysis) -> State:
    """Return dicts, lists, arrays, numbers and strings, and the candidates' models."""
    findings = analysis.findings
    return counted_state(analysis.counted) | {
        "classes": findings.classes,
        "findings": {
            "n_rows": findings.dataset.n_rows,
            "target": findings.dataset.target,
            "has_groups": findings.dataset.has_groups,
            "features": findings.features,
            "pairs": findings.pairs,
            "causes": dict(vars(findings.causes)),
            "robustness": findings.robustness,
            "thresholds": findings.thresholds,
            "abstention": findings.abstention,
            "label_issues": findings.label_issues,
            "merges": analysis.merger.merges,
            "mean_score_error": findings.mean_score_error,
            "cancelled": findings.row_scores.cancelled,
            "row_scores": np.array(findings.row_scores[:3]),
            "scheme": findings.scheme,
            "perfect_score": findings.perfect_score,
            "class_results": findings.class_results,
            "example_texts": [list(entry) for entry in findings.example_texts.items()],
            "costs": findings.costs,
            "verdict": findings.verdict and findings.verdict.export(),
        },
        "candidates": [
            {"name": c.name, "kind": c.kind, "estimator": c.estimator}
            for c in analysis.candidates
        ],
        "names_were_passed": analysis.names_were_passed,
    }


def analysis_from(parameters: DiagnosticsParameters, state: State) -> Analysis:
    """Undo `analysis_state`."""
    counted, stored, classes = counted_from(state), state["findings"], state["classes"]
    candidates = [
        KINDS[c["kind"]](c["name"], c["estimator"]) for c in state["candidates"]
    ]
    verdict = stored["verdict"] and Verdict.restore(stored["verdict"])
    naive, signed, absolute = stored["row_scores"]
    findings = Findings(
        dataset=Dataset(stored["n_rows"], stored["target"], stored["has_groups"]),
        classes=classes,
        columns=counted.encoder.columns_table(),
        features=stored["features"],
        pairs=stored["pairs"],
        pair_coverage=pair_coverage(counted),
        mean_score_error=stored["mean_score_error"],
        row_scores=RowScores(naive, signed, absolute, stored["cancelled"]),
        cautions=verdict.cautions if verdict else {},
        scheme=stored["scheme"],
        perfect_score=stored["perfect_score"],
        class_results=stored["class_results"],
        example_texts=dict(stored["example_texts"]),
        causes=CauseTables(**stored["causes"]),
        robustness=stored["robustness"],
        thresholds=stored["thresholds"],
        abstention=stored["abstention"],
        label_issues=stored["label_issues"],
        verdict=verdict,
        **model_fields(candidates, stored["costs"], classes, counted.counts.classes),
    )
    statistics = CountStatistics(counted, classes, parameters)
    return Analysis(
        parameters,
        findings,
        candidates,
        parameters.gnb_scorer(PairStatistics(statistics)),
        Merger(statistics, counted.encoder, stored["merges"]),
        state["names_were_passed"],
    )
