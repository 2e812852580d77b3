"""The bin that a date or a serial number has for values past the training range.

Every future row would otherwise land in the last bin, which may hold ten training rows.
The new bin holds none. A model gives it the mean effect of the recent rows, in
``_additive._recent``.
"""

import numpy as np

from .._utils._typing import Values
from ._bin_edges import short_edges
from ._binning import FEW_VALUES
from ._bins import KEY, MEASUREMENT, TIMELINE, Bins


def with_role(bins: Bins, role: int, values: Values) -> Bins:
    """Give bins a role. ``values`` is rising, and ends with the rows' greatest."""
    if role == bins.role:
        return bins
    bins, values = without_future(bins), values[-1000:].astype(float)
    if role != TIMELINE or (bins.values is not None and len(bins.values) <= FEW_VALUES):
        return bins.changed(roles=role)
    if bins.origin or not np.isfinite(values).all():
        return bins.changed(roles=KEY)
    # The edge is a round number, about half a usual step past the last value.
    last, step = values[-1:], np.median(np.diff(values)) if len(values) > 1 else 2.0
    edge = short_edges(last + step / 2, last, last + step, bins.kind)
    return with_future(bins, float(edge[0]))


def with_future(bins: Bins, edge: float) -> Bins:
    """Close the last bin at an edge, and add a bin beyond it."""
    table = bins.changed(roles=TIMELINE, is_exact=False).table
    table = table._replace(
        ends=np.insert(table.ends, -1, edge),
        lows=np.append(table.lows, table.lows[-1]),
        highs=np.append(table.highs, table.highs[-1]),
        sizes=table.sizes + 1,
    )
    return table.features()[0]


def without_future(bins: Bins) -> Bins:
    """Undo `with_future`, and keep its edge as the upper end of the span."""
    if not bins.has_future:
        return bins
    table = bins.changed(roles=MEASUREMENT, spans=(bins.span[0], bins.edges[-1])).table
    table = table._replace(
        ends=np.delete(table.ends, -2),
        lows=table.lows[:-1],
        highs=table.highs[:-1],
        sizes=table.sizes - 1,
    )
    return table.features()[0]
