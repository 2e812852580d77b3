"""One input column, reduced to numbers or to labels with an index.

`_input` builds these from whichever library holds the data, and the readers take them.
"""

import datetime as dt
import zlib
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Complex, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils._messages import advice
from .._utils._typing import Bools, Floats, Ints, Values

#: Whole numbers from here up are not all distinct as floats.
HUGE = 2**53
NUMBER_TYPES = (Real, Decimal, np.bool_)
_WIDE = (nw.Int128, nw.UInt128)
_TIME_KINDS = {"M": "date", "m": "duration"}


@dataclass(frozen=True)
class Column:
    """The values of a column.

    Attributes
    ----------
    kind : {"number", "date", "duration", "text", "label"}
        "label" is a column whose own type says that it is categorical. Dates and
        durations are held as microseconds.
    values : ndarray
        A number per row, NaN where missing; or, with ``index``, the distinct values.
    index : ndarray or None
        Each row's position in ``values``, -1 where missing.
    order : list or None
        The categories of an ordered categorical, lowest first.
    has_zone : bool
        Whether dates came with a time zone. They are then held in UTC.
    """

    kind: str
    values: Values
    index: Ints | None = None
    order: list[Any] | None = None
    has_zone: bool = False

    def __len__(self) -> int:
        return len(self.values if self.index is None else self.index)

    def as_numbers(self) -> Values:
        """Return a number for each row, equal where the values are; NaN if missing."""
        if self.index is None:
            return self.values
        values = self.values.tolist()
        are_plain = set(map(type, values)) <= {int, float}
        if not are_plain or max(map(abs, values), default=0) >= HUGE:
            values = [
                float(v)
                if isinstance(v, int | float) and abs(v) < HUGE
                else _checksum(v)
                for v in values
            ]
        return np.array([*values, np.nan], float)[self.index]

    def is_missing(self) -> Bools:
        """Mark the rows whose value is missing."""
        return self.values != self.values if self.index is None else self.index < 0

    def used_values(self) -> Values:
        """Return the distinct values that some row has."""
        if self.index is None:
            return np.unique(self.values)
        return self.values[np.unique(self.index[self.index >= 0])]

    def take(self, rows: Ints | slice) -> "Column":
        if self.index is None:
            return replace(self, values=self.values[rows])
        return replace(self, index=self.index[rows])


def _checksum(value: Any) -> float:
    """Return a number for a value that, unlike ``hash``, is the same in every run."""
    return float(zlib.crc32(repr(value).encode(errors="backslashreplace")))


def is_missing(value: Any) -> bool:
    """Tell None, NaN, NaT and ``pd.NA`` from every other value."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pd.NA refuses to be a bool
        return True


def objects(values: Sequence[Any]) -> Values:
    """Return a flat object array, even of tuples."""
    return np.fromiter(values, dtype=object, count=len(values))


def measured_from(origin: int, values: Values) -> Floats:
    """Subtract in Python's exact integers, and only then convert to floats."""
    return np.array([value - origin for value in values.tolist()], float)


def read_array(values: Values, name: str) -> Column:
    """Read a one-dimensional numpy array of any type."""
    kind = values.dtype.kind
    if values.ndim != 1:
        raise ValueError(
            f"Column {name!r} must have one value for each row. Got shape "
            f"{values.shape}."
        )
    if np.ma.is_masked(values):
        return read_array(unmasked(values), name)
    values = np.asarray(values)
    values = values.astype(object) if kind == "T" else in_native_order(values)
    if kind in "iuf":  # nothing is finer than a double, as in scikit-learn
        return Column("number", values.astype(float) if values.itemsize > 8 else values)
    if kind == "b":
        return Column("label", objects([False, True]), values.astype(np.int8))
    if kind in _TIME_KINDS:
        return Column(_TIME_KINDS[kind], _microseconds(values))
    if kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} is complex.")
    cells = values.tolist()
    try:
        positions = {value: i for i, value in enumerate(dict.fromkeys(cells))}
        if any(map(_is_ambiguous, positions)):
            return read_array(objects(list(map(_unambiguous, cells))), name)
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} cannot be read ({error}): each argument must be a "
            "string, a number, a date or missing. Join a text's tokens with spaces."
        ) from None
    index = np.fromiter(map(positions.__getitem__, cells), np.int32, len(cells))
    return _from_distinct(list(positions), index, name)


def in_native_order(values: Values) -> Values:
    """Return an array in this machine's byte order, which views of its bits assume."""
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _is_ambiguous(value: Any) -> bool:
    """Whether a time is in the hour that its zone repeats when summer time ends.

    Python takes the two moments that it may be for equal.
    """
    if not isinstance(value, dt.datetime) or value.tzinfo is None:
        return False
    return value.replace(fold=0).utcoffset() != value.replace(fold=1).utcoffset()


def _unambiguous(value: Any) -> Any:
    return value.astimezone(dt.UTC) if _is_ambiguous(value) else value


def unmasked(values: Any) -> Values:
    """Return a masked array as objects, with None for what is masked."""
    data = np.asarray(values)
    plain = objects(list(data.flat)).reshape(data.shape)
    return np.where(np.ma.getmaskarray(values), np.array(None), plain)


def read_column(values: Any, name: str) -> Column:
    """Read a series, an array or a list."""
    if type(values).__module__.startswith("pyarrow") and hasattr(values, "buffers"):
        import pyarrow as pa

        values = pa.chunked_array([values])  # narwhals takes only that kind
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return read_series(series, name)
    if isinstance(values, np.ndarray) or getattr(values, "ndim", 1) != 1:
        return read_array(np.asanyarray(values), name)
    if isinstance(values, Set | Iterator):
        raise TypeError(
            f"Column {name!r} is a {type(values).__name__}. Pass it as a list."
        )
    return read_array(objects(values), name)


def read_series(series: Any, name: str) -> Column:
    """Read a narwhals series."""
    dtype, native = series.dtype, series.to_native()
    stored = getattr(native, "dtype", None)
    if isinstance(stored, np.dtype) and not stored.isnative:
        # pandas holds the other byte order, but cannot read it.
        return read_array(native.to_numpy(), name)
    if dtype.is_float():
        return read_array(series.to_numpy(), name)
    # numpy has no type of 128 bits, so those are read as Python's own integers below.
    if dtype.is_integer() and dtype not in _WIDE and not series.null_count():
        return Column("number", series.to_numpy())
    if nw.dependencies.is_pyarrow_chunked_array(native) and hasattr(
        native.type, "ordered"
    ):
        return _read_dictionary(native, name)
    if dtype == nw.Object and not hasattr(native, "factorize"):
        raise TypeError(
            f"Column {name!r} has the type Object, whose values cannot be compared. "
            "Convert it to strings, numbers or dates."
        )
    try:
        if hasattr(native, "factorize"):  # pandas: one pass, and any mix of objects
            index, found = native.factorize()
            distinct = found.tolist()
            if dtype == nw.Object and any(map(_is_ambiguous, distinct)):
                return read_array(native.to_numpy(), name)
        else:
            if dtype in (nw.Categorical, nw.Enum):
                series = series.cast(nw.String)
            index, distinct = _factorize(series)
    except (TypeError, NotImplementedError):
        return read_array(objects(series.to_list()), name)
    column = _from_distinct(distinct, index, name)
    if dtype not in (nw.Categorical, nw.Enum):
        return column
    return _as_categorical(column, dtype.categories if dtype == nw.Enum else None)


def _read_dictionary(native: Any, name: str) -> Column:
    """Read pyarrow's categorical, whose values keep their own type."""
    whole = native.unify_dictionaries().combine_chunks()
    index, values = (
        whole.indices.cast("int64").fill_null(-1).to_numpy(),
        whole.dictionary,
    )
    try:
        distinct = list(map(_unambiguous, values.to_pylist()))
        positions = {value: i for i, value in enumerate(dict.fromkeys(distinct))}
    except TypeError:  # such as the intervals of pd.cut
        distinct = values.to_pandas().tolist()
        return read_array(objects([*distinct, None])[index], name)
    index = np.array([*map(positions.__getitem__, distinct), -1])[index]
    column = _from_distinct(list(positions), index, name)
    return _as_categorical(column, positions if native.type.ordered else None)


def _as_categorical(column: Column, ordered: Iterable[Any] | None) -> Column:
    """Make numbers labels, as the column's type says, and keep any declared order."""
    order = None if ordered is None else list(map(_plain, ordered))
    kind = "label" if column.kind == "number" else column.kind
    return replace(column, kind=kind, order=order)


def _factorize(series: Any) -> tuple[Ints, list[Any]]:
    """Return each row's position, or -1 for null, and the sorted distinct values."""
    if series.dtype.is_nested():
        raise TypeError("nested values have no order")
    if series.null_count() == len(series):
        return np.full(len(series), -1), []
    if series.dtype == nw.Boolean:
        return series.cast(nw.Int8).fill_null(-1).to_numpy(), [False, True]
    distinct = series.drop_nulls().unique().sort().to_list()
    ranks = series.rank("dense").cast(nw.Int64).fill_null(0)
    return ranks.to_numpy() - 1, distinct


def _from_distinct(distinct: list[Any], index: Ints, name: str) -> Column:
    """Drop the missing markers from ``distinct``, and find the kind of the rest."""
    present = np.append(np.ones(len(distinct), bool), False)
    if not set(map(type, distinct)) <= {int, str}:  # which cannot be missing
        present[:-1] = [not is_missing(value) for value in distinct]
    positions = np.where(present, np.cumsum(present) - 1, -1)
    index = positions.astype(np.min_scalar_type(-len(present)))[index]
    values = [value for value, kept in zip(distinct, present, strict=False) if kept]
    types = set(map(type, values))

    def all_are(*wanted: Any) -> bool:
        return bool(types) and all(issubclass(found, wanted) for found in types)

    if any(issubclass(t, Complex) and not issubclass(t, Real) for t in types):
        raise ValueError(f"Complex data not supported: column {name!r} is complex.")
    if all_are(dt.date, np.datetime64):
        zones = {getattr(value, "tzinfo", None) is not None for value in values}
        if len(zones) > 1:
            raise ValueError(
                f"Column {name!r} has times with a time zone and times with none, "
                "which cannot be compared. Give them all a zone."
            )
        return Column("date", _each_microseconds(values), index, has_zone=zones.pop())
    if all_are(dt.timedelta, np.timedelta64):
        return Column("duration", _each_microseconds(values), index)
    if all_are(dt.time):
        times = [dt.datetime.combine(dt.date.min, t, None) for t in values]
        spans = [time - dt.datetime.min for time in times]
        return Column("duration", _each_microseconds(spans), index)
    plain = objects(values if types <= {str, int} else list(map(_plain, values)))
    if all_are(bool, np.bool_):
        return Column("label", plain, index)
    return Column("number" if all_are(*NUMBER_TYPES) else "text", plain, index)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, Decimal):
        whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if whole else float(value)
    return value


def _microseconds(times: Values) -> Floats:
    """Return numpy dates or durations as floats, with NaN for NaT."""
    if np.datetime_data(times.dtype)[0] != "ns":
        times = times.astype(f"{times.dtype.kind}8[us]")
        numbers = times.view(np.int64).astype(float)
    else:
        whole, rest = np.divmod(times.view(np.int64), 1000)
        numbers = whole + rest / 1000
    return np.where(np.isnat(times), np.nan, numbers)


def _each_microseconds(values: list[Any]) -> Floats:
    def one(value: Any) -> float:
        if isinstance(value, np.generic):
            return float(_microseconds(np.array([value]))[0])
        if not isinstance(value, dt.timedelta):
            if not isinstance(value, dt.datetime):
                value = dt.datetime.combine(value, dt.time())
            value = value - dt.datetime(1970, 1, 1, tzinfo=value.tzinfo and dt.UTC)
        return float(value / dt.timedelta(microseconds=1))

    return np.array([one(value) for value in values])


def check_zones(first: bool, second: bool, name: str, *places: str) -> None:
    """Refuse a column whose times have a zone in only one of two ``places``."""
    if first != second:
        zoned, plain = places if first else places[::-1]
        raise ValueError(
            f"Column {name!r} has times with a time zone {zoned}, and with "
            f"none {plain}, so they may be hours apart. "
            + advice("Make them alike, as with pandas' dt.tz_localize.")
        )
