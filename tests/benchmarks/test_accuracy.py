import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from benchmarks import accuracy
from benchmarks.accuracy import _million, _sets
from benchmarks.accuracy._measure import scores
from benchmarks.accuracy._models import EBM, FOREST, LIGHTGBM, OURS
from benchmarks.accuracy._page import write_page
from benchmarks.accuracy._summary import by_dataset, duel, targets

from .pages import figures, table_numbers


def results(**by_model):
    """Return a split of each of some sets, from (error, log loss, seconds) by model."""
    names = {"ours": OURS, "forest": FOREST, "lightgbm": LIGHTGBM, "ebm": EBM}
    shared = {
        "split": 0,
        "rows": 99,
        "features": 3,
        "classes": 2,
        "environment": "a PC",
    }
    shared |= {"auc": 0.9, "average_precision": 0.8, "calibration": 1.0}
    return pd.DataFrame(
        {"dataset": dataset, "model": names[model], "error": error, "log_loss": loss}
        | {"fit": seconds, "predict": seconds / 10}
        | shared
        for model, rows in by_model.items()
        for dataset, (error, loss, seconds) in zip(_sets.NAMES, rows, strict=False)
    )


RESULTS = results(
    ours=[(10, 0.2, 1), (20, 0.4, 1)],
    forest=[(12, 0.3, 9), (16, 0.5, 9)],
    lightgbm=[(10, 0.3, 2), (30, 0.4, 2)],
)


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


def test_targets_take_the_better_peer():
    means = by_dataset(RESULTS, _sets.NAMES)
    assert [(t.metric, t.peer, t.met) for t in targets(means)] == [
        ("error", FOREST, False),
        ("log_loss", LIGHTGBM, True),
        ("fit", LIGHTGBM, True),
        ("predict", LIGHTGBM, True),
    ]
    assert duel(means["error"], LIGHTGBM)[0] == "1–1–0"


def test_a_model_that_lacks_a_set_is_not_averaged():
    assert list(by_dataset(RESULTS.iloc[:-1], _sets.NAMES)["error"]) == [OURS, FOREST]


def test_the_page_shows_losses_and_abandoned_fits(tmp_path):
    ebm = results(
        ours=[(50, 0.9, 0.5), (20, 0.4, 1)], ebm=[(9, 0.3, 100), [np.nan] * 3]
    )
    page = write_page(RESULTS, ebm, None, tmp_path)
    rows = table_numbers(page)
    # Mean errors of (10 + 20) / 2 and of the forest's (12 + 16) / 2 are 7.1% apart.
    assert [15, 14, 7.1] in rows
    # Only the second set is lost, by 20 to 16, with equal log losses.
    assert [20, 16, 0.4, 0.4] in table_numbers(page, _sets.NAMES[1])
    assert [10, 10, 0.2, 0.3] not in rows
    # The EBM gave up on the second set, so only the first is compared: by our scores
    # from the main run, and our time from the EBM's.
    assert [10, 9] in [row[:2] for row in rows]
    assert [10, 0.2, 9, 0.3, 0.5, 100] in table_numbers(page, _sets.NAMES[0])
    assert [1, 200] in [row[-2:] for row in rows]
    assert [file.is_file() for file in figures(page)] == [True]


def test_the_command_saves_merges_and_rewrites(tmp_path, data_dir, monkeypatch):
    monkeypatch.setenv("SKNBDIAG_DATA", str(data_dir))
    monkeypatch.setattr(_million, "ROWS", 500)
    folders = ["--results", str(tmp_path), "--output", str(tmp_path), "--splits", "1"]
    accuracy.main([*folders, "--datasets", "Hepatitis", "million"])
    accuracy.main([*folders, "--datasets", "Hepatitis", "--models", OURS])
    saved = pd.read_csv(tmp_path / "accuracy.csv")
    assert sorted(saved["model"]) == sorted(accuracy.MODELS)
    assert saved["error"].between(0, 40).all()
    page = tmp_path / "accuracy.md"
    text = page.read_text("utf-8")
    million = pd.read_csv(tmp_path / "accuracy-million.csv").set_index("model")
    assert million["rows"].to_dict() == {OURS: 500, LIGHTGBM: 500}
    measured = million.loc[OURS, ["error", "log_loss", "fit"]].tolist()
    assert pytest.approx(measured, abs=0.005) in table_numbers(page, OURS)
    page.unlink()
    accuracy.main([*folders, "--page-only"])
    assert page.read_text("utf-8") == text


def test_no_page_without_results(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        accuracy.main(["--page-only", "--results", str(tmp_path)])
    assert "has no results of WeightedGNB" in capsys.readouterr().err
