"""Time and memory, each beside a peer in the same run. It needs Linux."""

import argparse
import json
import sys

from .._pages import RESULTS
from . import (
    _cluster,
    _databases,
    _everyday,
    _onnx,
    _page,
    _peers,
    _scale,
    _startup,
    _verdict,
)

PARTS = {
    "verdict": _verdict.measure,
    "classes": _verdict.measure_classes,
    "everyday": _everyday.measure,
    "threads": _everyday.measure_threads,
    "peers": _peers.measure,
    "startup": _startup.measure,
    "rows": _scale.measure_rows,
    "wide": _scale.measure_wide,
    "dask": _cluster.measure,
    "sql": _databases.measure,
    "onnx": _onnx.measure,
}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks speed", description=__doc__)
    parser.add_argument(
        "--parts",
        nargs="*",
        choices=PARTS,
        default=list(PARTS),
        help="what to measure anew; the page uses saved results for the rest",
    )
    parts = parser.parse_args(argv).parts
    if sys.platform != "linux":
        parser.error("this benchmark needs Linux: it reads peak memory from /proc")
    RESULTS.mkdir(exist_ok=True)
    files = {part: RESULTS / f"speed-{part}.json" for part in PARTS}
    for part in parts:
        results = PARTS[part]()
        files[part].write_text(json.dumps(results, indent=1))
        print(_page.SECTIONS[part](results), flush=True)
    if all(file.exists() for file in files.values()):
        _page.write(
            {part: json.loads(file.read_text()) for part, file in files.items()}
        )
