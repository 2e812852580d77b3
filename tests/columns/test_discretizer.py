"""Bins and categories."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

from sknbdiag import Discretizer
from tests.family import COUNTING


def codes(values, y=None, **parameters):
    return Discretizer(**parameters).fit_transform(np.reshape(values, (-1, 1)), y)[:, 0]


def test_quantile_bins_are_equally_full():
    values = np.random.default_rng(0).lognormal(size=1000)
    assert_array_equal(codes(values, n_bins=8), pd.qcut(values, 8, labels=False))


def test_uniform_bins_are_scikit_learns():
    X = np.random.default_rng(0).normal(size=(300, 3))
    peer = KBinsDiscretizer(6, encode="ordinal", strategy="uniform")
    ours = Discretizer(n_bins=6, binning="uniform")
    assert_array_equal(ours.fit_transform(X), peer.fit_transform(X))


def test_mdl_finds_wekas_edges_on_iris():
    """As printed by Weka 3.6's supervised Discretize filter."""
    edges = Discretizer(binning="mdl").fit(*load_iris(return_X_y=True)).bin_edges_
    assert_allclose(edges, [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]])


def test_mdl_finds_a_thin_tail_and_leaves_noise_whole():
    values = np.arange(4000.0)
    y = values >= 3980
    assert_array_equal(codes(values, y, binning="mdl"), y)
    assert not codes(
        values, np.random.default_rng(0).permutation(y), binning="mdl"
    ).any()
    assert codes(values, values // 500 % 2, binning="mdl", n_bins=3).max() == 2


@pytest.mark.parametrize("start", [0, 40, 90])
def test_a_dominant_value_takes_one_bin(start):
    values = np.r_[np.arange(90.0), np.full(900, start - 0.5)]
    assert sorted(np.bincount(codes(values))) == [10] * 9 + [900]


@given(
    values=st.lists(
        st.floats(allow_nan=False) | st.integers(-3, 3), min_size=1, max_size=40
    ),
    n_bins=st.integers(2, 6),
    binning=st.sampled_from(["quantile", "uniform", "mdl"]),
)
def test_bins_keep_order_and_their_limit(values, n_bins, binning):
    values = np.sort(np.array(values, dtype=float))
    found = codes(
        values,
        np.arange(len(values)) * 3 // len(values),
        n_bins=n_bins,
        binning=binning,
    )
    assert (np.diff(found) >= 0).all()
    assert 0 <= found.min() <= found.max() < n_bins
    if len(np.unique(values)) <= n_bins:
        assert_array_equal(found, np.unique(values, return_inverse=True)[1])


def test_few_finite_values_among_infinite_ones():
    assert codes([-np.inf, 1, np.inf], n_bins=2, binning="uniform").tolist() == [
        0,
        0,
        1,
    ]


@pytest.mark.filterwarnings("ignore:.*identifier")
def test_many_bins_and_categories_are_searched_correctly():
    values = np.random.default_rng(0).permutation(500) * 0.37
    ranks = values.argsort().argsort()
    assert_array_equal(codes(values, categorical_features="all"), ranks)
    assert_array_equal(codes(values, n_bins=100), ranks // 5)


def test_a_long_column_is_sketched_but_keeps_rare_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.sort(rng.normal(size=600_000)), np.full(600_000, 0.5)])
    X[400_001, 1] = 7.5
    found = Discretizer(n_bins=10).fit_transform(X)
    assert_allclose(np.bincount(found[:, 0]), 60_000, rtol=0.005)
    assert np.flatnonzero(found[:, 1]).tolist() == [400_001]


def test_learning_bins_holds_one_column_at_a_time():
    X = np.random.default_rng(0).normal(size=(20_000, 200))
    Discretizer().fit(X)  # compiles
    tracemalloc.start()
    try:
        Discretizer().fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 8


def test_given_edges_close_on_the_right_and_round_trip():
    X = pd.DataFrame(
        {"age": [18, 30, 31, 60, 61], "day": pd.date_range("2020", periods=5)}
    )
    X["word"] = list("abcab")
    given = Discretizer(binning={"age": [-np.inf, 30, 60], "day": X["day"][[1]]}).fit(X)
    assert given.transform(X)[:, :2].T.tolist() == [[0, 0, 1, 1, 2], [0, 0, 1, 1, 1]]
    assert given.levels_[0].tolist() == ["(-inf, 30]", "(30, 60]", "(60, inf)"]
    assert given.levels_[1].tolist() == ["(-inf, 2020-01-02]", "(2020-01-02, inf)"]
    learned = Discretizer(n_bins=3).fit(X)
    again = Discretizer(binning=learned.bin_edges_).fit(X)
    assert_array_equal(again.transform(X), learned.transform(X))


@pytest.mark.parametrize("min_frequency", [3, 0.3])
def test_rare_categories_are_pooled_as_by_one_hot_encoder(min_frequency):
    X = np.array(list("aaaabbbccd"))[:, None]
    peer = OneHotEncoder(min_frequency=min_frequency, sparse_output=False)
    ours = Discretizer(min_frequency=min_frequency).fit(X)
    assert_array_equal(ours.transform(X)[:, 0], peer.fit_transform(X).argmax(axis=1))
    assert ours.levels_[0].tolist() == ["a", "b", "(infrequent)"]


def test_values_with_no_level_are_minus_one():
    X = [["a", 1.0], [None, np.nan], ["b", 2.0]]
    new = [["c", 9.0], [None, np.nan]]
    assert Discretizer().fit(X).transform(new).tolist() == [[-1, 1], [2, 2]]
    assert Discretizer(missing="ignore").fit(X).transform(new).tolist() == [
        [-1, 1],
        [-1, -1],
    ]


def test_sparse_codes_that_would_be_dense_are_refused():
    X = -sparse.identity(12_000, format="csr")
    with pytest.raises(ValueError, match="would be dense"):
        Discretizer().fit_transform(X)


@pytest.mark.parametrize("cls", COUNTING)
@pytest.mark.parametrize("binning", ["quantile", "uniform", "mdl"])
def test_it_is_the_encoding_that_the_classifiers_use(cls, binning):
    X, y = load_wine(return_X_y=True)
    X[::7, 2] = np.nan
    outside = make_pipeline(
        Discretizer(binning=binning), cls(categorical_features="all")
    )
    expected = cls(binning=binning).fit(X[::2], y[::2]).predict_proba(X)
    assert_allclose(outside.fit(X[::2], y[::2]).predict_proba(X), expected)
