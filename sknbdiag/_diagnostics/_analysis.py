"""The steps of a fit, in order, and the `Analysis` that they leave.

`analyse` counts the table and cross-validates the candidates. From that one record it
gets the causes, the cautions and the verdict. `evaluate` gives the verdict again on
held-out rows, by the same rules.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._additive._costs import positive_class, read_costs
from .._classifiers._gnb import PairCorrections
from .._classifiers._pair_coverage import pair_coverage, warn_of_coverage
from .._classifiers._pair_statistics import PairStatistics
from .._classifiers._prior import ClassPrior
from .._classifiers._registry import CLASSIFIERS
from .._classifiers._statistics import CountStatistics
from .._classifiers._text_rows import encode_texts
from .._columns._embeddings import Embedder
from .._columns._target import refuse_non_classes
from .._counts._counting import Batch, count_marginals
from .._counts._groups import design_effect
from .._counts._training_set import EncodedCounts, InMemory, TrainingSet
from .._utils._typing import Floats, Ints, Table
from ._cutoffs import abstention_table, thresholds_table
from ._features import features_table
from ._label_issues import label_issues_table
from ._parameters import DiagnosticsParameters
from ._records import Dataset, Findings, RowScores, class_results, model_fields
from ._robustness import robustness_table
from ._text import example_texts, with_texts
from ._verdict import GUESS, Verdict, printable
from ._verdict_rules import Judgement, judge
from ._verdict_sentences import Scope, verdict_sentences
from .candidates._candidate import Candidate
from .candidates._resolving import resolve_candidates
from .causes._cause import RepairSequence
from .causes._registry import CAUSES
from .causes._sequence import score_repairs
from .cautions._inspection import Inspection
from .cautions._registry import OF_TRAINING_ROWS, find_cautions
from .cross_validation._decisions import on_new_rows
from .cross_validation._out_of_fold import OutOfFold, cross_validate
from .cross_validation._splits import Data, frequency_scale
from .metrics._comparison import ScoredRows
from .metrics._metrics import Metric
from .metrics._predictions import Predictions
from .pairs._gains import leave_one_out, pair_gains
from .pairs._row_errors import mean_score_error
from .pairs._tables import paired_positions, pairs_table, schemata_table
from .transformer._merged import Merger, choose_merges


@dataclass(frozen=True)
class Analysis:
    """All that fitted diagnostics hold.

    The ``candidates`` are finished. ``gnb`` gives each row's corrections, and holds the
    counts of all the training rows. ``names_were_passed`` says that the columns' names
    came as ``feature_names``, so that later tables need not have any.
    """

    parameters: DiagnosticsParameters
    findings: Findings
    candidates: list[Candidate]
    gnb: PairCorrections
    merger: Merger
    names_were_passed: bool

    @property
    def counted(self) -> EncodedCounts:
        statistics = self.gnb.statistics
        return EncodedCounts(statistics.encoder, statistics.counts)

    @property
    def positive(self) -> int | None:
        """Where the class to find is, as `positive_class` gives it."""
        sizes = self.counted.counts.classes
        return positive_class(self.parameters.pos_label, self.findings.classes, sizes)

    def schemata(self, top: int | None, pair: Any) -> Table:
        """Return the value pairs of all the features, or of the two that are named."""
        statistics, classes = self.gnb.statistics, self.findings.classes
        positions = None if pair is None else paired_positions(statistics, pair)
        pairs = PairStatistics(statistics)
        return schemata_table(pairs, statistics.encoder, classes, top, positions)


def analyse(
    parameters: DiagnosticsParameters, training: TrainingSet, owner: str
) -> Analysis:
    """Fit the diagnostics. ``owner`` is the estimator's name, for warnings."""
    dataset, names_were_passed = Dataset(training.n_rows), False
    if isinstance(training, InMemory):
        has_groups = training.groups is not None
        dataset = Dataset(training.n_rows, training.target_name, has_groups)
        names_were_passed = training.names_were_passed
    target = f"The target {dataset.target!r}" if dataset.target else "y"
    refuse_non_classes(training.classes, training.class_sizes, target)

    counted, data = _count(parameters, training, owner)
    (encoder, counts), classes = counted, data.rows.target.classes
    candidates = resolve_candidates(
        parameters.candidates,
        parameters.estimator,
        parameters.passed_on,
        counted,
        data.rows.table,
        parameters.text_encoder,
    )
    if candidates and parameters.text_encoder is not None:
        encode_texts(Embedder(parameters.text_encoder), training, parameters.max_memory)
    planned = parameters.folds(data, counted, training.n_rows)
    measures = {name: cause.measure_fold for name, cause in CAUSES.items()}
    scores = cross_validate(parameters, planned, candidates, measures)
    folds = scores.folds
    sequence, causes = score_repairs(scores)

    # This much weight in the counts is worth one independent row, in the tests.
    unit = data.duplicates.mean_unit(data.rows.target.weight())
    unit *= design_effect(encoder, data.rows, data.groups)
    statistics = CountStatistics(counted, classes, parameters)
    pairs = PairStatistics(statistics)
    gnb = parameters.gnb_scorer(pairs)
    table_of_pairs, merges = _measure_pairs(scores, pairs, unit)
    findings = Findings(
        dataset=dataset,
        classes=classes,
        columns=encoder.columns_table(),
        features=with_texts(features_table(statistics, encoder, unit), pairs, folds),
        pairs=table_of_pairs,
        pair_coverage=pair_coverage(counted),
        mean_score_error=mean_score_error(gnb, encoder, data.rows, parameters.n_jobs),
        row_scores=RowScores.of(scores.row_errors, scores.rows),
        cautions={},
        scheme=folds.scheme,
        perfect_score=scores.metric.perfect,
        causes=causes,
        example_texts=example_texts(encoder, scores.rows.sample),
        **model_fields(scores.candidates, scores.costs, classes, counts.classes),
    )
    if candidates:
        findings = _with_verdict(findings, scores, statistics, sequence)
    merger = Merger(statistics, encoder, merges)
    analysis = Analysis(
        parameters, findings, scores.candidates, gnb, merger, names_were_passed
    )
    return _with_cutoffs(analysis, scores, isinstance(training, InMemory))


def _count(
    parameters: DiagnosticsParameters, training: TrainingSet, owner: str
) -> tuple[EncodedCounts, Data]:
    """Count all the rows, and find the duplicates among those that are in memory."""
    budget = parameters.pair_budget(len(training.classes), training.n_rows)
    counted, rows = training.count_and_sample(
        budget, parameters.rows_to_hold, parameters.random_state
    )
    warn_of_coverage(owner, counted, budget)
    # Every model, in every fold, reads the columns as the whole table was read.
    rows = replace(rows, table=replace(rows.table, readings=counted.encoder.readings))
    if (scale := frequency_scale(rows, counted.counts.classes.sum())) != 1:
        factors = np.full(len(training.classes), scale)
        counted = counted._replace(counts=counted.counts.scaled(factors))
    return counted, Data.of(
        rows, counted.encoder, training.groups, training.passed, scale
    )


def _measure_pairs(
    scores: OutOfFold, pairs: PairStatistics, unit: float
) -> tuple[Table, Ints]:
    """Return ``pairs_``, and the (n, 2) features that ``output="merged"`` joins."""
    folds, gains, summed_over = scores.folds, scores.pair_gains, scores.rows.sample
    rows, removed = folds.drawn_rows()
    naive, pair_indices = leave_one_out(pairs.statistics, rows, removed)
    if gains is None:  # The rows are independent, so they can be left out one by one.
        gains, summed_over = pair_gains(pairs, naive, pair_indices, rows, removed), rows
    means = gains / summed_over.population_weights().sum()
    table, order = pairs_table(pairs, folds.counted.encoder, means, unit)
    if scores.parameters.output != "merged":
        return table, np.empty((0, 2), int)
    clusters = folds.clusters(folds.drawn[0])
    return table, choose_merges(
        pairs, table, order, naive, pair_indices, rows, removed, clusters
    )


def _with_verdict(
    findings: Findings,
    scores: OutOfFold,
    statistics: CountStatistics,
    sequence: RepairSequence | None,
) -> Findings:
    """Add the verdict, and the results that depend on the recommended model."""
    judgement, scope = _judge(
        scores.parameters,
        scores.metric,
        findings,
        scores.candidates,
        scores.class_counts,
        scores.predictions,
        scores.rows,
        sequence,
        scores.refusals,
    )
    inspection = Inspection(scores, statistics, judgement.verdict)
    findings = replace(
        findings,
        cautions=find_cautions(inspection),
        robustness=robustness_table(inspection.checks, statistics.encoder.names),
    )
    worse = [inspection.other_rows(c) for c in inspection.checks if c.is_worse]
    verdict = _in_words(judgement, findings, scope._replace(worse_on=worse), sequence)
    models = scores.baseline.name, verdict.recommended
    predicted = [scores.of_model(name).predicted for name in models]
    results = class_results(scores.folds.counted.counts.classes, predicted, scores.rows)
    return replace(findings, verdict=verdict, class_results=results)


def _with_cutoffs(
    analysis: Analysis, scores: OutOfFold, is_in_memory: bool
) -> Analysis:
    """Add any recommended model's tables to decide by.

    Rows that were sampled from Dask's partitions have no positions to list.
    """
    findings = analysis.findings
    if findings.verdict is None:
        return analysis
    proba, rows = scores.of_model(findings.verdict.recommended).proba, scores.rows
    findings = replace(findings, abstention=abstention_table(proba, rows))
    if is_in_memory:
        findings = replace(findings, label_issues=label_issues_table(proba, rows))
    if len(findings.classes) == 2:
        costs = read_costs(analysis.parameters.costs, findings.classes)
        thresholds = thresholds_table(proba, rows, analysis.positive or 0, costs)
        findings = replace(findings, thresholds=thresholds)
    return replace(analysis, findings=findings)


def evaluate(analysis: Analysis, data: Data, n_jobs: int | None) -> Verdict:
    """Give the verdict on held-out rows, from the models of all the training rows."""
    parameters, findings = analysis.parameters, analysis.findings
    (encoder, counts), classes = analysis.counted, findings.classes
    table, target = data.rows.table, data.rows.target
    used = np.flatnonzero(target.weight())
    rows = ScoredRows(
        data.rows.take(used),
        used,
        data.duplicates.unit[used],
        None if data.groups is None else data.groups[used],
        class_weights=ClassPrior.of(parameters, classes).row_weights(counts.classes),
    )
    pairs = PairStatistics(analysis.gnb.statistics)
    predictions = {
        candidate.name: found
        for candidate in analysis.candidates
        for found in candidate.new_predictions(encoder, pairs, data, used)
    }
    cautions = {k: v for k, v in findings.cautions.items() if k not in OF_TRAINING_ROWS}
    batch = Batch(table, target, encoder.bind(table), n_jobs)
    if np.array_equal(
        count_marginals(batch, encoder.offsets).marginals, counts.marginals
    ):
        cautions["seen"] = (
            "These look like the training rows, on which the model that recalls "
            "the most wins: use verdict_, or rows that fit did not see."
        )
    judgement, scope = _judge(
        parameters,
        parameters.metric(counts.classes, classes, data),
        findings,
        analysis.candidates,
        counts.classes,
        on_new_rows(analysis.candidates, predictions, findings.costs, classes),
        rows,
    )
    return _in_words(judgement, replace(findings, cautions=cautions), scope, None)


def _judge(
    parameters: DiagnosticsParameters,
    metric: Metric,
    findings: Findings,
    candidates: Sequence[Candidate],
    class_counts: Floats,
    predictions: Mapping[str, Predictions],
    rows: ScoredRows,
    sequence: RepairSequence | None = None,
    refusals: Sequence[str] = (),
) -> tuple[Judgement, Scope]:
    """Judge the candidates' ``predictions`` on some rows.

    Held-out rows have no ``sequence``, so their verdict names no causes. ``refusals``
    is the messages of the models that could not be fitted.
    """
    scored = [c for c in candidates if c.name in predictions]
    peers = [c.name for c in scored if c.is_only_shown]
    default_choice = next((c.name for c in scored if c.is_default_choice), None)
    if parameters.costs is None and GUESS in findings.costs:
        metric = replace(metric, guess="one class for every row")
    judgement = judge(
        {c.name: predictions[c.name] for c in scored},
        rows,
        metric,
        class_counts,
        sequence,
        peers=peers,
        default_choice=default_choice,
        dependent=bool((findings.pairs["q_value"] < 0.05).any()),
        shifts_prior=parameters.shifts_prior,
        guess_costs=findings.costs.get(GUESS),
    )
    names = [c.name for c in candidates]
    scope = Scope(
        tried=[
            c.name for c in scored[1:] if c.name not in (*peers, judgement.thresholded)
        ],
        skipped=[name for name in names if name not in predictions],
        refusals=refusals,
        is_complete=set(CLASSIFIERS) <= set(names),
        has_default_choice=default_choice is not None,
        has_costs=parameters.costs is not None,
        weighs_classes=rows.class_weights is not None,
    )
    return judgement, scope


def _in_words(
    judgement: Judgement,
    findings: Findings,
    scope: Scope,
    sequence: RepairSequence | None,
) -> Verdict:
    """Return the verdict with its sentences and its cautions."""
    sentences, verdict = (
        verdict_sentences(judgement, findings, scope, sequence),
        judgement.verdict,
    )
    return replace(
        verdict,
        # The models were compared on ordinary folds, and not on those other rows.
        adequate=None if verdict.adequate and scope.worse_on else verdict.adequate,
        sentences=list(map(printable, sentences)),
        cautions={kind: printable(text) for kind, text in findings.cautions.items()},
    )
