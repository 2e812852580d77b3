import numpy as np
import pytest
from sklearn import metrics

from benchmarks import accuracy
from benchmarks._pages import DOCS
from benchmarks.accuracy import _ablation, _million, _results, _sets
from benchmarks.accuracy._measure import scores
from benchmarks.accuracy._models import OURS, STOPPED
from benchmarks.accuracy._page import write_page
from benchmarks.accuracy._summary import duel
from sknbdiag import WeightedGNB

from .pages import figures, table_numbers

#: Two modern sets that were not tuned on.
FIRST, SECOND = _sets.NAMES[1], _sets.NAMES[3]


@pytest.fixture
def saved(tmp_path):
    for name, split, model, error, loss, seconds in [
        (FIRST, 0, OURS, 10, 0.19, 1),
        (FIRST, 0, STOPPED, 12, 0.39, 2),
        (FIRST, 1, OURS, 50, 0.99, 1),  # a split that the peer did not run
        (SECOND, 0, OURS, 20, 0.44, 1),
        (SECOND, 0, STOPPED, 16, 0.39, 8),
    ]:
        row = {"split": split, "model": model, "fit": seconds, "predict": seconds / 10}
        _results.save(tmp_path, name, [row | {"error": error, "log_loss": loss}])
    return tmp_path


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, proba = rng.integers(3, size=200), rng.dirichlet([3, 3, 3], 200)
    found = scores(y, proba)
    assert found["error"] == pytest.approx(
        100 * metrics.zero_one_loss(y, proba.argmax(1))
    )
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, proba))
    assert found["auc"] == pytest.approx(
        metrics.roc_auc_score(y, proba, multi_class="ovr")
    )
    assert found["average_precision"] == pytest.approx(
        metrics.average_precision_score(np.eye(3)[y], proba)
    )


def test_calibration_error_by_hand():
    # Sure at 0.95 and right half the time; sure at 0.75 and always right.
    proba = np.array([[0.95, 0.05], [0.95, 0.05], [0.25, 0.75], [0.25, 0.75]])
    assert scores(np.array([0, 1, 1, 1]), proba)["calibration"] == pytest.approx(35)


def test_thinning_leaves_the_share_of_positives():
    y = np.repeat([0, 1], [1990, 500])
    assert np.bincount(y[_sets.thin(y, 0.005)]).tolist() == [1990, 10]


def test_a_duel_by_hand(saved):
    # The ratios of the log losses are 0.2 / 0.4 and 0.45 / 0.4.
    found = duel(_results.read(saved), STOPPED, _sets.NAMES)
    assert found == pytest.approx((2, -0.25, -0.1875, 1, 1, 4, 4))


def test_the_page_shows_the_losses(saved):
    page = write_page(saved, saved)
    assert table_numbers(page, STOPPED)[0] == pytest.approx(
        [2, -25, -18.8, 1, 1, 4, 4], abs=0.11
    )
    assert len(table_numbers(page, FIRST)) == 1
    assert table_numbers(page, SECOND)[0][-1] == pytest.approx(12.5, abs=0.5)
    assert [file.is_file() for file in figures(page)] == [True]


def test_the_committed_results_give_the_committed_page(tmp_path):
    page = write_page(_results.FOLDER, tmp_path)
    assert page.read_text("utf-8") == (DOCS / page.name).read_text("utf-8")


def test_the_command_saves_merges_and_rewrites(tmp_path, data_dir, monkeypatch):
    monkeypatch.setenv("SKNBDIAG_DATA", str(data_dir))
    monkeypatch.setattr(_million, "ROWS", 500)
    folders = ["--results", str(tmp_path), "--output", str(tmp_path), "--splits", "1"]
    accuracy.main([*folders, "--datasets", "Hepatitis", "million"])
    accuracy.main([*folders, "--datasets", "Hepatitis", "--models", OURS])
    saved = _results.read(tmp_path)
    assert sorted(saved["model"]) == sorted(accuracy.MODELS)
    assert saved["error"].between(0, 40).all()
    page = tmp_path / "accuracy.md"
    text = page.read_text("utf-8")
    million = _results.read(tmp_path, ["million"]).set_index("model")
    measured = million.loc[OURS, ["error", "log_loss", "fit"]].tolist()
    assert pytest.approx(measured, abs=0.05) in table_numbers(page, OURS)
    page.unlink()
    accuracy.main([*folders, "--page-only"])
    assert page.read_text("utf-8") == text


def test_no_page_without_results(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        accuracy.main(["--page-only", "--results", str(tmp_path)])
    assert "has no results of WeightedGNB" in capsys.readouterr().err


def test_the_ablation_table_by_hand(saved):
    """The ratios are 0.3 / 0.2 on a set that was tuned on, and 0.3 / 0.5 on another."""
    (folder := saved / _ablation.FOLDER).mkdir()
    for name, loss in (_sets.TUNING[0], 0.19), (FIRST, 0.49):
        row = {"split": 0, "error": 10}
        whole = row | {"model": OURS, "log_loss": loss, "fit": 2}
        without = row | {"model": "Kernel smoothing", "log_loss": 0.29, "fit": 1}
        _results.save(folder, name, [whole, without])
    (found,) = table_numbers(write_page(saved, saved), "Kernel smoothing")
    assert found == pytest.approx([2, 100 * (0.9**0.5 - 1), -40, 50, -50], abs=0.06)


@pytest.mark.parametrize("name", ["wilt", "NusaX (Indonesian)"])
def test_each_ablation_changes_the_fit_and_is_undone(name, data_dir, monkeypatch):
    monkeypatch.setenv("SKNBDIAG_DATA", str(data_dir))
    whole, *without = (row["log_loss"] for row in _ablation.measure(name, 0))
    assert without
    assert whole not in without
    data = _ablation.split_of_any(name, 0)
    again = data.probabilities(WeightedGNB().fit(data.X_train, data.y_train))
    assert scores(data.y_test, again)["log_loss"] == whole
