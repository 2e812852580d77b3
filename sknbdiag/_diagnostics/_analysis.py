"""From counts and training rows to `Findings`: the folds, then what they show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._base._parallel import thread_map
from .._base._parameters import LimitError
from .._base._typing import Floats, Ints, Table
from .._counts._groups import design_effect
from .._counts._sampling import Sample
from .._encoding._encoder import Encoder
from .._findings._causes import CAUSES, START, Causes, Ladder, climb
from .._findings._cautions import Inspection, find_cautions
from .._findings._choice import choose
from .._findings._confusion import class_results
from .._findings._dependence import features_table, pairs_table
from .._findings._merge import choose_merges
from .._findings._pair_gains import left_out, pair_gains
from .._findings._records import Findings, RowScores, Subject
from .._findings._verdict import GUESS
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
from .._validation._metrics import LOG_LOSS, Metric
from .._validation._responses import Responses
from .._validation._reweighting import reweigh
from .._validation._row_errors import RowErrors
from .._weighted._estimator import WeightedGNB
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


@dataclass
class _Contest:
    """What the folds give, over all their lines."""

    #: By contestant, each variant's responses; none if it missed a fold.
    variants: dict[str, list[Responses]] = field(default_factory=dict)
    #: By contestant, why it could not be fitted.
    refusals: dict[str, str] = field(default_factory=dict)
    #: The examined model's, fold by fold.
    evidence: list[Evidence] = field(default_factory=list)
    #: Each fold's (lines, 3) `RowErrors.totals`.
    row_scores: list[Floats] = field(default_factory=list)
    #: Each fold's (lines, classes) weight of the classes in training.
    class_counts: list[Floats] = field(default_factory=list)
    #: The sums of `pair_gains`, unless the folds are the default ones.
    gains: Floats | None = None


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
    studied = studied_features(counts, len(scored.unit)) if has_ladder else None
    contest = _run_folds(parameters, folds, contestants, studied)
    contestants = [c for c in contestants if c.name not in contest.refusals]

    responses, finished = {}, []
    for contestant in contestants:
        chosen, variants = 0, contest.variants[contestant.name]
        if isinstance(contestant, ByOrder):
            chosen = _choose_order(contestant, variants, folds, metric)
        if variants:
            responses[contestant.name] = variants[chosen]
        finished.append(contestant.finished(chosen, data))
    ladder, causes = None, Causes()
    if studied is not None:
        ladder, causes = _find_causes(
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
        features=features_table(statistics, encoder, unit),
        pairs=pairs_found,
        pair_coverage=folds.counted.pair_coverage(),
        mean_score_error=_mean_score_error(gnb, encoder, data.rows, parameters.n_jobs),
        row_scores=RowScores.of(np.vstack(contest.row_scores), scored),
        cautions=find_cautions(Inspection(statistics, folds)) if contestants else {},
        scheme=folds.scheme,
        perfect_score=metric.perfect,
        causes=causes,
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


def _run_folds(
    parameters: DiagnosticsParameters,
    folds: Folds,
    contestants: Sequence[Contestant],
    studied: Ints | None,
) -> _Contest:
    """Take all that is needed from each fold, so that it is counted only once."""
    contest = _Contest()
    by_fold: dict[str, list[list[Responses]]] = {c.name: [] for c in contestants}
    for fold in folds:
        for contestant in (c for c in contestants if c.name not in contest.refusals):
            try:
                by_fold[contestant.name].append(contestant.responses(fold))
            except LimitError as error:
                contest.refusals[contestant.name] = str(error)
        if studied is not None:
            (own,) = by_fold[contestants[0].name][-1]
            contest.evidence.append(Evidence.of(contestants[0], fold, studied, own))
        gnb = parameters.gnb_scorer(fold.pairs)
        contest.row_scores.append(RowErrors.totals_of(gnb, fold))
        in_training = fold.counted.counts.classes
        contest.class_counts.append(np.tile(in_training, (len(fold.positions), 1)))
        if not folds.are_dealt:
            earlier = 0 if contest.gains is None else contest.gains
            contest.gains = earlier + _gains_in(fold)
    for name, found in by_fold.items():
        # The shortest list ends the zip, so missing one fold leaves no variant.
        contest.variants[name] = list(map(Responses.joined, zip(*found, strict=False)))
    return contest


def _choose_order(
    contestant: ByOrder, variants: list[Responses], folds: Folds, metric: Metric
) -> int:
    """Return the lowest of the ``variants`` that is as good as the highest order."""
    by_number = {str(number): variant for number, variant in enumerate(variants)}
    main, loss = (Comparison(m, by_number, folds.scored) for m in (metric, LOG_LOSS))
    *_, highest = by_number
    chosen = choose(main, loss, list(by_number), highest)
    if folds.cv is not None and chosen != highest:
        # A lower order's scores come from the highest's fit, and are only near its own.
        # On the user's splits they are to be those of cross_val_score.
        alone = contestant.at_order(int(chosen) + 1)
        variants[int(chosen)] = Responses.joined([alone.responses(f)[0] for f in folds])
    return int(chosen)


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
    contest: _Contest,
    studied: Ints,
    metric: Metric,
) -> tuple[Ladder, Causes]:
    """Score every step of the ladder, and write the code of each."""
    examined, variants = contestants[0], contest.variants
    evidence = Evidence.joined(contest.evidence)
    calibrated, reweighted = reweigh(evidence, folds, examined, studied)
    scores = {
        START: variants[examined.name][0],
        "calibration": Responses.of(calibrated.log_scores),
        "redundancy": Responses.of(reweighted.log_scores),
    }
    orders = next((variants[c.name] for c in contestants if isinstance(c, ByOrder)), [])
    for name, cause in CAUSES.items():
        if orders and name not in scores:
            scores[name] = orders[cause.max_order - 1]
    fixes = _fixes(parameters, folds, examined, scores)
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


def _fixes(
    parameters: DiagnosticsParameters,
    folds: Folds,
    examined: Contestant,
    steps: Mapping[str, Responses],
) -> dict[str, str]:
    """Write, for each step, the code of the estimator that comes nearest to it."""
    weighted = configured(WeightedGNB, parameters.passed_on)
    reminder = "  # fit with groups=groups" * (folds.data.groups is not None)
    fixes = {
        name: model_code(weighted, max_order=cause.max_order) + reminder
        for name, cause in CAUSES.items()
    }
    # CalibratedClassifierCV would part a row from its copies, and undo a chosen prior.
    if not (folds.data.observations.has_copies or parameters.shifts_prior):
        moved = steps["calibration"].predicted != steps[START].predicted
        fixes["calibration"] = calibration_code(
            examined.estimator, folds, moved.mean() > 0.05
        )
    return fixes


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
