"""The terms that move the recommended model's score the most, in the user's words."""

from typing import NamedTuple

import numpy as np

from .._encoding._encoder import Encoder
from .._models._additive import AdditiveModel, Term, shown_values
from .._models._readable import axis_labels
from .._models._terms import Importances

_MOST_TERMS = 8
#: A cell is named only if it holds this share of the rows.
_LEAST_SHARE = 0.01


class LeadingTerm(NamedTuple):
    """``extremes`` is the cells of highest and lowest log-odds, with two classes."""

    features: list[str]
    importance: float
    extremes: tuple[str, str] | None


def leading_terms(
    importances: Importances, tables: AdditiveModel | None, encoder: Encoder
) -> list[LeadingTerm]:
    """``tables`` is None for a model that is not a sum of fixed ones."""
    found = []
    for features, importance in importances.leading(_MOST_TERMS):
        extremes = None
        if (
            tables is not None
            and tables.cells is not None
            and len(tables.intercept) == 2
        ):
            joined = {term.features: term for term in tables.interactions}
            extremes = _extremes(
                joined.get(features) or tables.single(features[0]), encoder
            )
        if importance > 0:
            found.append(
                LeadingTerm(encoder.names[[*features]].tolist(), importance, extremes)
            )
    return found


def _extremes(term: Term, encoder: Encoder) -> tuple[str, str] | None:
    assert term.counts is not None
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
