"""A saved model's predictions for a file, with their reasons, and its drift."""

import textwrap
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from .._additive._costs import decide
from .._additive._drift import drift_in_words
from .._additive._explanations import LEAST_REASON
from .._additive._score_drift import score_drift_in_words
from .._classifiers._base import cost_matrix, model_of, positive_of
from .._columns._column import is_missing
from .._columns._embeddings import Embedder, encode_ahead
from .._columns._input import read_input
from .._utils._parallel import slices
from .._utils._parameters import warn_user
from .._utils._typing import Ints, State
from ..export._json import read_model
from ..io._columns import find_column
from ..io._messages import listing, quote
from ..io._new_rows import read_new_file

_REASONS = 3


class NewRows(NamedTuple):
    """A file's rows as a saved model takes them, and ``others``: the rest as written.

    ``positive`` is the label that --positive gives now, or gave when the model was
    saved. Reasons, drift and the review all speak of that class.
    """

    model: Any
    X: Any
    others: dict[str, list[Any]]
    positive: Any

    @classmethod
    def read(
        cls,
        model_path: str,
        path: str,
        options: dict[str, Any],
        positive: str | None,
        text_encoder: str | None,
    ) -> Self:
        """``options`` is for the reader."""
        model, reading = read_model(model_path, text_encoder)
        encoder = model_of(model.set_params(n_jobs=-1)).encoder
        names = encoder.column_names
        unused = [encoder.column_names[c] for c in encoder.unused]
        frame, others = read_new_file(path, options, model_of(model), reading)
        X = features_of(frame.assign(**dict.fromkeys(unused)), names)
        if encoder.given_names is None:
            X = X.set_axis(range(len(names)), axis=1)
        if meanings := model_of(model).meanings:
            table = read_input(X)
            columns = (encoder.texts_in(table, j) for j in meanings.values())
            encode_ahead(Embedder(text_encoder), columns)
        return cls(model, X, others, positive_label(model, reading, positive))

    def labels(self, target: str) -> list[Any]:
        """Return the classes that one of the other columns holds."""
        if not self.others:
            raise ValueError("--target names no column: the file has only features.")
        name = find_column(list(self.others), target)
        cells = ["" if is_missing(v) else str(v).strip() for v in self.others[name]]
        if n_blank := cells.count(""):
            raise ValueError(
                f"--target needs a label in every row; {name!r} lacks {n_blank:,}."
            )
        classes, where = self.model.classes_.tolist(), f"Column {name!r}"
        found = {c: label_named(where, c, classes) for c in dict.fromkeys(cells)}
        return [found[cell] for cell in cells]

    def predictions(self) -> dict[str, Any]:
        """Return the columns of the CSV file."""
        model, X, classes = self.model, self.X, self.model.classes_
        if model.handle_unknown == "ignore":
            model.handle_unknown = "warn"
        proba = model.predict_proba(X)
        model.handle_unknown = "ignore"  # once is enough

        predicted = decide(proba, cost_matrix(model))
        ours: dict[str, Any] = {"prediction": classes[predicted].tolist()}
        ours |= dict(
            zip((f"proba_{c}" for c in classes), proba.T.tolist(), strict=True)
        )
        if hasattr(model, "contributions"):
            favoured = predicted
            if len(classes) == 2:
                favoured = np.full(len(X), positive_of(model, self.positive))
            is_favoured = np.arange(len(classes)) == favoured[:, None]
            rivals = np.where(is_favoured, -1, proba).argmax(axis=1)
            reasons = [
                reason
                for run in slices(len(X), 2**22 // (X.shape[1] * len(classes)))
                for reason in _reasons(model, X[run], favoured[run], rivals[run])
            ]
            for k in range(_REASONS):
                ours[f"reason_{k + 1}"] = [reason[k] for reason in reasons]
        else:
            warn_user(
                f"{type(model).__name__} is a mixture, whose score does not split by "
                "feature, so there are no reasons. For those, fit a WeightedGNB."
            )
        # The file's other columns, such as its key, go along.
        others = {
            f"{name}_in_file" if name in ours else name: cells
            for name, cells in self.others.items()
        }
        return others | ours

    def drift(self) -> list[str]:
        """Return lines on the columns and the predictions that have drifted, if any."""
        if not hasattr(self.model, "drift"):
            return []
        model, lines = self.model, []
        positive = positive_of(model, self.positive) or 0
        try:
            lines += drift_in_words(model.drift(self.X), model.classes_, positive)
            if hasattr(model, "score_drift"):
                lines += score_drift_in_words(model.score_drift(self.X))
        except ValueError as error:  # an earlier release or an edit left no reference
            warn_user(f"Not all drift was checked. {error}")
        return lines


def positive_label(model: Any, reading: State | None, given: str | None) -> Any:
    """Return the class that --positive names now, or named when the model was saved."""
    given = given or (reading["positive"] if reading else None)
    return label_named("--positive", given, model.classes_.tolist())


def label_named(source: str, given: str | None, classes: list[Any]) -> Any:
    """Return the class that a text means: "1" may be 1, 1.0 or "1"."""
    if given is None or given in classes:
        return given
    for label in classes:
        spellings = [str(label).casefold()]
        if isinstance(label, Real) and float(label).is_integer():
            spellings += [f"{label:g}", f"{label:.1f}"]
        if given.casefold() in spellings:
            return label
    raise ValueError(
        f"{source} has {quote(given)}, which is not among the classes "
        f"{listing(classes)}."
    )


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


def _reasons(model: Any, X: Any, favoured: Ints, rivals: Ints) -> list[list[str]]:
    """Return the values that most put each row's favoured class ahead of its rival."""
    parts, rows = model.contributions(X)[..., :-1], np.arange(len(X))
    if parts.ndim == 2:
        parts = parts * (favoured - rivals)[:, None]
    else:
        parts = parts[rows, favoured] - parts[rows, rivals]
    fitted, values, found = model_of(model), X.to_numpy(object), []
    names, column_of = fitted.encoder.column_names, fitted.encoder.column_of
    texts = {int(column_of[j]): term for j, term in fitted.texts.items()}
    meanings = {int(column_of[j]): name for name, j in fitted.meanings.items()}

    def wording(row: int, j: int) -> str:
        value = values[row, j]
        if is_missing(value):
            return f"{names[j]} is missing"
        if j in texts:  # a whole document would be no reason
            phrases, scores = texts[j].phrases(str(value))
            margins = scores[:, favoured[row]] - scores[:, rivals[row]]
            if j in meanings and margins.sum() < parts[row, j] / 2:
                return meanings[j]  # The words give the lesser part.
            leading = [at for at in np.argsort(-margins)[:_REASONS] if margins[at] > 0]
            if leading:
                quoted = ", ".join(f'"{phrase}"' for phrase in phrases[leading])
                return f"{names[j]} has {quoted}"
            value = textwrap.shorten(str(value), 200)
        elif isinstance(value, float):  # A blank makes floats of a column's integers.
            value = str(value).removesuffix(".0")
        return f"{names[j]} = {value}"

    for row, leading in enumerate(
        np.argsort(-parts, axis=1, kind="stable")[:, :_REASONS]
    ):
        words = [
            f"{wording(row, j)} ({parts[row, j]:+.2f})"
            for j in leading.tolist()
            if parts[row, j] >= LEAST_REASON
        ]
        found.append(words + [""] * (_REASONS - len(words)))
    return found
