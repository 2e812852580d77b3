"""Draw Rish's random problems and measure naive Bayes on them, exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sknbdiag._utils._typing import Floats, Ints
from sknbdiag.theory import (
    JointDistribution,
    make_extreme,
    make_func1,
    make_zero_bayes_risk,
)

TENTHS = [step / 10 for step in range(11)]

#: Each generator with the values of its parameter. All have 10 x 10 cells.
GENERATORS: dict[str, tuple[Callable[..., JointDistribution], Sequence[Any]]] = {
    "ZeroBayesRisk": (make_zero_bayes_risk, [1, 2, 4, 7, 10, 15, 20, 30, 40, 50]),
    "EXTREME": (make_extreme, TENTHS),
    "FUNC1": (make_func1, TENTHS),
}


@dataclass(frozen=True)
class Sweep:
    """A generator's measures, each with a row per setting and a column per problem."""

    settings: Ints | Floats
    measures: dict[str, Floats]

    def mean(self, name: str) -> Floats:
        """Return a measure's mean at each setting."""
        return self.measures[name].mean(axis=1)

    def spread(self, name: str) -> Floats:
        """Return a measure's standard deviation at each setting."""
        return self.measures[name].std(axis=1, ddof=1)

    def peak(self, name: str) -> float:
        """Return the setting at which a measure's mean is largest."""
        return self.settings[self.mean(name).argmax()].item()


def measure(problem: JointDistribution) -> dict[str, float]:
    """Return the errors and information measures of one problem."""
    bayes, naive = problem.bayes_error(), problem.naive_bayes_error()
    first, loss = problem.marginal([0]), problem.information_loss()
    return {
        "Bayes error": bayes,
        "NB error": naive,
        "Excess error": naive - bayes,
        "I(X₁;X₂|C)": problem.conditional_mutual_information(),
        "I(X₁;X₂|C=0)": problem.conditional_mutual_information(label=0),
        "H(X₁|C)": first.conditional_entropy(),
        "H(X₁|C=0)": first.conditional_entropy(label=0),
        "Information loss": loss,
        "abs(information loss)": abs(loss),
    }


def sweep(generator: str, n_problems: int, seed: int) -> Sweep:
    """Measure ``n_problems`` random problems at each of a generator's settings."""
    make, settings = GENERATORS[generator]
    random = np.random.RandomState(seed)
    rows = [
        measure(make(setting, random_state=random))
        for setting in settings
        for _ in range(n_problems)
    ]
    measures = {
        name: np.reshape([row[name] for row in rows], (len(settings), n_problems))
        for name in rows[0]
    }
    return Sweep(np.array(settings), measures)


def tracking(result: Sweep, name: str) -> tuple[float | None, ...]:
    """Correlate a measure with the excess error, in three ways.

    Pearson's r is taken over all problems, between the settings' means, and within
    settings (means removed). It is None where the measure does not vary.
    """
    pair = np.stack([result.measures[name], result.measures["Excess error"]])
    means = pair.mean(axis=2, keepdims=True)
    views = (view.reshape(2, -1) for view in (pair, means, pair - means))
    return tuple(
        float(np.corrcoef(view[0], view[1])[0, 1])
        if view.std(axis=1).min() > 1e-12
        else None
        for view in views
    )
