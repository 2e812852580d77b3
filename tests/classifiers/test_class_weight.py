"""``class_weight`` moves the prior, and nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.class_weight import compute_class_weight

from sknbdiag import DependencyDiagnostics, NaiveBayes
from tests.family import CLASSIFIERS, dependent_table


def lopsided():
    X, y = dependent_table(0, 900)
    kept = (y == 0) | (np.arange(900) % 4 == 0)
    return X[kept], np.array(["a", "b", "c"])[y[kept]]


@pytest.mark.parametrize("class_weight", [{"b": 4.0, "c": 0.5}, "balanced"])
@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_probabilities_are_multiplied_by_the_weights(cls, class_weight):
    X, y = lopsided()
    factors = compute_class_weight(class_weight, classes=np.unique(y), y=y)
    expected = cls().fit(X, y).predict_proba(X) * factors
    found = cls(class_weight=class_weight).fit(X, y).predict_proba(X)
    # "balanced" divides by the smoothed shares, which are the model's prior.
    tolerance = 0.005 if class_weight == "balanced" else 1e-9
    assert_allclose(found, expected / expected.sum(axis=1)[:, None], atol=tolerance)


def test_it_reaches_the_recommended_model():
    diagnostics = DependencyDiagnostics(class_weight="balanced").fit(*lopsided())
    assert diagnostics.recommend().class_weight == "balanced"


@pytest.mark.parametrize("class_weight", ["even", {"d": 2}, {"a": -1}, {"a": np.nan}])
def test_a_bad_one_is_refused(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        NaiveBayes(class_weight=class_weight).fit(*lopsided())
