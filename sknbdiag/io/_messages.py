"""How the readers speak to the user: always in one line."""

import importlib
import inspect
import warnings
from collections.abc import Sequence
from types import ModuleType


def quote(value: object) -> str:
    """Return a value as a short literal, with line breaks escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Sequence[object], limit: int = 8) -> str:
    """Return the first few values, and how many more there are."""
    more = f" and {len(values) - limit} more" if len(values) > limit else ""
    return ", ".join(map(quote, values[:limit])) + more


def one_line(error: BaseException) -> str:
    """Return another library's complaint without its line breaks."""
    return " ".join(str(error).split()) or type(error).__name__


def warn(message: str) -> None:
    """Issue a UserWarning that points at the caller of `read_table`."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)


def optional_import(name: str) -> ModuleType:
    """Import a package of the ``cli`` extra, or say how to get it."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(
            f"Reading this file needs {name.partition('.')[0]}, which comes with the "
            "cli extra: pip install 'sknbdiag[cli]'"
        ) from error
