"""Dates and keys count only where they tell, and later rows score like recent ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from sknbdiag import NaiveBayes, WeightedGNB, export
from tests.export.databases import scored
from tests.family import CLASSIFIERS, streamed

#: From the rows' numbers to a column that rises with them.
CLOCKS = {
    "date": lambda rows: pd.Timestamp("2023") + pd.to_timedelta(rows * 4321, unit="s"),
    "serial": lambda rows: 70_000 + rows,
}
each_clock = pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)


def orders(seed, clock, start=0, n_rows=3000, trend=0.0):
    """Return rows in time order, whose log-odds rise by ``trend`` over 3,000."""
    rng, rows = np.random.default_rng(seed), start + np.arange(n_rows)
    size = rng.normal(size=n_rows)
    y = size - 2 + trend * rows / 3000 + rng.logistic(size=n_rows) > 0
    return pd.DataFrame({"at": clock(rows), "size": size}), y


@each_clock
@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_a_useless_date_does_not_bias_later_rows(cls, clock):
    for seed in range(3):
        (X, y), later = orders(seed, clock), orders(9, clock, 3000)[0]
        found = cls().fit(X, y).predict_proba(later)[:, 1].mean()
        without = cls().fit(X[["size"]], y).predict_proba(later[["size"]])[:, 1].mean()
        assert found == pytest.approx(without, rel=0.15)


@each_clock
@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
def test_a_later_row_gets_the_mean_effect_of_the_last_fifth(cls, clock, tmp_path):
    X, y = orders(0, clock, trend=3)
    export.save(cls().fit(X, y), tmp_path / "model.json")
    model, later = export.load(tmp_path / "model.json"), orders(1, clock, 3010, 50)[0]
    recent = model.contributions(X[-600:].assign(size=0.0))[:, 0]
    assert recent.mean() > 0.5
    found = model.contributions(later.assign(size=0.0))[:, 0]
    assert_allclose(found, recent.mean(), atol=0.02)
    assert_allclose(scored("duckdb", model, later), model.predict_proba(later))


@each_clock
def test_a_stream_moves_its_future_on(clock):
    X, y = orders(0, clock, trend=3)
    model, later = streamed(NaiveBayes(), X, y, 400), orders(1, clock, 3010, 50)[0]
    recent = model.contributions(X[-600:])[:, 0].mean()
    assert_allclose(model.contributions(later)[:, 0], recent, atol=0.02)
    assert recent > 0.5


@pytest.mark.parametrize("n_in_tail", [2, 3, 6, 10])
def test_a_tail_bin_counts_as_far_as_its_rows_differ_from_the_next(n_in_tail):
    """The factor is 1 - 3 / G, with G from SciPy's likelihood-ratio test."""
    x, y = np.arange(10_000) + 0.5, np.arange(10_000) % 5 == 0
    y[-10:] = np.arange(10) < n_in_tail
    model = NaiveBayes().fit(x[:, None], y)
    (bins,) = model._encoder.features
    unshrunk = NaiveBayes(binning=[bins.edges]).fit(x[:, None], y)
    level = bins.edges.searchsorted(x)
    counts = pd.crosstab(level, y).to_numpy()[-2:]
    g = stats.chi2_contingency(counts, correction=False, lambda_=0).statistic
    kept = max(1 - 3 / max(g, 1e-9), 0)
    ends = x[[(level < level[-1]).sum() - 1, -1], None]
    (inner, tail), own = model.decision_function(ends), unshrunk.decision_function(ends)
    assert tail == pytest.approx(kept * own[1] + (1 - kept) * inner, abs=1e-6)
    assert (kept > 0) == (n_in_tail >= 6)


def test_weighted_gnb_gives_no_term_to_keys_and_noise():
    X, y = orders(0, CLOCKS["date"], n_rows=5000)
    rng = np.random.default_rng(1)
    X = X.assign(
        row=X.index, key=rng.integers(10**9, size=5000), noise=rng.random(5000)
    )
    model = WeightedGNB().fit(X, y)
    assert model.terms_["features"].tolist() == ["size"]
    assert_array_equal(model.feature_importances_ > 0, X.columns == "size")
    assert not [
        t for t in model.explain(X[:20])["term"] if t.startswith(("row", "key"))
    ]
    assert special.expit(model.decision_function(X)).mean() == pytest.approx(
        y.mean(), abs=0.01
    )


@pytest.mark.parametrize("seed", range(3))
def test_clocks_that_rise_together_do_not_keep_one_another_in_the_model(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(20_000, 3)), columns=["a", "b", "c"])
    y = 3 * X.a + 2 * X.b * X.c + rng.logistic(size=len(X)) > 0
    for k in range(4):
        X[f"serial {k}"] = rng.integers(1, 3 + k, len(X)).cumsum()
    assert not WeightedGNB().fit(X, y).feature_importances_[3:].any()


def test_keys_that_took_up_much_of_a_small_fit_leave_no_trace():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    y = 6 * X.a + 4 * X.b * X.c + rng.logistic(size=300) > 0
    wider = X.assign(**{f"key {k}": rng.integers(10**9, size=300) for k in range(6)})
    found, expected = (WeightedGNB().fit(t, y).predict_proba(t) for t in (wider, X))
    assert_allclose(found, expected, atol=1e-4)


def test_a_date_that_only_reverses_another_columns_effect_is_kept():
    X, _ = orders(0, CLOCKS["date"])
    y = (X["size"] > 0) ^ (X.index >= 1500)
    assert WeightedGNB().fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
@pytest.mark.parametrize("rule", [lambda x: x >= 500, lambda x: x // 200 == 2])
def test_a_serial_number_that_decides_the_class_is_kept(cls, rule):
    x = np.arange(1000)
    assert cls().fit(x[:, None], rule(x)).score(x[:, None], rule(x)) > 0.97


def test_a_weak_column_that_only_interacts_keeps_its_terms():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 3)), columns=["a", "b", "noise"])
    y = np.sign(X.a * X.b) + rng.logistic(size=4000) > 0
    assert "a, b" in WeightedGNB().fit(X, y).terms_["features"]
