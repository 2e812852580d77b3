"""The one pass over the folds, and the record of out-of-fold scores that it gives.

`cross_validate` is the costly part of a fit. A fold's counts and fitted models are
large, so they are freed when the fold ends, and whatever a later step needs from them
is gathered here. The verdict, the causes and the cautions then read `OutOfFold`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._utils._parallel import n_threads, side_by_side
from ..._utils._parameters import LimitError
from ..._utils._typing import Floats
from .._parameters import DiagnosticsParameters
from .._recommendation import choose
from .._verdict import GUESS
from ..candidates._candidate import Candidate
from ..candidates._costs import guessed_class
from ..candidates._resolving import AFTER_STEPS, WITH_ENCODER
from ..metrics._comparison import Comparison, ScoredRows
from ..metrics._metrics import LOG_LOSS, Metric
from ..metrics._predictions import Predictions, joined
from ..pairs._gains import gains_in_fold
from ..pairs._row_errors import RowErrors
from ._decisions import Decisions, by_costs
from ._evidence import BaselineInputs, Evidence
from ._folds import Fold, Folds

#: Under this many rows times squared features, a fold's time goes to Python calls, and
#: threads would only wait for each other.
_LEAST_SHARED_WORK = 2**20


#: Takes the baseline and a fold, and returns anything that needs that fold's fit.
FoldMeasure = Callable[[Candidate, Fold], Any]


@dataclass(frozen=True)
class OutOfFold:
    """What each model said about each scored row, when it had not trained on that row.

    Every array by row is in the order of `rows`. For example, a model's mistakes are at
    these positions of ``X``::

        wrong = scores.of_model(name).predicted != scores.rows.sample.target.labels()
        scores.rows.positions[wrong]

    A small table is cross-validated several times, so a position can occur repeatedly.
    """

    parameters: DiagnosticsParameters
    folds: Folds
    decisions: Decisions
    #: The finished candidates, with the baseline first. It is empty with no verdict.
    candidates: list[Candidate]
    #: By name, the predictions that the verdict judges, with any costs applied. A
    #: candidate that needs more pairs than were counted has none.
    predictions: dict[str, Predictions]
    #: By name, the predictions of each variant, before any costs are applied.
    variants: dict[str, list[Predictions]]
    #: By name, the costs that a model was made to decide by. Most models have none.
    costs: dict[str, Any]
    #: The error messages of the candidates that could not be fitted.
    refusals: list[str]
    #: What a guess may know of the classes' weights: (classes,), or (rows, classes).
    class_counts: Floats
    #: The baseline's features and their evidence. Both are None without a verdict, or
    #: with only one class.
    inputs: BaselineInputs | None
    evidence: Evidence | None
    #: The (rows, 3) `RowErrors.totals`.
    row_errors: Floats
    #: The sums of `pair_gains` over the folds, or None under the default folds.
    pair_gains: Floats | None
    #: By name, what each `FoldMeasure` returned, as a list by fold.
    measured: dict[str, list[Any]]

    @property
    def rows(self) -> ScoredRows:
        """The scored rows, with their labels, weights and positions in ``X``."""
        return self.folds.scored

    @property
    def metric(self) -> Metric:
        return self.decisions.metric

    @property
    def baseline(self) -> Candidate:
        return self.candidates[0]

    def of_model(self, name: str) -> Predictions:
        """Return the predictions of any model that a verdict can recommend."""
        if name in self.predictions:
            return self.predictions[name]
        assert name == GUESS
        classes, counts = self.rows.sample.target.classes, self.folds.counted.counts
        guessed = guessed_class(self.costs.get(GUESS), classes, counts.classes)
        shares = self.rows.guess(self.class_counts)
        return shares.deciding(np.full(len(self.rows.positions), guessed))

    def of_order(self, max_order: int) -> Predictions | None:
        """Return `WeightedGNB`'s predictions at one order, if it is a candidate."""
        names = [c.name for c in self.candidates if c.is_default_choice]
        return self.variants[names[0]][max_order - 1] if names else None


def cross_validate(
    parameters: DiagnosticsParameters,
    folds: Folds,
    candidates: Sequence[Candidate],
    measures: Mapping[str, FoldMeasure],
) -> OutOfFold:
    """Score every candidate on every fold. The first candidate is the baseline."""
    data, class_counts = folds.data, folds.counted.counts.classes
    metric = parameters.metric(class_counts, data.rows.target.classes, data)
    # The baseline is fitted on all the rows first, as a Pipeline's fitted steps name
    # the features whose evidence each fold records.
    baseline, inputs = candidates[0].finished(0, data) if candidates else None, None
    if baseline and len(np.unique(folds.scored.sample.target.index)) > 1:
        inputs = BaselineInputs.of(baseline, folds)
    found = _run_folds(_Pass(parameters, folds, candidates, inputs, measures))

    # A candidate that missed a fold has an empty list there, which ends the zip.
    variants = {
        name: list(map(joined, zip(*by_fold, strict=False)))
        for name, by_fold in found.predictions.items()
    }
    of_baseline = variants[baseline.name][0] if baseline else None
    decisions = Decisions(folds, metric, of_baseline)
    others = [c for c in candidates[1:] if c.name not in found.refusals]
    finished, predictions, costs = (
        _finish(parameters, folds, baseline, others, variants, decisions)
        if baseline
        else ([], {}, {})
    )
    rows = folds.scored
    if not folds.are_default and (rows.given_spans or len(rows.spans) > 1):
        # Where the shares drift, a guess from all the rows would know the future.
        own_fold = np.searchsorted(folds.numbers, folds.fold_of)
        class_counts = np.array(found.class_counts)[own_fold]
    return OutOfFold(
        parameters=parameters,
        folds=folds,
        decisions=decisions,
        candidates=finished,
        predictions=predictions,
        variants=variants,
        costs=costs,
        refusals=list(found.refusals.values()),
        class_counts=class_counts,
        inputs=inputs,
        evidence=Evidence.joined(found.evidence) if found.evidence else None,
        row_errors=np.vstack(found.row_errors),
        pair_gains=found.pair_gains,
        measured=found.measured,
    )


@dataclass
class _FoldResults:
    """The parts of `OutOfFold` that some folds have given, each as a list by fold."""

    predictions: dict[str, list[list[Predictions]]] = field(default_factory=dict)
    measured: dict[str, list[Any]] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)
    row_errors: list[Floats] = field(default_factory=list)
    class_counts: list[Floats] = field(default_factory=list)
    #: These are summed as they come, since a wide table has many pairs.
    pair_gains: Floats | None = None

    def extend(self, later: "_FoldResults") -> None:
        for name, predictions in later.predictions.items():
            self.predictions.setdefault(name, []).extend(predictions)
        for name, values in later.measured.items():
            self.measured.setdefault(name, []).extend(values)
        self.refusals = later.refusals | self.refusals
        self.evidence += later.evidence
        self.row_errors += later.row_errors
        self.class_counts += later.class_counts
        if later.pair_gains is not None:
            so_far = 0 if self.pair_gains is None else self.pair_gains
            self.pair_gains = later.pair_gains + so_far


class _Pass(NamedTuple):
    """What every task of the pass needs. It can be sent to another process."""

    parameters: DiagnosticsParameters
    folds: Folds
    candidates: Sequence[Candidate]
    inputs: BaselineInputs | None
    measures: Mapping[str, FoldMeasure]

    def score(
        self, number: int, group: Sequence[Candidate], reads_counts: bool
    ) -> _FoldResults:
        """Score some candidates on one fold, whose counts are freed on return."""
        fold, found = self.folds.fold(number), _FoldResults()
        for candidate in group:
            try:
                found.predictions[candidate.name] = [candidate.predictions(fold)]
            except LimitError as error:
                found.refusals[candidate.name] = str(error)
        if self.inputs is not None and self.candidates[0].name in found.predictions:
            baseline = self.candidates[0]
            ((own,),) = found.predictions[baseline.name]
            found.evidence.append(Evidence.of(baseline, fold, self.inputs, own))
            for name, measure in self.measures.items():
                found.measured[name] = [measure(baseline, fold)]
        if reads_counts:  # All that needs the counts is done now, to count only once.
            gnb = self.parameters.gnb_scorer(fold.pairs)
            found.row_errors.append(RowErrors.totals_of(gnb, fold))
            found.class_counts.append(fold.counted.counts.classes)
            found.pair_gains = None if self.folds.are_default else gains_in_fold(fold)
        return found


def _run_folds(work: _Pass) -> _FoldResults:
    """Score the folds, several at once for the candidates that allow it."""
    candidates, numbers = work.candidates, work.folds.numbers
    counting = [c for c in candidates if c.reads_counts]
    threaded = [c for c in candidates if c.is_thread_safe and not c.reads_counts]
    others = [c for c in candidates if not (c.is_thread_safe or c.reads_counts)]
    # The longest tasks go first, so that the workers finish together.
    tasks = [partial(work.score, n, threaded, False) for n in numbers]
    tasks += [partial(work.score, n, counting, True) for n in numbers]
    found = _FoldResults()
    for part in side_by_side(tasks, _n_workers(work.parameters, work.folds, threaded)):
        found.extend(part)
    for number in numbers:
        found.extend(work.score(number, others, False))
    return found


def _n_workers(
    parameters: DiagnosticsParameters, folds: Folds, candidates: Sequence[Candidate]
) -> int:
    """Return how many folds to work on at once. With 1, threads share a fold's work.

    Together the folds must fit ``max_memory``, and one fold's texts may take all of it.
    """
    table, (encoder, counts) = folds.data.rows.table, folds.counted
    n_wanted = min(n_threads(parameters.n_jobs), 2 * len(folds.numbers))
    is_light = table.shape[0] * table.shape[1] ** 2 < _LEAST_SHARED_WORK
    if n_wanted == 1 or is_light or encoder.texts:
        return 1
    assert folds.budget is not None
    assert counts.layout is not None
    of_counts = folds.budget.cost(np.diff(counts.layout.index_offsets))
    each = max([of_counts, *(c.fold_bytes(folds) for c in candidates)])
    return n_wanted if n_wanted * each <= parameters.max_memory else 1


def _finish(
    parameters: DiagnosticsParameters,
    folds: Folds,
    baseline: Candidate,
    others: Sequence[Candidate],
    variants: Mapping[str, list[Predictions]],
    decisions: Decisions,
) -> tuple[list[Candidate], dict[str, Predictions], dict[str, Any]]:
    """Return the ``candidates``, ``predictions`` and ``costs`` of `OutOfFold`.

    This settles each model's variant and how it decides, and fits it on all the rows.
    """
    classes = folds.data.rows.target.classes
    by_name = {
        AFTER_STEPS,
        WITH_ENCODER,
        *(c for c in parameters.candidates if isinstance(c, str)),
    }
    predictions, costs = {}, {}

    def decide_for(candidate: Candidate, found: Predictions, is_repair: bool) -> None:
        name = candidate.name
        if is_repair:
            predictions[name], costs[name] = decisions.of_repair(found)
        else:
            predictions[name] = by_costs(found, candidate.own_costs, classes)

    # The default baseline has the diagnostics' parameters, costs among them. Any other
    # is judged as it is, and is listed again with the decisions of a repair.
    has_costs = parameters.estimator is None and parameters.costs is not None
    thresholded = None if has_costs else decisions.thresholded(baseline)
    finished, own = [baseline], variants[baseline.name][0]
    if thresholded is None:
        # If the metric reads no decisions, the model may as well be given the costs.
        decide_for(baseline, own, has_costs or decisions.apply_to(baseline, ()))
    else:
        decide_for(baseline, own, False)
        decide_for(thresholded, own, True)
        finished.append(thresholded)
    for candidate in others:
        chosen, found = 0, variants[candidate.name]
        if len(found) > 1:
            chosen = _choose_variant(found, folds, decisions)
        if found:
            decide_for(candidate, found[chosen], decisions.apply_to(candidate, by_name))
        finished.append(candidate.finished(chosen, folds.data))
    costs[GUESS] = decisions.of_guess(folds.counted.counts.classes)
    return finished, predictions, {k: v for k, v in costs.items() if v is not None}


def _choose_variant(
    variants: list[Predictions], folds: Folds, decisions: Decisions
) -> int:
    """Return the position of the simplest variant that is as good as the richest."""
    decided = {
        str(n): decisions.of_repair(v).predictions for n, v in enumerate(variants)
    }
    metrics = decisions.metric, LOG_LOSS
    main, loss = (Comparison(metric, decided, folds.scored) for metric in metrics)
    names = list(decided)
    return int(choose(main, loss, names, default_choice=names[-1]))
