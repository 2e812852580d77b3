"""A few rows of a pandas frame, encoded value by value.

Reading a column costs tens of microseconds however short it is, which would be nearly
all the time of scoring one row. This handles only the values whose level is beyond
doubt, and leaves any other frame, with its errors and warnings, to `Encoder.bind`.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._base._typing import Ints
from ._blocks import Block
from ._column import is_missing
from ._features import Bins, Feature

_MOST_ROWS, _MOST_FEATURES = 16, 1000


class FewRows:
    """For each feature, a function from a value to its own level, or None."""

    def __init__(
        self, features: Sequence[Feature], offsets: Ints, names: list[str] | None
    ) -> None:
        self.names = names if len(features) <= _MOST_FEATURES else None
        spans = pairwise(offsets.tolist()) if self.names else []
        #: With each, its first level, and its level for a missing value or -1.
        self.readers = [
            (_reader(features[j]), start, stop - 1 if features[j].has_missing else -1)
            for j, (start, stop) in enumerate(spans)
        ]

    def encode(self, X: Any) -> Block | None:
        """Return the levels of ``X``, or None if it is not such a frame."""
        if not nw.dependencies.is_pandas_dataframe(X) or not 0 < len(X) <= _MOST_ROWS:
            return None
        if X.columns.tolist() != self.names:
            return None
        levels = []
        for row in X.to_numpy(object).tolist():
            for value, (read, start, missing) in zip(row, self.readers, strict=True):
                if (level := read(value)) is not None:
                    levels.append(start + level)
                elif type(value) in (float, type(None)) and is_missing(value):
                    levels.append(missing)
                else:
                    return None
        return Block.from_dense(np.array(levels, np.int32).reshape(X.shape))


def _reader(feature: Feature) -> Callable[[Any], int | None]:
    if feature.kind in ("date", "duration"):
        return partial(_category_of, {})
    if isinstance(feature, Bins):
        return partial(_bin_of, feature.cuts.tolist())
    return partial(_category_of, feature.level_of)


def _bin_of(cuts: list[float], value: Any) -> int | None:
    if type(value) not in (int, float) or value != value or abs(value) > 1e300:
        return None
    level = bisect_left(cuts, float(value))
    # Just above a cut, a fraction's bin depends on the precision of its column.
    is_near = level and value - cuts[level - 1] < 1e-3 * abs(value) + 1e-7
    return None if is_near and value % 1 else level


def _category_of(level_of: dict[Any, int], value: Any) -> int | None:
    return level_of.get(value) if type(value) in (str, int, float, bool) else None
