"""What every estimator shares: checking input, fitting the encoder, and pickling."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _persistence
from ._encoding._binning import Strategy, quantile_cuts
from ._encoding._encoder import Encoder
from ._encoding._input import Input, read_input
from ._encoding._plan import Plan
from ._encoding._suspects import warn_of_suspects
from ._encoding._target import Target, read_target, read_weights
from ._parameters import RULES, Rule, check_parameters
from ._persistence import State
from ._typing import Array

Settings = Mapping[str, Any]


class TableEstimator(BaseEstimator):
    """Base of the estimators, all of which encode a table as integer levels.

    A fit computes everything first and assigns last, so one that fails changes
    nothing. ``_settings`` holds the parameters as they were at that time.
    """

    _rules: ClassVar[Mapping[str, Rule]] = RULES
    #: Attributes that `_restore` rebuilds from what `_export` returns.
    _rebuilt: ClassVar[tuple[str, ...]] = (
        "_encoder",
        "_settings",
        "n_features_in_",
        "feature_names_in_",
    )
    #: Places the cuts under ``binning="quantile"``.
    _quantile_cuts: ClassVar[Strategy] = staticmethod(quantile_cuts)

    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoder")

    def _checked_settings(self) -> Settings:
        settings = self.get_params(deep=False)
        check_parameters(type(self).__name__, settings, self._rules)
        return copy.deepcopy(settings)

    def _plan(
        self, settings: Settings, n_features: int, names: list[str] | None
    ) -> Plan:
        return Plan(settings, n_features, names, type(self)._quantile_cuts)

    def _read_target(
        self, table: Input, y: Any, sample_weight: Any, classes: Array | None = None
    ) -> Target:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None."
            )
        weights = read_weights(sample_weight, table.shape[0])
        return read_target(y, table.shape[0], weights, classes)

    def _fit_encoder(
        self, settings: Settings, table: Input, target: Target, pool: bool = True
    ) -> Encoder:
        """Learn the bins and categories of a first or only batch."""
        weights = target.weights
        n_rows = table.shape[0] if weights is None else int(np.count_nonzero(weights))
        total = n_rows if weights is None else float(weights.sum())
        self._check_weight(total, n_rows)
        plan = self._plan(settings, table.shape[1], table.given_names)
        censuses = plan.census(table, target, self.n_jobs, final=True)
        encoder = plan.encoder(censuses, total if pool else None)
        if pool or plan.min_frequency is None:
            warn_of_suspects(plan, encoder, censuses, n_rows)
        return encoder

    def _check_weight(self, total: float, n_rows: int) -> None:
        """Check the weights' sum, given the number of rows that have any."""
        if total == 0:
            raise ValueError(
                "sample_weight is all zero; expected at least one positive weight."
            )
        if total < 0.2 * n_rows:
            warnings.warn(
                f"sample_weight averages {total / n_rows:.2g}. Weights are "
                f"frequencies, so these {n_rows} rows count as {total:.3g}: smoothing "
                "swamps them and no significance test can pass. Scale the weights to "
                "average 1.",
                UserWarning,
                stacklevel=4,
            )

    def _set_encoder(self, settings: Settings, encoder: Encoder) -> None:
        self._settings, self._encoder = settings, encoder
        self.n_features_in_ = len(encoder.features)
        if encoder.given_names is not None:
            self.feature_names_in_ = encoder.names.copy()
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _read_fitted(self, X: Any) -> Input:
        """Read ``X``, and check that it has the columns seen in ``fit``."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        table, owner = read_input(X), type(self).__name__
        check_names(owner, self._encoder.given_names, table.given_names)
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return table

    def _input_names(self, input_features: Any) -> Array:
        """Resolve the argument of ``get_feature_names_out``."""
        check_is_fitted(self)
        if input_features is None:
            return self._encoder.names.copy()
        names = np.asarray(input_features, dtype=object)
        if self._encoder.given_names not in (None, names.tolist()):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to the number of features "
                f"({self.n_features_in_}), got {len(names)}."
            )
        return names

    def _export(self) -> State:
        """Return the fitted state as dicts, lists, arrays, numbers and strings."""
        return {"settings": dict(self._settings), "encoder": self._encoder.export()}

    def _restore(self, state: State) -> None:
        self._set_encoder(state["settings"], Encoder.restore(state["encoder"]))

    def __getstate__(self) -> State:
        attributes = {k: v for k, v in vars(self).items() if k not in self._rebuilt}
        fitted = self._export() if self.__sklearn_is_fitted__() else None
        return _persistence.pack(attributes, fitted)

    def __setstate__(self, state: State) -> None:
        attributes, fitted = _persistence.unpack(type(self).__name__, state)
        self.__dict__.update(attributes)
        if fitted is not None:
            self._restore(fitted)


def check_names(owner: str, fitted: list[str] | None, given: list[str] | None) -> None:
    """Compare column names, in the words that scikit-learn's checks require."""
    if fitted == given:
        return
    if fitted is None or given is None:
        has = "has" if given else "does not have valid"
        was = "without" if given else "with"
        message = f"X {has} feature names, but {owner} was fitted {was} feature names"
        warnings.warn(message, UserWarning, stacklevel=4)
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
