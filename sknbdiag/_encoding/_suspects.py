"""A warning about columns that were probably not meant to be categories."""

import warnings
from collections.abc import Sequence
from typing import Any

from ._census import Census
from ._encoder import Encoder
from ._features import Categories
from ._plan import Plan

#: Fewer categories than this do no harm, whatever they look like.
_MANY = 12
_NEARLY_ALL = 0.9


def warn_of_suspects(
    plan: Plan, encoder: Encoder, censuses: Sequence[Census], n_rows: int
) -> None:
    """Warn once of numbers that came as text, and of identifiers."""
    found = []
    for j, feature in enumerate(encoder.features):
        if not isinstance(feature, Categories) or len(feature.level_of) < _MANY:
            continue
        name, census = encoder.names[j], censuses[j]
        if feature.kind == "text" and not plan.categorical[j]:
            step = len(census.values) // 1000 + 1
            words = [value for value in census.values[::step] if not _is_number(value)]
            if len(words) <= (1 - _NEARLY_ALL) * len(census.values[::step]):
                example = f" (but for {words[0]!r})" if words else ""
                found.append(
                    f"Column {name!r} holds numbers as text{example}, so each is a "
                    "category. To bin it, convert it, as with pd.to_numeric(column, "
                    "errors='coerce'); if these are codes, name it in "
                    "categorical_features."
                )
                continue
        if is_identifier(len(feature.values), n_rows):
            found.append(
                f"Column {name!r} looks like an identifier, with "
                f"{len(feature.values)} categories in {n_rows} rows. Drop it, or set "
                "min_frequency to pool its rare values."
            )
    if found:
        more = [f"{len(found) - 5} more columns are like these."] * (len(found) > 5)
        warnings.warn(" ".join(found[:5] + more), UserWarning, stacklevel=4)


def is_identifier(n_levels: Any, n_rows: float) -> Any:
    return n_levels > max(_NEARLY_ALL * n_rows, 2 * _MANY)


def _is_number(value: Any) -> bool:
    try:
        float(value.replace(",", "") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return False
    return True
