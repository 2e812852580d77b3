"""The whole family beside logistic regression and tree ensembles."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from .._datasets import DataUnavailableError
from .._pages import DOCS, RESULTS, environment
from . import _million, _sets
from ._measure import measure
from ._models import EBM, LIGHTGBM, MODELS, OURS
from ._page import write_page

MILLION = "million"


def main(argv: list[str]) -> None:
    """Run the benchmark, save its results, and write its page from all that is saved.

    Parameters
    ----------
    argv : list of str
        The options that ``python -m benchmarks accuracy --help`` lists.
    """
    parser = _parser()
    args = parser.parse_args(argv)
    if args.splits is not None and args.splits < 1:
        parser.error(f"--splits must be at least 1, got {args.splits}")
    files = [args.results / f"accuracy{end}.csv" for end in ("", "-ebm", "-million")]
    if not args.page_only:
        args.results.mkdir(parents=True, exist_ok=True)
        try:
            _measure_all(args, *files)
        except DataUnavailableError as error:
            parser.exit(1, f"{error}\n")
    results, ebm, million = (pd.read_csv(f) if f.exists() else None for f in files)
    if results is None or OURS not in set(results["model"]):
        message = f"No page written: {files[0]} has no results of {OURS}.\n"
        parser.exit(int(args.page_only), message)
    print(f"Wrote {write_page(results, ebm, million, args.output)}")


def _measure_all(args: argparse.Namespace, scores: Path, ebm: Path, big: Path) -> None:
    chosen = [n for name in args.datasets for n in _sets.COLLECTIONS.get(name, [name])]
    rows = {n: len(_sets.load(n)[1]) for n in chosen if n != MILLION}
    if args.ebm:
        small = [name for name in rows if rows[name] < _sets.EBM_ROWS]
        tasks = [(name, split) for split in range(args.splits or 1) for name in small]
        _run(tasks, (OURS, LIGHTGBM, EBM), args.jobs, ebm)
        return
    splits, tasks = args.splits or _sets.SPLITS, []
    for name in sorted(rows, key=rows.__getitem__, reverse=True):
        most = splits if rows[name] <= _sets.SMALL_ROWS else _sets.FEW_SPLITS
        tasks += [(name, split) for split in range(min(splits, most))]
    _run(tasks, args.models, args.jobs, scores)
    if MILLION in chosen:
        pd.DataFrame(_million.measure()).to_csv(big, index=False)


def _run(
    tasks: Sequence[tuple[str, int]], models: Sequence[str], jobs: int, file: Path
) -> None:
    """Measure, and after each split replace its rows in ``file``."""
    saved = pd.read_csv(file) if file.exists() else None
    machine = environment("lightgbm", *["interpret-core"] * (EBM in models))
    calls = (delayed(measure)(name, split, models) for name, split in tasks)
    done = Parallel(jobs, return_as="generator", batch_size=1)(calls)
    for rows in tqdm(done, total=len(tasks), unit="split", disable=None):
        saved = pd.concat([saved, pd.DataFrame(rows).assign(environment=machine)])
        saved = saved.drop_duplicates(["dataset", "split", "model"], keep="last")
        saved.to_csv(file, index=False)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks accuracy",
        description=f"{__doc__} New results replace saved ones of the same split.",
    )
    add, groups = parser.add_argument, [*_sets.COLLECTIONS, MILLION]
    add(
        "--datasets",
        nargs="+",
        default=groups,
        choices=[*groups, *_sets.NAMES],
        metavar="NAME",
        help=f"data sets, or any of {', '.join(groups)} (default: all)",
    )
    add(
        "--models",
        nargs="+",
        default=MODELS,
        choices=MODELS,
        metavar="NAME",
        help=f"any of {', '.join(MODELS)} (default: all)",
    )
    add(
        "--splits",
        type=int,
        help=f"splits of each set (default: {_sets.SPLITS}, or 1 with --ebm); sets of "
        f"over {_sets.SMALL_ROWS} rows get at most {_sets.FEW_SPLITS}",
    )
    add("--jobs", type=int, default=1, help="processes, of one thread each")
    add(
        "--ebm",
        action="store_true",
        help="run instead the Explainable Boosting Machine, on the sets of under "
        f"{_sets.EBM_ROWS} rows (needs interpret-core)",
    )
    add("--page-only", action="store_true", help="rewrite the page from saved results")
    add("--results", type=Path, default=RESULTS, help="the folder of the CSV files")
    add("--output", type=Path, default=DOCS, help="the folder of the page")
    return parser
