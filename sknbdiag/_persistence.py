"""The pickle format: plain values under a version number.

A pickle holds an estimator's own attributes, and under ``"fitted"`` whatever its
``_export`` returns. Tables that follow from those are rebuilt on loading. To change
the format, raise `FORMAT_VERSION`, add a migration from the last one, and add a
fixture under tests/fixtures.
"""

from collections.abc import Callable
from typing import Any

from ._version import __version__

State = dict[str, Any]

FORMAT_VERSION = 1

#: For each old version, a function from a class's name and state to the next's state.
MIGRATIONS: dict[int, Callable[[str, State], State]] = {}


def pack(attributes: State, fitted: State | None) -> State:
    return {
        "format_version": FORMAT_VERSION,
        "sknbdiag_version": __version__,
        "attributes": attributes,
        "fitted": fitted,
    }


def unpack(owner: str, state: State) -> tuple[State, State | None]:
    """Return the attributes and fitted state, in the current format."""
    version = state["format_version"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {owner} was pickled by sknbdiag {state.get('sknbdiag_version')} in "
            f"format version {version}. sknbdiag {__version__} reads up to version "
            f"{FORMAT_VERSION}: upgrade it."
        )
    for old in range(version, FORMAT_VERSION):
        state = MIGRATIONS[old](owner, state)
    return state["attributes"], state["fitted"]
