"""The points behind Figures 1 to 7, and the statistics that the paper quotes."""

import functools

import numpy as np

from sknbdiag._utils._measures import cancellation
from sknbdiag._utils._typing import Floats, Table

from . import _tables
from ._published import FREE, read
from ._tables import CASES, FACTORIZATIONS, NOT_C, C, stephens, two_feature_columns

#: The groups that section 4 sorts the twelve distributions into.
GROUPS = {
    "greatest error": (1, 3, 8, 10, 11),
    "neutral": (5, 6),
    "least error": (2, 4, 7, 9, 12),
}

#: Two columns of `concatenation_study`, the power of their r, and what is printed.
CORRELATIONS = {
    "Figure 5: R² with classification error": ("ΔS_total", "error", 2, "about 0.7"),
    "Figure 6: R² with distance": ("ΔS_total", "distance", 2, "about 0.7"),
    "Figure 6: R² with distance per cell": ("ΔS_total", "per cell", 2, "about 0.7"),
    "Section 8.3: R² of error with distance per cell": ("error", "per cell", 2, "0.32"),
    "Table 8, artificial row: r with error": ("ΔS_total", "error", 1, "0.78"),
    "Table 8, from the printed ΔS_total": ("printed ΔS_total", "error", 1, "0.78"),
    "Table 8, classifying without the prior": ("ΔS_total", "no prior", 1, "0.78"),
    "Table 8, with the error rate above Bayes's": ("ΔS_total", "excess", 1, "0.78"),
}


def _table(rows: list[dict[str, object]]) -> Table:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@functools.cache
def two_feature_study() -> Table:
    """Return a row for each of the twelve distributions (Figures 1 and 2)."""
    rows: list[dict[str, object]] = []
    for number in range(1, 13):
        exact = stephens(number)
        errors, percent = exact.errors(), two_feature_columns(number)["% posterior"]
        rows.append(
            {
                "number": number,
                "percent": percent[C],
                "Δ": errors.net_relative_error,
                "Δ_C": errors.relative_error[C],
                "Δ_C̄": errors.relative_error[NOT_C],
                "mean percent": np.abs(percent).mean(),
                "mean Δ": errors.d2 / errors.net_relative_error.size,
                "mean Δ_C": np.abs(errors.relative_error[C]).mean(),
                "variance": exact.score().var(ddof=1),
                "naive variance": exact.naive().score().var(ddof=1),
            }
        )
    return _table(rows)


@functools.cache
def three_feature_study() -> Table:
    """Return a row for each column pair of Table 1 (Figure 3)."""
    rows: list[dict[str, object]] = []
    for case in CASES:
        exact = _tables.three_features(case, FREE, symmetric=True)
        errors = exact.marginal([0, 1]).errors()
        distances = [exact.rank_distance(f) for f in FACTORIZATIONS.values()]
        rows.append(
            {
                "name": case,
                "signed": np.abs(errors.net_relative_error).mean(),
                "absolute": np.abs(errors.relative_error).sum(axis=0).mean(),
                "distance": np.mean(distances),
            }
        )
    return _table(rows)


@functools.cache
def concatenation_study() -> Table:
    """Return a row for each row of Tables 4 and 5 (Figures 4 to 7, and Table 8)."""
    rows: list[dict[str, object]] = []
    for name, printed in (read("4")[1] | read("5")[1]).items():
        exact, pairs = _tables.concatenation(name)
        means = _tables.average_errors_row(name)
        naive_says_c, exact_says_c = exact.naive().score() > 0, exact.score() > 0
        flipped = (exact.naive().score(with_prior=False) > 0) != (
            exact.score(with_prior=False) > 0
        )
        relative = np.abs(exact.errors().net_relative_score_error)
        rows.append(
            {
                "name": name,
                "features": 2 * len(pairs),
                "ΔS_total": means["ΔS_total"],
                "printed ΔS_total": float(printed["ΔS_total"]),
                "cancellation": cancellation(means["ΔS_total"], means["|ΔS_total|"]),
                "error": 1 - exact.sensitivity(),
                "no prior": flipped.mean(),
                "excess": exact.naive_bayes_error() - exact.bayes_error(),
                "distance": exact.rank_distance(),
                "per cell": exact.rank_distance() / relative.size,
                "percent": 100 * relative[np.isfinite(relative)].mean(),
                "false positives": naive_says_c[~exact_says_c].mean(),
            }
        )
    return _table(rows)


def correlation(first: Floats, second: Floats) -> float:
    """Return Pearson's r between two arrays of one shape."""
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])


def statistics() -> dict[str, tuple[float, str]]:
    """Return each quoted statistic, recomputed and as printed."""
    two, many = two_feature_study(), concatenation_study()

    def r(table: Table, first: str, second: str) -> float:
        return correlation(table[first], table[second])

    def variance_ratio(group: str) -> float:
        members = np.isin(two["number"], GROUPS[group])
        return (two["variance"] / two["naive variance"])[members].mean()

    return {
        "Figure 1: r with Δ": (r(two, "Δ", "percent"), "0.90"),
        "Figure 1: r with Δ_C": (r(two, "Δ_C", "percent"), "0.77"),
        "Figure 1: r with Δ_C̄": (r(two, "Δ_C̄", "percent"), "-0.59"),
        "Figure 2: r with D₂": (r(two, "mean Δ", "mean percent"), "0.97"),
        "Figure 2: r with mean abs(Δ_C)": (r(two, "mean Δ_C", "mean percent"), "0.43"),
        "Section 5.1: variance of distribution 4's naive score": (
            two["naive variance"][two["number"] == 4].item(),
            "5.94",
        ),
        "Section 5.1: exact over naive score variance, greatest-error group": (
            variance_ratio("greatest error"),
            "429",
        ),
        "Section 5.1: exact over naive score variance, least-error group": (
            variance_ratio("least error"),
            "29",
        ),
        **{
            name: (r(many, first, second) ** power, printed)
            for name, (first, second, power, printed) in CORRELATIONS.items()
        },
    }
