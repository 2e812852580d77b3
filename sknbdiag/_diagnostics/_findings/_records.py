"""What an analysis found, as the report, the plots and the command read it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ..._utils._measures import cancellation
from ..._utils._typing import Bools, Floats, Ints, Table, Values
from .._validation._comparison import ScoredRows
from ._causes import Causes
from ._leading_terms import LeadingTerm
from ._pair_cells import PairCells
from ._verdict import Verdict
from ._words import Words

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


class Subject(NamedTuple):
    """What was analysed. The names are None where they are not known."""

    n_rows: int
    target: str | None = None
    has_groups: bool = False
    file: str | None = None
    #: The lines of Python that read ``X``, ``y`` and any ``groups`` from the file.
    reading: tuple[str, ...] = ()


@dataclass(frozen=True)
class Findings:
    """The results of a fit. Each table is the public attribute of the same name.

    ``descriptions`` says what each model of the verdict is, and ``code`` how to build
    it. ``scheme`` says how the rows were split. ``interactions`` is the importance of
    each of `WeightedGNB`'s, by its features, if that was a candidate.
    """

    subject: Subject
    classes: Values
    features: Table
    pairs: Table
    pair_coverage: Table
    mean_score_error: float
    row_scores: RowScores
    cautions: dict[str, str]
    descriptions: dict[str, str]
    code: dict[str, str]
    interactions: dict[tuple[int, ...], float]
    scheme: str
    #: The best that the verdict's metric can be.
    perfect_score: float
    causes: Causes = field(default_factory=Causes)
    verdict: Verdict | None = None
    #: As `class_results` gives it, for the examined and the recommended model.
    class_results: Table | None = None
    #: By text feature, a document that the report may show.
    specimens: dict[int, str] = field(default_factory=dict)
    #: By model, the ``costs`` that the verdict had it decide by: the user's, or those
    #: of its best threshold. The others are judged as they are.
    costs: dict[str, Any] = field(default_factory=dict)

    def names(self, features: Iterable[int]) -> list[str]:
        """Return the names of the features at these positions."""
        return self.features["feature"][list(features)].tolist()

    @property
    def costly_groups(self) -> Ints:
        """The lines of ``redundancies_`` that cost enough to be named."""
        return np.flatnonzero(self.causes.redundancies["gain"] >= _LEAST_GAIN)

    @property
    def harmful_pairs(self) -> Ints:
        """The lines of ``pairs`` whose harm is real and worth naming, worst first."""
        real = self.pairs["q_value"] < 0.05
        return np.flatnonzero(real & (self.pairs["gain"] >= _LEAST_GAIN))


class Details(NamedTuple):
    """What only the report shows, and so is worked out only for it."""

    worst_pair: PairCells | None
    terms: list[LeadingTerm]
    words: list[Words]
