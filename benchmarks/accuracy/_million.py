"""Memory and time on a million rows by 30 features."""

import time
import tracemalloc
from typing import Any

from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from ._measure import scores, warm_up
from ._models import LIGHTGBM, OURS, make

ROWS, FEATURES = 1_000_000, 30


def measure() -> list[dict[str, Any]]:
    """Return the results of WeightedGNB, with its peak bytes, and of LightGBM."""
    X, y = make_classification(
        ROWS + ROWS // 10, FEATURES, n_informative=15, n_redundant=5, random_state=0
    )
    rows = []
    with threadpool_limits(1):
        for name in OURS, LIGHTGBM:
            warm_up(name)
            start = time.process_time()
            model = make(name, X).fit(X[:ROWS], y[:ROWS])
            row = {
                "split": 0,
                "model": name,
                "rows": ROWS,
                "fit": time.process_time() - start,
            }
            rows.append(row | scores(y[ROWS:], model.predict_proba(X[ROWS:])))
        tracemalloc.start()
        make(OURS, X).fit(X[:ROWS], y[:ROWS])
        rows[0]["peak"] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return rows
