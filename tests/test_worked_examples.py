"""docs/credit.md and docs/routing.md run, and do what they say."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from sknbdiag import WeightedGNB, export

PAGE = Path(__file__).parent.parent / "docs" / "credit.md"


def run(page, data, folder, monkeypatch):
    (folder / data.name).symlink_to(data.resolve())
    monkeypatch.chdir(folder)
    exec(
        "\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8"))),
        ran := {},
    )
    plt.close("all")
    return ran


def test_from_file_to_sql(data_dir, tmp_path, monkeypatch):
    ran = run(
        PAGE, data_dir / "modern/credit_default_taiwan.csv", tmp_path, monkeypatch
    )
    model, X, y = ran["model"], ran["X_new"], ran["y_new"]
    assert ran["diagnostics"].verdict_.recommended == "WeightedGNB"
    assert model.terms_["order"].tolist() == [1] * 10
    limits = ran["card"].query("term == 'LIMIT_BAL'")["points"].tolist()
    assert (len(limits), limits[-1]) == (6, limits[-2])
    assert not {"SEX", "MARRIAGE", "AGE", "EDUCATION"} & {*model.feature_names_in_}
    proba = model.predict_proba(X)
    richer = model.predict_proba(X.assign(LIMIT_BAL=X["LIMIT_BAL"] + 50_000))
    assert (richer[:, 1] <= proba[:, 1]).all()
    for month in "023456":
        later = [X[:500].assign(**{f"PAY_{month}": late}) for late in range(-2, 10)]
        assert (np.diff(list(map(model.decision_function, later)), axis=0) >= 0).all()
    free = WeightedGNB().fit(ran["X"], ran["y"])
    assert log_loss(y, proba) < 1.02 * log_loss(y, free.predict_proba(X))

    assert np.array_equal(ran["flagged"], proba[:, 1] > 1 / 6)
    quoted = re.search(r"from about (\S+) to (\S+)\.", PAGE.read_text("utf-8")).groups()
    costs = ran["by_probability"], ran["mean_cost"](ran["flagged"])
    assert_allclose(costs, np.array(quoted, float), atol=0.01)
    assert "PAY_0" in ran["reasons"].index
    assert "Calibration" in Path("credit.html").read_text("utf-8")
    assert_allclose(ran["scored"].loc[X.index], proba, atol=1e-9)
    assert np.array_equal(export.load("credit.json").predict_proba(X), proba)
    assert not ran["fresh"]["drifted"].any()
    assert ran["broken"].query("drifted")["feature"].tolist() == ["PAY_0"]
    assert ran["campaign"]["drifted"].any()
    assert not model.score_drift(X)["drifted"].any()


def test_routing_queries(data_dir, tmp_path, monkeypatch):
    page = PAGE.with_name("routing.md")
    ran = run(page, data_dir / "corpora/banking77.csv", tmp_path, monkeypatch)
    assert_allclose([ran["chosen"]["coverage"], ran["is_sure"].mean()], 0.75, atol=0.05)
    assert ran["is_right"][ran["is_sure"]].mean() > 0.975
    assert 0 < len(ran["issues"]) < 0.02 * len(ran["known"])
    assert ran["caught"].mean() > 0.7
