"""How well the verdict, from training rows alone, predicts held-out results."""

import argparse
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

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
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--draws", type=int, default=100, help="of each simulation")
    arguments = parser.parse_args(argv)
    names = arguments.datasets or everything
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", UserWarning)  # the cautions say the same
        _measure.times("Wine")  # compiles
        timed = [name for name in names if name in _datasets.MODERN[1::2]] or names
        times = pd.DataFrame(map(_measure.times, tqdm(timed, "Timing")))
        results = pd.concat(_each(_measure.results, names, arguments.splits).values())
        small = results["dataset"][results["rows"] < _page.FEW_ROWS].unique()
        seeds = _each(_measure.by_seed, list(small))
        inspected = [*names, *_datasets.LARGE] if names == everything else names
        cautions = _each(_measure.cautions, inspected)
        simulations = _each(
            _simulations.verdicts, list(_simulations.PROBLEMS), arguments.draws
        )
        cases = list(product(_simulations.COVERAGE_PROBLEMS, (300, 1000, 3000)))
        coverage = _each(_simulations.coverage, cases, arguments.draws)
    RESULTS.mkdir(exist_ok=True)
    results.to_csv(RESULTS / "verdict.csv", index=False)
    whole = names == everything and arguments.splits >= 3 and arguments.draws >= 100
    print(_page.write(results, times, seeds, cautions, simulations, coverage, whole))


def _each(measure: Callable[..., Any], cases: list[Any], *rest: Any) -> dict[Any, Any]:
    """Measure every case, on all the cores: for what is not timed."""
    calls = (delayed(measure)(case, *rest) for case in tqdm(cases, measure.__name__))
    return dict(zip(cases, Parallel(n_jobs=-1, batch_size=1)(calls), strict=True))
