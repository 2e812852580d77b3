"""A warning about columns that were probably not meant to be categories."""

from typing import Any

from .._parameters import warn_user
from .._typing import Bools
from ._encoder import Encoder
from ._features import Categories
from ._value_counts import sort_key

#: Fewer categories than this do no harm, whatever they look like.
_MANY = 12
_NEARLY_ALL = 0.9


def warn_of_suspects(encoder: Encoder, categorical: Bools, n_rows: int) -> None:
    """Warn once of numbers that came as text, and of identifiers.

    ``categorical`` is by column: those that the user declared to be categories.
    """
    found = []
    for j, feature in enumerate(encoder.features):
        if not isinstance(feature, Categories) or len(feature.level_of) < _MANY:
            continue
        name = encoder.names[j]
        if feature.kind == "text" and not categorical[j]:
            values = sorted(feature.level_of, key=sort_key)
            values = values[:: len(values) // 1000 + 1]
            words = [value for value in values if not _is_number(value)]
            if len(words) <= (1 - _NEARLY_ALL) * len(values):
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
        warn_user(" ".join(found[:5] + more))


def is_identifier(n_levels: Any, n_rows: float) -> Any:
    return n_levels > max(_NEARLY_ALL * n_rows, 2 * _MANY)


def _is_number(value: Any) -> bool:
    try:
        float(value.replace(",", "") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return False
    return True
