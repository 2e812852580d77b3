"""A warning about columns that were probably not meant to be categories."""

from typing import Any

from .._base._advice import advice
from .._base._parameters import warn_user
from .._base._typing import Bools
from ._encoder import Encoder
from ._features import Categories, Feature

#: Fewer categories than this do no harm, whatever they look like.
_MANY = 12
_NEARLY_ALL = 0.9


def suspect_kind(feature: Feature, n_rows: float) -> str | None:
    """Say what categories really are: "numbers" as text, "text" or an "identifier"."""
    if not isinstance(feature, Categories) or len(feature.level_of) < _MANY:
        return None
    if feature.kind == "text":
        values = _some_values(feature)
        if sum(map(_is_number, values)) >= _NEARLY_ALL * len(values):
            return "numbers"
        # Longer than a name or an address, and seldom the same twice.
        n_words = sorted(len(str(value).split()) for value in values)[len(values) // 2]
        if n_words >= 4 and len(feature.level_of) > max(n_rows / 4, 2 * _MANY):
            return "text"
    many = len(feature.values) > max(_NEARLY_ALL * n_rows, 2 * _MANY)
    return "identifier" if many else None


def warn_of_suspects(encoder: Encoder, categorical: Bools, n_rows: int) -> None:
    """Warn once of numbers that came as text, of free text, and of identifiers.

    ``categorical`` is by column: those that the user declared to be categories.
    """
    found = []
    for j, feature in encoder.features.categories.items():
        kind, n_categories = suspect_kind(feature, n_rows), len(feature.values)
        if kind == "numbers" and categorical[encoder.column_of[j]]:  # codes, then
            kind = "identifier" if n_categories > _NEARLY_ALL * n_rows else None
        if kind == "numbers":
            words = [value for value in _some_values(feature) if not _is_number(value)]
            example = f" (but for {words[0]!r})" if words else ""
            found.append(
                f"Column {encoder.names[j]!r} holds numbers as text{example}, so each "
                "is a category. "
                + advice(
                    "To bin it, convert it, as with pd.to_numeric(column, errors="
                    "'coerce'); if these are codes, name it in categorical_features."
                )
            )
        elif kind == "text":
            found.append(
                f"Column {encoder.names[j]!r} holds free text, so each text is one "
                "category. To use its words, "
                + advice("count them with CountVectorizer.")
            )
        elif kind == "identifier":
            found.append(
                f"Column {encoder.names[j]!r} looks like an identifier, with "
                f"{n_categories} categories in {n_rows} rows. "
                + advice("Drop it, or set min_frequency to pool its rare values.")
            )
    if found:
        more = [f"{len(found) - 5} more columns are like these."] * (len(found) > 5)
        warn_user(" ".join(found[:5] + more))


def _some_values(feature: Categories) -> list[Any]:
    values = feature.values + feature.rare
    return values[:: len(values) // 1000 + 1]


def _is_number(value: Any) -> bool:
    try:
        float(value.replace(",", "") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return False
    return True
