"""Fitting by counting each partition and adding the counts."""

import operator
from functools import reduce
from typing import Any, TypeVar

import dask
import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._base import Settings
from .._counts._budget import choose_levels
from .._counts._counting import Batch, count_pairs, count_singles
from .._counts._counts import Counts
from .._counts._layout import Layout
from .._diagnostics._candidates import WEIGHTED
from .._diagnostics._estimator import DependencyDiagnostics
from .._diagnostics._sample import Rows, class_members, class_quotas, draw, sample_size
from .._encoding._encoder import Encoder
from .._encoding._input import read_input
from .._encoding._suspects import warn_of_suspects
from .._encoding._target import Target, read_target, read_weights
from .._models._counting_base import CountingClassifier
from .._models._tally import Tally, warn_of_coverage
from .._typing import Array
from ._partitions import labelled_partitions, shared, tree_reduce
from ._summary import Summary, merge_summaries, summarize

Estimator = TypeVar("Estimator", bound=CountingClassifier | DependencyDiagnostics)


def fit(estimator: Estimator, X: Any, y: Any, sample_weight: Any = None) -> Estimator:
    """Fit a count-based classifier, or the diagnostics, on a Dask collection.

    One pass agrees on bins and categories, and a second counts each partition and
    adds the counts in a tree. When not every level fits ``max_memory``, a pass between
    them chooses the levels. The diagnostics' per-row figures use ``subsample`` rows.

    Parameters
    ----------
    estimator : estimator
        Any classifier of this package but `WeightedGNB`, or `DependencyDiagnostics`.
    X : dask.dataframe.DataFrame or dask.array.Array
        The table.
    y : Dask series or array, or str
        Class labels, partitioned like ``X``, or the column of ``X`` that holds them.
    sample_weight : Dask series or array, str or None, default=None
        Frequencies of the rows, given in the same ways.

    Returns
    -------
    estimator
        The same object, fitted. It equals the local fit on categorical columns or
        given edges; learned edges come from a sketch of each column.

    Examples
    --------
    >>> import dask.array as da
    >>> import sknbdiag.dask
    >>> X = da.random.default_rng(0).integers(2, size=(1000, 3), chunks=(250, 3))
    >>> model = sknbdiag.dask.fit(sknbdiag.TAN(), X, X[:, 0] ^ X[:, 1])
    >>> model.predict([[0, 1, 0], [1, 1, 0]]).tolist()
    [1, 0]
    """
    settings = _checked_settings(estimator)
    parts = labelled_partitions(X, y, sample_weight)
    held = shared(settings)
    summaries = [
        dask.delayed(summarize)(held, i, *part) for i, part in enumerate(parts)
    ]
    summary = tree_reduce(merge_summaries, summaries).compute()
    if summary is None:
        raise ValueError("Found X with 0 sample(s) while a minimum of 1 is required.")
    n_rows = int(sum(size.sum() for size in summary.sizes.values()))
    estimator._check_weight(summary.weight, n_rows)
    encoder = summary.plan.encoder(summary.censuses, summary.weight)
    warn_of_suspects(summary.plan, encoder, summary.censuses, n_rows)
    parts, classes = [parts[number] for number in summary.sizes], summary.classes

    def counting(layout: Layout | None) -> Any:
        common = shared((encoder, classes, layout))
        return tree_reduce(
            _add, [dask.delayed(_count)(common, *part) for part in parts]
        )

    budget, layout = estimator._budget(settings, encoder, len(classes), n_rows), None
    if budget is not None:
        tabled = np.ones(encoder.offsets[-1], dtype=bool)
        if not budget.allows(np.diff(encoder.offsets)):
            tabled = choose_levels(
                counting(None).compute().singles, encoder.offsets, budget
            )
        layout = Layout(encoder.offsets, tabled)
    drawing: list[Any] = []
    if layout is not None and isinstance(estimator, DependencyDiagnostics):
        drawing, expansion = _draw_sample(settings, summary, layout, parts)
    counts, *drawn = dask.compute(counting(layout), *drawing)
    tally = Tally(encoder, counts)
    warn_of_coverage(type(estimator).__name__, tally)
    if isinstance(estimator, DependencyDiagnostics):
        estimator._investigate(settings, tally, _join_sample(drawn, classes, expansion))
    else:
        estimator._adopt(settings, classes, tally)
    return estimator


def _checked_settings(estimator: Any) -> Settings:
    if not isinstance(estimator, CountingClassifier | DependencyDiagnostics):
        raise ValueError(
            "sknbdiag.dask.fit takes a count-based classifier or the diagnostics. "
            f"Got {estimator!r}; fit that on a sample in memory."
        )
    settings = estimator._checked_settings()
    if WEIGHTED in settings.get("candidates", []):
        raise ValueError(
            f"{WEIGHTED} needs its rows in memory: take it out of candidates."
        )
    return settings


def _target(classes: Array, X: Any, y: Any, w: Any) -> Target:
    return read_target(y, X.shape[0], read_weights(w, X.shape[0]), classes)


def _count(
    common: tuple[Encoder, Array, Layout | None], X: Any, y: Any, w: Any
) -> Counts:
    (encoder, classes, layout), table = common, read_input(X)
    batch = Batch(table, _target(classes, X, y, w), encoder.bind(table), 1)
    counts = count_singles(batch, encoder.offsets)
    return counts if layout is None else count_pairs(batch, counts, layout)


def _add(*counts: Counts) -> Counts:
    return reduce(operator.add, counts)


def _draw_sample(
    settings: Settings, summary: Summary, layout: Layout, parts: list[Any]
) -> tuple[list[Any], Array]:
    """Return tasks that draw a sample, and the rows that each class's stand for."""
    sizes = np.array(list(summary.sizes.values()))
    totals = sizes.sum(axis=0)
    quotas = class_quotas(
        totals, sample_size(settings["subsample"], len(layout.pairs[0]))
    )
    state = check_random_state(settings["random_state"])
    shares = np.zeros_like(sizes)
    rng = np.random.default_rng(state.randint(2**31))
    for c, quota in enumerate(quotas):
        chosen = rng.choice(totals[c], quota, replace=False)
        owners = np.searchsorted(sizes[:, c].cumsum(), chosen, side="right")
        shares[:, c] = np.bincount(owners, minlength=len(sizes))
    tasks = [
        dask.delayed(_take)(summary.classes, share, state.randint(2**31), *part)
        for share, part in zip(shares, parts, strict=True)
        if share.any()
    ]
    return tasks, totals / np.maximum(quotas, 1)


def _take(
    classes: Array, quotas: Array, seed: int, X: Any, y: Any, w: Any
) -> tuple[Any, Array, Array]:
    target = _target(classes, X, y, w)
    rows = draw(class_members(target), quotas, seed)
    X = X.tocsr() if sparse.issparse(X) else X
    return getattr(X, "iloc", X)[rows], target.labels(rows), target.weight(rows)


def _join_sample(drawn: list[Any], classes: Array, expansion: Array) -> Rows:
    tables, labels, weights = zip(*drawn, strict=True)
    if hasattr(tables[0], "iloc"):
        import pandas as pd

        X = pd.concat(tables)
    else:
        X = (sparse.vstack if sparse.issparse(tables[0]) else np.concatenate)(tables)
    target = Target(classes, np.concatenate(labels), np.concatenate(weights))
    return Rows(read_input(X), target, expansion)
