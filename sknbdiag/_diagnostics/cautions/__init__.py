"""Reasons to doubt a verdict, such as a leak or rows that are in time order.

A caution is a function that takes an `Inspection`, and returns a sentence with the
columns and the remedy, or None. It is listed in `_registry`. Each must stay silent on
ordinary tables, which ``python -m benchmarks verdict`` checks.

| Module | Job |
|---|---|
| `_registry` | The list of cautions |
| `_inspection` | The out-of-fold record, and summaries that several cautions share |
| `_leak` | A column that gives the label away |
| `_repeats` | Rows that are not independent: duplicates, SMOTE, repeated subjects |
| `_order` | Rows whose order carries information |
| `_columns` | Columns that are identifiers, or that some model did not fully read |
"""
