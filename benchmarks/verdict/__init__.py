"""How well the verdict, from training rows alone, predicts held-out results."""

import argparse
import warnings

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import _datasets
from .._pages import RESULTS
from . import _measure, _page


def main(argv: list[str]) -> None:
    everything = [*_datasets.UCI, *_datasets.MORE]
    parser = argparse.ArgumentParser(
        "python -m benchmarks verdict", description=__doc__
    )
    parser.add_argument("--datasets", nargs="+", choices=everything, metavar="NAME")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--draws", type=int, default=100, help="of each simulation")
    arguments = parser.parse_args(argv)
    names = arguments.datasets or everything
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.filterwarnings("ignore", "The least populated class")
        _measure.times("Wine")  # compiles
        times = pd.DataFrame(map(_measure.times, tqdm(names, "Timing")))
        errors = pd.concat(
            _measure.errors(name, arguments.splits) for name in tqdm(names, "Splits")
        )
        simulations = _measure.simulations(arguments.draws)
    RESULTS.mkdir(exist_ok=True)
    errors.to_csv(RESULTS / "verdict.csv", index=False)
    whole = names == everything and arguments.splits >= 10 and arguments.draws >= 100
    print(_page.write(errors, times, simulations, publish=whole))
