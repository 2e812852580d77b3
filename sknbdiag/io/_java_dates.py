"""Dates in the patterns of Java's SimpleDateFormat, which ARFF declares."""

import re
from datetime import UTC, datetime, timedelta

from ._dates import MONTHS
from ._messages import quote

#: Hours east of Greenwich. Like Java, this takes CST and PST to be American.
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2,
    "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4,
    "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_OFFSET = r"(?:gmt)?([-+])(\d\d?):?(\d\d)?"
_NUMERIC = "yMdHhkKmsS"


def date_pattern(java: str) -> re.Pattern[str]:
    """Return a pattern with a group for each field, named by its letter."""
    tokens = [m[0] for m in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", java)]
    parts, seen = [], set()
    for token, following in zip(tokens, [*tokens[1:], " "], strict=True):
        letter = "z" if token[0] in "ZX" else token[0]
        if not (letter.isascii() and letter.isalpha()):
            parts.append(re.escape(token.strip("'") or "'"))
            continue
        if letter not in f"{_NUMERIC}aEz":
            raise ValueError(f"{quote(token)} is not supported in a date format")
        # A number has a fixed width only where another follows it directly.
        body = rf"\d{{{len(token)}}}" if following[0] in _NUMERIC else r"\d{1,9}"
        if letter in "aE" or token.startswith("MMM"):
            body = "[a-z]+"
        elif letter == "z":
            body = "|".join([_OFFSET, *_ZONES])
        name = "yy" if token in ("y", "yy") else letter
        parts.append(f"(?:{body})" if name in seen else f"(?P<{name}>{body})")
        seen.add(name)
    return re.compile("".join(parts), re.IGNORECASE | re.ASCII)


def read_date(value: str, pattern: re.Pattern[str] | None) -> tuple[datetime, bool]:
    """Return a date, in UTC if it has a zone, and whether its year had two digits."""
    try:
        if pattern is None:
            date = datetime.fromisoformat(value)
            return date.astimezone(UTC).replace(
                tzinfo=None
            ) if date.tzinfo else date, False
        if match := pattern.fullmatch(value):
            return _from_fields({k: v.lower() for k, v in match.groupdict().items()})
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{quote(value)} is not a date in the declared format")


def _from_fields(fields: dict[str, str]) -> tuple[datetime, bool]:
    def number(letter: str, default: int = 0) -> int:
        return int(fields.get(letter, default))

    year, is_short = number("y", number("yy", 1970)), len(fields.get("yy", "")) == 2
    month, starts = fields.get("M", "1"), [name[:3] for name in MONTHS]
    hour = number("H") + number("k") % 24
    if "h" in fields or "K" in fields:
        hour = (number("h") + number("K")) % 12 + 12 * (fields.get("a") == "pm")
    date = datetime(
        1969 + (year - 69) % 100 if is_short else year,
        int(month) if month.isdigit() else starts.index(month[:3]) + 1,
        *(number("d", 1), hour, number("m"), number("s")),
        # S counts milliseconds, so Java reads ".5" as 5 of them. Past three digits it
        # fails, and those are a fraction.
        int(fields["S"][:6].ljust(6, "0"))
        if len(fields.get("S", "")) > 3
        else 1000 * number("S"),
    )
    east = timedelta(hours=_ZONES.get(zone := fields.get("z", "z"), 0))
    if offset := re.fullmatch(_OFFSET, zone):
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        east = -east if offset[1] == "-" else east
    return date - east, is_short
