"""From counts and training rows to `Findings`: the folds, then what they show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._additive._importances import importances
from .._classifiers._base import BaseClassifier, model_of
from .._classifiers._gnb import PairCorrections
from .._classifiers._pair_coverage import pair_coverage
from .._classifiers._statistics import CountStatistics, PairStatistics
from .._columns._encoder import Encoder
from .._counts._groups import design_effect
from .._counts._sampling import Sample
from .._utils._parallel import thread_map
from .._utils._typing import Floats, Ints, Table, Values
from ._contest import Contest, choose_order, run_folds
from ._findings._causes import Causes
from ._findings._cautions import Inspection, find_cautions
from ._findings._confusion import class_results
from ._findings._dependence import features_table, pairs_table, with_texts
from ._findings._merge import choose_merges
from ._findings._pair_gains import left_out, pair_gains
from ._findings._records import Findings, RowScores, Subject
from ._findings._verdict import GUESS
from ._findings._words import specimens
from ._ladder import find_causes
from ._parameters import DiagnosticsParameters
from ._validation._candidates import AFTER_STEPS
from ._validation._code import model_code, threshold_code
from ._validation._contestants import ByOrder, Contestant
from ._validation._decisions import (
    Decisions,
    by_costs,
    guessed_class,
    guessing_model,
    own_costs,
    twin_name,
    with_costs,
)
from ._validation._folds import Folds
from ._validation._responses import Responses
from ._validation._row_errors import RowErrors
from ._validation._studied import Studied
from ._verdict import give_verdict


class Analysis(NamedTuple):
    """The findings, and what the fitted diagnostics keep besides.

    The ``contestants`` are finished. ``merges`` is the (pairs, 2) features that
    ``output="merged"`` joins.
    """

    findings: Findings
    contestants: list[Contestant]
    gnb: PairCorrections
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

    responses: dict[str, Responses] = {}
    costs: dict[str, Any] = {}
    ladder, causes = None, Causes()
    if contestants:
        decisions = Decisions(folds, metric, contest.variants[finished[0].name][0])
        finished, responses, costs = _finish(
            parameters, folds, [finished[0], *contestants[1:]], contest, decisions
        )
    if studied is not None:
        start = responses[finished[0].name]
        ladder, causes = find_causes(
            parameters, folds, contestants, contest, studied, decisions, start
        )

    # The weight in the counts that is worth one independent row.
    unit = data.duplicates.mean_unit(data.rows.target.weight())
    unit *= design_effect(encoder, data.rows, data.groups)
    pairs = PairStatistics(statistics)
    gnb = parameters.gnb_scorer(pairs)
    pairs_found, merges = _study_pairs(parameters, folds, pairs, contest.gains, unit)
    findings = Findings(
        subject=subject,
        classes=classes,
        features=with_texts(features_table(statistics, encoder, unit), pairs, folds),
        pairs=pairs_found,
        pair_coverage=pair_coverage(folds.counted),
        mean_score_error=_mean_score_error(gnb, encoder, data.rows, parameters.n_jobs),
        row_scores=RowScores.of(np.vstack(contest.row_scores), scored),
        cautions=find_cautions(Inspection(statistics, folds, finished[0].estimator))
        if contestants
        else {},
        scheme=folds.scheme,
        perfect_score=metric.perfect,
        causes=causes,
        specimens=specimens(encoder, scored.sample),
        **described(finished, costs, classes, counts.classes),
    )
    if finished:
        known = counts.classes
        if not folds.are_dealt and (scored.given_spans or len(scored.spans) > 1):
            # Where the shares drift, a guess from all the rows would know the future.
            known = np.array(contest.class_counts)[
                np.searchsorted(folds.numbers, folds.fold_of)
            ]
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
        guessed = guessed_class(costs.get(GUESS), classes, counts.classes)
        guess = np.full(len(scored.unit), guessed)
        predictions = [
            responses[name].predicted if name in responses else guess
            for name in (finished[0].name, verdict.recommended)
        ]
        results = class_results(counts.classes, predictions, scored)
        findings = replace(findings, verdict=verdict, class_results=results)
    return Analysis(findings, finished, gnb, merges)


def _finish(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    contest: Contest,
    decisions: Decisions,
) -> tuple[list[Contestant], dict[str, Responses], dict[str, Any]]:
    """Return the finished contestants, their responses, and `Findings.costs`.

    The first is finished already. If it is judged as it is while the repairs decide
    otherwise, its twin follows it.
    """
    examined, classes = contestants[0], folds.data.rows.target.classes
    by_name = {AFTER_STEPS, *(c for c in parameters.candidates if isinstance(c, str))}
    finished, responses, costs = [], {}, {}

    def enter(contestant: Contestant, found: Responses, is_repair: bool) -> None:
        name, own = contestant.name, own_costs(contestant.estimator)
        if is_repair:
            responses[name], costs[name] = decisions.of_repair(found)
        else:
            responses[name] = by_costs(found, own, classes)

    # The default examined model has the diagnostics' parameters, costs among them.
    has_costs = parameters.estimator is None and parameters.costs is not None
    twin = None if has_costs else decisions.twin_of(examined)
    for contestant in filter(None, [examined, twin]):
        finished.append(contestant)
        found = contest.variants[examined.name][0]
        enter(contestant, found, has_costs or contestant is twin)
    if twin is None and decisions.reach(examined, ()):
        # The metric reads no decisions, so the model may as well be given the costs.
        enter(examined, found, True)
    for contestant in contestants[1:]:
        chosen, variants = 0, contest.variants[contestant.name]
        if isinstance(contestant, ByOrder):
            chosen = choose_order(contestant, variants, folds, decisions)
        if variants:
            enter(contestant, variants[chosen], decisions.reach(contestant, by_name))
        finished.append(contestant.finished(chosen, folds.data))
    costs[GUESS] = decisions.of_guess(folds.counted.counts.classes)
    return finished, responses, {k: v for k, v in costs.items() if v is not None}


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
    removed = folds.data.duplicates.unit[positions]
    scores, pair_indices = left_out(pairs.statistics, rows, removed)
    summed_over = folds.scored.sample
    if gains is None:
        gains, summed_over = (
            pair_gains(pairs, scores, pair_indices, rows, removed),
            rows,
        )
    means = gains / summed_over.population_weights().sum()
    table, order = pairs_table(pairs, encoder, means, unit)
    if parameters.output != "merged":
        return table, np.empty((0, 2), int)
    clusters = folds.clusters(positions)
    return table, choose_merges(
        pairs, table, order, scores, pair_indices, rows, removed, clusters
    )


def described(
    contestants: Sequence[Contestant],
    costs: dict[str, Any],
    classes: Values,
    class_counts: Floats,
) -> dict[str, Any]:
    """Return the fields of `Findings` that follow from the finished contestants."""
    descriptions = {c.name: c.description for c in contestants}
    descriptions.setdefault(
        GUESS, "Ignores the features, and predicts the class shares."
    )
    for c in contestants[:1]:
        if (twin := twin_name(c.name, classes)) in descriptions:
            descriptions[twin] = "The same probabilities, and other decisions."
    code = {GUESS: model_code(guessing_model(costs.get(GUESS), classes, class_counts))}
    for c in contestants:
        own = costs.get(c.name)
        if isinstance(c.estimator, BaseClassifier):
            code[c.name] = replace(
                c, estimator=with_costs(c.estimator, own, classes)
            ).code
        else:
            code[c.name] = threshold_code(c.code, own, classes)
    weighted = [c.estimator for c in contestants if isinstance(c, ByOrder)]
    return {
        "descriptions": descriptions,
        "code": code,
        "costs": costs,
        "interactions": importances(model_of(weighted[0])).interactions
        if weighted
        else {},
    }


def _mean_score_error(
    gnb: PairCorrections, encoder: Encoder, rows: Sample, n_jobs: int | None
) -> float:
    """Return Stephens et al.'s predictor, for which rows stay in the counts."""
    encode = encoder.bind(rows.table)

    def visit(run: slice) -> tuple[float, float]:
        block, weights = encode(run), rows.population_weights(run)
        errors = RowErrors(gnb.naive.log_scores(block), gnb.corrections(block)[:, None])
        return (np.abs(errors.totals()[1]) * weights).sum(), weights.sum()

    parts = thread_map(
        visit, rows.table.blocks(max(gnb.width, gnb.statistics.n_classes)), n_jobs
    )
    total, weight = np.sum(list(parts), axis=0)
    return float(total / weight)
