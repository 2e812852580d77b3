"""From counts and training rows to `Findings`, and to each candidate's scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._base._parallel import thread_map
from .._base._typing import Floats, Ints, Table
from .._counts._groups import design_effect
from .._counts._sampling import Sample
from .._encoding._encoder import Encoder
from .._findings._causes import CAUSES, START, Causes, Ladder, climb
from .._findings._cautions import Inspection, find_cautions
from .._findings._dependence import features_table, pairs_table
from .._findings._merge import choose_merges
from .._findings._pair_gains import left_out, pair_gains
from .._findings._records import Findings, RowScores, Subject
from .._models._classifier import importances_of
from .._models._gnb import GNBScorer
from .._models._naive import NaiveScorer
from .._models._statistics import CountStatistics, PairStatistics
from .._validation._candidates import configured
from .._validation._code import calibration_code, model_code
from .._validation._comparison import Comparison
from .._validation._contestants import ByOrder, Contestant
from .._validation._evidence import Evidence, studied_features
from .._validation._folds import Fold, Folds
from .._validation._metrics import Metric
from .._validation._reweighting import reweigh
from .._validation._row_errors import RowErrors
from .._validation._scorers import choose_metric
from .._weighted._estimator import WeightedGNB
from ._parameters import DiagnosticsParameters


class Analysis(NamedTuple):
    """The findings, with no verdict yet, and what that is to be given on.

    ``log_scores`` is by contestant: out of sample, as (scored rows, classes). Those in
    ``contestants`` are finished. ``ladder`` is None without any, or without two
    classes. ``merges`` is the (pairs, 2) features that ``output="merged"`` joins.
    """

    findings: Findings
    log_scores: dict[str, Floats]
    contestants: list[Contestant]
    ladder: Ladder | None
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
    metric = choose_metric(parameters.scoring, classes, counts.classes)
    has_ladder = bool(contestants) and len(np.unique(scored.sample.target.index)) > 1
    studied = studied_features(counts, len(scored.unit)) if has_ladder else None
    variants, evidence, row_scores, gains = _run_folds(
        parameters, folds, contestants, studied
    )

    log_scores, finished = {}, []
    for contestant in contestants:
        chosen, scores = 0, variants[contestant.name]
        if len(scores) > 1:
            by_number = {str(number): s for number, s in enumerate(scores)}
            chosen = int(
                Comparison(metric, by_number, scored).simplest_of([*by_number])
            )
        if scores:
            log_scores[contestant.name] = scores[chosen]
        finished.append(contestant.finished(chosen, data))
    ladder, causes = None, Causes()
    if evidence is not None and studied is not None:
        ladder, causes = _find_causes(
            parameters, folds, contestants, variants, evidence, studied, metric
        )

    # The weight in the counts that is worth one independent row.
    unit = data.observations.mean_unit(data.rows.target.weight())
    unit *= design_effect(encoder, data.rows, data.groups)
    pairs = PairStatistics(statistics)
    gnb = parameters.gnb_scorer(pairs)
    pairs_found, merges = _study_pairs(parameters, folds, pairs, gains, unit)
    findings = Findings(
        subject=subject,
        classes=classes,
        features=features_table(statistics, encoder, unit),
        pairs=pairs_found,
        pair_coverage=folds.counted.pair_coverage(),
        mean_score_error=_mean_score_error(gnb, encoder, data.rows, parameters.n_jobs),
        row_scores=RowScores.of(row_scores, scored, folds.positions),
        cautions=find_cautions(Inspection(statistics, folds)) if contestants else {},
        descriptions={c.name: c.description for c in finished},
        code={c.name: c.code for c in finished},
        interactions=learned_interactions(finished),
        scheme=folds.scheme,
        perfect_score=metric.perfect,
        causes=causes,
    )
    return Analysis(findings, log_scores, finished, ladder, gnb, merges)


def _run_folds(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    studied: Ints | None,
) -> tuple[dict[str, list[Floats]], Evidence | None, Floats, Floats | None]:
    """Take all that is needed from each fold, so that it is counted only once.

    Return, over all the lines: each contestant's variants' log scores; the examined
    model's evidence for the ``studied`` features; the (lines, 3) `RowErrors.totals`;
    and, unless the folds are the default ones, the sums of `pair_gains`.
    """
    scores: dict[str, list[list[Floats]]] = {c.name: [] for c in contestants}
    pieces, row_scores, gains = [], [], None
    for fold in folds:
        for contestant in contestants:
            scores[contestant.name].append(contestant.log_scores(fold))
        if studied is not None:
            examined = contestants[0]
            (own,) = scores[examined.name][-1]
            pieces.append(Evidence.of(examined, fold, studied, own))
        row_scores.append(RowErrors.totals_of(parameters.gnb_scorer(fold.pairs), fold))
        if not folds.are_dealt:
            gains = _gains_in(fold) + (0 if gains is None else gains)
    # A contestant that missed any fold is left with no variant.
    variants = {
        name: [np.vstack(variant) for variant in zip(*by_fold, strict=False)]
        for name, by_fold in scores.items()
    }
    evidence = Evidence.joined(pieces) if pieces else None
    return variants, evidence, np.vstack(row_scores), gains


def _gains_in(fold: Fold) -> Floats:
    """Return `pair_gains` on a fold's rows, by the pairs of all the training rows."""
    rows = fold.folds.sample(fold.positions, fold.weights)
    pairs, none = fold.pairs, np.zeros(len(fold.positions))
    naive = NaiveScorer(pairs.statistics, pairs)
    found = pair_gains(
        pairs, *left_out(naive, fold.counted.encoder, rows, none), rows, none
    )
    # With its own bins, a fold may have paired other features.
    whole = fold.folds.counted.counts.layout
    assert whole is not None
    keys = [
        layout.features[layout.pairs[0]] * len(layout.offsets)
        + layout.features[layout.pairs[1]]
        for layout in (whole, pairs.statistics.layout)
    ]
    _, in_whole, in_fold = np.intersect1d(keys[0], keys[1], True, return_indices=True)
    gains = np.zeros((3, len(keys[0])))
    gains[:, in_whole] = found[:, in_fold]
    return gains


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
    if gains is None:
        gains = pair_gains(pairs, scores, slots, rows, removed)
    means = (
        gains
        / (rows if folds.are_dealt else folds.scored.sample).expanded_weights().sum()
    )
    table, order = pairs_table(pairs, encoder, means, unit)
    if parameters.output != "merged":
        return table, np.empty((0, 2), int)
    return table, choose_merges(pairs, table, order, scores, slots, rows, removed)


def _find_causes(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    variants: Mapping[str, list[Floats]],
    evidence: Evidence,
    studied: Ints,
    metric: Metric,
) -> tuple[Ladder, Causes]:
    """Score every step of the ladder, and write the code of each."""
    examined = contestants[0]
    calibrated, reweighted = reweigh(evidence, folds, examined, studied)
    scores = {
        START: variants[examined.name][0],
        "calibration": calibrated.log_scores,
        "redundancy": reweighted.log_scores,
    }
    orders = next((variants[c.name] for c in contestants if isinstance(c, ByOrder)), [])
    n_classes = len(folds.counted.counts.classes)
    fixes = {"calibration": calibration_code(examined.estimator, n_classes)}
    weighted = configured(WeightedGNB, parameters.passed_on)
    for name, cause in CAUSES.items():
        if cause.max_order:
            fixes[name] = model_code(weighted, max_order=cause.max_order)
        if orders and name not in scores:
            scores[name] = orders[cause.max_order - 1]
    ladder = climb(
        scores,
        metric,
        folds.scored,
        folds.counted.encoder,
        studied,
        evidence,
        calibrated,
        reweighted,
    )
    return ladder, Causes.of(ladder, scores, fixes, folds.counted.encoder.names)


def learned_interactions(
    contestants: Sequence[Contestant],
) -> dict[tuple[int, ...], float]:
    """Return the importance of each interaction of a finished `WeightedGNB`, if any."""
    for contestant in contestants:
        if isinstance(contestant, ByOrder):
            return importances_of(contestant.estimator)[0].interactions
    return {}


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
