"""Rish's statements, each tested against the measurements."""

from typing import NamedTuple

import numpy as np

from ._study import Sweep, tracking

#: How much larger a correlation must be to count as better.
MARGIN = 0.05


class Claim(NamedTuple):
    """A published statement, what was measured, and whether the two agree."""

    published: str
    measured: str
    holds: bool


def _rises(subject: str, result: Sweep, name: str) -> Claim:
    means = result.mean(name)
    span = f"from {means[0]:.3f} to {means[-1]:.3f}"
    return Claim(f"{subject} rises with P(0)", span, bool(np.all(np.diff(means) > 0)))


def _optimal(published: str, result: Sweep, setting: float) -> Claim:
    worst = result.measures["Excess error"][result.settings == setting].max()
    return Claim(published, f"largest excess error {worst:z.4f}", bool(worst < 1e-12))


def _zero_bayes_risk(result: Sweep) -> list[Claim]:
    def peak(name: str) -> Claim:
        share = result.peak(name) / 100
        published = f"{name} peaks near P(0) = 0.1"
        return Claim(published, f"peak at {share}", 0.05 < share < 0.2)

    return [
        _optimal("NB is optimal when class 0 is one cell (Theorem 1)", result, 1),
        _rises("NB's error", result, "NB error"),
        _rises("H(X₁|C=0)", result, "H(X₁|C=0)"),
        peak("I(X₁;X₂|C=0)"),
        peak("I(X₁;X₂|C)"),
        _tracks_better("H(X₁|C=0)", "I(X₁;X₂|C=0)", result),
        _tracks_better("Information loss", "I(X₁;X₂|C=0)", result),
    ]


def _extreme(result: Sweep) -> list[Claim]:
    errors = result.mean("NB error")
    return [
        Claim(
            "NB's error vanishes with δ",
            f"{errors[2]:.3f}, {errors[1]:.3f} and {errors[0]:.3f} at δ = 0.2, 0.1, 0",
            bool(errors[2] > errors[1] > errors[0] == 0),
        )
    ]


def _func1(result: Sweep) -> list[Claim]:
    bayes, worst = result.mean("Bayes error"), result.peak("Excess error")
    return [
        Claim(
            "The Bayes error is 0.336 for every δ (to within 0.01)",
            f"{bayes.min():.3f} to {bayes.max():.3f}",
            bool(np.abs(bayes - 0.336).max() < 0.01),
        ),
        _optimal("NB is optimal under functional dependence (δ = 0)", result, 0),
        _optimal("NB is optimal under independence (δ = 0.9)", result, 0.9),
        Claim("NB is worst between the two", f"worst at δ = {worst}", 0 < worst < 0.9),
    ]


def _tracks_better(name: str, other: str, result: Sweep) -> Claim:
    ours, theirs = (tracking(result, each)[0] or 0.0 for each in (name, other))
    return Claim(
        f"{name} tracks NB's excess error better than {other}",
        f"r = {ours:.2f} against {theirs:.2f}",
        abs(ours) > abs(theirs) + MARGIN,
    )


def claims(generator: str, result: Sweep) -> list[Claim]:
    """Return the statements about one generator."""
    own = {"ZeroBayesRisk": _zero_bayes_risk, "EXTREME": _extreme, "FUNC1": _func1}
    loss = _tracks_better("Information loss", "I(X₁;X₂|C)", result)
    return [*own[generator](result), loss]
