"""What each part of WeightedGNB is worth, measured by fitting without it.

The parts are not options of the estimator, so each is switched off by a patch. The
whole model is fitted again in the same run, which makes the times comparable.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from sknbdiag import WeightedGNB
from sknbdiag._classifiers._weighted import _boosting, _fit, _sampling, _stacking
from sknbdiag._classifiers._weighted._learners import _text as text_learners
from sknbdiag._classifiers._weighted._training_rows import TrainingRows
from sknbdiag._classifiers._weighted._tuning import TUNING
from sknbdiag._columns._bin_edges import quantile_edges

from .._pages import markdown_table
from ..text import _sets as corpora
from . import _results, _sets, _text
from ._measure import Split, scores, split_of, warm_up
from ._models import OURS
from ._summary import changes, paired

TABLES, MATRICES, TEXTS = _sets.NAMES, _text.NAMES, tuple(corpora.CORPORA)
NAMES = (*TABLES, *MATRICES, *TEXTS)
#: The results' folder, within that of the accuracy benchmark.
FOLDER = "ablation"
_TUNED_ON = (
    *_sets.TUNING,
    *MATRICES,
    *(name for name, corpus in corpora.CORPORA.items() if corpus.tuned_on),
)


class Part(NamedTuple):
    """``switch_off`` returns the patch, and ``sets`` is where the part can matter."""

    switch_off: Callable[[], AbstractContextManager[Any]]
    sets: tuple[str, ...] = TABLES


def _tuned(**constants: Any) -> AbstractContextManager[Any]:
    return patch.object(_fit, "TUNING", replace(TUNING, **constants))


def _only_coarse_tables() -> AbstractContextManager[Any]:
    both = _boosting._residual_tables

    def coarse(*arguments: Any) -> Any:
        # A fine table is made only for a number with more bins than were screened.
        *others, this_round = arguments
        endless = this_round.interaction_bins._replace(bins=2**31)
        return both(*others, this_round._replace(interaction_bins=endless))

    return patch.object(_boosting, "_residual_tables", coarse)


def _no_slopes(X: Any, labels: Any, n_classes: int, *others: Any) -> Any:
    return np.zeros((X.shape[1] + 1, 1 if n_classes == 2 else n_classes), np.float32)


_NO_BANDWIDTH = dict.fromkeys(
    ["main_effect_bandwidth", "pair_bandwidth", "fine_bandwidth_in_bins"], 1e-9
)
_NOTHING_REMOVED = property(lambda rows: np.zeros(len(rows), np.float32))

#: In the order of a fit. An infinite pseudo-count makes every score 0.
PARTS = {
    "Finer bins in the tails": Part(
        lambda: patch.object(
            WeightedGNB, "_quantile_edges", staticmethod(quantile_edges)
        )
    ),
    "Leave-one-out scores": Part(
        lambda: patch.object(TrainingRows, "removed", _NOTHING_REMOVED)
    ),
    "Kernel smoothing": Part(lambda: _tuned(**_NO_BANDWIDTH)),
    "Count tables of pairs": Part(
        lambda: patch.object(_stacking, "_pair_tables", return_value=None)
    ),
    "Boosting": Part(lambda: _tuned(terms_per_round=0)),
    "Boosting after its first round": Part(lambda: _tuned(rounds=TUNING.rounds[:1])),
    "Fine residual tables": Part(_only_coarse_tables),
    "Ridge regressions": Part(
        lambda: patch.object(_fit, "linear_learners", return_value=None)
    ),
    "Shrinkage for optimism": Part(
        lambda: patch.object(_fit, "shrunken_weights", lambda found, _: found.weights)
    ),
    "Pruning and merging": Part(lambda: _tuned(pruning_share=0, merging_share=0)),
    "Multinomial models of a word matrix": Part(
        lambda: patch.object(_sampling, "find_words", return_value=[]), MATRICES
    ),
    "Naive Bayes models of a text": Part(
        lambda: _tuned(text_pseudo_counts=(np.inf,)), TEXTS
    ),
    "Linear SVM of a text": Part(
        lambda: patch.object(text_learners, "fit_linear_svm", _no_slopes), TEXTS
    ),
}


def measure(name: str, split: int) -> list[dict[str, Any]]:
    """Return the results of the whole model, and then of it without each part."""
    data, rows = split_of_any(name, split), []
    patches = {part: own.switch_off for part, own in PARTS.items() if name in own.sets}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        warm_up(OURS)
        WeightedGNB().fit(data.X_train, data.y_train)  # A text has kernels of its own.
        for model, switch_off in {OURS: nullcontext, **patches}.items():
            with switch_off():
                start = time.process_time()
                fitted = WeightedGNB().fit(data.X_train, data.y_train)
                seconds = time.process_time() - start
            found = scores(data.y_test, data.probabilities(fitted))
            kept = {metric: found[metric] for metric in ("error", "log_loss")}
            rows.append({"split": split, "model": model, "fit": seconds} | kept)
    return rows


def split_of_any(name: str, split: int) -> Split:
    if name in TEXTS:
        X, y = corpora.load(name)
        train, test = corpora.split(y)
        return Split(X.iloc[train], y[train], X.iloc[test], y[test])
    return _text.split_of(name, split) if name in MATRICES else split_of(name, split)


def section(saved: Path) -> Iterator[str]:
    """Yield the page's paragraphs and table, if there are any results."""
    if (results := _results.read(saved / FOLDER, NAMES)).empty:
        return
    rows = []
    for part in PARTS:
        whole, without = paired(results, part)
        if whole.empty:
            continue
        change = changes(without, whole)
        untuned = change[~change.index.isin(_TUNED_ON)]
        rows.append(
            [
                part,
                len(change),
                _mean_change(change),
                _mean_change(untuned) if len(untuned) else "–",
                f"{change.max():+.0%} on {change.idxmax()}",
                _mean_change(without["fit"] / whole["fit"] - 1, digits=0),
            ]
        )
    yield "## What each part is worth"
    yield (
        f"Each row leaves one [part of {OURS}](weighted.md#how-it-fits) out, and gives "
        "the change in log loss and in fit time. A part is worth having if the loss "
        "rises without it. Pruning and merging only make the model readable. "
        "The last three rows are measured on the word matrices "
        "below, and on the [text benchmark](text-benchmark.md)'s corpora. A text's "
        "naive Bayes models are set to 0 and not skipped, so that row saves no time."
    )
    header = ["Without", "Sets", "Log loss", "Not tuned on", "Most harm", "Fit time"]
    yield markdown_table(header, rows)


def _mean_change(changes: Any, digits: int = 1) -> str:
    return f"{np.expm1(np.log1p(changes).mean()):+.{digits}%}"
