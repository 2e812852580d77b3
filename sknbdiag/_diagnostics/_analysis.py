"""From counts and training rows to `Findings`: the folds, then what they show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base._parallel import thread_map
from .._base._typing import Floats, Ints, Table
from .._counts._groups import design_effect
from .._counts._sampling import Sample
from .._encoding._encoder import Encoder
from .._findings._causes import Causes
from .._findings._cautions import Inspection, find_cautions
from .._findings._confusion import class_results
from .._findings._dependence import features_table, pairs_table, with_texts
from .._findings._merge import choose_merges
from .._findings._pair_gains import left_out, pair_gains
from .._findings._records import Findings, RowScores, Subject
from .._findings._verdict import GUESS
from .._findings._words import specimens
from .._models._classifier import importances_of
from .._models._gnb import GNBScorer
from .._models._naive import NaiveScorer
from .._models._statistics import CountStatistics, PairStatistics
from .._validation._contestants import ByOrder, Contestant
from .._validation._folds import Folds
from .._validation._row_errors import RowErrors
from .._validation._studied import Studied
from ._contest import choose_order, run_folds
from ._ladder import find_causes
from ._parameters import DiagnosticsParameters
from ._verdict import give_verdict


class Analysis(NamedTuple):
    """The findings, and what the fitted diagnostics keep besides.

    The ``contestants`` are finished. ``merges`` is the (pairs, 2) features that
    ``output="merged"`` joins.
    """

    findings: Findings
    contestants: list[Contestant]
    gnb: GNBScorer
    merges: Ints


def analyse(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    subject: Subject,
) -> Analysis:
    """Study the training rows, all of which are in the folds' counts."""
    (encoder, counts), data, scored = folds.counted, folds.data, folds.scored
    classes = data.rows.target.classes
    statistics = CountStatistics(folds.counted, classes, parameters)
    metric = parameters.metric(counts.classes, classes, data)
    has_ladder = bool(contestants) and len(np.unique(scored.sample.target.index)) > 1
    # The examined model is fitted first, as a pipeline's steps name its features.
    finished = [contestant.finished(0, data) for contestant in contestants[:1]]
    studied = Studied.of(finished[0], folds) if has_ladder else None
    contest = run_folds(parameters, folds, contestants, studied)
    contestants = [c for c in contestants if c.name not in contest.refusals]

    responses = {}
    for contestant in contestants:
        chosen, variants = 0, contest.variants[contestant.name]
        if isinstance(contestant, ByOrder):
            chosen = choose_order(contestant, variants, folds, metric)
        if variants:
            responses[contestant.name] = variants[chosen]
        if contestant is not contestants[0]:
            finished.append(contestant.finished(chosen, data))
    ladder, causes = None, Causes()
    if studied is not None:
        ladder, causes = find_causes(
            parameters, folds, contestants, contest, studied, metric
        )

    # The weight in the counts that is worth one independent row.
    unit = data.observations.mean_unit(data.rows.target.weight())
    unit *= design_effect(encoder, data.rows, data.groups)
    pairs = PairStatistics(statistics)
    gnb = parameters.gnb_scorer(pairs)
    pairs_found, merges = _study_pairs(parameters, folds, pairs, contest.gains, unit)
    findings = Findings(
        subject=subject,
        classes=classes,
        features=with_texts(features_table(statistics, encoder, unit), pairs, folds),
        pairs=pairs_found,
        pair_coverage=folds.counted.pair_coverage(),
        mean_score_error=_mean_score_error(gnb, encoder, data.rows, parameters.n_jobs),
        row_scores=RowScores.of(np.vstack(contest.row_scores), scored),
        cautions=find_cautions(Inspection(statistics, folds, finished[0].estimator))
        if contestants
        else {},
        scheme=folds.scheme,
        perfect_score=metric.perfect,
        causes=causes,
        specimens=specimens(encoder, scored.sample),
        **described(finished),
    )
    if finished:
        known = counts.classes
        if not folds.are_dealt and (scored.given_spans or len(scored.spans) > 1):
            # Where the shares drift, a guess from all the rows would know the future.
            known = np.vstack(contest.class_counts)
        refusals = list(contest.refusals.values())
        verdict = give_verdict(
            parameters,
            metric,
            findings,
            finished,
            known,
            responses,
            scored,
            ladder,
            refusals,
        )
        guess = np.full(len(scored.unit), counts.classes.argmax())
        predictions = [
            responses[name].predicted if name in responses else guess
            for name in (finished[0].name, verdict.recommended)
        ]
        results = class_results(counts.classes, predictions, scored)
        findings = replace(findings, verdict=verdict, class_results=results)
    return Analysis(findings, finished, gnb, merges)


def _study_pairs(
    parameters: DiagnosticsParameters,
    folds: Folds,
    pairs: PairStatistics,
    gains: Floats | None,
    unit: float,
) -> tuple[Table, Ints]:
    """Return ``pairs_``, and the features to merge.

    Independent rows are left out one by one. Rows in groups or in time order would
    vouch for each other, so their ``gains`` have come from the folds.
    """
    encoder, (positions, _) = folds.counted.encoder, folds.drawn
    rows = folds.sample(positions, folds.data.rows.target.weight(positions))
    removed = folds.data.observations.unit[positions]
    scores, slots = left_out(
        NaiveScorer(pairs.statistics, pairs), encoder, rows, removed
    )
    summed_over = folds.scored.sample
    if gains is None:
        gains, summed_over = pair_gains(pairs, scores, slots, rows, removed), rows
    means = gains / summed_over.expanded_weights().sum()
    table, order = pairs_table(pairs, encoder, means, unit)
    if parameters.output != "merged":
        return table, np.empty((0, 2), int)
    clusters = folds.clusters(positions)
    return table, choose_merges(
        pairs, table, order, scores, slots, rows, removed, clusters
    )


def described(contestants: Sequence[Contestant]) -> dict[str, Any]:
    """Return the fields of `Findings` that follow from the finished contestants."""
    descriptions = {c.name: c.description for c in contestants}
    descriptions.setdefault(
        GUESS, "Ignores the features, and predicts the class shares."
    )
    weighted = [c.estimator for c in contestants if isinstance(c, ByOrder)]
    return {
        "descriptions": descriptions,
        "code": {GUESS: f"{GUESS}()"} | {c.name: c.code for c in contestants},
        "interactions": importances_of(weighted[0])[0].interactions if weighted else {},
    }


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
