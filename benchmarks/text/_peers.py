"""The peers. Each is told which columns are text, as ours are not."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer
from sklearn.svm import LinearSVC

from sknbdiag._utils._typing import Floats, Ints

#: A word, or a punctuation mark.
_TOKEN = r"\w+|[^\w\s]"


def _joined(X: pd.DataFrame, texts: Sequence[str]) -> list[str]:
    return [" ".join(row) for row in X[list(texts)].fillna("").to_numpy(object)]


def _reading(*texts: str) -> FunctionTransformer:
    return FunctionTransformer(_joined, kw_args={"texts": texts})


def usual_pipeline(texts: Sequence[str]) -> Pipeline:
    """Return TF-IDF and multinomial naive Bayes at their defaults, on the texts."""
    return make_pipeline(_reading(*texts), TfidfVectorizer(), MultinomialNB())


def tuned_svm(texts: Sequence[str]) -> Pipeline:
    """Return a linear SVM on three kinds of TF-IDF, and the other columns encoded."""
    shared = {"binary": True, "min_df": 2}
    vectorizers = make_union(
        TfidfVectorizer(token_pattern=_TOKEN, **shared),
        TfidfVectorizer(token_pattern=_TOKEN, ngram_range=(2, 2), **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared),
    )
    svms = [LinearSVC(C=C, random_state=0) for C in (0.03, 0.1, 0.3, 1.0)]
    return make_pipeline(_columns(texts, vectorizers, 1.0), Tempered(svms))


def tuned_logistic(
    texts: Sequence[str], encode: Callable[[list[str]], Any]
) -> Pipeline:
    """Return a logistic regression on each text's vector, and the other columns."""
    search = GridSearchCV(
        LogisticRegression(max_iter=1000),
        {"C": [0.5, 2, 8, 32, 128, 512]},
        scoring="neg_log_loss",
        cv=3,
    )
    return make_pipeline(_columns(texts, FunctionTransformer(encode), 0.0), search)


def _columns(texts: Sequence[str], of_text: Any, sparse_threshold: float) -> Any:
    """Pass each text through a transformer, and make splines and flags of the rest."""
    splines = make_pipeline(SimpleImputer(), SplineTransformer(knots="quantile"))
    return ColumnTransformer(
        [(t, make_pipeline(_reading(t), clone(of_text)), [t]) for t in texts]
        + [("numbers", splines, make_column_selector(dtype_include="number"))],
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=sparse_threshold,
    )


def nbsvm(texts: Sequence[str]) -> Pipeline:
    """Return Wang and Manning's (2012) NBSVM on the texts' words and word pairs."""
    flags = CountVectorizer(token_pattern=_TOKEN, ngram_range=(1, 2), binary=True)
    return make_pipeline(_reading(*texts), flags, Tempered([NBSVM()]))


class NBSVM(ClassifierMixin, BaseEstimator):
    """An SVM on flags times their log-count ratios, each class against the rest.

    The smoothing of 1, C = 1 and the interpolation of 0.25 are the paper's.
    """

    def fit(self, X: Any, y: Ints) -> Self:
        self.classes_ = np.unique(y)
        slopes, self.intercept_ = [], []
        for label in self.classes_[1:] if len(self.classes_) == 2 else self.classes_:
            p, q = (1 + np.ravel(X[rows].sum(0)) for rows in (y == label, y != label))
            ratios = np.log(p / p.sum()) - np.log(q / q.sum())
            svm = LinearSVC(random_state=0).fit(X @ sparse.diags(ratios), y == label)
            w = svm.coef_[0]
            slopes.append((0.75 * np.abs(w).mean() + 0.25 * w) * ratios)
            self.intercept_.append(0.25 * svm.intercept_[0])
        self.coef_ = np.array(slopes)
        return self

    def decision_function(self, X: Any) -> Floats:
        return np.squeeze(X @ self.coef_.T + self.intercept_)

    def predict(self, X: Any) -> Ints:
        return self.classes_[_by_class(self.decision_function(X)).argmax(axis=1)]


class Tempered(ClassifierMixin, BaseEstimator):
    """The SVM with the least log loss over three folds, at its best temperature."""

    def __init__(self, svms: Sequence[Any]) -> None:
        self.svms = svms

    def fit(self, X: Any, y: Ints) -> Self:
        def best_scale(svm: Any) -> Any:
            scores = cross_val_predict(svm, X, y, cv=3, method="decision_function")

            def loss(scale: float) -> float:
                logs = special.log_softmax(scale * _by_class(scores), axis=1)
                return float(-logs[np.arange(len(y)), y].mean())

            return optimize.minimize_scalar(loss, bounds=(0, 50), method="bounded")

        results = [best_scale(svm) for svm in self.svms]
        best = int(np.argmin([result.fun for result in results]))
        self.svm_ = clone(self.svms[best]).fit(X, y)
        self.scale_, self.classes_ = results[best].x, self.svm_.classes_
        return self

    def predict_proba(self, X: Any) -> Floats:
        scores = _by_class(self.svm_.decision_function(X))
        return special.softmax(self.scale_ * scores, axis=1)


def _by_class(scores: Floats) -> Floats:
    return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
