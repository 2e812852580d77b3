"""What importing and compiling cost, each in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

import sknbdiag

_IMPORT = """
import time
start = time.perf_counter()
import sklearn.naive_bayes
middle = time.perf_counter()
import sknbdiag
print(middle - start, time.perf_counter() - middle)
"""
_FIRST_FIT = """
import sys, time, sknbdiag
from sklearn.datasets import load_wine
X, y = load_wine(return_X_y=True)
start = time.perf_counter()
model = getattr(sknbdiag, sys.argv[1])().fit(X, y)
getattr(model, "predict_proba" if hasattr(model, "predict") else "transform")(X)
print(time.perf_counter() - start)
"""


def _run(code: str, *arguments: str, **variables: str) -> list[float]:
    command = [sys.executable, "-c", code, *arguments]
    return list(
        map(float, subprocess.check_output(command, env=os.environ | variables).split())
    )


def _demo_seconds(cache: str) -> float:
    start = time.perf_counter()
    subprocess.check_output(
        [sys.executable, "-m", "sknbdiag", "--demo"],
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    return time.perf_counter() - start


def measure() -> dict[str, list[float]]:
    """Time both imports, and each estimator with a cold and a warm cache."""
    results = {
        "import": list(
            map(median, zip(*[_run(_IMPORT) for _ in range(7)], strict=True))
        )
    }
    for name in sknbdiag.__all__:
        with tempfile.TemporaryDirectory() as cache:
            results[name] = [
                _run(_FIRST_FIT, name, NUMBA_CACHE_DIR=cache)[0] for _ in range(2)
            ]
    with tempfile.TemporaryDirectory() as cache:
        results["`sknbdiag --demo`, with imports"] = [
            _demo_seconds(cache) for _ in range(2)
        ]
    return results
