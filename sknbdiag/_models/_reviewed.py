"""The review page of a model of fixed tables: what goes on it, and its method."""

from os import PathLike
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from .._base._typing import Bools, Floats, Values
from .._encoding._blocks import assemble_rows
from .._encoding._input import Input
from .._encoding._target import Target, read_target
from .._fitting._table_estimator import Parameters
from .._html._markup import listing
from .._html._review import review_page
from .._html._review_records import Performance, Review
from .._html._style import as_page
from .._numerics._softmax import log_softmax
from ._classifier import cost_matrix
from ._costs import decide
from ._parameters import ModelParameters
from ._readable import WithTermTables, additive_form, refit_for
from ._shown_terms import shown_terms

#: The names in a rule's list.
MOST_LISTED = 40


class WithReview(WithTermTables[Parameters]):
    """Adds the page."""

    def to_html(
        self, path: str | PathLike[str] | None = None, *, X: Any = None, y: Any = None
    ) -> str:
        """Return the model's review: one HTML page, with no scripts or outside files.

        It has the constraints and costs, and each term's curve or table with its
        intervals: of a large model, the leading terms and their commonest categories.
        It names no category or word that only one training row held.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write the page to as well, in UTF-8.
        X : table of shape (n_samples, n_features), default=None
            New rows, which add `drift`.
        y : array-like of shape (n_samples,), default=None
            Their labels, which add the performance by class and the calibration.

        Returns
        -------
        str
        """
        return review_html(self, path, X, y)

    def _review(self, X: Any, y: Any) -> Review:
        model, encoder = self._additive(), self._encoder
        if model.cells is None:
            raise refit_for(self, "to_html", "the counts of its cells")
        if X is None and y is not None:
            raise ValueError("to_html got y without X. Pass the rows that y labels.")
        table = None if X is None else self._read_fitted(X)
        costs, performance = cost_matrix(self), None
        if table is not None and y is not None:
            target = read_target(y, table.shape[0], None, self.classes_)
            performance = _performance(self._log_proba(table), target, costs)
        return Review(
            type(self).__name__,
            encoder.n_columns,
            list(map(str, self.classes_)),
            self._rules(),
            costs,
            *shown_terms(model, encoder, self.classes_, self._may_be_named()),
            table.shape[0] if table else 0,
            self.drift(table) if table else None,
            performance,
        )

    def _log_proba(self, table: Input) -> Floats:
        """Score rows even with unseen categories, which the page is there to show."""
        model, encode = self._additive(), self._encoder.bind(table)
        return assemble_rows(
            lambda rows: log_softmax(model.log_scores(encode(rows))),
            table.blocks(model.block_width()),
            self.n_jobs,
        )

    def _may_be_named(self) -> Bools:
        """Mark the levels that weigh more than one independent row does."""
        profile = self._profile()
        return profile.levels > 1.5 * profile.total / profile.n_rows

    def _rules(self) -> dict[str, str]:
        """Return what the model was told to obey, as sentences by their subject."""
        parameters, encoder, rules = self._fitted_parameters, self._encoder, {}
        assert isinstance(parameters, ModelParameters)
        if encoder.left_out:
            names = encoder.names[encoder.left_out].tolist()
            rules["Left out as identifiers"] = f"{listing(names, MOST_LISTED)}."
        rules["Missing values"] = (
            "They are no evidence."
            if parameters.missing == "ignore"
            else "They are a level of their own where training had any, and elsewhere "
            "no evidence."
        )
        if parameters.min_frequency is not None:
            rules["Rare categories"] = (
                f"Those under min_frequency={parameters.min_frequency:g} are pooled, "
                "and unseen ones join them."
            )
        if parameters.class_prior is not None or parameters.class_weight is not None:
            rules["Prior"] = (
                "It is set by class_prior or class_weight, so the probabilities do not "
                "follow the classes' shares in training."
            )
        return rules


def review_html(
    model: Any,
    path: str | PathLike[str] | None,
    X: Any,
    y: Any,
    source: str | None = None,
) -> str:
    """Do as ``to_html``. ``source`` names the file that ``X`` came from."""
    additive_form(model, "to_html")
    review = model._review(X, y)
    return as_page(f"Review of a {review.model}", review_page(review, source), path)


def _performance(
    log_proba: Floats, target: Target, costs: Floats | None
) -> Performance:
    """Return the results of the (rows, classes) ``log_proba`` on these labels."""
    classes: Values = target.classes
    y, proba, n = target.labels(), np.exp(log_proba), len(classes)
    rows, predicted = np.arange(len(y)), decide(proba, costs)
    overall = {"error": np.mean(predicted != y), "log loss": -log_proba[rows, y].mean()}
    if costs is not None:
        overall["mean cost"] = costs[y, predicted].mean()
    if n == 2 and y.min() < y.max():
        overall["ROC AUC"] = roc_auc_score(y, log_proba[:, 1] - log_proba[:, 0])
    by_class = {
        "class": classes,
        "rows": np.bincount(y, None, n),
        "predicted": np.bincount(predicted, None, n),
        "right": np.bincount(y[predicted == y], None, n),
        "expected": proba.sum(axis=0),
    }
    # The chart starts at 0, where the rarer class's probabilities have room.
    rarer = int(proba[:, -1].mean() <= 0.5)
    asked = np.full(len(y), rarer) if n == 2 else proba.argmax(axis=1)
    said = proba[rows, asked]
    # Equal probabilities stay together, so the rows' order cannot matter.
    tenth = np.quantile(said, np.arange(1, 10) / 10).searchsorted(said)
    sizes = np.bincount(tenth)
    sums = np.array([np.bincount(tenth, said), np.bincount(tenth, y == asked)])
    event = f"class {classes[rarer]}" if n == 2 else "the likeliest class"
    return Performance(overall, by_class, event, sums[:, sizes > 0] / sizes[sizes > 0])
