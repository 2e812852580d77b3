"""The page that reports the verdict's benchmark."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._pages import DOCS, RESULTS, environment, markdown_table

_TEXT = """\
# How far the verdict can be trusted

Written by `python -m benchmarks verdict`, on {machine}.

Each of {n_sets} UCI sets is split {n_splits} times, 70/30.
`DependencyDiagnostics(scoring="accuracy")` sees the training part alone. Each of its
seven default candidates is then fitted on that part and scored on the rest.

## Predicted against realized gain

A model's gain is the share of naive Bayes's error that it removes, both errors being
averaged over a set's splits. The table gives Pearson's r, over the sets, between the
realized gain and two predictors: the verdict's leave-one-out gain, and the mean
abs(ΔS_total) of Stephens et al., who report 0.45 to 0.61 in size on their 20 sets.

{correlations}

![Predicted against realized gain](figures/verdict-gain.png)

## The recommendation

Mean points of test error above the best candidate. The second column picks the best
anew on every test part, so it includes the luck of small test sets, which no rule can
foresee: the last line shows how much that is.

{regrets}

The recommendation is the simplest model within one standard error of the best. That
rule was checked on every second set. On the others, its first figure is
{confirmed:.2f}.

## Time

On one thread, summed over the sets' first training parts, the verdict took
{verdict:.1f} s, pair tables included, and 10-fold cross-validation of the same
candidates {folds:.1f} s: **{ratio:.1f} times** as long. By set, the ratio runs from
{least:.1f} ({slowest}) to {most:.1f}.

## Simulations

The independent problems have 2,000 rows, drawn so that naive Bayes is the true model.
In parity, the class is the exclusive or of two bits.

{simulations}
"""


def write(
    errors: pd.DataFrame,
    times: pd.DataFrame,
    simulations: dict[str, list[bool | None]],
    publish: bool,
) -> str:
    """Return the page, and write it: under docs/ for a whole run, else as a result."""
    means = errors.pivot_table(
        ["predicted", "realized"], "dataset", "model", sort=False
    )
    predicted, realized = (_gains(means[kind]) for kind in ("predicted", "realized"))
    paper = errors.groupby("dataset", sort=False)["mean_score_error"].mean()
    correlations = [
        [model, f"{gain.corr(predicted[model]):.2f}", f"{gain.corr(paper):.2f}"]
        for model, gain in realized.items()
    ]
    all_gains = realized.stack()
    by_line = paper.reindex(all_gains.index, level=0)
    correlations.append(
        [
            "All together",
            f"**{all_gains.corr(predicted.stack()):.2f}**",
            f"{all_gains.corr(by_line):.2f}",
        ]
    )
    regrets = _regrets(errors, means["realized"])
    ratios = times["cross_validation"] / times["verdict"]
    page = _TEXT.format(
        machine=environment(),
        n_sets=len(means),
        n_splits=errors["split"].nunique(),
        correlations=markdown_table(
            ["Model", "Verdict", "Paper's predictor"], correlations
        ),
        regrets=markdown_table(
            ["Choice", "Best for the set", "Best for the split"],
            [
                [rule, *(f"{v:.2f}" for v in by_set.mean())]
                for rule, by_set in regrets.items()
            ],
        ),
        confirmed=regrets["Recommended"].iloc[1::2, 0].mean(),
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
    return 1 - errors.drop(columns="NaiveBayes").div(errors["NaiveBayes"], axis=0)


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
    left.set(xlabel="Leave-one-out gain", ylabel="Realized gain over naive Bayes")
    left.set_xscale("symlog", linthresh=1, linscale=2)
    left.set_yscale("symlog", linthresh=1, linscale=2)
    ticks = np.array([-5, -1, -0.5, 0, 0.5, 1])
    for axis in left.xaxis, left.yaxis:
        axis.set_ticks(ticks, [f"{tick:.0%}" for tick in ticks])
    left.legend(frameon=False, fontsize="small")
    right.set(xlabel="Mean abs(ΔS_total), the paper's predictor")
    return figure
