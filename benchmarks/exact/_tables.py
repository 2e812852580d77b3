"""Recompute the tables of sections 4 to 8 of Stephens et al."""

import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from sknbdiag._utils._typing import Floats
from sknbdiag.theory import JointDistribution, make_stephens

#: The paper's class C is 1, and C̄ is 0.
C, NOT_C = 1, 0
#: The Table 9 distributions that give C and C̄ their dependent pair in section 6.
CASES = {"SS": (1, 1), "WW": (4, 4), "WS": (4, 1), "SW": (1, 4), "SS′": (2, 2)}
#: Section 6's factorizations of three features, by their digit.
FACTORIZATIONS = {"0": [], "1": [(0, 1)], "2": [(0, 2)], "3": [(1, 2)]}

#: P(value 1) of the independent feature in C and in C̄, which the paper leaves out.
Free = tuple[float, float]

stephens = functools.cache(make_stephens)


def three_features(case: str, free: Free, *, symmetric: bool) -> JointDistribution:
    """Return equation 6.1, or if not symmetric, equations 6.4 and 6.5."""
    own, other = (
        np.multiply.outer(stephens(number).likelihoods[label], [1 - p, p])
        for label, number, p in zip((C, NOT_C), CASES[case], free, strict=True)
    )
    other = other if symmetric else other.swapaxes(1, 2)
    return JointDistribution([other, own], stephens(1).prior)


def three_feature_cell(row: str, column: str, free: Free, *, symmetric: bool) -> float:
    """Return one cell of Table 1 or Table 2, such as row "12" and column "SS D"."""
    case, measure = column.split()
    distribution = three_features(case, free, symmetric=symmetric)
    factorization = {C: FACTORIZATIONS[row[0]], NOT_C: FACTORIZATIONS[row[1]]}
    if measure == "S":
        return distribution.sensitivity(factorization)
    return distribution.rank_distance(factorization)


def free_grid() -> Iterator[Free]:
    """Yield every choice of the two missing probabilities, in steps of 0.01."""
    for own, other in itertools.product(range(1, 100), repeat=2):
        yield own / 100, other / 100


def concatenation(name: str) -> tuple[JointDistribution, list[tuple[int, int]]]:
    """Return a distribution of section 8, such as "SS′S", and its dependent pairs."""
    strong = stephens(1)
    blocks = {
        "S": strong,
        "S′": strong.swap_classes(),
        "W": stephens(4),
        "W′": stephens(2),
    }
    first, *rest = (blocks[block] for block in re.findall("[SW]′?", name))
    return first.concatenate(*rest), [(2 * i, 2 * i + 1) for i in range(len(rest) + 1)]


def local_errors_row(cell: str) -> dict[str, float]:
    """Return the row of Table 3 for a cell such as "1101"."""
    distribution, pairs = concatenation("SS")
    terms = distribution.decompose(pairs).terms
    return {
        f"δ_s({schema}|{name})": terms[i, label, *map(int, cell)]
        for i, schema in enumerate(("ξ₁", "ξ₂"))
        for name, label in (("C", C), ("C̄", NOT_C))
    }


def average_errors_row(name: str) -> dict[str, float]:
    """Return a row of Table 4 or Table 5: absolute values averaged over cells."""
    distribution, pairs = concatenation(name)
    parts = distribution.decompose(pairs)
    sums = {
        "ΔS_1": (parts.by_schema[0], parts.abs_by_schema[0]),
        "ΔS_2": (parts.by_schema[1], parts.abs_by_schema[1]),
        "ΔS_C": (parts.by_class[C], parts.abs_by_class[C]),
        "ΔS_C̄": (parts.by_class[NOT_C], parts.abs_by_class[NOT_C]),
        "ΔS_total": (parts.total, parts.abs_total),
    }
    cells = {
        "S_GNB": distribution.score(with_prior=False),
        "S_NB": distribution.naive().score(with_prior=False),
        "%": 100 * distribution.errors().net_relative_score_error,
    }
    for symbol, (signed, absolute) in sums.items():
        cells |= {symbol: signed, f"|{symbol}|": absolute}
    return {column: float(np.abs(values).mean()) for column, values in cells.items()}


@functools.cache
def two_feature_columns(number: int) -> dict[str, Floats]:
    """Return a distribution's columns of Table 9, indexed by class, x₁ and x₂."""
    exact = stephens(number)
    naive, errors = exact.naive(), exact.errors()

    relative = errors.net_relative_score_error
    # A ratio to a naive score of 0 has no sign.
    relative = np.where(np.isinf(relative), np.inf, relative)

    def for_each_class(for_c: Floats) -> Floats:
        return np.stack([-for_c, for_c])

    return {
        "P(x|c)": exact.likelihoods,
        "Δ_c + 1": errors.relative_error + 1,
        "Δ_c̄ + 1": errors.relative_error[::-1] + 1,
        "δ_s(c|x)": for_each_class(errors.net_score_error),
        "P(c|x)": exact.posterior(),
        "P_NB(c|x)": naive.posterior(),
        "% posterior": 100 * errors.posterior_error / naive.posterior(),
        "S_NB": for_each_class(naive.score()),
        "S": for_each_class(exact.score()),
        "% score": 100 * np.stack([relative, relative]),
    }


def two_feature_row(row: str) -> dict[str, float]:
    """Return a row of Table 9, such as "4: 110" for distribution 4, C, x = 10."""
    number, cell = row.split(": ")
    columns = two_feature_columns(int(number))
    return {name: values[*map(int, cell)] for name, values in columns.items()}


def two_feature_means_row(number: str) -> dict[str, float]:
    """Return the mean absolute values under one distribution of Table 9."""
    columns = two_feature_columns(int(number))
    return {name: float(np.abs(values).mean()) for name, values in columns.items()}
