"""Fit and predict on Dask frames and arrays. Needs the ``dask`` extra."""

from .._utils._messages import install_advice

try:
    import dask as _  # noqa: F401
except ImportError as error:
    raise ImportError(install_advice("sknbdiag.dask", "dask", "dask")) from error

from ._functions import fit, predict_proba

__all__ = ["fit", "predict_proba"]
