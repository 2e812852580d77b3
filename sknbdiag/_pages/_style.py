"""Read the style sheet and the page's skeleton from their files in ``templates``."""

import re
from functools import cache
from html import escape
from importlib.resources import files
from os import PathLike
from string import Template
from xml.etree.ElementTree import Element

from .._utils._files import write_atomically
from ._markup import serialize

#: The class that every rule of the style sheet is scoped to.
ROOT = "sknbdiag-report"
#: The style sheet's colours, for shades that depend on the data: ``rgba(RED, 0.3)``.
RED, BLUE = "var(--nb-red)", "var(--nb-blue)"


def as_fragment(content: Element) -> str:
    """Return HTML that can sit inside another page."""
    return f"<style>{_style_sheet()}</style>{serialize(content)}"


def as_page(title: str, content: Element, path: str | PathLike[str] | None) -> str:
    """Return a page that needs no other file, and write it to ``path``, if any."""
    if not isinstance(path, str | PathLike | None):
        raise TypeError(f"path must be a file's path, or None. Got {path!r}.")
    html = Template(_read("page.html")).substitute(
        title=escape(title), style=_style_sheet(), body=serialize(content)
    )
    if path is not None:
        write_atomically(path, html.encode())
    return html


@cache
def _style_sheet() -> str:
    # A notebook stores a copy with every report, so comments and spacing are dropped.
    rules = re.sub(r"/\*.*?\*/", "", _read("report.css"), flags=re.DOTALL)
    return re.sub(r"([{};:,]) ", r"\1", " ".join(rules.split()))


def _read(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")
