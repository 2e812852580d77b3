"""Take a fitted classifier out of Python: as JSON, ONNX, SQL or a scorecard."""

# All work on the fitted model alone.
#
# `_json` writes a file. That holds the state of `_storage`, as `_json_classifier`
# completes it and `_json_values` encodes it.
# `_tables` checks a model for the three exports that write out its tables:
# - `_sql`, whose `_statement` is one query. That reads each column through
#   `_sql_readers` and `_sql_values`, in one of the `_dialects`.
# - `_onnx`, whose `_onnx_scores` is one `_onnx_graph`. That reads each column through
#   `_onnx_readers`.
# - `_scorecard`, which scales the tables to points.
# `_thresholds` and `_multilabel` know scikit-learn's wrappers around our classifiers.

from ._json import load, save
from ._onnx import to_onnx
from ._scorecard import to_scorecard
from ._sql import to_sql

__all__ = ["load", "save", "to_onnx", "to_scorecard", "to_sql"]
