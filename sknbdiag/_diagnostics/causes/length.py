"""A cause of text: long documents make the baseline overconfident.

The words of a long review say the same thing many times over, and naive Bayes counts
each as new evidence. The test is to fit one weight to the evidence of the shortest
third of the documents, one to the middle third's, and one to the longest third's.
"""

from typing import NamedTuple

import numpy as np

from ..._utils._softmax import log_softmax
from ..._utils._typing import Ints
from .._records import Findings
from ..cross_validation._evidence import Evidence
from ..metrics._comparison import ScoredRows
from ._cause import Cause, RepairSequence
from ._reweighting import fit_few_weights, is_clearly_better
from .calibration import OVERCONFIDENT

#: Scores that must be scaled by under this are far too extreme.
_FAR = 0.6
#: The characters from which a document is long, even among others as long.
_LONG = 400


class Length(Cause):
    position = 7
    refines = "calibration"

    def sentence(
        self, sequence: RepairSequence, findings: Findings, subject: str
    ) -> str:
        rows, encoder = self.scores.rows, self.scores.folds.counted.encoder
        lengths = [
            encoder.texts_in(rows.sample.table, j).lengths() for j in encoder.texts
        ]
        if not lengths or not (
            found := _excess(np.sum(lengths, 0), self.evidence, rows)
        ):
            return ""
        short = ""
        if found.in_short is not None:
            is_extreme = found.in_short > 1 / OVERCONFIDENT
            how = f"{found.in_short:.1f} times" if is_extreme else "not"
            short = f"; in the shortest they are {how}"
        return (
            f"Long documents make {subject} overconfident, as their words repeat one "
            f"another's evidence: at about {found.characters:,} characters, its "
            f"scores are {found.in_long:.1f} times too extreme{short}."
        )


class _Excess(NamedTuple):
    """How many times too extreme the scores of documents of about some length are.

    ``in_short`` is that of the shortest third, if those fare clearly better.
    """

    characters: int
    in_long: float
    in_short: float | None


def _excess(lengths: Ints, evidence: Evidence, rows: ScoredRows) -> _Excess | None:
    """Give the shortest, the middle and the longest third each a scale of its own."""
    third = np.quantile(lengths, [1 / 3, 2 / 3]).searchsorted(lengths)
    parts = evidence.total * (third == np.arange(3)[:, None])[:, None]
    (scale,), together = fit_few_weights(evidence.total[None], evidence.log_prior, rows)
    (short, _, long), apart = fit_few_weights(parts, evidence.log_prior, rows)
    # Evidence that is worth nothing at any length is not the length's fault.
    if not is_clearly_better(together, log_softmax(evidence.log_prior.T), rows):
        return None
    if 0 < long < _FAR * min(short, 1) and is_clearly_better(apart, together, rows):
        return _Excess(int(np.median(lengths[third == 2])), 1 / long, 1 / short)
    if scale < _FAR**2 and np.median(lengths) >= _LONG:
        return _Excess(int(np.median(lengths)), 1 / scale, None)
    return None
