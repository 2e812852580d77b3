"""Advice in the terms that its reader can act on: Python arguments, or flags."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


def advice(in_python: str, on_command_line: str) -> str:
    """Return the words for whoever is running the code."""
    return on_command_line if _ON_COMMAND_LINE.get() else in_python


@contextmanager
def advising_flags() -> Iterator[None]:
    """Word every message, within this block, for the command line."""
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def install_advice(user: str, package: str, extra: str) -> str:
    """Say how to get an optional package. sknbdiag itself installs from its folder."""
    return (
        f"{user} needs {package}. Run: pip install {package}; or, for all of the "
        f"{extra} extra, in sknbdiag's folder: pip install '.[{extra}]'"
    )
