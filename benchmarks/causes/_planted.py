"""Tables on which naive Bayes fails for one known cause, beside sound features."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.naive_bayes import GaussianNB

from sknbdiag import DependencyDiagnostics
from sknbdiag._utils._typing import Floats, Ints

N_DUPLICATES = 5
#: From a generator and the labels, to the (rows, features) columns that are at fault.
Fault = Callable[[np.random.Generator, Ints], Floats | Ints]


def duplicates(rng: np.random.Generator, y: Ints) -> Floats:
    return np.tile(y + rng.normal(size=len(y)), (N_DUPLICATES, 1)).T


def two_humps(rng: np.random.Generator, y: Ints) -> Floats:
    """Give one class two humps, and the other one of the same mean and variance."""
    humps = rng.choice([-0.96, 0.96], len(y)) + 0.28 * rng.normal(size=len(y))
    return np.where(y, humps, rng.normal(size=len(y)))[:, None]


def _parity(n_bits: int) -> Fault:
    def draw(rng: np.random.Generator, y: Ints) -> Ints:
        bits = rng.integers(2, size=(len(y), n_bits))
        bits[:, 0] = (y + bits[:, 1:].sum(axis=1) + (rng.random(len(y)) < 0.1)) % 2
        return bits

    return draw


def nothing(rng: np.random.Generator, y: Ints) -> Floats:
    return y[:, None] + rng.normal(size=(len(y), N_DUPLICATES))


class Planted(NamedTuple):
    """A fault, the repairs that should mend it, and the baseline."""

    fault: Fault
    causes: tuple[str, ...]
    estimator: Any = None

    def table(self, seed: int, n_rows: int) -> tuple[Floats, Ints]:
        """Draw the fault's columns, then three independent ones and two of noise."""
        rng = np.random.default_rng([seed, n_rows])
        y = rng.integers(2, size=n_rows)
        sound = y[:, None] * [0.8, 0.6, 0.4, 0, 0] + rng.normal(size=(n_rows, 5))
        return np.hstack([self.fault(rng, y), sound]), y

    def diagnose(self, seed: int, n_rows: int) -> Any:
        return DependencyDiagnostics(
            estimator=self.estimator,
            candidates=["WeightedGNB"] if self.causes else ["NaiveBayes"],
            scoring="neg_log_loss",
        ).fit(*self.table(seed, n_rows))

    def share(self, diagnostics: Any) -> float:
        """Return the share of the repairs' whole gain that the right steps get."""
        steps = diagnostics.causes_
        right = np.isin(steps["cause"], self.causes)
        return float(steps["gain"][right].sum() / steps["gain"].sum())


PLANTED = {
    "Five duplicates of a feature": Planted(duplicates, ("calibration", "redundancy")),
    "Two humps, under GaussianNB": Planted(two_humps, ("shape",), GaussianNB()),
    "XOR": Planted(_parity(2), ("pairs",)),
    "Three-way parity": Planted(_parity(3), ("triples",)),
}
DUPLICATES, INDEPENDENT = PLANTED["Five duplicates of a feature"], Planted(nothing, ())


def finds_the_duplicates(diagnostics: Any) -> bool:
    """Whether the duplicates are the only group, and are counted to within 10%."""
    groups = diagnostics.redundancies_
    planted = ", ".join(f"x{j}" for j in range(N_DUPLICATES))
    found = groups["features"].tolist() == [planted]
    return found and bool(abs(groups["copies"][0] / N_DUPLICATES - 1) <= 0.1)
