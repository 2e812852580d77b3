"""Fit and predict on Dask frames and arrays. Needs the ``dask`` extra."""

try:
    import dask as _  # noqa: F401
except ImportError as error:
    raise ImportError(
        "sknbdiag.dask needs Dask: install sknbdiag with its 'dask' extra."
    ) from error

from ._functions import fit, predict_proba

__all__ = ["fit", "predict_proba"]
