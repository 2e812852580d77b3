"""Models compared on the same rows, with paired intervals.

Two models tend to get the same rows wrong, so the difference of their scores is known
far more precisely than either score. The verdict and the causes make all their
judgements from such differences.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._counts._sampling import Sample
from ..._utils._measures import Z
from ..._utils._typing import Floats, Ints
from ._metrics import ACCURACY, Metric, Scored
from ._predictions import Predictions

#: A difference under this share of the baseline's loss is not worth another model.
_NEGLIGIBLE = 0.01
#: Resamples of the rows, for a metric with no influence function.
_RESAMPLES = 200
#: What multiplies a cross-validated standard error. Each row also trains the models
#: that score the other folds, so differences vary more than independent rows would make
#: them. Set by the simulated coverage in the verdict's benchmark.
_WIDENING = 1.2


@dataclass(frozen=True)
class ScoredRows:
    """The rows that models are compared on. Arrays are by row of ``sample``.

    A row of the user's table is here once for each fold that tests it.
    """

    sample: Sample
    #: Each row's position in the user's table.
    positions: Ints
    #: The weight of one independent observation.
    unit: Floats
    #: A number that rows share if they may be alike, such as those of one customer.
    clusters: Ints | None = None
    #: The slices, usually folds, that are scored apart and then averaged by weight.
    spans: Sequence[slice] = (slice(None),)
    #: The folds of the user's ``cv``. ``cross_val_score`` takes their plain mean.
    given_spans: Sequence[slice] = ()
    #: The share of the training rows that are scored: 0 for held-out rows.
    overlap: float = 0.0
    #: How often a row is scored, on average.
    n_repeats: float = 1.0
    #: (classes,) what ``class_weight`` multiplies a row's weight by, in every metric.
    class_weights: Floats | None = None

    @property
    def n_rows(self) -> int:
        return len(np.unique(self.positions))

    @cached_property
    def observations(self) -> Floats:
        """How many independent observations each row is. Sampling weights add none."""
        return self.sample.target.weight() / self.unit

    @cached_property
    def weights(self) -> Floats:
        """How much each row counts in a metric."""
        weights, by_class = self.sample.population_weights(), self.class_weights
        return weights if by_class is None else weights * by_class[self._y]

    @cached_property
    def _y(self) -> Ints:
        return self.sample.target.labels()

    def score(
        self,
        metric: Metric,
        predictions: Predictions,
        rows: slice | Ints,
        times: Floats | float = 1.0,
    ) -> Scored:
        """Score the predictions on some ``rows``, each counted so many ``times``."""
        arguments = [predictions, self._y[rows], self.weights[rows] * times]
        if metric.reads_rows:
            arguments.append(self.positions[rows])
        return metric.formula(*arguments)

    def guess(self, class_counts: Floats) -> Predictions:
        """Predict the shares of (classes,) or (rows, classes) counts, for each row."""
        counts = class_counts + 0.5
        if self.class_weights is not None:
            counts = counts * self.class_weights
        shares = counts / counts.sum(axis=-1, keepdims=True)
        return Predictions(np.log(shares) + np.zeros((len(self.unit), 1)))

    def variance(self, contributions: Floats) -> float:
        """Return the variance of a sum, from each row's share of its deviation."""
        variance = (contributions**2 / self.observations).sum()
        if self.clusters is not None:
            variance = max(
                variance, (np.bincount(self.clusters, contributions) ** 2).sum()
            )
        return float(variance)


class Difference(NamedTuple):
    """How far one model's score is above another's, with its standard error."""

    size: float
    error: float

    def bounds(self, z: float = Z) -> tuple[float, float]:
        return self.size - z * self.error, self.size + z * self.error


class Comparison:
    """One metric of each model, from its predictions on the same rows.

    The first model is the baseline.
    """

    def __init__(
        self, metric: Metric, predictions: Mapping[str, Predictions], rows: ScoredRows
    ) -> None:
        self.metric, self.rows, self._predictions = metric, rows, predictions
        self._y, self._weights = rows.sample.target.labels(), rows.weights
        self._influence: dict[str, Floats | None] = {}
        self._resampled: dict[str, Floats] = {}
        self.scores: dict[str, float] = {}
        for name in predictions:
            self.scores[name], self._influence[name] = self._score(name)
        # A fold may lack a class that the metric needs. The scores above then stand.
        with suppress(ValueError):
            by_fold = [
                [self._on(n, s)[0] for s in rows.given_spans] for n in predictions
            ]
            if rows.given_spans and np.isfinite(by_fold).all():
                self.scores = dict(
                    zip(predictions, np.mean(by_fold, 1).tolist(), strict=True)
                )
        self.baseline = next(iter(predictions))

    def best_of(self, names: Sequence[str]) -> str:
        """Return the model of highest score; of equal ones, the first."""
        scale = self.metric.scale
        return max(names, key=lambda name: round(self.scores[name] / scale, 12))

    def difference(self, name: str, over: str) -> Difference:
        ours, theirs = self._influence[name], self._influence[over]
        if ours is None or theirs is None:
            variance = float(np.nanvar(self._resample(name) - self._resample(over)))
        else:
            variance = self.rows.variance((ours - theirs) * self._weights)
        error = np.sqrt(variance) * self._allowance_for_few_clusters()
        return Difference(self.scores[name] - self.scores[over], float(error))

    def cross_validated(self, name: str, over: str) -> Difference:
        """Return a difference whose error allows for the overlap of training folds.

        That is `_WIDENING`, and a row or two's worth of the metric besides:
        models that agree on every scored row need not agree on new ones.
        """
        (size, error), rows = self.difference(name, over), self.rows
        if name == over or not rows.overlap:
            return Difference(size, error)
        n = rows.observations.sum()
        one_row = self.metric.tolerance / ACCURACY.tolerance / n
        # What the rows' training adds is mostly the luck of one repeat, which repeats
        # average away.
        extra = (_WIDENING**2 - 1) * error**2 / rows.n_repeats + 2 * one_row**2
        return Difference(size, float(np.sqrt(error**2 + rows.overlap * extra)))

    def is_clear(self, difference: Difference, z: float) -> bool:
        """Whether a difference is ``z`` standard errors, and worth having."""
        loss = self.metric.loss(self.scores[self.baseline])
        worth = max(_NEGLIGIBLE * loss, 1e-4 * self.metric.scale)
        return difference.bounds(z)[0] > 0 and difference.size > worth

    def tolerated(self, name: str | None = None) -> float:
        """Return how far the baseline, or a named model, may be behind another."""
        loss = self.metric.loss(self.scores[name or self.baseline])
        return max(self.metric.tolerance, loss / 10)

    def clearly_beats(self, name: str, over: str, z: float) -> bool:
        return self.is_clear(self.difference(name, over), z)

    def _on(self, name: str, rows: slice | Ints, times: Floats | float = 1.0) -> Scored:
        return self.rows.score(self.metric, self._predictions[name][rows], rows, times)

    def _score(self, name: str) -> Scored:
        y, weights, total = self._y, self._weights, self._weights.sum()
        found, sizes, influence = [], [], np.zeros(len(y))
        for rows in self.rows.spans:
            score, of_part = self._on(name, rows)
            found.append(score)
            sizes.append(weights[rows].sum())
            if of_part is not None:
                influence[rows] = of_part * sizes[-1] / total
        mean = float(np.average(found, weights=sizes))
        return mean, None if of_part is None else influence

    def _allowance_for_few_clusters(self) -> float:
        """Return what widens a normal interval to Student's, on so many clusters."""
        if self.rows.clusters is None:
            return 1.0
        n = max(len(np.unique(self.rows.clusters)), 2)
        return float(special.stdtrit(n - 1, 0.975) / Z * np.sqrt(n / (n - 1)))

    def _resample(self, name: str) -> Floats:
        """Return a model's score on each resample, which is the same for all models."""
        if name not in self._resampled:
            rng, clusters = np.random.default_rng(0), self.rows.clusters
            observations = self.rows.observations
            found = np.full(_RESAMPLES, np.nan)
            for i in range(_RESAMPLES):
                if clusters is None:
                    times = rng.poisson(observations) / observations
                else:
                    times = rng.poisson(1.0, clusters.max() + 1)[clusters]
                kept = np.flatnonzero(times)
                # A scorer may be undefined without one of the classes.
                if len(np.unique(self._y[kept])) == len(np.unique(self._y)):
                    found[i] = self._on(name, kept, times[kept])[0]
            self._resampled[name] = found
        return self._resampled[name]
