"""The lines of Python that act on a verdict."""

from sklearn import naive_bayes

from .._findings._records import Findings
from .._findings._verdict import Verdict
from ._explanation import are_poor


def next_steps(findings: Findings, verdict: Verdict) -> str:
    """Return code that fits the recommended model, or "" where that would be rash."""
    if "leak" in verdict.cautions:
        return ""
    code, subject = findings.code[verdict.recommended], findings.subject
    if not code:
        return "model = diagnostics.recommend().fit(X, y)"
    name = code.partition("(")[0]
    takes_groups = subject.has_groups and name == "WeightedGNB"
    module = "sklearn.naive_bayes" if hasattr(naive_bayes, name) else "sknbdiag"
    imports = [f"from {module} import {name}"]
    lines = [f"model = {code}.fit(X, y{', groups=groups' * takes_groups})"]
    steps = findings.causes.steps
    keeps_examined = verdict.recommended == next(iter(verdict.scores))
    if (
        keeps_examined
        and len(steps["cause"])
        and are_poor(verdict.log_losses[verdict.recommended], steps["log_loss"][0])
    ):
        imports.insert(0, "from sklearn.calibration import CalibratedClassifierCV")
        lines += ["# For better probabilities:", f"model = {steps['fix'][0]}.fit(X, y)"]
    return "\n".join([*imports, *subject.reading, *lines])
