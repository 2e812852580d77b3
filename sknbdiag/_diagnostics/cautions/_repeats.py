"""The ``repeats`` caution: the rows are not independent of one another.

They may be duplicates, or interpolated as SMOTE does it, or several records of one
subject, or near copies of a text. A rich model can then recognize a test row from its
relatives in training, and an ordinary cross-validation makes it look better than it
will be on new rows. `_robustness` measures that for subjects and for texts.
"""

import numpy as np

from ..._columns._bins import Bins
from ..._utils._messages import advice
from ..._utils._typing import Floats
from .._robustness import LATER_ROWS, NEW_VALUES, Check
from ._inspection import Inspection

#: The rows that are checked for interpolation, and how many of each one's nearest give
#: a line to try.
_PROBES, _NEAREST = 30, 3
#: Directions in which the rows hardly vary, beside the widest, are only rounding.
_LEAST_SPREAD = 1e-3


def repeats(inspection: Inspection) -> str | None:
    sentences = [
        _duplicates(inspection),
        _interpolated(inspection),
        _split_groups(inspection),
        *(_held_out_whole(inspection, check) for check in inspection.checks),
    ]
    return " ".join(filter(None, sentences)) or None


def _duplicates(inspection: Inspection) -> str | None:
    duplicates, target = inspection.data.duplicates, inspection.data.rows.target
    weights = target.weight()
    n_observations = (weights / duplicates.unit).sum()
    whole = target.weights is not None and bool((weights == np.floor(weights)).all())
    given = weights.sum() if whole else target.n_rows
    if duplicates.has_duplicates and n_observations < 0.8 * given:
        return (
            f"Many rows{' or weights' * whole} duplicate others: these {given:,.0f} "
            f"hold about {n_observations:,.0f} observations. The verdict keeps "
            "duplicates in one fold, but an ordinary cross-validation would flatter "
            "the richer models. "
            + advice(
                "To balance classes, use class_weight; for repeats of one subject, "
                "pass groups."
            )
        )
    # A table of counts lists each row once. One that does not may hold survey weights.
    listed_again = (
        np.count_nonzero(np.bincount(duplicates.group, weights)) < target.n_rows / 2
    )
    if whole and listed_again and n_observations > 1.5 * target.n_rows:
        return (
            f"The whole numbers in sample_weight were taken as counts, so these "
            f"{target.n_rows:,} rows count as {n_observations:,.0f}. If they are "
            "survey or class weights, the intervals are too narrow: divide them by "
            "their mean."
        )
    return None


def _interpolated(inspection: Inspection) -> str | None:
    """Say so if a fifth of some class's rows lie on lines between its others."""
    rows, features = inspection.data.rows, inspection.encoder.features
    # Interpolating gives many fractions. Any other column was spared, or rounded.
    columns = [
        j
        for j in inspection.features.tolist()
        if isinstance(f := features[j], Bins)
        and f.kind == "number"
        and f.values is None
        and not f.is_whole
    ][:32]
    if len(columns) < 2:
        return None
    order = inspection.data.distinct_rows
    labels = rows.target.labels(order)
    # Oversampling fills the classes up to the largest.
    for c in np.argsort(-np.bincount(labels), kind="stable")[:10]:
        members = rows.table.take(order[labels == c][:20_000])
        values = np.column_stack(list(inspection.numbers(members, columns))).astype(
            float
        )
        values = values[np.isfinite(values).all(axis=1)]
        if len(values) >= 30 and _share_on_lines(values) >= 0.2:
            return (
                f"Many rows of class {rows.target.classes[c]} lie on lines between "
                "others, as those from SMOTE do. They leak across folds, so every "
                "score here is too good for new rows. Run again on the rows as they "
                "were before "
                + advice("oversampling, with class_weight to balance the classes.")
            )
    return None


def _share_on_lines(values: Floats) -> float:
    """Return the share of distinct (rows, columns) that line up with two others.

    An interpolated row lies on a line with its two sources. In measured data, three
    rows almost never line up so exactly.
    """
    n_rows = len(values)
    centred = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
    # A linear map keeps lines straight. This one spreads the rows alike in every
    # direction, so that columns which follow each other cannot pass for a line.
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = variances > _LEAST_SPREAD**2 * variances.max()
    if (n_axes := int(kept.sum())) < 2:
        return 0.0
    points = centred @ axes[:, kept] / np.sqrt(variances[kept])
    probes, found = np.unique(np.linspace(0, n_rows - 1, _PROBES).astype(int)), 0
    for probe in probes:
        offsets = points - points[probe]
        distances = np.sqrt(np.einsum("ra,ra->r", offsets, offsets))
        distances[distances == 0] = np.inf
        for near in np.argpartition(distances, _NEAREST)[:_NEAREST]:
            # Rows that differ in only a few columns meet in a space of that few axes.
            n_free = min(int((values[near] != values[probe]).sum()), n_axes)
            if n_free <= max(n_axes / 2, 1):
                continue
            # By chance, one probe in a thousand finds a third row within this angle.
            angle = min((1e-3 / (_NEAREST * n_rows)) ** (1 / (n_free - 1)), 1e-3)
            along = offsets @ offsets[near] / distances[near]
            # The cosine finds the few to check, and is too coarse to decide.
            third = np.flatnonzero(np.abs(along) > (1 - 1e-6) * distances)
            if len(third) < 2:  # The near row is always among them.
                continue
            ratios = along[third] / distances[near]
            across = offsets[third] - ratios[:, None] * offsets[near]
            is_on_line = np.linalg.norm(across, axis=1) < angle * distances[third]
            # Rounded numbers lie on a grid, whose rows line up at simple ratios.
            multiples = np.outer(ratios, np.arange(1, 25))
            is_simple = (np.abs(multiples - multiples.round()) < 1e-4).any(axis=1)
            if (is_on_line & ~is_simple).any():
                found += 1
                break
    return found / len(probes)


def _split_groups(inspection: Inspection) -> str | None:
    if not inspection.folds.splits_groups:
        return None
    return (
        "cv puts rows of one group on both sides of a split, which flatters the "
        "scores. Leave cv at None, or use GroupKFold."
    )


def _held_out_whole(inspection: Inspection, check: Check) -> str | None:
    """Report a check of new values or new texts, if it is clearly worse."""
    if check.check == LATER_ROWS or not check.is_worse:
        return None
    if check.check == NEW_VALUES:
        name = inspection.encoder.names[check.feature]
        remedy = advice("pass {!r} as groups.").format(name)
        return f"{inspection.both_figures(check)} If it will meet new ones, {remedy}"
    return (
        f"{inspection.both_figures(check)} Many texts nearly equal others, as reposts "
        "and templates do. If it will meet new ones, keep one of each, or pass each "
        f"text's source as {advice('groups')}."
    )
