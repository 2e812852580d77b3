"""Fitting and scoring any classifier on some of the user's rows."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._base._parameters import without_repeated_warnings
from .._base._typing import Floats, Ints
from .._encoding._target import class_positions
from .._models._classifier import BaseClassifier
from ._naive_models import NAIVE_TYPES, as_matrix, naive_log_scores
from ._splits import Data, Split

#: How far below a row's best score is a class that a model rules out, or never saw.
#: It is finite, so that scores can be subtracted, and its exponential is not yet 0.
_IMPOSSIBLE = 700.0


def refit(name: str, model: Any, data: Data, split: Split | None = None) -> Any:
    """Fit a clone on a split's training rows, or on all the rows."""
    table, target, _ = data.rows
    labels, weights = target.classes[target.index], target.weight()
    rows: Ints = np.arange(len(weights))
    if split is not None:
        rows, weights = split.train, split.training_weights(weights)
    if isinstance(model, BaseClassifier) and weights.any():
        groups = {"groups": data.groups} if has_fit_parameter(model, "groups") else {}
        with without_repeated_warnings():
            # Weights of 0 keep every class declared, and the table uncopied.
            return clone(model).fit(table, labels, weights, **groups)
    rows = rows[weights[rows] > 0]
    if split is not None and len(np.unique(target.index[rows])) < 2:
        # The test rows took a tiny class whole. Many models refuse what is left.
        known = labels[rows] if len(rows) else target.classes
        return DummyClassifier().fit(known[:, None], known)
    # A splitter that draws with replacement lists a row as often as it is to count.
    each = weights[rows] / np.bincount(rows)[rows]
    options = {_weight_parameter(name, model): each} if (each != 1).any() else {}
    X = _table_for(model, data, rows)
    try:
        return clone(model).fit(X, labels[rows], **options)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} could not be fitted on X: {error}") from error


def _weight_parameter(name: str, model: Any) -> str:
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        if sklearn.get_config()["enable_metadata_routing"]:
            return "sample_weight"
        return f"{step}__{_weight_parameter(name, last)}"
    if not has_fit_parameter(model, "sample_weight"):
        raise ValueError(
            f"The candidate {name} takes no sample_weight, so it cannot be compared on "
            "weighted rows. Take it out of candidates."
        )
    return "sample_weight"


def log_scores_of(fitted: Any, data: Data, positions: Ints) -> Floats:
    """Return a fitted model's (positions, classes) log scores."""
    classes, X = data.rows.target.classes, _table_for(fitted, data, positions)
    if isinstance(fitted, BaseClassifier):
        return fitted.predict_joint_log_proba(X)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A naive Bayes's probabilities round to 0 and 1, and would no longer rank.
        if type(fitted) in NAIVE_TYPES:
            known = naive_log_scores(fitted, X)
        else:
            known = np.log(np.asarray(fitted.predict_proba(X), float))
    scores = np.full((len(positions), len(classes)), -np.inf)
    scores[:, class_positions(np.asarray(fitted.classes_), classes)] = known
    is_possible = np.isfinite(scores)
    lowest = np.where(is_possible, scores, 0).min(axis=1, keepdims=True)
    return np.where(is_possible, scores, lowest - _IMPOSSIBLE)


def _table_for(model: Any, data: Data, positions: Ints) -> Any:
    """Return some rows in the form that a model takes."""
    table, source = data.rows.table, data.source
    if isinstance(model, DummyClassifier):
        return positions[:, None]
    if isinstance(model, BaseClassifier):
        return table.take(positions)
    if type(model) in NAIVE_TYPES or isinstance(source, dict | None):
        return as_matrix(table.take(positions), type(model).__name__)
    frame = nw.from_native(source, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame[positions].to_native()
    if isinstance(source, list | tuple):
        return [source[row] for row in positions]
    matrix = source.tocsr() if sparse.issparse(source) else np.asarray(source)
    return matrix[positions]
