"""Exact error analysis of naive Bayes on small discrete distributions.

Equation numbers are those of Stephens, Flores Huerta and Ruíz Linares, "When is the
Naive Bayes approximation not so naive?", Machine Learning, 2017. Information loss and
the random problems come from Rish, "An empirical study of the naive Bayes
classifier", IJCAI workshop, 2001.
"""

from ._distribution import JointDistribution
from ._errors import ErrorDecomposition, SchemaErrors
from ._problems import (
    make_extreme,
    make_func1,
    make_parity,
    make_stephens,
    make_zero_bayes_risk,
)

__all__ = [
    "ErrorDecomposition",
    "JointDistribution",
    "SchemaErrors",
    "make_extreme",
    "make_func1",
    "make_parity",
    "make_stephens",
    "make_zero_bayes_risk",
]
