"""Recognize numbers, however their digits are grouped and their decimals marked."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._typing import Array

_INFINITY = r"(?i:inf(?:inity)?)"
_GRAMMARS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{2,3}})*"
        rf"[{group} '][0-9]{{3}})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
        rf"(?:[eE][-+]?[0-9]+)?|{_INFINITY})"
    )
    for decimal, group in (".,", ",.")
}
_PLAIN = re.compile(r"[-+0-9.eE\n]*")
_LEADING_ZERO = re.compile(r"^0[0-9]+$", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009’", "--   '")
_UNIT = re.compile(r" ?([$€£¥₹%]) ?")


def readings(values: Sequence[Any]) -> dict[str, Array]:
    """Return the values as numbers, for each decimal mark under which all are.

    Codes, which have leading zeros or too many digits for an integer, have none.
    """
    texts = [value for value in values if isinstance(value, str)]
    if len(texts) < len(values):
        native = np.array([not isinstance(value, str) for value in values])
        stored = np.array([value for value in values if not isinstance(value, str)])
        order = np.argsort(np.argsort(native, kind="stable"))
        return {
            decimal: np.concatenate([numbers, stored])[order]
            for decimal, numbers in readings(texts).items()
            if stored.dtype != object
        }
    joined = "\n".join(texts)
    if _LEADING_ZERO.search(joined):
        return {}
    result, percent = {}, False
    if _PLAIN.fullmatch(joined):
        result["."] = _convert(texts)
        if "." not in joined:
            result[","] = result["."]
    elif len(units := set(_UNIT.findall(joined))) <= 1:
        percent = units == {"%"}
        if not any(
            _grammar.fullmatch(_bare(texts[0])) for _grammar in _GRAMMARS.values()
        ):
            return {}
        texts = [_bare(text) for text in texts]
    for decimal, grammar in _GRAMMARS.items():
        if decimal not in result and all(map(grammar.fullmatch, texts)):
            marks: dict[str, Any] = dict.fromkeys(".,' ") | {decimal: "."}
            table = str.maketrans(marks)
            result[decimal] = _convert([text.translate(table) for text in texts])
    return {
        decimal: numbers / 100 if percent else numbers
        for decimal, numbers in result.items()
        if numbers is not None
    }


def _bare(text: str) -> str:
    """Remove the unit, and turn an accountant's brackets into a minus sign."""
    text = _UNIT.sub("", text.translate(_TYPOGRAPHY), count=1)
    return f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text


def _convert(texts: list[str]) -> Array | None:
    for dtype in (np.int64, np.float64):
        try:
            return np.array(texts, dtype=object).astype(dtype)
        except OverflowError:
            if all(text.lstrip("+-").isdigit() for text in texts):
                return None
        except ValueError:
            continue
    return None
