"""Time and memory, each beside a peer in the same run."""

import argparse
import json

from .._pages import RESULTS
from . import _cluster, _page, _peers, _scale, _startup

PARTS = {
    "peers": _peers.measure,
    "startup": _startup.measure,
    "rows": _scale.measure_rows,
    "wide": _scale.measure_wide,
    "dask": _cluster.measure,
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
    RESULTS.mkdir(exist_ok=True)
    files = {part: RESULTS / f"speed-{part}.json" for part in PARTS}
    for part in parser.parse_args(argv).parts:
        results = PARTS[part]()
        files[part].write_text(json.dumps(results, indent=1))
        print(_page.SECTIONS[part](results), flush=True)
    if all(file.exists() for file in files.values()):
        _page.write(
            {part: json.loads(file.read_text()) for part, file in files.items()}
        )
