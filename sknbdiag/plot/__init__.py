"""Pictures of diagnostics, models and predictions. Needs the ``plot`` extra."""

# ruff: noqa: E402

from .._utils._messages import optional_import

optional_import("matplotlib", "sknbdiag.plot", "plot")

from ._causes import causes
from ._cells import pair_cells
from ._harm import harm_map
from ._learned import importances, term
from ._row_scores import cancellation, corrected_scores
from ._text import document
from ._waterfall import waterfall

__all__ = [
    "cancellation",
    "causes",
    "corrected_scores",
    "document",
    "harm_map",
    "importances",
    "pair_cells",
    "term",
    "waterfall",
]
