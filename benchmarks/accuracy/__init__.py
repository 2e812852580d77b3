"""Every classifier beside tree ensembles, other readable models and naive Bayes."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from .._datasets import DataUnavailableError
from .._pages import DOCS, environment
from . import _ablation, _blanks, _million, _results, _sets, _text
from ._measure import measure
from ._models import MODELS, OURS, SLOW_PEERS
from ._page import MILLION, write_page

_GROUPS = _sets.COLLECTIONS | {
    "text": _text.NAMES,
    "corpora": _ablation.TEXTS,
    MILLION: (MILLION,),
}


def main(argv: list[str]) -> None:
    """Run the benchmark, save its results, and write its page from all saved."""
    parser = _parser()
    args = parser.parse_args(argv)
    if args.splits is not None and args.splits < 1:
        parser.error(f"--splits must be at least 1, got {args.splits}")
    if not args.page_only:
        try:
            _measure_all(args)
        except DataUnavailableError as error:
            parser.exit(1, f"{error}\n")
    if OURS not in set(_results.read(args.results).get("model", [])):
        message = f"No page written: {args.results} has no results of {OURS}.\n"
        parser.exit(int(args.page_only), message)
    print(f"Wrote {write_page(args.results, args.output)}")


def _measure_all(args: argparse.Namespace) -> None:
    chosen = [n for name in args.datasets for n in _GROUPS.get(name, [name])]
    tasks = [(name, split) for name in chosen for split in range(_n_splits(name, args))]
    if args.ablation:
        measure, folder = _ablation.measure, args.results / _ablation.FOLDER
    elif args.blanks:
        measure, folder = _blanks.measure, args.results / _blanks.FOLDER
    else:
        measure = partial(_measure, models=args.models, with_slow=args.slow)
        folder = args.results
    folder.mkdir(parents=True, exist_ok=True)
    calls = (delayed(measure)(name, split) for name, split in tasks)
    done = Parallel(args.jobs, return_as="generator", batch_size=1)(calls)
    for (name, _), rows in zip(
        tasks, tqdm(done, total=len(tasks), disable=None), strict=True
    ):
        _results.save(folder, name, rows)
    machine = environment("lightgbm", *SLOW_PEERS.values() if args.slow else ())
    note = args.results / "machines.txt"
    known = note.read_text("utf-8").splitlines() if note.exists() else []
    note.write_text(
        "".join(f"{m}\n" for m in dict.fromkeys([*known, machine])), "utf-8"
    )


def _n_splits(name: str, args: argparse.Namespace) -> int:
    """Return how many splits of a set this run takes, which may be none."""
    if args.blanks:
        return int(name in _sets.NAMES)
    if name == MILLION:
        return int(not args.ablation)
    if name in _ablation.TEXTS:  # The text benchmark compares the models on these.
        return int(args.ablation)
    is_small = name in _text.NAMES or len(_sets.load(name)[1]) <= _sets.SMALL_ROWS
    most = _sets.SPLITS if is_small else _sets.FEW_SPLITS
    return min(args.splits or most, most)


def _measure(
    name: str, split: int, models: Sequence[str], with_slow: bool
) -> list[dict[str, Any]]:
    if name == MILLION:
        return _million.measure()
    if name in _text.NAMES:
        return _text.measure(name, split)
    is_affordable = with_slow and split == 0 and name in _sets.FOR_SLOW_PEERS
    slow = [m for m in SLOW_PEERS if is_affordable and (m, name) not in _sets.TOO_SLOW]
    return measure(name, split, [*models, *slow])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks accuracy",
        description=f"{__doc__} New results replace saved ones of the same split.",
    )
    add = parser.add_argument
    add(
        "--datasets",
        nargs="+",
        default=list(_GROUPS),
        choices=[*_GROUPS, *_ablation.NAMES],
        metavar="NAME",
        help=f"data sets, or any of {', '.join(_GROUPS)} (default: all)",
    )
    add(
        "--models",
        nargs="+",
        default=MODELS,
        choices=MODELS,
        metavar="NAME",
        help=f"any of {'; '.join(MODELS)} (default: all)",
    )
    add(
        "--slow",
        action="store_true",
        help=f"also run the slow peers, which need {', '.join(SLOW_PEERS.values())}",
    )
    add("--ablation", action="store_true", help=f"fit {OURS} without each part instead")
    add("--blanks", action="store_true", help="blank the leading columns instead")
    add(
        "--splits",
        type=int,
        help=f"splits of each set (default: {_sets.SPLITS}); sets of over "
        f"{_sets.SMALL_ROWS} rows get at most {_sets.FEW_SPLITS}",
    )
    add("--jobs", type=int, default=1, help="processes, of one thread each")
    add("--page-only", action="store_true", help="rewrite the page from saved results")
    add(
        "--results",
        type=Path,
        default=_results.FOLDER,
        help="the folder of the CSV files",
    )
    add("--output", type=Path, default=DOCS, help="the folder of the page")
    return parser
