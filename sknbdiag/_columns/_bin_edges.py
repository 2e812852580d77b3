"""Where to put the edges between a numeric column's bins.

Each *strategy* takes the sorted distinct values, their weights as (values, classes) and
a number of bins, and returns rising edges. A value equal to an edge is in the lower
bin.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils._compile import kernel
from .._utils._measures import entropy_terms
from .._utils._typing import Bools, Floats, Ints

Strategy = Callable[[Floats, Floats, int], Floats]

#: Under ``n_bins="auto"``, the shares of a column that are cut off at each end, where
#: that leaves at least so many rows beyond the edge. A column with too few rows for the
#: first gets none: in a small table they cost the models with pairs more than they
#: give.
TAILS, TAIL_ROWS = np.array([0.01, 0.03, 0.003, 0.001]), 10
#: Microseconds in the round spans of time, up to a day.
_TIME_UNITS = np.array([1, 1e3, 1e6, 6e7, 3.6e9, 8.64e10])
#: The powers of ten that a float can hold, and then infinity.
_TENS = np.append(10.0 ** np.arange(309), np.inf)

# Edges stand a few rounding errors high, so that a value which is exactly on one
# stays in the lower bin when the whole column is rescaled.
_SLACK = 4 * np.finfo(float).eps


def edges_before(values: Floats, positions: Ints) -> Floats:
    """Return the edge between ``values[p - 1]`` and ``values[p]`` for each position.

    It is halfway: never below the lower value, and always below the higher.
    """
    low, high = values[positions - 1], values[positions]
    # Each is divided before they are added, which could overflow.
    with np.errstate(invalid="ignore", over="ignore"):
        slack = _SLACK * np.maximum(np.abs(low), np.abs(high))
        middle = low / 2 + high / 2 + np.minimum(slack, high / 4 - low / 4)
    middle[np.isinf(high)] = np.finfo(float).max
    middle[np.isinf(low)] = -np.finfo(float).max
    return np.where(middle < high, middle, low)


def _units(room: Floats, kind: str) -> tuple[Floats, Floats]:
    """Return the coarsest unit that is no more than each ``room``, as a fraction.

    Units are powers of ten, or for times whole days, hours, minutes and so on.
    """
    if kind != "number":
        place = _TIME_UNITS.searchsorted(room, "right") - 1
        return _TIME_UNITS[np.maximum(place, 0)], np.ones(len(room))
    # The factor keeps a room of 0.1 from counting as 0.0999...
    power = np.floor(np.log10(room * (1 + 1e-9))).astype(np.intp)
    # Dividing by an exact power of ten gives the float of the short decimal.
    return _TENS.take(power, mode="clip"), _TENS.take(-power, mode="clip")


def rounded_within(numbers: Floats, room: Floats, kind: str) -> Floats:
    """Round each number to the coarsest unit that is no more than its ``room``.

    So it moves by at most half of that. A number that has no room stays as it is.
    """
    with np.errstate(all="ignore"):
        down, up = _units(room, kind)
        rounded = np.rint(numbers * up / down) * down / up + 0.0
        return np.where(np.abs(rounded - numbers) < room, rounded, numbers)


def short_edges(edges: Floats, low: Floats, high: Floats, kind: str) -> Floats:
    """Round edges to short numbers, in the middle half between ``low`` and ``high``."""
    with np.errstate(all="ignore"):
        room = high / 2 - low / 2
        # A midpoint that takes only one more digit, such as 2.45, stays where it is.
        short = rounded_within(edges, room / 10, kind)
        long = np.flatnonzero(~(np.abs(short - edges) < 1e-6 * room))
        short[long] = rounded_within(edges[long], room[long], kind)
        is_safe = (low <= short) & (short < high)
        # To a float32 or float16 column, a short decimal may be the upper value itself.
        near = np.flatnonzero(high - short < 1e-3 * np.abs(high) + 1e-7)
        for narrow in np.float32, np.float16:
            is_safe[near] &= short[near].astype(narrow) != high[near]
    return np.where(is_safe, short, edges)


def quantile_edges(values: Floats, weights: Floats, n_bins: int) -> Floats:
    """Equal-frequency bins. A value heavier than a bin's share gets its own."""
    opens = np.full(len(values), len(values) <= n_bins)
    starts = np.array([0, len(values)])
    mark_quantiles(starts, weights.sum(axis=1), np.array([n_bins]), np.inf, opens)
    return edges_before(values, np.flatnonzero(opens)[1:])


@kernel
def mark_quantiles(
    starts: Ints, weights: Floats, most_bins: Ints, least_tail: float, opens: Bools
) -> None:
    """Set ``opens`` at the first value of each of `quantile_edges`' bins.

    Column ``j`` has the ``weights`` from ``starts[j]`` up to ``starts[j + 1]``. One of
    at most ``most_bins[j]`` values is skipped. Each of the `TAILS` that weighs at least
    ``least_tail`` is cut off besides.
    """
    for j in range(len(starts) - 1):
        weight, marks = weights[starts[j] : starts[j + 1]], opens[starts[j] :]
        n, n_bins = len(weight), most_bins[j]
        if n <= n_bins:
            continue
        running, total, heaviest = np.empty(n + 1), 0.0, 0.0
        running[0], marks[0] = total, True
        for i in range(n):
            total += weight[i]
            running[i + 1], heaviest = total, max(heaviest, weight[i])

        # Fence in each value that fills a bin alone, the heaviest first.
        n_runs, at = 1, -1
        for taken in range(n_bins - 1 if heaviest * n_bins >= total else 0):
            before, at = at, -1
            for i in range(n):
                is_left = weight[i] < heaviest or (weight[i] == heaviest and i > before)
                if is_left and (at < 0 or weight[i] > weight[at]):
                    at = i
            heaviest, after = weight[at], at + 1 if at + 1 < n else 0
            more = (not marks[at]) + (not marks[after])
            if heaviest * (n_bins - taken) < total or n_runs + more > n_bins:
                break
            marks[at] = marks[after] = True
            n_runs, total = n_runs + more, total - heaviest

        # Between the heavy values lie runs. Each gets one bin, and then each spare bin
        # goes to the run whose bins are fullest, if it has values enough.
        borders, shares = np.empty((2, n_runs + 1), np.int64)
        run = 0
        for i in range(n if n_runs > 1 else 1):
            if marks[i]:
                borders[run], shares[run] = i, 1
                run += 1
        borders[n_runs] = n
        for _ in range(n_bins - n_runs):
            fullest, most = 0, -1.0
            for run in range(n_runs):
                start, stop = borders[run], borders[run + 1]
                load = (running[stop] - running[start]) / shares[run]
                if shares[run] < stop - start and load > most:
                    fullest, most = run, load
            shares[fullest] += 1

        for run in range(n_runs):
            start, stop = borders[run], borders[run + 1]
            base, above = running[start], start + 1
            for k in range(1, shares[run]):
                wanted = (running[stop] - base) * k / shares[run]
                while above < stop and running[above] - base < wanted:
                    above += 1
                short = wanted - (running[above - 1] - base)
                nearest = above - (short <= running[above] - base - wanted)
                marks[min(max(nearest, start + 1), stop - 1)] = True

        total, least = running[n], least_tail * (1 - 1e-9)
        for k in range(2 * len(TAILS) if total * TAILS[0] >= least else 0):
            tail = total * TAILS[k // 2]
            wanted, at, stop = total - tail if k % 2 else tail, 1, n - 1
            while at < stop:  # to the nearest border between two values
                middle = (at + stop) // 2
                if running[middle] + running[middle + 1] < 2 * wanted:
                    at = middle + 1
                else:
                    stop = middle
            marks[at] |= tail >= least and least <= running[at] <= total - least


def uniform_edges(values: Floats, weights: Floats, n_bins: int) -> Floats:
    """Bins of equal width over the finite values."""
    low, high = values[np.isfinite(values)][[0, -1]]
    share = np.arange(1, n_bins) / n_bins
    slack = min(_SLACK * max(abs(low), abs(high)), high / 4 / n_bins - low / 4 / n_bins)
    return np.unique(low * (1 - share) + high * share + slack)


class Splits(NamedTuple):
    """Bin edges that would split runs of sorted values in two.

    An edge is before the value at ``position``, and saves ``gain`` bits in naming the
    rows' classes. ``below`` and ``above`` are the (edges, classes) weights of its two
    sides, and ``run`` is the run that it splits.
    """

    run: Ints
    position: Ints
    gain: Floats
    below: Floats
    above: Floats


def best_splits(
    running: Floats, starts: Ints, stops: Ints, merit: Callable[[Splits], Floats]
) -> Splits:
    """Return the first split of highest ``merit`` in each run of two values or more.

    Run ``r`` is the values from ``starts[r]`` up to ``stops[r]``. ``running`` is
    (values + 1, classes): the weight of all earlier values, so that the weight of any
    run is one subtraction.
    """
    n_edges = np.maximum(stops - starts - 1, 0)
    run = np.repeat(np.arange(len(starts)), n_edges)
    position = np.arange(len(run)) + (starts + 1 - np.cumsum(n_edges) + n_edges)[run]
    first, last, middle = running[starts], running[stops], running.take(position, 0)
    below, above = middle - first.repeat(n_edges, 0), last.repeat(n_edges, 0) - middle
    gain = _bits(last - first)[run] - _bits(below) - _bits(above)
    edges = Splits(run, position, gain, below, above)
    best = first_maxima(merit(edges), run)
    return Splits(*(column[best] for column in edges))  # type: ignore[arg-type]


def first_maxima(values: Floats, owners: Ints) -> Ints:
    """Return where each owner's values first reach their maximum; ``owners`` rise."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    lengths = np.diff(starts, append=len(owners))
    tied = np.flatnonzero(values == np.maximum.reduceat(values, starts).repeat(lengths))
    return tied[np.searchsorted(tied, starts)]


def _bits(weights: Floats) -> Floats:
    """Return the bits that it takes to name every row's class; classes are last."""
    ones = np.ones(weights.shape[-1])  # numpy's sum is slow along a short last axis
    return (entropy_terms(weights) @ ones - entropy_terms(weights @ ones)) / np.log(2)


def mdl_edges(values: Floats, weights: Floats, n_bins: int) -> Floats:
    """Fayyad and Irani's (1993) edges, the most informative first, up to ``n_bins``."""
    running = np.vstack([np.zeros(weights.shape[1]), np.cumsum(weights, axis=0)])
    runs = {(0, len(values)): _mdl_split(running, 0, len(values))}
    while len(runs) < n_bins:
        (start, stop), (gain, at) = max(runs.items(), key=lambda item: item[1][0])
        if gain <= 0:
            break
        del runs[start, stop]
        for half in (start, at), (at, stop):
            runs[half] = _mdl_split(running, *half)
    return edges_before(values, np.array(sorted(start for start, _ in runs))[1:])


def _mdl_split(running: Floats, start: int, stop: int) -> tuple[float, int]:
    """Return a run's best edge: its gain in bits (0 if it fails MDL), and position."""
    whole = running[stop] - running[start]
    n = whole.sum()
    if stop - start < 2 or n <= 1:
        return 0.0, 0
    # Rounded, so that edges which are equally good on paper tie.
    _, (position,), (gain,), (below,), (above,) = best_splits(
        running, np.r_[start], np.r_[stop], lambda edges: np.round(edges.gain / n, 12)
    )

    def description(side: Floats) -> float:
        return float(np.count_nonzero(side) * _bits(side) / max(side.sum(), 1e-300))

    # An edge must save more than it takes to say where it is, and which classes lie on
    # each side. The cap keeps 3 ** classes within a float.
    n_classes = min(int(np.count_nonzero(whole)), 600)
    cost = np.log2(n - 1) + np.log2(float(3**n_classes - 2))
    cost += description(below) + description(above) - description(whole)
    return (float(gain), int(position)) if gain > max(cost, 1e-9) else (0.0, 0)


STRATEGIES: dict[str, Strategy] = {
    "quantile": quantile_edges,
    "uniform": uniform_edges,
    "mdl": mdl_edges,
}
