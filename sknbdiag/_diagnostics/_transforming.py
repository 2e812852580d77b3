"""The columns of ``output="errors"``, for new rows and for the training rows."""

from dataclasses import replace

import numpy as np

from .._base._typing import Floats, Ints
from .._encoding._blocks import assemble_rows
from .._encoding._encoder import Encoder
from .._encoding._input import Input
from .._models._gnb import GNBScorer
from .._validation._folds import Fold, Folds
from .._validation._row_errors import RowErrors
from ._parameters import DiagnosticsParameters


def error_columns(
    gnb: GNBScorer, encoder: Encoder, table: Input, n_jobs: int | None
) -> Floats:
    """Return `RowErrors.columns` for all of a table."""
    encode, width = encoder.bind(table), gnb.block_width() * gnb.statistics.n_classes
    return assemble_rows(
        lambda rows: RowErrors.of(gnb, encode(rows)).columns(),
        table.blocks(width),
        n_jobs,
    )


def cross_fitted_columns(
    parameters: DiagnosticsParameters, folds: Folds, whole: GNBScorer
) -> Floats:
    """Return each training row's columns, from the first fold that tests it.

    A row that ``cv`` never tests gets them from the default folds, and a row of no
    weight, which no fit has seen, from the ``whole`` model.
    """
    table, weights = folds.data.rows.table, folds.data.rows.target.weight()
    is_open = weights > 0
    found: list[tuple[Ints, Floats]] = []
    if len(unweighted := np.flatnonzero(~is_open)):
        rows, encoder = table.take(unweighted), folds.counted.encoder
        found.append(
            (unweighted, error_columns(whole, encoder, rows, parameters.n_jobs))
        )
    for source in folds, replace(folds, cv=None):
        for number, split in enumerate(source.splits if is_open.any() else []):
            if len(positions := split.test[is_open[split.test]]):
                fold = Fold(source, number, positions, weights[positions])
                gnb, encoder = parameters.gnb_scorer(fold.pairs), fold.counted.encoder
                columns = error_columns(gnb, encoder, fold.table, parameters.n_jobs)
                found.append((positions, columns))
                is_open[positions] = False
    out = np.empty((len(weights), found[0][1].shape[1]))
    for positions, columns in found:
        out[positions] = columns
    return out
