"""What users are told when the pair tables do not all fit ``max_memory``."""

import numpy as np

from .._columns._encoder import Encoder
from .._counts._budget import Budget
from .._counts._training_set import EncodedCounts
from .._utils._messages import advice
from .._utils._parameters import warn_user
from .._utils._typing import Table


def pair_coverage(counted: EncodedCounts) -> Table:
    """Return, for each feature, how many of its levels have pair tables."""
    encoder, layout = counted.encoder, counted.counts.layout
    assert layout is not None
    sizes = np.diff(encoder.offsets)
    paired = np.bincount(encoder.feature_of[layout.is_paired], minlength=len(sizes))
    names = encoder.names.copy()
    return {"feature": names, "levels": sizes, "paired_levels": paired}


def warn_of_coverage(owner: str, counted: EncodedCounts, budget: Budget | None) -> None:
    """Say which features stay naive, in whole or in part."""
    layout = counted.counts.layout
    if budget is None or layout is None or layout.is_paired.all():
        return
    limit = advice("its budget (max_memory)")
    if budget.is_full(layout):
        limit = advice("its limit on time, which subsample=None lifts")
    coverage = pair_coverage(counted)
    short = coverage["levels"] - coverage["paired_levels"]
    worst = np.argsort(-short, kind="stable")[: min(np.count_nonzero(short), 5)]
    names = ", ".join(map(repr, coverage["feature"][worst]))
    warn_user(
        f"{owner} cannot pair every level within {limit}: "
        f"{short.sum()} levels of {np.count_nonzero(short)} columns stay naive, "
        f"most in {names}." + advice(" See pair_coverage_.")
    )


def refuse_past_budget(owner: str, encoder: Encoder, budget: Budget) -> None:
    """Raise unless every pair of levels fits, naming the columns at fault."""
    sizes = np.diff(encoder.offsets)
    if budget.allows(sizes):
        return
    order, rest = np.argsort(-sizes, kind="stable"), sizes.copy()
    fault = (
        f"X has {len(sizes)} columns, with {sizes.sum()} levels in all; the largest is"
    )
    shown = order[:1]
    for n_dropped, j in enumerate(order[:10], 1):
        rest[j] = 0
        if budget.allows(rest):
            fault, shown = "The columns at fault are", order[:n_dropped]
            break
    columns = ", ".join(f"{encoder.names[j]!r} ({sizes[j]} levels)" for j in shown)
    raise ValueError(
        f"{owner} needs {_size(budget.cost(sizes))} for its pair tables, but "
        f"max_memory is {_size(budget.memory)}. {fault} {columns}. Drop columns, pool "
        "rare categories with min_frequency, lower n_bins, raise max_memory, or use "
        "SymmetricGNB, which pairs what fits."
    )


def _size(n_bytes: float) -> str:
    for unit, size in ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes:.0f} bytes"
