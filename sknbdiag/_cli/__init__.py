"""The ``sknbdiag`` command, which reads a file and then gives a verdict or predicts.

| Modules | Job |
|---|---|
| `_arguments`, `_main` | The flags, and the steps from a file to a verdict |
| `_results`, `_progress` | What is printed, as text or as JSON |
| `_predicting` | ``--model``: a saved model's predictions, reasons and drift |
| `_exporting` | ``--model`` with no file: ONNX, a scorecard or SQL |
| `_csv` | The CSV files of those two |
| `_wording` | The package's advice, in terms of flags |
"""

from ._main import main

__all__ = ["main"]
