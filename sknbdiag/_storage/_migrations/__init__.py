"""How the state of each earlier format becomes that of the next.

A migration reads and returns plain values, so it stays true to its two formats however
the package changes. It uses the keys and the words of the format that it reads.
"""

from ..._utils._typing import State
from . import _format_1, _format_2, _format_3, _format_4
from ._completing import completed

_MIGRATIONS = [_format_1, _format_2, _format_3, _format_4]


def migrated(owner: type, state: State) -> State:
    """Convert the state of an estimator of class ``owner`` to the current format."""
    if (version := state["format_version"]) < 1:
        raise ValueError(f"There is no format version {version}.")
    for migration in _MIGRATIONS[version - 1 :]:
        state = migration.migrate(owner, state)
    return completed(state)
