"""From a model's predictions to a score, and from two models' scores to an interval.

| Module | Job |
|---|---|
| `_predictions` | A model's output, in each form that a metric may read |
| `_metrics` | The built-in metrics, with their tolerances and their words |
| `_scorers` | From the ``scoring`` parameter to a metric, for any scikit-learn scorer |
| `_comparison` | Several models' scores on the same rows, with paired intervals |
"""
