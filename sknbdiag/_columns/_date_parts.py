"""A date's hour, weekday and month, and whether each predicts the class.

Bins of a date learn what happened when, and say nothing of next week's nights. A part
that recurs does. It is read if the training rows cover two of its cycles, and if the
classes' shares follow it in a way that repeats from cycle to cycle.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._utils._arrays import sums_by
from .._utils._typing import Floats, Ints
from ._association import LEVEL
from ._distinct_rows import DistinctRows

HOUR, _DAY = 3600e6, 86400e6
#: The trend is averaged over about this share of the time that the rows cover.
_TREND_SHARE = 0.1
#: The cycles are dealt into at most this many groups, which are then compared.
_MOST_GROUPS = 8


class Part(NamedTuple):
    """A cycle of ``length`` steps, which takes about ``duration`` microseconds.

    ``steps`` counts the steps up to each of some moments, given in microseconds.
    """

    steps: Callable[[Floats], Floats]
    length: int
    duration: float

    def of(self, microseconds: Floats) -> Floats:
        """Return each moment's place in the cycle, from 0; or NaN if it has none."""
        is_moment = np.abs(microseconds) < 2**62
        steps = self.steps(np.where(is_moment, microseconds, 0))
        return np.where(is_moment, steps % self.length, np.nan)


def _months(microseconds: Floats) -> Floats:
    days = (microseconds // _DAY).astype(np.int64).astype("datetime64[D]")
    return days.astype("datetime64[M]").astype(float)


#: Midnight, Monday and January are 0. Time is counted from a Thursday.
PARTS = {
    "hour": Part(lambda t: t // HOUR, 24, _DAY),
    "weekday": Part(lambda t: t // _DAY + 3, 7, 7 * _DAY),
    "month": Part(_months, 12, 365.25 * _DAY),
}


def telling_parts(rows: DistinctRows) -> tuple[str, ...]:
    """Return the names of the parts that predict the class, in a column of dates."""
    moments = rows.values.astype(float)
    if (is_moment := np.abs(moments) < 2**62).sum() < 2:
        return ()
    moments, counts = moments[is_moment], rows.by_class(rows.repeats)[is_moment]
    found = []
    for name, part in PARTS.items():
        steps, first = np.unique(part.steps(moments).astype(int), return_index=True)
        if _p_value(steps, np.add.reduceat(counts, first), part.length) < LEVEL:
            found.append(name)
    return tuple(found)


def _p_value(steps: Ints, counts: Floats, length: int) -> float:
    """Test a cycle of that length, given the (steps, classes) rows at rising steps.

    This is a chi-square test with two corrections. The expected counts follow the
    trend, or a steady rise would make December differ from January. And the statistic
    is divided by how far the cycles disagree with one another, since one busy day, or
    duplicate rows, would otherwise pass for a pattern.
    """
    steps = steps - steps[0]
    n_cycles, levels = (steps[-1] + 1) // length, steps % length
    n_levels = len(np.unique(levels))
    # A class with under one row for each level is too rare for this test.
    counts = counts[:, counts.sum(axis=0) >= n_levels]
    freedom = (n_levels - 1) * (counts.shape[1] - 1)
    if n_cycles < 2 or freedom <= 0:
        return 1.0
    expected = _trend(steps, counts, length * max(int(n_cycles * _TREND_SHARE), 1))
    n_groups = min(n_cycles, _MOST_GROUPS)
    cells = steps // length % n_groups * length + levels
    excess, expected = (
        sums_by(cells, n.T, n_groups * length).reshape(-1, n_groups, length)
        for n in (counts - expected, expected)
    )
    pooled = _chi_square(excess.sum(axis=1), expected.sum(axis=1))
    spare = (np.count_nonzero(expected.sum(axis=0)) - n_levels) * (len(excess) - 1)
    if spare <= 0:  # No level recurs in another cycle.
        return 1.0
    dispersion = (_chi_square(excess, expected) - pooled) / spare
    return float(special.chdtrc(freedom, pooled / max(dispersion, 1)))


def _trend(steps: Ints, counts: Floats, width: int) -> Floats:
    """Return the counts that the classes' shares in a window round each step give.

    The window is whole cycles wide, so that it holds none of their pattern.
    """
    starts = np.clip(steps - width // 2, 0, steps[-1] + 1 - width)
    running = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)])
    near = running[steps.searchsorted(starts + width)]
    near = near - running[steps.searchsorted(starts)]
    shares = near / np.maximum(near.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray(counts.sum(axis=1, keepdims=True) * shares)


def _chi_square(excess: Floats, expected: Floats) -> float:
    return float((excess**2 / np.maximum(expected, 1e-9)).sum())
