"""`read_table`: choose a reader for a file, and settle its target column."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .._parameters import NONE, Rule, check_parameter, either, options
from . import _delimited, _excel, _raw_table, _source
from ._columns import find_column, unique_names
from ._messages import one_line, optional_import, quote, warn

if TYPE_CHECKING:
    import pandas as pd

# pandas's header=0 means the opposite of False, so it must not pass for it.
_BOOLEAN = Rule(lambda v: isinstance(v, bool), "True or False")
_DELIMITER = Rule(
    lambda v: isinstance(v, str) and len(v) == 1 and v not in '"\r\n',
    "one character other than a quote or a line break",
)


def read_table(
    path: str | os.PathLike[str],
    *,
    header: bool = True,
    target: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, ARFF, KEEL, xlsx or Parquet into a data frame.

    The format is told from the content, which may be compressed. The last four
    parameters are worked out from the file, and are needed only when a message asks
    for one.

    Parameters
    ----------
    path : str or path-like
        The file. ``"bank.zip/bank.csv"`` names a member of an archive, and
        ``"book.xlsx/Sheet2"`` a sheet. Without that, the largest table is read.
    header : bool, default=True
        Whether delimited text or a sheet has a row of column names. If not, they are
        ``"x0"``, ``"x1"`` and so on. The other formats always name their columns.
    target : str or int, default=None
        The column of labels: its name or, if no column has that name, ``"first"``,
        ``"last"`` or a 0-based position. Rows with no label are dropped and counted
        in a warning.
    delimiter : str, default=None
        The character between values. ``" "`` is any run of spaces and tabs.
    decimal : {".", ","}, default=None
        The decimal mark, for columns such as ``1,234`` that allow both.
    dayfirst : bool, default=None
        Whether the day comes first, for columns such as ``01/02/2024``.
    encoding : str, default=None
        The text encoding, if it is not UTF-8, UTF-16, UTF-32 or Windows-1252.

    Returns
    -------
    pandas.DataFrame
        Every column, the target included. ``attrs["target"]`` is the target's name.
        With ``target=None`` it is the output that a KEEL file declares, or None.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous, or has no such target.
    OSError
        If the file cannot be opened.
    ImportError
        If the ``cli`` extra is not installed.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sknbdiag.io import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "loans.csv")
    ...     _ = file.write_text("rate;repaid\\n3,5;yes\\n?;no\\n")
    ...     frame = read_table(file, target="last")
    >>> frame
       rate repaid
    0   3.5    yes
    1   NaN     no
    >>> frame.attrs["target"]
    'repaid'
    """
    return read_file(path, header, target, delimiter, decimal, dayfirst, encoding)


def read_file(
    path: str | os.PathLike[str],
    header: bool = True,
    target: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    is_text: Callable[[str], bool] = lambda name: False,
) -> pd.DataFrame:
    """Do as `read_table`, but leave as text the columns whose names ``is_text``."""
    check_parameter("read_table", "header", header, _BOOLEAN)
    check_parameter("read_table", "dayfirst", dayfirst, either(NONE, _BOOLEAN))
    check_parameter("read_table", "decimal", decimal, either(NONE, options(".", ",")))
    check_parameter("read_table", "delimiter", delimiter, either(NONE, _DELIMITER))
    optional_import("pandas")
    # These import pandas, so they wait until its absence has been explained.
    from . import _arff, _types

    data, sheet = _source.read_bytes(Path(path).expanduser())
    declared = None
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        frame = _read_parquet(data)
    elif _source.is_workbook(data):
        raw = _raw_table.find_table(_excel.sheet_rows(data, sheet), header)
        frame = _types.typed_frame(raw, None, decimal, dayfirst, is_text)
    elif _arff.is_arff(text := _source.decode(data, encoding)):
        frame, declared = _arff.read_arff(text)
    else:
        rows, delimiter = _delimited.split_rows(text, delimiter)
        raw = _raw_table.find_table(rows, header)
        frame = _types.typed_frame(raw, delimiter, decimal, dayfirst, is_text)
    if target is not None:
        declared = find_column(frame.columns, target)
        frame = _drop_unlabelled(frame, declared)
        for label in frame[declared].unique():
            if isinstance(label, str) and label.lower() in ("na", "n/a", "null"):
                warn(
                    f"{quote(label)} in column {quote(declared)} is kept as a class. "
                    "If it means no label, leave those cells blank."
                )
    frame.attrs["target"] = declared
    return frame


def _read_parquet(data: bytes) -> pd.DataFrame:
    arrow, parquet = optional_import("pyarrow"), optional_import("pyarrow.parquet")
    try:
        frame = (
            parquet.ParquetFile(io.BytesIO(data)).read().to_pandas(date_as_object=False)
        )
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise ValueError(
            f"The Parquet file cannot be read: {one_line(error)}"
        ) from error
    unnamed = all(name is None for name in frame.index.names)
    frame = frame.reset_index(drop=unnamed, allow_duplicates=True)
    frame.columns = unique_names([str(name) for name in frame.columns])
    return frame


def _drop_unlabelled(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    unlabelled = frame[target].isna()
    if unlabelled.all():
        raise ValueError(f"The target column {quote(target)} has no values.")
    if not unlabelled.any():
        return frame
    warn(
        f"Dropped {unlabelled.sum()} of {len(frame)} rows, which have no label in "
        f"column {quote(target)}."
    )
    frame = frame[~unlabelled].reset_index(drop=True)
    labels = frame[target]
    # Gaps made floats of whole numbers, and a nullable column of booleans.
    if labels.dtype == "boolean":
        frame[target] = labels.astype(bool)
    elif (
        labels.dtype.kind == "f"
        and (labels.abs().le(2**53) & labels.mod(1).eq(0)).all()
    ):
        frame[target] = labels.astype("int64")
    return frame
