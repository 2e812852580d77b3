"""The command's flags."""

import argparse
import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .._diagnostics.candidates._naive_models import NAIVE_TYPES
from .._diagnostics.metrics._metrics import METRICS
from .._utils._files import try_writing
from .._version import __version__
from ..export._dialects import DIALECTS

STDOUT, TABLE = "-", "new_rows"
ESTIMATORS = {kind.__name__: kind for kind in NAIVE_TYPES}
_OF_THE_VERDICT = (
    *("demo", "scoring", "cost", "categorical", "text", "drop"),
    *("estimator", "max_features", "groups", "time", "json", "save"),
)
_EXPORTS = "sql", "onnx", "scorecard"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _size(text: str) -> int:
    """Read a number of bytes, such as 4000000000, 4e9 or 4G."""
    found = re.fullmatch(r"(?i)(\d+\.?\d*(?:e\d\d?)?) ?([kmgt]?)(?:i?b)?", text.strip())
    if not found or not (
        size := int(float(found[1]) * 1024 ** " kmgt".index(found[2].lower() or " "))
    ):
        raise argparse.ArgumentTypeError(f"expected a size such as 4G, not {text!r}")
    return size


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(
            f"expected a whole number from 1, not {text!r}"
        )
    return int(text)


def _cost(text: str) -> tuple[str, float]:
    """Read a class and what it costs to miss, such as fraud=15."""
    label, _, number = text.rpartition("=")
    with suppress(ValueError):
        if label and 0 < float(number) < math.inf:
            return label, float(number)
    raise argparse.ArgumentTypeError(
        f"expected a class and a positive number, such as fraud=15, not {text!r}"
    )


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="sknbdiag",
        description="Say whether naive Bayes is good enough for a labelled table, "
        "why not, and which model repairs it.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="CSV, JSON Lines, ARFF, KEEL, xlsx or Parquet",
    )
    add("--demo", action="store_true", help="use scikit-learn's breast cancer data")
    add("--target", metavar="COLUMN", help="the labels: a name, 'first' or 'last'")
    add(
        "--scoring",
        choices=METRICS,
        metavar="NAME",
        help=f"{', '.join(METRICS)}; default: accuracy, or log loss if one class has "
        "over 90%% of the rows",
    )
    add(
        "--positive",
        metavar="LABEL",
        help="the class that average_precision and f1 score, and that reasons speak "
        "for; default: 1, or the rarer",
    )
    add(
        "--cost",
        nargs="+",
        action="extend",
        type=_cost,
        default=[],
        metavar="LABEL=COST",
        help="what it costs to miss a row of a class; default: 1",
    )
    for flag, meaning in [
        ("--categorical", "columns to read as categories, or 'all'"),
        ("--text", "the columns whose words are read; default: those of free text"),
        ("--drop", "columns to leave out"),
    ]:
        add(
            flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=meaning
        )
    add(
        "--text-encoder",
        metavar="NAME",
        help="also judge a pretrained encoder of the texts, such as all-MiniLM-L6-v2; "
        "with --model, the encoder that it was fitted with",
    )
    add(
        "--estimator",
        choices=ESTIMATORS,
        help=f"the naive Bayes to judge: {', '.join(ESTIMATORS)}",
        metavar="NAME",
    )
    add(
        "--max-features",
        type=_count,
        metavar="N",
        help="also judge a WeightedGNB of at most N columns, which --save then saves",
    )
    add("--groups", metavar="COLUMN", help="each row's subject: judge on new subjects")
    add(
        "--time", metavar="COLUMN", help="judge on later rows, by a column or by 'rows'"
    )
    add("--html", metavar="PATH", help="also write a report; with --model, its review")
    add(
        "--json",
        nargs="?",
        const=STDOUT,
        metavar="PATH",
        help="also write the results as JSON; with no PATH, print only that",
    )
    add(
        "--save",
        metavar="MODEL.json",
        help="also fit and save the recommended model; .json.gz compresses it",
    )
    add("--version", action="version", version=f"sknbdiag {__version__}")
    add = parser.add_argument_group("predicting FILE with a saved model").add_argument
    add("--model", metavar="MODEL.json", help="a model that --save wrote")
    add(
        "--output",
        metavar="FILE.csv",
        help="for the classes, probabilities and reasons",
    )
    add = parser.add_argument_group("exporting a --model, with no FILE").add_argument
    add("--onnx", metavar="PATH", help="write it as ONNX, for any language")
    add("--scorecard", metavar="PATH", help="write its points as CSV")
    add(
        "--sql",
        choices=[*DIALECTS, "postgresql"],
        metavar="DIALECT",
        help=f"print a query that predicts in {', '.join(DIALECTS)}",
    )
    add("--table", metavar="NAME", help=f"the table to query; default: {TABLE}")
    add(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns that the query returns too, such as a key",
    )
    add = parser.add_argument_group("reading FILE").add_argument
    add("--no-header", action="store_true", help="columns are then x0, x1 and so on")
    add("--delimiter", metavar="CHAR", help="the character between values")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="for 01/02/2024")
    add("--encoding", metavar="NAME", help="the text encoding")
    add("--max-size", type=_size, metavar="BYTES", help="raise the limits; default 1G")

    arguments = parser.parse_args(argv)
    if arguments.delimiter == r"\t":  # as a shell passes it
        arguments.delimiter = "\t"
    if len(arguments.delimiter or ",") != 1 or arguments.delimiter in (
        '"',
        "\n",
        "\r",
        "",
    ):
        parser.error("--delimiter must be one character, and no quote")
    exports = [name for name in _EXPORTS if getattr(arguments, name) is not None]
    if exports and arguments.model is None:
        parser.error(f"--{exports[0]} needs a --model, which --save writes")
    if exports and (arguments.file or arguments.output or arguments.html):
        parser.error(
            f"--{exports[0]} needs only a --model, and no FILE, --output or --html"
            + "; to write the query to a file, use >" * (exports[0] == "sql")
        )
    if arguments.demo and arguments.text_encoder is not None:
        parser.error("--demo has no text to encode")
    if arguments.text_encoder == "":
        parser.error("--text-encoder needs a model's name or folder")
    if (arguments.table is not None or arguments.keep) and not arguments.sql:
        parser.error("--table and --keep are for the query of --sql")
    if arguments.model is not None and not (exports or arguments.file):
        parser.error("--model needs a FILE to predict, or --onnx, --scorecard or --sql")
    if arguments.model is None and arguments.demo == (arguments.file is not None):
        parser.error("give either a FILE, before the flags, or --demo")
    if arguments.demo and (arguments.target or arguments.no_header):
        parser.error("--demo has its own target and header")
    if arguments.demo and (arguments.groups or arguments.time):
        parser.error("--demo has no groups and no time")
    if arguments.model is None and arguments.output is not None:
        parser.error("--output is for the predictions of a --model")
    if arguments.model is not None and not (
        exports or arguments.output or arguments.html
    ):
        parser.error("--model needs --output, --html or both")
    if arguments.model is not None and arguments.target and not arguments.html:
        parser.error("with --model, --target is for the performance that --html shows")
    for name in _OF_THE_VERDICT if arguments.model is not None else ():
        if getattr(arguments, name):
            flag = name.replace("_", "-")
            parser.error(f"--{flag} is for a verdict, and cannot go with --model")
    if fault := _output_fault(arguments):
        parser.error(fault)
    return arguments


def _output_fault(arguments: argparse.Namespace) -> str | None:
    """Say why an output cannot be written, before any work is done."""
    # An input may be a sheet or a member, as in book.xlsx/Sheet1, or have other links.
    names = (name for name in (arguments.file, arguments.model) if name)
    given = [Path(os.path.expanduser(name)) for name in names]
    inputs = [p for path in given for p in (path, *path.parents) if os.path.isfile(p)]
    outputs = []
    for flag in "html", "json", "save", "output", "onnx", "scorecard":
        name = getattr(arguments, flag)
        if name is None or (flag, name) == ("json", STDOUT):
            continue
        try:
            path = Path(name).expanduser()
            is_input = path.exists() and any(map(path.samefile, inputs))
            if is_input or path.resolve() in outputs:
                return f"--{flag} would overwrite {name}"
            is_folder = path.is_dir() or name.endswith(("/", os.sep))
            if is_folder or not path.resolve().parent.is_dir():
                return f"--{flag} needs a file in an existing folder, not {name}"
            try_writing(path)
        # pathlib raises RuntimeError for a loop of links, and for an unknown ~user.
        except (OSError, RuntimeError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            return f"--{flag} cannot write {name!r}: {cause}"
        outputs.append(path.resolve())
    return None
