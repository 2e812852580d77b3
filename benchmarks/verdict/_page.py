"""The page that reports the verdict's benchmark."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._pages import DOCS, RESULTS, environment, markdown_table
from ..accuracy._sets import TUNING
from ..accuracy._summary import CUSHION
from ._measure import ALWAYS, MOST_ROWS, N_SEEDS
from ._simulations import NEW_ROWS

#: The training rows under which a set is small, and under which its seed is varied.
_SMALL_ROWS, FEW_ROWS = 2000, 400

_TEXT = """\
# How far the verdict can be trusted

Written by `python -m benchmarks verdict`, on {machine}.

Each of {n_sets} sets, classic and modern, is split {n_splits} times, 70/30, with at
most {most_rows:,} rows in a part. `DependencyDiagnostics()`, with no options, sees the
training part alone. Each candidate, fitted on that part, is then scored on the rest.

## The recommendation

The recommended model's results on the test part, less those of always taking
`WeightedGNB()`, which is the best classifier overall. Each is a mean over the sets.
A small set has under {small_rows:,} training rows. The verdict's rule was set on the
[tuning sets](accuracy.md#each-set) and on simulations. The others bore on one choice:
that an adequate naive Bayes gives way once its log loss looks poor. As on the
accuracy page, {cushion} is added to both log losses, since their ratio means nothing
near 0.

{regrets}

The verdict said "good enough" on {n_adequate} of the {n_verdicts}
splits{where_adequate}. On **{n_wrong}** of those a candidate was a point or more better
on the test part, and clearly so by a sign test at 5%.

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

## The seed

Each of the {n_seeded} sets with under {few_rows} training rows is diagnosed whole,
under {n_seeds} values of `random_state`. All recommend the same model on {same_model}
sets, and give the same `adequate` on {same_answer}. On {n_opposed}, one seed says
`True` and another `False`.

## Time

On one thread, summed over the first splits of the {n_timed} modern sets that nothing
was tuned on, the default verdict took {verdict:.1f} s, with its causes and its table of
pairs. `cross_val_score` of the same candidates, in five folds, took {folds:.1f} s:
**{ratio:.1f} times** as long. By set, the ratio runs from {least:.1f} ({slowest}) to
{most:.1f}.

## Simulations

Of {n_draws} draws each. The independent problems have 3,000 rows. On their categories
and on the bits, `NaiveBayes` is the true model. On normal features it is not quite, as
ten bins lose a little. In parity, the class is the exclusive or of two bits.

{simulations}

## Coverage of the intervals

The share of {n_draws} draws in which a candidate's 95% interval holds its difference
from naive Bayes on {new_rows} times as many new rows, both being fitted on that draw.
One cell is uncertain by about four points, so go by the means. The intervals' widening
was set on other draws of these problems.

{coverage}

## Cautions

Each of {n_inspected} sets is shuffled and diagnosed whole. These get a caution, and the
others none.

{cautions}
"""


def write(
    results: pd.DataFrame,
    times: pd.DataFrame,
    seeds: dict[str, list[tuple[bool | None, str]]],
    cautions: dict[str, dict[str, str]],
    simulations: dict[str, list[tuple[bool | None, str]]],
    coverage: dict[tuple[str, int], dict[str, float]],
    publish: bool,
) -> str:
    """Return the page, and write it: under docs/ for a whole run, else as a result."""
    errors = results.dropna(subset="predicted")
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
    ratios = times["cross_validation"] / times["verdict"]
    verdicts = results[results["recommended"]]
    adequate = verdicts["dataset"][verdicts["adequate"]].unique()
    answers = [{adequate for adequate, _ in found} for found in seeds.values()]
    page = _TEXT.format(
        machine=environment(),
        n_sets=len(means),
        n_splits=errors["split"].nunique(),
        most_rows=MOST_ROWS,
        cushion=CUSHION,
        small_rows=_SMALL_ROWS,
        regrets=_regret_table(results),
        n_verdicts=len(verdicts),
        n_adequate=verdicts["adequate"].sum(),
        where_adequate=f" (of {', '.join(adequate)})" * bool(len(adequate)),
        n_wrong=verdicts["wrongly_adequate"].sum(),
        correlations=markdown_table(
            ["Model", "Verdict, one split", "Verdict, averaged", "Mean abs(ΔS_total)"],
            correlations,
        ),
        n_seeded=len(seeds),
        few_rows=FEW_ROWS,
        n_seeds=N_SEEDS,
        same_model=sum(len({m for _, m in found}) == 1 for found in seeds.values()),
        same_answer=sum(len(found) == 1 for found in answers),
        n_opposed=sum({True, False} <= found for found in answers),
        n_timed=len(times),
        verdict=times["verdict"].sum(),
        folds=times["cross_validation"].sum(),
        ratio=times["cross_validation"].sum() / times["verdict"].sum(),
        least=ratios.min(),
        slowest=times["dataset"][ratios.idxmin()],
        most=ratios.max(),
        n_draws=len(next(iter(simulations.values()))),
        simulations=_simulation_table(simulations),
        new_rows=NEW_ROWS,
        coverage=_coverage_table(coverage),
        n_inspected=len(cautions),
        cautions="\n".join(
            f"- **{name}**, `{kind}`: {sentence}"
            for name, found in cautions.items()
            for kind, sentence in found.items()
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


def _simulation_table(simulations: dict[str, list[tuple[bool | None, str]]]) -> str:
    table_rows = []
    for name, found in simulations.items():
        answers, models = zip(*found, strict=True)
        counts = map(answers.count, (True, None, False))
        table_rows.append([name, *counts, models.count("NaiveBayes")])
    titles = "Adequate", "Cannot tell", "Not adequate", "NaiveBayes recommended"
    return markdown_table(["Problem", *titles], table_rows)


def _coverage_table(coverage: dict[tuple[str, int], dict[str, float]]) -> str:
    shares = pd.DataFrame(list(coverage.values()))
    shares["Mean"] = shares.mean(axis=1)
    shares.loc["Mean"] = shares.mean()
    names = [[problem, f"{n_rows:,}"] for problem, n_rows in coverage] + [["Mean", ""]]
    cells = shares.map("{:.0%}".format, "ignore").fillna("–").to_numpy()
    table_rows = [[*name, *row] for name, row in zip(names, cells, strict=True)]
    return markdown_table(["Problem", "Rows", *shares], table_rows)


def _regrets(results: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    """Return by set what a choice loses to `ALWAYS`, in error and in log loss."""
    columns = ["realized", "log_loss"]
    ours, always = (
        results[table_rows].groupby("dataset")[columns].mean()
        for table_rows in (chosen, results["model"] == ALWAYS)
    )
    return pd.DataFrame(
        {
            "points": 100 * (ours["realized"] - always["realized"]),
            "share": (ours["log_loss"] + CUSHION) / (always["log_loss"] + CUSHION) - 1,
        }
    )


def _regret_table(results: pd.DataFrame) -> str:
    lost = _regrets(results, results["recommended"])
    naive = _regrets(results, results["model"] == "NaiveBayes")["points"]
    is_small = results.groupby("dataset")["rows"].max() < _SMALL_ROWS
    is_tuned = lost.index.isin(TUNING)
    groups = {
        "Small, not tuned on": is_small & ~is_tuned,
        "Large, not tuned on": ~is_small & ~is_tuned,
        "Small, tuned on": is_small & is_tuned,
        "Large, tuned on": ~is_small & is_tuned,
        "All": is_small | ~is_small,
    }
    table_rows = [
        [
            title,
            sets.sum(),
            f"{lost['points'][sets].mean():+.2f}",
            f"{lost['share'][sets].mean():+.1%}",
            f"{naive[sets].mean():+.2f}",
        ]
        for title, sets in groups.items()
        if sets.any()
    ]
    titles = "Number", "Error, points", "Log loss", "Always NaiveBayes, points"
    worst = lost["share"].idxmax()
    own = results[results["dataset"] == worst]
    ours, always = (
        own["log_loss"][chosen].mean()
        for chosen in (own["recommended"], own["model"] == ALWAYS)
    )
    return f"""\
{markdown_table(["Sets", *titles], table_rows)}

One set can decide a mean. The worst is {worst}, at {lost["share"][worst]:+.0%}: a log
loss of {ours:.3f} against {always:.3f}."""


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
