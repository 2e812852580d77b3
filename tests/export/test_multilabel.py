"""scikit-learn's wrappers for several labels are saved and loaded whole."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB

from sknbdiag import AODE, DependencyDiagnostics, NaiveBayes, WeightedGNB
from sknbdiag.export import load, save, to_onnx, to_scorecard
from sknbdiag.export._json import _digest
from tests.text.corpora import reviews

from .tables import new_rows, table

X, NAMES = table(300, n_classes=3)
FLAGS = np.column_stack([NAMES == "no", X["flag"], X["count"] > 2]).astype(int)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def assert_comes_back(wrapper, rows, path):
    save(wrapper, path)
    loaded = pickle.loads(pickle.dumps(load(path)))
    assert type(loaded) is type(wrapper)
    assert_equal(loaded.classes_, wrapper.classes_)
    assert_equal(loaded.predict_proba(rows), wrapper.predict_proba(rows))
    found, expected = loaded.predict(rows), wrapper.predict(rows)
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    assert not (found != expected).sum()
    return loaded


@pytest.mark.parametrize("cls", [AODE, WeightedGNB])
@pytest.mark.parametrize(
    ("wrap", "y"),
    [
        (MultiOutputClassifier, FLAGS),
        (MultiOutputClassifier, pd.DataFrame({"a": NAMES, "b": table(300)[1]})),
        (OneVsRestClassifier, FLAGS),
        (OneVsRestClassifier, sparse.csr_matrix(FLAGS)),
        (OneVsRestClassifier, NAMES),
        (OneVsRestClassifier, NAMES == "no"),
    ],
)
def test_a_loaded_wrapper_is_the_saved_one(cls, wrap, y, path):
    wrapper = wrap(cls(n_bins=4), n_jobs=1).fit(X, y)
    loaded = assert_comes_back(wrapper, new_rows(), path)
    assert repr(loaded) == repr(wrapper)
    assert_array_equal(loaded.feature_names_in_, X.columns)
    assert_equal(clone(loaded).fit(X, y).predict_proba(X), wrapper.predict_proba(X))


@pytest.mark.parametrize("wrap", [MultiOutputClassifier, OneVsRestClassifier])
@pytest.mark.filterwarnings("ignore:Label .* is present in all training examples")
def test_texts_with_labels_that_no_row_or_every_row_has(wrap, path):
    texts, good = reviews(200)
    y = np.column_stack([good != good, good == good[0], good == good]).astype(int)
    for rows in texts, pd.DataFrame({"text": texts}):
        assert_comes_back(wrap(NaiveBayes()).fit(rows, y), rows, path)


def test_each_label_keeps_its_own_threshold(path):
    tuned = TunedThresholdClassifierCV(NaiveBayes(), scoring="f1", cv=2, thresholds=9)
    wrapper = MultiOutputClassifier(tuned).fit(X, FLAGS)
    loaded = assert_comes_back(wrapper, new_rows(), path)
    found = [own.threshold for own in loaded.estimators_]
    assert found == [own.best_threshold_ for own in wrapper.estimators_]
    assert type(loaded.estimator) is NaiveBayes


def test_parts_that_do_not_fit_one_another_are_refused(path):
    save(NaiveBayes().fit(X.iloc[:, :2], FLAGS[:, 0]), path)
    narrow = json.loads(path.read_text())
    save(NaiveBayes().fit(X, NAMES), path)
    of_names = json.loads(path.read_text())
    save(OneVsRestClassifier(NaiveBayes()).fit(X, FLAGS), path)
    whole = json.loads(path.read_text())
    del whole["sha256"]
    first = whole["estimators"][:2]
    for change in (
        *({"estimators": [*first, own]} for own in (narrow, of_names, {"constant": 7})),
        {"estimators": first},
        {"estimators": []},
        {"model": "Pipeline"},
        {"parameters": {"other": 1}},
    ):
        content = whole | change
        path.write_text(json.dumps(content | {"sha256": _digest(content)}))
        with pytest.raises(ValueError, match="is damaged"):
            load(path)


def test_what_is_not_taken_gets_the_remedy(path):
    with pytest.raises(NotFittedError):
        save(MultiOutputClassifier(NaiveBayes()), path)
    with pytest.raises(TypeError, match="Got GaussianNB"):
        save(OneVsRestClassifier(GaussianNB()).fit(FLAGS, NAMES), path)
    for write in to_onnx, to_scorecard:
        with pytest.raises(TypeError, match="estimators_ in turn"):
            write(OneVsRestClassifier(NaiveBayes()).fit(X, FLAGS))


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB, DependencyDiagnostics])
@pytest.mark.parametrize(
    "y",
    [
        FLAGS,
        pd.DataFrame(FLAGS),
        sparse.csr_array(FLAGS),
        [["a", "b"], ["a"]] * 150,
        pd.Series([{"a"}, {"b"}] * 150),
    ],
)
def test_the_error_for_several_labels_names_the_wrappers(cls, y):
    with pytest.raises(ValueError, match=r"MultiOutputClassifier.*OneVsRestClassifier"):
        cls().fit(X, y)
