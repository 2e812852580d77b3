"""`read_table`: choose a reader for a file, and settle its target column."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from .._base._parameters import GIB, warn_user
from . import _source
from ._columns import find_column, unique_names
from ._messages import one_line, optional_import, quote
from ._options import Options

if TYPE_CHECKING:
    import pandas as pd

    from ._arff import Arff
    from ._raw_table import RawTable
    from ._types import Conventions


def read_table(
    path: str | os.PathLike[str],
    *,
    header: bool = True,
    target: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    max_size: float = GIB,
) -> pd.DataFrame:
    """Read delimited text, ARFF, KEEL, xlsx or Parquet into a data frame.

    The format is told from the content, which may be compressed. The parameters
    after ``target`` are needed only when a message asks for one.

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
    max_size : int, default=2**30
        The most bytes of the file once unpacked. The other limits grow with it: by
        default 65,536 columns, or 524,288 sparse ones, and 268 million cells.

    Returns
    -------
    pandas.DataFrame
        Every column, the target included. ``attrs["target"]`` is the target's name.
        With ``target=None`` it is the output that a KEEL file declares, or None.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large, or has no such target.
    OSError
        If the file cannot be opened.
    ImportError
        If the ``cli`` extra is not installed.

    See Also
    --------
    sknbdiag.DependencyDiagnostics : Takes the frame as it is.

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
    options = Options(header, delimiter, decimal, dayfirst, encoding, max_size)
    return read_file(path, target, options)[0]


def read_content(path: str | os.PathLike[str], options: Options) -> RawTable | Arff:
    """Return a file's cells, or its frame if the format has types of its own."""
    optional_import("pandas")
    optional_import("pyarrow")
    # These import both, so they wait until any absence has been explained.
    from . import _arff, _delimited, _excel

    data, sheet = _source.read_bytes(Path(path).expanduser(), options)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return _arff.Arff(_read_parquet(data, options), None, [])
    if _source.is_workbook(data):
        return _excel.read_sheet(data, sheet, options)
    if _arff.is_arff(text := _source.decode(data, options)):
        return _arff.read_arff(text, options, Path(path).suffixes)
    return _delimited.read_delimited(text, options)


def read_file(
    path: str | os.PathLike[str], target: str | int | None, options: Options
) -> tuple[pd.DataFrame, list[str], Conventions]:
    """Return `read_table`'s frame, the columns that KEEL omits, and the guesses."""
    content = read_content(path, options)
    from ._types import RawTable, typed_frame

    unused: list[str]
    if isinstance(content, RawTable):
        (frame, conventions), declared, unused = typed_frame(content, options), None, []
    else:
        (frame, declared, unused), conventions = content, {}
    if target is not None:
        declared = find_column(frame.columns, target)
        frame = _drop_unlabelled(frame, declared)
        for label in frame[declared].unique():
            if isinstance(label, str) and label.lower() in ("na", "n/a", "null"):
                warn_user(
                    f"{quote(label)} in column {quote(declared)} is kept as a class. "
                    "If it means no label, leave those cells blank."
                )
    frame.attrs["target"] = declared
    return frame, [name for name in unused if name != declared], conventions


def _read_parquet(data: bytes, options: Options) -> pd.DataFrame:
    arrow, parquet = optional_import("pyarrow"), optional_import("pyarrow.parquet")
    try:
        # In nanoseconds, the default, old-style timestamps wrap outside 1677 to 2262.
        file = parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        options.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        frame = table.to_pandas(date_as_object=False)
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise ValueError(
            f"The Parquet file cannot be read: {one_line(error)}"
        ) from error
    from ._types import warn_of_spellings

    columns = zip(table.column_names, table.columns, strict=True)
    warn_of_spellings({n: c for n, c in columns if str(c.type).endswith("string")})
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
    warn_user(
        f"Dropped {unlabelled.sum()} of {len(frame)} rows, which have no label in "
        f"column {quote(target)}."
    )
    frame = frame[~unlabelled]
    if frame.index.dtype.kind == "i":  # and not R's row names
        frame = frame.reset_index(drop=True)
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
