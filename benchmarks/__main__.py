"""Run one benchmark: ``python -m benchmarks NAME [options]``.

Each benchmark is a module with ``main(argv)``, imported only when it is asked for.
"""

import argparse
import importlib
import sys

BENCHMARKS = {
    "tables": "Tables 6 to 8 of Stephens et al. on the UCI and KEEL sets",
    "exact": "Tables 1 to 5 and 9 and Figures 1 to 7, on exact distributions",
    "montecarlo": "Rish's Monte Carlo studies",
    "accuracy": "every classifier beside logistic regression and tree ensembles",
    "verdict": "how well the verdict predicts held-out results",
    "causes": "how often the repairs and the groups find a planted cause",
    "columns": "what useless keys, names and dates cost on later rows",
    "terms": "what pruning and constraints cost, and the term intervals' coverage",
    "decisions": "what ten columns cost, and how cut-offs and label issues hold",
    "transformer": "what the transformer's columns are worth to another model",
    "text": "the classifiers on raw text, beside a pipeline and two SVMs",
    "speed": "time and memory beside peers",
}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        epilog="\n".join(f"{name:13}{text}" for name, text in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=BENCHMARKS)
    name = parser.parse_args(argv[:1]).name
    importlib.import_module(f"benchmarks.{name}").main(argv[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
