import numpy as np
import pandas as pd
import pytest

from sknbdiag._cli import main


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"zone": rng.integers(14, size=400), "side": rng.choice(["l", "r"], 400)}
    )
    frame["size"] = rng.normal(size=400).round(3)
    frame["label"] = np.where(
        (frame["zone"] % 2 == 0) == (frame["side"] == "l"), "yes", "no"
    )
    return frame


@pytest.fixture
def run(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
