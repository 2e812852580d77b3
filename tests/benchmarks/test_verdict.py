"""The verdict benchmark's arithmetic."""

import pandas as pd
import pytest

from benchmarks.verdict._page import _gains, _regrets


def test_gains_and_regrets_of_a_worked_example():
    errors = pd.DataFrame(
        [
            ("set", 0, "NaiveBayes", 0.20, True),
            ("set", 0, "AODE", 0.10, False),
            ("set", 1, "NaiveBayes", 0.20, False),
            ("set", 1, "AODE", 0.22, True),
        ],
        columns=["dataset", "split", "model", "realized", "recommended"],
    ).assign(by_default=True)
    means = errors.pivot_table("realized", "dataset", "model")
    assert _gains(means)["AODE"].item() == pytest.approx(0.2)
    lost = _regrets(errors, means)["Recommended"].iloc[0]
    assert lost.tolist() == pytest.approx([5, 6])
