"""Drift: its shifts add up, it flags what broke, and it leaves a fresh sample alone."""

import gzip
import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sknbdiag.dask
from sknbdiag import HNB, TAN, NaiveBayes, SymmetricGNB, WeightedGNB, export
from sknbdiag._additive._drift import drift_in_words
from tests.family import CLASSIFIERS, dependent_table, streamed
from tests.storage.test_pickles import FIXTURES, table

WATCHED = [cls for cls in CLASSIFIERS if hasattr(cls, "contributions")]
WORDS = np.array([f"{a}{b}o{c}" for a in "bdfgklmnpr" for b in "aeiu" for c in "stvxz"])


def clients(seed, n_rows, n_classes=2, with_text=True):
    """Return numbers, few and many categories, blanks, phrases and free text."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    late = rng.poisson(0.5 + y)
    X = pd.DataFrame(
        {
            "late": late.astype(float),
            "amount": rng.lognormal(y / 2 + late / 3),
            "refund": rng.lognormal(size=n_rows) * (rng.random(n_rows) < 0.06),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "town": np.array(["Ayr", "Bath", "Cork"])[(late + y * (late > 1)) % 3],
            "shop": np.char.add("s", (rng.zipf(1.2, n_rows) % 3000 + y).astype(str)),
        }
    )
    if with_text:
        picks = (rng.zipf(1.3, (n_rows, 9)) + 3 * y[:, None]) % len(WORDS)
        X["note"] = [" ".join(row) for row in WORDS[picks]]
        X.loc[rng.random(n_rows) < 0.05, "note"] = None
        X["job"] = [" ".join(row) for row in WORDS[picks[:, :3] % 7]]
    return X, y


def flagged(model, X):
    drift = model.drift(X)
    return drift["feature"][drift["drifted"]].tolist()


def assert_shifts_add_up(model, X, new, weights=None):
    drift, score = model.drift(new), model.predict_joint_log_proba
    move = score(new).mean(axis=0) - np.average(score(X), axis=0, weights=weights)
    if len(move) == 2:
        assert_allclose(drift["shift"].sum(), move[1] - move[0], atol=1e-9)
    else:
        shifts = np.array([drift[f"shift_{c}"] for c in model.classes_])
        assert_allclose(shifts.sum(axis=1), move, atol=1e-9)
        assert_allclose(drift["shift"], shifts.max(axis=0) - shifts.min(axis=0))


@pytest.mark.parametrize("cls", WATCHED)
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [(2, {}), (3, {"missing": "ignore"}), (2, {"min_frequency": 4})],
)
def test_the_shifts_add_up_and_survive_storing(cls, n_classes, options, tmp_path):
    X, y = clients(0, 600, n_classes)
    weights = np.random.default_rng(0).integers(4, size=len(y)) / 1.3
    model = cls(text_features=["note", "job"], **options).fit(X, y, weights)
    new = clients(1, 300, n_classes)[0].assign(late=np.nan, town="ayr")
    new.loc[::2, "note"] = "qqq"
    assert_shifts_add_up(model, X, new, weights)
    export.save(model, tmp_path / "model.json")
    expected = pd.DataFrame(model.drift(new))
    for copy in pickle.loads(pickle.dumps(model)), export.load(tmp_path / "model.json"):
        pd.testing.assert_frame_equal(pd.DataFrame(copy.drift(new)), expected)


@pytest.mark.parametrize("cls", WATCHED)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_each_shift_is_the_move_in_a_mean_contribution(cls, layout):
    X, y = dependent_table(0, 800, n_classes=2, missing=0.1)
    X[:, 4] = 1  # a constant
    model, new = cls().fit(layout(X), y), layout(X[y == 1])
    moves = model.contributions(new).mean(axis=0) - model.contributions(X).mean(axis=0)
    assert_allclose(model.drift(new)["shift"], moves[:-1], atol=1e-9)
    same = model.drift(layout(X))
    assert_allclose(same["stability"], 0, atol=1e-12)
    assert_allclose(same["missing_before"], np.isnan(X).mean(axis=0))
    assert_allclose(same["missing"], np.isnan(X).mean(axis=0))


@pytest.mark.parametrize("cls", [NaiveBayes, TAN])
def test_a_stream_of_fixed_tables_adds_up_exactly(cls):
    X, y = clients(0, 900)
    assert_shifts_add_up(streamed(cls(), X, y, 200), X, clients(1, 200)[0])


@pytest.mark.parametrize("cls", [SymmetricGNB, HNB])
def test_a_stream_or_a_sample_of_chosen_pairs_comes_near(cls):
    X, y = dependent_table(0, 240_000, n_classes=2)
    for model in cls().fit(X, y), streamed(cls(), X, y, 40_000):
        spread = model.decision_function(X).std()
        assert abs(model.drift(X)["shift"].sum()) < 0.02 * spread


@pytest.mark.parametrize("model", [WeightedGNB(subsample=500), TAN(), SymmetricGNB()])
def test_dask_and_sampled_fits_add_up(model):
    X, y = clients(0, 3000, with_text=False)
    X = X.drop(columns="shop")
    frame = dd.from_pandas(X.assign(y=y), npartitions=3)
    assert_shifts_add_up(sknbdiag.dask.fit(model, frame[list(X)], frame.y), X, X[y > 0])


def test_the_stability_index_is_the_textbooks():
    before, now = np.array([500, 300, 200]), np.array([100, 150, 250])
    X, new = (np.repeat([*"abc"], n)[:, None] for n in (before, now))
    drift = NaiveBayes().fit(X, np.arange(1000) % 2).drift(new)
    p, q = before / 1000, now / 500
    assert_allclose(drift["stability"], [((q - p) * np.log(q / p)).sum()])
    assert drift["drifted"].all()


@pytest.fixture(scope="module", params=[NaiveBayes, WeightedGNB])
def watcher(request):
    return request.param(handle_unknown="error").fit(*clients(0, 3000))


BREAKS = {
    "late": lambda X: np.nan,
    "amount": lambda X: X.amount * 100,
    "age": lambda X: X.age.fillna(0),
    "town": lambda X: X.town.str.upper(),
    "shop": lambda X: X.shop.str.upper(),
    "note": lambda X: X.note.str[::-1],
    "job": lambda X: None,
}


@pytest.mark.parametrize("column", BREAKS)
def test_a_broken_column_is_flagged_alone(watcher, column):
    X = clients(1, 400)[0]
    assert flagged(watcher, X.assign(**{column: BREAKS[column](X)})) == [column]


def test_other_units_are_seen_in_a_column_that_is_mostly_zero(watcher):
    X = clients(1, 3000)[0]
    assert flagged(watcher, X.assign(refund=X.refund * 100)) == ["refund"]


def test_the_shares_and_their_words(watcher):
    X = clients(1, 400)[0]
    X = X.assign(late=None, town=X.town.where(X.index % 4 > 0, "Derry"))
    X.loc[1::4, "town"] = None
    drift = pd.DataFrame(watcher.drift(X)).set_index("feature")
    assert_allclose(drift.missing, X.isna().mean())
    assert_allclose(drift.missing_before, clients(0, 3000)[0].isna().mean(), atol=1e-6)
    assert_allclose(drift.unseen[["late", "town"]], [0, 0.25])
    words = "\n".join(drift_in_words(watcher.drift(X), watcher.classes_, 1))
    assert "2 of 8" in words
    assert "'late': 100% missing" in words
    assert "25% unseen" in words
    assert drift_in_words(watcher.drift(clients(1, 400)[0]), watcher.classes_, 1) == []


@pytest.mark.parametrize("n_trained", [150, 5000])
@pytest.mark.parametrize("options", [{}, {"min_frequency": 3}, {"missing": "ignore"}])
def test_a_fresh_sample_flags_nothing(n_trained, options):
    large = clients(99, 20_000)[0]
    for seed in range(3):
        model = NaiveBayes(**options).fit(*clients(seed, n_trained))
        for new in large[:1], large[200 * seed :][:200], large:
            assert flagged(model, new) == []


def test_new_categories_are_expected_in_the_place_of_rare_ones():
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(9000) < 0.5, 0, rng.integers(10**4, size=9000))[:, None]
    model = NaiveBayes(categorical_features=[0]).fit(codes[:500], np.arange(500) % 2)
    assert model.drift(codes[500:])["unseen"] > 0.4
    assert flagged(model, codes[500:]) == []
    assert flagged(model, codes[500:] + 10**4) == ["x0"]


def test_a_million_fresh_rows_flag_nothing():
    model = NaiveBayes().fit(*clients(0, 2000, with_text=False))
    assert flagged(model, clients(1, 10**6, with_text=False)[0]) == []


def test_a_real_but_slight_change_is_not_flagged():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 1))
    assert flagged(NaiveBayes().fit(X, X[:, 0] > 1), X + 0.1) == []


def test_a_wide_sparse_table_is_never_made_dense():
    rng = np.random.default_rng(0)
    places = np.arange(8000).repeat(30), rng.integers(50_000, size=240_000)
    X = sparse.csr_array((np.ones(240_000), places), (8000, 50_000))
    model = NaiveBayes().fit(X[:4000], rng.integers(2, size=4000))
    tracemalloc.start()
    assert flagged(model, X[4000:]) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 50_000 / 2


def test_an_identifier_never_drifts():
    X, y = clients(0, 500, with_text=False)
    with pytest.warns(UserWarning, match="identifier"):
        model = TAN().fit(X.assign(key=[f"k{i}" for i in range(500)]), y)
    drift = model.drift(X.assign(key="new"))
    assert not drift["drifted"].any()
    assert_array_equal([drift[k][-1] for k in ("shift", "stability", "unseen")], 0)


def test_a_second_release_model_sees_drift_in_its_coarse_bins():
    with gzip.open(FIXTURES / "release-ba72e6a" / "pickles.pkl.gz") as file:
        saved = pickle.load(file)
    model = next(m for m, _ in saved["models"] if type(m) is WeightedGNB)
    X = saved["X"]
    assert flagged(model, X) == []
    assert flagged(model, X | {"size": X["size"] + 100}) == ["size"]
    assert_shifts_add_up(model, X, X | {"size": X["size"] * np.nan})


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_released_pickle_drifts_or_asks_for_a_refit(version):
    with gzip.open(FIXTURES / f"format-{version}.pkl.gz") as file:
        models = [m for m, _ in pickle.load(file)[1] if type(m) in WATCHED]
    assert len({*map(type, models)}) == len(WATCHED)
    X, _ = table()
    for model in models:
        if type(model) in [NaiveBayes, TAN] + [WeightedGNB] * (version > 1):
            assert_shifts_add_up(model, X, {k: v[:30] for k, v in X.items()})
            assert flagged(model, X) == []
            assert "Drift" in model.to_html(X=X)
        elif type(model) is not WeightedGNB:  # no mean of its pairs' terms was stored
            assert flagged(model, X) == []
            assert np.isnan(model.drift(X)["shift"]).all()
        else:
            with pytest.raises(ValueError, match="Refit"):
                model.drift(X)


def ratings(seed, n_rows=3000):
    rng = np.random.default_rng(seed)
    rating = rng.choice([1.0, 2, 3, 4, 5], n_rows, p=[0.05, 0.05, 0.1, 0.2, 0.6])
    refund = np.minimum(rng.lognormal(size=n_rows), 1)
    X = np.column_stack([rating, np.zeros(n_rows), refund])
    return X, rng.random(n_rows) < rating / 6


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(
    "model",
    [NaiveBayes(), NaiveBayes(n_bins=4), NaiveBayes(binning={0: [2.5]}), WeightedGNB()],
)
@pytest.mark.parametrize(
    ("j", "old", "new"), [(0, 5, 999), (0, 1, 0), (1, 0, 100), (2, 1, 50)]
)
def test_values_outside_the_training_range_are_flagged(model, layout, j, old, new):
    (X, y), fresh = ratings(0), ratings(1)[0]
    model = pickle.loads(pickle.dumps(model.fit(layout(X), y)))
    assert flagged(model, layout(fresh.astype(np.float32))) == []
    fresh[fresh[:, j] == old, j] = new
    assert flagged(model, layout(fresh)) == [f"x{j}"]


@pytest.mark.parametrize("n_bins", ["auto", 3])
def test_a_streams_range_is_that_of_all_its_batches(n_bins):
    X, y = ratings(0)
    order = np.argsort(X[:, 0], kind="stable")
    assert (
        flagged(streamed(NaiveBayes(n_bins=n_bins), X[order], y[order], 250), X) == []
    )


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
@pytest.mark.parametrize("exponent", [1.1, 1.6])
def test_a_fifth_of_the_texts_in_another_language_is_flagged(cls, exponent, tmp_path):
    def texts(seed, n_texts, letter="w"):
        words = np.random.default_rng(seed).zipf(exponent, (n_texts, 10)) % 3000
        return [" ".join(f"{letter}{k}" for k in row) + "." for row in words]

    export.save(cls().fit(texts(0, 1500), np.arange(1500) % 2), tmp_path / "model.json")
    model = export.load(tmp_path / "model.json")
    assert flagged(model, texts(1, 5000)) == []
    assert flagged(model, texts(1, 800) + texts(2, 200, "z")) == ["x0"]


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
def test_new_row_numbers_are_no_drift_for_a_model_that_ignores_them(cls):
    (X, y), new = clients(0, 2000, with_text=False), clients(1, 900, with_text=False)[0]
    model = cls().fit(X.assign(row=np.arange(2000)), y)
    assert not flagged(model, new.assign(row=np.arange(2000, 2900)))
