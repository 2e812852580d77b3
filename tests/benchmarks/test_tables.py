import subprocess
import sys

import numpy as np
import pandas as pd
import pooch
import pytest
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score

from benchmarks import _datasets, _statistics, tables
from benchmarks.__main__ import BENCHMARKS
from benchmarks._pages import ROOT
from benchmarks.tables import _published, _readings, _run, _summary
from sknbdiag import (
    AsymmetricGNB,
    DependencyDiagnostics,
    Discretizer,
    NaiveBayes,
    SymmetricGNB,
)

from .pages import figures, table_numbers


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_wilcoxon_equals_scipy(shift):
    gains = np.append(np.random.default_rng(0).normal(shift, size=20), 0)
    expected = stats.wilcoxon(gains, zero_method="zsplit", method="approx").zstatistic
    z, mark = _statistics.wilcoxon_z(gains)
    assert z == pytest.approx(expected)
    assert mark == {-1: "*", 0: "", 1: "+"}[shift]


def test_wilcoxon_gives_the_printed_values_from_the_printed_errors():
    errors = _summary.uci(_published.VALUES.loc["error"])
    printed = zip(_published.ENHANCED, _published.WILCOXON["error"], strict=True)
    for method, cell in printed:
        z, mark = _statistics.wilcoxon_z(errors["NB"] - errors[method])
        # One tie in the rounded table moves z by 0.02.
        assert (z, mark) == (pytest.approx(float(cell[:-1]), abs=0.025), cell[-1])


# By the binomial table, 15 of 20 is the least that is significant, and 6 of 6.
@pytest.mark.parametrize(
    ("wins", "losses", "mark"),
    [(15, 5, "+"), (14, 6, ""), (5, 15, "*"), (6, 0, "+"), (5, 0, ""), (0, 0, "")],
)
def test_significance_mark(wins, losses, mark):
    ties = [0.1 + 0.2 - 0.3] * (20 - wins - losses)
    assert _statistics.significance_mark([1] * wins + [-1] * losses + ties) == mark


def test_auc_and_meta_prediction_equal_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.integers(8, size=23).astype(float)
    y = rng.normal(2 - x, 2)
    predicted = cross_val_predict(LinearRegression(), x[:, None], y, cv=LeaveOneOut())
    assert _statistics.auc(y < 0, x) == pytest.approx(roc_auc_score(y < 0, x))
    assert _summary.meta_prediction(pd.Series(x), pd.Series(y)) == pytest.approx(
        (
            100 * np.mean(predicted * y < 0),
            roc_auc_score(y < 0, -predicted),
            100 * np.mean(y > 0),
        )
    )


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    return X, (y == 2).to_numpy(int)


def test_literal_reading_equals_the_package(wine):
    X, y = wine
    train, test = _datasets.splits(y, 1)[0]

    def encode(n_bins, all_rows):
        return Discretizer(n_bins=n_bins).fit(X.iloc[train]).transform(X)

    scores = dict(_readings.scores(encode, y, train, test, 5))
    for method, model in {
        "NB: Literal": NaiveBayes(alpha=1.0),
        "GNB_s: Literal": SymmetricGNB(smoothing="paper"),
        "GNB_a: Literal": AsymmetricGNB(smoothing="paper"),
        "GNB_s: Laplace smoothing": SymmetricGNB(smoothing="laplace"),
        "GNB_a: Laplace smoothing, and one matching as above": AsymmetricGNB(
            smoothing="laplace", matching="shared"
        ),
    }.items():
        model.set_params(n_bins=5).fit(X.iloc[train], y[train])
        np.testing.assert_allclose(
            scores[method], model.decision_function(X.iloc[test])
        )


@pytest.mark.parametrize(
    ("reading", "symmetric", "joined"),
    [
        ({}, True, [[1, 1], [1, 1]]),
        ({}, False, [[1, 1], [0, 0]]),
        ({"shared": True}, False, [[1, 1], [0, 0]]),
        ({"across_classes": "min"}, True, [[0, 0], [0, 0]]),
        ({"across_classes": "positive"}, True, [[0, 0], [0, 0]]),
        ({"qualify": "signed"}, True, [[1, 0], [1, 0]]),
        ({"bar_unseen": "class"}, True, [[1, 0], [1, 0]]),
        ({"bar_unseen": "training"}, True, [[1, 1], [1, 1]]),
    ],
)
def test_which_pairs_each_reading_joins(reading, symmetric, joined):
    # The two features are equal in class 0, and nearly independent in class 1.
    cells = np.array([[0, 0], [1, 1], [0, 0], [0, 1], [1, 0], [1, 1]])
    sizes = [50, 50, 26, 24, 24, 26]
    counts = _readings.Counts(
        cells.repeat(sizes, axis=0), np.repeat([0, 0, 1, 1, 1, 1], sizes)
    )
    levels = counts.levels(np.array([[0, 0], [0, 1]]))
    terms = counts.terms(levels, _readings.Reading(**reading), symmetric)
    np.testing.assert_array_equal(terms[..., 1] > 0, joined)


def test_command_writes_results_and_page(wine, tmp_path, monkeypatch, capsys):
    X, y = wine
    monkeypatch.setattr(_datasets, "load", lambda name: wine)
    options = ["--datasets", "wine", "--splits", "2", "--output", str(tmp_path)]
    tables.main([*options, "--jobs", "1"])

    errors, predictors = [], []
    for train, test in _datasets.splits(y, 2):
        model = NaiveBayes(n_bins=5, alpha=1.0).fit(X.iloc[train], y[train])
        errors.append(100 - 100 * model.score(X.iloc[test], y[test]))
        diagnostics = DependencyDiagnostics(n_bins=5, smoothing="paper", candidates=[])
        predictors.append(diagnostics.fit(X.iloc[train], y[train]).mean_score_error_)
    saved = pd.read_csv(tmp_path / "splits.csv")
    np.testing.assert_allclose(_summary.by_split(saved, "error")["NB"], errors)
    np.testing.assert_allclose(
        _summary.by_split(saved, "score_error")[_run.PREDICTOR], predictors
    )
    page = tmp_path / "tables.md"
    # The paper's Table 6 gives naive Bayes 2.81 on Wine, and 1.31 on BCF, not run here.
    ours = [round(np.mean(errors), 2), round(np.std(errors, ddof=1), 1)]
    assert [*ours, 2.81] in [row[:3] for row in table_numbers(page, "Wine")]
    assert [1.31] in [row[:1] for row in table_numbers(page, "BCF")]
    assert [file.is_file() for file in figures(page)] == [True] * 2
    assert f"{ours[0]:.2f} (2.81)" in capsys.readouterr().out


def test_rebuilt_bcf_gives_the_published_errors(load):
    X, y = load("BCF")
    assert X.shape == (913, 100)
    for method in "NB", "AODE", "WAODE", "HNB":
        model = _run.MODELS[method][0](**_run.AS_PUBLISHED)
        error = 1 - cross_val_score(model, X, y, cv=_datasets.splits(y, 20)).mean()
        published = _published.VALUES.loc[("error", "BCF"), method]
        assert 100 * error == pytest.approx(published, abs=0.25)


def test_downloads_are_announced_before_they_start(tmp_path, monkeypatch, capsys):
    def offline(url, *_):
        assert url in capsys.readouterr().out
        raise OSError

    monkeypatch.delenv("SKNBDIAG_DATA", raising=False)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path)
    monkeypatch.setattr(pooch, "retrieve", offline)
    with pytest.raises(SystemExit):
        tables.main(["--output", str(tmp_path)])
    assert "set SKNBDIAG_DATA" in capsys.readouterr().err


def test_the_tables_need_nothing_of_the_other_benchmarks():
    code = "import sys, benchmarks.tables; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    others = {"lightgbm", "dask", *(f"benchmarks.{name}" for name in BENCHMARKS)}
    assert others & set(modules.split()) == {"benchmarks.tables"}
