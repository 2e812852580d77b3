"""``robustness_``: the recommended model's score on rows unlike the training rows.

Random folds say how a model does on rows like those that it learned from. But a table
with a date will be used on later rows, and one with account numbers on new accounts.
Where the table suggests such a use, the model is fitted once more with those rows held
out. The cautions report a score that is clearly worse.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .._additive._importances import importances
from .._classifiers._statistics import CountStatistics
from .._columns._encoder import Encoder
from .._columns._reading import DATE, Reason
from .._columns._strings import FEW_CATEGORIES
from .._counts._groups import group_folds
from .._utils._parallel import side_by_side, slices
from .._utils._typing import Bools, Floats, Ints, Strings, Table
from ._near_duplicates import text_clusters
from ._verdict import GUESS, Verdict
from .candidates._candidate import Candidate
from .candidates._refits import predictions_of, refit
from .cross_validation._decisions import by_costs
from .cross_validation._folds import TIME_BLOCKS
from .cross_validation._out_of_fold import OutOfFold
from .cross_validation._splits import N_FOLDS, Data, Split
from .metrics._comparison import Comparison, Difference, ScoredRows
from .metrics._predictions import Predictions, joined

LATER_ROWS, NEW_VALUES, NEW_TEXTS = "later rows", "new values", "new texts"
#: A column with this share of the model's importance gives much of its gain.
_LEADING_SHARE = 0.25
#: A column is long-tailed from this many values, or from the root of the rows if fewer.
_MANY_VALUES = 100
#: Texts are checked if this share of the rows nearly equal a different text. A cluster
#: of over the second share is no template, but a sign that the language is small.
_LEAST_NEAR, _LARGEST_CLUSTER = 0.1, 0.25
#: The standard errors by which a score must fall, which chance gives once in 100.
_Z = 2.33
#: A check that holds out fewer observations would say nothing.
_LEAST_TESTED = 20


class Check(NamedTuple):
    """The ``score`` under one kind of ``check``, beside the ordinary ``baseline``."""

    check: str
    feature: int
    score: float
    baseline: float
    is_worse: bool


class _Plan(NamedTuple):
    """A check's (rows,) ``fold``, which is -1 to only train, and ``clusters``."""

    check: str
    feature: int
    fold: Ints
    clusters: Ints


def robustness_table(checks: Sequence[Check], names: Strings) -> Table:
    """Return ``robustness_``, given the features' names."""
    return {
        "check": np.array([c.check for c in checks], object),
        "column": names[[c.feature for c in checks]],
        "score": np.array([c.score for c in checks], float),
        "baseline": np.array([c.baseline for c in checks], float),
    }


@dataclass(frozen=True)
class Robustness:
    """Plans and runs the checks of the model that a ``verdict`` recommends."""

    scores: OutOfFold
    statistics: CountStatistics
    verdict: Verdict

    @property
    def data(self) -> Data:
        return self.scores.folds.data

    @property
    def encoder(self) -> Encoder:
        return self.data.encoder

    @cached_property
    def candidate(self) -> Candidate:
        """The recommended model, or the baseline where a guess is recommended."""
        by_name = {c.name: c for c in self.scores.candidates}
        return by_name.get(self.verdict.recommended, self.scores.baseline)

    @cached_property
    def shares(self) -> Floats:
        """(features,): the share of the model's importance that each one's column has.

        Another package's model is taken to rely on what tells the class.
        """
        counted, encoder = self.scores.folds.counted, self.encoder
        model = self.candidate.additive_model(counted, self.statistics.classes)
        if model is None:
            sizes = self.statistics.class_information.copy()
            sizes[self.statistics.flat] = 0
        else:
            encoder, sizes = model.encoder, importances(model).shares()
        by_column = np.bincount(encoder.column_of, sizes) / max(sizes.sum(), 1e-300)
        return by_column[self.encoder.column_of]

    def values(self, j: int) -> Floats:
        """Return the (rows,) values of a feature's column as numbers, or NaN."""
        c = int(self.encoder.column_of[j])
        (column,) = self.data.rows.table.select(np.array([c])).each_column()
        return np.asarray(self.encoder.reader(c).parsed(column, "").as_numbers(), float)

    def orders_the_rows(self, j: int) -> bool:
        """Whether the table is sorted by a feature, in either direction."""
        values = self.values(j)[self.data.rows.target.weight() > 0]
        steps = np.diff(values[np.isfinite(values)])
        return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))

    def checks(self, subjects: Sequence[int]) -> list[Check]:
        """Run the checks that apply. ``subjects`` has any feature that names one."""
        folds = self.scores.folds
        # A time split, like groups, says what the model is for.
        if self.verdict.recommended == GUESS or folds.in_time_order:
            return []
        plans = [*self._later_rows()]
        if self.data.groups is None:
            plans += [*self._new_values(subjects), *self._new_texts()]
        return [check for plan in plans if (check := self._run(plan))]

    def _later_rows(self) -> Iterator[_Plan]:
        encoder, weights = self.encoder, self.data.rows.target.weight()
        clocks = [
            int(encoder.first_feature[c])
            for c, reading in encoder.readings.items()
            if reading.reason == Reason.SERIAL or encoder.reader(c).feature.kind == DATE
        ]
        if not (clocks := [j for j in clocks if self.shares[j] > 1e-9]):
            return
        # A date that orders the rows is when they came, and not, say, a date of birth.
        j = max(clocks, key=lambda j: (self.orders_the_rows(j), self.shares[j]))
        values = self.values(j)
        rank = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)[1]
        sizes = np.bincount(rank, weights * np.isfinite(values))
        # This is the share of the rows that are later than the middle of each moment.
        later = (1 - (sizes.cumsum() - sizes / 2) / sizes.sum())[rank]
        blocks = np.minimum(later * N_FOLDS * TIME_BLOCKS, TIME_BLOCKS).astype(int)
        is_late = (later < 1 / N_FOLDS) | (rank == np.flatnonzero(sizes)[-1])
        yield _Plan(LATER_ROWS, j, np.where(is_late, 0, -1), blocks)

    def _new_values(self, subjects: Sequence[int]) -> Iterator[_Plan]:
        n_rows = (self.data.rows.target.weight() / self.data.duplicates.unit).sum()
        many = np.clip(np.sqrt(n_rows), FEW_CATEGORIES, _MANY_VALUES - 1)
        each = self.encoder.categories.items()
        long_tailed = [j for j, feature in each if len(feature.values) > many]
        leading = [j for j in long_tailed if self.shares[j] >= _LEADING_SHARE]
        for j in [*subjects, *sorted(leading, key=lambda j: -self.shares[j])][:1]:
            values, rows = self.values(j), self.data.duplicates.group
            clusters = np.unique(values, return_inverse=True)[1]
            # Rows with no value have nothing in common.
            yield self._whole(
                NEW_VALUES, j, np.where(values == values, clusters, len(rows) + rows)
            )

    def _new_texts(self) -> Iterator[_Plan]:
        data, weights = self.data, self.data.rows.target.weight()
        if not (texts := list(self.encoder.texts)):
            return
        j = texts[0] if len(texts) == 1 else max(texts, key=self.shares.__getitem__)
        clusters = text_clusters(self.encoder.texts_in(data.rows.table, j), data)
        sizes = np.bincount(clusters, weights) / weights.sum()
        is_near = np.bincount(clusters[data.distinct_rows], minlength=len(sizes)) > 1
        if sizes[is_near].sum() >= _LEAST_NEAR and sizes.max() <= _LARGEST_CLUSTER:
            yield self._whole(NEW_TEXTS, j, clusters)

    def _whole(self, check: str, j: int, clusters: Ints) -> _Plan:
        """Plan folds that each hold whole clusters."""
        target = self.data.rows.target
        fold = group_folds(clusters, target.labels(), target.weight(), N_FOLDS)
        return _Plan(check, j, fold, clusters)

    def _run(self, plan: _Plan) -> Check | None:
        """Score fold after fold, for as long as a fall in the score is in doubt."""
        metric, baseline = self.scores.metric, self.verdict.scores[self.candidate.name]
        notable = max(metric.tolerance / 2, metric.loss(baseline) / 10)
        tested, predictions, found = list[Ints](), list[Predictions](), None
        for held_out in self._each_fold(plan):
            if held_out is None:
                continue
            tested.append(held_out[0])
            predictions.append(held_out[1])
            found = self._score(np.concatenate(tested), joined(predictions), plan)
            if found is None:
                continue
            is_sharp = found.error < metric.tolerance / 2
            if is_sharp or baseline - found.size < found.error / 2:
                break
        if found is None:
            return None
        is_worse = baseline - found.size > max(notable, _Z * found.error)
        return Check(plan.check, plan.feature, found.size, baseline, is_worse)

    def _each_fold(self, plan: _Plan) -> Iterator[tuple[Ints, Predictions] | None]:
        """Yield `_hold_out` of each fold. The first often decides, so it runs alone."""
        folds, model = self.scores.folds, self.candidate
        first, *rest = (plan.fold == number for number in range(plan.fold.max() + 1))
        yield self._hold_out(first)
        is_shared = model.is_thread_safe and not model.reads_counts
        n_workers = folds.n_workers(model.fold_bytes) if is_shared else 1
        for some in slices(len(rest), n_workers):
            tasks = [partial(self._hold_out, fold) for fold in rest[some]]
            yield from side_by_side(tasks, n_workers)

    def _hold_out(self, is_held_out: Bools) -> tuple[Ints, Predictions] | None:
        """Fit without some rows. Return those of them that are scored, and its answers.

        None says that the model cannot be fitted on the rest.
        """
        data, model, drawn = self.data, self.candidate, self.scores.folds.drawn[0]
        target, duplicates = data.rows.target, data.duplicates
        weights, test = target.weight(), drawn[is_held_out[drawn]]
        is_copy = duplicates.is_single & np.isin(
            duplicates.group, duplicates.group[test]
        )
        train = np.flatnonzero(~(is_held_out | is_copy) & (weights > 0))
        if not len(test) or len(np.unique(target.index[train])) < 2:
            return None
        try:
            split = Split(train, test, weights[test])
            fitted = refit(model.name, model.estimator, data, split)
            found = predictions_of(fitted, data, test)
        except ValueError:  # as from an encoder that refuses new values
            return None
        costs = self.scores.costs.get(model.name, model.own_costs)
        return test, by_costs(found, costs, target.classes)

    def _score(
        self, positions: Ints, predictions: Predictions, plan: _Plan
    ) -> Difference | None:
        """Return a score with its standard error, or None if these rows give none."""
        data, scores = self.data, self.scores
        rows = ScoredRows(
            scores.folds.sample(positions, data.rows.target.weight(positions)),
            positions,
            data.duplicates.unit[positions],
            plan.clusters[positions],
            class_weights=scores.rows.class_weights,
        )
        labels = rows.sample.target.labels()
        # Only a metric of each row's own loss means anything on one class.
        lacks_classes = not np.ptp(labels) and scores.metric.judges == "rankings"
        if rows.observations.sum() < _LEAST_TESTED or lacks_classes:
            return None
        # A perfect model's score has no noise, so the difference has only this one's.
        perfect = Predictions(50.0 * np.eye(predictions.n_classes)[labels])
        try:
            both = Comparison(scores.metric, {"": perfect, "own": predictions}, rows)
        except ValueError:  # A scorer may be undefined without one of the classes.
            return None
        found = Difference(both.scores["own"], both.difference("own", "").error)
        return found if np.isfinite(found).all() else None
