"""HTML as a tree, in which a string can only ever be text."""

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, tostring

from .._utils._messages import heading


def tag(name: str, /, *children: Element | str, **attributes: Any) -> Element:
    """Build an element. ``class_`` is written ``class``, and ``a_b`` ``a-b``."""
    element = Element(
        name, {k.rstrip("_").replace("_", "-"): str(v) for k, v in attributes.items()}
    )
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def table(headings: Iterable[Element], rows: Iterable[Element], kind: str) -> Element:
    """Build a table that scrolls sideways where the page is too narrow for it."""
    head = tag("thead", tag("tr", *headings))
    whole = tag("table", head, tag("tbody", *rows), class_=kind)
    return tag("div", whole, class_="nb-scroll", tabindex=0)


def headings(*titles: str) -> list[Element]:
    """Head a table's columns, of which the first holds names."""
    first, *rest = map(heading, titles)
    return [
        tag("th", first, scope="col", class_="nb-name"),
        *(tag("th", title, scope="col") for title in rest),
    ]


def name_cell(*children: Element | str) -> Element:
    return tag("th", *children, scope="row", class_="nb-name")


def note(text: str) -> Element:
    return tag("p", text, class_="nb-note")


def serialize(element: Element) -> str:
    """Write HTML that UTF-8 can hold, even where a name has a lone surrogate."""
    return tostring(element, "unicode", method="html").encode(errors="replace").decode()
