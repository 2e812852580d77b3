"""Tables drawn from known terms, on which ``term_table``'s intervals are checked."""

from typing import Any

import numpy as np
from scipy import special

from sknbdiag import TAN, NaiveBayes, WeightedGNB
from sknbdiag._utils._typing import Bools, Floats

#: A pure interaction of two features whose three levels are equally common.
_PAIR = np.array([[0.6, 0, -0.6], [0, 0, 0], [-0.6, 0, 0.6]])
_GRID = special.ndtri((np.arange(4000) + 0.5) / 4000)
#: Each numeric feature's effect on the log-odds. The features are standard normal.
_CURVES = {
    "line": lambda x: 0.8 * x,
    "wave": lambda x: np.sin(2 * x),
    "step": lambda x: (x > 0) - 0.5,
    "noise": lambda x: 0 * x,
}
_EFFECTS = np.array([-0.7, 0.1, 0.6])


def _holds(table: Any, truth: Floats) -> Bools:
    return (table["low"] <= truth) & (truth <= table["high"])


def weighted_coverage(seed: int, n_rows: int) -> dict[str, float]:
    """Return, by kind of term, the share of its cells whose interval holds the truth.

    A cell's truth is the true term's mean over that cell.
    """
    rng = np.random.default_rng([seed, n_rows])
    X: dict[str, Any] = {name: rng.normal(size=n_rows) for name in _CURVES}
    X |= {name: rng.integers(3, size=n_rows) for name in "ab"}
    odds = sum(curve(X[name]) for name, curve in _CURVES.items())
    odds += _EFFECTS[X["a"]] + _PAIR[X["a"], X["b"]] - 0.5
    y = rng.random(n_rows) < special.expit(odds)
    model = WeightedGNB(categorical_features=["a", "b"]).fit(X, y)
    found = {"categories": _holds(model.term_table("a"), _EFFECTS).mean()}
    for name, curve in _CURVES.items():
        table = model.term_table(name)
        edges = [float(label.split(", ")[1][:-1]) for label in table[name]]
        cell, size = np.searchsorted(edges, _GRID), len(edges)
        filled = np.bincount(cell, minlength=size)
        truth = np.bincount(cell, curve(_GRID), size) / np.maximum(filled, 1)
        found[name] = _holds(table, truth)[filled > 0].mean()
    if "a, b" in model.terms_["features"]:
        found["pair"] = _holds(model.term_table("a", "b"), _PAIR.ravel()).mean()
    return found


def counted_coverage(seed: int, n_rows: int) -> dict[str, float]:
    """Do the same for `NaiveBayes` and `TAN`, on two dependent features."""
    rng = np.random.default_rng([seed, n_rows])
    joint = rng.dirichlet(np.full(12, 3.0), size=2)
    y = rng.integers(2, size=n_rows)
    cell = (rng.random(n_rows)[:, None] > joint.cumsum(axis=1)[y]).sum(axis=1)
    X, joint = np.column_stack(np.divmod(cell, 4)), joint.reshape(2, 3, 4)
    first, second = joint.sum(axis=2), joint.sum(axis=1)
    errors = np.log(joint / first[:, :, None] / second[:, None])
    naive, tree = NaiveBayes().fit(X, y).term_table(0), TAN().fit(X, y).term_table(0, 1)
    return {
        "NaiveBayes": _holds(naive, np.log(first[1] / first[0])).mean(),
        "TAN": _holds(tree, (errors[1] - errors[0]).ravel()).mean(),
    }
