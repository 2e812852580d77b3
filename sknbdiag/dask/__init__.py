"""Fit and predict on Dask frames and arrays. Needs the ``dask`` extra."""

# ruff: noqa: E402

from .._utils._messages import optional_import

optional_import("dask", "sknbdiag.dask", "dask")

from ._functions import fit, predict_proba

__all__ = ["fit", "predict_proba"]
