"""What every cause provides, and the scored sequence of repairs that it is given.

The causes are built after the cross-validation, and read only its record.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from .._records import Findings
from ..candidates._candidate import Candidate
from ..candidates._resolving import weighted_code
from ..cross_validation._evidence import BaselineInputs, Evidence
from ..cross_validation._folds import Fold
from ..cross_validation._out_of_fold import OutOfFold
from ..metrics._comparison import Comparison
from ..metrics._predictions import Predictions
from ._reweighting import Reweighted

#: The name of the baseline in a sequence, where it comes before the first repair.
START = ""


@dataclass(frozen=True)
class Cause(ABC):
    """One reason for which the baseline may fall short.

    To add one, put a module ``my_cause.py`` in this folder, with a subclass
    ``MyCause``. Set ``position``, ``repair``, ``doing`` and ``meaning``, and write
    `predictions` and `sentence`. It then appears in ``causes_``, the verdict, the plot,
    the report and the command. A cause with no ``repair`` needs only a ``position`` and
    `sentence`.
    """

    #: Where it comes among the causes. Each repair is compared with the one before it,
    #: so 3.5 would come after ``shape``, at 3, and before ``pairs``, at 4.
    position: ClassVar[float]
    #: The repair as an instruction, for tables: "Join pairs of features".
    repair: ClassVar[str] = ""
    #: The repair as the subject of a sentence: "joining pairs of features".
    doing: ClassVar[str] = ""
    #: What a gain from it means: "two features act together".
    meaning: ClassVar[str] = ""
    #: The order of the `WeightedGNB` that comes nearest to the repair.
    max_order: ClassVar[int] = 1
    #: Whether the repair is that very model, and not the baseline with weights.
    is_refit: ClassVar[bool] = False
    #: The name of another cause, if the verdict explains both in one sentence. This
    #: one's sentence is then preferred, unless it is empty.
    refines: ClassVar[str] = ""
    #: Whether it is a matter of features, or words, that act together.
    is_interaction: ClassVar[bool] = False

    name: str
    scores: OutOfFold
    #: The baseline's features, and their out-of-fold evidence.
    inputs: BaselineInputs
    evidence: Evidence
    #: The baseline with one weight on all its evidence, and with one for each feature.
    calibrated: Reweighted
    reweighted: Reweighted

    @staticmethod
    def measure_fold(baseline: Candidate, fold: Fold) -> Any:
        """Return anything that needs a fold's fit, which is gone afterwards.

        The results are then in ``self.scores.measured[self.name]``, as a list by fold.
        """
        return None

    def predictions(self) -> Predictions | None:
        """Return the repair's out-of-fold predictions, or None if it was not tried."""
        return None

    @abstractmethod
    def sentence(
        self, sequence: "RepairSequence", findings: Findings, subject: str
    ) -> str:
        """Say what is wrong with the baseline, which is called ``subject``, or "".

        A cause with a repair is asked only if that gives a notable share of the whole
        gain. One without is always asked, so it must apply a threshold of its own.
        """

    @property
    def parameters(self) -> Mapping[str, Any]:
        """Those of the `WeightedGNB` in `fix`, apart from its order and its costs."""
        return self.scores.parameters.passed_on

    def fix(self, costs: Any) -> str:
        """Write the code of the estimator that comes nearest to the repair."""
        data, values = self.scores.folds.data, self.parameters
        code = weighted_code(values, self.max_order, costs, data.rows.target.classes)
        return code + "  # fit with groups=groups" * (data.groups is not None)

    @classmethod
    def in_words(cls, findings: Findings) -> tuple[str, str]:
        """Return ``repair`` and ``meaning``, in words that suit this table."""
        return cls.repair, cls.meaning

    def doing_for(self, findings: Findings) -> str:
        """Return ``doing``, in words that suit this table."""
        return self.doing

    def tables(self, sequence: "RepairSequence") -> dict[str, Any]:
        """Return any fields of `CauseTables` that this cause fills."""
        return {}

    @staticmethod
    def untried_gain(best: float, candidates: Mapping[str, float]) -> float | None:
        """Estimate the gain of a repair that was not tried, if candidates show it.

        ``best`` is the best score of the repairs that were tried.
        """
        return None


class RepairSequence(NamedTuple):
    """The baseline and its repairs, compared in the user's metric and in log loss.

    ``causes`` holds every cause by name. ``predictions`` starts with `START`, and has
    only the repairs that were tried.
    """

    causes: dict[str, Cause]
    predictions: dict[str, Predictions]
    in_metric: Comparison
    in_loss: Comparison

    @property
    def steps(self) -> list[str]:
        """The names of the repairs that were tried, in order."""
        return list(self.predictions)[1:]

    @property
    def weighting_gains_much(self) -> bool:
        """Whether weighting the features clearly gains more than the tolerance."""
        gain = self.in_metric.cross_validated("redundancy", START)
        return gain.bounds()[0] > 0 and gain.size > self.in_metric.tolerated()

    @property
    def later_steps_gain_much(self) -> bool:
        """Whether a later step clearly removes a quarter of the remaining log loss."""
        loss = self.in_loss
        gain = loss.cross_validated(loss.best_of(self.steps), "redundancy")
        return gain.bounds()[0] > 0 and gain.size > -loss.scores["redundancy"] / 4
