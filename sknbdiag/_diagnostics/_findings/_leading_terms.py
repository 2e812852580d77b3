"""The terms that move the recommended model's score the most, in the user's words."""

from typing import NamedTuple

import numpy as np

from ..._additive._importances import ranked_terms
from ..._additive._model import AdditiveModel
from ..._additive._term_tables import axis_labels
from ..._additive._terms import Term, shown_values
from ..._columns._encoder import Encoder

_MOST_TERMS = 8
#: A cell is named only if it holds this share of the rows.
_LEAST_SHARE = 0.01


class LeadingTerm(NamedTuple):
    """``extremes`` is the cells of highest and lowest log-odds, with two classes."""

    features: list[str]
    importance: float
    extremes: tuple[str, str] | None


def leading_terms(model: AdditiveModel) -> list[LeadingTerm]:
    found, encoder = [], model.encoder
    for features, importance in ranked_terms(model)[:_MOST_TERMS]:
        extremes = None
        if model.dependencies is None and len(model.classes) == 2:
            extremes = _extremes(model.term(features), encoder)
        if importance > 0:
            found.append(
                LeadingTerm(encoder.names[[*features]].tolist(), importance, extremes)
            )
    return found


def _extremes(term: Term, encoder: Encoder) -> tuple[str, str] | None:
    common = term.counts >= _LEAST_SHARE * term.counts.sum()
    if common.sum() < 2:
        return None
    values = np.where(common, shown_values(term.values)[..., 0], np.nan)
    labels = axis_labels(term, encoder)
    highest, lowest = (
        " with ".join(
            words[i]
            for words, i in zip(labels, np.unravel_index(cell, term.shape), strict=True)
        )
        for cell in (np.nanargmax(values), np.nanargmin(values))
    )
    return highest, lowest
