"""The errors of naive Bayes, cell by cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._utils import _measures
from .._utils._typing import Floats
from ._factorizations import Partition, joined
from ._tables import NaiveModel, log_ratio, marginalize, snap


@dataclass(frozen=True, eq=False)
class SchemaErrors:
    """How far naive Bayes is from a distribution, in each cell ξ.

    Returned by `JointDistribution.errors`. The classes C and C̄ are those of
    `JointDistribution.score`. Errors are exact minus naive, and a net error is
    C's minus C̄'s.

    Attributes
    ----------
    likelihood_error : ndarray of shape (classes, k1, ..., kd)
        δ(ξ|c), equations 2.10, 3.1 and 3.8.
    evidence_error : ndarray of shape (k1, ..., kd)
        δ(ξ), equations 3.2 and 3.9.
    posterior_error : ndarray of shape (classes, k1, ..., kd)
        δ(c|ξ), equations 2.12, 3.4 and 3.11.
    score_error : ndarray of shape (classes, k1, ..., kd)
        δ_s(ξ|c), equations 3.6 and 3.12.
    net_score_error : ndarray of shape (k1, ..., kd)
        δ_s(C|ξ), equations 2.13, 2.14, 3.7 and 3.13.
    relative_error : ndarray of shape (classes, k1, ..., kd)
        Δ_c(ξ), equations 5.1 and 5.5.
    net_relative_error : ndarray of shape (k1, ..., kd)
        Δ(ξ), equation 5.3.
    relative_score_error : ndarray of shape (classes, k1, ..., kd)
        Δ_s^c(ξ), equations 5.2 and 5.6: δ_s(ξ|c) over ln P_NB(ξ|c).
    net_relative_score_error : ndarray of shape (k1, ..., kd)
        Δ_s(ξ), equation 5.4: δ_s(C|ξ) over the naive score without the prior.
    sign_error : ndarray of shape (k1, ..., kd)
        The sign of the score minus that of the naive score, equation 5.8.
    d2 : float
        D₂, equation 5.7: the sum of abs(Δ(ξ)) over cells.
    d2s : float
        D₂s, equation 5.7: the sum of abs(Δ_s(ξ)) over cells.
    """

    likelihood_error: Floats
    evidence_error: Floats
    posterior_error: Floats
    score_error: Floats
    net_score_error: Floats
    relative_error: Floats
    net_relative_error: Floats
    relative_score_error: Floats
    net_relative_score_error: Floats
    sign_error: Floats
    d2: float
    d2s: float


@dataclass(frozen=True, eq=False)
class ErrorDecomposition:
    """A score error as a sum of local errors that may cancel (section 8.1).

    Returned by `JointDistribution.decompose`. The classes C and C̄ are those of
    `JointDistribution.score`.

    Attributes
    ----------
    schemata : tuple of tuple of str
        The groups of features that any class joins.
    terms : ndarray of shape (schemata, classes, k1, ..., kd)
        δ_s(ξ_i|c), and 0 for a class that does not join schema i (Table 3).
    by_schema, abs_by_schema : ndarray of shape (schemata, k1, ..., kd)
        ΔS_i, which is C's term minus C̄'s (equation 3.13), and the sum of the two
        terms' absolute values.
    by_class, abs_by_class : ndarray of shape (classes, k1, ..., kd)
        ΔS_c, the sum of a class's terms, and the sum of their absolute values.
    total, abs_total : ndarray of shape (k1, ..., kd)
        ΔS_total (equations 3.14 and 3.15), and the sum of the absolute values of
        its terms.
    cancellation : ndarray of shape (k1, ..., kd)
        1 - abs(``total``) / ``abs_total``, and 0 where there is no error.
    """

    schemata: tuple[tuple[str, ...], ...]
    terms: Floats
    by_schema: Floats
    abs_by_schema: Floats
    by_class: Floats
    abs_by_class: Floats
    total: Floats
    abs_total: Floats
    cancellation: Floats


def schema_errors(exact: Floats, naive: NaiveModel) -> SchemaErrors:
    """Compare P(x|c), (classes, k1, ..., kd), with the product of its marginals."""
    product = naive.likelihoods
    likelihood_error = _measures.likelihood_error(exact, product)
    score_error = log_ratio(exact, product)
    net_score_error = naive.contrast(score_error)
    relative_error = snap(_measures.relative_error(exact, product))
    net_relative_error = naive.contrast(relative_error)
    net_relative_score_error = _measures.relative_score_error(
        net_score_error, naive.score(product, with_prior=False)
    )
    with np.errstate(divide="ignore"):
        naive_class_score = snap(np.log(product))
    return SchemaErrors(
        likelihood_error=likelihood_error,
        evidence_error=(naive.prior * likelihood_error).sum(axis=0),
        posterior_error=naive.posterior(exact) - naive.posterior(product),
        score_error=score_error,
        net_score_error=net_score_error,
        relative_error=relative_error,
        net_relative_error=net_relative_error,
        relative_score_error=_measures.relative_score_error(
            score_error, naive_class_score
        ),
        net_relative_score_error=net_relative_score_error,
        sign_error=np.sign(naive.score(exact)) - np.sign(naive.score(product)),
        d2=float(np.abs(net_relative_error).sum()),
        d2s=float(np.abs(net_relative_score_error).sum()),
    )


def decompose(
    exact: Floats,
    naive: NaiveModel,
    partitions: Sequence[Partition],
    names: Sequence[str],
) -> ErrorDecomposition:
    """Split the score error of a partition for each class into its local terms.

    ``exact`` is P(x|c), of shape (classes, k1, ..., kd).
    """
    groups = [[tuple(sorted(s)) for s in joined(each)] for each in partitions]
    schemata = list(dict.fromkeys(schema for group in groups for schema in group))
    terms = np.zeros((len(schemata), *exact.shape))
    by_schema, abs_by_schema = np.zeros((2, len(schemata), *exact.shape[1:]))
    for i, schema in enumerate(schemata):
        joining = [c for c, group in enumerate(groups) if schema in group]
        terms[i, joining] = log_ratio(
            marginalize(exact, schema), marginalize(naive.likelihoods, schema)
        )[joining]
        by_schema[i] = naive.contrast(terms[i])
        abs_by_schema[i] = np.add(*naive.of_compared(np.abs(terms[i])))
    # A schema that is ruled out rules out the cell, whatever the other terms are.
    possible = ~np.isneginf(terms).any(axis=0)
    by_class = np.where(possible, snap(terms.sum(axis=0, where=possible)), -np.inf)
    total, abs_total = naive.contrast(by_class), abs_by_schema.sum(axis=0)
    return ErrorDecomposition(
        schemata=tuple(tuple(names[i] for i in schema) for schema in schemata),
        terms=terms,
        by_schema=by_schema,
        abs_by_schema=abs_by_schema,
        by_class=by_class,
        abs_by_class=np.abs(terms).sum(axis=0),
        total=total,
        abs_total=abs_total,
        cancellation=_measures.cancellation(total, abs_total),
    )
