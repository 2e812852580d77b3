"""The models that a verdict compares, behind one interface.

Only this folder knows how a model is fitted, or which class it has. The rest of the
diagnostics ask a `Candidate` for its predictions on a fold.

| Module | Job |
|---|---|
| `_candidate` | The interface, and one class for each way to score a fold |
| `_resolving` | From the ``candidates`` and ``estimator`` parameters to those classes |
| `_refits`, `_pipelines` | Fitting any classifier or Pipeline on some of the rows |
| `_naive_models` | A naive Bayes's score, taken apart by feature |
| `_costs` | Giving a model costs or a threshold to decide by |
| `_code` | A model as Python source, for the user to paste |
"""
