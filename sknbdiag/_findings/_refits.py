"""Fitting and scoring the candidates that are not read from the shared counts."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._base._typing import Floats, Ints, Values
from .._counts._sampling import Sample
from .._encoding._input import Input
from .._encoding._target import class_positions
from .._models._classifier import BaseClassifier
from .._weighted._estimator import WeightedGNB
from ._naive_models import NAIVE_TYPES, NaiveModel, as_matrix, read_naive_model

#: The log probability of a class that a model rules out, or never saw.
_IMPOSSIBLE = -700.0


class Data(NamedTuple):
    """Rows, with their ``groups`` and with their table as the user passed it."""

    rows: Sample
    groups: Ints | None = None
    source: Any = None

    def table_for(self, model: Any, positions: Ints) -> Any:
        """Return some rows in the form that a model takes."""
        source = self.source
        if isinstance(model, BaseClassifier):
            return self.rows.table.take(positions)
        if type(model) in NAIVE_TYPES or isinstance(source, dict | None):
            return as_matrix(self.rows.table.take(positions), type(model).__name__)
        frame = nw.from_native(source, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return frame[positions].to_native()
        if isinstance(source, list | tuple):
            return [source[row] for row in positions]
        return (source.tocsr() if sparse.issparse(source) else np.asarray(source))[
            positions
        ]


@contextmanager
def without_repeated_warnings() -> Iterator[None]:
    """Silence what this package has said of the rows once already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def refit(name: str, model: Any, data: Data, weights: Floats) -> Any:
    """Fit a clone on the rows that have any of the (rows,) ``weights``."""
    table, target, _ = data.rows
    labels = target.classes[target.index]
    if isinstance(model, BaseClassifier):
        groups = {"groups": data.groups} if isinstance(model, WeightedGNB) else {}
        with without_repeated_warnings():
            # Weights of 0 keep every class declared, and the table uncopied.
            return clone(model).fit(table, labels, weights, **groups)
    used = np.flatnonzero(weights >= 1 if target.weights is None else weights)
    options = {}
    if target.weights is not None and (weights[used] != 1).any():
        options[_weight_parameter(name, model)] = weights[used]
    X = data.table_for(model, used)
    try:
        return clone(model).fit(X, labels[used], **options)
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


def new_row_scores(fitted: Any, data: Data, positions: Ints) -> Floats:
    """Return a fitted model's (positions, classes) log scores."""
    classes = data.rows.target.classes
    if type(fitted) in NAIVE_TYPES:
        reader = NaiveReader.of(fitted, classes)
        table = data.rows.table.take(positions)
        return reader.log_scores(table, np.zeros((len(positions), len(classes))))
    X = data.table_for(fitted, positions)
    if isinstance(fitted, BaseClassifier):
        return fitted.predict_joint_log_proba(X)
    scores = np.full((len(positions), len(classes)), _IMPOSSIBLE)
    proba = np.maximum(np.asarray(fitted.predict_proba(X), float), np.exp(_IMPOSSIBLE))
    scores[:, class_columns(fitted, classes)] = np.log(proba)
    return scores


def class_columns(fitted: Any, classes: Values) -> Ints:
    """Return where a model's classes are among all, as a fold may lack some."""
    if isinstance(fitted, BaseClassifier):
        return np.arange(len(classes))
    return class_positions(np.asarray(fitted.classes_), classes)


class NaiveReader(NamedTuple):
    """A `NaiveModel` whose classes are these ``columns`` of all the classes."""

    model: NaiveModel
    columns: Ints

    @classmethod
    def of(cls, fitted: Any, classes: Values) -> "NaiveReader":
        return cls(read_naive_model(fitted), class_columns(fitted, classes))

    def log_scores(self, table: Input, less: Floats) -> Floats:
        known = self.model.log_scores(table, less[:, self.columns])
        scores = np.empty(less.shape)
        scores[:] = known.min(axis=1, keepdims=True) + _IMPOSSIBLE
        scores[:, self.columns] = known
        return scores
