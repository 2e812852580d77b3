"""Whether a column's whole numbers are codes, such as shops, by what the labels show.

Rows with the same value agree on the label more than chance has them do, both in a
telling measurement and in telling codes. But in a measurement, rows with neighbouring
values agree nearly as much, and in codes they do not. Bins would lose that difference.
"""

import numpy as np
from scipy import special

from .._base._typing import Floats
from ._column import Column
from ._flat_bins import FEW_VALUES
from ._target import Target
from ._value_counts import ValueCounts, count_column

#: Neighbouring codes show under this share of the agreement within one code.
_NEIGHBOURS_SHARE = 1 / 3
#: The difference must be so many standard errors, or more if that is needed to keep
#: the chance of one mistake in a table under `_CHANCE`.
_LEAST_Z, _CHANCE = 4.0, 1e-3
#: A value of more rows than this has little more say, so that none decides alone.
_FULL_SAY = 30
#: So many of the most telling values are set aside: a 0 or a 999 that stands for
#: "unknown" does not make a measurement a column of codes.
_SET_ASIDE = 2


def count_whole_numbers(column: Column, target: Target) -> ValueCounts:
    """Count each value by class. A narrow range is counted in place, with no sort."""
    values = column.values
    if column.index is None and (is_there := values == values).any():
        least, greatest = float(np.nanmin(values)), float(np.nanmax(values))
        if greatest - least < len(values) and abs(least) < 2**31:
            index = np.where(is_there, values - least, -1).astype(np.intp)
            column = Column("number", np.arange(int(least), int(greatest) + 1), index)
    return count_column(column, target, categorical=True)


def are_codes(counts: Floats, n_columns: int) -> bool:
    """Judge one of ``n_columns`` by its rows, counted as (rising values, classes)."""
    sizes = counts.sum(axis=1)
    if len(sizes) <= FEW_VALUES or sizes.sum() < 1.5 * len(sizes):
        return False
    # A row's surprise is its class, as a vector of 0s and a 1, less the classes'
    # shares. Two rows agree by the dot product of their surprises, which by chance
    # averages 0.
    shares = counts.sum(axis=0) / sizes.sum()
    purity = shares @ shares
    variance = purity - 2 * (shares**3).sum() + purity**2
    surprises = counts - sizes[:, None] * shares
    say = 1 / np.sqrt(sizes * np.maximum(sizes, _FULL_SAY))  # of each of a value's rows

    # The mean agreement of two rows with the same value...
    with_itself = counts @ (1 - 2 * shares + purity)
    sums = (np.einsum("vc,vc->v", surprises, surprises) - with_itself) * say**2
    pairs = sizes * np.maximum(sizes - 1, 0) * say**2
    kept = np.argpartition(sums, -_SET_ASIDE)[:-_SET_ASIDE]
    if variance <= 0 or not (n_pairs := pairs[kept].sum()):
        return False
    same = sums[kept].sum() / n_pairs
    noise = 2 * (pairs * say**2)[kept].sum() / n_pairs**2

    # ...and of two with neighbouring values.
    both = say[1:] * say[:-1]
    pairs = sizes[1:] * sizes[:-1] * both
    near = np.einsum("vc,vc->v", surprises[1:], surprises[:-1]) @ both / pairs.sum()
    noise += pairs @ both / pairs.sum() ** 2

    z = (same - max(near, 0)) / np.sqrt(variance * noise)
    least_z = max(_LEAST_Z, -special.ndtri(_CHANCE / n_columns))
    return bool(near < _NEIGHBOURS_SHARE * same and z > least_z)
