"""How well the verdict, from training rows alone, predicts held-out results."""

import argparse
import warnings
from itertools import product

import pandas as pd
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import _datasets
from .._pages import RESULTS
from . import _measure, _page, _simulations


def main(argv: list[str]) -> None:
    everything = [*_datasets.UCI, *_datasets.MORE, *_datasets.MODERN]
    parser = argparse.ArgumentParser(
        "python -m benchmarks verdict", description=__doc__
    )
    parser.add_argument("--datasets", nargs="+", choices=everything, metavar="NAME")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--draws", type=int, default=100, help="of each simulation")
    arguments = parser.parse_args(argv)
    names = arguments.datasets or everything
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", UserWarning)  # the cautions say the same
        _measure.times("Wine")  # compiles
        timed = [name for name in names if name not in _datasets.MODERN] or names
        times = pd.DataFrame(map(_measure.times, tqdm(timed, "Timing")))
        # What is not timed runs on every core.
        run = Parallel(n_jobs=-1)
        errors = pd.concat(
            run(
                delayed(_measure.errors)(n, arguments.splits)
                for n in tqdm(names, "Splits")
            )
        )
        inspected = [*names, *_datasets.LARGE] if names == everything else names
        cautions = {
            name: _measure.cautions(name) for name in tqdm(inspected, "Cautions")
        }
        adequacy = _simulations.adequacy(arguments.draws)
        cases = list(product(_simulations.COVERAGE_PROBLEMS, (300, 1000)))
        covered = run(
            delayed(_simulations.coverage)(*case, 2 * arguments.draws)
            for case in tqdm(cases, "Coverage")
        )
    RESULTS.mkdir(exist_ok=True)
    errors.to_csv(RESULTS / "verdict.csv", index=False)
    whole = names == everything and arguments.splits >= 5 and arguments.draws >= 100
    coverage = dict(zip(cases, covered, strict=True))
    print(_page.write(errors, times, cautions, adequacy, coverage, publish=whole))
