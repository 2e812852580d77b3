"""The cautions about how columns were read.

A column may be an ``identifier``, or free ``text`` that was not read as text. It may be
``dropped`` by the baseline's Pipeline, or left ``unpaired`` for want of memory.
"""

import numpy as np

from ..._utils._messages import advice
from ..._utils._parameters import GIB
from ..candidates._pipelines import dropped_columns
from ._inspection import Inspection


def identifier(inspection: Inspection) -> str | None:
    found = sorted(j for j, kind in inspection.suspects.items() if kind == "identifier")
    if not found:
        return None
    return (
        advice("Drop {}").format(inspection.named(found))
        + " and run again: an identifier "
        "says nothing of new rows, and can only mislead a model."
    )


def unread_text(inspection: Inspection) -> str | None:
    found = sorted(j for j, kind in inspection.suspects.items() if kind == "text")
    if not found:
        return None
    return (
        f"The free text in {inspection.named(found)} is not read, "
        "so the verdict misses what its words say. "
        + advice("Name it in text_features.")
    )


def dropped(inspection: Inspection) -> str | None:
    """Name the columns that the baseline's Pipeline drops, perhaps for good reason."""
    encoder, pipeline = inspection.encoder, inspection.scores.baseline.estimator
    names = set(dropped_columns(pipeline, encoder.column_names))
    is_read = inspection.statistics.k > 1
    is_read[list(encoder.texts)] = True
    read = np.unique(encoder.column_of[is_read]).tolist()
    found = [encoder.first_feature[c] for c in read if encoder.column_names[c] in names]
    if not found:
        return None
    return (
        f"Your pipeline drops {inspection.named(found)}, which the other models read. "
        "If a model may not use that, drop it from X and run again."
    )


def unpaired(inspection: Inspection) -> str | None:
    """Some levels were left unpaired, and a few times the memory would hold them.

    Past that there is no remedy worth giving, and the verdict says what was tried.
    """
    layout, statistics = inspection.statistics.layout, inspection.statistics
    short = np.flatnonzero(
        statistics.by_feature(~layout.is_paired[None])[0] * (statistics.k > 1)
    )
    if not len(short):
        return None
    budget = inspection.folds.budget
    assert budget is not None
    needed = budget.cost(np.diff(inspection.encoder.offsets))
    if needed > 8 * max(budget.memory, GIB):
        return None
    limits = [f"max_memory={-(-needed // 1e8) / 10:g}e9"] * (needed > budget.memory)
    limits += ["subsample=None"] * (len(statistics.k) > budget.max_features)
    return (
        f"Not every pair was tried: {inspection.named(short)} stayed unpaired, in "
        "whole or in part, so a dependence among them could be missed. To pair them, "
        + advice("pass {}, or drop other columns.").format(" and ".join(limits))
    )
