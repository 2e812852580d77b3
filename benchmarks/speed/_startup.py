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
import pathlib, pickle, sys, time, sknbdiag
from sklearn.datasets import load_wine
X, y = load_wine(return_X_y=True)
name, file = sys.argv[1], pathlib.Path(sys.argv[2])
start = time.perf_counter()
model = getattr(sknbdiag, name)().fit(X, y) if name else pickle.loads(file.read_bytes())
getattr(model, "predict_proba" if hasattr(model, "predict") else "transform")(X)
print(time.perf_counter() - start)
file.write_bytes(pickle.dumps(model))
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
    """Time both imports, and each estimator: cold, warm, and loaded and cold."""
    results = {
        "import": list(
            map(median, zip(*[_run(_IMPORT) for _ in range(7)], strict=True))
        )
    }
    for name in sknbdiag.__all__:
        with tempfile.TemporaryDirectory() as folder:
            file = f"{folder}/model.pkl"
            # With no name, it loads the model that the last run saved.
            results[name] = [
                _run(_FIRST_FIT, fitted, file, NUMBA_CACHE_DIR=f"{folder}/{cache}")[0]
                for fitted, cache in [(name, "a"), (name, "a"), ("", "b")]
            ]
    with tempfile.TemporaryDirectory() as cache:
        results["`sknbdiag --demo`, with imports"] = [
            _demo_seconds(cache) for _ in range(2)
        ]
    return results
