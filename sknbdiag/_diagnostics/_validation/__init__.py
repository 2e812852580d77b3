"""Out-of-sample scores: every model on the same folds, and the metrics on those.

| Module | Job |
|---|---|
| `_splits` | Which rows each fold tests, and which it trains on |
| `_folds` | The rows that are scored, and each fold's counts |
| `_contestants` | The ways in which a model turns a fold into log scores |
| `_candidates` | From the ``candidates`` parameter to contestants |
| `_refits` | Fitting and scoring any classifier on some of the user's rows |
| `_naive_models`, `_evidence` | A naive Bayes's score, taken apart by feature |
| `_reweighting` | The two repairs that put weights on that evidence |
| `_row_errors` | Each row's naive score and its pairs' corrections |
| `_responses` | What a model says of some rows, in the forms that metrics read |
| `_metrics`, `_scorers`, `_comparison` | Scores, and paired intervals |
| `_code` | A model as Python source |
"""
