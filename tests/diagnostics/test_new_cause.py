"""A new cause takes one file."""

import json
import pickle
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from sknbdiag import DependencyDiagnostics, plot
from sknbdiag._cli._main import main
from sknbdiag._diagnostics import causes
from sknbdiag._diagnostics.causes._registry import CAUSES, find_causes

MODULE = """
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from ..metrics._predictions import Predictions
from ._cause import Cause


class LocalPatterns(Cause):
    position = 9
    repair = "Ask the neighbours"
    doing = "asking the neighbours"
    meaning = "the class follows small regions"

    @staticmethod
    def measure_fold(baseline, fold):
        rows, train = fold.folds.data.rows, fold.split.train
        train = np.setdiff1d(train, fold.split.test)
        X = np.column_stack([column.values for column in rows.table.each_column()])
        model = KNeighborsClassifier().fit(X[train], rows.target.index[train])
        return np.log(0.98 * model.predict_proba(X[fold.positions]) + 0.01)

    def predictions(self):
        return Predictions(np.vstack(self.scores.measured[self.name]))

    def sentence(self, sequence, findings, subject):
        return f"The classes lie in patches that {subject} cannot see."
"""


@pytest.fixture(autouse=True)
def new_cause(tmp_path, monkeypatch):
    (tmp_path / "local_patterns.py").write_text(MODULE)
    causes.__path__.append(str(tmp_path))
    monkeypatch.setitem(CAUSES, "local_patterns", find_causes()["local_patterns"])
    causes.__path__.pop()
    yield
    del sys.modules[f"{causes.__name__}.local_patterns"]


def chessboard():
    X = np.random.default_rng(0).uniform(0, 4, size=(2000, 2))
    return pd.DataFrame(X, columns=["a", "b"]), X.astype(int).sum(axis=1) % 2


def test_it_reaches_the_table_the_verdict_the_plot_and_the_report():
    X, y = chessboard()
    fitted = DependencyDiagnostics(candidates=["TAN"], cv=KFold(4)).fit(X, y)
    diagnostics = pickle.loads(pickle.dumps(fitted))
    steps = diagnostics.causes_
    assert steps["cause"].tolist() == ["calibration", "redundancy", "local_patterns"]
    peer = KNeighborsClassifier()
    proba = cross_val_predict(peer, X, y, cv=KFold(4), method="predict_proba")
    assert steps["score"][-1] == pytest.approx(np.mean(proba.argmax(axis=1) == y))
    assert steps["log_loss"][-1] == pytest.approx(log_loss(y, 0.98 * proba + 0.01))

    assert "patches that naive Bayes cannot see" in str(diagnostics.verdict_)
    assert "sking the neighbours" in str(diagnostics.verdict_)
    assert "the class follows small regions" in diagnostics.to_html()
    ax = plot.causes(diagnostics)
    assert "Ask the neighbours" in ax.get_yticklabels()[-1].get_text()
    plt.close(ax.figure)


def test_it_reaches_the_command(tmp_path, capsys):
    X, y = chessboard()
    X.assign(y=y).to_csv(table := tmp_path / "table.csv", index=False)
    main([str(table), "--target", "y", "--json", str(tmp_path / "out.json")])
    assert "ask the neighbours" in capsys.readouterr().out
    results = json.loads((tmp_path / "out.json").read_text())
    assert results["causes"][-1]["cause"] == "local_patterns"
