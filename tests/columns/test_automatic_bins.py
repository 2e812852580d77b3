"""``n_bins="auto"``: tails, short cuts, codes, and bins that follow a stream."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB

import sknbdiag.dask
from sknbdiag import TAN, Discretizer, NaiveBayes, WeightedGNB
from sknbdiag._columns._whole_numbers import PLAIN, sign_of_codes
from tests.family import CLASSIFIERS, COUNTING, streamed


def sizes(column, **parameters):
    codes = Discretizer(**parameters).fit_transform(np.asarray(column)[:, None])
    return np.bincount(codes[:, 0]).tolist()


@pytest.mark.parametrize(
    ("n_rows", "tail"),
    [
        (300, [30]),
        (900, [90]),
        (1000, [10, 20, 70]),
        (20_000, [20, 40, 140, 400, 1400]),  # long enough to be spared its sort
    ],
)
def test_tails_are_cut_off_where_ten_rows_lie_beyond(n_rows, tail):
    column = np.random.default_rng(0).lognormal(size=n_rows)
    assert sizes(column) == [*tail, *[n_rows // 10] * 8, *tail[::-1]]
    assert sizes(column, n_bins=10) == [n_rows // 10] * 10


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_class_in_the_last_hundredth_is_found(cls, sign):
    train, test = np.random.default_rng(0).normal(size=(2, 6000, 2))
    edge = np.quantile(sign * train[:, 0], 0.99)
    predicted = cls().fit(train, sign * train[:, 0] > edge).predict(test)
    truth = sign * test[:, 0] > edge
    assert (predicted & truth).sum() > 0.7 * max(truth.sum(), predicted.sum())


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_rounded_edges_part_the_training_rows_as_midpoints_do(dtype, scale):
    X = (np.random.default_rng(0).normal(size=(300, 40)) * scale).astype(dtype)
    short, halfway = Discretizer().fit(X), Discretizer(n_bins=10).fit(X)
    assert_array_equal(short.transform(X), halfway.transform(X))
    digits = [
        len(f"{abs(cut):.16g}".strip("0.")) for cut in np.hstack(short.bin_edges_)
    ]
    assert np.median(digits) <= 5


def test_times_are_cut_at_round_times():
    seconds = np.random.default_rng(0).integers(10**8, size=50)
    X = {"t": np.datetime64("2020-01-01") + seconds.astype("m8[s]")}
    (edges,) = Discretizer().fit(X).bin_edges_
    assert_array_equal(edges, edges.astype("M8[h]"))


def shops(seed, n_rows=3000, n_shops=150):
    """Return a code with a rate of its own, a measurement and noise, all whole."""
    rng = np.random.default_rng(seed)
    shop, age = rng.integers(n_shops, size=n_rows), rng.integers(18, 90, n_rows)
    odds = np.random.default_rng(0).normal(size=n_shops)[shop] + (age - 50) / 20
    X = np.column_stack([1000 + 7 * shop, age, rng.integers(300, size=n_rows)])
    return X, (rng.logistic(size=n_rows) < odds).astype(int)


def read_as_codes(X, y, **arguments):
    edges = Discretizer().fit(X, y, **arguments).bin_edges_
    return [cuts is None for cuts in edges]


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
@pytest.mark.parametrize(
    "layout", [np.asarray, sparse.csr_array, pd.DataFrame, lambda X: X.astype(float)]
)
def test_codes_give_the_model_that_declaring_them_does(cls, layout):
    (X, y), (new, _) = shops(1), shops(2)
    declared = cls(categorical_features=[0]).fit(X, y).predict_proba(new)
    assert_allclose(cls().fit(layout(X), y).predict_proba(layout(new)), declared)


def test_codes_are_found_in_a_long_table_and_on_dask():
    X, y = shops(1, 90_000)
    declared = NaiveBayes(categorical_features=[0]).fit(X, y).predict_proba(X[:50])
    assert_allclose(NaiveBayes().fit(X, y).predict_proba(X[:50]), declared)
    parts = da.from_array(X, (9000, 3)), da.from_array(y, 9000)
    assert_allclose(
        sknbdiag.dask.fit(NaiveBayes(), *parts).predict_proba(X[:50]), declared
    )


def test_what_asks_for_an_order_keeps_it():
    X, y = shops(1)
    assert read_as_codes(X, y) == [True, False, False]
    assert read_as_codes(X, None) == read_as_codes(X, y + X[:, 1] / 7) == [False] * 3
    assert len(Discretizer(n_bins=10).fit(X, y).levels_[0]) == 10
    assert len(Discretizer(binning={0: [1500]}).fit(X, y).levels_[0]) == 2
    rising = WeightedGNB(max_order=1, monotonic_cst={0: 1}).fit(X, y)
    grid = np.column_stack([np.arange(1000, 2000), np.full((1000, 2), 50)])
    assert (np.diff(rising.decision_function(grid)) > -1e-12).all()


def test_duplicates_and_groups_do_not_make_codes():
    X, y = shops(1)
    repeats = np.where(y, 8, 1)
    copied = X.repeat(repeats, axis=0), y.repeat(repeats)
    assert read_as_codes(*copied) == [True, False, False]
    assert read_as_codes(X, y, sample_weight=repeats) == [True, False, False]
    assert read_as_codes(X, y, sample_weight=repeats / 7.3) == [True, False, False]
    parts = da.from_array(copied[0], (3000, 3)), da.from_array(copied[1], 3000)
    assert sknbdiag.dask.fit(NaiveBayes(), *parts)._encoder.n_bins[2] > 0

    # Each subject has one label and one height, in ten rows that differ otherwise.
    rng, subject = np.random.default_rng(0), np.arange(3000) // 10
    X = np.column_stack([rng.integers(140, 220, 300)[subject], rng.normal(size=3000)])
    model = WeightedGNB(max_order=1).fit(X, subject % 2, groups=subject)
    assert model._encoder.n_bins[0] > 0


@pytest.mark.parametrize("share", [0.5, 0.1, 0.01])
def test_measurements_are_seldom_taken_for_codes(share):
    rng, n_mistakes = np.random.default_rng(0), 0
    for _ in range(600):
        n_rows, n_values = rng.choice([100, 1000, 20_000]), rng.choice([12, 60, 500])
        place = np.linspace(-1, 1, n_values)
        rows = rng.multinomial(n_rows, rng.dirichlet(np.ones(n_values)))
        shapes = [
            0 * place,
            2 * place,
            3 * place**2,
            3.0 * (place > 0.3),
            4.0 * (place == -1),
        ]
        odds = share / (1 - share) * np.exp(shapes[rng.integers(5)])
        ones = rng.binomial(rows, odds / (1 + odds))
        counts = np.column_stack([ones, rows - ones])[rows > 0] * 1.0
        n_mistakes += sign_of_codes(counts, 1) == PLAIN
    assert n_mistakes <= 3


def test_amazons_codes_need_no_declaring(load):
    X, y = load("amazon")
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    declared, found = (
        log_loss(
            y_test, WeightedGNB().fit(read(train), y_train).predict_proba(read(test))
        )
        for read in (lambda X: X, lambda X: X.astype(int))
    )
    assert found < 1.01 * declared


def drifting(seed, n_rows=1500):
    rng, time = np.random.default_rng(seed), np.arange(n_rows)
    X = np.column_stack(
        [
            time + rng.normal(0, 30, n_rows),
            -np.exp(time / 100),
            rng.normal(size=n_rows) * time,
            time // 100,
            np.where(time < 400, np.nan, rng.poisson(time / 200)),
        ]
    )
    X[rng.random(X.shape) < 0.02] = np.nan
    X[-9, 2] = np.inf
    return X, (rng.logistic(size=n_rows) < (time - 900) / 60).astype(int)


@pytest.mark.parametrize("cls", COUNTING)
@pytest.mark.parametrize("size", [7, 100])
def test_a_streams_counts_are_those_of_its_final_bins(cls, size):
    X, y = drifting(0, 700 if size == 7 else 1500)
    # The default smoothing would shrink the stream's tail bins, and not the given ones.
    options = {"alpha": 1.0} if "alpha" in cls().get_params() else {}
    model = streamed(cls(**options), X[:350], y[:350] | (np.arange(350) == 0), size)
    model = streamed(pickle.loads(pickle.dumps(model)), X[350:], y[350:], size)
    edges = [feature.edges for feature in model._encoder.features]
    assert max(map(len, edges)) < 24
    reference = cls(binning=edges, **options).fit(X, y | (np.arange(len(y)) == 0))
    assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("size", [1, 100])
def test_a_stream_in_order_learns_as_well_as_fit(size):
    (X, y), (new, truth) = drifting(0), drifting(1)
    whole = NaiveBayes().fit(X[:, :2], y).score(new[:, :2], truth)
    assert (
        streamed(NaiveBayes(), X[:, :2], y, size).score(new[:, :2], truth)
        > whole - 0.02
    )


def test_a_given_number_of_bins_keeps_the_first_batchs():
    X, y = drifting(0)
    model = streamed(NaiveBayes(n_bins=10), X[:, :1], y, 100)
    (first,) = Discretizer(n_bins=10).fit(X[:100, :1]).bin_edges_
    assert_array_equal(model._encoder.features[0].edges, first)


def test_california_in_file_order(load):
    X, y = load("california_housing")
    X, is_test = X.select_dtypes("number"), np.arange(len(y)) % 4 == 0
    whole, stream = (
        model.score(X[is_test], y[is_test])
        for model in (
            NaiveBayes().fit(X[~is_test], y[~is_test]),
            streamed(NaiveBayes(), X[~is_test], y[~is_test], 100),
        )
    )
    assert stream > whole - 0.02


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (np.linspace(0.1, 1, 8), [892, 8]),
        (np.linspace(0.1, 1, 36), [864, 12, 12, 12]),
        (np.linspace(-1, 1, 6), [3, 894, 3]),
        (np.repeat([0.5, 1.5], 4), [892, 4, 4]),  # values that recur are levels
        (np.array([1, 2, 7]), [897, 1, 1, 1]),  # and so are counts
        (np.linspace(0.1, 1, 99), [801, *[11] * 9]),
    ],
)
def test_a_few_measurements_among_zeros_get_ten_rows_a_bin(others, expected):
    assert sizes(np.append(np.zeros(900 - len(others)), others)) == expected


def test_a_rare_words_tf_idf_counts_by_its_presence():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 2
    chances = np.where(np.arange(400) % 2 == y[:, None], 0.02, 0.002)
    X = sparse.csr_array(
        (rng.random(chances.shape) < chances) * rng.random(chances.shape)
    )
    scores = [
        NaiveBayes(n_bins=n_bins).fit(X[:600], y[:600]).score(X[600:], y[600:])
        for n_bins in ("auto", 10)
    ]
    flags = BernoulliNB().fit(X[:600], y[:600]).score(X[600:], y[600:])
    assert scores[0] == pytest.approx(flags, abs=0.02)
    assert scores[0] > scores[1]


def test_a_first_batchs_few_measurements_do_not_fix_the_bins():
    rng = np.random.default_rng(0)
    x = rng.random(20_000) * (rng.random(20_000) < 0.05)
    X, y = x[:, None], x > 0.5
    model = NaiveBayes().partial_fit(X[:100], y[:100], classes=[False, True])
    assert model.partial_fit(X[100:], y[100:]).score(X[x > 0], y[x > 0]) > 0.9
