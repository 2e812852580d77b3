"""A saved model as ONNX, as a scorecard or as SQL."""

import argparse
import io
import sys
from collections.abc import Iterator

from .._classifiers._base import model_of
from .._diagnostics._verdict import printable
from .._utils._files import write_atomically
from .._utils._parameters import warn_user
from ..export import to_onnx, to_sql
from ..export._json import read_model
from ..export._json_classifier import NoEncoderError
from ..export._scorecard import scorecard
from ..io._formats import Format, checked, used_columns
from ..io._messages import listing
from ._arguments import TABLE
from ._csv import write_csv
from ._predicting import positive_label


def export(arguments: argparse.Namespace) -> Iterator[str]:
    """Write what the flags ask for, and yield what to print."""
    try:
        model, reading = read_model(arguments.model)
    except NoEncoderError:
        raise ValueError(
            "The model reads free text through an encoder, which no export can hold. "
            "Predict with --model, --text-encoder and --output."
        ) from None
    if model_of(model).dependencies is not None:
        raise ValueError(
            "Only a NaiveBayes, TAN or WeightedGNB can be exported, as its score is a "
            f"sum of fixed tables. This model is {type(model).__name__}. To save a "
            "WeightedGNB whatever the verdict, pass --max-features with --save."
        )
    # All are made before any is written, so that a refusal leaves no file behind.
    positive = positive_label(model, reading, arguments.positive)
    graph = None if arguments.onnx is None else to_onnx(model)
    card = None if arguments.scorecard is None else scorecard(model, positive)
    query = arguments.sql and to_sql(
        model,
        TABLE if arguments.table is None else arguments.table,
        dialect=arguments.sql,
        keep=arguments.keep,
        predictions=True,
    )
    if reading is not None and (query or graph is not None):
        names = used_columns(model_of(model).encoder)
        _warn_of_parsed_columns(checked(reading, names), bool(query))
    written = []
    if graph is not None:
        write_atomically(arguments.onnx, graph.SerializeToString())
        written.append(f"Wrote the model as ONNX to {arguments.onnx}.")
    if card is not None:
        write_csv(arguments.scorecard, {k: v.tolist() for k, v in card.items()})
        written.append(f"Wrote the scorecard to {arguments.scorecard}.")
    # Beside a query, all that is printed must be SQL.
    yield from ("-- " * bool(query) + printable(line) for line in written)
    if query:
        yield f"{_for_stdout(query)};"


def _warn_of_parsed_columns(formats: dict[str, Format], is_sql: bool) -> None:
    """Name the columns that the command parsed, and that an export must get parsed."""
    needs = {
        "as plain numbers, with 12% as 0.12": lambda own: own.unit == "%",
        "as plain numbers": lambda own: (
            own.unit != "%" and (own.unit or own.decimal == ",")
        ),
        "as dates or timestamps, which in SQLite are ISO 8601 text": lambda own: (
            is_sql and own.kind == "date"
        ),
    }
    for form, applies in needs.items():
        if names := [name for name, own in formats.items() if applies(own)]:
            warn_user(f"The export takes {listing(names)} {form}.")


def _for_stdout(query: str) -> str:
    """Keep a query's categories exact in a file, and harmless in a terminal."""
    if sys.stdout.isatty():
        return "\n".join(map(printable, query.split("\n")))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    return query
