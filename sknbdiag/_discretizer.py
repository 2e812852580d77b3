"""`Discretizer`, which stops after the first step of a fit: the column readers."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from ._base import TableEstimator
from ._columns._bins import Bins
from ._columns._blocks import assemble_codes
from ._columns._encoder import Encoder
from ._columns._input import Input
from ._columns._target import (
    Target,
    check_total_weight,
    read_target,
    read_weights,
    refuse_non_classes,
    unlabelled,
)
from ._counts._training_set import TrainingSet
from ._utils._parameters import EncodingParameters
from ._utils._typing import Ints, State, Strings, Values


class Discretizer(TransformerMixin, TableEstimator[EncodingParameters]):
    """Turn each column into integer levels, as every estimator here does inside.

    Levels count from 0: bins or categories in rising order, then pooled rare
    categories, then missing. A value with no level (an unseen category, or a missing
    value that is ignored or that training never showed) becomes -1.

    Parameters
    ----------
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Columns that are categories whatever they hold, by names, indices or a mask.
        The others are read by their type and their values; see ``columns_``.
    n_bins : "auto" or int, default="auto"
        The most bins of a column. "auto" is deciles with finer bins in the tails, and
        a level for each value where the labels show whole numbers to be codes.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        Equal frequency, equal width, or Fayyad and Irani's supervised edges. A dict
        by column name or index, or a list with an entry per column, gives the edges
        themselves: ``[30, 60]`` makes (-inf, 30], (30, 60] and (60, inf). Columns
        left out, or given None, get quantile bins.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, where training saw it.
    min_frequency : int, float or None, default=None
        Categories under this count, or this share of the rows, are pooled.
    n_jobs : int or None, default=None
        Number of threads, by joblib's convention.

    Attributes
    ----------
    levels_ : list of ndarray
        For each column, its levels in words.
    bin_edges_ : list of ndarray or None
        For each binned column, its inner edges; None for a categorical one. The
        list can be passed as ``binning``.
    columns_ : dict of ndarray of shape (n_features,)
        Each ``column`` of ``X``, what it is ``read_as``, and the ``reason``.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, when ``X`` has any.

    See Also
    --------
    DependencyDiagnostics : With ``output="merged"``, also joins the harmful pairs.

    Examples
    --------
    >>> from sknbdiag import Discretizer
    >>> X = [[23, "red"], [31, "blue"], [47, None], [58, "red"]]
    >>> discretizer = Discretizer(n_bins=2).fit(X)
    >>> [levels.tolist() for levels in discretizer.levels_]
    [['(-inf, 39]', '(39, inf)'], ['blue', 'red', '(missing)']]
    >>> discretizer.transform([[40, "red"], [18, "green"]]).tolist()
    [[1, 1], [0, -1]]
    """

    _parameters_type = EncodingParameters
    _rebuilt = (*TableEstimator._rebuilt, "levels_", "bin_edges_")

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        n_bins: int | str = "auto",
        binning: Any = "quantile",
        missing: str = "category",
        min_frequency: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.n_bins = n_bins
        self.binning = binning
        self.missing = missing
        self.min_frequency = min_frequency
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.target_tags.required = self._is_supervised()
        return tags

    def _is_supervised(self) -> bool:
        return isinstance(self.binning, str) and self.binning == "mdl"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the bins and categories.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame or dict of columns.
        y : array-like of shape (n_samples,), default=None
            Class labels, which ``binning="mdl"`` needs, and by which ``n_bins="auto"``
            finds codes. Otherwise a ``y`` that holds no classes is ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies of the rows.

        Returns
        -------
        self
        """
        self._fit_in_memory(X, y, sample_weight)
        return self

    def _read_target(
        self, table: Input, y: Any, sample_weight: Any, classes: Values | None = None
    ) -> Target:
        if self._is_supervised():
            return super()._read_target(table, y, sample_weight)
        target = unlabelled(table.shape[0], read_weights(sample_weight, table.shape[0]))
        check_total_weight(target.total_weight)
        if (
            self.n_bins == "auto"
            and y is not None
            and len(getattr(y, "shape", [0])) == 1
        ):
            with suppress(ValueError):  # as in front of a regressor
                labelled = read_target(y, table.shape[0], target.weights)
                sizes = np.bincount(labelled.index)
                refuse_non_classes(labelled.classes, sizes, "y")
                return labelled
        return target

    def _learn(self, parameters: EncodingParameters, training: TrainingSet) -> None:
        self._set_encoder(parameters, training.encoder)

    def _set_encoder(self, parameters: EncodingParameters, encoder: Encoder) -> None:
        super()._set_encoder(parameters, encoder)
        self.levels_ = np.split(encoder.labels.copy(), encoder.offsets[1:-1])
        each = (reader.feature for reader in encoder.readers)
        self.bin_edges_ = [
            f.typed_edges() if isinstance(f, Bins) else None for f in each
        ]

    def _export(self) -> State:
        return {"encoder": self._encoder.describe()}

    def _restore(self, parameters: EncodingParameters, state: State) -> None:
        self._set_encoder(parameters, Encoder.from_description(state["encoder"]))

    def transform(self, X: Any) -> Any:
        """Return each value's level.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray or sparse array of shape (n_samples, n_features)
            Integer levels; sparse when ``X`` is.
        """
        table = self._read_fitted(X)
        encode = self._encoder.bind(table)

        def local(levels: Ints) -> Ints:
            return np.where(levels < 0, -1, levels - self._encoder.offsets[:-1])

        zero_codes = local(self._encoder.zero_levels)
        return assemble_codes(
            table, lambda rows: local(encode(rows).dense()), zero_codes, self.n_jobs
        )

    def get_feature_names_out(self, input_features: Any = None) -> Strings:
        """Return the output's column names, which are those of the input."""
        names = self._input_names(input_features)
        return self._encoder.feature_names(names)
