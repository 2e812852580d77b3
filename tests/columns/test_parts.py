"""A date's hour, weekday and month: when each is learned, and how it then scores.

The expected values come from a table that has the weekday as a column of its own.
"""

import pickle

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sknbdiag.dask
from sknbdiag import TAN, Discretizer, NaiveBayes, WeightedGNB, export, plot
from tests.export.databases import scored
from tests.family import CLASSIFIERS, COUNTING, streamed

WEEKDAY = "at: weekday"


def sales(seed=0, n_rows=1500):
    """Return rows whose class depends on the weekend, in one shop the other way."""
    rng = np.random.default_rng(seed)
    at = pd.Series(np.datetime64("2024-01-01") + rng.integers(700, size=n_rows))
    shop = rng.choice(["north", "south", "east"], n_rows, p=[0.4, 0.4, 0.2])
    size = rng.normal(size=n_rows)
    odds = 3 * ((at.dt.day_of_week > 4) ^ (shop == "east")) - 1.5 + size
    X = pd.DataFrame(
        {"size": size, "at": at.mask(rng.random(n_rows) < 0.05), "shop": shop}
    )
    return X, (odds + rng.logistic(size=n_rows) > 0).to_numpy(int)


def spelled_out(X):
    """Give the weekday its own column, and make the date a plain number."""
    X = X.copy()
    X.insert(2, WEEKDAY, X["at"].dt.day_of_week.astype("category"))
    return X.assign(at=(X["at"] - pd.Timestamp(0)) / pd.Timedelta(microseconds=1))


def by_column(values):
    """Add the weekday's entry to the date's, on the last axis."""
    merged = np.delete(values, 2, axis=-1)
    merged[..., 1] += values[..., 2]
    return merged


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_a_part_scores_as_its_own_column_would_but_counts_for_its_column(cls):
    (X, y), new = sales(), sales(1, 300)[0]
    model, peer = cls(n_bins=4).fit(X, y), cls(n_bins=4).fit(spelled_out(X), y)
    assert model.n_features_in_ == 3
    assert_allclose(model.predict_proba(new), peer.predict_proba(spelled_out(new)))
    assert_allclose(model.feature_importances_, by_column(peer.feature_importances_))
    assert any(term.startswith(WEEKDAY) for term in model.explain(new[:3])["term"])
    if hasattr(cls, "contributions"):
        expected = by_column(peer.contributions(spelled_out(new)))
        assert_allclose(model.contributions(new), expected, atol=1e-12)
        drift, expected = model.drift(new), peer.drift(spelled_out(new))["shift"]
        assert drift["feature"].tolist() == list(X)
        assert_allclose(drift["shift"], by_column(expected), atol=1e-12)


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
def test_a_part_has_a_table_a_plot_and_a_place_on_the_page(cls):
    X, y = sales()
    model, peer = cls(n_bins=4).fit(X, y), cls(n_bins=4).fit(spelled_out(X), y)
    for asked, name in (WEEKDAY, WEEKDAY), (1, "at"), (2, "shop"), (-1, "shop"):
        found, expected = model.term_table(asked), peer.term_table(name)
        assert name in found
        assert_allclose(found["value"], expected["value"])
    assert WEEKDAY in model.to_html(X=X, y=y)
    assert plot.term(model, WEEKDAY).get_title() == WEEKDAY
    assert WEEKDAY in str(plot.importances(model).get_yticklabels())
    plot.waterfall(model, X[:1])
    plt.close("all")


def test_a_columns_constraints_hold_for_its_parts():
    X, y = sales()
    assert f"{WEEKDAY}, shop" in WeightedGNB().fit(X, y).terms_["features"]
    apart = WeightedGNB(interaction_cst=[["at"]], monotonic_cst=[-1, 0, 0]).fit(X, y)
    assert not [t for t in apart.terms_["features"] if "at" in t and "s" in t]
    assert (np.diff(apart.term_table("size")["value"]) <= 0).all()
    assert "size and shop" in apart.to_html()


@pytest.mark.parametrize("cls", COUNTING)
def test_batches_and_dask_learn_the_part_that_fit_does(cls):
    X, y = sales()
    # The first batch has only Mondays.
    order = np.argsort(X["at"].dt.day_of_week.to_numpy(), kind="stable")
    X, y = X.iloc[order].reset_index(drop=True), y[order]
    whole, stream = cls().fit(X, y), streamed(cls(), X, y, 150)
    spread = sknbdiag.dask.fit(cls(), dd.from_pandas(X.assign(y=y), 3), "y")
    assert_allclose(spread.predict_proba(X), whole.predict_proba(X))
    # A stream has bins of its own, but the same rows on each day.
    assert_array_equal(stream._encoder.names, list(spelled_out(X)))
    assert stream.score(X, y) == pytest.approx(whole.score(X, y), abs=0.02)
    if cls is NaiveBayes:
        found, expected = (m.term_table(WEEKDAY)["count"] for m in (stream, whole))
        assert_array_equal(found, expected)


@pytest.mark.parametrize("cls", [TAN, WeightedGNB])
def test_a_part_is_stored(cls, tmp_path):
    X, y = sales()
    export.save(model := cls().fit(X, y), tmp_path / "model.json")
    for again in (
        export.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert_array_equal(again.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_reads_a_part(dialect):
    X, y = sales(n_rows=600)
    model = WeightedGNB().fit(X, y)
    assert_allclose(scored(dialect, model, X), model.predict_proba(X), atol=1e-9)


def test_a_column_of_only_missing_values_has_missing_parts():
    X, y = sales()
    model, blank = NaiveBayes().fit(X, y), X[:5].assign(at=pd.NaT)
    for missing in None, np.nan:
        found = model.predict_proba(blank.assign(at=missing))
        assert_array_equal(found, model.predict_proba(blank))


def test_the_discretizer_names_its_outputs_by_feature():
    X, y = sales()
    discretizer = Discretizer().fit(X, y)
    assert discretizer.get_feature_names_out().tolist() == list(spelled_out(X))
    assert_array_equal(discretizer.transform(X)[:, 2], X["at"].dt.day_of_week.fillna(7))


def events(seed, n_days, pattern, start="2023-01-02", n_rows=3000):
    """Return moments, and classes whose odds follow ``pattern`` of them."""
    rng = np.random.default_rng(seed)
    seconds = pd.to_timedelta(rng.integers(n_days * 86400, size=n_rows), unit="s")
    at = pd.Timestamp(start) + seconds
    y = np.asarray(pattern(at), float) + rng.logistic(size=n_rows) > 1
    return pd.DataFrame({"at": at}), y


PATTERNS = {
    "nights": (20, lambda at: 2 * (at.hour < 6), ["hour"]),
    "weekends": (60, lambda at: 2 * (at.day_of_week > 4), ["weekday"]),
    "winters": (1100, lambda at: 2 * (at.month < 3), ["month"]),
    "one weekend": (10, lambda at: 2 * (at.day_of_week > 4), []),
    "one winter": (360, lambda at: 2 * (at.month < 3), []),
    "a trend": (1100, lambda at: (at - at.min()).days / 300, []),
    "one busy day": (60, lambda at: 5 * (at.day_of_year == 20), []),
    "nothing": (1100, lambda at: 0 * at.hour, []),
}


@pytest.mark.parametrize(
    ("n_days", "pattern", "parts"), PATTERNS.values(), ids=PATTERNS
)
@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.astype(str)])
def test_a_part_needs_two_cycles_and_a_pattern_that_repeats(
    n_days, pattern, parts, form
):
    X, y = events(0, n_days, pattern)
    for model in NaiveBayes().fit(form(X), y), streamed(NaiveBayes(), form(X), y, 900):
        assert model._encoder.names.tolist() == ["at", *(f"at: {p}" for p in parts)]


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_nights_and_weekends_are_known_in_later_weeks(cls):
    def pattern(at):
        return np.where((at.hour < 6) | (at.day_of_week > 4), 4, -2)

    model = cls().fit(*events(0, 15, pattern))
    assert model.score(*events(1, 14, pattern, "2023-03-01")) > 0.9


def test_given_edges_or_a_monotonic_constraint_leave_a_date_whole():
    X, y = sales()
    edges = {"at": [np.datetime64("2025-01-01")]}
    for model in NaiveBayes(binning=edges), WeightedGNB(monotonic_cst={"at": 1}):
        assert model.fit(X, y)._encoder.names.tolist() == list(X)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.astype(str)])
def test_sql_reads_every_part_on_both_sides_of_1970(dialect, form):
    def pattern(at):
        return at.hour / 8 + at.day_of_week / 2 + at.month / 4 - 3

    X, y = events(0, 1500, pattern, "1968-01-01")
    model, new = NaiveBayes().fit(form(X), y), form(X[:300])
    assert len(model._encoder.names) == 4
    assert_allclose(scored(dialect, model, new), model.predict_proba(new))
