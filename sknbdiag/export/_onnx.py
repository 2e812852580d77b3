"""`to_onnx`, which imports the ``onnx`` package only when it is called."""

from typing import TYPE_CHECKING, Any

from .._utils._messages import optional_import
from ._tables import tables_to_export
from ._thresholds import unwrapped

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any) -> "ModelProto":
    """Return a fitted model as ONNX, to be run from Java, Go, C# or any other language.

    It needs the ``onnx`` extra. The graph has only standard operators, and computes in
    double precision.

    Parameters
    ----------
    model : NaiveBayes, TAN or WeightedGNB
        Fitted, with no free text. It may be within a ``FixedThresholdClassifier`` or a
        ``TunedThresholdClassifierCV``.

    Returns
    -------
    onnx.ModelProto
        It has an input of shape (n_samples, 1) for each column that ``columns_`` does
        not call unused, under that column's name. Numbers and booleans are doubles,
        with NaN for missing. Other categories are strings, with ``""`` for missing.
        Dates are int64 microseconds since 1970, with the least int64 for missing. The
        outputs are ``label``, which follows any costs or threshold as ``predict`` does,
        and ``probabilities``, in the order of ``classes_``.

    Raises
    ------
    ValueError
        If the model reads free text. The message gives the remedy.

    See Also
    --------
    to_sql : Score rows inside a database.

    Examples
    --------
    >>> import onnxruntime
    >>> from sknbdiag import NaiveBayes, export
    >>> model = NaiveBayes().fit({"home": ["rent", "own", "own"]}, ["no", "yes", "yes"])
    >>> content = export.to_onnx(model).SerializeToString()
    >>> session = onnxruntime.InferenceSession(content)
    >>> label, probabilities = session.run(None, {"home": [["own"]]})
    >>> label.tolist(), probabilities.round(2).tolist()
    (['yes'], [[0.21, 0.79]])
    """
    classifier, threshold = unwrapped(model)
    tables = tables_to_export(classifier, "to_onnx")
    optional_import("onnx", "Writing ONNX", "onnx")
    from ._onnx_scores import onnx_model

    return onnx_model(classifier, tables, threshold)
