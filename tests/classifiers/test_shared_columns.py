"""A column that owns two features gets what two copies of it would get between them."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sknbdiag import TAN, NaiveBayes, WeightedGNB, export
from sknbdiag._cli._predicting import NewRows
from tests.classifiers.tables import read_twice
from tests.family import CLASSIFIERS


def merged(values):
    """Add up the two readings of "code", on the last axis."""
    rest = np.delete(values, 2, axis=-1)
    rest[..., 1] += values[..., 2]
    return rest


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_contributions_and_importances_are_by_column(cls, n_classes):
    model, X, twin, doubled = read_twice(cls, n_classes)
    assert_allclose(model.predict_proba(X), twin.predict_proba(doubled))
    assert_allclose(model.explain(X[:5])["value"], twin.explain(doubled[:5])["value"])
    assert_allclose(model.feature_importances_, merged(twin.feature_importances_))
    if hasattr(cls, "contributions"):
        expected = merged(twin.contributions(doubled))
        assert_allclose(model.contributions(X), expected, atol=1e-12)


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
def test_a_columns_table_is_that_of_its_first_feature(cls):
    model, _, twin, _ = read_twice(cls)
    for asked, name in (2, "flag"), (-1, "flag"), (1, "code"), ("code", "code"):
        found, expected = model.term_table(asked), twin.term_table(name)
        assert_array_equal(found[name], expected[name])
        assert_allclose(found["value"], expected["value"])


def test_the_command_reads_each_column_once(tmp_path):
    model, X, twin, doubled = read_twice(TAN)
    export.save(model, tmp_path / "model.json")
    X[:20].to_csv(tmp_path / "rows.csv", index=False)
    new = NewRows.read(str(tmp_path / "model.json"), str(tmp_path / "rows.csv"), {})
    text = new.predictions(None)
    found = [float(line["proba_1"]) for line in csv.DictReader(text.splitlines())]
    assert_allclose(found, twin.predict_proba(doubled[:20])[:, 1])
