"""Any batching gives the model that one fit gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sknbdiag import AODE, Discretizer, NaiveBayes, SymmetricGNB
from tests.family import COUNTING, dependent_table

every = pytest.mark.parametrize("cls", COUNTING)


def stream(model, X, y, cuts, weights=None):
    for rows in np.split(np.arange(len(y)), sorted(cuts)):
        part = None if weights is None else weights[rows]
        model.partial_fit(X[rows], y[rows], np.unique(y), part)
    return model


@every
@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    cuts=st.sets(st.integers(1, 119), max_size=4),
    missing=st.sampled_from(["category", "ignore"]),
    min_frequency=st.sampled_from([None, 12, 0.1]),
    as_text=st.booleans(),
)
def test_any_batching_equals_fit(cls, seed, cuts, missing, min_frequency, as_text):
    X, y = dependent_table(seed, 120, 4, n_levels=6, missing=0.1)
    X[:30, 0], X[:50, 1] = np.nan, 3  # later batches bring types and categories
    if as_text:
        X = np.where(np.isnan(X), None, X.astype(str))
    weights = np.random.default_rng(seed).integers(1, 4, 120) / 2
    options = {"missing": missing, "min_frequency": min_frequency}
    whole = cls(categorical_features="all", **options).fit(X, y, weights)
    batched = stream(cls(categorical_features="all", **options), X, y, cuts, weights)
    assert_allclose(
        batched.predict_joint_log_proba(X), whole.predict_joint_log_proba(X)
    )


@every
def test_edges_come_from_the_first_batch_unless_given(cls):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    X = rng.normal(size=(300, 3)) + y[:, None] + np.linspace(0, 2, 300)[:, None]
    X[250:, 0] = np.nan
    edges = Discretizer(n_bins=10).fit(X[:100]).bin_edges_
    expected = cls(binning=edges).fit(X, y).predict_proba(X)
    assert_allclose(stream(cls(n_bins=10), X, y, [100, 200]).predict_proba(X), expected)
    assert_allclose(stream(cls(binning=edges), X, y, [1, 7]).predict_proba(X), expected)


@every
@pytest.mark.parametrize("min_frequency", [None, 25])
def test_counting_continues_after_a_pickle(cls, min_frequency):
    X, y = dependent_table(1, n_levels=5)
    model = cls(categorical_features="all", min_frequency=min_frequency)
    model = pickle.loads(pickle.dumps(model.partial_fit(X[:60], y[:60], [0, 1, 2])))
    resumed = model.partial_fit(X[60:], y[60:]).predict_proba(X)
    assert_allclose(resumed, model.fit(X, y).predict_proba(X))


@every
def test_counting_continues_after_fit(cls):
    X, y = dependent_table(1)
    model = cls().fit(X[:150], y[:150]).partial_fit(X[150:], y[150:])
    assert_allclose(model.predict_proba(X), cls().fit(X, y).predict_proba(X))


@every
def test_a_failed_batch_changes_nothing(cls):
    X = pd.DataFrame({"size": np.arange(40.0), "word": list("abcd") * 10})
    y, new = np.arange(40) % 2, X.assign(word="new")
    model = cls().partial_fit(X, y, [0, 1])
    before = pickle.dumps(model)
    for arguments, message in [
        ((new.assign(size="big"), y), "'size' was numeric"),
        ((new, y + 1), r"labels \[2\]"),
        ((new, y, [0, 1, 2]), "not the same as on the last call"),
        ((new, y, None, -np.ones(40)), "not negative"),
        ((new[["word", "size"]], y), "same order"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
        assert pickle.dumps(model) == before


def test_a_failed_first_batch_leaves_the_model_unfitted():
    model = NaiveBayes()
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit([[1]], [0])
    assert vars(model) == vars(NaiveBayes())


def test_a_batch_that_outgrows_the_budget():
    X, y = dependent_table(2, 400, 3)
    X[200:, 0] = np.arange(200) + 10
    options = {"categorical_features": "all", "max_memory": 20_000}
    model = AODE(**options).partial_fit(X[:200], y[:200], [0, 1, 2])
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match=r"at fault are 'x0'"):
        model.partial_fit(X[200:], y[200:])
    assert_array_equal(model.predict_proba(X), expected)
    with pytest.warns(UserWarning, match="stay naive"):
        batched = stream(SymmetricGNB(**options), X, y, [200, 300])
    with pytest.warns(UserWarning, match="stay naive"):
        whole = SymmetricGNB(**options).fit(X, y)
    assert_allclose(batched.predict_proba(X), whole.predict_proba(X))
