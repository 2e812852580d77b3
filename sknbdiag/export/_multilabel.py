"""scikit-learn's classifiers of several labels, which hold one of ours for each."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.utils.validation import check_is_fitted

from .._utils._typing import State
from ._thresholds import unwrapped

WRAPPERS = MultiOutputClassifier, OneVsRestClassifier
_BY_NAME = {cls.__name__: cls for cls in WRAPPERS}


def wrapper_state(wrapper: Any, state_of: Callable[[Any], State]) -> State:
    """Return a wrapper's part of a file, given how to write one classifier's."""
    check_is_fitted(wrapper)
    if type(wrapper) not in WRAPPERS:
        raise TypeError(
            f"save cannot write {type(wrapper).__name__}, a subclass. Pickle it."
        )
    # Where a label is the same in all rows, OneVsRestClassifier has no classifier. It
    # has a private object that predicts that constant.
    estimators = [
        state_of(own) if is_classifier(own) else {"constant": int(own.y_[0])}
        for own in wrapper.estimators_
    ]
    if all("constant" in own for own in estimators):
        raise ValueError("Every label is constant, so there is no classifier to save.")
    parameters = wrapper.get_params(deep=False)
    del parameters["estimator"]
    state = {"model": type(wrapper).__name__, "parameters": parameters}
    if isinstance(wrapper, OneVsRestClassifier):
        binarizer = wrapper.label_binarizer_
        state["target"] = {
            "classes": binarizer.classes_,
            "is_multilabel": wrapper.multilabel_,
            "is_sparse": bool(binarizer.sparse_input_),
        }
    return state | {"estimators": estimators}


def wrapper_from(state: State, restore: Callable[[State], Any]) -> Any:
    """Undo `wrapper_state`, given how to read one classifier's part."""
    cls, stored = _BY_NAME[state["model"]], state["estimators"]
    ours = {k: restore(own) for k, own in enumerate(stored) if "constant" not in own}
    bare, thresholds = zip(*map(unwrapped, ours.values()), strict=True)
    names = [list(getattr(model, "feature_names_in_", [])) for model in bare]
    if len({(m.n_features_in_, *own) for m, own in zip(bare, names, strict=True)}) > 1:
        raise ValueError("the estimators do not have the same columns")

    wrapper = cls(DummyClassifier(), **state["parameters"])
    if cls is OneVsRestClassifier:
        _fit_to_labels(wrapper, state["target"], stored)
        if any(model.classes_.tolist() != [0, 1] for model in bare):
            raise ValueError("an estimator's classes are not 0 and 1")
        for k, model in ours.items():
            wrapper.estimators_[k] = model
    else:
        wrapper.estimators_ = [ours[k] for k in range(len(stored))]
        wrapper.classes_ = [model.classes_ for model in bare]
    # A later fit starts from this. Thresholds that were tuned by label would not suit.
    first = next(iter(ours.values()))
    wrapper.estimator = clone(first if len(set(thresholds)) == 1 else bare[0])
    constants = [own for own in wrapper.estimators_ if not is_classifier(own)]
    for holder in wrapper, *constants:
        holder.n_features_in_ = bare[0].n_features_in_
        if names[0]:
            holder.feature_names_in_ = bare[0].feature_names_in_
    return wrapper


def _fit_to_labels(wrapper: Any, target: State, stored: list[State]) -> None:
    """Fit a OneVsRestClassifier of stand-ins to a few rows that have the same labels.

    That is the public way to get its binarizer, and its predictors of a constant.
    """
    y = classes = target["classes"]
    if target["is_multilabel"]:
        y = np.array([[own.get("constant", row) for own in stored] for row in (0, 1)])
        y = sparse.csr_matrix(y) if target["is_sparse"] else y
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the constants, and of so few rows
        fitted = clone(wrapper).set_params(n_jobs=None, verbose=0)
        fitted.fit(np.zeros((y.shape[0], 1)), y)
    are_constant = [not is_classifier(own) for own in fitted.estimators_]
    are_alike = are_constant == ["constant" in own for own in stored]
    if not (are_alike and np.array_equal(fitted.classes_, classes)):
        raise ValueError("the classes do not fit the estimators")
    wrapper.classes_, wrapper.estimators_ = fitted.classes_, fitted.estimators_
    wrapper.label_binarizer_ = fitted.label_binarizer_
