"""A model's leading terms, cut down to what a page can hold and may show."""

from collections.abc import Iterator

import numpy as np

from .._base._typing import Bools, Floats, Ints, Values
from .._encoding._encoder import Encoder
from .._encoding._features import Bins
from .._html._review_records import Axis, Cells, ShownTerm
from ._additive import AdditiveModel, Term, shown_values
from ._class_words import class_words
from ._readable import as_read, axis_levels

#: The terms of a page, and about how many values they may hold: a megabyte's worth.
_MOST_TERMS, _MOST_VALUES = 200, 12_000
#: The places on each axis of a term, by its order. A lone number is shown whole.
_MOST_PLACES = {1: [24], 2: [24, 12], 3: [12, 12, 6]}
#: The classes of a lone feature and of a text, each one's words, and a label's length.
_MOST_CLASSES, _MOST_TEXT_CLASSES, _MOST_WORDS, _MOST_CHARACTERS = 3, 12, 15, 60


def shown_terms(
    model: AdditiveModel, encoder: Encoder, classes: Values, shown: Bools
) -> tuple[list[ShownTerm], int]:
    """Return the most important terms, and how many the model has.

    ``shown`` marks the levels that may be named.
    """
    read = {*np.unique(model.feature_of[model.scored[:-1]]).tolist(), *model.texts}
    importances = model.importances()
    sizes: dict[tuple[int, ...], float]
    sizes = {(j,): importances.singles[j] for j in sorted(read)}
    sizes |= importances.interactions
    held = {term.features: term for term in model.interactions}
    terms, room = [], _MOST_VALUES
    for features in sorted(sizes, key=lambda f: -sizes[f])[:_MOST_TERMS]:
        term = held.get(features) or model.single(features[0])
        # The longest axis runs down the page, and the shortest makes the panels.
        order = np.argsort(np.negative(term.shape), kind="stable")
        term = as_read(term, tuple(features[axis] for axis in order), encoder)
        cells = _cells(term, encoder, classes, shown) if term.values.size else None
        cells = cells if cells and cells.values.size else None
        words = {} if features[1:] else dict(_words(model, features[0], classes))
        names = encoder.names[list(features)].tolist()
        terms.append(ShownTerm(names, float(sizes[features]), cells, words))
        room -= (cells.values.size if cells else 0) + sum(map(len, words.values()))
        if room < 0:
            break
    return terms, len(sizes)


def _words(
    model: AdditiveModel, j: int, classes: Values
) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    if (text := model.texts.get(j)) is None:
        return
    # A token of one text, however often that was copied, may be somebody's name.
    text = text._replace(counts=text.counts * (text.vocabulary.n_texts > 1))
    likeliest = np.argsort(-model.intercept, kind="stable")[:_MOST_TEXT_CLASSES]
    for own in class_words(text, classes, np.sort(likeliest), _MOST_WORDS):
        yield str(own.label), list(zip(own.words, own.values.tolist(), strict=True))


def _cells(term: Term, encoder: Encoder, classes: Values, shown: Bools) -> Cells:
    assert term.counts is not None
    assert term.margins is not None
    values, order = shown_values(term.values), len(term.features)
    chosen, scores = np.zeros(1, int), [f"log-odds of {classes[-1]}"]
    if len(classes) != 2:
        # What moves all classes alike moves no prediction.
        values = values - values.mean(axis=-1, keepdims=True)
        moves = np.tensordot(term.counts, np.abs(values), order)
        chosen = np.argsort(-moves, kind="stable")[: _MOST_CLASSES if order == 1 else 1]
        chosen.sort()
        scores = [f"log score of {label}" for label in classes[chosen]]
    places, axes = zip(
        *(_axis(term, axis, encoder, shown) for axis in range(order)), strict=True
    )
    at = np.ix_(*places)
    values, margins = values[at][..., chosen], term.margins[at][..., chosen]
    low, high = values - margins[..., 0, :], values + margins[..., 1, :]
    return Cells(list(axes), scores, term.counts[at], values, low, high)


def _axis(term: Term, axis: int, encoder: Encoder, shown: Bools) -> tuple[Ints, Axis]:
    """Return the places to show along an axis, which are the commonest."""
    assert term.counts is not None
    j, size, levels = term.features[axis], term.shape[axis], axis_levels(term, axis)
    feature, most = encoder.features[j], _MOST_PLACES[len(term.features)][axis]
    counts: Floats = np.moveaxis(term.counts, axis, 0).reshape(size, -1).sum(axis=1)
    places, edges = np.argsort(-counts, kind="stable"), None
    if isinstance(feature, Bins):
        labels = feature.cell_labels(levels)
        if len(term.features) == 1:
            every = feature.edge_labels()
            most, edges = size, [every[at[-1]] for at in levels if at[-1] < len(every)]
        places = np.sort(places[:most])
        labels = [labels[place] for place in places]
    else:
        may_show = shown[encoder.offsets[j] : encoder.offsets[j + 1]]
        named = [own[may_show[own]] for own in levels]
        places = np.sort(np.array([p for p in places if len(named[p])][:most], int))
        labels = [
            _shortened(label) + " and rarer" * (len(named[p]) < len(levels[p]))
            for p, label in zip(
                places, feature.cell_labels([named[p] for p in places]), strict=True
            )
        ]
    return places, Axis(encoder.names[j], labels, size, edges)


def _shortened(label: str) -> str:
    return label[:_MOST_CHARACTERS] + "…" * (len(label) > _MOST_CHARACTERS)
