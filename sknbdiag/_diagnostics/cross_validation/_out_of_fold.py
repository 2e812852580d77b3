"""The one pass over the folds, and the record of out-of-fold scores that it gives.

`cross_validate` is the costly part of a fit. A fold's counts and fitted models are
large, so they are freed when the fold ends, and whatever a later step needs from them
is gathered here. The verdict, the causes and the cautions then read `OutOfFold`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._utils._parallel import one_blas_thread, side_by_side
from ..._utils._parameters import LimitError
from ..._utils._typing import Floats
from .._parameters import DiagnosticsParameters
from .._verdict import GUESS
from ..candidates._candidate import Candidate
from ..candidates._costs import guessed_class
from ..metrics._comparison import ScoredRows
from ..metrics._metrics import Metric
from ..metrics._predictions import Predictions, joined
from ..pairs._gains import gains_in_fold
from ..pairs._row_errors import RowErrors
from ._decisions import Decisions
from ._evidence import BaselineInputs, Evidence
from ._folds import Fold, Folds
from ._outcome import Outcome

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
    work, found = _Pass(parameters, folds, candidates, inputs, measures), _FoldResults()
    n_planned, n_done = folds.n_repeats, 0
    for n_repeats in range(1, n_planned + 1):
        # From here on, `folds` has only the repeats that have been scored.
        is_last = n_repeats == n_planned
        folds = work.folds if is_last else replace(work.folds, most_repeats=n_repeats)
        found.extend(_run_folds(work, folds.numbers[n_done:]))
        n_done, variants = len(folds.numbers), found.variants()
        of_baseline = variants[baseline.name][0] if baseline else None
        decisions = Decisions(folds, metric, of_baseline)
        if baseline is None:
            continue
        others = [c for c in candidates[1:] if c.name not in found.refusals]
        outcome = Outcome(parameters, folds, decisions, variants, baseline, others)
        if not is_last and outcome.is_settled(n_planned):
            break
    finished, predictions, costs = outcome.finish() if baseline else ([], {}, {})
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

    def variants(self) -> dict[str, list[Predictions]]:
        """Join the folds' predictions, as `OutOfFold.variants`."""
        # A candidate that missed a fold has an empty list there, which ends the zip.
        return {
            name: list(map(joined, zip(*by_fold, strict=False)))
            for name, by_fold in self.predictions.items()
        }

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


def _run_folds(work: _Pass, numbers: list[int]) -> _FoldResults:
    """Score some folds, several at once for the candidates that allow it."""
    candidates = work.candidates
    counting = [c for c in candidates if c.reads_counts]
    threaded = [c for c in candidates if c.is_thread_safe and not c.reads_counts]
    others = [c for c in candidates if not (c.is_thread_safe or c.reads_counts)]
    of_fits = work.folds.n_workers(
        lambda folds: max((c.fold_bytes(folds) for c in threaded), default=0)
    )
    of_counts = work.folds.n_workers(Folds.count_bytes)
    fits = [partial(work.score, n, threaded, False) for n in numbers]
    counts = [partial(work.score, n, counting, True) for n in numbers]
    # In one list the long tasks go first, and the short ones keep every worker busy.
    lists = [(fits, of_fits), (counts, of_counts)]
    lists = [(fits + counts, of_fits)] if of_fits == of_counts else lists
    found = _FoldResults()
    with one_blas_thread():  # Each fit asks for that, and it is quicker to set it once.
        for tasks, n_workers in lists:
            for part in side_by_side(tasks, n_workers):
                found.extend(part)
    for number in numbers:
        found.extend(work.score(number, others, False))
    return found
