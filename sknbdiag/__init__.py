"""Diagnose and repair naive Bayes."""

import importlib
from types import ModuleType

from ._base._persistence import _pickled_class as _pickled_class
from ._diagnostics._estimator import DependencyDiagnostics
from ._discretizer import Discretizer
from ._models._aode import AODE, WAODE
from ._models._gnb import AsymmetricGNB, SymmetricGNB
from ._models._hnb import HNB
from ._models._naive import NaiveBayes
from ._models._tan import TAN
from ._version import __version__ as __version__
from ._weighted._estimator import WeightedGNB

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
