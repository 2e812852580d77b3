"""The examined multinomial model again, with a tenth of its smoothing."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from ._contestants import Contestant, Refitted
from ._folds import Fold
from ._pipelines import final_model, prepared
from ._refits import responses_on, table_for
from ._responses import Responses, joined

_LIGHTER = 10


class Lighter(NamedTuple):
    """Its ``responses`` at the lighter ``alpha``, and how heavy the given one is.

    ``share`` is the pseudo-counts' part of a class's total, on average.
    ``are_fractions`` says that the features are not counts, as TF-IDF's are not.
    """

    responses: Responses
    alpha: float
    share: float
    are_fractions: bool

    @classmethod
    def of(cls, examined: Contestant, fold: Fold) -> Self | None:
        """Return None for a model of another kind."""
        if not isinstance(examined, Refitted):
            return None
        fitted, data = examined.fit_in(fold), fold.folds.data
        model = final_model(fitted)
        if type(model) not in (MultinomialNB, ComplementNB) or np.ndim(model.alpha):
            return None
        counts, pseudo = model.feature_count_, model.alpha * model.n_features_in_
        share = np.mean(pseudo / np.maximum(pseudo + counts.sum(axis=1), 1e-300))
        X = prepared(fitted, table_for(fitted, data, fold.positions))
        # A row of next to no weight has the model smooth its counts anew.
        lighter = deepcopy(model).set_params(alpha=model.alpha / _LIGHTER)
        lighter.partial_fit(X[:1], model.classes_[:1], sample_weight=[1e-12])
        values = X.data if sparse.issparse(X) else np.asarray(X)
        return cls(
            responses_on(lighter, X, data.rows.target.classes),
            lighter.alpha,
            float(share),
            bool((values % 1).any()),
        )

    @classmethod
    def joined(cls, pieces: Sequence[Self | None]) -> Self | None:
        """Put the folds' rows end to end, if every fold has them."""
        known = [piece for piece in pieces if piece is not None]
        if len(known) < len(pieces):
            return None
        return known[0]._replace(responses=joined([piece.responses for piece in known]))
