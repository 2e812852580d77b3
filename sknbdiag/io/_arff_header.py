"""ARFF's words, quotes and comments, and the declarations at the top of a file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ._java_dates import date_pattern
from ._messages import quote

# The readers write (?>(...)*), as Python before 3.11.5 matches (...)*+ wrongly.
_QUOTED = r"""'(?>(?:[^'\\]+|\\.)*)'|"(?>(?:[^"\\]+|\\.)*)\""""
# A quote opens only at the start of a value, so that O'Hara needs none.
_OPENED = rf"(?<![^\s,{{])(?:{_QUOTED})"
_PERCENT = re.compile(rf"{_OPENED}|(%)")
_CODE_WITH_PERCENTS = re.compile(rf"(?>(?:{_OPENED}|[^%]|(?<=[^\s,'\"}}])%)*)")
_FIELD = re.compile(rf"((?>(?:(?<![^\s,])(?:{_QUOTED})|[^,])*)),")
WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_NUMERIC = re.compile(r"(numeric|real|integer)\s*([\[(].*[\])])?", re.IGNORECASE)
#: Weka's escapes are C's, in octal too.
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class Line(NamedTuple):
    """A line without its comment, which for Weka begins at any ``%`` outside quotes.

    Other writers leave values such as 5% unquoted, so the line has one of its
    ``readings`` for each place where a comment could begin, the shortest first.
    """

    number: int
    readings: list[str]


class Attribute(NamedTuple):
    """A declared column.

    ``detail`` is a date's pattern, a number's range, or the ways to read a nominal's
    values: Weka parts them at spaces too, and KEEL does not.
    """

    name: str
    kind: str
    detail: Any = None


class Header(NamedTuple):
    """``inputs`` and ``outputs`` are the names that KEEL lists, or None."""

    attributes: list[Attribute]
    inputs: list[str] | None
    outputs: list[str] | None


def code_lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n"), start=1):
        readings = [line.strip()]
        if "%" in line:
            longest = _CODE_WITH_PERCENTS.findall(line)[0].strip()
            cuts = (found.start() for found in _PERCENT.finditer(longest) if found[1])
            readings = [*(longest[:cut] for cut in islice(cuts, 100)), longest]
        if readings[-1]:
            yield Line(number, readings)


def split(line: str) -> list[str]:
    """Split at the commas outside quotes."""
    return _FIELD.findall(line + ",") if "'" in line or '"' in line else line.split(",")


def unquote(token: str) -> str:
    token = token.strip()
    if not token.startswith(("'", '"')):
        return token
    if not re.fullmatch(_QUOTED, token):
        raise ValueError(f"{quote(token)} has a quote that does not end the value")
    return _ESCAPE.sub(
        lambda m: chr(int(m[1], 8)) if m[1] else _CONTROLS.get(m[2], m[2]), token[1:-1]
    )


def read_header(lines: Iterator[Line]) -> Header:
    attributes: list[Attribute] = []
    listed: dict[str, list[str]] = {}
    for number, readings in lines:
        keyword, code = "".join(readings[0].split()[:1]).lower(), readings[-1]
        arguments = [reading[len(keyword) :].strip() for reading in readings]
        try:
            if keyword == "@attribute":
                attributes.append(_first_attribute(arguments))
            elif (role := keyword[1:].removesuffix("s")) in ("input", "output"):
                known = {attribute.name for attribute in attributes}
                listed[role] = _listed(arguments[-1], role, known)
            elif keyword == "@data":
                if arguments[0] or not attributes:
                    raise ValueError("@data must stand alone, after the attributes")
                return Header(attributes, listed.get("input"), listed.get("output"))
            elif keyword != "@relation":
                raise ValueError(f"expected @attribute or @data, got {quote(code)}")
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}.") from None
    raise ValueError("The file has no @data line.")


def _listed(argument: str, role: str, known: set[str]) -> list[str]:
    names = [unquote(name) for name in split(argument) if name.strip()]
    if not known.issuperset(names):
        names = [unquote(name) for name in WORD.findall(argument)]
    for name in set(names) - known:
        if role == "output":
            raise ValueError(f"the output {quote(name)} is not an attribute")
        return sorted(known)  # a misspelt input must not cost a column
    return names


def _first_attribute(declarations: list[str]) -> Attribute:
    for declaration in declarations[:-1]:
        with suppress(ValueError):
            return _attribute(declaration)
    return _attribute(declarations[-1])


def _attribute(declaration: str) -> Attribute:
    match = _ATTRIBUTE.fullmatch(declaration)
    if match is None:
        raise ValueError("@attribute needs a name and a type")
    name, kind = unquote(match[1]), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        fields = [field for field in split(kind[1:-1]) if field.strip()]
        words = WORD.findall(kind[1:-1])
        ways = [words, fields] if len(fields) == 1 else [fields, words]
        readings = []
        for tokens in ways:
            try:
                readings.append(list(dict.fromkeys(map(unquote, tokens))))
            except ValueError:
                if tokens is ways[1] and not readings:
                    raise
        return Attribute(name, "nominal", readings)
    if numeric := _NUMERIC.fullmatch(kind):
        return Attribute(name, numeric[1].lower(), numeric[2])
    if kind.lower() == "string":
        return Attribute(name, "string")
    if date := re.fullmatch(r"(?i)date(\s.*)?", kind):
        java = unquote(date[1] or "")
        return Attribute(name, "date", date_pattern(java) if java else None)
    raise ValueError(
        f"attribute {quote(name)} has the type {quote(kind)}; expected numeric, real, "
        "integer, string, date or {values}"
    )
