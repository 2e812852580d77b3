"""`read_table`: choose a reader for a file, and settle its target column."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._utils._messages import optional_import
from .._utils._parameters import GIB, warn_user, without_repeated_warnings
from .._utils._typing import Bools, Ints
from . import _source
from ._columns import find_column, folded, unique_names
from ._messages import one_line, quote
from ._options import Options
from ._spellings import spelling, warn_of_spellings

if TYPE_CHECKING:
    import pandas as pd

    from ._arff import Arff
    from ._raw_table import RawTable
    from ._types import Conventions

#: Gives an open file's cells, or its frame if the format has types of its own.
Parser = Callable[[Options], "RawTable | Arff"]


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
    """Read delimited text, JSON Lines, ARFF, KEEL, xlsx or Parquet into a data frame.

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
    frame = read_file(path, target, options).frame
    warn_of_spellings(frame, list(frame))
    return frame


class TrainingFile(NamedTuple):
    """`read_table`'s frame, the columns that KEEL omits, and what was guessed.

    ``rows`` is where each row stood among the file's, before the unlabelled were
    dropped.
    """

    frame: pd.DataFrame
    unused: list[str]
    conventions: Conventions
    has_header: bool
    rows: Ints


def open_file(path: str | os.PathLike[str], options: Options) -> Parser:
    """Read a file once. Only its cells show if it has a header, so they come later."""
    optional_import("pandas")
    optional_import("pyarrow")
    # These import both, so they wait until any absence has been explained.
    from . import _arff, _delimited, _excel, _json_lines

    data, sheet = _source.read_bytes(Path(os.path.expanduser(path)), options)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return lambda how: _arff.Arff(_read_parquet(data, how), None, [])
    if _source.is_workbook(data):
        return partial(_excel.read_sheet, data, sheet)
    if _arff.is_arff(text := _source.decode(data, options)):
        return lambda how: _arff.read_arff(text, how, Path(path).suffixes)
    if options.delimiter is None and _json_lines.is_json(text):
        return partial(_json_lines.read_records, text)
    return partial(_delimited.read_delimited, text)


def _parsed(
    parse: Parser, target: str | int | None, options: Options
) -> tuple[RawTable | Arff, bool]:
    """Return a file's content, and whether its first row was taken for a header."""
    from ._raw_table import RawTable

    with without_repeated_warnings() as messages:
        content = parse(options)
    if isinstance(content, RawTable) and (label := _label_in_header(content, target)):
        warn_user(
            f"The first row has the label {quote(label)}, as others do, so it was read "
            "as data, and the columns are x0, x1 and so on. If it is a header, give "
            "the target by that name."
        )
        return parse(replace(options, header=False)), False
    for message in messages:
        warn_user(message)
    return content, options.header


def read_file(
    path: str | os.PathLike[str], target: str | int | None, options: Options
) -> TrainingFile:
    """Read a file as `read_table` does, but do not warn of its spellings."""
    content, has_header = _parsed(open_file(path, options), target, options)
    from ._types import RawTable, typed_frame, unlabelled_rows

    rows = None
    if isinstance(content, RawTable):
        name = None if target is None else find_column(content.columns, target)
        # Notes, units and footers have no label, and must go before types are set.
        if name and (unlabelled := unlabelled_rows(content, name)).any():
            content = content.take(rows := _labelled(unlabelled, name))
        frame, conventions = typed_frame(content, options)
    else:
        frame, conventions = content.frame, {}
        name = content.output if target is None else find_column(frame, target)
        if target is not None and name and (unlabelled := frame[name].isna()).any():
            rows = _labelled(unlabelled, name)
            frame = frame.iloc[rows].reset_index(drop=True)
            # Missing labels made floats of whole numbers, and objects of booleans.
            if (labels := frame[name].convert_dtypes()).dtype.kind in "ib":
                frame[name] = labels.astype(labels.dtype.numpy_dtype)
    if name is not None:
        _warn_of_labels(frame[name], name)
    frame.attrs["target"] = name
    unused = [n for n in getattr(content, "unused", []) if n != name]
    rows = np.arange(len(frame)) if rows is None else rows
    return TrainingFile(frame, unused, conventions, has_header, rows)


def _label_in_header(content: RawTable, target: str | int | None) -> str | None:
    """Return the first row's label, if that row is data and no header."""
    if target is None:
        return None
    name = find_column(content.columns, target)
    is_named = isinstance(target, str) and folded(name) == folded(target)
    return None if is_named else content.label_in_header(name)


def _read_parquet(data: bytes, options: Options) -> pd.DataFrame:
    arrow, parquet = optional_import("pyarrow"), optional_import("pyarrow.parquet")
    try:
        # In nanoseconds, the default, old-style timestamps wrap outside 1677 to 2262.
        file = parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        options.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        frame = table.to_pandas(date_as_object=False)
    except (arrow.ArrowException, OSError, ValueError) as error:
        message = f"The Parquet file cannot be read: {one_line(error)}"
        raise ValueError(message) from error
    unnamed = all(name is None for name in frame.index.names)
    frame = frame.reset_index(drop=unnamed, allow_duplicates=True)
    frame.columns = unique_names([str(name) for name in frame.columns])
    return frame


def _labelled(unlabelled: Bools, target: str) -> Ints:
    if unlabelled.all():
        raise ValueError(f"The target column {quote(target)} has no values.")
    warn_user(
        f"Dropped {unlabelled.sum()} of {len(unlabelled)} rows, which have no label "
        f"in column {quote(target)}."
    )
    return np.flatnonzero(~unlabelled)


def _warn_of_labels(labels: pd.Series, target: str) -> None:
    """Point at classes that may be none: a word for missing, or a typing slip."""
    counts = {k: n for k, n in labels.value_counts().items() if type(k) is str and n}
    usual = {re.sub(r"\W", "", k).casefold(): k for k, n in counts.items() if n > 4}
    for label in [k for k in counts if k.lower() in ("na", "n/a", "null")]:
        warn_user(
            f"{quote(label)} in column {quote(target)} is kept as a class. If it means "
            "no label, leave those cells blank."
        )
    for label in [k for k, n in counts.items() if n <= 2][:20]:
        letters = re.sub(r"\W", "", label).casefold()
        # Classes are often numbered, and grade 11 is no slip for grade 1.
        peers = [k for k in usual if re.findall(r"\d", k) == re.findall(r"\d", letters)]
        for near in difflib.get_close_matches(letters, peers, 1, 0.75):
            if spelling(label) == spelling(usual[near]):
                continue  # as in any column, which has had its warning
            warn_user(
                f"The rare label {quote(label)} in column {quote(target)} is kept as a "
                f"class. If it means {quote(usual[near])}, write it so."
            )
