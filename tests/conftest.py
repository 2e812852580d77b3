import gc
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_finish():
    """Spare every later garbage collection the search of all the imported modules."""
    gc.freeze()
    gc.set_threshold(20_000)  # and collect less often


def require(available, reason):
    """Skip for want of outside material, except in CI, which must have it."""
    if not available:
        (pytest.fail if os.environ.get("SKNBDIAG_REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(os.environ.get("SKNBDIAG_DATA", SHARED / "data"))
    require(folder.is_dir(), "needs the public data sets: set SKNBDIAG_DATA")
    return folder


@pytest.fixture(scope="session")
def load(data_dir):
    """Give a function from a benchmark set's name to its features and labels."""

    @cache
    def load(name):
        from benchmarks import _datasets

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SKNBDIAG_DATA", str(data_dir))
            return _datasets.load(name)

    return load


@pytest.fixture(scope="session")
def telco(load):
    X, y = load("telco-churn")
    return X.drop(columns="customerID"), y


@pytest.fixture
def one_repeat(monkeypatch):
    """Cross-validate a small table only once, in a test that is not about repeats."""
    splits = "sknbdiag._diagnostics.cross_validation._splits"
    monkeypatch.setattr(f"{splits}._MOST_REPEATS", 1)
