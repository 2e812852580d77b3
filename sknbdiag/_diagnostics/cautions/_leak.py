"""The ``leak`` caution: one feature gives the label away.

Such a column is usually filled in after the label is known, as a refund's amount is.
With a leak the verdict names no other cause, since every model scores nearly perfectly.
"""

import numpy as np
from scipy import special

from ..._columns._bins import Bins
from ..._utils._messages import advice
from ..._utils._typing import Floats
from ._inspection import Inspection

#: The chance that a column which is filled at random is filled in only one class.
_CHANCE = 1e-6


def leak(inspection: Inspection) -> str | None:
    """Find features whose values, or whose being missing, nearly decide the class."""
    statistics, target = inspection.statistics, inspection.data.rows.target
    unit = inspection.data.duplicates.mean_unit(target.weight())
    marginals, classes = (
        statistics.counts.marginals / unit,
        statistics.counts.classes / unit,
    )
    guessed_wrong = classes.sum() - classes.max()
    if guessed_wrong < 20:
        return None
    # A leak removes 98% of the errors of always guessing the commonest class.
    # Each level predicts its commonest class. A level of one row predicts nothing.
    right = np.where(marginals.max(axis=0) > 1.5, marginals.max(axis=0), 0)
    unobserved = np.maximum(classes[:, None] - statistics.observed / unit, 0)
    wrong = (
        classes.sum() - statistics.by_feature(right[None])[0] - unobserved.max(axis=0)
    )
    found = set(np.flatnonzero(wrong <= 0.02 * guessed_wrong).tolist())

    # A bin that straddles the threshold hides a leak in a number: count the changes of
    # label along its sorted values.
    labels = inspection.sample.target.index
    minority = len(labels) - np.bincount(labels).max()
    for j, (order, values) in inspection.sorted_columns.items():
        changes = np.diff(labels[order]) != 0
        ordered = isinstance(inspection.encoder.features[j], Bins) and j not in found
        if ordered and minority >= 20 and not changes[values[1:] == values[:-1]].any():
            unplaced = np.delete(labels, order)
            errors = (
                changes.sum() + len(unplaced) - np.bincount(unplaced, minlength=1).max()
            )
            if errors <= 0.02 * minority + len(classes) - 1:
                found.add(j)

    # A subject's key tells its own rows' label, and is the business of `repeats`.
    found -= set(inspection.subjects) if found else set()

    missing = unobserved.copy()  # (classes, features)
    has_level = inspection.encoder.has_missing
    missing[:, has_level] += marginals[:, inspection.encoder.offsets[1:][has_level] - 1]
    filled = classes[:, None] - missing
    only = filled.argmax(axis=0)
    most, others = filled.max(axis=0), classes.sum() - classes[only]
    # Filled only in rows of one class, and in so many that it is not by chance.
    log_chance = _log_ways(classes[only], most) - _log_ways(classes.sum(), most)
    is_pure = (most >= 0.995 * filled.sum(axis=0)) & (log_chance < np.log(_CHANCE))
    # Or nearly so: to take its being filled for that class removes 90% of the errors.
    wrong = classes[only] - most + filled.sum(axis=0) - most
    telling = is_pure | (wrong <= 0.1 * np.minimum(classes[only], others))
    found |= set(np.flatnonzero(telling & (most >= 20) & (others >= 20)).tolist())
    if not found:
        return None
    verb = "alone gives" if len(found) == 1 else "each give"
    return (
        f"{inspection.named(sorted(found))} {verb} the label away, which looks "
        "like a leak. Unless that is known before the label is, "
        + advice("drop it and run again.")
    )


def _log_ways(n: Floats, k: Floats) -> Floats:
    """Return the log of the ways to draw ``k`` of ``n`` rows in order."""
    return np.asarray(
        special.gammaln(n + 1) - special.gammaln(np.maximum(n - k, 0) + 1)
    )
