"""Counting for an estimator: an encoder with its counts, within a memory budget."""

import warnings
from typing import NamedTuple

import numpy as np

from .._counts._budget import Budget, choose_levels
from .._counts._counting import Batch, count_pairs, count_singles
from .._counts._counts import Counts
from .._counts._layout import Layout
from .._encoding._encoder import Encoder
from .._encoding._input import Input
from .._encoding._target import Target
from .._persistence import State
from .._typing import Array, Table


class Tally(NamedTuple):
    """Counts, with the encoder that numbers their levels."""

    encoder: Encoder
    counts: Counts

    def export(self) -> State:
        return {"encoder": self.encoder.export(), "counts": self.counts.export()}

    @classmethod
    def restore(cls, state: State) -> "Tally":
        encoder = Encoder.restore(state["encoder"])
        return cls(encoder, Counts.restore(state["counts"], encoder.offsets))


def tally_rows(
    encoder: Encoder,
    table: Input,
    target: Target,
    budget: Budget | None,
    n_jobs: int | None,
    earlier: Tally | None = None,
) -> Tally:
    """Count a table, on top of an ``earlier`` tally whose encoder this one extends."""
    batch = Batch(table, target, encoder.bind(table), n_jobs)
    counts = count_singles(batch, encoder.offsets)
    if earlier is None:
        if budget is not None:
            tabled = choose_levels(counts.singles, encoder.offsets, budget)
            counts = count_pairs(batch, counts, Layout(encoder.offsets, tabled))
        return Tally(encoder, counts)
    past = regroup(earlier, encoder, budget, counts.singles).counts
    if past.layout is not None:
        counts = count_pairs(batch, counts, past.layout)
    return Tally(encoder, past + counts)


def regroup(
    tally: Tally, encoder: Encoder, budget: Budget | None, more: Array | float = 0.0
) -> Tally:
    """Move counts to an encoder that extends or pools theirs.

    ``more`` is single counts still to come, which weigh in the choice of levels.
    """
    moves = tally.encoder.level_map(encoder), encoder.offsets
    counts = tally.counts.regrouped(*moves)
    if budget is not None:
        eligible = tally.counts.still_tabled(*moves)
        tabled = choose_levels(counts.singles + more, encoder.offsets, budget, eligible)
        counts = tally.counts.regrouped(*moves, Layout(encoder.offsets, tabled))
    return Tally(encoder, counts)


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


def pair_coverage(tally: Tally) -> Table:
    """Return, for each feature, how many of its levels have pair tables."""
    encoder, layout = tally.encoder, tally.counts.layout
    assert layout is not None
    sizes = np.diff(encoder.offsets)
    paired = np.bincount(encoder.feature_of[layout.tabled], minlength=len(sizes))
    return {"feature": encoder.names.copy(), "levels": sizes, "paired_levels": paired}


def warn_of_coverage(owner: str, tally: Tally) -> None:
    """Say which features stay naive, in whole or in part."""
    if tally.counts.layout is None or tally.counts.layout.tabled.all():
        return
    coverage = pair_coverage(tally)
    short = coverage["levels"] - coverage["paired_levels"]
    worst = np.argsort(-short, kind="stable")[: min(np.count_nonzero(short), 5)]
    warnings.warn(
        f"{owner} cannot pair every level within its budget (max_memory): "
        f"{short.sum()} levels of {np.count_nonzero(short)} columns stay naive, most "
        f"in {', '.join(map(repr, coverage['feature'][worst]))}. See pair_coverage_.",
        UserWarning,
        stacklevel=4,
    )


def _size(n_bytes: float) -> str:
    for unit, size in ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes:.0f} bytes"
