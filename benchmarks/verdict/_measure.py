"""The verdict on real sets: beside held-out errors, and cross-validation's time."""

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

import sknbdiag

from .. import _datasets

#: The most training rows of a split, and the most test rows, which bound the run's
#: time.
MOST_ROWS = 10_000


def _diagnostics(candidates: str | None = None) -> Any:
    return sknbdiag.DependencyDiagnostics(scoring="accuracy", candidates=candidates)


def errors(name: str, n_splits: int) -> pd.DataFrame:
    """Return a line per split and candidate: its predicted and its realized error."""
    X, y = _datasets.load(name)
    lines = []
    for split, parts in enumerate(_datasets.splits(y, n_splits)):
        train, test = (rows[:MOST_ROWS] for rows in parts)
        test = test[np.isin(y[test], y[train])]
        diagnostics = _diagnostics("all").fit(X.iloc[train], y[train])
        verdict = diagnostics.verdict_
        realized = diagnostics.evaluate(X.iloc[test], y[test]).errors
        by_default = _diagnostics().fit(X.iloc[train], y[train]).verdict_.recommended
        lines += [
            {
                "dataset": name,
                "split": split,
                "model": model,
                "predicted": predicted,
                "realized": realized[model],
                "recommended": model == verdict.recommended,
                "by_default": model == by_default,
                "mean_score_error": diagnostics.mean_score_error_,
            }
            for model, predicted in verdict.errors.items()
            if model in sknbdiag.__all__  # scikit-learn's are only shown
        ]
    return pd.DataFrame(lines)


def times(name: str) -> dict[str, Any]:
    """Time the verdict and 10-fold cross-validation on the first training part."""
    X, y = _datasets.load(name)
    train = _datasets.splits(y, 1)[0][0][:MOST_ROWS]
    X, y = X.iloc[train], y[train]
    start = time.perf_counter()
    verdict = _diagnostics().fit(X, y).verdict_
    middle = time.perf_counter()
    for model in verdict.errors:
        cross_val_score(getattr(sknbdiag, model)(), X, y, cv=10, scoring="accuracy")
    end = time.perf_counter()
    return {
        "dataset": name,
        "verdict": middle - start,
        "cross_validation": end - middle,
    }


def cautions(name: str) -> dict[str, str]:
    """Return the cautions on a whole set, shuffled."""
    X, y = _datasets.load(name)
    order = np.random.default_rng(0).permutation(len(y))
    return dict(_diagnostics().fit(X.iloc[order], y[order]).verdict_.cautions)
