"""Every printed cell that is not the recomputed value, and why."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ._published import Cell

#: The right digits of misprinted cells, by table, row and column.
MISPRINTS = {
    ("2", "11", "SS′ D"): "3.162",
    ("2", "13", "SS′ D"): "3.162",
    ("4", "SS′", "ΔS_2"): "2.453",
    ("4", "SS′", "|ΔS_2|"): "2.453",
    ("4", "SS′", "ΔS_C"): "1.867",
    ("4", "SS′", "|ΔS_C|"): "2.453",
    ("4", "SS′", "|ΔS_total|"): "4.907",
    ("4", "W′W′", "|ΔS_2|"): "2.453",
    ("5", "SWWW", "S_GNB"): "3.877",
    ("5", "SS′SS′", "ΔS_total"): "3.958",
    ("9_means", "11", "% posterior"): "97.13",
}
SIX_FEATURE_ROWS = ("WWW", "SWW", "SSW", "SSS", "WW′W", "SS′S")
TRUNCATED_CELLS = (("5", "SWWW", "%"), ("5", "SSSS", "ΔS_total"))
TRUNCATED_COLUMNS = ("Δ_c + 1", "Δ_c̄ + 1", "δ_s(c|x)", "SS D", "WS D", "SS′ D")


@dataclass(frozen=True)
class Erratum:
    """A fault in the printed tables, with an exact test of the cells it explains."""

    name: str
    description: str
    explains: Callable[[Cell], bool]


def _key(cell: Cell) -> tuple[str, str, str]:
    return cell.table, cell.row, cell.column


def _truncated(cell: Cell) -> bool:
    listed = cell.column in TRUNCATED_COLUMNS or _key(cell) in TRUNCATED_CELLS
    return listed and cell.truncates_to_print(cell.value)


def _inflated(cell: Cell) -> bool:
    value = cell.value * 32 / 31
    if _key(cell) == ("5", "WWW", "|ΔS_C̄|"):
        return cell.truncates_to_print(value)
    return cell.row in SIX_FEATURE_ROWS and cell.rounds_to_print(value)


def _misprinted(cell: Cell) -> bool:
    right = MISPRINTS.get(_key(cell))
    return right is not None and not replace(cell, printed=right).differs


def _infinite(cell: Cell) -> bool:
    return _key(cell) == ("5", "SS′SS′", "%") and cell.value == math.inf


TRUNCATED = Erratum(
    "Truncated",
    "Digits are cut off and not rounded, in the three error columns of Table 9, the "
    "distances of Tables 1 and 2, and two cells of Table 5.",
    _truncated,
)
ERRATA = (
    TRUNCATED,
    Erratum(
        "Too large by 32/31",
        "Every six-feature row of Table 5, as if 64 cells had been divided by 62. One "
        "cell of row WWW is truncated as well.",
        _inflated,
    ),
    Erratum(
        "Misprint",
        "Two distances in Table 2, rows SS′ and W′W′ of Table 4, rows SWWW and SS′SS′ "
        "of Table 5, and distribution 11's mean, which repeats distribution 10's.",
        _misprinted,
    ),
    Erratum(
        "Infinite",
        "The % of row SS′SS′ in Table 5: in some cells the naive score is exactly 0 "
        "and the exact score is not.",
        _infinite,
    ),
)


def explanation(cell: Cell) -> Erratum | None:
    """Return the erratum that accounts for a cell that differs, if any does."""
    return next((erratum for erratum in ERRATA if erratum.explains(cell)), None)
