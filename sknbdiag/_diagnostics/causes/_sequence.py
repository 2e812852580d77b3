"""Scoring the sequence of repairs, and tabulating it as ``causes_``.

This comes between the cross-validation and the verdict, which reads the sequence too.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from ..._utils._typing import Table
from .._records import CauseTables
from ..cross_validation._out_of_fold import OutOfFold
from ..metrics._comparison import Comparison
from ..metrics._metrics import LOG_LOSS
from ._cause import START, RepairSequence
from ._registry import CAUSES
from ._reweighting import reweight


def score_repairs(scores: OutOfFold) -> tuple[RepairSequence | None, CauseTables]:
    """Compare each repair with the one before. Without a baseline there are none."""
    inputs, evidence = scores.inputs, scores.evidence
    if inputs is None or evidence is None:
        return None, CauseTables()
    weighted = reweight(evidence, scores.folds, scores.baseline, inputs)
    causes = {
        name: cls(name, scores, inputs, evidence, *weighted)
        for name, cls in CAUSES.items()
    }
    predictions, fixes = {START: scores.predictions[scores.baseline.name]}, []
    for name, cause in causes.items():
        if (repaired := cause.predictions()) is not None:
            predictions[name], costs = scores.decisions.of_repair(repaired)
            fixes.append(cause.fix(costs))
    in_metric = in_loss = Comparison(LOG_LOSS, predictions, scores.rows)
    if scores.metric is not LOG_LOSS:
        in_metric = Comparison(scores.metric, predictions, scores.rows)
    sequence = RepairSequence(causes, predictions, in_metric, in_loss)

    tables: dict[str, Any] = {"steps": _steps_table(sequence, fixes)}
    for cause in causes.values():
        tables |= cause.tables(sequence)
    return sequence, CauseTables(**tables)


def _steps_table(sequence: RepairSequence, fixes: list[str]) -> Table:
    main, names = sequence.in_metric, sequence.steps
    neighbours = pairwise([START, *names])
    gains = [main.cross_validated(step, before) for before, step in neighbours]
    low, high = np.array([gain.bounds() for gain in gains]).T
    return {
        "cause": np.array(names, object),
        "score": np.array([main.scores[name] for name in names]),
        "gain": np.array([gain.size for gain in gains]),
        "low": low,
        "high": high,
        "log_loss": -np.array([sequence.in_loss.scores[name] for name in names]),
        "fix": np.array(fixes, object),
    }
