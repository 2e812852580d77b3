"""Which rows merely duplicate another, and so must be held out together with it.

Take a row with a weight of 3, a row that was loaded three times, and three customers
who happen to be alike. They look the same once equal rows are merged. The first two are
*duplicates* of one observation, and a model that is tested on one of them while it
trains on the others has seen the answer. The third is three observations, and a table
of a few coarse columns could not be learned without them.

The two cases are told apart on each class's rarest rows, where chance repeats least.
Duplicates show as more repeats than the columns' entropy explains, among rows that
disagree on the label less often than naive Bayes expects. `_comparing_rows` says which
rows are equal.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from .._columns._encoder import Encoder
from .._columns._hashing import row_hashes
from .._columns._input import Input
from .._columns._target import Target
from .._utils._arrays import number_distinct
from .._utils._parallel import thread_map
from .._utils._typing import Bools, Floats, Ints, Values
from ._comparing_rows import ComparedRows, compared_rows, used_columns
from ._counts import Counts

#: The columns that the entropy is taken from. Fewer can only understate it.
_MOST_COLUMNS = 256
#: A class is judged on its rarest twentieth of distinct rows, or this many if that is
#: under a quarter; and not at all on fewer than the least.
_RARE_ROWS, _LEAST_RARE_ROWS = 25, 8
#: Under this mean weight of an observation, duplicates are only a few strays.
_LEAST_MEAN_WEIGHT = 1.1
#: Among so few, a duplicate occurs at most this often, and chance would draw it under
#: this many times. That chance is judged beside so many other rows.
_MOST_STRAY_REPEATS, _STRAY_CHANCE, _ROWS_BESIDE_STRAYS = 5, 0.01, 2000
#: A row is also rare if chance would draw it under this many times.
_RARE_BY_CHANCE = 0.1
#: Repeats are beyond chance from this many times the expected number.
_BEYOND_CHANCE = 1.5
#: Repeats are independent if their labels disagree this share as often as expected.
#: Naive Bayes expects too much disagreement wherever it misses an interaction.
_LEAST_DISAGREEMENT = 1 / 3
#: A row may be several observations if chance explains this share of its repeats.
_LIKELY_AGAIN = 0.05
#: A small class follows another if its rows repeat at least this share as often.
_NEARLY_AS_OFTEN = 0.6
#: A common divisor of this many different weights is no accident.
_LEAST_DIFFERENT_WEIGHTS = 10
#: How far the search for a class's weight goes.
_MOST_ROWS_APART = 32


class Duplicates(NamedTuple):
    """How a table's rows make up independent observations. The arrays are (rows,).

    Rows with the same values and label share a number in ``group``, which does not
    depend on the rows' order. ``unit`` is the weight of one observation in the row's
    group, so a row's effective weight is its weight over its unit. For example, a row
    that was loaded three times has a unit of 3, and one of three like customers has 1.

    ``is_single`` marks the groups that are one observation. ``has_duplicates`` says
    that more than a few stray rows, or whole weights, are duplicates.
    """

    group: Ints
    unit: Floats
    is_single: Bools
    has_duplicates: bool

    def take(self, rows: Ints) -> "Duplicates":
        group, unit, is_single, has_duplicates = self
        return Duplicates(group[rows], unit[rows], is_single[rows], has_duplicates)

    def mean_unit(self, weights: Floats) -> float:
        """Return what divides the rows' weights to give Kish's effective sample size.

        It is rounded, so that whole weights and repeated rows give exactly the same.
        """
        return float(f"{np.dot(weights / weights.sum(), self.unit):.7g}")


def find_duplicates(table: Input, target: Target, encoder: Encoder) -> Duplicates:
    """Merge the rows that a model with this encoder cannot tell apart."""
    every, used = np.arange(encoder.n_columns), used_columns(table, target, encoder)
    if 0 < len(used) < len(every):
        found = _among(compared_rows(table, encoder, used), target)
        # If the used columns agree only by chance, the others tell those rows apart. A
        # user's Pipeline may read them, too.
        weights = target.weight()
        n_groups = np.count_nonzero(np.bincount(found.group, weights))
        n_observations = (weights / found.unit).sum()
        if found.has_duplicates or n_observations <= _LEAST_MEAN_WEIGHT * n_groups:
            return found
    return _among(compared_rows(table, encoder, every), target)


def _among(compared: ComparedRows, target: Target) -> Duplicates:
    """Merge equal rows, and decide how many observations each merged row is."""
    table, weights = compared.table, target.weight()
    pattern = np.unique(row_hashes(table), return_inverse=True)[1]
    keys = pattern * len(target.classes) + target.index
    first, distinct = number_distinct(keys)
    totals = np.bincount(distinct, weights).astype(float)
    n_rows = np.bincount(distinct, weights > 0).astype(float)

    whole = bool((weights == np.floor(weights)).all())
    # Other weights cannot be numbers of rows, so there each row is an observation,
    # unless the table is one of counts: no row twice, and most counts over 1.
    ignores_weights = not whole and (
        n_rows.max() > 1 or weights[weights > 0].mean() < 2
    )
    repeats = n_rows if ignores_weights else totals
    n_observations, is_stray = repeats.copy(), np.zeros(len(repeats), bool)
    if repeats.max() > 1:
        used = np.flatnonzero(repeats)
        rows = first[used]
        chance = np.broadcast_to(compared.chance, len(pattern))[rows]
        merged = _Merged(pattern[rows], target.labels(rows), repeats[used], chance)
        n_observations[used] = _count_observations(table, rows, merged)
        is_stray[used] = _are_strays(table, rows, merged)
    has_duplicates = (whole or ignores_weights) and (n_observations < repeats).any()
    n_observations = np.where(is_stray, 1, np.maximum(n_observations, 1))
    is_single = (n_observations == 1)[distinct]
    unit = (totals / n_observations)[distinct]
    if ignores_weights:
        unit = np.where(is_single, unit, weights * (n_rows / n_observations)[distinct])
    return Duplicates(
        distinct, np.where(unit > 0, unit, 1.0), is_single, bool(has_duplicates)
    )


def class_units(counts: Counts) -> Floats:
    """Return the (classes,) weight of a row, where whole classes have weights; else 1.

    A class's weight divides all of its counts. So it is read from them, and comes out
    the same for weights, repeated rows and batches. What every class is multiplied by
    is a frequency, and is left out.
    """
    marginals, ones = counts.marginals, np.ones(len(counts.classes))
    units = np.array([_common_unit(n) for n in marginals])
    if np.isnan(units).all():
        return ones
    # A class with too few counts to show a unit may fit the lightest one, or 1.
    for guess in np.nanmin(units), 1.0:
        fits = np.isnan(units) & _are_whole(marginals / guess).all(axis=1)
        units[fits] = guess
    if np.isnan(units).any():
        return ones
    units /= max(units.min(), 1)
    # Weights that add up to less than the rows are taken at their word.
    is_light = (counts.classes / units).sum() > counts.classes.sum() * (1 + 1e-6)
    return ones if is_light else units


def _common_unit(counts: Floats) -> float:
    """Return the weight of which the counts are multiples beyond chance, or NaN."""
    counts = np.unique(np.append(counts, 0))
    steps = np.diff(counts)
    steps = steps[steps > 1e-9 * counts[-1]]  # the others are rounding
    if len(steps) < _LEAST_DIFFERENT_WEIGHTS:
        return np.nan
    # Euclid's algorithm would multiply the rounding of fractional weights. But the two
    # closest of so many counts are few rows apart.
    units = steps.min() / np.arange(1, _MOST_ROWS_APART + 1)
    for unit in units[_are_whole(counts[-1] / units)]:
        if _are_whole(counts / unit).all():
            # A feature's counts add up to the class's, so only half may be free.
            chance = (
                max(unit, 1) ** (-len(steps) / 2) if _are_whole(counts).all() else 0
            )
            return counts[-1] / np.round(counts[-1] / unit) if chance < 1e-5 else np.nan
    return np.nan


def _are_whole(values: Floats) -> Bools:
    return np.abs(values - np.round(values)) < 1e-3


class _Merged(NamedTuple):
    """Distinct rows: the number of their values, their class, and their repeats.

    ``chance`` is as in `ComparedRows`.
    """

    pattern: Ints
    labels: Ints
    repeats: Floats
    chance: Floats


class _ClassEstimate(NamedTuple):
    """What a class's rarest rows show about its duplicates."""

    #: The class's positions among the distinct rows.
    members: Ints
    #: How many repeats make one observation, on average. It is 1 with no duplicates.
    weight: float
    #: Whether the rarest rows themselves are duplicated. If they are not, any
    #: ``weight`` is only a factor by which all the class's counts were multiplied.
    has_duplicates: bool
    #: The median repeats of its rarest rows, or 0 if chance explains those.
    median_repeats: float


def _are_strays(table: Input, rows: Ints, merged: _Merged) -> Bools:
    """Mark the duplicates in a class that has too few for `_count_observations`.

    They are the rows that occur a few times, though chance would hardly repeat them.
    """
    pattern, labels, repeats, _ = merged
    recurs = repeats > 1
    are_few = np.bincount(labels, recurs - (_LEAST_MEAN_WEIGHT - 1)) <= 0
    is_stray = recurs & are_few[labels] & (np.bincount(pattern)[pattern] == 1)
    is_stray &= (repeats <= _MOST_STRAY_REPEATS) & (repeats == np.floor(repeats))
    if is_stray.any():
        # Some of the others are enough to say how common the strays' values are.
        some = is_stray.copy()
        some[:: -(-len(some) // _ROWS_BESIDE_STRAYS)] = True
        part = _Merged(*(array[some] for array in merged))
        few = table.take(rows[some]), np.arange(len(part.repeats))
        by_chance = _independence_model(*few, part, part.repeats)[0]
        is_stray[some] &= by_chance * repeats.sum() / part.repeats.sum() < _STRAY_CHANCE
    return np.asarray(is_stray)


def _count_observations(table: Input, rows: Ints, merged: _Merged) -> Floats:
    """Return how many observations each distinct row is; ``rows`` has one of each."""
    pattern, labels, repeats, _ = merged
    if (np.bincount(labels, repeats - _LEAST_MEAN_WEIGHT) <= 0).all():
        return repeats
    # For each distinct row, the rows of any label that have the same values.
    same_values = np.bincount(pattern, repeats).astype(float)[pattern]
    by_chance, own_probability = _independence_model(table, rows, merged, same_values)

    # Oversampling treats each class differently, so each is judged apart.
    by_row = repeats, same_values, by_chance, own_probability
    classes = (np.flatnonzero(labels == c) for c in np.unique(labels))
    estimates = [_estimate_class(own, *(a[own] for a in by_row)) for own in classes]

    # A distinct row is one observation, unless chance could well have drawn it again,
    # or did draw its values under another label.
    may_be_several = (same_values > repeats) | (by_chance > _LIKELY_AGAIN * repeats)
    least = min((e.weight for e in estimates if e.weight > 1), default=np.inf)
    counts = repeats.copy()
    for members, weight, has_duplicates, median_repeats in estimates:
        if weight == 1 and median_repeats >= max(_NEARLY_AS_OFTEN * least, 2):
            # The class is too small to judge alone, but its rows repeat about as often
            # as another class's duplicates do.
            weight, has_duplicates = least, True
        counts[members] = repeats[members] / weight
        if has_duplicates:
            rounded = np.round(counts[members])
            counts[members] = np.where(may_be_several[members], rounded, 1)
    return counts


def _estimate_class(
    members: Ints,
    repeats: Floats,
    same_values: Floats,
    by_chance: Floats,
    own_probability: Floats,
) -> _ClassEstimate:
    """Judge one class by its rarest rows. The arrays are by distinct row of it."""
    divisor = _common_divisor(repeats)
    own, chance = repeats / divisor, by_chance / divisor
    last_rare = min(max(len(own) // 20, _RARE_ROWS), len(own) // 4)
    rare = chance <= max(np.partition(chance, last_rare)[last_rare], _RARE_BY_CHANCE)
    own, chance = own[rare], chance[rare]

    # The first sign of duplicates is more repeats than chance explains.
    weight = _mean_observation_weight(own, chance)

    # The second is that rows with the same values always have the same label, where
    # independent draws would sometimes differ. For each row that has such others,
    # `disagree` is the share of them that has another label.
    others = same_values[rare] / divisor - 1
    has_others = others > 0.5
    disagree = 1 - (own - 1)[has_others] / others[has_others]
    expected = 1 - own_probability[rare][has_others]
    look_independent = disagree.sum() > _LEAST_DISAGREEMENT * expected.sum() + 1
    if look_independent or weight < _LEAST_MEAN_WEIGHT:
        weight = 1.0

    median = np.median(own) if own.mean() > _BEYOND_CHANCE * chance.mean() else 0
    return _ClassEstimate(members, weight * divisor, weight > 1, float(median))


def _common_divisor(repeats: Floats) -> float:
    """Return the factor by which a whole table of counts was multiplied, or 1."""
    values = np.unique(repeats)
    exact = (values == np.floor(values)).all() and values[-1] < 2**53
    divisor = float(np.gcd.reduce(values.astype(np.int64))) if exact else 1.0
    # A sparse table has few different counts, but very many that are the divisor.
    is_sparse = len(values) > 1 and np.count_nonzero(repeats == divisor) >= _RARE_ROWS
    return divisor if is_sparse or len(values) >= _LEAST_DIFFERENT_WEIGHTS else 1.0


def _mean_observation_weight(repeats: Floats, by_chance: Floats) -> float:
    """Return the mean weight of an observation: 1, unless chance cannot explain more.

    If each of a table's weights were an observation, a row that occurs at all would
    repeat as a Poisson count of mean ``by_chance`` that is not 0.
    """
    by_chance = np.maximum(by_chance, 1e-12)
    occurs = -np.expm1(-by_chance)
    surprising = special.gammainc(repeats, by_chance) < 0.1 * occurs
    expected = np.minimum(special.gammainc(2, by_chance) / occurs, 0.1).sum()
    # A few very common rows, such as empty texts, say nothing of the rest.
    mean = np.minimum(repeats, np.quantile(repeats, 0.99, method="lower")).mean()
    if (
        len(repeats) < _LEAST_RARE_ROWS
        or surprising.sum() < 2 * expected + 5
        or mean < _BEYOND_CHANCE * by_chance.mean()
    ):
        return 1.0

    def excess(weight: float) -> float:
        return float(mean - (by_chance / -np.expm1(-by_chance / weight)).mean())

    if excess(1.0) <= 0:
        return 1.0
    # Rounded, so that the order of a sum cannot change a fit.
    return float(np.float32(optimize.brentq(excess, 1.0, 2 * mean, rtol=1e-12)))


def _independence_model(
    table: Input, rows: Ints, merged: _Merged, same_values: Floats
) -> tuple[Floats, Floats]:
    """Return each distinct row's expected repeats, and its own class's probability.

    The first takes the columns to be independent, overall or within the class,
    whichever expects more. The second is naive Bayes on the exact values, for the own
    class against the rest, without the rows of the same values.
    """
    _, labels, repeats, chance = merged
    total, in_class = repeats.sum(), np.bincount(labels, repeats)[labels]
    overall, within = total * chance, in_class * chance
    in_rest, rest_here = total - in_class, same_values - repeats
    prior_odds = np.log((in_class - repeats + 1) / (in_rest - rest_here + 1))
    odds, share = prior_odds.copy(), special.expit(prior_odds)

    def counts_of(values: Values) -> tuple[Floats, Floats]:
        """Count each row's value in one column: overall, and in the row's class."""
        value = np.unique(values[rows], return_inverse=True)[1]
        joint = value * (labels.max() + 1) + labels
        if joint.max() > 16 * len(joint):  # too thinly spread to count in place
            joint = np.unique(joint, return_inverse=True)[1]
        by_value, by_class = (
            np.bincount(k, repeats).astype(float) for k in (value, joint)
        )
        return by_value[value], by_class[joint]

    def each_column() -> Iterator[tuple[Floats, Floats]]:
        columns = table.numbers(table.fullest_features(rows, _MOST_COLUMNS))
        while some := list(islice(columns, 4)):
            yield from thread_map(counts_of, some, None if len(rows) > 2**14 else 1)

    for n_value, n_own in each_column():
        overall *= n_value / total
        within *= n_own / in_class
        if rest_here.any():
            own, rest = n_own - repeats, np.maximum(n_value - n_own - rest_here, 0)
            odds += np.log((own + 2 * share) / (rest + 2 * (1 - share))) - prior_odds
        elif (np.maximum(overall, within) < 1e-6 * repeats).all():
            break  # chance explains nothing already, and no equal rows disagree
    by_chance = np.maximum(overall, within).astype(np.float32)  # so that ties are ties
    return by_chance.astype(float), special.expit(odds)
