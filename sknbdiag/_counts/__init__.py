"""Counts of levels by class: the second step of a fit.

Counts add and subtract. So ``partial_fit`` and Dask add those of their batches, and
cross-validation subtracts a fold's from the whole. Nothing here smooths a count.

| Modules | Job |
|---|---|
| `_training_set`, `_batches` | The rows that an estimator learns from |
| `_counts`, `_counting` | The counts, and the passes that fill them |
| `_regrouping` | A stream's counts, moved to other levels |
| `_layout`, `_budget` | Where pairs of levels are counted, and which ones |
| `_sampling`, `_duplicates`, `_groups` | Samples of rows, and rows that are related |
| `_comparing_rows` | Which rows a model cannot tell apart |
| `_reading_rows` | The rows that the choice of readers needs |
"""
