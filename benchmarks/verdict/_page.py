"""The page that reports the verdict's benchmark."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._pages import DOCS, RESULTS, environment, markdown_table
from ._measure import MOST_ROWS

_TEXT = """\
# How far the verdict can be trusted

Written by `python -m benchmarks verdict`, on {machine}.

Each of {n_sets} sets, classic and modern, is split {n_splits} times,
70/30, with at most {most_rows:,} rows in a part.
`DependencyDiagnostics(scoring="accuracy", candidates="all")` sees the training part
alone. Each candidate, fitted on that part, is then scored on the rest.

## Predicted against realized gain

A model's gain is the share of naive Bayes's error that it removes. The table gives
Pearson's r between the gain that the verdict predicts and the one on the test part. A
user has one split, so the first column is the one to go by; it holds the luck of a
small test part too. Splits on which naive Bayes makes no error have no gain, and are
left out of it. The other columns first average the errors over a set's splits. The last
is for the mean abs(ΔS_total) of Stephens et al., who report 0.45 to 0.61 in size on
their 20 sets.

{correlations}

![Predicted against realized gain](figures/verdict-gain.png)

## The recommendation

Mean points of test error above the best candidate. The second column picks the best
anew on every test part, so it includes the luck of small test sets, which no rule can
foresee: the last line shows how much that is.

{regrets}

The recommendation is the simplest model within one standard error of the best. Where
the rows cannot tell the models apart, it gives up some accuracy for a simpler model.

## Time

On one thread, summed over {n_timed} sets' first splits, the default verdict took
{verdict:.1f} s, pair tables included, and 10-fold cross-validation of the same
candidates {folds:.1f} s: **{ratio:.1f} times** as long. By set, the ratio runs from
{least:.1f} ({slowest}) to {most:.1f}.

## Simulations

The independent problems have 2,000 rows, drawn so that naive Bayes is the true model.
In parity, the class is the exclusive or of two bits.

{simulations}

## Coverage of the intervals

The share of draws in which a candidate's 95% interval holds its lead over naive Bayes
on 20,000 new rows, both being fitted on that draw. There are {n_draws} draws of each
problem and size. The intervals' widening was set on other draws of problems like these.

{coverage}

## Cautions

Each of {n_inspected} sets is shuffled and diagnosed whole. These get a caution, and the
others none.

{cautions}
"""


def write(
    errors: pd.DataFrame,
    times: pd.DataFrame,
    cautions: dict[str, dict[str, str]],
    simulations: dict[str, list[bool | None]],
    coverage: dict[tuple[str, int], dict[str, float]],
    publish: bool,
) -> str:
    """Return the page, and write it: under docs/ for a whole run, else as a result."""
    means = errors.pivot_table(
        ["predicted", "realized"], "dataset", "model", sort=False
    )
    predicted, realized = (_gains(means[kind]) for kind in ("predicted", "realized"))
    paper = errors.groupby("dataset", sort=False)["mean_score_error"].mean()
    by_split = errors.pivot_table(
        ["predicted", "realized"], ["dataset", "split"], "model", sort=False
    )
    of_one = _gains(by_split["predicted"]), _gains(by_split["realized"])
    compared = [
        of_one,
        (predicted, realized),
        (realized.apply(lambda _: paper), realized),
    ]
    correlations = [
        [model, *(f"{a[model].corr(b[model]):.2f}" for a, b in compared)]
        for model in realized
    ]
    together = (f"**{a.stack().corr(b.stack()):.2f}**" for a, b in compared)
    correlations.append(["All together", *together])
    regrets = _regrets(errors, means["realized"])
    ratios = times["cross_validation"] / times["verdict"]
    page = _TEXT.format(
        machine=environment(),
        n_sets=len(means),
        n_splits=errors["split"].nunique(),
        correlations=markdown_table(
            ["Model", "Verdict, one split", "Verdict, averaged", "Mean abs(ΔS_total)"],
            correlations,
        ),
        regrets=markdown_table(
            ["Choice", "Best for the set", "Best for the split"],
            [
                [rule, *(f"{v:.2f}" for v in by_set.mean())]
                for rule, by_set in regrets.items()
            ],
        ),
        most_rows=MOST_ROWS,
        n_draws=2 * len(next(iter(simulations.values()))),
        coverage=_coverage_table(coverage),
        n_inspected=len(cautions),
        cautions="\n".join(
            f"- **{name}**, `{kind}`: {sentence}"
            for name, found in cautions.items()
            for kind, sentence in found.items()
        ),
        n_timed=len(times),
        verdict=times["verdict"].sum(),
        folds=times["cross_validation"].sum(),
        ratio=times["cross_validation"].sum() / times["verdict"].sum(),
        least=ratios.min(),
        slowest=times["dataset"][ratios.idxmin()],
        most=ratios.max(),
        simulations=markdown_table(
            ["Problem", "Adequate", "Cannot tell", "Not adequate"],
            [
                [name, *map(found.count, (True, None, False))]
                for name, found in simulations.items()
            ],
        ),
    )
    folder = DOCS if publish else RESULTS
    (folder / "figures").mkdir(exist_ok=True)
    _figure(predicted, realized, paper).savefig(
        folder / "figures/verdict-gain.png", dpi=110
    )
    (folder / "verdict-benchmark.md").write_text(page, encoding="utf-8")
    return page


def _gains(errors: pd.DataFrame) -> pd.DataFrame:
    naive = errors["NaiveBayes"].where(errors["NaiveBayes"] > 0)
    return 1 - errors.drop(columns="NaiveBayes").div(naive, axis=0)


def _coverage_table(coverage: dict[tuple[str, int], dict[str, float]]) -> str:
    shares = pd.DataFrame(list(coverage.values())).map("{:.0%}".format, "ignore")
    lines = [
        [problem, f"{n_rows:,}", *line]
        for (problem, n_rows), line in zip(
            coverage, shares.fillna("–").to_numpy(), strict=True
        )
    ]
    return markdown_table(["Problem", "Rows", *shares], lines)


def _regrets(errors: pd.DataFrame, means: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return, for each way to choose, the points lost on each set."""
    errors = errors.reset_index(drop=True)
    by_split = errors.groupby(["dataset", "split"], sort=False)
    lost = 100 * pd.DataFrame(
        {
            "set": errors["realized"] - errors["dataset"].map(means.min(axis=1)),
            "split": errors["realized"] - by_split["realized"].transform("min"),
        }
    )
    overall = means.mean().idxmin()
    choices = {
        "Recommended": errors["recommended"],
        "Recommended among the default candidates": errors["by_default"],
        "Always NaiveBayes": errors["model"] == "NaiveBayes",
        f"Always {overall}, the best overall": errors["model"] == overall,
        "The best for the set, known in advance": errors["model"]
        == errors["dataset"].map(means.idxmin(axis=1)),
    }
    return {
        rule: lost[chosen].groupby(errors["dataset"], sort=False).mean().round(9) + 0.0
        for rule, chosen in choices.items()
    }


def _figure(
    predicted: pd.DataFrame, realized: pd.DataFrame, paper: pd.Series
) -> Figure:
    figure = Figure(figsize=(9.5, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for model in realized:
        left.scatter(predicted[model], realized[model], s=12, label=model)
        right.scatter(paper, realized[model], s=12)
    left.axline((0, 0), slope=1, color="grey", linewidth=0.8, zorder=0)
    left.set(xlabel="Predicted gain", ylabel="Realized gain over naive Bayes")
    left.set_xscale("symlog", linthresh=1, linscale=2)
    left.set_yscale("symlog", linthresh=1, linscale=2)
    ticks = np.array([-5, -1, -0.5, 0, 0.5, 1])
    for axis in left.xaxis, left.yaxis:
        axis.set_ticks(ticks, [f"{tick:.0%}" for tick in ticks])
    left.legend(frameon=False, fontsize="small")
    right.set(xlabel="Mean abs(ΔS_total), the predictor of Stephens et al.")
    return figure
