"""Everything that the diagnostics learn from the rows, beyond the counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._encoding._encoder import Encoder
from .._encoding._suspects import is_identifier
from .._measures import cancellation
from .._models._base import BaseClassifier
from .._models._evidence import Evidence
from .._models._gnb_scorer import GNBScorer
from .._models._scorer import Scorer
from .._parallel import thread_map
from .._typing import Array, Table
from . import _wording as wording
from ._candidates import COUNTED, WEIGHTED, candidate_names, cross_fitted_scores, refit
from ._merge import choose_merges
from ._row_errors import RowErrors
from ._sample import Rows, draw_sample, sample_size
from ._survey import survey
from ._tables import pairs_table
from ._verdict import NAIVE, Verdict, default_scoring, judge

#: How many training rows' scores are kept for the plots.
_PLOTTED_ROWS = 2000


@dataclass
class Findings:
    """Plain values, but for ``verdict`` and the fitted ``weighted`` candidate."""

    pairs: Table
    merges: Array
    mean_score_error: float
    cancelled: float
    #: S_NB, ΔS_total and |ΔS_total| of some left-out rows, on axis 0.
    row_scores: Array
    identifiers: list[str]
    verdict: Verdict | None = None
    weighted: Any = None


def candidate_scorers(evidence: Evidence, gnb: GNBScorer) -> dict[str, Scorer]:
    """Return the count-based candidates that the pair tables can serve."""
    scorers = {}
    for name in candidate_names(evidence.settings["candidates"]) or [NAIVE]:
        kind = COUNTED[name]._scorer_type if name in COUNTED else None
        if kind is not None and (kind.degrades or evidence.layout.tabled.all()):
            scorers[name] = gnb if type(gnb) is kind else kind(evidence)
    return scorers


def give_verdict(
    evidence: Evidence, findings: Findings, log_scores: dict[str, Array], rows: Rows
) -> Verdict:
    settings, counts = evidence.settings, evidence.counts.classes
    scoring = settings["scoring"] or default_scoring(counts)
    left_out = [
        n for n in candidate_names(settings["candidates"]) if n not in log_scores
    ]
    caveats = wording.caveats(findings.identifiers, left_out)
    return judge(
        log_scores, rows, scoring, counts, findings.pairs, findings.cancelled, caveats
    )


def investigate(
    gnb: GNBScorer,
    encoder: Encoder,
    rows: Rows,
    weighted: BaseClassifier | None,
    n_jobs: int | None,
) -> Findings:
    """Study the training ``rows``, whose counts ``gnb`` was made from."""
    evidence, settings = gnb.evidence, gnb.evidence.settings
    size = sample_size(settings["subsample"], len(evidence.layout.pairs[0]))
    sample, positions = draw_sample(rows, size, settings["random_state"])
    surveyed = survey(candidate_scorers(evidence, gnb), gnb, encoder, sample, n_jobs)
    pairs, order = pairs_table(evidence, encoder, surveyed)
    merges = np.empty((0, 2), int)
    if settings["output"] == "merged":
        merges = choose_merges(evidence, pairs, order, surveyed, sample)
    signed, absolute = (np.abs(surveyed.row_scores[:, 1:]).T * sample.weight()).sum(
        axis=1
    )
    findings = Findings(
        pairs=pairs,
        merges=merges,
        mean_score_error=_mean_score_error(gnb, encoder, rows, n_jobs),
        cancelled=float(cancellation(signed, absolute)),
        row_scores=surveyed.row_scores[:: -(-len(positions) // _PLOTTED_ROWS)].T.copy(),
        identifiers=_identifiers(evidence, encoder, sample),
    )
    log_scores = dict(surveyed.scores)
    if weighted is not None:
        table, target = rows.table, rows.target
        log_scores[WEIGHTED] = cross_fitted_scores(
            weighted, table, target, positions, settings["random_state"]
        )
        findings.weighted = refit(weighted, table, target.index, target.weights)
    if candidate_names(settings["candidates"]):
        findings.verdict = give_verdict(evidence, findings, log_scores, sample)
    return findings


def _mean_score_error(
    gnb: GNBScorer, encoder: Encoder, rows: Rows, n_jobs: int | None
) -> float:
    """Return the paper's predictor, for which rows stay in the counts."""
    encode = encoder.bind(rows.table)

    def visit(run: slice) -> tuple[float, float]:
        block, weights = encode(run), rows.weight(run)
        errors = RowErrors(gnb.naive_scores(block), gnb.corrections(block)[:, None])
        return (np.abs(errors.totals()[1]) * weights).sum(), weights.sum()

    parts = thread_map(visit, rows.table.blocks(gnb.block_width()), n_jobs)
    total, weight = np.sum(list(parts), axis=0)
    return float(total / weight)


def _identifiers(evidence: Evidence, encoder: Encoder, rows: Rows) -> list[str]:
    n_rows = rows.expansion[rows.target.index].sum()
    return encoder.names[is_identifier(evidence.k, n_rows)].tolist()
