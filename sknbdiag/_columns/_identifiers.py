"""Identifiers, and the warning about columns that were not meant to be categories.

`_choosing` applies these rules to each column of categories that is not text.
"""

from collections.abc import Collection, Mapping
from typing import Any

from .._utils._messages import advice
from .._utils._parameters import warn_user
from ._categories import Categories
from ._free_text import Wording
from ._settings import ColumnSettings

#: Fewer categories than this do no harm, whatever they look like.
_MANY = 12
#: In fewer rows than this, even a few real categories may each occur only once.
LEAST_IDENTIFIERS = 25
_NEARLY_ALL = 0.9


def is_identifier(n_values: int, n_rows: float) -> bool:
    """Whether so many values, in the rows that have any, are nearly one for each."""
    return n_values >= LEAST_IDENTIFIERS and n_values > _NEARLY_ALL * n_rows


def suspect_kind(feature: Categories, n_rows: float) -> str | None:
    """Say what categories really are: "numbers" as text, "text" or an "identifier"."""
    if len(feature.values) < _MANY:
        return None
    if feature.kind == "text":
        values = _some_values(feature)
        if sum(map(_is_number, values)) >= _NEARLY_ALL * len(values):
            return "numbers"
        seldom_recur = len(feature.values) > max(n_rows / 4, 2 * _MANY)
        if seldom_recur and Wording.of(values).is_prose:
            return "text"
    return "identifier" if is_identifier(len(feature.values), n_rows) else None


def warn_of_suspects(
    features: Mapping[int, Categories],
    unused: Collection[int],
    settings: ColumnSettings,
    n_rows: int,
) -> None:
    """Warn once of numbers that came as text, of free text, and of what is left out."""
    found = []
    for j, feature in features.items():
        if settings.named[j]:
            continue
        kind, column = suspect_kind(feature, n_rows), f"Column {settings.name(j)!r}"
        fate = "it is left out" if j in unused else "each is a category"
        if kind == "numbers" and not settings.categorical[j]:
            words = [value for value in _some_values(feature) if not _is_number(value)]
            example = f" (but for {words[0]!r})" if words else ""
            found.append(
                f"{column} holds numbers as text{example}, so {fate}. "
                + advice(
                    "To bin it, convert it, as with pd.to_numeric(column, errors="
                    "'coerce'); if these are codes, name it in categorical_features."
                )
            )
        elif kind == "text":
            found.append(
                f"{column} holds free text, so {fate}. To use its words, "
                + advice("name it in a classifier's text_features.")
            )
        elif j in unused:
            found.append(
                f"{column} looks like an identifier, with {len(feature.values)} "
                f"values in {n_rows} rows, so it is left out. To keep it, "
                + advice("name it in categorical_features.")
            )
    if found:
        more = [f"{len(found) - 5} more columns are like these."] * (len(found) > 5)
        warn_user(" ".join(found[:5] + more))


def _some_values(feature: Categories) -> list[Any]:
    return feature.values[:: len(feature.values) // 1000 + 1]


def _is_number(value: Any) -> bool:
    try:
        float(value.replace(",", "") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return False
    return True
