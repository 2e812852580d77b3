"""The wording of messages: advice that its reader can act on, and lists.

Messages are written for Python. A front end whose users act in other ways, such as the
command, rewords the phrases that are marked with `advice`, as a translation would.
"""

import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

_REWORD: ContextVar[Callable[[str], str]] = ContextVar("reword", default=str)


def advice(phrase: str) -> str:
    """Return a phrase that names something of Python's, for whoever runs the code."""
    return _REWORD.get()(phrase)


@contextmanager
def rewording(reword: Callable[[str], str]) -> Iterator[None]:
    """Pass every phrase of advice, within this block, through a function."""
    token = _REWORD.set(reword)
    try:
        yield
    finally:
        _REWORD.reset(token)


def heading(words: str) -> str:
    """Begin with a capital, and keep any others, as in "ROC AUC"."""
    return words[0].upper() + words[1:]


def number_of(count: float, noun: str, ending: str = "s") -> str:
    """Write "1 column" or "1,200 columns"."""
    return f"{count:,} {noun}{ending * (count != 1)}"


def listing(items: Sequence[str], most: int = 99, noun: str = "") -> str:
    """Write "a, b and c", or past ``most`` items "a, b and 6 more"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more {noun}".strip()]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def optional_import(
    name: str, user: str = "Reading this file", extra: str = "cli"
) -> ModuleType:
    """Import a module that ``user`` needs, or say how to install it."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        # sknbdiag itself installs from its folder.
        package = name.partition(".")[0].replace("_", "-")
        raise ImportError(
            f"{user} needs {package}. Run: pip install {package}; or, for all of the "
            f"{extra} extra, in sknbdiag's folder: pip install '.[{extra}]'"
        ) from error
