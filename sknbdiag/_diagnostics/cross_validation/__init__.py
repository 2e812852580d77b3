"""The one cross-validation of a fit, and the record that it leaves.

| Module | Job |
|---|---|
| `_splits` | Which rows each fold tests, and which it trains on |
| `_folds` | The sample of rows to score, and each fold's counts |
| `_out_of_fold` | The pass over the folds, and the `OutOfFold` record |
| `_decisions` | From probabilities to classes, by costs or at a tuned threshold |
| `_evidence` | The baseline's out-of-fold scores, split by feature |
"""
