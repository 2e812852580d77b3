"""The verdict on real sets: beside held-out results, and cross-validation's time."""

import time
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import sknbdiag
from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB

from .. import _datasets

#: The most training rows of a split, and the most test rows, which bound the run's
#: time.
MOST_ROWS = 10_000
#: The name under which `WeightedGNB` is recorded at its defaults. As a candidate, it
#: has the order that the verdict chose.
ALWAYS = "WeightedGNB()"
N_SEEDS = 4


def results(name: str, n_splits: int) -> pd.DataFrame:
    """Return a row per split and model: its predicted error, and its test results."""
    X, y = _datasets.load(name)
    table_rows = []
    for split, parts in enumerate(_datasets.splits(y, n_splits)):
        train, test = (rows[:MOST_ROWS] for rows in parts)
        test = test[np.isin(y[test], y[train])]
        known, new = (X.iloc[train], y[train]), (X.iloc[test], y[test])
        diagnostics: Any = DependencyDiagnostics().fit(*known)
        verdict = diagnostics.verdict_
        # scikit-learn's naive Bayes models are only shown.
        ours = [model for model in verdict.errors if model in sknbdiag.__all__]
        on_test = diagnostics.evaluate(*new)
        found = {m: (on_test.errors[m], on_test.log_losses[m]) for m in ours}
        found[ALWAYS] = _on_test(WeightedGNB(), known, new)
        if verdict.recommended not in found:  # the class shares
            found[verdict.recommended] = _on_test(diagnostics.recommend(), known, new)
        is_wrong = verdict.adequate is True and _is_beaten(ours, known, new)
        table_rows += [
            {
                "dataset": name,
                "split": split,
                "rows": len(train),
                "model": model,
                "predicted": verdict.errors[model] if model in ours else np.nan,
                "realized": error,
                "log_loss": loss,
                "recommended": model == verdict.recommended,
                "adequate": verdict.adequate is True,
                "wrongly_adequate": is_wrong,
                "mean_score_error": diagnostics.mean_score_error_,
            }
            for model, (error, loss) in found.items()
        ]
    return pd.DataFrame(table_rows)


def _on_test(model: Any, known: Any, new: Any) -> tuple[float, float]:
    proba = model.fit(*known).predict_proba(new[0])
    return 1 - model.score(*new), log_loss(new[1], proba, labels=model.classes_)


def _is_beaten(models: list[str], known: Any, new: Any) -> bool:
    """Whether a model is clearly, and by a point, ahead of naive Bayes on new rows."""
    naive = NaiveBayes().fit(*known).predict(new[0]) == new[1]
    for name in models:
        hits = getattr(sknbdiag, name)().fit(*known).predict(new[0]) == new[1]
        wins, losses = (hits & ~naive).sum(), (naive & ~hits).sum()
        is_ahead = wins - losses >= 0.01 * len(hits)
        if is_ahead and stats.binomtest(wins, wins + losses).pvalue < 0.05:
            return True
    return False


def by_seed(name: str) -> list[tuple[bool | None, str]]:
    """Return ``adequate`` and ``recommended`` on a whole set, under several seeds."""
    X, y = _datasets.load(name)
    fits: list[Any] = [DependencyDiagnostics(random_state=s) for s in range(N_SEEDS)]
    verdicts = [diagnostics.fit(X, y).verdict_ for diagnostics in fits]
    return [(verdict.adequate, verdict.recommended) for verdict in verdicts]


def times(name: str) -> dict[str, Any]:
    """Time the verdict and 5-fold cross-validation on the first training part."""
    X, y = _datasets.load(name)
    train = _datasets.splits(y, 1)[0][0][:MOST_ROWS]
    X, y = X.iloc[train], y[train]
    start = time.process_time()
    verdict: Any = DependencyDiagnostics().fit(X, y).verdict_
    middle = time.process_time()
    for model in (m for m in verdict.errors if m in sknbdiag.__all__):
        cross_val_score(getattr(sknbdiag, model)(), X, y, scoring="accuracy")
    end = time.process_time()
    return {
        "dataset": name,
        "rows": len(y),
        "verdict": middle - start,
        "cross_validation": end - middle,
    }


def cautions(name: str) -> dict[str, str]:
    """Return the cautions on a whole set, shuffled. No candidate bears on them."""
    X, y = _datasets.load(name)
    order = np.random.default_rng(0).permutation(len(y))
    diagnostics: Any = DependencyDiagnostics(candidates=["NaiveBayes"])
    return dict(diagnostics.fit(X.iloc[order], y[order]).verdict_.cautions)
