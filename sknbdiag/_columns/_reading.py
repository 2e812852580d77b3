"""A column's reading: what it is read as, and why.

`_strings`, `_whole_numbers` and `_date_parts` decide readings, and `_choosing` builds
the readers that follow them. A reason names no value, since it is stored and shown.
"""

from typing import NamedTuple

from .._utils._typing import Table
from ._formats import Format

NUMBER, DATE, CATEGORY, TEXT, UNUSED = "number", "date", "category", "text", "unused"
BOTH = "category and text"


class Reason:
    """The sentences of ``columns_``."""

    NUMBERS = "It holds numbers."
    DATES = "It holds dates."
    DURATIONS = "It holds durations."
    CATEGORIES = "It holds categories."
    WORDS = "It holds text."
    BLANK = "It has no values."
    NAMED_CATEGORY = "It is in categorical_features."
    NAMED_TEXT = "It was passed as text."
    ORDERED = "It is an ordered categorical, and is in monotonic_cst."
    NOT_CHOSEN = "It is not among the max_features columns that help most."
    REMOVED = "An edit removed its terms."
    NUMERALS = "Its strings are numbers."
    ISO_DATES = "Its strings are ISO dates."
    CODES = "Equal numbers agree on the class and neighbours do not, so they are codes."
    OF_GROUPS = "Equal numbers agree on the class only within a group."
    KEY = "Each row has its own whole number, as in a key."
    SERIAL = "It holds serial numbers."
    FEW = "It has few categories."
    SENTENCES = "It holds sentences."
    SENTENCES_TELL = "Its sentences recur, and predict the class as whole values too."
    VALUES_TELL = "Its values predict the class."
    WORDS_TELL = "Its words predict the class."
    BOTH_TELL = "Its whole values and its words both predict the class."
    NOTHING_TELLS = "Neither its values nor its words predict the class beyond chance."
    NO_VALUE_TELLS = "Its values do not predict the class beyond chance."
    RECURS = "Its values recur."
    IDENTIFIER = "Nearly every row has its own value."


#: The reasons of the columns that may be a row's key, or a subject's.
KEY_LIKE = (
    *(Reason.KEY, Reason.SERIAL, Reason.CODES),
    *(Reason.VALUES_TELL, Reason.WORDS_TELL, Reason.BOTH_TELL),
)


class Reading(NamedTuple):
    """How one column is to be read.

    Numbers and dates that come as strings have the format that they are ``written``
    in. ``role`` is that of a number's `Bins`, if the test gave it one, and ``parts``
    names the parts of a date. ``warning`` follows the column's name in a message.
    """

    read_as: str
    reason: str
    written: Format | None = None
    role: str = ""
    parts: tuple[str, ...] = ()
    warning: str = ""

    @property
    def has_categories(self) -> bool:
        return self.read_as in (CATEGORY, BOTH)

    @property
    def has_tokens(self) -> bool:
        return self.read_as in (TEXT, BOTH)


def grouped(columns: Table) -> list[tuple[str, str, list[str]]]:
    """Return each ``read_as`` and ``reason`` of ``columns_`` with its columns' names.

    A wide table has thousands of columns but only a few reasons. The unused come first.
    """
    groups: dict[tuple[str, str], list[str]] = {}
    for name, *choice in zip(
        *(columns[k] for k in ("column", "read_as", "reason")), strict=True
    ):
        groups.setdefault((choice[0], choice[1]), []).append(name)
    found = [(*choice, names) for choice, names in groups.items()]
    return sorted(found, key=lambda group: group[0] != UNUSED)
