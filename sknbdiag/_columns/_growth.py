"""Bins that follow a stream of batches, under ``n_bins="auto"``.

No earlier row lies past a column's span, so bins can open there; and two neighbours can
merge by adding their counts. Both leave the counts as if all rows had been counted in
the final bins. A bin is never split, as its rows are gone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._utils._typing import Floats
from ._binning import Binning
from ._features import Bins
from ._flat_bins import Features, FlatBins, learn_bins, span_of
from ._number_counts import starts_of
from ._value_counts import ValueCounts, merge_value_counts, stack

#: A few more than the 18 of a whole table's fit, as these cannot be placed as well.
_MOST_BINS = 24
#: Neighbours merge if together they cover no more than this of one such bin.
_LEAST_COVER = 0.7


def grown_bins(
    features: Features, weights: Floats, counts: Sequence[ValueCounts], binning: Binning
) -> FlatBins:
    """Return the new bins of those features that a batch changes.

    ``weights`` is by bin, for the earlier rows. ``counts`` is the batch's, by column.
    """
    flat, grown, relearned = features.bins, {}, []
    starts = starts_of(flat.sizes).tolist()
    for i, j in enumerate(flat.positions.tolist()):
        if not len(counts[j].values) or flat.origins[i]:
            continue
        own, (below, above) = slice(starts[i], starts[i + 1]), flat.spans[i]
        new = counts[j]._replace(values=counts[j].values.astype(float))
        if flat.is_exact[i] and not set(new.values) <= set(flat.lows[own]):
            # Each bin holds one known value, so the column can be cut anew.
            old = new._replace(values=flat.lows[own], weights=weights[own, None])
            both = merge_value_counts(old, new, categorical=True)
            relearned.append(learn_bins(stack({j: both}), binning))
        elif -np.inf < below >= new.values[0] or new.values[-1] > above:
            grown[j] = _grown(features[j], weights[own], new, binning)
    return FlatBins.join([FlatBins.of(grown), *relearned])


def _grown(bins: Bins, weights: Floats, new: ValueCounts, binning: Binning) -> Bins:
    """Open bins for the values past the span, and merge those that are too light."""
    (below, above), values = bins.span, new.values
    cuts = [bins.cuts]
    for end, is_past in (below, values <= below), (above, values > above):
        if is_past.any() and np.isfinite(end):
            past = new._replace(values=values[is_past], weights=new.weights[is_past])
            cuts += [np.array([end]), learn_bins(stack({0: past}), binning).ends[:-1]]
    edges = np.unique(np.concatenate(cuts))
    places = edges.searchsorted(np.concatenate([bins.cuts, [above], values]))
    totals = np.bincount(places, np.append(weights, new.weights), len(edges) + 1)

    # An end that the batch does not pass stays, or the span would creep outward.
    least, greatest = min(values[0], below), max(values[-1], above)
    wider = span_of(np.array([least]), np.array([greatest]), bins.kind)[0]
    span = (
        float(wider[0]) if values[0] <= below else below,
        float(wider[1]) if values[-1] > above else above,
    )
    whole = bins.whole and bool((values == np.floor(values)).all())
    return replace(
        bins, cuts=_merged(edges, totals.astype(float), binning), span=span, whole=whole
    )


def _merged(cuts: Floats, weights: Floats, binning: Binning) -> Floats:
    """Drop cuts until the (cuts + 1,) bins are few enough, and none is too light.

    A bin is measured by how many of a whole table's bins it would cover, so that those
    in the tails may stay small.
    """
    aims = np.concatenate([[0], binning.quantiles(weights.sum()), [1]])
    # A heavy bin cannot be split, so it counts as one, and the others share the rest.
    for _ in range(8):
        weights = np.minimum(weights, weights.sum() / binning.n_bins)
    shares = np.append(0, np.cumsum(weights)) / weights.sum()
    borders = np.interp(shares, aims, np.arange(len(aims)))
    while len(cuts):
        joined = borders[2:] - borders[:-2]  # by cut: its two bins as one
        if joined[at := joined.argmin()] > _LEAST_COVER and len(cuts) < _MOST_BINS:
            break
        cuts, borders = np.delete(cuts, at), np.delete(borders, at + 1)
    return cuts
