"""Keep the models from trusting what a few rows of a level show by chance.

A tail bin may hold ten rows, and a date or a key may have nothing to do with the class.
Both would add noise to every score. So a tail bin's effect is shrunk toward that of its
neighbour, and a date or a key counts only if its bins differ. The feature's role, in
``_columns._bins``, says which of these apply. A pool of two rare categories would
likewise add noise to every row with a new one, so it counts as unknown.
"""

import numpy as np
from scipy import special

from .._columns._association import bins_differ
from .._columns._binning import FEW_VALUES
from .._columns._bins import KEY, MEASUREMENT
from .._columns._encoder import Encoder
from .._utils._measures import information_terms
from .._utils._typing import Floats, Ints

#: A tail bin lies within this share of the rows from an end. The edges are at 3% or
#: less, or a little more where values are tied.
_TAIL_SHARE = 0.045
#: A tail bin keeps none of its difference until its G statistic passes its degrees of
#: freedom by this much. It was chosen on the accuracy benchmark's tuning sets.
_SHRINKAGE = 2.0
#: A missing level or a pool has rows enough from this share of them, or from this many.
_ENOUGH_SHARE, _ENOUGH_ROWS = 0.05, 500
#: One with fewer still counts if its classes differ from the table's at this p-value.
#: The pseudo-count keeps a single row of a rare class from passing.
_P_VALUE, _PSEUDO_COUNT = 0.01, 0.25


def thin_levels(
    encoder: Encoder, levels: Ints, rows: Floats, class_sizes: Floats
) -> Ints:
    """Return those of some pools or missing ``levels`` that are to count as unknown.

    ``rows`` is the (classes, levels) numbers of rows, and ``class_sizes`` (classes,).
    """
    # A text's tokens still speak where its whole value is new.
    found = levels[~np.isin(encoder.feature_of[levels], [*encoder.texts])]
    counts, total = rows[:, found], max(class_sizes.sum(), 1e-300)
    sizes = counts.sum(axis=0)
    expected = np.outer(class_sizes / total, sizes)
    chi_square = (np.square(counts - expected) / (expected + _PSEUDO_COUNT)).sum(axis=0)
    differs = special.chdtrc(max(len(rows) - 1, 1), chi_square) < _P_VALUE
    is_few = sizes < min(_ENOUGH_SHARE * total, _ENOUGH_ROWS)
    return np.asarray(found[is_few & ~differs])


def uninformative(encoder: Encoder, rows: Floats) -> Ints:
    """Return the dates and keys whose bins do not differ beyond chance.

    ``rows`` is the (classes, levels) numbers of rows.
    """
    keys = encoder.bins.positions[encoder.bins.roles >= KEY].tolist()
    each = ((j, rows[:, encoder.offsets[j] :][:, : encoder.n_bins[j]]) for j in keys)
    return np.array([j for j, counts in each if not bins_differ(counts)], int)


def shrunken(values: Floats, encoder: Encoder, rows: Floats, flat: Ints) -> Floats:
    """Return the (levels + 1, classes) log-likelihoods, with their noise taken out.

    The bins of the ``flat`` features all get their mean. Only the differences between
    classes change, since the rest of a log-likelihood is just the size of its bin.
    """
    tails, inner = _tail_bins(encoder, rows.sum(axis=0))
    if not len(tails) + len(flat):
        return values
    flattened = np.flatnonzero(np.isin(encoder.feature_of, flat) & encoder.is_bin)
    # A wide table has a great many levels, and few of them take part.
    changed, read = np.r_[tails, flattened], np.r_[tails, inner]
    to_mean, effects = np.full((len(rows), 1), 1 / len(rows)), np.empty(values.shape)
    sizes, of_read = values.take(changed, axis=0) @ to_mean, values.take(read, axis=0)
    effects[read] = of_read - of_read @ to_mean
    kept = _kept_share(rows.take(tails, axis=1), rows.take(inner, axis=1))[:, None]
    own, has_moved = kept * effects.take(tails, axis=0), np.ones(len(values), bool)
    # The neighbour may be a tail bin too. Each round settles one more, from the inside.
    for _ in range(np.bincount(encoder.feature_of[tails]).max(initial=0)):
        some = np.flatnonzero(has_moved[inner])
        borrowed = (1 - kept.take(some, axis=0)) * effects.take(inner[some], axis=0)
        effects[tails[some]] = own.take(some, axis=0) + borrowed
        has_moved[:], has_moved[tails[some]] = False, True
    for j in flat.tolist():
        span = slice(encoder.offsets[j], encoder.offsets[j] + encoder.n_bins[j])
        # With no missing level, every class has all its rows in these bins.
        in_bins = rows[:, span].sum(axis=1)
        every = rows[:, span.start : encoder.offsets[j + 1]]
        shares = (in_bins + in_bins.sum() / every.sum()) / (every.sum(axis=1) + 1)
        effects[span] = np.log(shares) - np.log(shares).mean()
    values = values.copy()
    values[changed] = effects[changed] + sizes
    return values


def _tail_bins(encoder: Encoder, totals: Floats) -> tuple[Ints, Ints]:
    """Return the tail bins, and the neighbour of each on the inside."""
    bins = encoder.bins
    # Only the tails give a feature more bins than its deciles.
    has_tails = (bins.roles >= MEASUREMENT) & (
        bins.sizes - bins.has_future > FEW_VALUES
    )
    if not has_tails.any():
        return np.zeros(0, int), np.zeros(0, int)
    is_candidate = np.zeros(len(encoder.column_of), bool)
    is_candidate[bins.positions[has_tails]] = True
    levels = np.flatnonzero(is_candidate.repeat(np.diff(encoder.offsets)))
    levels = levels[encoder.is_bin[levels] & (totals[levels] > 0)]
    feature_of, sizes = encoder.feature_of[levels], totals[levels]
    whole = np.bincount(feature_of, sizes)
    up_to = sizes.cumsum() - (whole.cumsum() - whole)[feature_of]
    limit = _TAIL_SHARE * whole[feature_of]
    low = np.flatnonzero(up_to <= limit)
    high = np.flatnonzero(whole[feature_of] - up_to + sizes <= limit)
    return levels[np.r_[low, high]], levels[np.r_[low + 1, high - 1]]


def _kept_share(tail: Floats, inner: Floats) -> Floats:
    """Return how much of their difference to keep, from two (classes, bins) counts.

    This is the positive-part James-Stein factor, with G in the place of chi-square.
    """
    both = tail + inner
    shares = both / both.sum(axis=0)
    terms = [information_terms(n, shares * n.sum(axis=0)) for n in (tail, inner)]
    g = 2 * np.sum(terms, axis=(0, 1))
    freedom = np.maximum(np.count_nonzero(both, axis=0) - 1, 1)
    return np.maximum(1 - (freedom + _SHRINKAGE) / np.maximum(g, 1e-9), 0)
