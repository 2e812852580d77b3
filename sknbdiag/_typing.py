"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: Equal-length columns by name, like ``cv_results_``.
Table: TypeAlias = dict[str, Array]
