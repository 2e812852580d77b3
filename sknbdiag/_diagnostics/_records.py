"""The results of a fit, as plain records.

`_analysis` fills them in, and `_state` stores them. The report, the plots and the
command read nothing else, apart from the selections that `_shown` makes from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from .._utils._measures import cancellation
from .._utils._typing import Bools, Floats, Ints, Table, Values
from ._verdict import GUESS, Verdict
from .candidates._candidate import Candidate
from .candidates._code import model_code
from .candidates._costs import guessing_model
from .cross_validation._decisions import thresholded_name
from .metrics._comparison import ScoredRows

#: A pair or a group whose gain in log loss is under this is not worth a mention.
_LEAST_GAIN = 5e-4
#: How many training rows' scores are kept for the plots.
_PLOTTED_ROWS = 2000


class RowScores(NamedTuple):
    """S_NB, ΔS_total and |ΔS_total| of some training rows out of fold, each (rows,).

    ``cancelled`` is the share of the error that cancels, over the whole sample.
    """

    naive: Floats
    signed: Floats
    absolute: Floats
    cancelled: float

    @classmethod
    def of(cls, totals: Floats, rows: ScoredRows) -> Self:
        """Keep some of the scored rows' (rows, 3) ``totals``, each position's once."""
        errors = np.abs(totals[:, 1:]).T * rows.sample.population_weights()
        first = np.unique(rows.positions, return_index=True)[1]
        kept = totals[first[:: -(-len(first) // _PLOTTED_ROWS)]]
        naive, signed, absolute = kept.T.copy()
        return cls(naive, signed, absolute, float(cancellation(*errors.sum(axis=1))))

    @property
    def corrected(self) -> Floats:
        return self.naive + self.signed

    @property
    def flipped(self) -> Bools:
        """Whether the correction takes a row's score across zero."""
        return self.naive * self.corrected < 0


class Dataset(NamedTuple):
    """What was analysed. The names are None where they are not known."""

    n_rows: int
    target: str | None = None
    has_groups: bool = False
    file: str | None = None
    #: The lines of Python that read ``X``, ``y`` and any ``groups`` from the file.
    reading: tuple[str, ...] = ()


def _empty(**types: type) -> Table:
    return {name: np.empty(0, kind) for name, kind in types.items()}


def _no_steps() -> Table:
    numbers = dict.fromkeys(["score", "gain", "low", "high", "log_loss"], float)
    return _empty(cause=object, **numbers, fix=object)


def _no_checks() -> Table:
    return _empty(check=object, column=object, score=float, baseline=float)


def _no_thresholds() -> Table:
    return _empty(threshold=float, flagged=float, precision=float, recall=float)


def _no_confidences() -> Table:
    return _empty(confidence=float, coverage=float, accuracy=float)


def _no_label_issues() -> Table:
    return _empty(row=int, label=object, predicted=object, probability=float)


def _no_groups() -> Table:
    return _empty(features=object, size=int, copies=float, gain=float, values=object)


@dataclass(frozen=True)
class CauseTables:
    """``causes_`` and ``redundancies_``, which are empty if no repair was tried.

    ``members`` is the names of each group's features. ``reliability`` holds two
    (2, points) arrays of predicted and observed shares: of the baseline, and of the
    repair with the lowest log loss. The fields' names are keys of the stored state.
    """

    steps: Table = field(default_factory=_no_steps)
    redundancies: Table = field(default_factory=_no_groups)
    members: list[list[str]] = field(default_factory=list)
    reliability: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    """The results of a fit. Each table is the public attribute of the same name.

    ``descriptions`` says what each model of the verdict is, and ``code`` how to build
    it. ``scheme`` says how the rows were split. ``interactions`` is the importance of
    each of `WeightedGNB`'s, by its features' names, if that was a candidate.
    """

    dataset: Dataset
    classes: Values
    columns: Table
    features: Table
    pairs: Table
    pair_coverage: Table
    mean_score_error: float
    row_scores: RowScores
    cautions: dict[str, str]
    descriptions: dict[str, str]
    code: dict[str, str]
    interactions: dict[tuple[str, ...], float]
    scheme: str
    #: The best that the verdict's metric can be.
    perfect_score: float
    causes: CauseTables = field(default_factory=CauseTables)
    robustness: Table = field(default_factory=_no_checks)
    thresholds: Table = field(default_factory=_no_thresholds)
    abstention: Table = field(default_factory=_no_confidences)
    label_issues: Table = field(default_factory=_no_label_issues)
    verdict: Verdict | None = None
    #: As `class_results` gives it, for the baseline and the recommended model.
    class_results: Table | None = None
    #: By text feature, a document that the report may show.
    example_texts: dict[int, str] = field(default_factory=dict)
    #: By model, the ``costs`` that the verdict had it decide by: the user's, or those
    #: of its best threshold. The others are judged as they are.
    costs: dict[str, Any] = field(default_factory=dict)

    @property
    def is_all_text(self) -> bool:
        """Whether every feature is a text."""
        return len(self.example_texts) == len(self.features["feature"])

    @property
    def costly_groups(self) -> Ints:
        """The rows of ``redundancies_`` that cost enough to be named."""
        return np.flatnonzero(self.causes.redundancies["gain"] >= _LEAST_GAIN)

    @property
    def harmful_pairs(self) -> Ints:
        """The rows of ``pairs`` whose harm is real and worth naming, worst first."""
        real = self.pairs["q_value"] < 0.05
        return np.flatnonzero(real & (self.pairs["gain"] >= _LEAST_GAIN))


def model_fields(
    candidates: Sequence[Candidate],
    costs: dict[str, Any],
    classes: Values,
    class_counts: Floats,
) -> dict[str, Any]:
    """Return the fields of `Findings` that follow from the finished candidates."""
    descriptions = {c.name: c.description for c in candidates}
    descriptions.setdefault(
        GUESS, "Ignores the features, and predicts the class shares."
    )
    if (
        candidates
        and (name := thresholded_name(candidates[0].name, classes)) in descriptions
    ):
        descriptions[name] = "The same probabilities, and other decisions."
    guess = guessing_model(costs.get(GUESS), classes, class_counts)
    code = {c.name: c.code(costs.get(c.name), classes) for c in candidates}
    return {
        "descriptions": descriptions,
        "code": {GUESS: model_code(guess)} | code,
        "costs": costs,
        "interactions": next(filter(None, (c.interactions for c in candidates)), {}),
    }


def class_results(
    class_counts: Floats, predictions: Sequence[Ints], rows: ScoredRows
) -> Table:
    """Return the (classes,) ``count``, and three (classes, models) arrays.

    They are the ``recall``, the class that it is most often ``mistaken_for``, and the
    ``share`` of its rows that get that class. ``predictions`` is each model's, by
    scored row. A class with no scored row has NaN.
    """
    y, weights = rows.sample.target.labels(), rows.sample.population_weights()
    n_classes, found = len(class_counts), []
    for predicted in predictions:
        counts = np.zeros((n_classes, n_classes))
        np.add.at(counts, (y, predicted), weights)
        with np.errstate(invalid="ignore"):
            shares = counts / counts.sum(axis=1, keepdims=True)
        recall = shares.diagonal().copy()
        np.fill_diagonal(shares, 0)
        found.append((recall, shares.argmax(axis=1), shares.max(axis=1)))
    columns = (np.column_stack(arrays) for arrays in zip(*found, strict=True))
    names = "recall", "mistaken_for", "share"
    return {"count": class_counts.copy(), **dict(zip(names, columns, strict=True))}
