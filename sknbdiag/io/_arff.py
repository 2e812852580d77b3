"""Read ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._typing import Strings
from ._columns import unique_names
from ._messages import listing, quote

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote opens only at the start of a value, so that O'Hara needs none.
_CODE = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%]|(?<=[^\s,'\"}}])%)*+")
_FIELD = re.compile(rf"((?:(?<![^\s,])(?:{_QUOTED})|[^,])*+),")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_NUMERIC = re.compile(r"(numeric|real|integer)\s*([\[(].*[\])])?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.I)
_MISSING = frozenset({"?", "<null>", ""})
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATE = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m",
    "dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M",
    "ss": "%S", "SSS": "%f", "a": "%p", "EEE": "%a", "Z": "%z", "XXX": "%z",
}  # fmt: skip

Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    """A declared column. ``detail`` is a nominal's values or a date's format."""

    name: str
    kind: str
    detail: Any = None


def is_arff(text: str) -> bool:
    """Tell whether a line near the start is an ARFF declaration."""
    return bool(re.search(r"(?im)^[ \t]*@(relation|attribute)[ \t]", text[:200_000]))


def read_arff(text: str) -> tuple[pd.DataFrame, str | None]:
    """Return the table and the output column, if the file declares just one."""
    lines = _code_lines(text)
    attributes, outputs = _read_header(lines)
    numbers, cells = _read_rows(lines, attributes)
    names = unique_names([attribute.name for attribute in attributes])
    frame = pd.DataFrame(
        {
            name: _convert(attribute, cells[:, j], numbers)
            for j, (name, attribute) in enumerate(zip(names, attributes, strict=True))
        }
    )
    return frame, outputs[0] if len(outputs) == 1 else None


def _code_lines(text: str) -> Lines:
    for number, line in enumerate(text.split("\n"), start=1):
        if "%" in line:
            line = _CODE.findall(line)[0]
        if line := line.strip():
            yield number, line


def _split(line: str) -> list[str]:
    """Split at the commas outside quotes."""
    return _FIELD.findall(line + ",") if "'" in line or '"' in line else line.split(",")


def _unquote(token: str) -> str:
    token = token.strip()
    if not token.startswith(("'", '"')):
        return token
    if not re.fullmatch(_QUOTED, token):
        raise ValueError(f"{quote(token)} has a quote that does not end the value")
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), token[1:-1])


def _read_header(lines: Lines) -> tuple[list[Attribute], list[str]]:
    attributes: list[Attribute] = []
    outputs: list[str] = []
    for number, line in lines:
        keyword, *rest = line.split(maxsplit=1)
        keyword, argument = keyword.lower(), "".join(rest)
        try:
            if keyword == "@attribute":
                attributes.append(_attribute(argument))
            elif keyword in ("@output", "@outputs"):
                outputs = [_unquote(name) for name in _split(argument) if name]
                for name in set(outputs) - {a.name for a in attributes}:
                    raise ValueError(f"the output {quote(name)} is not an attribute")
            elif keyword == "@data":
                if argument or not attributes:
                    raise ValueError("@data must stand alone, after the attributes")
                return attributes, outputs
            elif keyword not in ("@relation", "@input", "@inputs"):
                raise ValueError(f"expected @attribute or @data, got {quote(line)}")
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}.") from None
    raise ValueError("The file has no @data line.")


def _attribute(declaration: str) -> Attribute:
    match = _ATTRIBUTE.fullmatch(declaration)
    if match is None:
        raise ValueError("@attribute needs a name and a type")
    name, kind = _unquote(match[1]), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        values = [_unquote(value) for value in _split(kind[1:-1]) if value.strip()]
        return Attribute(name, "nominal", pd.Index(list(dict.fromkeys(values))))
    if numeric := _NUMERIC.fullmatch(kind):
        return Attribute(name, numeric[1].lower())
    if kind.lower() == "string":
        return Attribute(name, "string")
    if date := re.fullmatch(r"(?i)date(\s.*)?", kind):
        return Attribute(name, "date", _date_format(_unquote(date[1] or "")))
    raise ValueError(
        f"attribute {quote(name)} has the type {quote(kind)}; expected numeric, real, "
        "integer, string, date or {values}"
    )


def _date_format(pattern: str) -> str:
    """Translate a Java date pattern for `strptime`."""

    def directive(match: re.Match[str]) -> str:
        if match[0].startswith("'"):
            return match[0][1:-1]
        if match[0] not in _JAVA_DATE:
            raise ValueError(f"{quote(match[0])} is not supported in a date format")
        return _JAVA_DATE[match[0]]

    pattern = pattern.replace("%", "%%")
    return re.sub(r"'[^']*'|([A-Za-z])\1*", directive, pattern)


def _read_rows(lines: Lines, attributes: list[Attribute]) -> tuple[list[int], Strings]:
    """Return each row's line number, and the raw cells.

    The cells are (rows, attributes) strings, with None where a sparse row omits one.
    """
    numbers, rows = [], []
    for number, line in lines:
        try:
            if line.endswith("}") and re.search(r"[,\s}]\s*\{[\d.\s]+\}$", line):
                raise ValueError("row weights in braces are not supported")
            parse = _sparse_row if line.startswith("{") else _dense_row
            rows.append(parse(line, len(attributes)))
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}.") from None
        numbers.append(number)
    if not rows:
        raise ValueError("The file has no rows of data.")
    return numbers, np.array(rows, dtype=object)


def _dense_row(line: str, width: int) -> Sequence[str | None]:
    cells = _split(line)
    if len(cells) == 1 and width > 1:
        cells = _WORD.findall(line)
    if len(cells) == width + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise ValueError(
            f"{len(cells)} values where {width} are declared, in {quote(line)}"
        )
    return cells


def _sparse_row(line: str, width: int) -> Sequence[str | None]:
    if not line.endswith("}"):
        raise ValueError("a sparse row must end with '}'")
    cells: list[str | None] = [None] * width
    for entry in filter(str.strip, _split(line[1:-1])):
        index, *value = entry.split(maxsplit=1)
        if not (value and index.isdecimal() and int(index) < width):
            raise ValueError(
                f"expected an index below {width} and a value, got {quote(entry)}"
            )
        if cells[int(index)] is not None:
            raise ValueError(f"index {index} is given twice")
        cells[int(index)] = value[0]
    return cells


def _convert(attribute: Attribute, cells: Strings, numbers: list[int]) -> Any:
    """Parse the distinct values of (rows,) raw cells, and return one for each row."""
    codes, tokens = pd.factorize(cells)
    values = []
    for code, token in enumerate(tokens):
        try:
            values.append(_value(attribute, token.strip()))
        except ValueError as error:
            raise ValueError(
                f"Line {numbers[np.argmax(codes == code)]}, attribute "
                f"{quote(attribute.name)}: {error}."
            ) from None
    # An omitted cell has code -1, so its value goes last.
    if attribute.kind == "nominal":
        levels = [-1 if value is None else value for value in values]
        omitted = 0 if len(attribute.detail) else -1
        return pd.Categorical.from_codes(
            np.array([*levels, omitted])[codes], attribute.detail
        )
    if attribute.kind == "string":
        return pd.Series([*values, None]).take(codes).reset_index(drop=True)
    if attribute.kind == "date":
        return np.array([*values, None], dtype="datetime64[us]")[codes]
    floats = np.array([*values, 0], dtype=float)
    whole = np.all((floats == np.round(floats)) & (np.abs(floats) <= 2**53))
    return (
        floats.astype(np.int64) if attribute.kind == "integer" and whole else floats
    )[codes]


def _value(attribute: Attribute, token: str) -> Any:
    """Return one value, a nominal's as its position, or None if it is missing."""
    if token in _MISSING:
        return None
    value = _unquote(token)
    if attribute.kind == "string":
        return value
    if attribute.kind == "nominal":
        if value in attribute.detail:
            return attribute.detail.get_loc(value)
        raise ValueError(
            f"{quote(value)} is not among the declared values, "
            f"{listing(list(attribute.detail))}"
        )
    if attribute.kind == "date":
        return _date(value, attribute.detail)
    if not _NUMBER.fullmatch(value):
        raise ValueError(f"{quote(value)} is not a number")
    return float(value)


def _date(value: str, style: str) -> datetime:
    """Return a date, in UTC if it has a time zone."""
    try:
        date = (
            datetime.strptime(value, style) if style else datetime.fromisoformat(value)
        )
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, OverflowError, re.error):
        raise ValueError(
            f"{quote(value)} is not a date in the declared format"
        ) from None
