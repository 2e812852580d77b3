"""Write the page that sets our results beside Rish's statements."""

from .._pages import environment, markdown_table
from ._claims import MARGIN, claims
from ._figures import PANELS
from ._study import Sweep, tracking

DEFINITIONS = {
    "ZeroBayesRisk": "x is uniform. A share P(0) of the cells, chosen at random, are "
    "class 0 and the rest are class 1, so all of NB's error is excess. The mutual "
    "information can be class 0's or the mean over both classes, and both are tested.",
    "EXTREME": "Priors are equal. Each class puts 1 − δ on a cell of its own and "
    "spreads δ at random over the others.",
    "FUNC1": "Priors are equal, and each class has a random P(x₁|c). x₂ is a fixed "
    "permutation of x₁ with probability 1 − δ, and otherwise uniform on the other "
    "levels.",
}
PREDICTORS = (
    "I(X₁;X₂|C)",
    "I(X₁;X₂|C=0)",
    "H(X₁|C)",
    "H(X₁|C=0)",
    "Information loss",
    "abs(information loss)",
)


def figure_path(generator: str) -> str:
    """Return where a panel goes, relative to the page."""
    return f"figures/montecarlo-{generator.lower()}.png"


def _section(generator: str, result: Sweep) -> str:
    verdicts = markdown_table(
        ["Published", "Ours", "Reproduced"],
        (
            (claim.published, claim.measured, "yes" if claim.holds else "**no**")
            for claim in claims(generator, result)
        ),
    )
    xlabel, errors, information = PANELS[generator]
    names = errors + information
    points = zip(result.settings, *map(result.mean, names), strict=True)
    means = markdown_table(
        [xlabel, *names],
        ([f"{x:g}", *(f"{y:z.4f}" for y in ys)] for x, *ys in points),
    )
    figure = f"![{generator}]({figure_path(generator)})"
    parts = (f"## {generator}", DEFINITIONS[generator], figure, verdicts, means)
    return "\n\n".join(parts)


def _tracking(results: dict[str, Sweep]) -> str:
    def cell(result: Sweep, name: str) -> str:
        found = tracking(result, name)
        return " / ".join("none" if r is None else f"{r:z.2f}" for r in found)

    return markdown_table(
        ["Measure", *results],
        ([name, *(cell(r, name) for r in results.values())] for name in PREDICTORS),
    )


def page(results: dict[str, Sweep], n_problems: int, seed: int) -> str:
    """Return the page."""
    sections = "\n\n".join(_section(*item) for item in results.items())
    return f"""\
# Rish's Monte Carlo studies

The three experiments of Rish, "An empirical study of the naive Bayes classifier"
(IJCAI workshop, 2001), run with [`sknbdiag.theory`](theory.md). Each problem has two
classes and two features of ten levels. Its distribution is known exactly, so the
errors are naive Bayes's (NB's) bias alone. Excess error is NB's error minus the Bayes
error, and information is in nats.

A point is the mean of {n_problems:,} random problems and its bar is their standard
deviation. `python -m benchmarks montecarlo --problems {n_problems} --seed {seed}`
writes this page. It ran on
{environment("matplotlib")}.

The generators below are this package's own, defined to behave as an abridged text of
the study describes. "Published" holds that text's statements, and no curve was compared
with Rish's plots. A statement that fails here may hold for Rish's own generators.

{sections}

## What tracks the excess error

Pearson's r with the excess error: over all problems / between the points' means /
among problems at the same point. Above, "tracks better" means that the first of these
is larger in size by {MARGIN}.

{_tracking(results)}

In FUNC1 the entropy of X₁ does not depend on δ, so its correlations between means are
sampling noise.

Information loss is I(C;X₁,X₂) − I_NB(C;X₁,X₂). It is negative where NB counts evidence
twice. That need not change a decision: at δ = 0 in FUNC1, NB counts all of its evidence
twice and is still optimal.
"""
