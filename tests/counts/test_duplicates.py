"""Which rows are copies, on tables whose observations are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sknbdiag._columns._hashing import row_hashes
from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import read_target
from sknbdiag._counts._counts import Counts
from sknbdiag._counts._duplicates import class_units, find_duplicates
from tests.family import encoder_of


def observations(X, y, weights=None):
    weights = None if weights is None else np.asarray(weights, float)
    target = read_target(y, len(y), weights, None)
    return find_duplicates(read_input(X), target, encoder_of(X, y, weights))


def measurements(n_rows=400):
    """Return rows that chance never repeats, and labels."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, 5)), rng.integers(2, size=n_rows)


def test_rows_that_differ_are_one_observation_each():
    found = observations(*measurements())
    assert len(set(found.group)) == 400
    assert (found.unit == 1).all()
    assert found.is_single.all()
    assert not found.has_duplicates


@pytest.mark.parametrize("as_weights", [False, True])
def test_duplicates_of_a_row_are_one_observation(as_weights):
    X, y = measurements()
    copies = np.random.default_rng(1).integers(1, 6, 400)
    rows = np.arange(400) if as_weights else np.arange(400).repeat(copies)
    found = observations(X[rows], y[rows], copies if as_weights else None)
    assert_array_equal(found.unit, copies[rows])
    assert found.has_duplicates
    assert found.is_single.all()
    kish = copies.sum() ** 2 / (copies**2).sum()
    weights = copies if as_weights else np.ones(len(rows))
    assert copies.sum() / found.mean_unit(weights) == pytest.approx(kish)


def test_only_the_oversampled_class_has_duplicates():
    X, y = measurements()
    rows = np.arange(400).repeat(np.where(y == 1, 4, 1))
    assert_array_equal(observations(X[rows], y[rows]).unit, np.where(y[rows], 4, 1))


@pytest.mark.parametrize("n_flags", [3, 10])
def test_rows_that_are_alike_by_chance_are_not_duplicates(n_flags):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, n_flags))
    found = observations(X, X[:, 0] ^ (rng.random(3000) < 0.2))
    assert len(set(found.group)) < 2000
    assert (found.unit == 1).all()
    assert not found.has_duplicates


def test_a_table_of_counts_times_a_number_has_as_many_observations():
    rng = np.random.default_rng(0)
    *X, y = np.indices((3, 3, 3, 2)).reshape(4, -1)
    counts = rng.integers(5, 60, len(y))
    assert (observations(np.transpose(X), y, counts).unit == 1).all()
    assert_allclose(observations(np.transpose(X), y, 1000 * counts).unit, 1000)


def test_a_row_with_a_fractional_weight_is_one_observation():
    X, y = measurements()
    weights = np.random.default_rng(1).uniform(0.2, 2, 400)
    found = observations(X, y, weights)
    assert_allclose(found.unit, weights)
    assert not found.has_duplicates


def test_distinct_rows_differ_in_values_or_label_whatever_their_order():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(200, 3)), rng.integers(2, size=200)
    distinct, order = observations(X, y).group, rng.permutation(200)
    rows = np.column_stack([X, y])
    assert_array_equal(distinct[:, None] == distinct, (rows[:, None] == rows).all(2))
    assert_array_equal(observations(X[order], y[order]).group, distinct[order])


def test_a_row_hashes_alike_in_every_kind_of_table():
    X = np.array([[0.0, 1, 2], [-0.0, 1, 2], [1, 0, 2], [np.nan, 1, 2], [0, 0, 0]])
    hashes = row_hashes(read_input(X))
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 4
    frame = pd.DataFrame(X).astype({2: int})
    for table in sparse.csr_array(X), frame, X.astype(np.float32):
        assert_array_equal(row_hashes(read_input(table)), hashes)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([1, 1], [1, 1]),
        ([1, 50], [1, 50]),
        ([1, 17.31], [1, 17.31]),
        ([0.6, 3], [0.6, 3]),
        ([3, 3], [1, 1]),
        ([2, 100], [1, 50]),
        ([0.5, 0.5], [1, 1]),
    ],
)
def test_class_weights_are_read_from_the_counts(weights, expected):
    rng = np.random.default_rng(0)
    totals = np.array([1000, 200])
    marginals = np.array(
        [rng.multinomial(n, rng.dirichlet([1] * 8), 8).ravel() for n in totals]
    )
    counts = Counts(np.arange(9) * 8, totals * 1.0, marginals * 1.0)
    assert_allclose(class_units(counts.scaled(np.array(weights))), expected)


def test_a_few_counts_that_are_all_even_are_no_class_weight():
    half = np.array([[1, 4, 9, 20, 33, 41], [2, 3, 5, 7, 11, 13]])
    marginals = np.dstack([half, 100 - half]).reshape(2, -1) * [[2.0], [1.0]]
    counts = Counts(np.arange(7) * 2, np.array([200.0, 100]), marginals)
    assert_array_equal(class_units(counts), [1, 1])
