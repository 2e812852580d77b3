"""From counts and training rows to `Findings`, and to each candidate's scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._counts._sampling import Sample, draw_sample, mixed_quotas
from .._encoding._blocks import assemble_rows
from .._encoding._encoder import Encoder
from .._encoding._suspects import is_identifier
from .._measures import cancellation
from .._models._gnb import AsymmetricScorer, GNBScorer, SymmetricScorer
from .._models._naive import NaiveScorer
from .._models._scorer import Scorer
from .._models._statistics import CountStatistics, PairStatistics
from .._parallel import thread_map
from .._parameters import (
    NONE,
    SEED,
    PairParameters,
    Rule,
    checked_by,
    integer,
    is_sequence,
    options,
)
from .._training import EncodedCounts
from .._typing import Floats, Ints
from ._candidates import NAIVE, Candidate, candidate_names, cross_fitted_scores, refit
from ._leave_one_out import leave_one_out, sample_size
from ._merge import choose_merges
from ._metrics import METRICS
from ._records import Findings, RowScores
from ._row_errors import RowErrors
from ._tables import features_table, pairs_table

#: How many training rows' scores are kept for the plots.
_PLOTTED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class DiagnosticsParameters(PairParameters):
    """The parameters of `DependencyDiagnostics`, with ``candidates`` as their names."""

    subsample: int | None = checked_by(NONE, integer(1))
    random_state: Any = checked_by(SEED)
    symmetric: bool = checked_by(
        Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
    )
    output: str = checked_by(options("errors", "merged"))
    scoring: str | None = checked_by(NONE, options(*METRICS))
    candidates: list[str] = checked_by(
        NONE, Rule(is_sequence, "a list of classifiers' names")
    )

    @classmethod
    def of(cls, estimator: Any) -> Self:
        parameters = super().of(estimator)
        return replace(parameters, candidates=candidate_names(parameters.candidates))


class Analysis(NamedTuple):
    """The findings, with no verdict yet, and what that is to be given on.

    ``log_scores`` is by candidate: out of sample, as (rows of ``sample``, classes).
    ``refitted`` holds the candidates that are not counted, fitted on all rows.
    ``merges`` is the (pairs, 2) features that ``output="merged"`` joins.
    """

    findings: Findings
    sample: Sample
    log_scores: dict[str, Floats]
    refitted: dict[str, Any]
    gnb: GNBScorer
    merges: Ints


def gnb_scorer(parameters: DiagnosticsParameters, pairs: PairStatistics) -> GNBScorer:
    """Return the model whose pairs the per-row figures use."""
    kind = SymmetricScorer if parameters.symmetric else AsymmetricScorer
    return kind(pairs.statistics, pairs)


def analyse(
    parameters: DiagnosticsParameters,
    counted: EncodedCounts,
    rows: Sample,
    candidates: Sequence[Candidate],
) -> Analysis:
    """Study the training ``rows``, all of which are in the counts."""
    encoder, statistics = counted.encoder, CountStatistics(counted, parameters)
    pairs, seed = PairStatistics(statistics), parameters.random_state
    gnb = gnb_scorer(parameters, pairs)
    size = sample_size(parameters.subsample, statistics.layout)
    sample, positions = draw_sample(rows, size, mixed_quotas, seed)
    scorers = _counted_scorers(candidates, gnb, pairs)
    scorers = scorers or {NAIVE: NaiveScorer(statistics, pairs)}
    left_out = leave_one_out(scorers, gnb, pairs, encoder, sample, parameters.n_jobs)
    table, order = pairs_table(pairs, encoder, left_out)
    merges = np.empty((0, 2), int)
    if parameters.output == "merged":
        merges = choose_merges(pairs, table, order, left_out, sample)

    errors = np.abs(left_out.row_scores[:, 1:]).T * sample.expanded_weights()
    step = -(-len(positions) // _PLOTTED_ROWS)
    naive, signed, absolute = left_out.row_scores[::step].T.copy()
    cancelled = float(cancellation(*errors.sum(axis=1)))
    n_rows = sample.expansion[sample.target.index].sum()
    findings = Findings(
        classes=rows.target.classes,
        features=features_table(statistics, encoder),
        pairs=table,
        pair_coverage=counted.pair_coverage(),
        mean_score_error=_mean_score_error(gnb, encoder, rows, parameters.n_jobs),
        row_scores=RowScores(naive, signed, absolute, cancelled),
        identifiers=encoder.names[is_identifier(statistics.k, n_rows)].tolist(),
        descriptions={c.name: c.description for c in candidates},
    )
    log_scores, refitted = dict(left_out.log_scores), {}
    for candidate in candidates:
        if not candidate.is_counted:
            model, name, target = candidate.estimator, candidate.name, rows.target
            scores = cross_fitted_scores(model, rows.table, target, positions, seed)
            log_scores[name] = scores
            refitted[name] = refit(model, rows.table, target.index, target.weights)
    return Analysis(findings, sample, log_scores, refitted, gnb, merges)


def held_out_scores(
    candidates: Sequence[Candidate],
    gnb: GNBScorer,
    refitted: Mapping[str, Any],
    encoder: Encoder,
    rows: Sample,
    n_jobs: int | None,
) -> dict[str, Floats]:
    """Return each candidate's (rows, classes) log scores of rows that are new to it."""
    encode = encoder.bind(rows.table)

    def score(scorer: Scorer, run: slice) -> Floats:
        return scorer.log_scores(encode(run))

    scorers = _counted_scorers(candidates, gnb, PairStatistics(gnb.statistics))
    log_scores = {
        name: assemble_rows(
            partial(score, scorer), rows.table.blocks(scorer.block_width()), n_jobs
        )
        for name, scorer in scorers.items()
    }
    # The names have been checked, and warned of, once already.
    table = replace(rows.table, given_names=encoder.given_names)
    return log_scores | {
        name: model.predict_joint_log_proba(table) for name, model in refitted.items()
    }


def _counted_scorers(
    candidates: Sequence[Candidate], gnb: GNBScorer, pairs: PairStatistics
) -> dict[str, Scorer]:
    """Return the count-based candidates that the pair tables can serve."""
    scorers: dict[str, Scorer] = {}
    complete = pairs.statistics.layout.tabled.all()
    for candidate in candidates:
        if candidate.is_counted:
            model = candidate.estimator
            if type(gnb) is model._scorer_type:
                scorers[candidate.name] = gnb
            elif complete or not model._scorer_type.needs_all_pairs:
                statistics = pairs.statistics.under(model._parameters_type.of(model))
                scorers[candidate.name] = model._scorer_type(statistics, pairs)
    return scorers


def _mean_score_error(
    gnb: GNBScorer, encoder: Encoder, rows: Sample, n_jobs: int | None
) -> float:
    """Return the paper's predictor, for which rows stay in the counts."""
    encode = encoder.bind(rows.table)

    def visit(run: slice) -> tuple[float, float]:
        block, weights = encode(run), rows.expanded_weights(run)
        errors = RowErrors(gnb.naive_scores(block), gnb.corrections(block)[:, None])
        return (np.abs(errors.totals()[1]) * weights).sum(), weights.sum()

    parts = thread_map(visit, rows.table.blocks(gnb.block_width()), n_jobs)
    total, weight = np.sum(list(parts), axis=0)
    return float(total / weight)
