"""Whether a model's log-odds can only rise with a feature, whatever the others hold.

`WeightedGNB.edit` asks this, to refuse an edit that breaks ``monotonic_cst``. It is not
enough to look at the edited term. A main effect may fall by 0.1 where an interaction
always rises by more, and a flat one may let an interaction pull some rows down.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._utils._typing import Floats, Ints
from ._model import AdditiveModel
from ._terms import Term, shown_values

#: The most cells of a table that joins several terms.
_MOST_CELLS = 2**22
#: A fall of less than this is rounding.
_ROUNDING = 1e-9


class _Rises(NamedTuple):
    """A part of the rise at each step, as (steps, *cells of other ``features``)."""

    features: tuple[int, ...]
    values: Floats


def refuse_falls(
    model: AdditiveModel, before: AdditiveModel, j: int, sign: int
) -> None:
    """Raise ``ValueError``, naming the place, if `_first_fall` finds one."""
    if (level := _first_fall(model, before, j, sign)) is None:
        return
    encoder, (_, label) = model.encoder, model.classes.tolist()
    low, high = encoder.labels[encoder.offsets[j] + level :][:2]
    message = (
        f"The edit breaks monotonic_cst: the probability of {label!r} could "
        f"{'fall' if sign > 0 else 'rise'} as {encoder.names[j]!r} goes from {low} to "
        f"{high}."
    )
    if held := [t.features for t in model.interactions if j in t.features]:
        message += " The constraint is on the sum of all its terms, which include: "
        message += f"{'; '.join(map(encoder.joined_names, held[:8]))}."
    raise ValueError(message)


def _first_fall(
    model: AdditiveModel, before: AdditiveModel, j: int, sign: int
) -> int | None:
    """Return a level of feature ``j`` after which ``sign`` × the log-odds can fall.

    The model is an edit of ``before``, which never falls and has the same features.
    """
    encoder = model.encoder
    n_ordered = np.diff(encoder.offsets)[j] - encoder.has_missing[j]
    new, old = model.terms_of(j), before.terms_of(j)
    # Levels that no term tells apart need only be tried once. For each feature, this
    # has one level of each kind; and for the others, -1 for an unknown value too.
    levels: dict[int, Ints] = {}
    for k in {k for features in old for k in features}:
        axes = [t.coarse_bins[f.index(k)] for f, t in old.items() if k in f]
        first = np.sort(np.unique(axes, axis=1, return_index=True)[1])
        levels[k] = first[first < n_ordered] if k == j else np.append(first, -1)
    changes = [
        term._replace(values=(new[f].values if f in new else 0) - term.values)
        for f, term in old.items()
    ]
    # A step is safe if the edit took nothing from it, or if enough is left.
    falls = np.ones(len(levels[j]) - 1, bool)
    for terms in [t for t in changes if t.values.any()], new.values():
        parts = [_rises(term, j, sign, levels) for term in terms]
        parts = [part._replace(values=part.values[falls]) for part in parts]
        falls[falls] = _least_sum(parts, levels) < -_ROUNDING
        if not falls.any():
            return None
    return int(levels[j][falls.argmax() + 1]) - 1


def _rises(term: Term, j: int, sign: int, levels: dict[int, Ints]) -> _Rises:
    # The cell -1 reads the padding, and so adds nothing.
    padded = np.pad(shown_values(term.values)[..., 0], (0, 1))
    axes = zip(term.features, term.coarse_bins, strict=True)
    values = padded[np.ix_(*(np.append(own, -1)[levels[k]] for k, own in axes))]
    rises = sign * np.diff(np.moveaxis(values, term.features.index(j), 0), axis=0)
    return _Rises(tuple(k for k in term.features if k != j), rises)


def _least_sum(parts: list[_Rises], levels: dict[int, Ints]) -> Floats:
    """Return the (steps,) least sum of the parts, over all values of their features.

    This is variable elimination: add up the parts that hold one feature, and minimize
    that feature out. Where their sum would be too large, each part is minimized alone.
    The result is then a lower bound, so a fall is never missed.
    """

    def joined_with(k: int) -> list[int]:
        return sorted(
            {f for part in parts if k in part.features for f in part.features}
        )

    def size(k: int) -> int:
        return math.prod(len(levels[f]) for f in joined_with(k))

    while remaining := sorted({k for part in parts for k in part.features}):
        k = min(remaining, key=size)
        own = [part for part in parts if k in part.features]
        if size(k) * len(own[0].values) <= _MOST_CELLS:
            features = joined_with(k)
            spread = (
                np.expand_dims(
                    part.values,
                    [1 + i for i, f in enumerate(features) if f not in part.features],
                )
                for part in own
            )
            own = [_Rises(tuple(features), reduce(np.add, spread))]
        parts = [part for part in parts if k not in part.features] + [
            _Rises(tuple(f for f in held if f != k), values.min(axis=1 + held.index(k)))
            for held, values in own
        ]
    return np.asarray(sum(part.values for part in parts))
