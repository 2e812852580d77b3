"""A verdict with its words.

Pickles of a bare verdict from release 0.1.0 look for `Verdict` in this module.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._base._typing import Floats
from .._findings._causes import Ladder
from .._findings._records import Findings
from .._findings._verdict import Verdict, judge, printable
from .._report._sentences import Scope, verdict_sentences
from .._validation._comparison import ScoredRows
from .._validation._contestants import ByOrder, Contestant, Counted, Peer
from .._validation._scorers import choose_metric


def give_verdict(
    scoring: Any,
    findings: Findings,
    candidates: Sequence[Contestant],
    class_counts: Floats,
    log_scores: Mapping[str, Floats],
    rows: ScoredRows,
    ladder: Ladder | None = None,
) -> Verdict:
    """Judge the candidates' (rows, classes) ``log_scores``, and word the result.

    Held-out rows have no ``ladder``, so their verdict names no causes.
    """
    scored = [c for c in candidates if c.name in log_scores]
    coverage = findings.pair_coverage
    judgement = judge(
        {c.name: log_scores[c.name] for c in scored},
        rows,
        choose_metric(scoring, findings.classes, class_counts),
        class_counts,
        only_shown=[c.name for c in scored if isinstance(c, Peer)],
        dependent=bool((findings.pairs["q_value"] < 0.05).any()),
        all_paired=bool(
            (
                coverage["paired_levels"]
                >= coverage["levels"] * (coverage["levels"] > 1)
            ).all()
        ),
        repairable=ladder is not None and ladder.goes_far,
    )
    scope = Scope(
        tried=[c.name for c in scored[1:] if not isinstance(c, Peer)],
        skipped=[c.name for c in candidates if c.name not in log_scores],
        only_pairs=all(isinstance(c, Counted | Peer) for c in scored[1:]),
        complete=any(isinstance(c, ByOrder) for c in scored),
    )
    sentences = verdict_sentences(judgement, findings, scope, ladder)
    return replace(
        judgement.verdict,
        sentences=list(map(printable, sentences)),
        cautions={kind: printable(text) for kind, text in findings.cautions.items()},
    )
