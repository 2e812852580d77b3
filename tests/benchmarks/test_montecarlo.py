import numpy as np
import pytest

from benchmarks import montecarlo
from benchmarks.montecarlo._claims import claims
from benchmarks.montecarlo._study import Sweep, sweep, tracking

from .pages import figures


@pytest.mark.parametrize(
    ("generator", "statements"),
    [
        ("ZeroBayesRisk", ["Theorem 1", "error rises", "C=0) rises", "C=0) peaks"]),
        ("EXTREME", ["vanishes"]),
        ("FUNC1", ["functional", "independence", "worst between"]),
    ],
)
def test_rishs_statements_hold(generator, statements):
    upheld = [
        c.published for c in claims(generator, sweep(generator, 25, 0)) if c.holds
    ]
    assert [s for s in statements if not any(s in text for text in upheld)] == []


def test_tracking_separates_the_trend_from_the_scatter():
    # The means rise together, and the deviations from them are opposed.
    error, measure = np.array([[0, 2], [4, 6]]), np.array([[2, 0], [6, 4]])
    measures = {"Excess error": error, "m": measure, "flat": np.ones((2, 2))}
    result = Sweep(np.arange(2), measures)
    assert tracking(result, "m") == pytest.approx((0.6, 1, -1))
    assert tracking(result, "flat") == (None, None, None)


def test_the_command_writes_its_page(tmp_path):
    montecarlo.main(["--problems", "2", "--output", str(tmp_path)])
    assert [f.is_file() for f in figures(tmp_path / "montecarlo.md")] == [True] * 3


def test_one_problem_is_refused(capsys):
    with pytest.raises(SystemExit):
        montecarlo.main(["--problems", "1"])
    assert "at least 2" in capsys.readouterr().err
