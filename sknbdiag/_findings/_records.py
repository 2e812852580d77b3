"""What an analysis found, as the report, the plots and the command read it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._typing import Bools, Floats, Ints, Table, Values
from ._verdict import Verdict

#: A pair whose gain in log loss is under this is not worth a mention.
_LEAST_GAIN = 5e-4


class RowScores(NamedTuple):
    """S_NB, ΔS_total and |ΔS_total| of some left-out training rows, each (rows,).

    ``cancelled`` is the share of the error that cancels, over the whole sample.
    """

    naive: Floats
    signed: Floats
    absolute: Floats
    cancelled: float

    @property
    def corrected(self) -> Floats:
        return self.naive + self.signed

    @property
    def flipped(self) -> Bools:
        """Whether the correction takes a row's score across zero."""
        return self.naive * self.corrected < 0


@dataclass(frozen=True)
class Findings:
    """The results of a fit. Each table is the public attribute of the same name.

    ``descriptions`` says what each model of the verdict is, and ``scheme`` how the
    rows were left out.
    """

    classes: Values
    features: Table
    pairs: Table
    pair_coverage: Table
    mean_score_error: float
    row_scores: RowScores
    cautions: dict[str, str]
    descriptions: dict[str, str]
    scheme: str
    verdict: Verdict | None = None

    @property
    def harmful_pairs(self) -> Ints:
        """The lines of ``pairs`` whose harm is real and worth naming, worst first."""
        real = self.pairs["q_value"] < 0.05
        return np.flatnonzero(real & (self.pairs["gain"] >= _LEAST_GAIN))
