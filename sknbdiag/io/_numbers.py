"""Recognize a column of numbers, in each of the ways that locales write them.

A *reading* is the values as parsed under one decimal mark: int64 if every one is
written as an integer, and otherwise float64.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils._typing import Bools, Values
from ._raw_table import Texts

UNITS = "$€£¥₹%"
#: Other dashes, apostrophes and spaces, and the full-width forms of East Asian text.
_TYPOGRAPHY = str.maketrans("−–’\u202f\u2009￥￡", "--'  ¥£") | {
    0xFEE0 + code: code for code in range(0x21, 0x7F)
}
#: The values on which a reading is tried before it is tried on all.
SAMPLE = 64
_WORD, _NOT_A_GROUP = re.compile(b"[A-Za-z]"), re.compile(r"\.(?!\d{3}(?!\d))")


def _grammar(decimal: str, group: str) -> str:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    digits = rf"(?:[0-9]+|{thousands}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"(?i)^[-+]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)$"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def matching(texts: Texts, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(texts, pattern))


def joined(texts: Texts) -> bytes:
    """Return all of the texts' bytes, among which a character is found at once."""
    _, starts, content = texts.buffers()
    starts = np.frombuffer(starts, np.int64, len(texts) + 1, 8 * texts.offset)
    return bytes(memoryview(content or b"")[starts[0] : starts[-1]])


def number_readings(texts: Texts, native: list[str]) -> dict[str, Values]:
    """Return the texts as numbers, for each decimal mark under which all are.

    The point comes first. Codes, which have leading zeros or too many digits for an
    integer, have no reading. ``native`` is those that a spreadsheet holds as numbers.
    """
    if native:
        stored = np.asarray(pc.is_in(texts, pa.array(native, texts.type)))
        if (own := _plain_numbers(texts.filter(stored))) is None:
            return {}
        back = np.argsort(np.argsort(stored, kind="stable"))
        written = number_readings(texts.filter(~stored), [])
        return {mark: np.concatenate([n, own])[back] for mark, n in written.items()}
    content = joined(texts)
    is_costly = len(texts) > 1000 or _WORD.match(content)
    if is_costly and not are_numbers(texts[:SAMPLE]).all():
        return {}
    # pyarrow takes 0x10 and nan(1) for numbers too.
    is_plain = not any(sign in content for sign in b"xX(,")
    if is_plain and (numbers := _plain_numbers(texts)) is not None:
        if b"." not in content:
            return dict.fromkeys(_GRAMMARS, numbers)
        # A point may group thousands, but only if three digits follow every one.
        could_group = not _NOT_A_GROUP.search(texts[0].as_py())
        grouped = _written_numbers(texts, ",") if could_group else None
        return {".": numbers} | ({} if grouped is None else {",": grouped})
    units = units_of(texts)
    # A bare 12 among percentages may be 12% or 1200%, but 0 is 0 in any unit.
    if len(units) > 1 or (units == "%" and not matching(texts, "%|^[-0.,]+$").all()):
        return {}
    bare = _bare(texts)
    return {
        mark: numbers / 100 if "%" in units else numbers
        for mark in _GRAMMARS
        if (numbers := _written_numbers(bare, mark)) is not None
    }


def likely_readings(texts: Texts, readings: dict[str, Values]) -> dict[str, Values]:
    """Keep only the reading as thousands, if values such as 2.155 show that it is so.

    Whoever writes 950 with no decimals does not write 12.400 with three. Nor has money
    three, but for prices such as fuel's, which are all under 10.
    """
    if len(readings) < 2 or not (marked := readings["."] != readings[","]).any():
        return readings
    decimal = "." if "," in texts[int(marked.argmax())].as_py() else ","
    sizes, unit = np.abs(readings[decimal]), units_of(texts).strip("%")
    bare, large = np.unique(sizes[~marked]), sizes[marked]
    are_amounts = unit and len(bare) and (bare[-1] >= 10 or large.max() >= 10_000)
    are_counts = (bare >= 100).sum() > 1 and bare[-1] < 1000 and not all(large % 10)
    if are_amounts or are_counts or (decimal == "." and unit not in ("", "€")):
        return {decimal: readings[decimal]}
    return readings


def units_of(texts: Texts) -> str:
    content = joined(texts)
    return "".join(unit for unit in UNITS if unit.encode() in content)


def are_numbers(texts: Texts) -> Bools:
    """Return which texts are a number under either decimal mark."""
    return matching(_bare(texts), "|".join(_GRAMMARS.values()))


def _bare(texts: Texts) -> Texts:
    """Remove a unit from either end, and put an accountant's minus sign in front."""
    if not (content := joined(texts)).isascii():
        plain = [text.translate(_TYPOGRAPHY) for text in texts.to_pylist()]
        texts = pa.array(plain, texts.type)
        content = joined(texts)
    for signs, pattern, replacement in [
        (UNITS, rf"^([-+(]?) ?[{UNITS}] ?| ?[{UNITS}] ?([-)]?)$", r"\1\2"),
        ("(", r"^\((.*)\)$", r"-\1"),
        ("-", r"^(.*)-$", r"-\1"),
    ]:
        if any(sign.encode() in content for sign in signs):
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _written_numbers(texts: Texts, decimal: str) -> Values | None:
    fits = (matching(t, _GRAMMARS[decimal]).all() for t in (texts[:SAMPLE], texts))
    if not all(fits) or _has_leading_zeros(texts):
        return None
    content = joined(texts)
    for mark in ".,' ":
        if mark != decimal and mark.encode() in content:
            texts = pc.replace_substring(texts, mark, "")
    return _plain_numbers(pc.replace_substring(texts, decimal, "."))


def _has_leading_zeros(texts: Texts) -> bool:
    zeros = texts.filter(
        pc.and_(pc.starts_with(texts, "0"), pc.ascii_is_decimal(texts))
    )
    return len(joined(zeros)) > len(zeros)


def _plain_numbers(texts: Texts) -> Values | None:
    """Return numbers written as Python would, or None if one is none, or is a code."""
    content = joined(texts)
    is_whole = b"." not in content and not content.translate(None, b"0123456789+-")
    if _has_leading_zeros(texts):
        return None
    if is_whole and b"+" in content:
        texts = pc.replace_substring_regex(texts, r"^\+(\d)", r"\1")
    try:
        return np.asarray(pc.cast(texts, pa.int64() if is_whole else pa.float64()))
    except pa.ArrowInvalid:
        return None


def like_part_numbers(texts: Texts, numbers: Values) -> tuple[Bools, bool]:
    """Return the numbers that look like codes, as 12E3 does, and whether they must be.

    They must if one is past a float's range, or if two would be the same number.
    """
    none = np.zeros(len(texts), bool), False
    if numbers.dtype.kind != "f" or b"." in joined(texts[:SAMPLE]):
        return none
    bare = matching(texts, r"^\d+[eE]\d+$")
    if not bare.any():
        return none
    spellings = len(pc.unique(pc.ascii_lower(texts.filter(bare))))
    lost = np.isinf(numbers[bare]).any() or spellings > len(np.unique(numbers[bare]))
    unusual = matching(texts, r"^(\d\d+|0)[eE]\d+$")
    return bare if lost else unusual, bool(lost)
