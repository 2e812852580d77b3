"""Advice in terms that its reader can act on.

Messages are written for Python. A front end whose users act in other ways, such as the
command, rewords the phrases that are marked with `advice`, as a translation would.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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


def install_advice(user: str, package: str, extra: str) -> str:
    """Say how to get an optional package. sknbdiag itself installs from its folder."""
    return (
        f"{user} needs {package}. Run: pip install {package}; or, for all of the "
        f"{extra} extra, in sknbdiag's folder: pip install '.[{extra}]'"
    )
