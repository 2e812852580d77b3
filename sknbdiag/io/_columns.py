"""Name columns, and find the one that a user means."""

import difflib
from collections.abc import Iterable, Sequence

from .._base._parameters import warn_user
from ._messages import listing, quote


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
    folded = {str(column).casefold(): column for column in columns}
    for nearest in difflib.get_close_matches(wanted.casefold(), folded, n=1):
        raise ValueError(
            f"There is no column {quote(name)}. Did you mean {quote(folded[nearest])}?"
        )
    raise ValueError(
        f"There is no column {quote(name)}. The columns are {listing(columns, 25)}."
    )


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
