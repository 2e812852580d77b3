"""docs/credit.md runs, and does what it says."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from sknbdiag import WeightedGNB, export

PAGE = Path(__file__).parent.parent / "docs" / "credit.md"


def test_from_file_to_sql(data_dir, tmp_path, monkeypatch):
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8")))
    name = re.search(r'read_table\("(.*?)"', code)[1]
    (tmp_path / name).symlink_to(data_dir.resolve() / "modern" / name)
    monkeypatch.chdir(tmp_path)
    exec(code, ran := {})
    plt.close("all")

    model, X, y = ran["model"], ran["X_new"], ran["y_new"]
    assert ran["diagnostics"].verdict_.recommended == "WeightedGNB"
    joined = model.terms_["features"][model.terms_["order"] > 1]
    assert 0 < len(joined) <= 10
    assert not {"SEX", "MARRIAGE", "AGE", "EDUCATION"} & {*model.feature_names_in_}
    proba = model.predict_proba(X)
    richer = model.predict_proba(X.assign(LIMIT_BAL=X["LIMIT_BAL"] + 50_000))
    assert (richer[:, 1] <= proba[:, 1]).all()
    for month in "023456":
        later = [X[:500].assign(**{f"PAY_{month}": late}) for late in range(-2, 10)]
        assert (np.diff(list(map(model.decision_function, later)), axis=0) >= 0).all()
    free = WeightedGNB().fit(ran["X"], ran["y"])
    assert log_loss(y, proba) < 1.01 * log_loss(y, free.predict_proba(X))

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
