"""`to_sql`: what it takes, and which models a database can hold."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._classifiers._base import cost_matrix, positive_of
from .._utils._parameters import Rule, check_parameter, options
from ._dialects import DIALECTS, Dialect, case, is_writable
from ._statement import Statement
from ._tables import scored_features, tables_to_export
from ._thresholds import unwrapped

_FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
_COUNT = Rule(
    lambda v: isinstance(v, int | np.integer) and not _FLAG.test(v) and int(v) >= 0,
    "a whole number of at least 0",
)
#: Past this many values a statement is tens of megabytes, and takes minutes to plan.
_MOST_VALUES = 300_000


def to_sql(
    model: Any,
    table: str | Sequence[str],
    *,
    dialect: str,
    keep: Sequence[str] = (),
    predictions: bool = False,
    reasons: int = 0,
) -> str:
    """Return one ``SELECT`` that gives a fitted model's probabilities for a table.

    Parameters
    ----------
    model : NaiveBayes, TAN or WeightedGNB
        Fitted. The table must have its columns, under the same names; those of an
        array are ``x0``, ``x1`` and so on. It may be within a
        ``FixedThresholdClassifier`` or a ``TunedThresholdClassifierCV``.
    table : str or tuple of str
        A table or view, such as ``"customers"`` or ``"sales.customers"``. Each part is
        quoted. For a name that itself holds a dot, pass the parts as a tuple.
    dialect : {"sqlite", "duckdb", "postgres"}
        The database. "postgresql" is "postgres".
    keep : list of str, default=()
        Columns to return as they are, before the probabilities. A database may return
        rows in any order, so name their key here.
    predictions : bool, default=False
        Whether to add ``prediction``, the class that ``predict`` gives, under any costs
        or threshold.
    reasons : int, default=0
        How many columns to add from ``reason_1`` on, such as ``home = rent (+0.53)``.
        They are the largest of ``contributions`` for the positive class (1 or True, or
        else the rarer), or with more classes for the predicted one over the runner-up.

    Returns
    -------
    str
        It gives a column ``proba_<class>`` for each class. A row with a value that
        cannot be read gets NULL, unless the database raises an error.

    Raises
    ------
    ValueError
        If the model is too large for the dialect. The message gives the remedy.

    See Also
    --------
    save : Write the model as JSON.
    to_onnx : Score rows from another language.

    Examples
    --------
    >>> import sqlite3
    >>> from sknbdiag import NaiveBayes, export
    >>> model = NaiveBayes().fit({"home": ["rent", "own", "own"]}, ["no", "yes", "yes"])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE loans AS SELECT 'own' AS home")
    >>> query = export.to_sql(model, "loans", dialect="sqlite")
    >>> [round(p, 2) for p in database.execute(query).fetchone()]
    [0.21, 0.79]
    >>> database.close()
    """
    model, threshold = unwrapped(model)
    additive = tables_to_export(model, "to_sql")
    encoder, unknown = additive.encoder, additive.unknown
    dialect = "postgres" if dialect == "postgresql" else dialect
    check_parameter("to_sql", "dialect", dialect, options(*DIALECTS))
    parts = table.split(".") if isinstance(table, str) else table
    if not isinstance(parts, list | tuple) or not 0 < len(parts) <= 3 or not all(parts):
        raise ValueError(
            f"table must be a name, such as 'schema.table'. Got {table!r}."
        )
    check_parameter("to_sql", "predictions", predictions, _FLAG)
    check_parameter("to_sql", "reasons", reasons, _COUNT)
    keep, database = [keep] if isinstance(keep, str) else list(keep), DIALECTS[dialect]

    features = scored_features(additive)
    surrogates = [term for _, term in unknown.surrogates] if unknown else []
    terms = [*(additive.term((j,)) for j in features), *additive.interactions]
    n_values = sum(term.values[..., 1:].size for term in [*terms, *surrogates])
    if n_values > _MOST_VALUES:
        raise ValueError(
            f"The model holds {n_values:,} values, and a {dialect} statement can hold "
            f"about {_MOST_VALUES:,}. Refit with fewer: pool rare categories with "
            "min_frequency, lower n_bins or, in WeightedGNB, set max_interactions."
        )
    classes = model.classes_.tolist()
    outputs = ["prediction"] * bool(predictions)
    outputs += [f"proba_{label}" for label in model.classes_]
    outputs += [f"reason_{k + 1}" for k in range(reasons)]
    for part in parts:
        _check_names([part], database)
    names, read = encoder.column_names, np.unique(encoder.column_of[features])
    _check_names([names[column] for column in read], database)
    _check_names([*keep, *outputs], database)

    statement = Statement(additive, terms, database, parts, keep, reasons > 0)
    formulas = statement.probabilities(classes)
    if predictions or (reasons and len(classes) > 2):
        if threshold is not None:
            predicted = statement.past(threshold.positive, threshold.log_odds(model))
        elif (costs := cost_matrix(model)) is not None:
            predicted = statement.cheapest(costs)
        else:
            predicted = statement.likeliest()
    if predictions:
        labels = [(str(c), database.label(label)) for c, label in enumerate(classes)]
        formulas.insert(0, case(labels, "NULL", predicted))
    if reasons:
        positive = positive_of(model) or 0
        favoured = predicted if len(classes) > 2 else positive
        formulas += statement.reasons(reasons, favoured)
    return statement.text(dict(zip(outputs, formulas, strict=True)))


def _check_names(names: list[str], limits: Dialect) -> None:
    """Refuse names that the database would cut short, or take for each other."""
    dialect = limits.name
    for name in names:
        if (
            len(name.encode(errors="replace")) > limits.name_bytes
            or not is_writable(name)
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
