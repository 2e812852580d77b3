"""The Python code that acts on a verdict, with its imports.

The report and the command both end with it. It is written from the findings alone.
"""

import re

from .._classifiers._registry import CLASSIFIERS
from ._records import Findings
from ._verdict import GUESS, Verdict
from ._verdict_rules import are_poor
from .candidates._naive_models import NAIVE_TYPES

#: Where each class that the code may call comes from.
_MODULES = {
    **{kind.__name__: "sklearn.naive_bayes" for kind in NAIVE_TYPES},
    **dict.fromkeys(CLASSIFIERS, "sknbdiag"),
    GUESS: "sklearn.dummy",
    "CalibratedClassifierCV": "sklearn.calibration",
    "FixedThresholdClassifier": "sklearn.model_selection",
    "StratifiedGroupKFold": "sklearn.model_selection",
    "TimeSeriesSplit": "sklearn.model_selection",
}


def next_steps(findings: Findings, verdict: Verdict) -> str:
    """Return code that fits the recommended model, or "" where that would be rash."""
    if "leak" in verdict.cautions:
        return ""
    code, dataset = findings.code[verdict.recommended], findings.dataset
    if not code:
        return "model = diagnostics.recommend().fit(X, y)"
    takes_groups = dataset.has_groups and code.startswith("WeightedGNB")
    lines = [f"model = {code}.fit(X, y{', groups=groups' * takes_groups})"]
    steps, baseline = findings.causes.steps, next(iter(verdict.scores))
    if (
        verdict.recommended == baseline
        and len(steps["cause"])
        and are_poor(verdict.log_losses[baseline], steps["log_loss"][0])
        and "CalibratedClassifierCV(" in steps["fix"][0]
    ):
        lines += ["# For better probabilities:", f"model = {steps['fix'][0]}.fit(X, y)"]
    called = dict.fromkeys(re.findall(r"(\w+)\(", " ".join(lines)))
    imports = [
        f"from {_MODULES[name]} import {name}" for name in called if name in _MODULES
    ]
    return "\n".join([*sorted(imports), *dataset.reading, *lines])
