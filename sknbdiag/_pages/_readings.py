"""The table of how each column was read, which both pages show."""

from xml.etree.ElementTree import Element

from .._columns._reading import grouped
from .._utils._messages import listing
from .._utils._typing import Table
from ._markup import headings, name_cell, table, tag

#: The most columns that are named for one reason.
_MOST_NAMED = 60


def section(columns: Table) -> list[Element]:
    """Return a heading and a table, given ``columns_``."""
    rows = (
        tag(
            "tr",
            name_cell(listing(names, _MOST_NAMED)),
            tag("td", read_as),
            tag("td", reason),
        )
        for read_as, reason, names in grouped(columns)
    )
    return [
        tag("h2", "How the columns are read"),
        table(headings("columns", "read as", "reason"), rows, "nb-readings"),
    ]
