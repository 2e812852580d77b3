"""The classes' plain shares in a main effect's cells, and terms that run against them.

Take a list price and a sale price that rise together. Rows with a high list price buy
less, but at the same sale price a higher list price is a bigger discount. Its term then
rises where its raw rate falls. That may predict well, but it cannot be read alone, and
a reviewer has to be told.
"""

from typing import NamedTuple

import numpy as np

from .._utils._arrays import sums_by
from .._utils._typing import Floats
from ._model import AdditiveModel
from ._terms import Term

#: A cell of fewer rows gets no rate, which would be noise and could give labels away.
LEAST_RATED_ROWS = 10
#: A term runs against the raw rates if its correlation with them is under the first
#: number, by the second many standard errors, and it has that spread in log-odds.
_CORRELATION, _LEAST_Z, _LEAST_SPREAD = -0.5, 3.0, 0.05


class Reversal(NamedTuple):
    """A main effect that runs against its raw rates.

    ``partner`` names the feature that best predicts it, if the model knows one.
    ``sign`` is the ``monotonic_cst`` of the raw trend, or 0 if there can be no such
    constraint.
    """

    partner: str | None
    sign: int


def _class_counts(model: AdditiveModel, term: Term) -> Floats | None:
    """Return a main effect's (cells, classes) training counts, in independent rows."""
    reference = model.reference
    if len(term.features) > 1 or reference.by_class is None:
        return None
    start, stop = model.encoder.offsets[term.features[0] :][:2]
    sums = sums_by(term.coarse_bins[0], reference.by_class[start:stop].T, term.shape[0])
    return np.asarray(sums.T * (reference.n_rows / reference.total))


def raw_rates(model: AdditiveModel, term: Term) -> Floats | None:
    """Return each class's (cells, classes) share of the training rows, or NaN.

    It is None for an interaction, and for a model that did not keep those counts.
    """
    if (counts := _class_counts(model, term)) is None:
        return None
    sizes = counts.sum(axis=1, keepdims=True)
    return counts / np.where(sizes > LEAST_RATED_ROWS - 0.5, sizes, np.nan)


def reversal(model: AdditiveModel, term: Term) -> Reversal | None:
    """Describe a term if it clearly lowers the scores of its rows' own classes."""
    if (counts := _class_counts(model, term)) is None or not counts.any():
        return None
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    values = term.values - np.average(term.values, axis=0, weights=sizes)
    values -= (values @ shares)[:, None]
    # If the classes did not depend on the cell, the rows' own classes' values would sum
    # to 0, with this variance. The chi-square is the most that the sum's z² could be.
    expected = np.outer(sizes, shares)
    variance = (expected * values**2).sum()
    z = (counts * values).sum() / np.sqrt(variance + 1e-300)
    chi_square = ((counts - expected) ** 2 / (expected + 1e-300)).sum()
    beyond_chance = max(chi_square - (len(sizes) - 1) * (len(shares) - 1), 0)
    spread = np.sqrt(np.average(np.ptp(values, axis=1) ** 2, weights=sizes))
    if (
        z > min(-_LEAST_Z, _CORRELATION * np.sqrt(beyond_chance))
        or spread < _LEAST_SPREAD
    ):
        return None

    (j,), encoder, sign = term.features, model.encoder, 0
    if encoder.n_bins[j] and len(shares) == 2:
        n_cells = term.shape[0] - encoder.has_missing[j]
        ranks = np.arange(n_cells) - np.average(
            range(n_cells), weights=sizes[:n_cells] + 1e-9
        )
        sign = int(np.sign(ranks @ counts[:n_cells, 1]))
    surrogates = [
        t for k, t in (model.unknown.surrogates if model.unknown else ()) if k == j
    ]
    partner = max(surrogates, key=lambda t: _size(model, t), default=None)
    return Reversal(encoder.names[partner.features[0]] if partner else None, sign)


def _size(model: AdditiveModel, surrogate: Term) -> float:
    """Return how far a surrogate moves the scores, summed over the training rows."""
    start, stop = model.encoder.offsets[surrogate.features[0] :][:2]
    moves = np.ptp(surrogate.values, axis=1)[surrogate.coarse_bins[0]]
    return float(model.reference.levels[start:stop] @ moves)
