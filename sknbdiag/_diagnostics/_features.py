"""The table ``features_``, and how features relate to the columns of ``X``.

A column can yield several features. A date column ``at`` at position 1 may give the
features ``at`` and ``at: weekday``, and the next column is then feature 3. Counts,
pairs and evidence are all by feature, so a feature's position must never index a table.
The helpers here go from one numbering to the other.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from .._classifiers._statistics import CountStatistics
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._utils._measures import entropy_terms, ratio
from .._utils._typing import Floats, Ints, Table, Values


def is_part(encoder: Encoder, j: int) -> bool:
    """Whether a feature is derived from its column, as a date's weekday is."""
    return bool(j != encoder.first_feature[encoder.column_of[j]])


def feature_levels(encoder: Encoder, table: Input, features: Ints) -> Ints:
    """Return the rows' (rows, features) levels."""
    encode = encoder.bind(table)
    return np.vstack([encode(chunk).dense(features) for chunk in table.blocks()])


def feature_numbers(encoder: Encoder, table: Input, features: Ints) -> Iterator[Values]:
    """Yield each feature's (rows,) values as numbers, with NaN where missing."""
    columns = encoder.column_of[features]
    parts = [is_part(encoder, j) for j in features]
    derived = encoder.feature_values(table) if any(parts) else []
    for j, part, values in zip(features, parts, table.numbers(columns), strict=True):
        yield derived[j].as_numbers() if part else values


def parts_of(encoder: Encoder, features: Ints) -> list[str]:
    """Name the part of its column that each feature is, or give "" for the whole."""
    columns = encoder.column_of[features]
    places = features - encoder.first_feature[columns]
    return [
        list(encoder.readers[c].parts)[place - 1] if place else ""
        for c, place in zip(columns.tolist(), places.tolist(), strict=True)
    ]


def find_features(encoder: Encoder, columns: Ints, parts: list[str]) -> Ints:
    """Undo `parts_of`. A column of -1, or a part that is not read, gives -1."""
    features = np.where(columns < 0, -1, encoder.first_feature[columns])
    for i, part in enumerate(parts):
        if part and columns[i] >= 0:
            own = list(encoder.readers[columns[i]].parts)
            features[i] = features[i] + 1 + own.index(part) if part in own else -1
    return features


def same_features(encoder: Encoder, features: Ints, other: Encoder) -> Ints:
    """Return where some features are in another encoder of the same columns, or -1."""
    return find_features(
        other, encoder.column_of[features], parts_of(encoder, features)
    )


def features_table(statistics: CountStatistics, encoder: Encoder, unit: float) -> Table:
    """Return each feature's entropy given the class, and its information about it.

    ``unit`` is the weight in the counts that is worth one independent row.
    """
    observed = statistics.observed
    likelihoods = ratio(statistics.counts.marginals, observed[:, statistics.feature_of])
    entropies = statistics.by_feature(entropy_terms(likelihoods))
    return {
        "feature": encoder.names.copy(),
        "entropy": (entropies * ratio(observed, observed.sum(axis=0))).sum(axis=0),
        "information": statistics.class_information.copy(),
        "adjusted_information": statistics.class_information
        - _chance_information(statistics, unit),
    }


def _chance_information(statistics: CountStatistics, unit: float) -> Floats:
    """Return each feature's mean information on labels that are shuffled.

    A level's count in a class is then hypergeometric (Vinh, Epps and Bailey, 2010).
    """
    sizes, index = np.unique(
        np.ceil(statistics.totals[:-1] / unit - 1e-6), return_inverse=True
    )
    n_c = np.round(statistics.counts.classes / unit)
    n = max(n_c.sum(), sizes.max(initial=1))
    n_a, n_c = (v.ravel() for v in np.broadcast_arrays(sizes[:, None], n_c))
    mean, rest = n_a * n_c / n, (1 - n_a / n) * (1 - n_c / n)
    # A count that varies widely adds its variance over twice its mean. Any other lies
    # within a few values, whose chances follow from the ratio of each to the last.
    nats, few = rest / 2 * (mean > 0), np.flatnonzero((mean * rest < 6) & (mean > 0))
    n_a, n_c, mean = n_a[few, None], n_c[few, None], mean[few, None]
    k = np.maximum(np.maximum(np.floor(mean) - 14, n_a + n_c - n), 0) + np.arange(32)
    steps = np.maximum(n_a - k, 0) * (n_c - k) / ((k + 1) * (n - n_a - n_c + k + 1))
    chances = np.cumprod(np.hstack([np.ones(mean.shape), steps[:, :-1]]), axis=1)
    nats[few] = (chances * special.rel_entr(k, mean)).sum(axis=1) / chances.sum(axis=1)
    by_level = nats.reshape(-1, statistics.n_classes).sum(axis=1)[index]
    return ratio(*statistics.by_feature(np.array([by_level, sizes[index]])))
