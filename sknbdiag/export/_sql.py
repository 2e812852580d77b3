"""`to_sql`: what it takes, and which models a database can hold."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base._advice import install_advice
from .._base._parameters import check_parameter, options
from .._models._readable import additive_form


class _Limits(NamedTuple):
    """The most columns of a SELECT and bytes of a name; whether names keep case."""

    columns: float
    name_bytes: float
    tells_case: bool


_DIALECTS = {
    "sqlite": _Limits(2000, np.inf, False),
    "duckdb": _Limits(10_000, np.inf, False),
    "postgres": _Limits(1664, 63, True),
}
#: Past this many values a statement is tens of megabytes, and takes minutes to plan.
_MOST_VALUES = 300_000


def to_sql(
    model: Any, table: str | Sequence[str], *, dialect: str, keep: Sequence[str] = ()
) -> str:
    """Return one ``SELECT`` that gives a fitted model's probabilities for a table.

    Parameters
    ----------
    model : NaiveBayes, TAN or WeightedGNB
        Fitted. The table must have its columns, under the same names; those of an
        array are ``x0``, ``x1`` and so on.
    table : str or tuple of str
        A table or view, such as ``"customers"`` or ``"sales.customers"``. Each part is
        quoted. For a name that itself holds a dot, pass the parts as a tuple.
    dialect : {"sqlite", "duckdb", "postgres"}
        The database. "postgresql" is "postgres".
    keep : list of str, default=()
        Columns to return as they are, before the probabilities. A database may return
        rows in any order, so name their key here.

    Returns
    -------
    str
        It gives a column ``proba_<class>`` for each class.

    Raises
    ------
    ValueError
        If the model is too large for the dialect. The message gives the remedy.

    See Also
    --------
    save : Write the model as JSON.

    Examples
    --------
    >>> import sqlite3
    >>> from sknbdiag import NaiveBayes, export
    >>> model = NaiveBayes().fit({"home": ["rent", "own", "own"]}, ["no", "yes", "yes"])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE loans AS SELECT 'own' AS home")
    >>> query = export.to_sql(model, "loans", dialect="sqlite")
    >>> [round(p, 2) for p in database.execute(query).fetchone()]
    [0.23, 0.77]
    >>> database.close()
    """
    additive, encoder = additive_form(model, "to_sql")
    if encoder.vocabularies:
        texts = ", ".join(map(repr, encoder.names[list(encoder.vocabularies)]))
        raise ValueError(
            f"The model reads {texts} as free text, and SQL cannot cut a text into the "
            "same tokens. "
            "Write it as JSON with export.save, or refit with text_features=None."
        )
    dialect = "postgres" if dialect == "postgresql" else dialect
    check_parameter("to_sql", "dialect", dialect, options(*_DIALECTS))
    parts = table.split(".") if isinstance(table, str) else table
    if not isinstance(parts, list | tuple) or not 0 < len(parts) <= 3 or not all(parts):
        raise ValueError(
            f"table must be a name, such as 'schema.table'. Got {table!r}."
        )
    keep, limits = [keep] if isinstance(keep, str) else list(keep), _DIALECTS[dialect]
    try:
        from ._statement import statement
    except ImportError as error:
        raise ImportError(install_advice("to_sql", "sqlglot", "sql")) from error

    moved = additive.feature_of[additive.singles[:-1].any(axis=1)].tolist()
    joined = (j for term in additive.interactions for j in term.features)
    if additive.fallbacks is not None:
        moved += np.flatnonzero(additive.fallbacks.any(axis=1)).tolist()
    features = sorted({*moved, *joined})
    outputs = [f"proba_{label}" for label in model.classes_]
    if (n_columns := len(keep) + max(len(features), len(outputs))) > limits.columns:
        raise ValueError(
            f"The model needs {n_columns:,} columns, and {dialect} allows "
            f"{limits.columns:,}. Fit on fewer features, as SelectFromModel picks them."
        )
    terms = [*map(additive.single, features), *additive.interactions]
    n_values = sum(term.values[..., 1:].size for term in terms)
    if n_values > _MOST_VALUES:
        raise ValueError(
            f"The model holds {n_values:,} values, and a {dialect} statement can hold "
            f"about {_MOST_VALUES:,}. Refit with fewer: pool rare categories with "
            "min_frequency, lower n_bins or, in WeightedGNB, set max_interactions."
        )
    for part in parts:
        _check_names([part], dialect)
    names, read = encoder.column_names, np.unique(encoder.column_of[features])
    _check_names([names[column] for column in read], dialect)
    _check_names([*keep, *outputs], dialect)
    return statement(additive, terms, encoder, outputs, parts, keep, dialect)


def _check_names(names: list[str], dialect: str) -> None:
    """Refuse names that the database would cut short, or take for each other."""
    limits = _DIALECTS[dialect]
    for name in names:
        if (
            len(name.encode(errors="replace")) > limits.name_bytes
            or "\0" in name
            or not name
        ):
            raise ValueError(
                f"{dialect} cannot have the name {name!r}. Rename it, and refit."
            )
    folded = [
        n if limits.tells_case else n.encode(errors="replace").lower() for n in names
    ]
    for key, count in Counter(folded).items():
        if count > 1:
            alike = [name for name, k in zip(names, folded, strict=True) if k == key]
            raise ValueError(
                f"{dialect} takes {alike} for one name. Rename, and refit."
            )
