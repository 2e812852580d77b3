"""Diagnose and repair naive Bayes."""

import importlib
from types import ModuleType

from ._classifiers._aode import AODE, WAODE
from ._classifiers._gnb import AsymmetricGNB, SymmetricGNB
from ._classifiers._hnb import HNB
from ._classifiers._naive_bayes import NaiveBayes
from ._classifiers._tan import TAN
from ._classifiers._weighted._estimator import WeightedGNB
from ._diagnostics._estimator import DependencyDiagnostics
from ._discretizer import Discretizer
from ._storage._pickling import _pickled_class as _pickled_class
from ._version import __version__ as __version__

__all__ = [
    "AODE",
    "HNB",
    "TAN",
    "WAODE",
    "AsymmetricGNB",
    "DependencyDiagnostics",
    "Discretizer",
    "NaiveBayes",
    "SymmetricGNB",
    "WeightedGNB",
]


def __getattr__(name: str) -> ModuleType:
    """Import a submodule on first use, as most need an optional dependency."""
    if name in ("dask", "export", "io", "plot", "theory"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
