"""The diagnostics of a column that yields two features: a date and its weekday.

Every later column then has a feature whose position is not its own. The expected values
come from a table that has the weekday as a column.
"""

import pickle

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import sknbdiag.dask
from sknbdiag import DependencyDiagnostics, NaiveBayes, plot
from tests.columns.test_parts import WEEKDAY, sales, spelled_out
from tests.diagnostics.test_cautions import oversampled

pytestmark = pytest.mark.usefixtures("one_repeat")


def table(seed=0, n_rows=900):
    """Return the sales, with a last column that nearly repeats the first."""
    X, y = sales(seed, n_rows)
    noise = np.random.default_rng(seed + 9).normal(0, 0.1, n_rows)
    return X.assign(weight=X["size"] + noise), y


def both(X, y, groups=None, **parameters):
    """Fit on the table, and on the same with the weekday as a column."""
    # Folds of a given cv do not depend on the rows' values, as the default ones do.
    parameters = {"cv": KFold(3) if groups is None else None, "n_bins": 4} | parameters
    return [
        DependencyDiagnostics(**parameters).fit(rows, y, groups=groups)
        for rows in (X, spelled_out(X))
    ]


def assert_same_findings(ours, peer):
    assert ours.verdict_.log_losses == pytest.approx(peer.verdict_.log_losses, 1e-3)
    assert ours.verdict_.recommended == peer.verdict_.recommended
    assert ours.verdict_.cautions == peer.verdict_.cautions
    assert_allclose(ours.causes_["log_loss"], peer.causes_["log_loss"], rtol=1e-3)
    assert_array_equal(ours.redundancies_["features"], peer.redundancies_["features"])
    for name in "pairs_", "features_":
        found, expected = (pd.DataFrame(getattr(d, name)) for d in (ours, peer))
        pd.testing.assert_frame_equal(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": np.arange(900) // 6, "candidates": ["TAN"]},
        {"estimator": NaiveBayes(n_bins=3), "candidates": ["TAN"]},
        {"estimator": make_pipeline(NaiveBayes(n_bins=3)), "candidates": ["TAN"]},
    ],
    ids=["all candidates", "groups", "estimator", "pipeline"],
)
def test_a_part_is_diagnosed_as_its_own_column_would_be(options):
    ours, peer = both(*table(), **options)
    assert_same_findings(ours, peer)
    assert ours.redundancies_["features"].tolist() == ["size, weight"]
    assert ours.pairs_["feature_a"][ours.pairs_["gain"].argmax()] == WEEKDAY
    assert ours.n_features_in_ == 4


def test_a_pipelines_steps_may_pass_a_date_on():
    X, y = table()
    keep = make_column_transformer(
        ("drop", []), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(keep.set_output(transform="pandas"), NaiveBayes(n_bins=3))
    assert_same_findings(*both(X, y, estimator=pipeline, candidates=["TAN"]))


def test_a_misshapen_feature_after_the_date_is_named():
    X, _ = table(n_rows=3000)
    rng = np.random.default_rng(1)
    X["amount"] = rng.random(3000)
    y = (X["amount"] > 0.96) ^ (rng.random(3000) < 0.01)
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"]).fit(X, y)
    assert "Its bins miss the effect of amount." in str(diagnostics.verdict_)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["leak", "identifier", "text", "dropped", "repeats"])
def test_a_caution_names_the_right_column(kind):
    (X, y), rng = table(), np.random.default_rng(1)
    options = {"candidates": ["NaiveBayes"], "text_features": None}
    X["extra"] = {
        "leak": y + rng.random(900),
        "identifier": 5000 + rng.permutation(900),
        "text": [" ".join(f"w{i}" for i in rng.integers(300, size=12)) for _ in y],
    }.get(kind, rng.normal(size=900))
    if kind == "dropped":
        keep = make_column_transformer(("passthrough", ["size", "weight"]))
        options["estimator"] = make_pipeline(keep, GaussianNB())
    if kind == "repeats":
        subject = rng.integers(200, size=900)
        X, y = X.iloc[subject].assign(now=rng.normal(size=900)), y[subject]
        X = X.drop(columns="extra").assign(user=subject)
    cautions = DependencyDiagnostics(**options).fit(X, y).verdict_.cautions
    named = {
        "dropped": "drops 'at', 'shop' and 'extra',",
        "repeats": "values of 'user'",
    }
    assert named.get(kind, "'extra'") in cautions[kind]


def test_interpolated_rows_are_found_after_the_date():
    numbers, y = oversampled(np.random.default_rng(0).lognormal(size=(600, 3)), 40, 520)
    X = pd.DataFrame(numbers, columns=list("abc"))
    X.insert(0, "at", table(n_rows=len(y))[0]["at"])
    verdict = DependencyDiagnostics(candidates=["NaiveBayes"]).fit(X, y).verdict_
    assert "SMOTE" in verdict.cautions["repeats"]


def test_text_after_the_date():
    (X, y), rng = table(n_rows=400), np.random.default_rng(1)
    X["note"] = [
        " ".join([["poor", "fine"][label ^ (rng.random() < 0.2)], *words])
        for label, words in zip(
            y, rng.choice(list("abcdefghij"), (400, 6)), strict=True
        )
    ]
    ours, peer = both(X, y, candidates=["TAN"], text_features=["note"])
    assert_same_findings(ours, peer)
    assert "The words of note" in pickle.loads(pickle.dumps(ours)).to_html()


@pytest.mark.parametrize("output", ["errors", "merged"])
def test_both_outputs(output):
    (X, y), new = table(), table(1, 200)[0]
    ours, peer = both(X, y, output=output, candidates=[])
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    assert (f"{WEEKDAY} & shop" in ours.get_feature_names_out()) == (output == "merged")
    assert_allclose(ours.transform(new), peer.transform(spelled_out(new)))
    assert_allclose(ours.fit_transform(X, y), peer.fit_transform(spelled_out(X), y))


def test_schemata_take_a_features_name_or_a_columns_position():
    ours, peer = both(*table(), candidates=[])
    for asked, names in [
        ((WEEKDAY, "shop"), (WEEKDAY, "shop")),
        ((2, -1), ("shop", "weight")),
    ]:
        found, expected = ours.schemata(pair=asked), peer.schemata(pair=names)
        assert (found["feature_a"][0], found["feature_b"][0]) == names
        assert_allclose(found["epsilon"], expected["epsilon"])


def test_a_pickle_evaluates_reports_and_plots():
    (X, y), (new, labels) = table(), table(1, 400)
    ours, peer = both(X, y, candidates=["TAN", "WeightedGNB"])
    ours = pickle.loads(pickle.dumps(ours))
    expected = peer.evaluate(spelled_out(new), labels).log_losses
    assert ours.evaluate(new, labels).log_losses == pytest.approx(expected, 1e-3)
    assert f"<li>{WEEKDAY} × shop</li>" in ours.to_html()
    assert WEEKDAY in plot.harm_map(ours).get_legend().get_texts()[0].get_text()
    assert plot.pair_cells(ours, (WEEKDAY, 2)).get_xlabel() == "shop"
    for draw in plot.causes, plot.cancellation, plot.corrected_scores:
        assert draw(ours).has_data()
    plt.close("all")


def test_dask_finds_what_the_default_folds_do_in_memory():
    X, y = table()
    diagnostics = DependencyDiagnostics(n_bins=2, candidates=["TAN"])
    spread = sknbdiag.dask.fit(diagnostics, dd.from_pandas(X.assign(y=y), 3), "y")
    local = DependencyDiagnostics(n_bins=2, candidates=["TAN"]).fit(X, y)
    assert spread.features_["feature"].tolist() == list(spelled_out(X))
    assert_allclose(spread.pairs_["gain"], local.pairs_["gain"], atol=1e-9)
    assert spread.verdict_.errors == pytest.approx(local.verdict_.errors, abs=0.02)
    assert spread.verdict_.recommended == "TAN"
