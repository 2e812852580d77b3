"""Reproduce the Monte Carlo studies of Rish."""

import argparse
from pathlib import Path

from .._pages import DOCS
from ._figures import panel
from ._page import figure_path, page
from ._study import GENERATORS, sweep


def main(argv: list[str]) -> None:
    """Write montecarlo.md and its figures."""
    parser = argparse.ArgumentParser(
        "python -m benchmarks montecarlo",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--problems", type=int, default=1000, help="problems a point")
    parser.add_argument("--seed", type=int, default=0, help="seed of each generator")
    parser.add_argument("--output", type=Path, default=DOCS, help="folder to write to")
    options = parser.parse_args(argv)
    if options.problems < 2:
        parser.error("--problems must be at least 2, to give a standard deviation")
    if not 0 <= options.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")
    (options.output / "figures").mkdir(parents=True, exist_ok=True)
    results = {name: sweep(name, options.problems, options.seed) for name in GENERATORS}
    for name, result in results.items():
        panel(name, result).savefig(options.output / figure_path(name))
    path = options.output / "montecarlo.md"
    path.write_text(page(results, options.problems, options.seed), "utf-8")
    print(f"Wrote {path}")
