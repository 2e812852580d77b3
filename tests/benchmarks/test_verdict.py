"""The verdict benchmark's arithmetic."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.verdict._measure import ALWAYS, _is_beaten
from benchmarks.verdict._page import _gains, _regrets


def test_gains_and_regrets_of_a_worked_example():
    results = pd.DataFrame(
        [
            ("set", 0, "NaiveBayes", 0.20, 0.6, True),
            ("set", 0, ALWAYS, 0.10, 0.3, False),
            ("set", 1, "NaiveBayes", 0.20, 0.7, False),
            ("set", 1, ALWAYS, 0.22, 0.5, True),
        ],
        columns=["dataset", "split", "model", "realized", "log_loss", "recommended"],
    )
    means = results.pivot_table("realized", "dataset", "model")
    assert _gains(means)[ALWAYS].item() == pytest.approx(0.2)
    lost = _regrets(results, results["recommended"]).iloc[0]
    assert lost.tolist() == pytest.approx([5, 0.56 / 0.41 - 1])


def test_a_wrong_good_enough_is_caught():
    X = np.random.default_rng(0).integers(2, size=(400, 2))
    for y, is_beaten in (X[:, 0] ^ X[:, 1], True), (X[:, 0], False):
        assert _is_beaten(["TAN"], (X[:200], y[:200]), (X[200:], y[200:])) is is_beaten
