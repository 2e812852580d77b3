"""Pickles: a state under its version number, and classes under their public names.

A pickle holds an estimator's parameters, and under ``"fitted"`` the state that its
``_export`` returns. Whatever follows from that state is rebuilt on loading.
"""

import copyreg
from abc import ABCMeta
from importlib import import_module
from itertools import takewhile
from typing import Any

from .._utils._typing import State
from .._version import __version__
from ._migrations import migrated

FORMAT_VERSION = 5


def pack(attributes: State, fitted: State | None) -> State:
    return {
        "format_version": FORMAT_VERSION,
        "sknbdiag_version": __version__,
        "attributes": attributes,
        "fitted": fitted,
    }


def unpack(owner: type, state: State) -> tuple[State, State | None]:
    """Return the attributes and fitted state, in the current format."""
    version = state["format_version"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {owner.__name__} was pickled by sknbdiag "
            f"{state.get('sknbdiag_version')} in format version {version}. sknbdiag "
            f"{__version__} reads up to version {FORMAT_VERSION}: upgrade it."
        )
    if version < FORMAT_VERSION:
        state = migrated(owner, state)
    return state["attributes"], state["fitted"]


#: Our classes of the metaclass below, by the names that pickles give them.
_CLASSES: dict[str, type] = {}


class PickledByName(ABCMeta):
    """The metaclass of classes that pickles name without their private module.

    A module can then move. Overwriting ``__module__`` would do the same, but it hides
    the class's source from ``inspect`` and from editors.
    """

    def __init__(cls, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if cls.__module__.startswith("sknbdiag."):
            _CLASSES[_public_name(cls)] = cls


def _public_name(cls: type) -> str:
    """Return a name such as ``sknbdiag.theory.JointDistribution``."""
    public = takewhile(lambda part: part[0] != "_", cls.__module__.split("."))
    return ".".join([*public, cls.__name__])


def _pickled_class(name: str) -> type:
    """Return the class of that name. Pickles call ``sknbdiag._pickled_class``."""
    import_module(name.rpartition(".")[0])
    if name not in _CLASSES:
        raise ValueError(
            f"This pickle holds a {name}, which sknbdiag {__version__} does not have: "
            "upgrade it."
        )
    return _CLASSES[name]


def _reduce_class(cls: type) -> Any:
    if _CLASSES.get(name := _public_name(cls)) is cls:
        return _pickled_class, (name,)
    return cls.__qualname__  # a user's subclass, found in their module as usual


_pickled_class.__module__ = "sknbdiag"
copyreg.pickle(PickledByName, _reduce_class)
