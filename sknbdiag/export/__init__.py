"""Take a fitted classifier out of Python: as JSON, as SQL, or as a scorecard."""

# All work on the fitted model alone. `_json` writes the state that `_storage` defines.
# `_sql` checks the model, and `_statement` writes its tables as one query. That query
# reads each column through `_sql_readers` and `_sql_values`, in one of the `_dialects`.
# `_scorecard` scales the tables to points.
# `_thresholds` unwraps scikit-learn's threshold classifiers.

from ._json import load, save
from ._scorecard import to_scorecard
from ._sql import to_sql

__all__ = ["load", "save", "to_scorecard", "to_sql"]
