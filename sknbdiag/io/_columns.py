"""Name columns, and find the one that a user means."""

import difflib
import re
from collections.abc import Iterable, Sequence

from .._utils._parameters import warn_user
from ._messages import listing, quote


def folded(name: str) -> str:
    """Return what is the same in ``Total Charges`` and ``total_charges``."""
    return re.sub(r"[\s_]", "", name).casefold()


def find_column(frame_columns: Iterable[str], name: str | int) -> str:
    """Return the column of that name, or else ``"first"``, ``"last"`` or a position.

    An int is always a position, from 0. An error suggests the nearest name.
    """
    columns, wanted = list(frame_columns), str(name).strip()
    if isinstance(name, str):
        for spelling in (name, wanted):
            if spelling in columns:
                return spelling
    position = {"first": "0", "last": "-1"}.get(wanted, wanted)
    if position.removeprefix("-").isdecimal():
        if -len(columns) <= int(position) < len(columns):
            return columns[int(position)]
        raise ValueError(
            f"There is no column {wanted}: the table has {len(columns)} columns, "
            "counted from 0."
        )
    alike = [column for column in columns if folded(column) == folded(wanted)]
    if len(alike) == 1:
        return alike[0]
    keys = {folded(column): column for column in columns}
    hint = f"The columns are {listing(columns, 25)}."
    for nearest in difflib.get_close_matches(folded(wanted), keys, n=1):
        hint = f"Did you mean {quote(keys[nearest])}?"
    raise ValueError(f"There is no column {quote(name)}. {hint}")


def unique_names(header: Sequence[str]) -> list[str]:
    """Name blank headings by position, and number repeats as pandas does."""
    reserved = set(header)
    names: dict[str, None] = {}
    renamed = []
    for position, heading in enumerate(header):
        name = stem = heading or f"x{position}"
        copy = 0
        while name in names or (name != heading and name in reserved):
            copy += 1
            name = f"{stem}.{copy}"
        names[name] = None
        if heading and copy:
            renamed.append(name)
    if renamed:
        warn_user(
            f"Column names are repeated; the later ones became {listing(renamed)}."
        )
    return list(names)
