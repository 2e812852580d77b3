"""Rows that were made by interpolating between two others, as SMOTE makes them.

Such a row lies on a line with its two sources, and with any others made from them. In
measured data, three rows almost never line up so exactly.
"""

import numpy as np

from ..._utils._typing import Floats

#: The rows that are examined, and how many of each one's nearest give a line to try.
_PROBES, _NEAREST = 30, 3
#: Directions in which the rows hardly vary, beside the widest, are only rounding.
_LEAST_SPREAD = 1e-3


def share_on_lines(values: Floats) -> float:
    """Return the share of distinct (rows, columns) that line up with two others."""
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
