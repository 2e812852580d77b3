"""The report's part on a text column: each class's words, and one document shaded."""

from xml.etree.ElementTree import Element

from ..._diagnostics._text import HIDDEN, Words
from .._markup import headings, name_cell, note, table, tag
from .._style import BLUE, RED


def section(words: Words) -> list[Element]:
    rows = (
        tag(
            "tr",
            name_cell(str(own.label)),
            tag("td", *(tag("span", word, dir="auto") for word in own.words)),
        )
        for own in words.by_class
    )
    summary = f"The words that speak most for each class, as {words.model} has them."
    if len(words.by_class) < words.n_classes:
        summary += f" These are the {len(words.by_class)} largest of "
        summary += f"{words.n_classes:,} classes."
    strongest = max((abs(part) for _, part in words.document), default=0) or 1

    def piece(text: str, part: float) -> Element | str:
        if (opacity := 0.6 * abs(part) / strongest) < 0.02:
            return text
        shade = f"background:rgba({RED if part > 0 else BLUE},{opacity:.2f})"
        return tag("span", text, style=shade, title=f"{part:+.2f}")

    pieces = (piece(*each) for each in words.document)
    return [
        tag("h2", f"The words of {words.column}"),
        note(summary),
        table(headings("class", "words"), rows, "nb-words"),
        tag("blockquote", *pieces, class_="nb-document", dir="auto"),
        note(
            f"One of the documents. Red speaks for {words.label}, and blue against. A "
            f"word that under five documents hold is shown as {HIDDEN}"
        ),
    ]
