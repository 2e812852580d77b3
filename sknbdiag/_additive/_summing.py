"""Add up several tables over the same features into one term.

`WeightedGNB` learns several tables for one interaction, each with its own coarse bins.
The fitted model holds only their sum.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from .._utils._typing import Floats
from ._terms import Term


def summed(terms: Sequence[Term]) -> Term:
    """Add up terms of the same features, on the coarsest cells that tell them apart."""
    if len(terms) == 1:
        return terms[0]
    codes, firsts = [], []
    for axis in range(len(terms[0].features)):
        keys = np.zeros(len(terms[0].coarse_bins[axis]), np.int64)
        for term in terms:  # numbered anew each time, so that the keys stay small
            keys = keys * term.shape[axis] + term.coarse_bins[axis]
            keys = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        first = np.empty(keys.max() + 1, int)
        first[keys] = np.arange(len(keys))
        codes.append(keys)
        firsts.append(first)
    values: Floats | float = 0.0
    for term in terms:
        part = term.values
        for axis, first in enumerate(firsts):
            part = part.take(term.coarse_bins[axis][first], axis=axis)
        values = values + part
    return Term(terms[0].features, tuple(codes), np.asarray(values))


def by_features(terms: Iterable[Term]) -> dict[tuple[int, ...], Term]:
    """Return one term for each set of features."""
    alike: dict[tuple[int, ...], list[Term]] = {}
    for term in terms:
        alike.setdefault(term.features, []).append(term)
    return {features: summed(parts) for features, parts in alike.items()}
