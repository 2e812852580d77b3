"""Write the page that sets our results beside the published ones."""

import itertools
from collections.abc import Sequence

from .._pages import environment, markdown_table
from ._errata import ERRATA, TRUNCATED, explanation
from ._published import FREE, ROWS, Cell, compare, read
from ._studies import statistics
from ._tables import Free


def _shown(cell: Cell) -> str:
    truncated = cell.differs and explanation(cell) is TRUNCATED
    ours = f"{cell.value:z.{cell.decimals + truncated}f}".replace("inf", "∞")
    return f"**{ours}** ({cell.printed})" if cell.differs and not truncated else ours


def _table(name: str) -> str:
    corner, printed = read(name)
    rows = itertools.groupby(compare(name), key=lambda cell: cell.row)
    return markdown_table(
        [corner, *next(iter(printed.values()))],
        ([row, *map(_shown, cells)] for row, cells in rows),
    )


def _agreement() -> str:
    legible = [cell for table in ROWS for cell in compare(table) if cell.printed]
    causes = [explanation(cell) for cell in legible if cell.differs]
    rows = [
        ("Equal to the printed digits", len(legible) - len(causes)),
        *((f"{e.name}. {e.description}", causes.count(e)) for e in ERRATA),
        ("Unexplained", causes.count(None)),
    ]
    return markdown_table([f"Of {len(legible):,} legible cells", "Cells"], rows)


def _statistics() -> str:
    return markdown_table(
        ["Statistic", "Ours", "Published"],
        ((name, f"{ours:.2f}", text) for name, (ours, text) in statistics().items()),
    )


def _figure(number: int, caption: str) -> str:
    return (
        f"![Figure {number}](figures/exact-{number}.png)\n\nFigure {number}. {caption}"
    )


def page(free_choices: Sequence[Free]) -> str:
    """Return the page, given the search's result for Tables 1 and 2."""
    found = ", ".join(map(str, free_choices)) or "none"
    return f"""\
# Exact results of Stephens et al.

Sections 4 to 8 of Stephens, Flores Huerta and Ruíz Linares, "When is the Naive Bayes
approximation not so naive?" (Machine Learning, 2017), recomputed with
[`sknbdiag.theory`](theory.md) from the likelihoods in its Table 9.
`python -m benchmarks exact` writes this page. It ran on
{environment("matplotlib")}.

## Agreement

{_agreement()}

The tables below show our values. A plain value is also the published one, with one
more digit where the paper truncates. A **bold** value differs, and the published one
follows in brackets.

{_statistics()}

Classification error is the share of cells in which naive Bayes and the exact
classifier disagree, with the prior in both. The paper does not define it or the scale
of its distance, so each reading is listed. The figures follow the paper's captions
and text, and have not been compared with its plots.

Equations 2.3 and 2.12 print P_NB(x) as a product of sums. Here, and in 3.4 and 3.11,
it is Σ_c P(c) Π_i P(x_i|c), without which posteriors would not sum to 1.

## Two features

{_figure(1, "The posterior's error follows the difference of the classes' errors.")}

{_figure(2, "The same, averaged over each distribution's cells.")}

Mean absolute errors of Table 9, which [ends this page](#table-9):

{_table("9_means")}

## Three features

One pair of features is dependent and the third feature is independent. A case names
the dependence in C, then in C̄: S is distribution 1, W is 4, and SS′ is 2 in both. F
names the factorization of C, then of C̄: 0 is naive, and 1, 2 and 3 join X₁X₂, X₁X₃ and
X₂X₃. In each case, S is the sensitivity and D the rank distance.

The paper does not give the independent feature's probabilities. We take P(1|C) and
P(1|C̄) to be {FREE}, which is fitted to these two tables. Of all pairs in steps of
0.01, those that reproduce both are: {found}. Two claims hold for any choice: the true
factorization is exact, and joining an independent pair changes nothing.

### Table 1

X₁X₂ is dependent in both classes.

{_table("1")}

{_figure(3, "A grey line is the error that cancels between the classes.")}

### Table 2

X₁X₂ is dependent in C, and X₁X₃ in C̄.

{_table("2")}

## Four to eight features

Independent blocks of two features are concatenated. W, S and W′ are distributions 4, 1
and 2, and S′ is S with its classes' likelihoods swapped.

### Table 3

The local errors of SS.

{_table("3")}

### Table 4

Absolute values, averaged over cells. A name between bars is a sum of absolute terms,
so its excess over the plain name is what cancels. Scores leave out the prior. % is
the score's error relative to the naive score, with 0/0 counted as 0.

{_table("4")}

### Table 5

{_table("5")}

{_figure(4, "One minus the ratio of the two ΔS_total columns above.")}

{_figure(5, "Classification error against the mean score error.")}

{_figure(6, "Rank distance, divided by the number of cells, against the same.")}

{_figure(7, "R² is on the log scale. SS′SS′'s mean leaves out its infinite cells.")}

## Table 9

A row is a distribution, then c, x₁ and x₂. Distribution 0 is parity. P(C) is 0.6, or
0.5 for parity. The paper heads the second and third columns of values δ_C and δ_C̄, and
the fourth Δ; the headings here say what they hold. For parity alone the fourth is
printed as Δ, which is ±2. The last column leaves the prior out of both scores.

{_table("9")}
"""
