"""Read a file of new rows for a saved model, in the formats of its training file."""

import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._additive._model import AdditiveModel
from .._columns._reading import KEY_LIKE
from .._utils._parameters import warn_user, without_repeated_warnings
from ._columns import folded
from ._formats import checked, known_to
from ._messages import listing, quote
from ._options import Expected, Options
from ._read import Parser, open_file

if TYPE_CHECKING:
    from ._raw_table import RawTable


def read_new_file(
    path: str, flags: dict[str, Any], model: AdditiveModel, reading: Any
) -> tuple[Any, dict[str, list[Any]]]:
    """Return a frame of the model's columns, and the file's others as they are written.

    ``reading`` is None for a model that was saved from Python.
    """
    encoder = model.encoder
    formats, ranges = known_to(encoder)
    if reading is None:
        reading = dict.fromkeys(["delimiter", "encoding", "unnamed"])
    else:
        formats |= checked(reading, formats)
    first_years = {folded(name): form.first_year for name, form in formats.items()}
    is_one_text = len(formats) == len(encoder.texts) == 1
    expected = Expected(
        first_years, reading["delimiter"], reading["encoding"], is_one_text
    )
    options = replace(Options(not reading["unnamed"], expected=expected), **flags)
    parse = open_file(path, options)
    if is_one_text and options.header:
        options = replace(options, header=not _is_lines(parse, options, *formats))
    content = parse(options)
    # These import pandas and pyarrow, whose absence has by now been explained.
    from ._formatted import typed_columns
    from ._places import check_places
    from ._raw_table import RawTable

    if isinstance(content, RawTable) and not options.header:
        first = {folded(cells[0].as_py()) for cells in content.columns.values()}
        if first.issuperset(first_years):  # this file names its columns after all
            content = parse(replace(options, header=True))
        else:
            content = _by_place(content, [*formats], is_one_text, reading["unnamed"])
            if reading["unnamed"]:
                classes = list(map(str, model.classes.tolist()))
                check_places(content, encoder, classes, "header" not in flags)
    del parse  # This frees the file's text.
    columns = content.columns if isinstance(content, RawTable) else content.frame
    headings = _headings(formats, list(columns))
    frame = typed_columns(content, headings, formats, ranges, options)
    if n_blank := int(frame.isna().all(axis=1).sum()):
        warn_user(
            f"{n_blank:,} of {len(frame):,} rows have no value in any of the model's "
            "columns. They are predicted all the same, from those missing values."
        )
    # A column that may be a key is among the others too, for the output to join on.
    readings = encoder.readings.items()
    keys = {encoder.column_names[c] for c, own in readings if own.reason in KEY_LIKE}
    used = {heading for name, heading in headings.items() if name not in keys}
    return frame, {name: columns[name].tolist() for name in columns if name not in used}


def _by_place(
    content: "RawTable", names: list[str], is_one_text: bool, width: int | None
) -> "RawTable":
    """Return a file that has no header, for a model that needs ``width`` places."""
    if is_one_text and len(content.columns) == 1:
        return content._replace(columns={names[0]: content.columns["x0"]})
    if len(content.columns) < (width or 0):
        raise ValueError(
            f"The file has {len(content.columns)} columns, and needs {width}: the "
            "model knows them by their places. Keep the column of labels, even if it "
            "is blank, or add a header (x0, x1, ...)."
        )
    return content


def _is_lines(parse: Parser, options: Options, name: str) -> bool:
    """Whether a file is one text on each line, with no header that says ``name``."""
    try:
        with without_repeated_warnings():
            content = parse(replace(options, header=False))
    except ValueError:  # It may have a title. The next reading tells of any fault.
        return False
    from ._raw_table import RawTable

    if not isinstance(content, RawTable) or list(content.columns) != ["x0"]:
        return False
    if folded(content.columns["x0"][0].as_py()) == folded(name):
        return False
    warn_user(
        f"The file has no column {quote(name)}, so each line was taken for a text, the "
        "first one too."
    )
    return True


def _headings(names: Iterable[str], headings: list[str]) -> dict[str, str]:
    """Return each name's heading: itself, or the one in another case or spacing."""
    found, others = {name: name for name in names}, set(headings)
    lacking = [name for name in found if name not in others]
    others -= found.keys()
    alike: dict[str, list[str]] = {}
    for heading in sorted(others):
        alike.setdefault(folded(heading), []).append(heading)
    keys = [folded(name) for name in lacking]
    for name, key in zip(list(lacking), keys, strict=True):
        if len(alike.get(key, [])) == 1 == keys.count(key):
            found[name] = alike[key][0]
            lacking.remove(name)
    if lacking:
        nearest = alike.get(folded(lacking[0])) or difflib.get_close_matches(
            lacking[0], others, n=1
        )
        raise ValueError(
            f"The model needs {listing(lacking)}, which the file lacks."
            + f" It has {listing(nearest or headings)}."
        )
    return found
