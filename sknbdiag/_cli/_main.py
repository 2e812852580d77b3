"""From flags to a fitted `DependencyDiagnostics`, and from that to output."""

import argparse
import io
import math
import os
import shlex
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import FixedThresholdClassifier, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils import shuffle
from sklearn.utils.validation import has_fit_parameter

from .._classifiers._base import BaseClassifier, model_of
from .._classifiers._methods import review_of
from .._classifiers._naive_bayes import NaiveBayes
from .._classifiers._weighted._estimator import WeightedGNB
from .._columns._embeddings import remembering_vectors
from .._columns._reading import CATEGORY
from .._columns._target import read_labels
from .._diagnostics._estimator import (
    DependencyDiagnostics,
    analysis_of,
    findings_of,
)
from .._diagnostics._shown import report_details
from .._diagnostics._verdict import printable
from .._diagnostics.candidates._pipelines import final_model
from .._diagnostics.candidates._resolving import configured
from .._pages._report._page import page
from .._pages._review import review_page
from .._utils._files import write_atomically
from .._utils._messages import number_of, rewording
from .._utils._parameters import warn_user, without_repeated_warnings
from .._utils._typing import State
from ..export._json import write_model
from ..io._columns import find_column
from ..io._formats import reading_of, used_columns
from ..io._messages import listing
from ..io._options import Options
from ..io._read import read_file
from ..io._spellings import warn_of_spellings
from ._arguments import ESTIMATORS, STDOUT, parse
from ._csv import write_csv
from ._exporting import export
from ._predicting import NewRows, features_of, label_named
from ._progress import progress, show_encoding
from ._results import as_json, as_text
from ._wording import in_flags


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments.text_encoder:  # Its library's bars would cut through the status line.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        with (
            warnings.catch_warnings(record=True) as caught,
            rewording(in_flags),
            remembering_vectors(show_encoding),
        ):
            warnings.simplefilter("default", UserWarning)
            of_model = export if arguments.file is None else _predict
            for output in (_diagnose if arguments.model is None else of_model)(
                arguments
            ):
                while caught:
                    _tell("warning", caught.pop(0).message)
                print(output, flush=True)
            for warning in caught:
                _tell("warning", warning.message)
    except BrokenPipeError:  # as under `head`; spare the flush at exit too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, TypeError, OSError, ImportError) as error:
        _tell("error", error)
        return 1
    except MemoryError:
        _tell("error", "The table does not fit in memory. Try some of its rows.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _tell(kind: str, message: object) -> None:
    print(f"sknbdiag: {kind}: {printable(str(message))}", file=sys.stderr)


def _predict(arguments: argparse.Namespace) -> Iterator[str]:
    with progress("Reading"):
        options = _reader_options(arguments)
        target = options.pop("target", None)
        new = NewRows.read(
            arguments.model,
            arguments.file,
            options,
            arguments.positive,
            arguments.text_encoder,
        )
        labels = None if target is None else new.labels(target)
    if arguments.html and not hasattr(new.model, "to_html"):
        raise ValueError(
            "--html reviews a NaiveBayes, TAN or WeightedGNB, whose score is a sum of "
            f"fixed tables. This model is {type(new.model).__name__}."
        )
    if arguments.output:
        with progress("Predicting"):
            write_csv(arguments.output, new.predictions())
        yield printable(
            f"Wrote {number_of(len(new.X), 'prediction')} to {arguments.output}."
        )
    if arguments.html:
        with progress("Writing the review"):
            source = Path(arguments.file).name
            review = review_of(new.model, new.X, labels, new.positive)
            review_page(review, arguments.html, source)
        yield printable(f"Wrote the model's review to {arguments.html}.")
    yield from map(printable, new.drift())


def _diagnose(arguments: argparse.Namespace) -> Iterator[str]:
    """Yield the results once they are known, so that no later fault loses them."""
    with progress("Reading"):
        source, table, target, unused, how = (
            _demo() if arguments.demo else _read(arguments)
        )
    columns = list(table)
    # A subject's key and the time say how to split the rows, and are not features.
    splitting = {
        flag: find_column(columns, name)
        for flag, name in [("--groups", arguments.groups), ("--time", arguments.time)]
        if name is not None
        and (flag == "--groups" or name != "rows" or name in columns)
    }
    for flag, name in splitting.items():
        if name == target:
            raise ValueError(f"{flag} names the target, {target!r}.")
    if "--time" in splitting:
        table = _in_time_order(table, splitting["--time"])
    dropped = [*_named(columns, arguments.drop), *splitting.values(), *unused]
    excluded = {target, *dropped}
    features = [name for name in columns if name not in excluded]
    if not features:
        raise ValueError(f"No column is left to predict {target!r} from.")
    categorical: Any = "all"
    if arguments.categorical != ["all"] or "all" in columns:
        categorical = [
            c for c in _named(columns, arguments.categorical) if c in features
        ]
    y = table[target]
    # Read here first, so that a fault is named as the user would name it.
    classes, _ = read_labels(y, f"The target {target!r}")
    baseline = ESTIMATORS[arguments.estimator or NaiveBayes.__name__]
    groups = table[splitting["--groups"]] if "--groups" in splitting else None
    diagnostics = DependencyDiagnostics(
        categorical_features=categorical or "from_dtype",
        text_features=[c for c in _named(columns, arguments.text) if c in features]
        or "auto",
        text_encoder=arguments.text_encoder,
        scoring=arguments.scoring,
        pos_label=label_named("--positive", arguments.positive, classes.tolist()),
        costs=_costs(arguments.cost, classes.tolist()),
        estimator=None if baseline is NaiveBayes else baseline(),
        cv=None if arguments.time is None else TimeSeriesSplit(),
        n_jobs=-1,
    )
    X = (
        {n: table[n] for n in features}
        if arguments.demo
        else features_of(table, features)
    )
    if diagnostics.estimator is not None and _is_one_text(X, y, diagnostics):
        # scikit-learn's models take words as nearly everyone gives them.
        diagnostics.estimator = make_pipeline(TfidfVectorizer(), diagnostics.estimator)
        X = X[features[0]].astype(object).fillna("").astype(str)
    small = _add_small_model(diagnostics, arguments.max_features)
    with progress("Comparing the models (a first run also compiles them)"):
        findings = findings_of(diagnostics.fit(X, y, groups=groups))
    if not arguments.demo:
        # Only the fit shows which columns are categories.
        is_category = findings.columns["read_as"] == CATEGORY
        warn_of_spellings(table, compress(features, is_category))
        rows = table.index.to_numpy()[findings.label_issues["row"]]
        findings = replace(findings, label_issues=findings.label_issues | {"row": rows})
    reading = _reading_code(arguments, target, dropped, splitting.get("--groups"))
    dataset = findings.dataset._replace(file=source, target=target, reading=reading)
    findings = replace(findings, dataset=dataset)
    if arguments.html:
        with progress("Writing the report"):
            page(findings, report_details(analysis_of(diagnostics)), arguments.html)
    at = analysis_of(diagnostics).positive
    results = partial(
        as_json, findings, target, None if at is None else classes.tolist()[at]
    )
    if arguments.json not in (None, STDOUT):
        write_atomically(arguments.json, f"{results()}\n".encode())
    yield results() if arguments.json == STDOUT else as_text(findings, arguments.demo)
    if arguments.save:
        model = _model_to_save(
            diagnostics, small, bool(arguments.json or arguments.html)
        )
        _save(model, X, y, groups, arguments.save, how)
        if arguments.json != STDOUT:
            saved = small or "the recommended model"
            line = f"Saved {saved} to {arguments.save}."
            if model_of(model).meanings:
                line += " To predict with it, pass the same --text-encoder."
            yield "\n" + printable(line)


def _add_small_model(
    diagnostics: DependencyDiagnostics, most: int | None
) -> str | None:
    """Add any candidate that --max-features asks for, and return its name."""
    if most is None:
        return None
    name = f"WeightedGNB on {number_of(most, 'column')}"
    model = WeightedGNB(
        max_features=most,
        categorical_features=diagnostics.categorical_features,
        text_features=diagnostics.text_features,
        text_encoder=diagnostics.text_encoder,
        n_jobs=diagnostics.n_jobs,
    )
    diagnostics.candidates = ["all", (name, model)]
    return name


def _model_to_save(
    diagnostics: DependencyDiagnostics, small: str | None, shows_cutoffs: bool
) -> Any:
    """Return the candidate that is named ``small``, or else the recommended one."""
    verdict = diagnostics.verdict_
    if verdict is None or small is None:
        return diagnostics.recommend()
    if shows_cutoffs and verdict.recommended != small:
        warn_user(
            f"The thresholds and confidences are those of {verdict.recommended}, and "
            "not of the saved model. To get that one's, --drop its unused columns and "
            "run again."
        )
    return diagnostics.recommend(replace(verdict, recommended=small))


def _is_one_text(X: Any, y: Any, diagnostics: DependencyDiagnostics) -> bool:
    """Whether the table has one column, which the diagnostics will read as text."""
    if len(list(X)) > 1:
        return False
    model = configured(NaiveBayes, diagnostics.get_params(deep=False))
    with without_repeated_warnings():
        return bool(model_of(model.fit(X, y)).encoder.texts)


def _save(
    model: Any, X: Any, y: Any, groups: Any, path: str, reading: State | None
) -> None:
    if not isinstance(model, BaseClassifier):
        if isinstance(model, FixedThresholdClassifier):
            model = model.estimator
        kind = type(final_model(model))
        raise ValueError(
            f"Nothing was saved: the recommended {kind.__name__} is scikit-learn's, "
            "and --save writes only this package's models."
            + " Run without --estimator."
            * (kind in ESTIMATORS.values())
        )
    options = {"groups": groups} if has_fit_parameter(model, "groups") else {}
    with progress("Fitting the recommended model"), without_repeated_warnings():
        model.fit(X, y, **options).set_params(n_jobs=None)
    if reading is not None:  # which must say nothing of a column that the model lacks
        used = {
            name: reading["columns"][name]
            for name in used_columns(model_of(model).encoder)
        }
        reading = reading | {"columns": used}
    write_model(model, path, reading)
    _warn_of_classes_never_predicted(model, X, y)


def _warn_of_classes_never_predicted(model: Any, X: Any, y: Any) -> None:
    with without_repeated_warnings():
        predicted = set(model.predict(X).tolist())
    if not (never := [c for c in model.classes_.tolist() if c not in predicted]):
        return
    sizes = Counter(list(y))
    # At this cost, the class weighs as much as the commonest.
    even = max(sizes.values()) / max(sizes[never[0]], 1)
    costs = model.costs if isinstance(model.costs, dict) else {}
    cost = max(round(even), 2 * math.ceil(costs.get(never[0], 1)))
    warn_user(
        f"The saved model predicts {listing(never)} for none of the "
        f"{sizes.total():,} rows that it was fitted on. Say what a miss costs beside "
        f"a false alarm, as with --cost {shlex.quote(f'{never[0]}={cost}')}, or act "
        "on the probabilities."
    )


def _reading_code(
    arguments: argparse.Namespace, target: str, dropped: list[str], groups: str | None
) -> tuple[str, ...]:
    """Return the lines of Python that give the rows that the command analysed."""
    if arguments.demo:
        return (
            "from sklearn.datasets import load_breast_cancer",
            "X, y = load_breast_cancer(return_X_y=True)",
        )
    options = "".join(f", {k}={v!r}" for k, v in _reader_options(arguments).items())
    lines = [
        "from sknbdiag.io import read_table",
        f"X = read_table({arguments.file!r}{options})",
        f"y = X.pop({target!r})",
    ]
    if groups is not None:
        lines.append(f"groups = X.pop({groups!r})")
    if others := [name for name in dropped if name not in (groups, target)]:
        lines.append(f"X = X.drop(columns={others!r})")
    return tuple(lines)


def _reader_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the arguments of `read_table` that flags have set."""
    names = "target", "delimiter", "decimal", "dayfirst", "encoding", "max_size"
    options = {name: getattr(arguments, name) for name in names}
    options["header"] = False if arguments.no_header else None
    return {name: value for name, value in options.items() if value is not None}


def _demo() -> tuple[str, Any, str, list[str], None]:
    """Return plain columns, so that the demo needs no optional dependency."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    # The file's order follows the years of its cases, which the demo is not about.
    X, y = shuffle(data.data, data.target, random_state=0)
    table = dict(zip(data.feature_names.tolist(), X.T, strict=True))
    table["diagnosis"] = data.target_names[y]
    return "Breast cancer Wisconsin", table, "diagnosis", [], None


def _read(
    arguments: argparse.Namespace,
) -> tuple[str, Any, str, list[str], State | None]:
    """Return the file's name, table, target, unused columns, and a model's reading."""
    options = _reader_options(arguments)
    frame, unused, conventions, has_header, rows = read_file(
        arguments.file, options.pop("target", None), Options(**options)
    )
    if not has_header:  # which the file may have shown by itself
        arguments.no_header, options["header"] = True, False
    if (target := frame.attrs["target"]) is None:
        raise ValueError(
            "Name the column of labels with --target; the last column is "
            f"{frame.columns[-1]!r}."
        )
    warn_of_spellings(frame, [target])
    if unused:
        warn_user(
            f"Left out {listing(unused)}, which the file's @inputs does not list."
        )
    how = None
    if arguments.save:
        how = reading_of(frame, conventions, options, arguments.positive)
    # The index now says where each row is in the file, however they are later sorted.
    return Path(arguments.file).name, frame.set_axis(rows), target, unused, how


def _in_time_order(frame: Any, name: str) -> Any:
    times = frame[name]
    if times.dtype.kind not in "iufMm":
        raise ValueError(
            f"--time needs dates or numbers, but {name!r} holds text. If the file is "
            "in time order already, use --time rows."
        )
    if times.isna().any():
        raise ValueError(
            f"--time needs a time in every row; {name!r} lacks {times.isna().sum()}."
        )
    return frame.sort_values(name, kind="stable")


def _costs(given: list[tuple[str, float]], classes: list[Any]) -> Any:
    """Return the ``costs`` that --cost gives, or None."""
    costs = {label_named("--cost", text, classes): cost for text, cost in given}
    if len(costs) < len(given):
        raise ValueError("--cost names a class twice.")
    return costs or None


def _named(columns: Sequence[str], given: Sequence[str]) -> list[str]:
    """Resolve a flag's values, each a column or several joined by commas."""
    names = [n for g in given for n in ([g] if g in columns else g.split(",")) if n]
    return [find_column(columns, name) for name in names]
