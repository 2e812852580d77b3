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
    assert not any("SEX" in features for features in joined)
    proba = model.predict_proba(X)
    richer = model.predict_proba(X.assign(LIMIT_BAL=X["LIMIT_BAL"] + 50_000))
    assert (richer[:, 1] <= proba[:, 1]).all()
    free = WeightedGNB().fit(ran["X"], ran["y"])
    assert log_loss(y, proba) < 1.01 * log_loss(y, free.predict_proba(X))
    assert "PAY_0" in ran["reasons"].index
    assert_allclose(ran["scored"].loc[X.index], proba, atol=1e-9)
    assert np.array_equal(export.load("credit.json").predict_proba(X), proba)
