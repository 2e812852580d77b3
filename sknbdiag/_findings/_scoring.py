"""Every candidate's out-of-sample log scores, by whichever way is the cheapest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._base._typing import Floats, Ints
from .._counts._layout import Layout
from .._encoding._binning import quantile_cuts
from .._encoding._blocks import assemble_rows
from .._encoding._encoder import Encoder
from .._fitting._training import InMemory
from .._models._gnb import AsymmetricScorer, GNBScorer, SymmetricScorer
from .._models._naive import NaiveScorer
from .._models._scorer import Scorer
from .._models._statistics import CountStatistics, PairStatistics
from ._candidates import NAIVE, Candidate
from ._comparison import Comparison
from ._leave_one_out import LeftOutResults, leave_one_out
from ._metrics import Metric
from ._naive_models import NAIVE_TYPES
from ._parameters import DiagnosticsParameters
from ._refits import (
    Data,
    NaiveReader,
    new_row_scores,
    refit,
    without_repeated_warnings,
)
from ._validation import Validation


class CountedModels(NamedTuple):
    """The models of one set of counts. ``gnb`` is that of the per-row figures."""

    encoder: Encoder
    pairs: PairStatistics
    gnb: GNBScorer
    scorers: dict[str, Scorer]

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        statistics: CountStatistics,
        parameters: DiagnosticsParameters,
        candidates: Sequence[Candidate],
    ) -> "CountedModels":
        """Build naive Bayes, and the counted candidates that the tables can serve."""
        pairs = PairStatistics(statistics)
        gnb = gnb_scorer(parameters, pairs)
        scorers: dict[str, Scorer] = {NAIVE: NaiveScorer(statistics, pairs)}
        for candidate in candidates:
            if not candidate.is_counted or candidate.name == NAIVE:
                continue
            model, kind = candidate.estimator, candidate.estimator._scorer_type
            if type(gnb) is kind:
                scorers[candidate.name] = gnb
            elif statistics.layout.tabled.all() or not kind.needs_all_pairs:
                own = statistics.under(model._parameters_type.of(model))
                scorers[candidate.name] = kind(own, pairs)
        return cls(encoder, pairs, gnb, scorers)

    def leave_out(
        self, validation: Validation, rows: Ints, removed: Floats
    ) -> LeftOutResults:
        """Score some of the validation's rows, each less its ``removed`` weight."""
        sample, n_jobs = validation.scored.sample, self.gnb.statistics.parameters.n_jobs
        sample = sample if len(rows) == len(sample.target.index) else sample.take(rows)
        return leave_one_out(
            self.scorers, self.gnb, self.pairs, self.encoder, sample, removed, n_jobs
        )


def gnb_scorer(parameters: DiagnosticsParameters, pairs: PairStatistics) -> GNBScorer:
    kind = SymmetricScorer if parameters.symmetric else AsymmetricScorer
    return kind(pairs.statistics, pairs)


def score_counted(
    models: CountedModels,
    parameters: DiagnosticsParameters,
    candidates: Sequence[Candidate],
    data: Data,
    validation: Validation,
) -> LeftOutResults:
    """Score the counted candidates and every pair: by subtraction, or fold by fold."""
    scored, layout = validation.scored, models.pairs.statistics.layout
    if validation.leaves_one_out:
        return models.leave_out(validation, np.arange(len(scored.unit)), scored.unit)
    weights, target = scored.sample.expanded_weights(), data.rows.target
    log_scores = {
        n: np.empty((len(weights), len(target.classes))) for n in models.scorers
    }
    row_scores, by_pair = (
        np.empty((len(weights), 3)),
        np.zeros((3, len(layout.pairs[0]))),
    )
    budget = parameters.pair_budget(len(target.classes), len(target.index))
    for fold, rows in validation.folds():
        # A fold learns its own bins and categories, as a refit would.
        kept = replace(target, weights=validation.training_weights(fold))
        with without_repeated_warnings():
            training = InMemory.read(data.rows.table, kept, parameters, quantile_cuts)
        counted = training.count(budget)
        statistics = CountStatistics(counted, target.classes, parameters)
        own = CountedModels.of(counted.encoder, statistics, parameters, candidates)
        found = own.leave_out(validation, rows, np.zeros(len(rows)))
        log_scores = {n: s for n, s in log_scores.items() if n in found.log_scores}
        for name, scores in log_scores.items():
            scores[rows] = found.log_scores[name]
        row_scores[rows] = found.row_scores
        ours, theirs = _shared_pairs(layout, statistics.layout)
        share = weights[rows].sum() / weights.sum()
        by_pair[:, ours] += (
            share * np.vstack([found.gain, found.score_errors])[:, theirs]
        )
    no_slots = np.empty((len(weights), 0), int)
    return LeftOutResults(log_scores, no_slots, row_scores, by_pair[0], by_pair[1:])


def _shared_pairs(first: Layout, second: Layout) -> tuple[Ints, Ints]:
    """Return the indices, in each layout, of the feature pairs that both have."""
    ours, theirs = [
        layout.features[layout.pairs[0]] * len(layout.offsets)
        + layout.features[layout.pairs[1]]
        for layout in (first, second)
    ]
    return np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)[1:]


class Refitted(NamedTuple):
    """A candidate's out-of-sample (rows, classes) log scores, and its whole fit.

    ``by_order`` has the scores at each ``max_order``, if that was chosen.
    """

    log_scores: Floats
    fitted: Any
    by_order: dict[int, Floats]


def score_refitted(
    candidate: Candidate, data: Data, validation: Validation, metric: Metric
) -> Refitted:
    """Score a candidate that is not counted. WeightedGNB is scored at each order."""
    name, model, scored = candidate.name, candidate.estimator, validation.scored
    if validation.leaves_one_out and type(model) in NAIVE_TYPES:
        fitted = refit(name, model, data, data.rows.target.weight())
        target = scored.sample.target
        reader = NaiveReader.of(fitted, target.classes)
        less = np.eye(len(target.classes))[target.index] * scored.unit[:, None]
        return Refitted(reader.log_scores(scored.sample.table, less), fitted, {})
    variants = {name: model}
    if candidate.chooses_order:
        variants = {f"{k}": clone(model).set_params(max_order=k) for k in (1, 2, 3)}
    scores = {key: _cross_fit(name, m, data, validation) for key, m in variants.items()}
    chosen = next(iter(scores))
    if len(scores) > 1:
        chosen = Comparison(metric, scores, scored).simplest_of(list(scores))
    fitted = refit(name, variants[chosen], data, data.rows.target.weight())
    by_order = {int(k): s for k, s in scores.items()} if candidate.chooses_order else {}
    return Refitted(scores[chosen], fitted, by_order)


def _cross_fit(name: str, model: Any, data: Data, validation: Validation) -> Floats:
    scores = np.zeros((len(validation.fold), len(data.rows.target.classes)))
    for fold, rows in validation.folds():
        if (weights := validation.training_weights(fold)).any():
            fitted = refit(name, model, data, weights)
            scores[rows] = new_row_scores(fitted, data, validation.positions[rows])
    return scores


def score_new_rows(
    models: CountedModels, fitted: Mapping[str, Any], data: Data, positions: Ints
) -> dict[str, Floats]:
    """Return each model's (positions, classes) log scores of rows new to it."""
    table, n_jobs = (
        data.rows.table.take(positions),
        models.gnb.statistics.parameters.n_jobs,
    )
    encode = models.encoder.bind(table)

    def score(scorer: Scorer, run: slice) -> Floats:
        return scorer.log_scores(encode(run))

    log_scores = {
        name: assemble_rows(
            partial(score, scorer), table.blocks(scorer.block_width()), n_jobs
        )
        for name, scorer in models.scorers.items()
    }
    return log_scores | {
        n: new_row_scores(m, data, positions) for n, m in fitted.items()
    }
