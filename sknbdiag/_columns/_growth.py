"""Bins that follow the batches of ``partial_fit``, under ``n_bins="auto"``.

No earlier row lies past a column's span, so new bins can open there. Two neighbours can
merge by adding their counts. Both leave the counts as if all the rows had been counted
in the final bins. A bin is never split, because its rows are gone.
"""

import numpy as np

from .._utils._typing import Floats
from ._binning import Binning, learn_bins, span_of
from ._bins import MEASUREMENT, Bins
from ._timelines import with_future, with_role, without_future
from ._value_counts import ValueCounts, merge_value_counts, stack

#: A few more than the 18 of a whole table's fit, as these cannot be placed as well.
_MOST_BINS = 24
#: Neighbours merge if together they cover no more than this of one such bin.
_LEAST_COVER = 0.7


def grown(bins: Bins, weights: Floats, batch: ValueCounts, binning: Binning) -> Bins:
    """Return the bins after a batch, given the earlier rows' ``weights`` by level."""
    if not len(batch.values) or bins.origin:
        return bins
    known = without_future(bins)
    wider = _grown(known, weights[: len(known.edges) + 1], batch, binning)
    if wider is known:
        return bins
    wider = wider.changed(roles=min(bins.role, MEASUREMENT))
    if bins.has_future and batch.values[-1] <= bins.edges[-1]:
        return with_future(wider, bins.edges[-1])
    seen = (
        batch.values if bins.values is None else np.union1d(bins.values, batch.values)
    )
    return with_role(wider, bins.role, seen)


def covering(bins: Bins, batch: ValueCounts) -> Bins:
    """Return bins that stay as they are, with a span that also holds a batch."""
    low, high = bins.table.take(np.array([bins.index])).limits[0]
    if bins.origin or not len(batch.values):
        return bins
    least, greatest = batch.values[[0, -1]].astype(float)
    if low <= least and greatest <= high:
        return bins
    return bins.changed(spans=_wider_span(low, high, least, greatest, bins.kind))


def _wider_span(
    below: float, above: float, least: float, greatest: float, kind: str
) -> tuple[float, float]:
    """Return a span that also holds a batch's least and greatest values."""
    ends = np.array([[min(least, below)], [max(greatest, above)]])
    wider = span_of(ends[0], ends[1], kind)[0]
    # An end that the batch does not pass stays, or the span would creep outward.
    return (
        float(wider[0]) if least <= below else below,
        float(wider[1]) if greatest > above else above,
    )


def _grown(bins: Bins, weights: Floats, batch: ValueCounts, binning: Binning) -> Bins:
    new, (below, above) = batch._replace(values=batch.values.astype(float)), bins.span
    if bins.values is not None and not set(new.values) <= set(bins.values):
        # Each bin holds one known value, so the column can be binned anew.
        old = new._replace(values=bins.values, weights=weights[:, None])
        both = merge_value_counts(old, new, categorical=True)
        (relearned,) = learn_bins(stack({0: both}), binning).features()
        return relearned.changed(has_missing=bins.has_missing)
    if -np.inf < below >= new.values[0] or new.values[-1] > above:
        return _widened(bins, weights, new, binning)
    return bins


def _widened(bins: Bins, weights: Floats, new: ValueCounts, binning: Binning) -> Bins:
    """Open bins for the values past the span, and merge those that are too light."""
    (below, above), values = bins.span, new.values
    parts = [bins.edges]
    for end, is_past in (below, values <= below), (above, values > above):
        if is_past.any() and np.isfinite(end):
            past = new._replace(values=values[is_past], weights=new.weights[is_past])
            parts += [np.array([end]), learn_bins(stack({0: past}), binning).ends[:-1]]
    edges = np.unique(np.concatenate(parts))
    places = edges.searchsorted(np.concatenate([bins.edges, [above], values]))
    totals = np.bincount(places, np.append(weights, new.weights), len(edges) + 1)

    span = _wider_span(below, above, values[0], values[-1], bins.kind)
    return Bins.from_description(
        {
            "kind": bins.kind,
            "edges": _merged(edges, totals.astype(float), binning),
            "has_missing": bins.has_missing,
            "is_whole": bins.is_whole and bool((values == np.floor(values)).all()),
            "span": span,
        }
    )


def _merged(edges: Floats, weights: Floats, binning: Binning) -> Floats:
    """Drop edges until the (edges + 1,) bins are few enough, and none is too light.

    A bin is measured by how many of a whole table's bins it would cover, so that those
    in the tails may stay small.
    """
    aims = np.concatenate([[0], binning.quantiles(weights.sum()), [1]])
    # A heavy bin cannot be split, so it counts as one, and the others share the rest.
    for _ in range(8):
        weights = np.minimum(weights, weights.sum() / binning.n_bins)
    shares = np.append(0, np.cumsum(weights)) / weights.sum()
    borders = np.interp(shares, aims, np.arange(len(aims)))
    while len(edges):
        joined = borders[2:] - borders[:-2]  # by cut: its two bins as one
        if joined[at := joined.argmin()] > _LEAST_COVER and len(edges) < _MOST_BINS:
            break
        edges, borders = np.delete(edges, at), np.delete(borders, at + 1)
    return edges
