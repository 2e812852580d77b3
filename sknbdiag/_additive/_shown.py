"""What people are shown of a fitted model's terms, as plain records.

A term can have thousands of cells and dozens of classes. The functions here choose the
ones to show, and both `sknbdiag.plot` and the review page draw what they return.
"""

from typing import Any, NamedTuple

import numpy as np

from .._columns._bins import Bins
from .._columns._categories import LEAST_NAMED_ROWS
from .._columns._tokens import CHAR_NGRAM
from .._utils._parameters import is_sequence
from .._utils._typing import Bools, Floats, Ints, Values
from ._model import AdditiveModel
from ._raw_rates import raw_rates
from ._terms import Term, shown_values
from ._text_term import TextTerm


class ShownBins(NamedTuple):
    """The bins along an axis of numbers, dates or durations.

    ``borders`` is (bins + 1,): where to draw each bin's ends, measured from ``origin``.
    ``edges`` has the inner borders in words.
    """

    kind: str
    origin: int
    borders: Floats
    edges: list[str]


class Axis(NamedTuple):
    """The ``labels`` of the cells that are shown along a feature, out of ``size``.

    The last is the missing values' if ``has_missing``. ``bins`` is None for categories.
    """

    name: str
    labels: list[str]
    size: int
    has_missing: bool
    bins: ShownBins | None


class Cells(NamedTuple):
    """A term's shown cells. ``counts`` is (*axes), and the rest (*axes, ``classes``).

    If ``are_odds``, the values are the log-odds of the one class that is listed.
    Otherwise each class's value is measured from the mean over all the classes.
    ``rates`` is as `raw_rates` gives it, and an edited term's ends are NaN.
    """

    axes: list[Axis]
    classes: list[Any]
    are_odds: bool
    counts: Floats
    values: Floats
    low: Floats
    high: Floats
    rates: Floats | None

    @property
    def scores(self) -> list[str]:
        """What each class's values add to, such as "log-odds of yes"."""
        unit = "log-odds" if self.are_odds else "log score"
        return [f"{unit} of {label}" for label in self.classes]


class Limits(NamedTuple):
    """The most ``classes`` to show, and the most cells along each axis of a term."""

    classes: int
    categories: list[int]
    bins: list[float]


class ClassWords(NamedTuple):
    """The ``words`` that speak most for one class, and their (words,) ``values``."""

    label: Any
    words: list[str]
    values: Floats


def nameable_levels(model: AdditiveModel) -> Bools:
    """Mark the levels that enough training rows hold for a page to name them."""
    reference = model.reference
    # Weights that average under 1 are no numbers of rows.
    scale = max(reference.n_rows / reference.total, 1)
    return model.encoder.may_name(reference.levels * scale)


def without_rare_words(term: TextTerm) -> TextTerm:
    """Return a term for `class_words`, which then names no word of a few texts."""
    is_common = term.vocabulary.n_texts >= LEAST_NAMED_ROWS
    return term._replace(counts=term.counts * is_common)


def chosen_classes(known: Values, classes: Any) -> Ints:
    """Return where the labels that the user chose are in ``classes_``."""
    labels = known.tolist()
    if not is_sequence(classes) or not len(classes):
        raise ValueError(f"classes must be a list of class labels. Got {classes!r}.")
    for label in classes:
        if label not in labels:
            raise ValueError(f"classes holds {label!r}; expected some of {labels}.")
    return np.array([labels.index(label) for label in classes])


def most_moved_classes(term: Term | TextTerm, most: int) -> Ints:
    """Return, in order, the positions of the classes that a term moves most."""
    # What moves all the classes alike moves no prediction.
    moves = np.abs(term.values - term.values.mean(axis=-1, keepdims=True))
    totals = np.tensordot(term.counts, moves, term.counts.ndim)
    return np.sort(np.argsort(-totals, kind="stable")[:most])


def shown_cells(
    model: AdditiveModel,
    term: Term,
    limits: Limits,
    classes: Any = None,
    may_name: Bools | None = None,
    positive: int = 1,
) -> Cells:
    """Choose the commonest cells of a term that `term_to_read` has arranged.

    ``classes`` is the user's choice of labels, if any. ``may_name`` marks the levels
    whose categories may be shown, and None allows all. Of two classes, the values are
    the log-odds of the one at ``positive``.
    """
    values, (low, high) = shown_values(term.values), term.intervals()
    if are_odds := len(model.classes) == 2:
        chosen, labels = np.zeros(1, int), model.classes[[positive]]
        if not positive:
            values, low, high = -values, -high, -low
    else:
        mean = values.mean(axis=-1, keepdims=True)
        values, low, high = values - mean, low - mean, high - mean
        chosen = most_moved_classes(term, limits.classes)
        if classes is not None:
            chosen = chosen_classes(model.classes, classes)
        labels = model.classes[chosen]
    positions, axes = zip(
        *(_axis(model, term, a, limits, may_name) for a in range(len(term.features))),
        strict=True,
    )
    at = np.ix_(*positions)
    values, low, high = (array[at][..., chosen] for array in (values, low, high))
    if (rates := raw_rates(model, term)) is not None:
        rates = rates[at][:, [positive] if are_odds else chosen]
    return Cells(
        list(axes), labels.tolist(), are_odds, term.counts[at], values, low, high, rates
    )


def _axis(
    model: AdditiveModel, term: Term, axis: int, limits: Limits, may_name: Bools | None
) -> tuple[Ints, Axis]:
    """Return the positions to show along an axis: missing, and the commonest."""
    encoder, j, size = model.encoder, term.features[axis], term.shape[axis]
    feature, levels = encoder.features[j], term.levels_along(axis)
    counts = np.moveaxis(term.counts, axis, 0).reshape(size, -1).sum(axis=1)
    if feature.has_missing:
        counts[-1] = np.inf
    ranked, bins = np.argsort(-counts, kind="stable").tolist(), None
    if isinstance(feature, Bins):
        positions = sorted(ranked[: int(min(limits.bins[axis], size))])
        labels = feature.cell_labels(levels)
        labels = [labels[p] for p in positions]
        bins = _shown_bins(feature, levels[: size - feature.has_missing])
    else:
        named = levels
        if may_name is not None:
            named = [own[may_name[own + encoder.offsets[j]]] for own in levels]
        positions = sorted(
            [p for p in ranked if len(named[p])][: limits.categories[axis]]
        )
        labels = feature.cell_labels([named[p] for p in positions])
        labels = [
            label + " and rarer" * (len(named[p]) < len(levels[p]))
            for p, label in zip(positions, labels, strict=True)
        ]
    has_missing = feature.has_missing and size - 1 in positions
    shown = Axis(encoder.names[j], labels, size, has_missing, bins)
    return np.array(positions, int), shown


def _shown_bins(feature: Bins, coarse_bins: list[Ints]) -> ShownBins:
    """Place the coarse bins, each of which lists its levels, on a number line."""
    last = [int(levels[-1]) for levels in coarse_bins[:-1]]
    known = feature.edges if feature.values is None else feature.values
    known = known[np.abs(known) < 1e300]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    # The outer bins have no end, so they are drawn a little past the outermost edges.
    pad = 0.04 * (high - low) or 0.5
    borders = np.hstack([low - pad, feature.edges[last].clip(low, high), high + pad])
    words = feature.edge_labels()
    return ShownBins(feature.kind, feature.origin, borders, [words[i] for i in last])


def class_words(
    term: TextTerm, classes: Values, chosen: Ints, top: int
) -> list[ClassWords]:
    """Return each ``chosen`` class's leading words and bigrams, by falling value.

    A word's value is measured against the mean of the other classes. Words are chosen
    by that value times the root of their count, or the words of two rows would lead.
    """
    values, vocabulary = term.with_char_ngrams(), term.vocabulary
    found = []
    for c in chosen.tolist():
        own = np.where(vocabulary.kinds == CHAR_NGRAM, 0, against_the_rest(values, c))
        leading = np.argsort(-own * np.sqrt(term.counts), kind="stable")[:top]
        leading = leading[own[leading] * term.counts[leading] > 0]
        leading = leading[np.argsort(-own[leading], kind="stable")]
        words = vocabulary.labels[leading].tolist()
        found.append(ClassWords(classes[c], words, own[leading]))
    return found


def against_the_rest(values: Floats, c: int) -> Floats:
    """Return class ``c``'s column of (n, classes) values, less the others' mean."""
    others = (values.sum(axis=1) - values[:, c]) / max(values.shape[1] - 1, 1)
    return values[:, c] - others
