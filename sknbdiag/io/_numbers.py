"""Recognize numbers, however their digits are grouped and their decimals marked."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: int64 if every value is written as an integer, and otherwise float64.
Numbers: TypeAlias = NDArray[np.number[Any]]

_PLAIN = re.compile(r"[-+0-9.eE\n]*")
_LEADING_ZERO = re.compile(r"^0[0-9]+$", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_UNIT = re.compile(r" ?([$€£¥₹%]) ?")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    digits = rf"(?:[0-9]+|{thousands}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)", re.I)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def readings(values: Sequence[Any]) -> dict[str, Numbers]:
    """Return the values as numbers, for each decimal mark under which all are.

    The point comes first. Codes, which have leading zeros or too many digits for an
    integer, have no reading.
    """
    native = np.array([not isinstance(value, str) for value in values])
    stored = np.array(list(compress(values, native)) or np.empty(0, int))
    texts = [value for value in values if isinstance(value, str)]
    if stored.dtype.kind not in "if" or _LEADING_ZERO.search("\n".join(texts)):
        return {}
    order = np.argsort(np.argsort(native, kind="stable"))
    return {
        decimal: np.concatenate([numbers, stored])[order]
        for decimal in _GRAMMARS
        if (numbers := _read(texts, decimal)) is not None
    }


def _read(texts: list[str], decimal: str) -> Numbers | None:
    joined, grammar = "\n".join(texts), _GRAMMARS[decimal]
    plain = _PLAIN.fullmatch(joined) and (decimal == "." or "." not in joined)
    if plain and (numbers := _convert(texts)) is not None:
        return numbers
    if not all(grammar.fullmatch(_bare(text)) for text in texts):
        return None
    units = set(_UNIT.findall(joined))
    marks: dict[str, Any] = dict.fromkeys(".,' ") | {decimal: "."}
    table = str.maketrans(marks)
    numbers = _convert([_bare(text).translate(table) for text in texts])
    if numbers is None or len(units) > 1:
        return None
    if units == {"%"}:  # A bare 12 among percentages may be 12% or 1200%.
        return numbers / 100 if joined.count("%") == len(texts) else None
    return numbers


def _bare(text: str) -> str:
    """Remove the unit, and put an accountant's minus sign in front."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = _UNIT.sub("", text, count=1)
    if text.startswith("(") and text.endswith(")"):
        return f"-{text[1:-1]}"
    return f"-{text[:-1]}" if text.endswith("-") else text


def _convert(texts: list[str]) -> Numbers | None:
    for dtype in (np.int64, np.float64):
        try:
            return np.array(texts, dtype=object).astype(dtype)
        except OverflowError:
            if all(text.lstrip("+-").isdigit() for text in texts):
                return None
        except ValueError:
            continue
    return None
