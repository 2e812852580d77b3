"""Other readings of section 9 of Stephens et al.

This is a second, two-class implementation of the GNBs, with every choice exposed. It
shares only the bins and the formulas with the package.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numba
import numpy as np

from sknbdiag._utils import _measures
from sknbdiag._utils._typing import Floats, Ints

THRESHOLD = 2.0


class Reading(NamedTuple):
    """One way to turn section 9 into an algorithm."""

    #: What qualifies a pair, and what ranks it: "abs" is |ε| and "signed" is ε.
    qualify: str = "abs"
    rank: str = "abs"
    #: The symmetric GNB's ε: the "max" or "min" over classes, or the "positive" one's.
    across_classes: str = "max"
    #: Whether the asymmetric GNB takes the symmetric one's pairs.
    shared: bool = False
    #: Pairs that may not join: those unseen in a "class", or in all of "training".
    bar_unseen: str | None = None
    smoothing: str = "paper"
    smoothed_epsilon: bool = False
    #: The number of bins under 500 rows and from there up, if not the protocol's.
    n_bins: tuple[int, int] | None = None
    bins_from_all_rows: bool = False


READINGS = {
    "Literal": Reading(),
    "One matching, applied only in the classes where it is significant": Reading(
        shared=True
    ),
    "A pair must be significant in both classes": Reading(across_classes="min"),
    "Only the positive class chooses the pairs": Reading(across_classes="positive"),
    "Pairs are ranked by signed ε": Reading(rank="signed"),
    "Only ε > 2 qualifies": Reading(qualify="signed", rank="signed"),
    "A pair unseen in a class may not join": Reading(bar_unseen="class"),
    "A pair unseen in training may not join": Reading(bar_unseen="training"),
    "ε from smoothed probabilities": Reading(smoothed_epsilon=True),
    "Laplace smoothing": Reading(smoothing="laplace"),
    "Laplace smoothing, and one matching as above": Reading(
        smoothing="laplace", shared=True
    ),
    "3 bins under 500 rows": Reading(n_bins=(3, 10)),
    "5 bins everywhere": Reading(n_bins=(5, 5)),
    "10 bins everywhere": Reading(n_bins=(10, 10)),
    "Bins from all rows, before the split": Reading(bins_from_all_rows=True),
}


class Counts:
    """Training counts by class, with every feature's levels laid end to end.

    A last level, which no training row has, stands for unseen values. ``codes`` is
    (rows, features), each value's level within its feature, and ``y`` is 0 or 1.

    Attributes
    ----------
    sizes, offsets : ndarray of shape (features,)
        Each feature's number of levels, and the position of its first.
    k, known : ndarray of shape (levels,)
        The size of each level's feature, and whether the level is evidence.
    n_ab : ndarray of shape (2, levels, levels)
        Each class's rows with both levels.
    n_a, n_b, n_c : ndarray
        Its rows with the first level, with the second, and in all, shaped to
        broadcast against ``n_ab``.
    """

    def __init__(self, codes: Ints, y: Ints) -> None:
        self.sizes = sizes = codes.max(axis=0).astype(np.int64) + 1
        self.offsets, self.unseen = np.cumsum(sizes) - sizes, sizes.sum()
        self.k = np.append(np.repeat(sizes, sizes), 1)
        flags = np.zeros((len(y), self.unseen + 1), np.float32)
        np.put_along_axis(flags, self.levels(codes), 1, axis=1)
        self.n_ab = np.array([flags[y == c].T @ flags[y == c] for c in (0, 1)], float)
        self.n_a = np.diagonal(self.n_ab, axis1=1, axis2=2)[:, :, None]
        self.n_b = self.n_a.transpose(0, 2, 1)
        self.n_c = np.bincount(y, minlength=2).astype(float)[:, None, None]
        #: Unseen values and constant features add nothing to a score.
        self.known = (self.k > 1) & (self.n_b.sum(axis=0)[0] > 0)

    def levels(self, codes: Ints) -> Ints:
        """Return the positions, end to end, of (rows, features) codes."""
        inside = (codes >= 0) & (codes < self.sizes)
        return np.ascontiguousarray(np.where(inside, codes + self.offsets, self.unseen))

    def naive_score(self, levels: Ints, reading: Reading) -> Floats:
        """Return the naive log odds, (rows,), of (rows, features) levels."""
        code = _measures.SMOOTHINGS.index(reading.smoothing)
        p = _measures.single_probability(self.n_c, self.n_b, self.k, 1.0, code)[:, 0]
        prior = np.log((self.n_c[1] + 1) / (self.n_c[0] + 1)).item()
        return prior + (np.log(p[1] / p[0]) * self.known)[levels].sum(axis=1)

    def pair_tables(self, reading: Reading) -> tuple[Floats, Floats]:
        """Return ε and δ_s for each class and pair of levels, (2, levels, levels)."""
        counts = (self.n_c, self.n_a, self.n_b, self.n_ab)
        code = _measures.SMOOTHINGS.index(reading.smoothing)
        delta = np.log(
            _measures.pair_ratio(*counts, self.k[:, None], self.k, 1.0, code)
        )
        if reading.smoothed_epsilon:
            share = self.n_c / (self.n_c + 1)
            n_a, n_b, n_ab = ((count + 0.5) * share for count in counts[1:])
            counts = (self.n_c, n_a, n_b, n_ab)
        return _measures.epsilon(*counts) * np.outer(self.known, self.known), delta

    def terms(self, levels: Ints, reading: Reading, symmetric: bool) -> Floats:
        """Return (classes, rows, 2): the sums of δ_s and |δ_s| over a row's pairs."""
        epsilon, delta = self.pair_tables(reading)
        forms = {"abs": np.abs(epsilon), "signed": epsilon}
        significant = forms[reading.qualify] > THRESHOLD
        strength = np.where(significant, forms[reading.rank], -np.inf)
        seen = self.n_ab > 0
        allowed = {None: True, "class": seen, "training": seen.any(axis=0)}
        allowed_here = np.broadcast_to(allowed[reading.bar_unseen], seen.shape)
        if symmetric or reading.shared:
            combined = {
                "max": strength.max(axis=0),
                "min": strength.min(axis=0),
                "positive": strength[1],
            }[reading.across_classes]
            combined = np.where(allowed_here.all(axis=0), combined, -np.inf)
            order = _priorities(combined, np.abs(delta).max(axis=0))
            return _greedy_sums(
                levels, order, delta if symmetric else delta * significant
            )
        strength = np.where(allowed_here, strength, -np.inf)
        return np.concatenate(
            [
                _greedy_sums(
                    levels, _priorities(strength[c], np.abs(delta[c])), delta[[c]]
                )
                for c in (0, 1)
            ]
        )


def _priorities(strength: Floats, size: Floats) -> Ints:
    """Number the qualifying pairs from 1 up, the best last; the rest are 0.

    All three arrays are (levels, levels). ``size``, which is |δ_s|, breaks ties.
    """
    pairs = np.flatnonzero(np.triu(strength > -np.inf, 1))
    keys = (-pairs, size.flat[pairs].round(10), strength.flat[pairs].round(10))
    priorities = np.zeros(strength.shape, np.int64)
    priorities.flat[pairs[np.lexsort(keys)]] = np.arange(1, len(pairs) + 1)
    return priorities


@numba.njit
def _greedy_sums(levels: Ints, priorities: Ints, delta: Floats) -> Floats:
    """Join each row's disjoint pairs, best first, and sum as `Counts.terms` does."""
    n_rows, n_features = levels.shape
    sums = np.zeros((len(delta), n_rows, 2))
    for row in range(n_rows):
        free, n_free = levels[row].copy(), n_features
        while True:
            best, a, b = 0, 0, 0
            for i in range(n_free):
                for j in range(i + 1, n_free):
                    if priorities[free[i], free[j]] > best:
                        best, a, b = priorities[free[i], free[j]], free[i], free[j]
            if best == 0:
                break
            for c in range(len(delta)):
                sums[c, row, 0] += delta[c, a, b]
                sums[c, row, 1] += abs(delta[c, a, b])
            n_before, n_free = n_free, 0
            for i in range(n_before):
                if free[i] != a and free[i] != b:
                    free[n_free] = free[i]
                    n_free += 1
    return sums


def scores(
    encode: Callable[[int, bool], Ints],
    y: Ints,
    train: Ints,
    test: Ints,
    n_bins: int,
) -> Iterator[tuple[str, Floats]]:
    """Yield the test rows' log-odds, as "NB: reading", "GNB_s: reading" and so on.

    ``encode(n_bins, bins_from_all_rows)`` returns every row's levels.
    """

    @functools.cache
    def prepare(bins: int, all_rows: bool) -> tuple[Counts, Ints]:
        codes = encode(bins, all_rows)
        counts = Counts(codes[train], y[train])
        return counts, counts.levels(codes[test])

    @functools.cache
    def correction(counts_key: tuple, reading: Reading, symmetric: bool) -> Floats:
        counts, levels = prepare(*counts_key)
        terms = counts.terms(levels, reading, symmetric)
        return terms[1, :, 0] - terms[0, :, 0]

    for name, reading in READINGS.items():
        bins = reading.n_bins[len(y) >= 500] if reading.n_bins else n_bins
        key = (bins, reading.bins_from_all_rows)
        counts, levels = prepare(*key)
        yield f"NB: {name}", counts.naive_score(levels, Reading(smoothing="laplace"))
        naive = counts.naive_score(levels, reading)
        # Clearing the choices that a model ignores lets it share the literal's work.
        reading = reading._replace(n_bins=None)
        yield (
            f"GNB_s: {name}",
            naive + correction(key, reading._replace(shared=False), True),
        )
        yield (
            f"GNB_a: {name}",
            naive + correction(key, reading._replace(across_classes="max"), False),
        )


def predictors(codes: Ints, y: Ints) -> dict[str, float]:
    """Return other readings of the mean abs(ΔS_total) of some training rows."""
    counts = Counts(codes, y)
    levels = counts.levels(codes)
    symmetric = counts.terms(levels, Reading(), symmetric=True)
    asymmetric = counts.terms(levels, Reading(), symmetric=False)
    laplace = counts.terms(levels, Reading(smoothing="laplace"), symmetric=True)
    shrunk = counts.terms(levels, Reading(smoothing="shrink"), symmetric=True)
    epsilon, delta = counts.pair_tables(Reading())
    difference = (delta[1] - delta[0]) * (np.abs(epsilon).max(axis=0) > THRESHOLD)
    first, second = np.triu_indices(codes.shape[1], 1)
    overlapping = difference[levels[:, first], levels[:, second]]

    def total(terms: Floats) -> float:
        return np.abs(terms[1, :, 0] - terms[0, :, 0]).mean()

    return {
        "Asymmetric pairs": total(asymmetric),
        "Symmetric pairs, Laplace smoothing": total(laplace),
        "Symmetric pairs, default smoothing": total(shrunk),
        "Symmetric pairs, per feature": total(symmetric) / codes.shape[1],
        "Sum of absolute terms, so that nothing cancels": symmetric[..., 1]
        .sum(0)
        .mean(),
        "Every significant pair, overlapping or not": np.abs(overlapping.sum(1)).mean(),
    }
