"""From counts and training rows to `Findings`, and to each candidate's scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base._parallel import thread_map
from .._base._typing import Floats, Ints
from .._counts._copies import find_observations
from .._counts._groups import design_effect
from .._counts._sampling import Sample
from .._encoding._encoder import Encoder
from .._encoding._target import are_too_light
from .._fitting._training import EncodedCounts
from .._models._gnb import GNBScorer
from .._models._statistics import CountStatistics
from .._numerics._measures import cancellation
from ._candidates import NAIVE, Candidate, learned_interactions
from ._causes import Causes, Ladder, climb
from ._cautions import Inspection, find_cautions
from ._dependence import features_table, pairs_table
from ._leave_one_out import sample_size
from ._merge import choose_merges
from ._naive_models import NAIVE_TYPES
from ._parameters import DiagnosticsParameters
from ._records import Findings, RowScores, Subject
from ._refits import Data
from ._row_errors import RowErrors
from ._scorers import choose_metric
from ._scoring import CountedModels, score_counted, score_refitted
from ._validation import ScoredRows, Validation, by_folds, one_out

#: How many training rows' scores are kept for the plots.
_PLOTTED_ROWS = 2000


class Analysis(NamedTuple):
    """The findings, with no verdict yet, and what that is to be given on.

    ``ladder`` is None without candidates, or without two classes. ``log_scores`` is by
    candidate: out of sample, as (``scored`` rows, classes). The ``candidates`` that are
    not counted have been fitted on all rows. ``merges`` is the (pairs, 2) features that
    ``output="merged"`` joins.
    """

    findings: Findings
    scored: ScoredRows
    log_scores: dict[str, Floats]
    candidates: list[Candidate]
    ladder: Ladder | None
    gnb: GNBScorer
    merges: Ints


def analyse(
    parameters: DiagnosticsParameters,
    counted: EncodedCounts,
    data: Data,
    candidates: Sequence[Candidate],
    subject: Subject,
) -> Analysis:
    """Study the training rows, all of which are in the counts."""
    counted, data = _as_frequencies(counted, data)
    (encoder, counts), (rows, groups, _) = counted, data
    statistics = CountStatistics(counted, rows.target.classes, parameters)
    metric = choose_metric(parameters.scoring, rows.target.classes, counts.classes)
    observations = find_observations(rows.table, rows.target)
    sampling = (
        sample_size(parameters.subsample, statistics.layout),
        parameters.random_state,
    )
    if parameters.cv is None and groups is None:
        validation = one_out(rows, observations, *sampling)
    else:
        validation = by_folds(rows, observations, parameters.cv, groups, *sampling)

    models = CountedModels.of(encoder, statistics, parameters, candidates)
    left_out = score_counted(models, parameters, candidates, data, validation)
    unit = observations.mean_unit(rows.target.weight())
    if groups is not None:
        unit *= design_effect(encoder, rows, groups)
    table, order = pairs_table(models.pairs, encoder, left_out, unit)
    merges = np.empty((0, 2), int)
    if parameters.output == "merged":
        sample, removed = (
            validation.scored.sample,
            observations.unit[validation.positions],
        )
        subtracted = left_out
        if not validation.leaves_one_out:  # the merged columns are those of all rows
            naive = models._replace(scorers={NAIVE: models.scorers[NAIVE]})
            subtracted = naive.leave_out(validation, np.arange(len(removed)), removed)
        merges = choose_merges(models.pairs, table, order, subtracted, sample, removed)

    log_scores, fitted = dict(left_out.log_scores), []
    by_order: dict[int, Floats] = {}
    for candidate in candidates:
        if not candidate.is_counted:
            refitted = score_refitted(candidate, data, validation, metric)
            log_scores[candidate.name] = refitted.log_scores
            candidate = candidate._replace(estimator=refitted.fitted)
            by_order |= refitted.by_order
        fitted.append(candidate)
    inspection = Inspection(
        parameters, encoder, statistics, data, observations, validation
    )
    ladder, causes = None, Causes()
    if candidates and len(np.unique(validation.scored.sample.target.index)) > 1:
        ladder, causes = climb(
            inspection, fitted, models.scorers[NAIVE], log_scores, by_order, metric
        )
    findings = Findings(
        subject=subject,
        classes=rows.target.classes,
        features=features_table(statistics, encoder, unit),
        pairs=table,
        pair_coverage=counted.pair_coverage(),
        mean_score_error=_mean_score_error(
            models.gnb, encoder, rows, parameters.n_jobs
        ),
        row_scores=_row_scores(left_out.row_scores, validation),
        cautions=find_cautions(inspection) if candidates else {},
        descriptions={c.name: c.description for c in candidates},
        code={c.name: c.code for c in fitted},
        interactions=learned_interactions(fitted),
        scheme=_scheme(validation, candidates),
        perfect_score=metric.perfect,
        causes=causes,
    )
    return Analysis(
        findings, validation.scored, log_scores, fitted, ladder, models.gnb, merges
    )


def _as_frequencies(counted: EncodedCounts, data: Data) -> tuple[EncodedCounts, Data]:
    """Scale weights that are far too light to average 1, or smoothing would decide."""
    counts, rows = counted.counts, data.rows
    weights, total = rows.target.weight(), float(counts.classes.sum())
    n_rows = rows.expansion[rows.target.index[weights > 0]].sum()
    if not are_too_light(total, n_rows):
        return counted, data
    scale = total / n_rows
    cells = None if counts.cells is None else counts.cells / scale
    counts = replace(
        counts,
        classes=counts.classes / scale,
        singles=counts.singles / scale,
        cells=cells,
    )
    rows = rows._replace(target=replace(rows.target, weights=weights / scale))
    return counted._replace(counts=counts), data._replace(rows=rows)


def _row_scores(scores: Floats, validation: Validation) -> RowScores:
    """Keep some of the (rows, 3) `LeftOutResults.row_scores`, each row once."""
    errors = np.abs(scores[:, 1:]).T * validation.scored.sample.expanded_weights()
    first = np.unique(validation.positions, return_index=True)[1]
    naive, signed, absolute = scores[first[:: -(-len(first) // _PLOTTED_ROWS)]].T.copy()
    return RowScores(naive, signed, absolute, float(cancellation(*errors.sum(axis=1))))


def _scheme(validation: Validation, candidates: Sequence[Candidate]) -> str:
    in_folds = [
        c.name
        for c in candidates
        if not c.is_counted and type(c.estimator) not in NAIVE_TYPES
    ]
    if validation.leaves_one_out and in_folds:
        return f"{validation.scheme}; {', '.join(in_folds)} in five folds"
    return validation.scheme


def _mean_score_error(
    gnb: GNBScorer, encoder: Encoder, rows: Sample, n_jobs: int | None
) -> float:
    """Return Stephens et al.'s predictor, for which rows stay in the counts."""
    encode = encoder.bind(rows.table)

    def visit(run: slice) -> tuple[float, float]:
        block, weights = encode(run), rows.expanded_weights(run)
        errors = RowErrors(gnb.naive_scores(block), gnb.corrections(block)[:, None])
        return (np.abs(errors.totals()[1]) * weights).sum(), weights.sum()

    parts = thread_map(visit, rows.table.blocks(gnb.block_width()), n_jobs)
    total, weight = np.sum(list(parts), axis=0)
    return float(total / weight)
