"""The cause ``redundancy``: some evidence counts several times, or too little.

If a table has a price in three currencies, naive Bayes counts that price three times.
The repair gives each feature's evidence a weight of its own, here about a third.

This module also finds which features repeat one another, for ``redundancies_``. Within
a class, independent features have uncorrelated evidence. So the features are clustered
by that correlation, which is summed over the classes that are scored.
"""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.cluster import hierarchy

from ..._columns._categories import Categories
from ..._columns._encoder import Encoder
from ..._utils._messages import heading, listing
from ..._utils._softmax import log_softmax, softmax
from ..._utils._typing import Bools, Floats, Floats32, Ints
from .._features import feature_levels
from .._records import Findings
from ..cross_validation._evidence import Evidence
from ..metrics._comparison import ScoredRows
from ..metrics._predictions import Predictions
from ._cause import START, Cause, RepairSequence
from ._reweighting import Reweighted
from .calibration import OVERCONFIDENT

#: The groups are blamed if they hold over this share of what weighting recovers.
_BLAMED_SHARE = 0.15
#: The least mean correlation between two sets of features that are joined.
_LEAST_CORRELATION = 0.4
#: The chance that independent features give any group.
_FALSE_ALARMS = 0.01
#: A feature is in no group unless its evidence points to the label by this z-score.
_LEAST_Z = 2.0
#: The values that are named: enough for this share of the covariance, or this many.
_NAMED_SHARE, _MOST_VALUES = 0.5, 4
#: A shorter category, such as "Yes" or "False", says nothing without its column.
_LEAST_LETTERS = 6
#: Where the log loss of a row is clipped.
_LOG_EPSILON = np.log(np.finfo(float).eps)


class FeatureGroup(NamedTuple):
    """A row of ``redundancies_``.

    ``features`` is names, in the columns' order. ``shared_value`` is a category that
    several have, if it holds most of the repetition.
    """

    features: list[str]
    copies: float
    gain: float
    values: str
    shared_value: str | None


class Redundancy(Cause):
    position = 2
    repair = "Weight each feature"
    doing = "weighting each feature"
    meaning = "some evidence counts several times, or too little"
    refines = "calibration"  # Overconfidence is mostly a symptom of double counting.

    def predictions(self) -> Predictions:
        return Predictions(self.reweighted.log_scores)

    @cached_property
    def groups(self) -> list[FeatureGroup]:
        """The groups of features that repeat one another, the costliest first."""
        inputs, rows = self.inputs, self.inputs.rows(self.scores.rows)
        return _find_groups(
            self.evidence, self.reweighted, rows, inputs.encoder, inputs.features
        )

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        loss, name = sequence.in_loss.scores, heading(subject)
        recovered = loss[self.name] - loss[START]
        costly = [group for group in self.groups if group.gain > 0]
        if costly and sum(g.gain for g in costly) > _BLAMED_SHARE * recovered:
            return self._blame(costly, name)
        if loss["calibration"] - loss[START] < recovered / 2:
            return (
                f"{name} gives every feature the same say, but some deserve more, and "
                "others less."
            )
        return ""

    def _blame(self, costly: list[FeatureGroup], name: str) -> str:
        group, more = costly[0], sum(g.gain > costly[0].gain / 4 for g in costly[1:])
        times = f"{group.copies:.0f}" if group.copies >= 3 else f"{group.copies:.1f}"
        value = f", mostly as {group.shared_value!r}" * (group.shared_value is not None)
        others = "Other groups repeat" if more > 1 else "Another group repeats"
        is_overconfident = float(self.calibrated.weights.mean()) < OVERCONFIDENT
        return (
            f"{name} counts the same evidence about {times.removesuffix('.0')} times, "
            f"through {listing(group.features, 3, 'columns')}{value}."
            + " That makes it overconfident." * is_overconfident
            + f" {others} evidence too." * (more > 0)
        )

    def tables(self, sequence: RepairSequence) -> dict[str, Any]:
        groups = self.groups
        table = {
            "features": np.array([", ".join(g.features) for g in groups], object),
            "size": np.array([len(g.features) for g in groups], int),
            "copies": np.array([g.copies for g in groups], float),
            "gain": np.array([g.gain for g in groups], float),
            "values": np.array([g.values for g in groups], object),
        }
        return {"redundancies": table, "members": [g.features for g in groups]}


def _find_groups(
    evidence: Evidence,
    reweighted: Reweighted,
    rows: ScoredRows,
    encoder: Encoder,
    features: Ints,
) -> list[FeatureGroup]:
    """Return the groups among the ``features``, the costliest first."""
    labels, weights = rows.sample.target.labels(), rows.sample.population_weights()
    shares = (weights / weights.sum()).astype(np.float32)
    informative, deviations = _deviations(evidence.parts[: len(features)], rows, shares)
    if len(informative) < 2:
        return []
    scaled = (deviations * np.sqrt(shares)).reshape(len(deviations), -1)
    covariance = (scaled @ scaled.T).astype(float)
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance / np.maximum(np.outer(spread, spread), 1e-30)
    distances = (1 - correlation[np.triu_indices(len(spread), 1)]).clip(0)
    if distances.min() > 1 - _LEAST_CORRELATION:
        return []
    tree = hierarchy.linkage(distances, "average")
    cluster = hierarchy.fcluster(tree, 1 - _LEAST_CORRELATION, "distance")
    least_z = -special.ndtri(_FALSE_ALARMS / len(distances))

    gains, found = _shares_of_gain(evidence, reweighted, labels, shares), []
    kept = features[informative]
    levels = feature_levels(encoder, rows.sample.table, kept)
    once = levels[np.unique(rows.positions, return_index=True)[1]].ravel()
    by_level = np.bincount(once + 1, None, encoder.offsets[-1] + 1)[1:]
    may_name = encoder.may_name(by_level.astype(float))
    for c in np.flatnonzero(np.bincount(cluster) > 1):
        members = np.flatnonzero(cluster == c)
        own = deviations[members]
        # (members, rows): each one's product with the rest, whose mean is a covariance.
        products = (own * (own.sum(axis=0) - own)).sum(axis=1) * shares
        contributions = products.sum(axis=0, dtype=float)
        if contributions.sum() <= least_z * np.sqrt(rows.variance(contributions)):
            continue
        block = covariance[np.ix_(members, members)]
        found.append(
            FeatureGroup(
                encoder.names[kept[members]].tolist(),
                float(block.sum() / block.trace()),
                float(gains[informative[members]].sum()),
                *_leading_values(encoder, levels[:, members].T, products, may_name),
            )
        )
    return sorted(found, key=lambda group: -group.gain)


def _deviations(
    parts: Floats32, rows: ScoredRows, shares: Floats32
) -> tuple[Ints, Floats32]:
    """Return the informative features, and their evidence less its mean in each class.

    That is (features, classes - 1, rows), along axes of the classes' differences.
    """
    labels, n_classes = rows.sample.target.labels(), parts.shape[1]
    axes = linalg.helmert(n_classes).astype(np.float32)
    values = axes @ parts
    contributions = np.empty((len(parts), len(labels)), np.float32)
    # Each fold's fit shifts all of a feature's evidence a little, and shifts all the
    # features alike. So means are taken within a fold, or they would seem to be
    # related.
    for span in rows.spans:
        own, weights = values[..., span], shares[span]
        one_hot = (labels[span] == np.arange(n_classes)[:, None]).astype(np.float32)
        in_class = one_hot @ weights
        own -= (own @ weights / weights.sum())[..., None]
        # Evidence that is any good varies together with the label.
        label = axes @ (one_hot - in_class[:, None] / weights.sum())
        contributions[:, span] = np.einsum("far,ar->fr", own, label * weights)
        means = own @ (one_hot * weights).T / np.maximum(in_class, 1e-30)
        own -= means.take(labels[span], axis=2)
    errors = np.sqrt(np.square(contributions) @ (1 / rows.observations))
    informative = np.flatnonzero(contributions.sum(axis=1) > _LEAST_Z * errors + 1e-7)
    return informative, values[informative]


def _shares_of_gain(
    evidence: Evidence, reweighted: Reweighted, labels: Ints, shares: Floats32
) -> Floats:
    """Split the log loss that reweighting recovers among the parts of the evidence.

    A part's share is its change of score, times the loss's mean slope along the line
    from the naive scores to the reweighted ones. With the intercept's, they add up.
    """
    start = np.ascontiguousarray((evidence.parts.sum(axis=0) + evidence.log_prior).T)
    step = reweighted.log_scores - start
    step -= step.mean(axis=1, keepdims=True)
    own = np.arange(len(start)), labels
    slope = np.zeros(start.shape)
    if start.shape[1] > 2:
        slope -= np.mean(
            [softmax(start + t * step) for t in np.arange(0.1, 1, 0.2)], axis=0
        )
        slope[own] += 1
    # Along the line itself the mean slope is known exactly. Two classes have no other.
    before, after = (
        np.maximum(log_softmax(s)[own], _LOG_EPSILON) for s in (start, start + step)
    )
    missed = after - before - (slope * step).sum(axis=1)
    slope += step * (missed / np.maximum(np.square(step).sum(axis=1), 1e-12))[:, None]
    by_row = np.einsum(
        "pcr,cr->pr", evidence.parts, (slope.T * shares).astype(np.float32)
    )
    return np.einsum("pr,pr->p", by_row, reweighted.weights - 1)


def _leading_values(
    encoder: Encoder, levels: Ints, products: Floats32, may_name: Bools
) -> tuple[str, str | None]:
    """Return a group's ``values`` and ``shared_value``, from (members, rows) arrays."""
    by_level = np.bincount(levels.ravel() + 1, products.ravel())[1:] / products.sum()
    if not (by_level > 0).any():  # as among texts, which have no levels
        return "their words", None
    by_level *= may_name[: len(by_level)]
    if not (by_level > 0).any():
        return "their rare values", None
    # Several columns' categories of one name are one fact.
    named: dict[str, list[tuple[str, float]]] = defaultdict(list)
    leading = np.argsort(-by_level.round(6), kind="stable")[
        : 2 * len(levels) + _MOST_VALUES
    ]
    for level in leading[by_level[leading] > 0]:
        j = encoder.feature_of[level]
        feature, at = encoder.features[j], level - encoder.offsets[j]
        key = phrase = feature.phrases(encoder.names[j])[at]
        if (
            isinstance(feature, Categories)
            and len(label := feature.labels()[at]) >= _LEAST_LETTERS
        ):
            key = label
        named[key].append((phrase, by_level[level]))
    shares = {key: sum(share for _, share in entries) for key, entries in named.items()}
    ranked = sorted(shares, key=lambda key: -shares[key])[:_MOST_VALUES]
    enough = np.searchsorted(np.cumsum([shares[key] for key in ranked]), _NAMED_SHARE)
    words = [
        f"{key} in {len(named[key])} columns"
        if len(named[key]) > 1
        else named[key][0][0]
        for key in ranked[: enough + 1]
    ]
    is_shared = enough == 0 and len(named[ranked[0]]) > 1
    return ", ".join(words), ranked[0] if is_shared else None
