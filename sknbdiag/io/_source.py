"""From a path to bytes, through compression and archives, and from bytes to text."""

import bz2
import gzip
import io
import lzma
import math
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from .._utils._messages import optional_import
from .._utils._parameters import warn_user
from ._messages import listing, one_line, option, quote
from ._options import Options

#: Each compression, by how its files begin.
_COMPRESSIONS = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY&SY": bz2, b"\xfd7zXZ\x00": lzma}
#: zipfile raises RuntimeError for a password, and for a method that it lacks.
_FAULTS = EOFError, OSError, RuntimeError, lzma.LZMAError, BadZipFile, zlib.error
_TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".arff",
    ".dat",
    ".data",
    ".parquet",
    ".xlsx",
    ".jsonl",
}
#: An archive of this many files, of which none is a table, is a folder of documents.
_MANY_FILES = 10
_OF_DOCUMENTS = (
    "A folder of documents is not read: load it with sklearn.datasets.load_files, and "
    "pass its data and target, or save them as two columns."
)
#: Left to choose among all encodings, chardet takes Western text for cp1250.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252"),
]


def read_bytes(path: Path, options: Options) -> tuple[bytes, str | None]:
    """Return a file's unpacked content, and the sheet if the path names one."""
    file = next((part for part in (path, *path.parents) if os.path.exists(part)), path)
    if path.is_dir():
        raise IsADirectoryError(
            f"{str(path)!r} is a folder; name a file in it. {_OF_DOCUMENTS}"
        )
    missing = FileNotFoundError(f"There is no file {str(path)!r}.")
    if file.is_dir() or not file.exists():
        raise missing
    member = None if file == path else path.relative_to(file).as_posix()
    with file.open("rb") as stream:
        data = _decompress(_read_within(stream, options), options)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_workbook(data):
        return _decompress(_unzip(data, file, member, options), options), None
    if member is not None and not is_workbook(data):
        raise missing
    return data, member


def _read_within(stream: Any, options: Options, packed: float = math.inf) -> bytes:
    """Read piece by piece, and stop as soon as the limit is passed."""
    pieces, size = [], 0
    while piece := stream.read(2**26):
        options.check_bytes(size := size + len(piece), packed)
        pieces.append(piece)
    return b"".join(pieces)


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        message = f"The compressed file cannot be unpacked: {one_line(error)}."
        raise ValueError(message) from error


def open_archive(data: bytes) -> ZipFile:
    with _unpacking():
        return ZipFile(io.BytesIO(data))


def is_workbook(data: bytes) -> bool:
    """Tell an Excel workbook, which is a zip archive too, from other files."""
    is_zip = data.startswith(b"PK\x03\x04")
    return is_zip and "[Content_Types].xml" in open_archive(data).namelist()


def _decompress(data: bytes, options: Options) -> bytes:
    for signature, module in _COMPRESSIONS.items():
        if re.match(signature, data):
            with _unpacking(), module.open(io.BytesIO(data)) as stream:
                return _read_within(stream, options, len(data))
    return data


def _unzip(data: bytes, file: Path, member: str | None, options: Options) -> bytes:
    archive = open_archive(data)
    # A name is as a path would give it, whichever slashes the archiver wrote.
    files = {
        PurePosixPath(about.filename.replace("\\", "/").lstrip("/")).as_posix(): about
        for about in archive.infolist()
        if not about.filename.endswith(("/", "\\"))
    }
    names = sorted(files, key=lambda name: -files[name].file_size)
    names = [n for n in names if not PurePosixPath(n).name.startswith(".")] or names
    if "META-INF/manifest.xml" in names:
        raise ValueError("OpenDocument files are not read; save it as xlsx or CSV.")
    if not names:
        raise ValueError("The archive is empty.")
    if member is None:
        tables = [n for n in names if _TABLE_SUFFIXES & {*Path(n.lower()).suffixes}]
        if not tables and len(names) >= _MANY_FILES:
            raise ValueError(
                f"The archive has {len(names):,} files, and no table among them. "
                f"Choose one, as in {f'{file.name}/{names[0]}'!r}. {_OF_DOCUMENTS}"
            )
        member, *others = tables or names
        if others:
            warn_user(
                f"Read {quote(member)}, the largest table in {quote(file.name)}, which "
                f"also holds {listing(others)}. To choose, give a path such as "
                f"{f'{file.name}/{others[0]}'!r}."
            )
    elif member not in files:
        raise ValueError(f"The archive has no {quote(member)}, only {listing(names)}.")
    options.check_bytes(files[member].file_size, len(data))
    with _unpacking(), archive.open(files[member]) as stream:
        return _read_within(stream, options)


def decode(data: bytes, options: Options) -> str:
    r"""Return the text of a file, with every line ending as ``\n``."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(
            "This is an old or password-protected Office file; save it as xlsx or CSV."
        )
    remedy, encoding = option("encoding"), options.encoding
    given = encoding or (options.expected and options.expected.encoding)
    if encoding is None:
        found = optional_import("chardet").detect(
            data,
            include_encodings=_ENCODINGS,
            max_bytes=len(data) or 1,
            compat_names=False,
        )
        encoding = found["encoding"]  # None where control characters abound
        if encoding in (None, "cp1252"):
            encoding = given or encoding or "utf-8"
    no_text = ValueError(
        "The file has a NUL character, so it is not plain text, xlsx or Parquet. Save "
        f"it as one of these, or pass {remedy}."
    )
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"{quote(encoding)} is not a text encoding.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if b"\0" in data:
            raise no_text from None
        raise ValueError(
            f"Line {line} has the byte {data[error.start]:#x}, which is not valid in "
            f"{encoding}. Save the file as UTF-8, or pass {remedy}."
        ) from None
    if "\0" in text:
        raise no_text
    if not given and encoding == "cp1252" and (odd := re.search(r"[^\0-\x7f]", text)):
        near = text[max(odd.start() - 20, 0) : odd.start() + 20]
        word = re.findall(r"\w*[^\0-\x7f][^\s,;]*", near)[0]
        warn_user(
            "The file is not Unicode, and was read as cp1252 (Western European), which "
            f"gives {quote(word)}. If that is wrong, pass {remedy}."
        )
    # Joined files have marks in the middle, and DOS ends a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
