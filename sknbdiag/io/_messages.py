"""How the readers speak to the user: always in one line."""

from collections.abc import Sequence

from .._utils._messages import advice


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


def option(name: str, value: object = "") -> str:
    """Write an argument of `read_table`, as advice."""
    return advice(f"{name}={value!r}" if value != "" else f"{name}=")
