"""A verdict with its words.

Pickles of a bare verdict from release 0.1.0 look for `Verdict` in this module.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._classifiers._registry import CLASSIFIERS
from .._utils._typing import Floats
from ._findings._causes import Ladder
from ._findings._records import Findings
from ._findings._sentences import Scope, verdict_sentences
from ._findings._verdict import GUESS, Verdict, judge, printable
from ._parameters import DiagnosticsParameters
from ._validation._comparison import ScoredRows
from ._validation._contestants import ByOrder, Contestant, Peer
from ._validation._metrics import Metric
from ._validation._responses import Responses


def give_verdict(
    parameters: DiagnosticsParameters,
    metric: Metric,
    findings: Findings,
    contestants: Sequence[Contestant],
    class_counts: Floats,
    responses: Mapping[str, Responses],
    rows: ScoredRows,
    ladder: Ladder | None = None,
    refusals: Sequence[str] = (),
) -> Verdict:
    """Judge the contestants' ``responses`` on some rows, and word the result.

    Held-out rows have no ``ladder``, so their verdict names no causes. ``refusals`` is
    the messages of the models that could not be fitted.
    """
    scored = [c for c in contestants if c.name in responses]
    peers = [c.name for c in scored if isinstance(c, Peer)]
    favourite = next((c.name for c in scored if isinstance(c, ByOrder)), None)
    if parameters.costs is None and GUESS in findings.costs:
        metric = replace(metric, guess="one class for every row")
    judgement = judge(
        {c.name: responses[c.name] for c in scored},
        rows,
        metric,
        class_counts,
        ladder,
        peers=peers,
        favourite=favourite,
        dependent=bool((findings.pairs["q_value"] < 0.05).any()),
        shifts_prior=parameters.shifts_prior,
        guess_costs=findings.costs.get(GUESS),
    )
    names = [c.name for c in contestants]
    scope = Scope(
        tried=[c.name for c in scored[1:] if c.name not in (*peers, judgement.twin)],
        skipped=[name for name in names if name not in responses],
        refusals=refusals,
        is_complete=set(CLASSIFIERS) <= set(names),
        has_favourite=favourite is not None,
        has_costs=parameters.costs is not None,
        weighs_classes=rows.class_weights is not None,
    )
    sentences = verdict_sentences(judgement, findings, scope, ladder)
    return replace(
        judgement.verdict,
        sentences=list(map(printable, sentences)),
        cautions={kind: printable(text) for kind, text in findings.cautions.items()},
    )
