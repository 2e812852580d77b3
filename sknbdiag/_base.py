"""What every estimator shares: the steps of a fit, checks of input, and pickling.

`fit_estimator` is where every fit starts, so it is the place to begin reading.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._columns._bin_edges import Strategy, quantile_edges
from ._columns._encoder import Encoder
from ._columns._input import Input, named, not_a_table, read_input
from ._columns._target import (
    Target,
    check_total_weight,
    read_groups,
    read_target,
    read_weights,
)
from ._counts._training_set import InMemory, Passed, TrainingSet
from ._storage import _pickling
from ._storage._pickling import PickledByName
from ._utils._parameters import EncodingParameters, warn_user
from ._utils._typing import State, Strings, Table, Values

Parameters = TypeVar("Parameters", bound=EncodingParameters)
Training = TypeVar("Training", bound=TrainingSet)


def fit_estimator(
    estimator: "TableEstimator[Parameters]",
    read: Callable[[Parameters, Strategy], Training],
    parameters: Parameters | None = None,
) -> Training:
    """Fit an estimator. This is the one way in, for ``fit``, ``partial_fit`` and Dask.

    1. The parameters are checked into a record, unless ``parameters`` is one already.
    2. ``read`` makes the first pass over the rows, given that record and the
       estimator's way to place quantile edges. It returns a `TrainingSet`.
    3. The estimator learns from that set, which is then returned.

    So a new source of rows is a `TrainingSet`, and no estimator need know of it.
    """
    parameters = parameters or estimator._checked_parameters()
    training = read(parameters, type(estimator)._quantile_edges)
    estimator._learn(parameters, training)
    estimator._column_numbers = training.column_numbers
    return training


class TableEstimator(BaseEstimator, Generic[Parameters], metaclass=PickledByName):
    """Base of the estimators, all of which encode a table as integer levels.

    A fit computes everything first and assigns last, so one that fails changes
    nothing. ``_fitted_parameters`` holds the parameters as they were at that time.
    """

    _parameters_type: type[Parameters]
    #: Attributes that `_restore` rebuilds from what `_export` returns.
    _rebuilt: ClassVar[tuple[str, ...]] = (
        "_encoder",
        "_fitted_parameters",
        "_column_numbers",
        "n_features_in_",
        "feature_names_in_",
    )
    #: Places the bin edges under ``binning="quantile"``.
    _quantile_edges: ClassVar[Strategy] = staticmethod(quantile_edges)

    n_jobs: int | None
    #: The labels of a frame's columns in ``fit``, if they were whole numbers.
    _column_numbers: list[int] | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def get_metadata_routing(self) -> Any:
        """Return the requests for metadata, such as ``sample_weight``.

        From scikit-learn 1.10, weights and groups are requested wherever its
        configuration turns the automatic requests on.
        """
        routing = super().get_metadata_routing()
        for requests in routing.fit, routing.partial_fit, routing.score:
            if hasattr(requests, "add_auto_request"):
                for name in requests.requests.keys() & {"sample_weight", "groups"}:
                    requests.add_auto_request(name)
        return routing

    def __sklearn_clone__(self) -> Self:
        """Clone as usual, but share any ``text_encoder``, which no fit changes."""
        if (shared := getattr(self, "text_encoder", None)) is None:
            return super().__sklearn_clone__()
        bare = object.__new__(type(self))
        bare.__dict__ = {**vars(self), "text_encoder": None}
        return clone(bare).set_params(text_encoder=shared)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoder")

    @property
    def columns_(self) -> Table:
        """Each ``column`` of ``X``, what it is ``read_as``, and the ``reason``."""
        check_is_fitted(self)
        return self._encoder.columns_table()

    @abstractmethod
    def _learn(self, parameters: Parameters, training: TrainingSet) -> None:
        """Learn from the rows. Then assign the attributes, with `_set_encoder`."""

    def _checked_parameters(self) -> Parameters:
        return self._parameters_type.of(self)

    def _fit_in_memory(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any = None,
        feature_names: Any = None,
    ) -> InMemory:
        def read(parameters: Parameters, quantile: Strategy) -> InMemory:
            table = named(read_input(self._as_table(X, parameters)), feature_names)
            target = self._read_target(table, y, sample_weight)
            numbers = read_groups(groups, table.shape[0])
            training = InMemory.read(table, target, parameters, quantile, numbers)
            name = getattr(y, "name", None)
            return replace(
                training,
                passed=Passed(X, y, groups),
                target_name=name if isinstance(name, str) and name else None,
                names_were_passed=feature_names is not None,
            )

        return fit_estimator(self, read)

    def _as_table(self, X: Any, parameters: Parameters) -> Any:
        """Return ``X`` in a form that `read_input` takes."""
        return X

    def _read_target(
        self, table: Input, y: Any, sample_weight: Any, classes: Values | None = None
    ) -> Target:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None."
            )
        weights = read_weights(sample_weight, table.shape[0])
        target = read_target(y, table.shape[0], weights, classes)
        check_total_weight(target.total_weight)
        return target

    def _set_encoder(self, parameters: Parameters, encoder: Encoder) -> None:
        self._fitted_parameters, self._encoder = parameters, encoder
        self.n_features_in_ = encoder.n_columns
        if encoder.given_names is not None:
            self.feature_names_in_ = np.array(encoder.column_names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _read_fitted(self, X: Any) -> Input:
        """Read ``X``, and check that it has the columns seen in ``fit``."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        names, owner = self._encoder.given_names, type(self).__name__
        is_text = self.n_features_in_ == len(self._encoder.texts) == 1
        table = read_input(X, names or self._column_numbers, is_text)
        if not table.is_one_text:
            check_names(owner, names, table.given_names)
        elif self.n_features_in_ > 1:
            raise not_a_table("one sequence of strings")
        _check_column_numbers(self._column_numbers, table.column_numbers)
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return table

    def _input_names(self, input_features: Any) -> Strings:
        """Resolve the argument of ``get_feature_names_out``."""
        check_is_fitted(self)
        if input_features is None:
            return np.array(self._encoder.column_names, object)
        names = np.asarray(input_features, dtype=object)
        if self._encoder.given_names not in (None, names.tolist()):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to the number of features "
                f"({self.n_features_in_}), got {len(names)}."
            )
        return names

    @abstractmethod
    def _export(self) -> State:
        """Return what the fit learned, as dicts, lists, arrays, numbers and strings."""

    @abstractmethod
    def _restore(self, parameters: Parameters, state: State) -> None:
        """Undo `_export`."""

    def __getstate__(self) -> State:
        attributes = {k: v for k, v in vars(self).items() if k not in self._rebuilt}
        fitted = None
        if self.__sklearn_is_fitted__():
            fitted = self._export() | {
                "settings": self._fitted_parameters.export(),
                "column_numbers": self._column_numbers,
            }
        return _pickling.pack(attributes, fitted)

    def __setstate__(self, state: State) -> None:
        attributes, fitted = _pickling.unpack(type(self), state)
        self.__dict__.update(attributes)
        if fitted is not None:
            self._restore(self._parameters_type.restore(fitted["settings"]), fitted)
            self._column_numbers = fitted["column_numbers"]


def _check_column_numbers(fitted: list[int] | None, given: list[int] | None) -> None:
    """Refuse a frame that has a numbered column in another place than it was."""
    if fitted is None or given is None or fitted == given or len(fitted) != len(given):
        return
    for place, (then, now) in enumerate(zip(fitted, given, strict=True)):
        if now != then and now in fitted:
            raise ValueError(
                "The columns must be in the same order as they were in fit. Found the "
                f"column labelled {now} at position {place}, where {then} was."
            )


def check_names(owner: str, fitted: list[str] | None, given: list[str] | None) -> None:
    """Compare column names, in the words that scikit-learn's checks require."""
    if fitted == given:
        return
    if fitted is None or given is None:
        has = "has" if given else "does not have valid"
        was = "without" if given else "with"
        message = f"X {has} feature names, but {owner} was fitted {was} feature names"
        warn_user(message)
        return

    def listing(heading: str, names: set[str]) -> str:
        shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
        return f"{heading}:\n" + "".join(f"- {n}\n" for n in shown) if names else ""

    details = listing("Feature names unseen at fit time", set(given) - set(fitted))
    details += listing(
        "Feature names seen at fit time, yet now missing", set(fitted) - set(given)
    )
    if not details:
        now, then = next(p for p in zip(given, fitted, strict=False) if p[0] != p[1])
        details = (
            "Feature names must be in the same order as they were in fit.\n"
            f"Found {now!r} in the place of {then!r}."
        )
    raise ValueError(
        f"The feature names should match those that were passed during fit.\n{details}"
    )
