"""Fitting and scoring any classifier on some of the user's rows.

A `Refitted` candidate does this in every fold. Another package's model gets its rows in
the container that the user passed, as it would from ``cross_val_score``.
"""

from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..._classifiers._base import BaseClassifier
from ..._classifiers._weighted._estimator import WeightedGNB
from ..._columns._input import read_input
from ..._columns._target import class_positions
from ..._utils._parameters import LimitError, without_repeated_warnings
from ..._utils._softmax import softmax
from ..._utils._typing import Floats, Ints, Values
from ..cross_validation._folds import Fold
from ..cross_validation._splits import Data, Split
from ..metrics._predictions import ExplicitPredictions, Predictions
from ._naive_models import NAIVE_TYPES, as_matrix, categorical_log_scores
from ._pipelines import final_model, prepared

#: How far below a row's best score is a class that a model rules out, or never saw.
#: It is finite, so that scores can be subtracted, and its exponential is not yet 0.
_IMPOSSIBLE = 700.0


def sampling_factors(data: Data) -> Floats | float:
    """Return what multiplies each row's weight in a fit, which is usually just 1.

    A sample from Dask has too many rows of the rare classes, and these make up for it.
    """
    if not np.ptp(data.rows.sampling_weights):
        return 1.0
    by_row = data.rows.sampling_weights[data.rows.target.index]
    return by_row / by_row.mean()


def weights_to_fit(data: Data, split: Split | None) -> Floats:
    """Return each row's weight in a fit on a split's training rows, or on all."""
    weights = data.rows.target.weight()
    if split is not None:
        weights = split.training_weights(weights)
    return weights * sampling_factors(data)


def refit(name: str, model: Any, data: Data, split: Split | None = None) -> Any:
    """Fit a clone on a split's training rows, or on all the rows."""
    table, target = data.rows.table, data.rows.target
    labels, weights = target.classes[target.index], weights_to_fit(data, split)
    rows: Ints = np.arange(len(weights)) if split is None else split.train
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
    options: dict[str, Any] = (
        {_keyword(name, model, "sample_weight"): each} if (each != 1).any() else {}
    )
    if data.groups is not None and isinstance(final_model(model), WeightedGNB):
        options[_keyword(name, model, "groups")] = data.groups[rows]
    X = table_for(model, data, rows)
    try:
        with without_repeated_warnings():
            return clone(model).fit(X, labels[rows], **options)
    except LimitError:
        raise
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} could not be fitted on X: {error}") from error


def _keyword(name: str, model: Any, argument: str) -> str:
    """Return the keyword under which a model's ``fit`` takes an argument by row."""
    if has_fit_parameter(model, argument):
        return argument
    kinds = [entry.kind for entry in signature(model.fit).parameters.values()]
    if Parameter.VAR_KEYWORD in kinds:  # it passes them on, as a search does
        if sklearn.get_config()["enable_metadata_routing"]:
            return argument
        if isinstance(model, Pipeline):
            step, last = model.steps[-1]
            return f"{step}__{_keyword(name, last, argument)}"
        if hasattr(model, "estimator"):
            return _keyword(name, model.estimator, argument)
    raise ValueError(
        f"The candidate {name} takes no sample_weight, so it cannot be compared on "
        "weighted rows. Take it out of candidates."
    )


def predictions_of(fitted: Any, data: Data, positions: Ints) -> Predictions:
    """Return what a fitted model says of some rows."""
    classes, X = data.rows.target.classes, table_for(fitted, data, positions)
    # A pipeline's steps run once, and not for each of the methods below.
    return predictions_on(final_model(fitted), prepared(fitted, X), classes)


def prepared_in(fold: Fold, name: str, fitted: Any) -> Any:
    """Return a fold's test rows as they reach the last step of the model so named.

    A naive Bayes's are kept with the fold, since the causes read them again.
    """
    if (rows := fold.prepared.get(name)) is None:
        rows = prepared(fitted, table_for(fitted, fold.folds.data, fold.positions))
    if name in fold.fits:
        fold.prepared[name] = rows
    return rows


def predictions_on(fitted: Any, X: Any, classes: Values) -> Predictions:
    """Return what a model that is no pipeline says of rows in its own form."""
    if isinstance(fitted, BaseClassifier) and len(fitted.classes_) == len(classes):
        return Predictions(fitted.predict_joint_log_proba(X))
    # A fold may have lacked some of the classes.
    columns = class_positions(np.asarray(fitted.classes_), classes)
    with np.errstate(divide="ignore", invalid="ignore"):
        if type(fitted) is CategoricalNB:  # whose own methods fail on an unseen code
            known = categorical_log_scores(
                fitted, as_matrix(read_input(X), "CategoricalNB")
            )
            own = softmax(known)
            predicted = columns[known.argmax(axis=1)]
        else:
            own = np.asarray(fitted.predict_proba(X))
            labels, index = np.unique(np.ravel(fitted.predict(X)), return_inverse=True)
            predicted = class_positions(labels, classes)[index]
            # A naive Bayes's probabilities round to 0, and its evidence would be lost.
            is_naive = type(fitted) in NAIVE_TYPES
            known = fitted.predict_joint_log_proba(X) if is_naive else np.log(own)
    scores = np.full((len(known), len(classes)), -np.inf)
    scores[:, columns] = known
    is_possible = np.isfinite(scores)
    lowest = np.where(is_possible, scores, 0).min(axis=1, keepdims=True)
    scores = np.where(is_possible, scores, lowest - _IMPOSSIBLE)
    proba = np.zeros(scores.shape, np.result_type(own, np.float32))
    proba[:, columns] = np.nan_to_num(own, nan=1 / len(columns))
    decision = None
    if hasattr(fitted, "decision_function") and len(columns) == len(classes):
        decision = np.asarray(fitted.decision_function(X))
    return ExplicitPredictions(scores, proba, predicted, decision)


def table_for(model: Any, data: Data, positions: Ints) -> Any:
    """Return some rows in the form that a model takes."""
    if isinstance(model, DummyClassifier):
        return positions[:, None]
    if isinstance(model, BaseClassifier):
        return data.rows.table.take(positions)
    needs_matrix = isinstance(data.passed.X, Mapping) and not isinstance(
        model, Pipeline
    )
    if type(model) in NAIVE_TYPES or needs_matrix:
        return as_matrix(data.rows.table.take(positions), type(model).__name__)
    return rows_of_x(data, positions)


def rows_of_x(data: Data, positions: Ints) -> Any:
    """Return some rows of the user's table, in the type that it came in."""
    X = data.passed.X
    frame = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.Series):
        return frame[positions].to_native()
    if isinstance(X, Mapping):
        return {name: np.asarray(column)[positions] for name, column in X.items()}
    if isinstance(X, list | tuple):
        return [X[row] for row in positions]
    return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[positions]
