"""Dates in the patterns of Java's SimpleDateFormat, which ARFF declares."""

import re
from datetime import datetime, timedelta

from ._dates import MONTHS
from ._messages import quote

#: Hours east of Greenwich. Like Java, this takes CST and PST to be American.
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2,
    "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4,
    "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_MONTH = "|".join(f"{name}|{name[:3]}" for name in MONTHS)
_OFFSET = r"(?:gmt)?([-+])(\d\d?):?(\d\d)?"
_NUMBER = re.compile(r"[ydDHhkKmsS]+|MM?")
#: The first and last hour of each clock. Weka refuses any other, such as 15 for hh.
_CLOCKS = {"H": (0, 23), "k": (1, 24), "K": (0, 11), "h": (1, 12)}


def date_pattern(java: str) -> re.Pattern[str]:
    """Return a pattern with a group for each field, named by its letter."""
    tokens = [m[0] for m in re.finditer(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", java)]
    parts, seen = [], set()
    for token, following in zip(tokens, [*tokens[1:], " "], strict=True):
        letter = "z" if token[0] in "ZX" else token[0]
        if not (letter.isascii() and letter.isalpha()):
            parts.append(re.escape(token.strip("'").replace("''", "'") or "'"))
            continue
        if letter not in "MaEz" and not _NUMBER.fullmatch(token):
            raise ValueError(f"{quote(token)} is not supported in a date format")
        # A number has a fixed width only where another follows it directly.
        body = rf"\d{{{len(token)}}}" if _NUMBER.fullmatch(following) else r"\d{1,9}"
        if letter in "aE" or token.startswith("MMM"):
            body = {"a": "[ap]m", "E": "[a-z]+"}.get(letter, _MONTH)
        elif letter == "z":
            body = "|".join([_OFFSET, *_ZONES])
        name = "yy" if token in ("y", "yy") else letter
        parts.append(f"(?:{body})" if name in seen else f"(?P<{name}>{body})")
        seen.add(name)
    return re.compile("".join(parts), re.IGNORECASE | re.ASCII)


def read_date(value: str, pattern: re.Pattern[str] | None) -> tuple[datetime, bool]:
    """Return a date, in UTC if it has a zone, and whether its year had two digits."""
    cause = ""
    try:
        if pattern is None:
            date = datetime.fromisoformat(value)
            return (date - (date.utcoffset() or timedelta())).replace(
                tzinfo=None
            ), False
        if match := pattern.fullmatch(value):
            return _from_fields({k: v.lower() for k, v in match.groupdict().items()})
    except (ValueError, OverflowError) as error:
        cause = f": {error}"
    raise ValueError(f"{quote(value)} is not a date in the declared format{cause}")


def _from_fields(fields: dict[str, str]) -> tuple[datetime, bool]:
    def number(letter: str, default: int = 0) -> int:
        return int(fields.get(letter, default))

    year, is_short = number("y", number("yy", 1970)), len(fields.get("yy", "")) == 2
    month, starts = fields.get("M", "1"), [name[:3] for name in MONTHS]
    hour, is_late = 0, fields.get("a") == "pm"
    for letter in sorted(_CLOCKS.keys() & fields):
        low, high = _CLOCKS[letter]
        if not low <= number(letter) <= high:
            raise ValueError(f"{letter * 2} counts hours from {low} to {high}")
        hour = number(letter) % 24 if high > 12 else number(letter) % 12 + 12 * is_late
    if "a" in fields and (hour >= 12) != is_late:
        raise ValueError("its hour is in the other half of the day")
    # S counts milliseconds, so Java reads ".5" as 5 of them. Past three digits it
    # fails, and those are a fraction.
    micro = int(fields.get("S", "").zfill(3)[:6].ljust(6, "0"))
    date = datetime(
        1969 + (year - 69) % 100 if is_short else year,
        int(month) if month.isdigit() else starts.index(month[:3]) + 1,
        *(number("d", 1), hour, number("m"), number("s"), micro),
    )
    if "D" in fields:
        day = date.replace(month=1, day=1) + timedelta(days=number("D") - 1)
        if day.year != date.year:
            raise ValueError("the year has no such day")
        date = day
    east = timedelta(hours=_ZONES.get(zone := fields.get("z", "z"), 0))
    if offset := re.fullmatch(_OFFSET, zone):
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        east = -east if offset[1] == "-" else east
    return date - east, is_short
