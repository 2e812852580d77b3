"""Fitting on Parquet files that are larger than the workers' memory."""

import tempfile
import time
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster

import sknbdiag
import sknbdiag.dask

from ._scale import long_table, status

_FILES, _FILE_ROWS, _WORKER_MEMORY = 100, 100_000, 2**30


def _frame(seed: int) -> pd.DataFrame:
    X, y = long_table(_FILE_ROWS, seed)
    return pd.DataFrame(X).add_prefix("x").assign(label=y)


def measure() -> dict[str, Any]:
    results: dict[str, Any] = {"rows": _FILES * _FILE_ROWS, "limit": _WORKER_MEMORY}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=_WORKER_MEMORY,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        for seed in range(_FILES):
            _frame(seed).to_parquet(
                Path(folder, f"{seed}.parquet"), use_dictionary=False
            )
        results["bytes"] = sum(file.stat().st_size for file in Path(folder).iterdir())
        frame, test = dd.read_parquet(folder), _frame(_FILES)
        labels = test.pop("label")
        sknbdiag.dask.fit(
            sknbdiag.SymmetricGNB(), frame.partitions[:4], "label"
        )  # warms up
        start = time.perf_counter()
        frame.mean().compute()
        results["scan"], results["models"] = time.perf_counter() - start, {}
        for name in "NaiveBayes", "SymmetricGNB", "AODE":
            start = time.perf_counter()
            model = sknbdiag.dask.fit(getattr(sknbdiag, name)(), frame, "label")
            middle = time.perf_counter()
            sknbdiag.dask.predict_proba(
                model, frame.drop(columns="label")
            ).mean().compute()
            seconds = middle - start, time.perf_counter() - middle
            results["models"][name] = [*seconds, 1 - model.score(test, labels)]
        results["peak"] = max(client.run(status, "VmHWM").values())
    return results
