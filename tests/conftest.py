import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def require(available, reason):
    """Skip for want of outside material, except in CI, which must have it."""
    if not available:
        (pytest.fail if os.environ.get("SKNBDIAG_REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(os.environ.get("SKNBDIAG_DATA", SHARED / "data"))
    require(folder.is_dir(), "needs the public data sets: set SKNBDIAG_DATA")
    return folder
