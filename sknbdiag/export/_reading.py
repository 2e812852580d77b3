"""SQL that reads a column of any type as the encoder would.

The statement is written without seeing the table, so it asks each value for its type.
What the encoder would refuse is either an error in the database, or marked unreadable.
"""

from typing import Any, NamedTuple

from .._columns._column import HUGE
from .._columns._encoder import Encoder
from .._columns._features import Bins, Categories, is_blank
from .._columns._spellings import in_other_precision, number_in
from ._dialects import Dialect, case, listed, quoted

_NUMBER = "' *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *'"
_WHOLE = "' *[-+]?[0-9]+([.]0*)? *'"
_TRUTHS = [("'true'", "1"), ("'false'", "0")]
#: By kind of time, and whether it has a zone: its types in DuckDB and in PostgreSQL.
_TIME_TYPES = {
    ("date", False): (
        ["DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"],
        ["date", "timestamp"],
    ),
    ("date", True): (["TIMESTAMP WITH TIME ZONE"], ["timestamptz"]),
    ("duration", False): (["INTERVAL", "TIME"], ["interval", "time"]),
}


class Reading(NamedTuple):
    """A feature's ``value``, which is NULL if missing, and when it is ``unreadable``.

    The value is a double, with times in microseconds, or else exact text.
    ``categories`` has the level of each constant that the value may equal.
    """

    value: str
    unreadable: list[str]
    categories: dict[str, int]


def read_feature(encoder: Encoder, j: int, dialect: Dialect) -> Reading:
    """Return how feature ``j`` is read from the table ``t``."""
    feature, position = encoder.features[j], int(encoder.column_of[j])
    kind = _SQLiteColumn if dialect.name == "sqlite" else _Column
    column = kind(encoder.names[j], dialect)
    if is_blank(feature):
        return Reading(column.text, [], {})
    if feature.kind in ("date", "duration"):
        value, unreadable = column.time(feature.kind, encoder.zones.get(position))
    elif position in encoder.numerals:
        value, unreadable = column.spelled(), [column.has_stray_digits()]
    elif isinstance(feature, Bins):
        value, unreadable = column.number(may_be_flag=len(feature.cuts) < 2)
    elif feature.are_floats and feature.level_of:
        value, unreadable = column.number(may_be_flag=True, for_bins=False)
        if dialect.name == "sqlite":
            value, doubts = _undo_shortening(column, feature, value)
            unreadable += doubts
    else:
        return _read_labels(column, feature)
    if isinstance(feature, Categories):
        levels = feature.level_of_any.items()
        return Reading(value, unreadable, {dialect.exact(v): at for v, at in levels})
    if feature.origin:
        value = column.less(feature.origin, value)
    return Reading(value, unreadable, {})


class _Column:
    """A column in DuckDB or PostgreSQL, where all its values have one type."""

    def __init__(self, name: str, dialect: Dialect) -> None:
        # Qualified, since SQLite reads an unknown quoted name as a string.
        self.name, self.dialect, self.raw = name, dialect, f"t.{quoted(name)}"
        self.text = f"CAST({self.raw} AS TEXT)"
        self._is_duckdb = dialect.name == "duckdb"

    def _has_type(self, in_duckdb: list[str], in_postgres: list[str]) -> str:
        if self._is_duckdb:
            return f"TYPEOF({self.raw}) IN ({', '.join(map(repr, in_duckdb))})"
        # COALESCE sees through a domain to its type.
        types = ",".join(in_postgres)
        own = f"PG_TYPEOF(COALESCE({self.raw}, NULL))"
        if len(in_postgres) == 1:
            return f"{own} = '{types}'::regtype"
        return f"{own} = ANY ('{{{types}}}'::regtype[])"

    def _double(self, value: str) -> str:
        return f"CAST({value} AS {self.dialect.double})"

    def _matches(self, pattern: str) -> str:
        if self._is_duckdb:
            return f"REGEXP_FULL_MATCH({self.text}, {pattern})"
        return f"{self.text} COLLATE \"C\" ~ '^{pattern[1:-1]}$'"

    def is_number(self) -> str:
        """Whether the type is of numbers or of booleans."""
        if self._is_duckdb:
            types = (
                "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*|BOOLEAN"
            )
            return f"REGEXP_FULL_MATCH(TYPEOF({self.raw}), '{types}')"
        types = "int2 int4 int8 float4 float8 numeric bool"
        return self._has_type([], types.split())

    def is_binary(self) -> str:
        return f"{self._has_type(['BLOB'], ['bytea'])} AND {self.raw} IS NOT NULL"

    def exact_text(self, categories: list[str]) -> str:
        """Return the text, free of any collation that ignores case or accents."""
        text = f'{self.text} COLLATE "C"'
        padded = [self.dialect.text(c) for c in categories if c.endswith(" ")]
        if self._is_duckdb or not padded:
            return text
        # A cast drops the padding of char(n), which the training rows may have kept.
        whole = f'CONCAT({self.raw}) COLLATE "C"'
        return case([(f"{whole} IN ({listed(padded)})", whole)], text)

    def number(self, may_be_flag: bool, for_bins: bool = True) -> tuple[str, list[str]]:
        """Return the value as a double, and when it is unreadable."""
        branches, parsed = [], self._double(self.text)
        wide = self._double(f"CAST({self.text} AS REAL)")
        if self._is_duckdb:
            wide = self._double(self.raw)
        if self._is_duckdb or not may_be_flag:
            # Text is slow, but PostgreSQL has no other cast from a boolean.
            types = ["DOUBLE", "INTEGER", "BIGINT"], ["float8", "int4", "int8"]
            branches.append((self._has_type(*types), self._double(self.raw)))
        if for_bins:  # a single-precision 0.1 is not above an edge of 0.1
            short = f"LEAST({wide}, {parsed})"
            wide = f"CASE WHEN ABS({wide}) < {2**23} THEN {short} ELSE {wide} END"
        branches.append((self._has_type(["FLOAT"], ["float4"]), wide))
        words = case([("''", "NULL"), *_TRUTHS], parsed, self._word())
        return f"NULLIF({case(branches, words)}, 'NaN')", [
            self.is_binary()
        ] * self._is_duckdb

    def _word(self) -> str:
        return f"LOWER(TRIM({self.text}))"

    def spelled(self) -> str:
        """Return the number that the value is or spells, and NULL for other text."""
        is_number = f"{self.is_number()} OR {self._matches(_NUMBER)}"
        words = case(_TRUTHS, "NULL", f"LOWER({self.text})")
        return case([(is_number, self.number(True, False)[0])], words)

    def has_stray_digits(self) -> str:
        return f"{self._matches(repr('.*[0-9].*'))} AND NOT {self._matches(_NUMBER)}"

    def is_whole(self) -> str:
        return self._matches(_WHOLE)

    def digits(self) -> str:
        """Return the value as an exact integer, where it `is_whole`."""
        kind = "HUGEINT" if self._is_duckdb else "NUMERIC"
        whole = f"CAST({self.text} AS {kind})"
        return whole if self._is_duckdb else f"TRUNC({whole})"

    def less(self, origin: int, number: str) -> str:
        """Subtract from a whole number before it becomes a double, and loses digits."""
        exact = self._double(f"{self.digits()} - ({origin})")
        rounded = f"{number} - ({self.dialect.exact(origin)})"
        return case([(self.is_whole(), exact)], rounded)

    def time(self, kind: str, has_zone: bool | None) -> tuple[str, list[str]]:
        """Return microseconds. ``has_zone`` is None if the model does not say."""
        fitting = [
            types
            for key, types in _TIME_TYPES.items()
            if key[0] == kind and has_zone in (None, key[1])
        ]
        fits = self._has_type(*([t for f in fitting for t in f[i]] for i in (0, 1)))
        value = self._double(f"EXTRACT(EPOCH FROM {self.raw}) * 1000000")
        if self._is_duckdb:
            value, fine = self._double(f"EPOCH_US({self.raw})"), f"EPOCH_NS({self.raw})"
            is_fine = self._has_type(["TIMESTAMP_NS"], [])
            value = case([(is_fine, f"{fine} // 1000 + {fine} % 1000 / 1000")], value)
            fits += f" AND EPOCH_US({self.raw}) IS NOT NULL"
        return value, [f"{self.raw} IS NOT NULL AND NOT ({fits})"]


class _SQLiteColumn(_Column):
    """In SQLite each value has its own type, and a cast makes 0 of any word."""

    def is_number(self) -> str:
        return f"TYPEOF({self.raw}) IN ('integer', 'real')"

    def is_binary(self) -> str:
        return f"TYPEOF({self.raw}) = 'blob'"

    def exact_text(self, categories: list[str]) -> str:
        return f"{self.text} COLLATE BINARY"

    def _spells_number(self) -> str:
        # The comparison converts the text only if all of it is a number.
        return f"CAST({self.raw} AS NUMERIC) = {self.raw}"

    def spelled(self) -> str:
        text = f"TRIM({self.raw})"
        # Both parts of this quotient are exact, where SQLite's own reading may not be.
        digits = f"CAST(REPLACE({text}, '.', '') AS REAL)"
        decimal = f"{digits} / POW(10, LENGTH({text}) - INSTR({text}, '.'))"
        is_decimal = (
            f"{text} LIKE '%.%' AND {text} NOT LIKE '%e%' AND LENGTH({text}) < 17"
        )
        number = self._double(self.raw)
        branches = [
            (self.is_number(), number),
            (self._spells_number(), case([(is_decimal, decimal)], number)),
        ]
        return case(branches, case(_TRUTHS, "NULL", self._word()))

    def number(self, may_be_flag: bool, for_bins: bool = True) -> tuple[str, list[str]]:
        is_word = f"{self._word()} IN ('', 'true', 'false')"
        return self.spelled(), [f"NOT ({self._spells_number()} OR {is_word})"]

    def has_stray_digits(self) -> str:
        return f"NOT {self._spells_number()} AND {self.text} GLOB '*[0-9]*'"

    def is_whole(self) -> str:
        return f"{self._spells_number()} AND TYPEOF({self.digits()}) = 'integer'"

    def digits(self) -> str:
        return f"CAST({self.raw} AS NUMERIC)"

    def less(self, origin: int, number: str) -> str:
        if not -(2**63) <= origin < 2**63:
            raise ValueError(
                f"{self.name!r} holds whole numbers past SQLite's 64 bits. Subtract a "
                "constant from that column, and refit."
            )
        return super().less(origin, number)

    def time(self, kind: str, has_zone: bool | None) -> tuple[str, list[str]]:
        if kind == "duration":
            raise ValueError(
                f"{self.name!r} holds durations, for which SQLite has no type. Fit on "
                "that column as seconds."
            )
        # SQLite rounds a time to the millisecond, so the fraction is read apart.
        raw, day = self.raw, f"SUBSTR({self.raw}, 1, 10)"
        rest = f"SUBSTR({raw}, 1, 19) || LTRIM(SUBSTR({raw}, 21), '0123456789')"
        fraction = f"ROUND(CAST(SUBSTR({raw}, 20) AS REAL) * 1e9) / 1000"
        fine = f"STRFTIME('%s', {rest}) * 1e6 + {fraction}"
        value = case(
            [(f"SUBSTR({raw}, 20, 1) = '.'", fine)], f"STRFTIME('%s', {raw}) * 1e6"
        )
        # It would also take a number for a Julian day, 'now', and 30 February.
        faults = [f"DATE({day}, '+0 days') IS NOT {day}", f"DATE({raw}) IS NULL"]
        if has_zone is not None:
            faults.append(f"SUBSTR({raw}, 12) {'NOT ' * has_zone}GLOB '*[Zz+-]*'")
        return value, [f"TRIM({raw}) <> '' AND ({' OR '.join(faults)})"]


def _undo_shortening(
    column: _Column, feature: Categories, value: str
) -> tuple[str, list[str]]:
    """Find the fractions that a text column of SQLite has cut to 15 digits.

    pandas stores a categorical so. Also return when the digits fit two categories.
    """
    alike: dict[str, dict[int, str]] = {}
    for number, level in feature.level_of_any.items():
        if isinstance(number, float):
            alike.setdefault(f"{number:.15g}", {})[level] = column.dialect.exact(number)
    cut, doubts = [], []
    for digits, meant in alike.items():
        first, *others = meant.values()
        test = f"{column.raw} = CAST({first} AS TEXT) AND NOT {column.is_number()}"
        if others:
            doubts.append(test)
        elif float(digits) != float(first):
            cut.append((test, first))
    return case(cut, value), doubts


def _read_labels(column: _Column, feature: Categories) -> Reading:
    """Read categories that are not all floats, as `Categories.find` does.

    Each gets a text, which for a text is itself, and a value becomes that text.
    """
    dialect, levels = column.dialect, feature.level_of
    texts = [str(v) for v in levels if not isinstance(v, int | float)]
    for value in levels:
        if isinstance(value, bytes) or not is_writable(str(value)):
            raise ValueError(
                f"{column.name!r} has the category {value!r}, which SQL text cannot "
                "hold. Make it plain text, and refit."
            )
    taken = set(texts)

    def apart(words: str) -> str:
        while words in taken:
            words += "_"
        return dialect.text(words)

    constant = {
        v: apart(str(v)) if isinstance(v, int | float) else dialect.text(str(v))
        for v in levels
    }
    numbers: dict[Any, list[str]] = {}
    for value in (v for v in levels if isinstance(v, int | float)):
        numbers |= {v: [constant[value]] for v in in_other_precision(value)}
    numbers |= {v: [constant[v]] for v in levels if isinstance(v, int | float)}
    spelled: dict[Any, list[str]] = {}
    for value in levels:
        if isinstance(value, str) and (number := number_in(value)) is not None:
            spelled.setdefault(number, []).append(constant[value])
    spelled |= numbers

    def by_number(meanings: dict[Any, list[str]], several: str, other: str) -> str:
        """Return the category that the value's number means, if it means just one."""
        small, huge = [], []
        for number, meant in meanings.items():
            result = several if meant[1:] else meant[0]
            if isinstance(number, int) and abs(number) >= HUGE:
                huge.append((f"'{number}'", result))
            else:
                small.append((dialect.exact(number), result))
        rest = case(small, other, column.spelled())
        if not huge:
            return rest
        exact = case(huge, rest, f"CAST({column.digits()} AS TEXT)")
        return case([(column.is_whole(), exact)], rest)

    is_number, unseen = column.is_number(), apart("(unseen)")
    is_missing_value = f"{column.raw} IS NULL"
    if dialect.name != "sqlite":  # which stores NaN as NULL
        is_missing_value += (
            f" OR {is_number} AND {column.text} IN ('NaN', 'nan', '-nan')"
        )
    value = text = column.exact_text(texts)
    if numbers:
        known = [(f"{text} IN ({listed(list(map(dialect.text, texts)))})", text)]
        value = case(known * bool(texts), by_number(numbers, unseen, unseen))
    typed = by_number(spelled, unseen, unseen)
    value = case([(is_missing_value, "NULL"), (is_number, typed)], value)

    unreadable = [column.is_binary()]
    if levels and not spelled:  # numbers in place of words
        unreadable.append(f"{is_number} AND NOT ({is_missing_value})")
    if doubtful := {n: meant for n, meant in spelled.items() if meant[1:]}:
        unreadable.append(f"{is_number} AND {by_number(doubtful, 'TRUE', 'FALSE')}")
    if any(isinstance(n, int) and abs(n) >= HUGE for n in spelled):  # digits are lost
        is_huge = f"ABS({column.spelled()}) >= {HUGE}"
        unreadable.append(f"{is_number} AND NOT ({column.is_whole()}) AND {is_huge}")
    return Reading(value, unreadable, {constant[v]: at for v, at in levels.items()})


def is_writable(text: str) -> bool:
    """Whether a statement can hold the text: it has no NUL and no lone surrogate."""
    return not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)
