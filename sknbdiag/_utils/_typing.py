"""Names for arrays by what they hold. Shapes are in each function's docstring."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
#: Single precision, where speed or memory matters more than the last digits.
Floats32: TypeAlias = NDArray[np.float32]
#: Positions, levels or counts, of any width.
Ints: TypeAlias = NDArray[np.integer[Any]]
#: Bit sets, hashes and packed sort keys.
Bits: TypeAlias = NDArray[np.uint64]
Bools: TypeAlias = NDArray[np.bool_]
#: Python strings, such as the names of columns.
Strings: TypeAlias = NDArray[np.object_]
#: The user's own values or labels, of whatever type they came in.
Values: TypeAlias = NDArray[Any]

#: Equal-length columns by name, like ``cv_results_``.
Table: TypeAlias = dict[str, Values]
#: Dicts, lists, arrays, numbers and strings, which a pickle or a JSON file can hold.
State: TypeAlias = dict[str, Any]
