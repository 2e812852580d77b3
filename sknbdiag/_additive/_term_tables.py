"""One term of a fitted model, found by its features' names and laid out for reading."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._columns._column import objects
from .._columns._encoder import SEPARATOR, Encoder
from .._columns._tokens import KIND_NAMES
from .._utils._typing import Table
from ._meaning_term import MeaningTerm
from ._model import AdditiveModel
from ._terms import Term, shown_values
from ._text_term import TextTerm


def term_table(model: AdditiveModel, names: tuple[Any, ...]) -> Table:
    """Return the table that a classifier's ``term_table`` describes."""
    if (j := find_meaning(model, names)) is not None:
        return _slope_table(model, model.texts[j].meaning)
    term = term_to_read(model, find_term(model, names))
    if len(term.features) == 1 and term.features[0] in model.texts:
        return _token_table(model, term, model.texts[term.features[0]])
    values, (low, high) = shown_values(term.values), term.intervals()
    n_scores = values.shape[-1]
    numbers: Table = {}
    if len(model.classes) != 2:
        numbers["class"] = np.tile(model.classes, term.counts.size)
    numbers |= {
        "value": values.flatten(),
        "count": term.counts.ravel().repeat(n_scores),
        "low": low.ravel(),
        "high": high.ravel(),
    }
    table: Table = {}
    cells = np.indices(term.shape).reshape(len(term.shape), -1).repeat(n_scores, axis=1)
    labels = axis_labels(term, model.encoder)
    for j, words, at in zip(term.features, labels, cells, strict=True):
        name = model.encoder.names[j]
        while name in numbers or name in table:
            name += "_"
        table[name] = np.array(words, object)[at]
    return table | numbers


def _token_table(model: AdditiveModel, categories: Term, text: TextTerm) -> Table:
    """Return `term_table` of a text feature: any categories, and then its tokens."""
    vocabulary, order = text.vocabulary, text.ranking()
    labels = [*axis_labels(categories, model.encoder)[0], *vocabulary.labels[order]]
    kinds = ["category"] * len(categories.counts)
    kinds += KIND_NAMES[vocabulary.kinds[order]].tolist()
    values = shown_values(np.vstack([categories.values, text.values[order]]))
    n_scores = values.shape[1]
    numbers: Table = {"kind": objects(kinds).repeat(n_scores)}
    if len(model.classes) != 2:
        numbers["class"] = np.tile(model.classes, len(kinds))
    counts = np.append(categories.counts, text.counts[order])
    numbers |= {"value": values.ravel(), "count": counts.repeat(n_scores)}
    name = model.encoder.names[categories.features[0]]
    return {name + "_" * (name in numbers): objects(labels).repeat(n_scores)} | numbers


def _slope_table(model: AdditiveModel, meaning: MeaningTerm | None) -> Table:
    """Return `term_table` of a text's meaning."""
    assert meaning is not None
    values = shown_values(meaning.slopes)
    table: Table = {"dimension": np.arange(len(values)).repeat(values.shape[1])}
    if len(model.classes) != 2:
        table["class"] = np.tile(model.classes, len(values))
    return table | {"value": values.flatten()}


def find_meaning(model: AdditiveModel, names: tuple[Any, ...]) -> int | None:
    """Return the text feature whose meaning a user names, if that is what is named."""
    if len(names) == 1 and isinstance(names[0], list | tuple):
        names = tuple(names[0])
    is_one_name = len(names) == 1 and isinstance(names[0], str)
    return model.meanings.get(names[0]) if is_one_name else None


def find_term(
    model: AdditiveModel, names: tuple[Any, ...], parameter: str = "features"
) -> tuple[int, ...]:
    """Return the features of the term that a user names, in the user's order."""
    if find_meaning(model, names) is not None:
        raise ValueError(
            f"{names[0]!r} is a linear model on a text's vector, and has no cells to "
            "show. For its part of a row's score, use explain or plot.waterfall."
        )
    if len(names) == 1 and isinstance(names[0], list | tuple):
        names = tuple(names[0])
    encoder, held = model.encoder, [term.features for term in model.interactions]
    meanings = _features_meant(names, encoder, parameter)
    found = [m for m in meanings if len(m) == 1 or tuple(sorted(m)) in held]
    if len(found) > 1:
        choices = " or ".join(repr(tuple(encoder.names[[*m]])) for m in found)
        raise ValueError(
            f"{names[0]!r} could mean {choices}. Pass those names one by one."
        )
    if found:
        return found[0]
    wanted = meanings[0]
    if not wanted or len(set(wanted)) < len(wanted):
        raise ValueError(f"Expected one to three different features. Got {names!r}.")
    near = [encoder.joined_names(t) for t in held if {*t} & {*wanted}]
    raise ValueError(
        f"The model holds no interaction of {encoder.names[[*wanted]].tolist()}. "
        + (f"Those features are in: {'; '.join(near[:8])}." if near else "")
    )


def _features_meant(
    names: tuple[Any, ...], encoder: Encoder, parameter: str
) -> list[tuple[int, ...]]:
    """Return each sequence of features that the names may mean.

    There can be several if the names come joined, because a name may itself hold a
    comma: "a, b, c" may be the features "a" and "b, c", or "a, b" and "c".
    """
    if len(names) == 1 and isinstance(text := names[0], str):
        position_of = {name: j for j, name in enumerate(encoder.names)}
        splits = list(_splits(text.split(SEPARATOR), position_of, 3))
        if splits and text not in position_of:
            return splits
    return [tuple(encoder.feature_position(name, parameter) for name in names)]


def _splits(
    pieces: list[str], position_of: dict[str, int], most: int
) -> Iterator[tuple[int, ...]]:
    """Yield every way to join the pieces into at most ``most`` names, as positions."""
    if not pieces:
        yield ()
    elif most:
        for stop in range(1, len(pieces) + 1):
            if (name := SEPARATOR.join(pieces[:stop])) in position_of:
                for rest in _splits(pieces[stop:], position_of, most - 1):
                    yield position_of[name], *rest


def term_to_read(model: AdditiveModel, features: tuple[int, ...]) -> Term:
    """Return a term with its axes in the order of ``features``.

    Each axis is sorted as people read it, so that "May" comes before "June".
    """
    return arranged(model.term(tuple(sorted(features))), model.encoder, features)


def arranged(term: Term, encoder: Encoder, features: tuple[int, ...]) -> Term:
    """Do as `term_to_read`, given the term."""
    axes = [term.features.index(j) for j in features]
    orders, coarse_bins = [], []
    for axis, j in zip(axes, features, strict=True):
        old = term.coarse_bins[axis]
        shown = old[encoder.features[j].shown_order()]
        orders.append(np.array(list(dict.fromkeys(shown[shown >= 0].tolist())), int))
        position = np.full(term.shape[axis] + 1, -1)
        position[orders[-1]] = np.arange(len(orders[-1]))
        coarse_bins.append(position[old])

    def in_order(array: Any) -> Any:
        return np.moveaxis(array, axes, range(len(axes)))[np.ix_(*orders)]

    margins = None if term.margins is None else in_order(term.margins)
    values, counts = in_order(term.values), in_order(term.counts)
    return Term(features, tuple(coarse_bins), values, counts, margins)


def axis_labels(term: Term, encoder: Encoder) -> list[list[str]]:
    """Return, for each axis, its cells in words."""
    return [
        encoder.features[j].cell_labels(term.levels_along(axis))
        for axis, j in enumerate(term.features)
    ]
