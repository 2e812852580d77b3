"""A verdict with its words.

Pickles of a bare verdict from release 0.1.0 look for `Verdict` in this module.
"""

from collections.abc import Mapping
from dataclasses import replace

from .._counts._sampling import Sample
from .._findings._analysis import DiagnosticsParameters
from .._findings._metrics import choose_metric
from .._findings._records import Findings
from .._findings._verdict import Verdict, judge
from .._report._sentences import verdict_sentences
from .._typing import Floats


def give_verdict(
    parameters: DiagnosticsParameters,
    findings: Findings,
    class_counts: Floats,
    log_scores: Mapping[str, Floats],
    rows: Sample,
) -> Verdict:
    """Judge the candidates' (rows, classes) ``log_scores``, and word the result."""
    metric = choose_metric(parameters.scoring, class_counts)
    dependent = bool((findings.pairs["q_value"] < 0.05).any())
    weighed = {n: log_scores[n] for n in parameters.candidates if n in log_scores}
    judgement = judge(weighed, rows, metric, class_counts, dependent)
    skipped = [name for name in parameters.candidates if name not in log_scores]
    sentences = verdict_sentences(judgement, findings, skipped)
    return replace(judgement.verdict, sentences=sentences)
