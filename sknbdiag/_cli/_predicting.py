"""A saved model's predictions for a file, with their reasons, as CSV."""

import csv
import io
import re
import textwrap
from typing import Any

import numpy as np

from .._base._parallel import slices
from .._base._parameters import warn_user
from .._encoding._column import is_missing
from .._models._classifier import encoder_of, text_terms
from ..export._json import read_model
from ._reading import read_new_file

_REASONS = 3
#: A spreadsheet runs a cell that starts so, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)(\s*[-=+@＝＋－＠]|[\t\r\n])")


def predictions(model_path: str, path: str, options: dict[str, Any]) -> tuple[str, int]:
    """Return the CSV text and its rows. ``options`` is for the reader."""
    model, reading = read_model(model_path)
    encoder = encoder_of(model.set_params(n_jobs=-1))
    names = encoder.column_names
    identifiers = encoder.names[encoder.left_out].tolist()
    frame, passed = read_new_file(path, options, encoder, reading)
    X = features_of(frame.assign(**dict.fromkeys(identifiers)), names)
    if encoder.given_names is None:
        X = X.set_axis(range(len(names)), axis=1)
    if model.handle_unknown == "ignore":
        model.handle_unknown = "warn"
    proba = model.predict_proba(X)
    model.handle_unknown = "ignore"  # once is enough

    ours: dict[str, Any] = {"prediction": model.classes_[proba.argmax(axis=1)].tolist()}
    ours |= {
        f"proba_{c}": p for c, p in zip(model.classes_, proba.T.tolist(), strict=True)
    }
    if hasattr(model, "contributions"):
        runs = slices(len(X), 2**22 // (len(names) * len(model.classes_)))
        reasons = [
            r for run in runs for r in _reasons(model, X[run], names, proba[run])
        ]
        ours |= {f"reason_{k + 1}": [r[k] for r in reasons] for k in range(_REASONS)}
    else:
        warn_user(
            f"{type(model).__name__} is a mixture, whose score does not split by "
            "feature, so there are no reasons. For those, fit a WeightedGNB."
        )
    # The file's other columns, such as its key, go along.
    others = {
        f"{name}_in_file" if name in ours else name: cells
        for name, cells in passed.items()
    }
    text, columns = io.StringIO(), others | ours
    lines = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(text).writerows([_cell(value) for value in line] for line in lines)
    return text.getvalue(), len(X)


def features_of(frame: Any, names: list[str]) -> Any:
    """Return some columns. Beside sparse ones, a nominal becomes its sparse codes."""
    import pandas as pd

    X = frame[names]
    dense = [
        name for name, kind in X.dtypes.items() if not isinstance(kind, pd.SparseDtype)
    ]
    if len(dense) == len(names) or not dense:
        return X
    for name in dense:
        if X[name].dtype != "category":
            raise ValueError(
                f"Column {name!r} holds text or dates, which a sparse table of this "
                "size cannot. Leave it out with --drop."
            )
    codes = {name: X[name].cat.codes.where(X[name].notna()) for name in dense}
    return X.assign(**{n: c.astype(pd.SparseDtype(float, 0)) for n, c in codes.items()})


def _reasons(model: Any, X: Any, names: list[str], proba: Any) -> list[list[str]]:
    """Return the values that most favour each row's class over the runner-up."""
    parts, rows = model.contributions(X)[..., :-1], np.arange(len(X))
    ranked = np.argsort(-proba, axis=1, kind="stable")
    if parts.ndim == 2:
        parts = parts * (2 * ranked[:, :1] - 1)
    else:
        parts = (
            parts[rows, ranked[:, 0]]
            - parts[rows, ranked[:, min(1, len(ranked.T) - 1)]]
        )
    values, found = X.to_numpy(object), []
    texts = text_terms(model)

    def wording(row: int, j: int) -> str:
        value = values[row, j]
        if is_missing(value):
            return f"{names[j]} is missing"
        if j in texts:  # a whole document would be no reason
            phrases, scores = texts[j].phrases(str(value))
            leads = scores[:, ranked[row, 0]] - scores[:, ranked[row, 1 % len(proba.T)]]
            leading = [at for at in np.argsort(-leads)[:_REASONS] if leads[at] > 0]
            if leading:
                quoted = ", ".join(f'"{phrase}"' for phrase in phrases[leading])
                return f"{names[j]} has {quoted}"
        return (
            f"{names[j]} = {textwrap.shorten(str(value), 200) if j in texts else value}"
        )

    for row, leading in enumerate(
        np.argsort(-parts, axis=1, kind="stable")[:, :_REASONS]
    ):
        words = [
            f"{wording(row, j)} ({parts[row, j]:+.2f})"
            for j in leading.tolist()
            if parts[row, j] >= 0.005
        ]
        found.append(words + [""] * (_REASONS - len(words)))
    return found


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if is_missing(value) else value
