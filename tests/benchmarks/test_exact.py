import math
from dataclasses import replace

import pytest

from benchmarks import exact
from benchmarks.exact import _tables
from benchmarks.exact._errata import ERRATA, MISPRINTS, explanation
from benchmarks.exact._published import FREE, ROWS, compare, matching_free_choices, read
from benchmarks.exact._studies import statistics

from .pages import figures, table_numbers


def differing():
    return [cell for table in ROWS for cell in compare(table) if cell.differs]


@pytest.mark.parametrize(
    ("table", "n_legible"),
    [
        ("1", 4 * 10),
        ("2", 16 * 10),
        ("3", 16 * 4),
        ("4", 6 * 13),
        ("5", 13 * 9),
        ("9", 96 * 10 + 8 * 7),
        ("9_means", 13 + 12),
    ],
)
def test_printed_digits_match_but_for_named_errata(table, n_legible):
    cells = [cell for cell in compare(table) if cell.printed]
    assert len(cells) == n_legible
    assert [cell for cell in cells if cell.differs and not explanation(cell)] == []


def test_every_erratum_is_needed():
    assert set(map(explanation, differing())) == set(ERRATA)
    assert set(MISPRINTS) <= {(c.table, c.row, c.column) for c in differing()}


def test_no_erratum_excuses_a_wrong_value():
    for cell in differing():
        step = 2 * 10.0**-cell.decimals
        value = cell.value if math.isfinite(cell.value) else 0
        assert not explanation(replace(cell, value=value + step))
        assert not explanation(replace(cell, value=value - step))


@pytest.mark.parametrize("case", _tables.CASES)
@pytest.mark.parametrize(("symmetric", "true"), [(True, "11"), (False, "12")])
def test_claims_of_section_6_hold_for_another_free_feature(case, symmetric, true):
    def performance(row):
        return [
            _tables.three_feature_cell(row, column, (0.8, 0.15), symmetric=symmetric)
            for column in (f"{case} S", f"{case} D")
        ]

    assert performance(true) == [1, 0]
    assert performance("23") == performance("33") == performance("00")


@pytest.mark.parametrize(
    "name",
    [
        "Figure 1: r with Δ_C̄",
        "Figure 2: r with D₂",
        "Figure 2: r with mean abs(Δ_C)",
        "Section 5.1: variance of distribution 4's naive score",
    ],
)
def test_statistics_that_reproduce(name):
    ours, printed = statistics()[name]
    assert f"{ours:.2f}" == printed


def test_the_papers_tables_single_out_the_free_feature(monkeypatch):
    nearby = [(0.37, 0.53), FREE, (0.38, 0.54)]
    monkeypatch.setattr(_tables, "free_grid", lambda: nearby)
    assert matching_free_choices() == [FREE]


def test_the_command_writes_the_papers_numbers_and_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(_tables, "free_grid", lambda: [FREE])
    exact.main(["--output", str(tmp_path)])
    page = tmp_path / "exact.md"
    for cell, printed in read("3")[1].items():
        expected = [float(cell), *map(float, printed.values())]
        # The paper has two decimals, and sometimes truncates.
        assert pytest.approx(expected, abs=0.01) in table_numbers(page, cell)
    assert [file.is_file() for file in figures(page)] == [True] * 7
