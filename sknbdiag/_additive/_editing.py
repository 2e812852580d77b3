"""Change a fitted model: remove a term, or replace its values.

This backs `WeightedGNB.edit`. Importances, drift and the exports are functions of the
model, so they follow by themselves. `_intercept` may then refit the intercept.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._columns._column import objects
from .._columns._reading import Reason
from .._utils._typing import Floats, Ints, Table
from ._dropping import without_columns, without_stand_ins
from ._model import AdditiveModel, Edit
from ._monotonicity import refuse_falls
from ._term_tables import arranged, find_meaning, find_term, term_table
from ._terms import Term, shown_values
from ._text_term import TextTerm
from ._unknown import Surrogate

#: No value may be larger, so that sums of them stay finite in single precision too.
_LARGEST = 1e6


def edited(
    model: AdditiveModel, terms: Mapping[Any, Any], signs: Ints
) -> AdditiveModel:
    """Return the model with the terms that a user names removed or replaced.

    ``signs`` is (features,): the monotonic constraints, which must still hold.
    """
    if not isinstance(terms, Mapping):
        raise TypeError(
            "terms must be a dict from each term's name to its new values, or to None "
            f"to remove it. Got {terms!r}."
        )
    if not (terms and model.reference.n_rows):  # That refuses a model with no counts.
        return model
    before, encoder = model, model.encoder
    meanings = {name: find_meaning(model, (name,)) for name in terms}
    of_texts = [j for j in meanings.values() if j is not None]
    for name, j in meanings.items():
        model = model if j is None else _without_meaning(model, j, terms[name])
    terms = {name: terms[name] for name, j in meanings.items() if j is None}
    named = [find_term(model, (name,), "terms") for name in terms]
    if len({frozenset(features) for features in named}) < len(named):
        raise ValueError(f"terms names one term twice: {list(terms)}.")
    touched = np.unique(np.concatenate([*named, of_texts])).astype(int)
    for features, values in zip(named, terms.values(), strict=True):
        model = _with_values(model, features, values)
    for j in touched[signs[touched] != 0].tolist():
        refuse_falls(model, before, j, int(signs[j]))

    for j in np.setdiff1d(touched, list(model.texts)).tolist():
        model = _with_scaled_stand_ins(model, before, j)
    # A removed text keeps a term of zeros, for as long as its column is read.
    texts = {
        j: term for j, term in model.texts.items() if term.values.any() or term.meaning
    }
    active = [*encoder.feature_of[model.main_effects.values[:-1].any(axis=1)], *texts]
    active += [j for t in model.interactions if t.values.any() for j in t.features]
    model = without_stand_ins(model, np.setdiff1d(touched, active))
    held = encoder.column_of[replace(model, texts=texts).features_with_terms]
    gone = np.setdiff1d(encoder.column_of[touched], held)
    return without_columns(replace(model, reference_scores=None), gone, Reason.REMOVED)


def _without_meaning(model: AdditiveModel, j: int, given: Any) -> AdditiveModel:
    """Remove the term that a ``text_encoder`` gave text feature ``j``."""
    text, names = model.texts[j], {k: name for name, k in model.meanings.items()}
    if text.meaning is None:
        raise ValueError("terms names one term twice.")
    if given is not None:
        raise ValueError(f"The term {names[j]!r} can only be removed, with None.")
    slopes = np.abs(shown_values(text.meaning.slopes)).max(axis=1)
    edit = Edit(names[j], "removed", int(np.count_nonzero(slopes)), float(slopes.max()))
    held_out = None if text.held_out is None else text.held_out - text.meaning.held_out
    texts = {**model.texts, j: text._replace(meaning=None, held_out=held_out)}
    return replace(model, texts=texts, edits=(*model.edits, edit))


def _with_scaled_stand_ins(
    model: AdditiveModel, before: AdditiveModel, j: int
) -> AdditiveModel:
    """Make what stands in for an unknown feature ``j`` follow the edit of its terms.

    If those were halved, then so is what its surrogates estimate, and what is lost.
    """
    new, old = (own.terms_of(j) for own in (model, before))
    kept = _slope(
        (term.values, new[f].values if f in new else 0 * term.values, term.counts)
        for f, term in old.items()
    )
    lost, unknown, effects = min(abs(kept), 1), model.unknown, model.main_effects
    if effects.fallbacks is not None:
        factors = np.where(np.arange(len(effects.fallbacks)) == j, lost, 1)
        effects = effects._replace(fallbacks=effects.fallbacks * factors[:, None])
    if unknown is not None:
        surrogates = (
            Surrogate(k, term._replace(values=term.values * (kept if k == j else 1)))
            for k, term in unknown.surrogates
        )
        regained = (unknown.features == j) * (1 - lost) * (1 - unknown.scales)
        unknown = unknown._replace(
            scales=unknown.scales + regained, surrogates=tuple(surrogates)
        )
    return replace(model, main_effects=effects, unknown=unknown)


def _slope(tables: Iterable[tuple[Floats, Floats, Floats]]) -> float:
    """Regress new values on old, given each table's old values, new and counts."""
    products = np.zeros(2)
    for old, new, counts in tables:
        centred = (old - old.mean(axis=-1, keepdims=True)) * counts[..., None]
        products += (centred * new).sum(), (centred * old).sum()
    return float(products[0] / products[1]) if products[1] > 0 else 1.0


def _with_values(
    model: AdditiveModel, features: tuple[int, ...], given: Any
) -> AdditiveModel:
    """Edit one term, whose ``features`` are in the user's order. None removes it."""
    term, n_classes = model.term(tuple(sorted(features))), len(model.classes)
    text = model.texts.get(features[0]) if len(features) == 1 else None
    # All the term's cells, and the position among them of each row of `term_table`.
    old, n_cells = term.values.reshape(-1, n_classes), term.counts.size
    numbered = term._replace(values=np.arange(float(n_cells)).reshape(*term.shape, 1))
    listed = arranged(numbered, model.encoder, features).values.ravel().astype(int)
    if text is not None:
        old, listed = (
            np.vstack([old, text.values]),
            np.r_[listed, n_cells + text.ranking()],
        )
    name, new = model.encoder.joined_names(term.features), np.zeros_like(old)
    if given is not None:
        values = _read_values(given, model, features).reshape(len(old), -1)
        new[listed] = _by_class(values[:, 0], old[listed]) if n_classes == 2 else values

    change = np.abs(shown_values(new - old)).max(axis=1)
    action = "removed" if given is None else "replaced"
    edit = Edit(
        name, action, int(np.count_nonzero(change)), float(change.max(initial=0))
    )
    model = replace(model, edits=(*model.edits, edit))
    if text is not None:
        model = _with_tokens(model, features[0], text, new[n_cells:], given is None)
    term = term._replace(values=new[:n_cells].reshape(term.values.shape), margins=None)
    if len(features) == 1:
        return _with_main_effect(model, term, given is None)
    terms = (term if t.features == term.features else t for t in model.interactions)
    kept = tuple(t for t in terms if given is not None or t is not term)
    return replace(model, interactions=kept)


def _read_values(given: Any, model: AdditiveModel, features: tuple[int, ...]) -> Floats:
    """Check a term's new values against its `term_table`."""
    name, table = (
        model.encoder.joined_names(features),
        term_table(model, tuple(model.encoder.names[[*features]])),
    )
    if not (size := len(table["value"])):
        raise ValueError(
            f"The model does not use {name!r}, so it has no term to change."
        )
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise ValueError(
            f"The new values of {name!r} must be numbers, in the order of "
            "term_table(...)['value']."
        ) from None
    if hasattr(given, "iloc") and values.shape == (
        size,
    ):  # A series may have been sorted.
        cells = list(zip(*list(table.values())[: given.index.nlevels], strict=True))
        index = [own if isinstance(own, tuple) else (own,) for own in given.index]
        if index not in (cells, [(row,) for row in range(size)]):
            raise ValueError(
                f"The index of the new values of {name!r} is not in the order of its "
                "term_table. Put them in that order, and pass an array."
            )
    if values.shape != (size,):
        raise ValueError(
            f"The term {name!r} needs {size:,} values, one for each row of its "
            f"term_table and in that order. Got the shape {values.shape}."
        )
    if not (np.abs(values) <= _LARGEST).all():
        raise ValueError(
            f"The new values of {name!r} must be finite, and at most {_LARGEST:,.0f}."
        )
    return values


def _by_class(log_odds: Floats, old: Floats) -> Floats:
    """Return (cells, 2) values with these log-odds, given the term's ``old`` values.

    Log-odds that a cell had before get that cell's values. So rounding moves no cell
    that was left alone, and cannot tilt two bins that the user made level.
    """
    known = dict(zip(shown_values(old)[:, 0].tolist(), old.tolist(), strict=True))
    values = [known.get(own, (-own / 2, own / 2)) for own in log_odds.tolist()]
    return np.array(values).reshape(old.shape)


def _with_main_effect(model: AdditiveModel, term: Term, removes: bool) -> AdditiveModel:
    (j,), effects, unknown = term.features, model.main_effects, model.unknown
    span = slice(*model.encoder.offsets[j : j + 2])
    values, is_scored = effects.values.copy(), effects.is_scored.copy()
    values[span] = term.values[term.coarse_bins[0]]
    # A missing level that counted as unknown no longer does, once it is given a value.
    is_scored[span] = (model.is_known[span] | values[span].any(axis=1)) & (not removes)
    if unknown is not None:
        unknown = unknown._replace(levels=unknown.levels[~is_scored[unknown.levels]])
    weights, margins = effects.weights.copy(), effects.margins
    weights[j] *= not removes
    if margins is not None:
        margins = margins.copy()
        margins[span] = np.nan
    effects = effects._replace(
        values=values, is_scored=is_scored, margins=margins, weights=weights
    )
    return replace(model, main_effects=effects, unknown=unknown)


def _with_tokens(
    model: AdditiveModel, j: int, text: TextTerm, values: Floats, removes: bool
) -> AdditiveModel:
    """Give a text feature's tokens new (tokens, classes) values.

    Counts do not say which tokens came together. So the term's new mean and importance
    are estimates, which take every text to be of the mean length.
    """
    values = values.astype(np.float32).astype(float)  # which they are stored as
    kinds, shares = text.vocabulary.kinds, text.counts / model.reference.total
    mean_values = shares / np.sqrt(np.maximum(np.bincount(kinds, shares), 1))[kinds]
    mean = (text.mean + mean_values @ (values - text.values)) * values.any()
    old, new = (mean_values @ np.ptp(own, axis=1) ** 2 for own in (text.values, values))
    importance = text.importance * np.sqrt(new / old) if old else np.sqrt(new)
    kept = _slope([(text.values, values, text.counts)])
    rest = (1 - kept) * text.meaning.held_out if text.meaning else 0
    changed = text._replace(
        values=values,
        mean=mean,
        importance=float(importance),
        held_out=None if text.held_out is None else kept * text.held_out + rest,
    )
    # Unlike other terms, a text's is not centred, so its removal leaves its mean
    # behind.
    left, fallbacks = text.mean * removes, model.main_effects.fallbacks
    if fallbacks is not None:
        fallbacks = fallbacks - np.outer(np.arange(len(fallbacks)) == j, left)
    return replace(
        model,
        intercept=model.intercept + left,
        main_effects=model.main_effects._replace(fallbacks=fallbacks),
        texts={**model.texts, j: changed},
    )


def edits_table(model: AdditiveModel) -> Table:
    """Return the table that `WeightedGNB` gives as ``edits_``."""
    return {
        "features": objects([edit.features for edit in model.edits]),
        "action": objects([edit.action for edit in model.edits]),
        "cells": np.array([edit.cells for edit in model.edits], int),
        "largest_change": np.array(
            [edit.largest_change for edit in model.edits], float
        ),
    }
