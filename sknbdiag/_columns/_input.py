"""The user's ``X`` as one of three layouts, without copying or changing it.

This is the first thing that a fit or a prediction does with ``X``. The layouts are a
dense matrix, a sparse matrix, and a list of columns.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils._compile import formula
from .._utils._messages import listing
from .._utils._parallel import slices
from .._utils._parameters import is_integer, is_sequence
from .._utils._typing import Floats, Ints, Values
from ._column import Column, read_array, read_column, read_series, unmasked
from ._reading import Reading

#: Cells in a block of rows: small enough to stay in the processor's cache.
BLOCK_CELLS = 2**17
#: A dense matrix of fewer cells is not worth compiling its own kernels for.
_LARGE_CELLS = 2**16
#: The largest frame that is quicker to read cell by cell than column by column.
FEW_ROWS, _FEW_COLUMNS = 16, 1000


def default_names(n_features: int) -> list[str]:
    return [f"x{j}" for j in range(n_features)]


@dataclass(frozen=True)
class Input:
    """A table of ``shape`` (rows, features).

    Either ``matrix`` is set, a numeric array or CSR array, or ``columns`` is.
    ``given_names`` is None where the columns have no names of their own. If whole
    numbers label them instead, those are ``column_numbers``. It ``is_one_text`` if it
    came as one sequence of strings. The diagnostics attach their ``readings`` of the
    columns, so that a fit on some of the rows reads them as the whole table was read.
    """

    shape: tuple[int, int]
    given_names: list[str] | None = None
    matrix: Any = None
    columns: list[Column] | None = None
    column_numbers: list[int] | None = None
    is_one_text: bool = False
    readings: Mapping[int, Reading] | None = None

    @cached_property
    def names(self) -> list[str]:
        return self.given_names or default_names(self.shape[1])

    @cached_property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.matrix))

    @property
    def is_large(self) -> bool:
        return self.shape[0] * self.shape[1] >= _LARGE_CELLS

    @property
    def matrix_kind(self) -> str:
        return "label" if self.matrix.dtype.kind == "b" else "number"

    def column(self, j: int) -> Column:
        """Return a column of a table that is not sparse."""
        return self.columns[j] if self.columns else Column("number", self.matrix[:, j])

    def each_column(self) -> Iterator[Column]:
        """Yield every column. A sparse table's are filled in, one at a time."""
        if self.is_sparse:
            return (Column("number", v) for v in self.numbers(np.arange(self.shape[1])))
        return map(self.column, range(self.shape[1]))

    def select(self, columns: Ints) -> "Input":
        """Return a table of some rising columns, without their names."""
        if len(columns) == self.shape[1]:
            return self
        shape = (self.shape[0], len(columns))
        if self.columns is None:
            return Input(shape, matrix=self.matrix[:, columns])
        return Input(shape, columns=[self.columns[j] for j in columns])

    def numbers(self, features: Ints) -> Iterator[Values]:
        """Yield these columns, each as `Column.as_numbers` gives it."""
        if self.is_sparse and len(features):
            by_column = self.matrix[:, features].tocsc()
            return (by_column[:, [i]].toarray()[:, 0] for i in range(len(features)))
        return (self.column(j).as_numbers() for j in features)

    def fullest_features(self, rows: Ints, most: int) -> Ints:
        """Return, in order, the columns with the fewest zeros in these rows."""
        features = np.arange(self.shape[1])
        if len(features) <= most:
            return features
        if self.columns is None:
            filled = np.ravel((self.matrix != 0)[rows].sum(axis=0))
        else:
            filled = np.array(
                [np.count_nonzero(v[rows]) for v in self.numbers(features)]
            )
        return np.sort(np.argsort(-filled, kind="stable")[:most])

    def take(self, rows: Ints) -> "Input":
        """Return a table of the rows at these positions."""
        shape = (len(rows), self.shape[1])
        if self.columns is None:
            return replace(self, shape=shape, matrix=self.matrix[rows])
        return replace(self, shape=shape, columns=[c.take(rows) for c in self.columns])

    def blocks(self, width: int = 0) -> list[slice]:
        """Cut the rows into blocks, for work that holds ``width`` cells a row."""
        n_rows, stored = self.shape
        if self.is_sparse:
            stored = self.matrix.nnz // n_rows + 1
        width = max(width, stored)
        # Each block costs some calls per column, or a pass over every level.
        least = 4096 if self.columns or self.is_sparse else 512
        if self.is_sparse:
            least = max(least, 64 * self.shape[1] // stored)
        size = max(BLOCK_CELLS // width // 512 * 512, least)
        return slices(n_rows, min(size, 32 * BLOCK_CELLS // width))


def read_input(
    X: Any, order: Sequence[Any] | None = None, is_text: bool = False
) -> Input:
    """Read an array, list, sparse matrix, frame, dicts of columns or rows, or texts.

    The keys of a dict have no order that means anything, so they take ``order``'s.
    ``is_text`` says that a flat ``X`` is texts even if it holds no string, as [None].
    """
    if isinstance(X, Input):
        return X
    if isinstance(X, np.ndarray) and X.ndim == 2:  # One row is spared all other tests.
        return _read_matrix(X)
    if (texts := _read_texts(X, is_text)) is not None:
        return texts
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        X = {key: [row.get(key) for row in X] for key in keys}
    if isinstance(X, Mapping) and order is not None and set(X) == set(order):
        X = {name: X[name] for name in order}
    if nw.dependencies.is_pandas_dataframe(X) and hasattr(X, "sparse") and X.shape[1]:
        return _read_sparse_frame(X)
    if nw.dependencies.is_pandas_dataframe(X) and _is_matrix(X):
        names = X.columns.tolist()
        return Input(
            X.shape, _string_names(names), X.to_numpy(), None, whole_numbers(names)
        )
    if isinstance(X, np.ndarray | list | tuple) or sparse.issparse(X):
        return _read_matrix(X)
    if isinstance(X, Mapping):
        return _read_mapping(X)
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"X has repeated column names. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise ValueError(
            f"X is a lazy frame ({type(X).__name__}). Collect it first, or use "
            "sknbdiag.dask for a Dask collection."
        )
    if not isinstance(frame, nw.DataFrame):
        return _read_matrix(X)
    _check_shape(frame.shape)
    columns = [read_series(series, series.name) for series in frame.iter_columns()]
    names = frame.columns
    return Input(frame.shape, _string_names(names), None, columns, whole_numbers(names))


def _read_texts(X: Any, is_text: bool) -> Input | None:
    """Read a list, a flat array or a series of strings; return None for all else."""
    if isinstance(X, str | bytes):
        raise ValueError("X is one string. Put it in a list, as in predict([text]).")
    if isinstance(X, list | tuple):
        # A reader of files may have made a number of a text such as "42".
        others = [value for value in X if not isinstance(value, str | bytes)]
        if (len(others) == len(X) and not is_text) or not all(
            map(_is_one_value, others)
        ):
            return None
    elif (
        getattr(X, "ndim", 1) != 1
        or sparse.issparse(X)
        or not (hasattr(X, "dtype") or hasattr(X, "type"))
        or not hasattr(X, "__len__")
    ):
        return None
    name = getattr(X, "name", None)
    names = [name] if isinstance(name, str) and name else None
    column = read_column(X, names[0] if names else "x0")
    if (column.kind != "text" and not is_text) or not len(column):
        return None
    return Input((len(column), 1), names, None, [column], None, is_one_text=True)


def not_a_table(got: str) -> ValueError:
    return ValueError(
        f"Expected a 2D table, got {got}. Reshape your data with X.reshape(-1, 1) for "
        "one feature, or X.reshape(1, -1) for one row."
    )


def read_cells(X: Any, names: list[str] | None) -> Values | None:
    """Return a short pandas frame of these columns as objects, and else None.

    Reading a column costs tens of microseconds however short it is, which would be
    nearly all the time of scoring one row. The columns' types are lost this way.
    """
    if not nw.dependencies.is_pandas_dataframe(X):
        return None
    n_rows, n_columns = X.shape
    is_small = 0 < n_rows <= FEW_ROWS and n_columns <= _FEW_COLUMNS
    return X.to_numpy(object) if is_small and X.columns.tolist() == names else None


def named(table: Input, feature_names: Any) -> Input:
    """Give the columns of an array or a sparse matrix these names, if there are any."""
    if feature_names is None:
        return table
    names = [str(name) for name in feature_names] if is_sequence(feature_names) else []
    if len(names) != table.shape[1]:
        got = len(names) if names else f"a {type(feature_names).__name__}"
        raise ValueError(
            f"feature_names must be a list of {table.shape[1]} names, one for each "
            f"column of X, as from get_feature_names_out(). Got {got}."
        )
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise ValueError(f"feature_names holds {repeated!r} more than once.")
    if table.given_names not in (None, names):
        raise ValueError("X has column names already, and feature_names differs.")
    return replace(table, given_names=names)


def _is_matrix(X: Any) -> bool:
    """Whether a pandas frame is better read as one array than column by column.

    That may copy it, so a large one is not.
    """
    if not 0 < X.size <= 2**24 or X.shape[1] < 16 or not X.columns.is_unique:
        return False
    dtype, *others = set(X.dtypes)
    return not others and dtype in (np.dtype(t) for t in ("f8", "f4", "i8", "i4"))


def _read_sparse_frame(X: Any) -> Input:
    """Read a pandas frame whose columns are all sparse, without filling them in."""
    names = list(X.columns)
    if any(
        kind.fill_value != 0 or kind.subtype.kind not in "biuf"
        for kind in set(X.dtypes)
    ):
        return read_input(X.sparse.to_dense())
    table = _read_matrix(X.sparse.to_coo())
    return replace(
        table, given_names=_string_names(names), column_numbers=whole_numbers(names)
    )


def _is_one_value(value: Any) -> bool:
    return not isinstance(value, Mapping | Iterator) and (
        not is_sequence(value) or getattr(value, "ndim", None) == 0
    )


def _read_mapping(X: Mapping[Any, Any]) -> Input:
    """Read columns by name; or one row; or ``to_dict()``'s dicts by row label."""
    if scalars := [name for name, values in X.items() if _is_one_value(values)]:
        if len(scalars) < len(X):
            raise ValueError(
                f"X gives one value for {scalars[0]!r}, but several for other columns. "
                "Give a list for each column, or one row's value for each."
            )
        X = {name: [v[()] if isinstance(v, np.ndarray) else v] for name, v in X.items()}
    if by_label := [values for values in X.values() if isinstance(values, Mapping)]:
        if len(by_label) < len(X):
            raise ValueError("X has some columns as dicts, and some not. Give lists.")
        labels = dict.fromkeys(label for values in by_label for label in values)
        X = {
            name: [values.get(label) for label in labels] for name, values in X.items()
        }
    columns = [read_column(values, name) for name, values in X.items()]
    lengths = {name: len(column) for name, column in zip(X, columns, strict=True)}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns of X must be equally long. Got {lengths}.")
    shape = (max(lengths.values(), default=0), len(columns))
    _check_shape(shape)
    return Input(shape, _string_names(list(X)), None, columns, whole_numbers(list(X)))


def _read_matrix(X: Any) -> Input:
    if isinstance(X, list | tuple):
        X = _from_rows(X)
    elif isinstance(X, np.ma.MaskedArray):
        X = unmasked(X) if np.ma.is_masked(X) else np.asarray(X)
    elif not sparse.issparse(X):
        X = np.asarray(X)
    _check_shape(X.shape)
    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: X has type {X.dtype}.")
    if sparse.issparse(X):
        X = _canonical(X)
    if X.dtype.kind in "biuf":
        return Input(X.shape, matrix=X.astype(float) if X.dtype.itemsize > 8 else X)
    names = default_names(X.shape[1])
    return Input(X.shape, columns=list(map(read_array, X.T, names)))


def _canonical(X: Any) -> Any:
    """Return a CSR array with each entry once and in order, and narrow indices."""
    X = X.tocsr()
    # The kernels take 32 bits, and would otherwise have them converted in every pass.
    kind = np.int32 if max(X.nnz, *X.shape) < 2**31 else np.int64
    indices = (index.astype(kind, copy=False) for index in (X.indices, X.indptr))
    # A new array is checked anew. The user's may have been edited since scipy last
    # found it canonical, and scipy would not look again.
    X = sparse.csr_array((X.data, *indices), X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _from_rows(rows: Sequence[Any]) -> Values:
    # As objects: numpy would turn the numbers that stand beside text into text.
    table = np.array(rows, dtype=object)
    if table.ndim == 1 and any(isinstance(r, list | tuple | np.ndarray) for r in rows):
        lengths = [str(n) for n in sorted({np.size(row) for row in rows})]
        raise ValueError(
            f"The rows of X must be equally long. Got lengths {listing(lengths, 8)}. "
            "If each is a text's tokens, pass [' '.join(tokens) for tokens in X]."
        )
    if set(map(type, table.flat)) == {float}:
        return table.astype(float)
    return table


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise not_a_table(f"{len(shape)}D input of shape {shape}")
    for size, what in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"Found X with 0 {what}(s) (shape={shape}) while a minimum of 1 is "
                "required."
            )


def _string_names(names: Sequence[Any]) -> list[str] | None:
    """Keep the names where any is a string; plain positions are no names."""
    if any(isinstance(name, str) for name in names):
        return [str(name) for name in names]
    return None


def whole_numbers(names: Sequence[Any]) -> list[int] | None:
    """Return the columns' labels, if they are all whole numbers."""
    return (
        [int(n) for n in names] if len(names) and all(map(is_integer, names)) else None
    )


def small_integer_width(n_features: int) -> int:
    """Return the bound below which whole numbers are looked up, not searched for."""
    return int(np.clip(2**13 // n_features, 4, 128))


def dense_rows(matrix: Values, rows: slice) -> Values:
    """Return (rows, features) numbers, in one of the two types that kernels take."""
    dtype = np.int64 if matrix.dtype.kind in "bi" else np.float64
    block = np.require(matrix[rows], dtype, ["ALIGNED"]).view()
    block.flags.writeable = False  # numba would compile apart for each setting
    return block


def sparse_rows(matrix: Any, rows: slice) -> tuple[Ints, Ints, Floats]:
    """Return the index pointer, columns and values of a slice of CSR rows."""
    indptr = matrix.indptr[rows.start : rows.stop + 1].astype(np.int64)
    span = slice(indptr[0], indptr[-1])
    # No copy, unless numba would have to compile apart for the array.
    columns = np.require(matrix.indices[span], np.int32, ["C", "A", "W"])
    return (
        indptr - indptr[0],
        columns,
        np.require(matrix.data[span], float, ["C", "A", "W"]),
    )


@formula
def columns_at_once(values: Values) -> int:
    """Return how many columns of a block a kernel should walk down together.

    In a column-major array each column is its own stream from memory, and the
    processor fetches ahead on only a few streams.
    """
    return 6 if values.strides[0] < values.strides[1] else values.shape[1]
