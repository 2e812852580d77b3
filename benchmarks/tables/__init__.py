"""Reproduce Tables 6 to 8 and Figures 8 and 9 of Stephens et al."""

import argparse
import json
import shlex
import time
from pathlib import Path

import pandas as pd

from .. import _datasets
from .._pages import DOCS, RESULTS, environment
from ._page import printed_tables, write_page
from ._run import run

NAMES = (*_datasets.UCI, *_datasets.TEXT)
N_SPLITS = 20


def main(argv: list[str]) -> None:
    """Run the benchmark, save each split's results, and write the page.

    Parameters
    ----------
    argv : list of str
        The command's options.
    """
    parser = _parser()
    options = parser.parse_args(argv)
    if options.splits < 2 or options.jobs == 0:
        parser.error("--splits must be at least 2, and --jobs must not be 0")
    full = options.datasets is None and options.splits == N_SPLITS
    folder = options.output or RESULTS / ("tables" if full else "tables-partial")
    scores, record = folder / "splits.csv", folder / "run.json"
    if not options.redraw:
        start = time.perf_counter()
        try:
            data = _load(options.datasets)
        except (_datasets.DataUnavailableError, ValueError) as error:
            parser.exit(1, f"{error}\n")
        folder.mkdir(parents=True, exist_ok=True)
        run(data, options.splits, options.jobs).to_csv(scores, index=False)
        facts = {
            "command": f"{parser.prog} {shlex.join(argv)}".strip(),
            "minutes": f"{(time.perf_counter() - start) / 60:.1f}",
            "environment": environment(),
        }
        record.write_text(json.dumps(facts), encoding="utf-8")
    elif not (scores.exists() and record.exists()):
        parser.error(f"--redraw found no results in {folder}")
    page = write_page(
        pd.read_csv(scores),
        json.loads(record.read_text(encoding="utf-8")),
        DOCS if full and options.output is None else folder,
    )
    print(printed_tables(pd.read_csv(scores)))
    print(f"The page is {page}, and each split's results are in {scores}.")


def _load(chosen: list[str] | None) -> dict[str, tuple]:
    names = [name for name in NAMES if name in (chosen or NAMES)]
    _datasets.announce_downloads(names)
    return {name: _datasets.load(name) for name in names}


def _dataset(text: str) -> str:
    matches = [name for name in NAMES if name.lower().startswith(text.lower())]
    if len(matches) != 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} must be the start of exactly one of: {', '.join(NAMES)}"
        )
    return matches[0]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks tables", description=__doc__)
    add = parser.add_argument
    add("--datasets", nargs="+", type=_dataset, help="names, or their first letters")
    add("--splits", type=int, default=N_SPLITS, help="how many (default: %(default)s)")
    add("--jobs", type=int, default=-1, help="processes (default: one for each core)")
    add(
        "--output",
        type=Path,
        help="folder for the results and the page (default: under results/, and a "
        "full run's page in docs/)",
    )
    add("--redraw", action="store_true", help="write the page from the saved results")
    return parser
