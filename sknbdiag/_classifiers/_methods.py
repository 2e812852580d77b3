"""The public methods that only some of the classifiers have.

`AODE`'s score cannot be split by column, for example, and only three models are sums of
fixed tables. So each class takes the ones that it supports, by name. They check their
input, and forward to a function of the fitted model.
"""

from os import PathLike
from typing import Any

from .._additive import _explanations, _term_tables
from .._additive._drift import drift_table
from .._additive._review import Review, review
from .._columns._embeddings import remembering_vectors
from .._columns._target import read_target
from .._utils._typing import Floats, Table
from ._base import BaseClassifier, cost_matrix, model_of, positive_of, tables_of


def contributions(self: BaseClassifier[Any], X: Any) -> Floats:
    """Return each column's part of each row's score, as for reason codes.

    An interaction is split equally among its features. The layout is that of
    LightGBM's ``pred_contrib``, with the base value last.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        Rows with the columns seen in ``fit``.

    Returns
    -------
    ndarray of shape (n_samples, n_features + 1)
        Its rows sum to the log-odds of ``classes_[1]``, which is `decision_function` if
        there are no ``costs``. With other than two classes the shape is (n_samples,
        n_classes, n_features + 1), and the last axis sums to `predict_joint_log_proba`.
    """
    table = self._read_new(X)
    return _explanations.contributions(self._model, table, self.n_jobs)


def drift(self: BaseClassifier[Any], X: Any) -> Table:
    """Compare new rows with the training rows, column by column.

    It needs no labels, and no training rows. Those count by their weights.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        Rows with the columns seen in ``fit``. Unseen categories are reported here,
        whatever ``handle_unknown`` is.

    Returns
    -------
    dict of ndarray
        A row for each ``feature``. ``stability`` is the population stability
        index, on up to 16 buckets; of a text, it is the largest among the shares of
        rows that hold each common word, and that of its unknown words. ``missing``,
        ``missing_before`` and ``unseen`` are shares of the rows. ``drifted`` says that
        the index is at least 0.1, and beyond chance.

        ``shift`` is how far the feature's mean contribution has moved. The shifts
        sum to the move in the mean of `decision_function`. With other than two
        classes, each has a column ``shift_<label>`` that sums to the move in its
        `predict_joint_log_proba`, and ``shift`` is the most that any log-odds
        moved.

    Notes
    -----
    `SymmetricGNB`, `AsymmetricGNB` and `HNB` have terms whose training mean no
    counts give. It is estimated from a sample if the table had over a million
    cells, and batch by batch under ``partial_fit``. Only ``shift`` depends on it.
    """
    table = self._read_fitted(X)
    return drift_table(self._model, table, self.n_jobs)


def term_table(self: BaseClassifier[Any], *features: str | int) -> Table:
    """Return what the model holds for one feature, or for one interaction.

    Parameters
    ----------
    *features : str or int
        One to three columns, by name or position. Their names may also come joined
        in one string, as ``terms_`` and `explain` write them, unless that string is
        itself a column's name.

    Returns
    -------
    dict of ndarray
        A row for each cell. There is a column of levels under each feature's
        name, then ``value``, the training ``count``, and a 95% interval from
        ``low`` to ``high``. With two classes ``value`` is what the cell adds to the
        log-odds of ``classes_[1]``. With more, there is a row for each ``class``
        too, and ``value`` is what the cell adds to that class's log score. A
        feature that is itself called ``value`` or the like gains a last ``_``.

        A text column has a row for each token, the most telling first, and no
        interval. Its ``kind`` is "word", "pair" (a bigram) or "characters" (an n-gram),
        and its ``count`` is of the rows that held it. `WeightedGNB` divides a token's
        value by the root of the text's number of known tokens of that kind. If the
        column is also read as categories, those come first, with the kind "category".
        In `NaiveBayes` and `TAN`, the words then count only in a text of no category.

        A ``text_encoder``'s term, such as "meaning of review", has a row for each
        ``dimension`` of the vectors, whose ``value`` is its slope.
    """
    return _term_tables.term_table(model_of(self), features)


def to_html(
    self: BaseClassifier[Any],
    path: str | PathLike[str] | None = None,
    *,
    X: Any = None,
    y: Any = None,
) -> str:
    """Return the model's review: one HTML page, with no scripts or outside files.

    It has the constraints, costs and edits, and each term's curve or table with its
    intervals and raw class rates: of a large model, the leading terms and their
    commonest categories. It points out any term that runs against its raw rates.
    It names only the categories and words that five distinct training rows held.
    Of two classes it speaks of the positive one: 1 or True, or else the rarer.

    Parameters
    ----------
    path : str or path-like, default=None
        A file to write the page to as well, in UTF-8.
    X : table of shape (n_samples, n_features), default=None
        New rows, which add `drift` and any ``score_drift``.
    y : array-like of shape (n_samples,), default=None
        Their labels, which add the performance by class and the calibration.

    Returns
    -------
    str
    """
    from .._pages._review import review_page  # here, so that fitting needs no HTML

    return review_page(review_of(self, X, y), path)


def review_of(classifier: Any, X: Any, y: Any, pos_label: Any = None) -> Review:
    """Return what goes on a classifier's review page, given any new rows and labels."""
    model = tables_of(classifier, "to_html")
    if X is None and y is not None:
        raise ValueError("to_html got y without X. Pass the rows that y labels.")
    table = target = None
    if X is not None:  # unseen categories are no error, as the page is to show them
        table = classifier._read_fitted(X)
        target = (
            None if y is None else read_target(y, table.shape[0], None, model.classes)
        )
    positive = positive_of(classifier, pos_label) or 0
    name, rules = type(classifier).__name__, classifier._rules(positive)
    costs = cost_matrix(classifier)
    with remembering_vectors():
        return review(
            model, name, positive, rules, costs, table, target, classifier.n_jobs
        )
