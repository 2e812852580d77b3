"""`to_scorecard`: a model of two classes as whole points, to be added up by hand."""

import math
from itertools import product
from typing import Any

import numpy as np

from .._additive._importances import ranked_terms
from .._additive._model import AdditiveModel
from .._additive._term_tables import term_to_read
from .._additive._terms import Term, shown_values
from .._classifiers._base import positive_of
from .._columns._categories import Categories
from .._columns._column import objects
from .._utils._messages import listing
from .._utils._parameters import POSITIVE, Rule, check_parameter, is_number, warn_user
from .._utils._typing import Table
from ._tables import tables_to_export
from ._thresholds import unwrapped

_POINTS, _ODDS, _PDO = 600, 50, 20
_FINITE = Rule(lambda v: is_number(v) and math.isfinite(v), "a finite number")


def to_scorecard(
    model: Any, *, points: float = _POINTS, odds: float = _ODDS, pdo: float = _PDO
) -> Table:
    """Return a model of two classes as a scorecard of whole points.

    A row's total is the base, plus the points of its cell in each term. More points
    mean less risk of the positive class, which is 1 or True, or else the rarer. The
    total is the row's scaled log-odds, to within half a point for the base and for each
    term.

    Parameters
    ----------
    model : NaiveBayes, TAN or WeightedGNB
        Fitted, with two classes and no free text.
    points : float, default=600
        The total that means ``odds``.
    odds : float, default=50
        The odds against the positive class at that total, to 1.
    pdo : float, default=20
        The points that double those odds.

    Returns
    -------
    dict of ndarray
        The first row is the base. Then come the terms, the most important first, each
        with the rows of its ``term_table``: the ``term``, the cell's ``value`` in
        words, its ``points``, and its training ``count``.

    Notes
    -----
    A value that the model does not know, such as an unseen category, gets no points.
    `WeightedGNB` itself then turns to other columns, which a card cannot do, so that
    row's total can differ from the model's.

    See Also
    --------
    to_sql : Score rows inside a database.

    Examples
    --------
    >>> from sknbdiag import NaiveBayes, export
    >>> X = {"home": ["own"] * 90 + ["rent"] * 10}
    >>> y = [0] * 88 + [1] * 2 + [0] * 5 + [1] * 5
    >>> card = export.to_scorecard(NaiveBayes().fit(X, y))
    >>> card["value"].tolist(), card["points"].tolist()
    (['', 'own', 'rent'], [558, 33, -66])
    """
    for name, value in {"points": points, "odds": odds, "pdo": pdo}.items():
        rule = _FINITE if name == "points" else POSITIVE
        check_parameter("to_scorecard", name, value, rule)
    return scorecard(unwrapped(model)[0], None, points, odds, pdo)


def scorecard(
    model: Any,
    pos_label: Any,
    points: float = _POINTS,
    odds: float = _ODDS,
    pdo: float = _PDO,
) -> Table:
    """Do as `to_scorecard`, with the positive class that the command may be given."""
    additive = tables_to_export(model, "to_scorecard")
    encoder = additive.encoder
    if (n_classes := len(additive.classes)) != 2:
        raise ValueError(
            f"A scorecard needs two classes, and the model has {n_classes}."
        )
    _warn_of_unknown_values(additive)

    per_log_odds = pdo / math.log(2) * (-1 if positive_of(model, pos_label) else 1)
    base = points - pdo * math.log2(odds) + per_log_odds * np.diff(additive.intercept)
    names, values = ["base"], [""]
    scaled, counts = [base], [np.array([additive.reference.total])]
    for features, _ in ranked_terms(additive):
        term = term_to_read(additive, features)
        names += [encoder.joined_names(features)] * term.counts.size
        values += map(" and ".join, product(*_cell_words(additive, term)))
        scaled.append(per_log_odds * shown_values(term.values).ravel())
        counts.append(term.counts.ravel())
    return {
        "term": objects(names),
        "value": objects(values),
        "points": np.concatenate(scaled).round().astype(int),
        "count": np.concatenate(counts),
    }


def _cell_words(model: AdditiveModel, term: Term) -> list[list[str]]:
    """Return each axis's cells in words. Unlike a plot, a card names every category."""
    words = []
    for axis, j in enumerate(term.features):
        feature, cells = model.encoder.features[j], term.levels_along(axis)
        if isinstance(feature, Categories):
            words.append(feature.cell_labels(cells, most=feature.n_levels))
        else:
            words.append(feature.cell_labels(cells))
    return words


def _warn_of_unknown_values(model: AdditiveModel) -> None:
    """Warn if some of the training rows themselves would not get the model's score."""
    if model.unknown is None:
        return
    features, encoder = model.unknown.features, model.encoder
    lacking = np.union1d(
        features[model.reference.unknown[features] > 0],
        encoder.feature_of[model.unknown.levels],
    )
    if len(lacking):
        warn_user(
            f"Some training rows have a blank or a rare value in "
            f"{listing([repr(name) for name in encoder.names[lacking]], 5)}, which the "
            "model takes for unknown. The card gives those no points, where the model "
            "turns to other columns, so such a row's total can differ. To make them "
            "agree, give that cell a value of its own with edit, or fill it in and "
            "refit."
        )
