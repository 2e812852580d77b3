"""From a path to bytes, through compression and archives, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from ._messages import listing, one_line, quote, warn

_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh[1-9]1AY&SY": bz2.decompress,
    b"\xfd7zXZ\x00": lzma.decompress,
}
# zipfile raises RuntimeError for a password and for a method that it lacks.
_DAMAGE = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)
_TABLE_SUFFIXES = {".csv", ".tsv", ".arff", ".dat", ".data", ".parquet", ".xlsx"}
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def read_bytes(path: Path) -> tuple[bytes, str | None]:
    """Return a file's unpacked content, and the sheet if the path names one."""
    file = next((part for part in (path, *path.parents) if part.exists()), path)
    if path.is_dir():
        raise IsADirectoryError(f"{str(path)!r} is a folder; name a file in it.")
    missing = FileNotFoundError(f"There is no file {str(path)!r}.")
    if file.is_dir() or not file.exists():
        raise missing
    member = None if file == path else path.relative_to(file).as_posix()
    data = _decompress(file.read_bytes())
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_workbook(data):
        return _decompress(_unzip(data, file, member)), None
    if member is not None and not is_workbook(data):
        raise missing
    return data, member


def is_workbook(data: bytes) -> bool:
    """Tell an Excel workbook, which is a zip archive too, from other files."""
    if not data.startswith(b"PK\x03\x04"):
        return False
    try:
        return "[Content_Types].xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()
    except _DAMAGE:
        return False


def _unpacking_error(error: Exception) -> ValueError:
    return ValueError(f"The compressed file cannot be unpacked: {one_line(error)}.")


def _decompress(data: bytes) -> bytes:
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, data):
            try:
                return decompress(data)
            except _DAMAGE as error:
                raise _unpacking_error(error) from error
    return data


def _unzip(data: bytes, file: Path, member: str | None) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except _DAMAGE as error:
        raise _unpacking_error(error) from error
    entries = sorted(archive.infolist(), key=lambda entry: -entry.file_size)
    names = [
        entry.filename
        for entry in entries
        if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
    ]
    if "META-INF/manifest.xml" in names:
        raise ValueError("OpenDocument files are not read; save it as xlsx or CSV.")
    if not names:
        raise ValueError("The archive is empty.")
    if member is None:
        tables = [
            name
            for name in names
            if _TABLE_SUFFIXES.intersection(PurePosixPath(name.lower()).suffixes)
        ]
        member, *others = tables or names
        if others:
            warn(
                f"Read {quote(member)}, the largest table in {quote(file.name)}, which "
                f"also holds {listing(others)}. To choose, give a path such as "
                f"{f'{file.name}/{others[0]}'!r}."
            )
    elif member not in names:
        raise ValueError(f"The archive has no {quote(member)}, only {listing(names)}.")
    try:
        return archive.read(member)
    except _DAMAGE as error:
        raise _unpacking_error(error) from error


def decode(data: bytes, encoding: str | None) -> str:
    r"""Return the text of a file, with every line ending as ``\n``."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(
            "This is an old or password-protected Office file; save it as xlsx or CSV."
        )
    encoding = encoding or _guess_encoding(data)
    if b"\0" in data and encoding in ("utf-8", "cp1252"):
        encoding = "latin-1"  # Never fails, which leaves the better message below.
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"{quote(encoding)} is not a text encoding.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"Line {line} has the byte {data[error.start]:#x}, which is not valid in "
            f"{encoding}. Save the file as UTF-8, or pass encoding=."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"Line {line} has a NUL character, so this is not plain text, xlsx or "
            "Parquet. Save it as one of these, or pass encoding=."
        )
    # Joined files have marks in the middle, and DOS ends a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _guess_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        # Mostly valid sequences mean damaged UTF-8, which is better reported.
        lenient = data.decode("utf-8", "replace")
        invalid = lenient.count("\ufffd")
        valid = len(lenient) - len(lenient.encode("ascii", "ignore")) - invalid
        return "utf-8" if valid > invalid else "cp1252"
    return "utf-8"
