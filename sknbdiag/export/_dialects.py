"""How each database writes names and constants, and what it can hold."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

#: Ends a line until the statement is whole. No name or value holds it, so indenting
#: cannot change one that has a line break of its own.
BREAK = "\0"
#: SQLite's functions take 127 arguments, and its expressions may be 1,000 deep.
_MOST_AT_ONCE = 100


class Dialect(NamedTuple):
    """A database. ``columns`` is the most of a SELECT, and ``name_bytes`` of a name.

    ``fence`` ends a step, or the planner would paste each of its formulas in wherever
    it is used.
    """

    name: str
    columns: float
    name_bytes: float
    tells_case: bool
    double: str
    fence: str

    def text(self, value: str) -> str:
        literal = "'" + value.replace("'", "''") + "'"
        if self.name == "postgres" and "\\" in value:  # whatever the server's settings
            return "E" + literal.replace("\\", "\\\\")
        return literal

    def real(self, number: float) -> str:
        """Write a number that is read as a double, to within its last bit."""
        if math.isinf(number):
            sign = "-" * (number < 0)
            if self.name == "sqlite":
                return f"{sign}9e999"
            return f"CAST('{sign}Infinity' AS {self.double})"
        text = repr(float(number))
        if self.name == "postgres":  # its bare numbers are decimals, and slow to add
            return f"{text}::float8"
        return text + "e0" * (self.name == "duckdb" and "e" not in text)

    def exact(self, number: float) -> str:
        """Write a number to compare a double with, so that its last bit is right."""
        if math.isinf(number):
            return self.real(number)
        if (number := float(number)).is_integer() and abs(number) < 2**53:
            return str(int(number))
        if self.name != "sqlite":
            return self.real(number).removesuffix("::float8")
        # SQLite rounds twice, so it can misread digits that lie nearly halfway between
        # two doubles, as 0.656028 does. More digits lie closer to the right one.
        off = abs(Fraction(repr(number)) - Fraction(number))
        is_safe = off < 0.45 * math.ulp(math.nextafter(number, 0))
        return repr(number) if is_safe else f"{number:.18g}"

    def label(self, value: Any) -> str:
        """Write a class in its own type."""
        if isinstance(value, bool | int):
            return str(value).upper()
        return self.real(value) if isinstance(value, float) else self.text(str(value))

    def greatest(self, parts: Sequence[str]) -> str:
        if len(parts) > _MOST_AT_ONCE:
            return self.greatest([self.greatest(run) for run in _runs(parts)])
        function = "MAX" if self.name == "sqlite" else "GREATEST"
        return f"{function}({listed(parts)})" if parts[1:] else parts[0]


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("sqlite", 2000, math.inf, False, "REAL", "LIMIT -1 OFFSET 0"),
        Dialect("duckdb", 10_000, math.inf, False, "DOUBLE", ""),
        Dialect("postgres", 1664, 63, True, "float8", "OFFSET 0"),
    )
}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def comment(words: str) -> str:
    """Return a whole line, which nothing in ``words`` can end early."""
    return "-- " + "".join(c if c.isprintable() else " " for c in words) + BREAK


def indented(text: str) -> str:
    return "  " + text.replace(BREAK, BREAK + "  ")


def listed(parts: Sequence[str]) -> str:
    """Join with commas, on several lines if there are many."""
    if sum(map(len, parts)) < 80:
        return ", ".join(parts)
    step = max(1, 80 * len(parts) // sum(len(part) + 2 for part in parts))
    return f",{BREAK}    ".join(", ".join(run) for run in _runs(parts, step))


def case(branches: Iterable[tuple[str, str]], default: str, of: str = "") -> str:
    """Return a CASE with a line for each branch, or ``default`` if there are none."""
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return default
    lines += [f"ELSE {default}"] * (default != "NULL")
    return BREAK.join([f"CASE {of}".rstrip(), *map(indented, lines), "END"])


def chained(operator: str, parts: Sequence[str]) -> str:
    """Join with an operator, a part to a line. A part may start with a `comment`."""
    if len(parts) > _MOST_AT_ONCE:
        runs = (indented(chained(operator, run)) for run in _runs(parts))
        return chained(operator, [f"({BREAK}{run}{BREAK})" for run in runs])
    lines = [parts[0]]
    for part in parts[1:]:
        start = part.index(BREAK) + 1 if part.startswith("--") else 0
        lines.append(f"{part[:start]}{operator} {part[start:]}")
    return BREAK.join(lines)


def _runs(parts: Sequence[str], step: int = _MOST_AT_ONCE) -> list[Sequence[str]]:
    return [parts[start : start + step] for start in range(0, len(parts), step)]


def is_writable(text: str) -> bool:
    """Whether a statement can hold the text: it has no NUL and no lone surrogate."""
    return not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)
