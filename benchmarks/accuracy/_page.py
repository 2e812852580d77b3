"""Write docs/accuracy.md. Every result that it states is computed here."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from .._pages import markdown_table
from . import _million, _sets
from ._measure import CALIBRATION_BINS, FLOOR
from ._models import EBM, EBM_SECONDS, FOREST, LIGHTGBM, LOGISTIC, OURS
from ._plot import plot
from ._summary import LOG_LOSS_MARGIN, METRICS, TIMES, by_dataset, duel, targets

FIGURE = "figures/accuracy-time.png"
#: Each column's heading and format.
COLUMNS = {
    "error": ("Error, %", ".2f"),
    "log_loss": ("Log loss", ".3f"),
    "auc": ("AUC", ".3f"),
    "average_precision": ("Average precision", ".3f"),
    "calibration": ("Calibration error, %", ".2f"),
    "fit": ("Fit, s", ".3f"),
    "predict": ("Predict, s", ".3f"),
}
AIMS = {
    "error": "Mean error, %: no higher",
    "log_loss": f"Mean log loss: {LOG_LOSS_MARGIN:.0%} lower",
    "fit": "Total fit time, s: no more",
    "predict": "Total predict time, s: less",
}
PEERS = (LOGISTIC, FOREST, LIGHTGBM)
MEMORY_TARGET, EBM_SPEEDUP = 2 * 2**30, 50


def write_page(
    results: pd.DataFrame,
    ebm: pd.DataFrame | None,
    million: pd.DataFrame | None,
    folder: Path,
) -> Path:
    """Write the page and its figure from per-split results, and return its path."""
    small = {n: by_dataset(results, _sets.COLLECTIONS[n]) for n in ("uci", "more")}
    small = {name: means for name, means in small.items() if not means.empty}
    blocks = [*_introduction(results), *_targets(results, small)]
    if small:
        plot(small, folder / FIGURE)
        blocks += [f"![Error and log loss against fit time]({FIGURE})"]
    blocks += _losses(results)
    for name, means in small.items():
        blocks += _collection(name, means, results)
    blocks += [*_large(results), *_ebm(ebm, results), *_memory(million), *_protocol()]
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / "accuracy.md"
    page.write_text("\n\n".join(map(_wrapped, blocks)) + "\n", encoding="utf-8")
    return page


def _wrapped(block: str) -> str:
    if block.startswith(("|", "!", "#")):
        return block
    return textwrap.fill(block, 88, break_on_hyphens=False, break_long_words=False)


def _cell(metric: str, value: float) -> str:
    return format(value, COLUMNS[metric][1])


def _met(met: bool) -> str:
    return "yes" if met else "**no**"


def _machines(results: pd.DataFrame) -> str:
    return " and ".join(results["environment"].unique())


def _introduction(results: pd.DataFrame) -> Iterator[str]:
    yield "# Accuracy"
    yield (
        "[`WeightedGNB`](weighted.md) and the rest of the family beside logistic "
        f"regression and tree ensembles, on {results['dataset'].nunique()} public data "
        "sets. Every model is at its defaults and on one thread. `python -m benchmarks "
        f"accuracy --jobs 2` writes this page. It ran on {_machines(results)}."
    )


def _targets(results: pd.DataFrame, small: dict[str, pd.DataFrame]) -> Iterator[str]:
    rows, halves = [], []
    for name, means in small.items():
        for t in targets(means):
            ours, theirs = _cell(t.metric, t.ours), _cell(t.metric, t.theirs)
            change = f"{t.ours / t.theirs - 1:+.1%}" if t.theirs else ""
            peer = f"{theirs} ({t.peer})"
            rows.append([AIMS[t.metric], name, ours, peer, change, _met(t.met)])
        for half, tuning in ("tuning", True), ("confirmation", False):
            names = [n for n in means.index if (n in _sets.TUNING) == tuning]
            if found := targets(by_dataset(results, names))[:2]:
                halves.append([f"{name}, {half}", len(names)])
                for t in found:
                    peer = f"{_cell(t.metric, t.theirs)} ({t.peer})"
                    halves[-1] += [_cell(t.metric, t.ours), peer, _met(t.met)]
    if not rows:
        return
    yield "## Targets"
    yield (
        "Error and log loss are held to the better of the random forest and LightGBM, "
        "and times to LightGBM's."
    )
    yield markdown_table(["Target", "Sets", OURS, "Peer", "Change", "Met"], rows)
    yield (
        "The defaults were chosen on half of each collection, marked † below, and on "
        "simulated tables, and checked on the five large sets. The other half only "
        "confirms them."
    )
    header = ["Half", "Sets", "Error, %", "Peer", "Met", "Log loss", "Peer", "Met"]
    yield markdown_table(header, halves)


def _marked(name: str) -> str:
    return name + " †" * (name in _sets.TUNING)


def _losses(results: pd.DataFrame) -> Iterator[str]:
    means, rows = by_dataset(results, _sets.NAMES), []
    if not (peers := [peer for peer in PEERS if ("error", peer) in means]):
        return
    error, loss = means["error"], means["log_loss"]
    behind = error[OURS] - error[peers].min(axis=1)
    lost = (behind > 0.5) | (loss[OURS] > 1.1 * loss[peers].min(axis=1))
    for name in behind[lost].sort_values(ascending=False).index:
        rows.append([_marked(name)])
        for metric in "error", "log_loss":
            values = means[metric].loc[name]
            peer = values[peers].idxmin()
            rows[-1] += [
                _cell(metric, values[OURS]),
                f"{_cell(metric, values[peer])} ({peer})",
            ]
    yield f"## Where {OURS} loses"
    yield (
        f"On {len(rows)} of the {len(means)} sets, the best of {len(peers)} peers is "
        "ahead by over half a point of error or over 10% of log loss."
    )
    yield markdown_table(
        ["Data set", "Error, %", "Best peer", "Log loss", "Best peer"], rows
    )


def _scores_table(means: pd.DataFrame) -> str:
    """Return each model's mean scores and total times, with the best in bold."""
    columns = []
    for metric in COLUMNS:
        values = means[metric].sum() if metric in TIMES else means[metric].mean()
        best = values.max() if metric in METRICS[2:4] else values.min()
        cells = [_cell(metric, value) for value in values]
        columns.append([f"**{c}**" if c == _cell(metric, best) else c for c in cells])
    header = ["Model", *(heading for heading, _ in COLUMNS.values())]
    return markdown_table(header, zip(means["error"].columns, *columns, strict=True))


def _shapes(results: pd.DataFrame) -> pd.DataFrame:
    ours = results[results["model"] == OURS].groupby("dataset")
    return ours[["rows", "features", "classes"]].first().assign(splits=ours.size())


def _collection(name: str, means: pd.DataFrame, results: pd.DataFrame) -> Iterator[str]:
    yield (
        "## "
        + {
            "uci": "uci: the paper's sets, one class against the rest",
            "more": "more: further UCI sets, with all their classes",
        }[name]
    )
    yield f"Means over {len(means)} sets; times are totals for one split of each."
    yield _scores_table(means)
    rows = []
    for model in means["error"]:
        rows.append([model])
        for metric in "error", "log_loss":
            rank = means[metric].round(10).rank(axis=1)[model].mean()
            against = ("", "") if model == OURS else duel(means[metric], model)
            rows[-1] += [f"{rank:.1f}", *against]
    yield (
        f"Mean ranks, {OURS}'s wins–ties–losses against each model, and Wilcoxon's z "
        f"over the sets, which says where {OURS} differs at 5%:"
    )
    header = ["Model", "Error rank", "W–T–L", "z", "Log loss rank", "W–T–L", "z"]
    yield markdown_table(header, rows)
    shown = [m for m in ("NaiveBayes", OURS, *PEERS) if ("error", m) in means]
    shapes, rows = _shapes(results), []
    for dataset, row in means.iterrows():
        rows.append([_marked(dataset), *(f"{n:,}" for n in shapes.loc[dataset])])
        rows[-1] += [f"{row['error', m]:.1f}, {row['log_loss', m]:.3f}" for m in shown]
    yield "Error and log loss on each set:"
    yield markdown_table(
        ["Data set", "Rows", "Features", "Classes", "Splits", *shown], rows
    )


def _large(results: pd.DataFrame) -> Iterator[str]:
    shapes = _shapes(results)
    for name in (n for n in _sets.COLLECTIONS["large"] if n in shapes.index):
        rows, features, classes, splits = shapes.loc[name]
        text = (
            f"{rows:,} rows, {features} features and {classes} classes; means over "
            f"{splits} splits."
        )
        if name == _sets.THINNED:
            text += f" Positives are thinned to {_sets.THINNED_SHARE:.1%} of the rows."
        mine = results[results["dataset"] == name]
        if refused := list(mine.loc[mine["error"].isna(), "model"].unique()):
            text += f" Refused for want of `max_memory`: {', '.join(refused)}."
        yield from (f"## {name}", text, _scores_table(by_dataset(results, [name])))


def _ebm(ebm: pd.DataFrame | None, results: pd.DataFrame) -> Iterator[str]:
    yield "## The Explainable Boosting Machine"
    command = "`python -m benchmarks accuracy --ebm`"
    ran = None if ebm is None else ebm[ebm["model"] == EBM]
    if ebm is None or ran is None or ran["error"].isna().all():
        yield f"Not run. {command} adds it."
        return
    finished = ran.dropna(subset="error")[["dataset", "split"]]
    beside = ebm.merge(finished)
    # Scores come from the main run where it has the split, and times from this one.
    latest = pd.concat([beside, results.merge(finished)])
    latest = latest.drop_duplicates(["dataset", "split", "model"], keep="last")
    means, times = (
        by_dataset(latest, _sets.NAMES),
        by_dataset(beside, _sets.NAMES)["fit"],
    )
    yield (
        f"This peer is also a sum of readable terms. It is slow, so {command} runs it "
        f"apart, on the sets of under {_sets.EBM_ROWS} rows: {len(finished)} splits of "
        f"{len(means)} sets, on {_machines(ebm)}. Both fit times are from that "
        "separate run. Sets this small give noisy scores."
    )
    if abandoned := list(ran.loc[ran["error"].isna(), "dataset"].unique()):
        yield (
            f"A split is left out where the {EBM} had not finished after {EBM_SECONDS} "
            f"CPU seconds, which happened on {', '.join(abandoned)}."
        )
    rows = []
    for metric in "error", "log_loss":
        ours, theirs = means[metric].mean()[[OURS, EBM]]
        cells = _cell(metric, ours), _cell(metric, theirs), _met(ours <= theirs)
        rows.append(
            [f"{COLUMNS[metric][0]}: no higher", *cells, *duel(means[metric], EBM)]
        )
    ours, theirs = times.sum()[[OURS, EBM]]
    met = f"{_met(ours * EBM_SPEEDUP < theirs)}, 1/{theirs / ours:,.0f}"
    rows.append(
        [f"Fit, s: under 1/{EBM_SPEEDUP}", f"{ours:.3f}", f"{theirs:.0f}", met, "", ""]
    )
    yield markdown_table(["Target", OURS, EBM, "Met", "W–T–L", "z"], rows)
    rows = [
        [_marked(name)]
        + [f"{row['error', m]:.1f}, {row['log_loss', m]:.3f}" for m in (OURS, EBM)]
        + [f"{times.loc[name, OURS]:.3f}", f"{times.loc[name, EBM]:.1f}"]
        for name, row in means.iterrows()
    ]
    header = [
        f"{m}: {what}" for what in ("error, log loss", "fit, s") for m in (OURS, EBM)
    ]
    yield markdown_table(["Data set", *header], rows)


def _memory(million: pd.DataFrame | None) -> Iterator[str]:
    if million is None:
        return
    peak, metrics = million["peak"].max(), ("error", "log_loss", "fit")
    yield "## A million rows"
    yield (
        f"On {million['rows'].max():,} rows by {_million.FEATURES} features from "
        f"`make_classification`, {OURS}'s fit allocates {peak / 2**20:,.0f} MiB at its "
        "peak beyond the input, by `tracemalloc`. Under the target of "
        f"{MEMORY_TARGET / 2**30:.0f} GiB: {_met(peak < MEMORY_TARGET)}."
    )
    rows = [
        [r["model"], *(_cell(m, r[m]) for m in metrics)] for _, r in million.iterrows()
    ]
    yield markdown_table(["Model", *(COLUMNS[m][0] for m in metrics)], rows)


def _protocol() -> Iterator[str]:
    yield "## Protocol"
    rows = {
        "Splits": "Random 70/30, not stratified, the same for every model.",
        "Input": "One data frame of floats and categoricals. Times are CPU seconds, "
        "after warm-up, and include each model's own encoding.",
        "LightGBM": "Unbinned numbers, and its own handling of categories and gaps.",
        "Random forest": "Unbinned numbers with gaps, and ordinal category codes.",
        "Logistic regression": "One-hot categories, and standardized numbers with "
        "means and indicators for gaps.",
        "CategoricalNB": "Ten quantile bins, with means for gaps.",
        "Log loss": f"In nats. No probability counts as lower than {FLOOR:g}.",
        "AUC, average precision": "Of the positive class; with more than two classes, "
        "the mean of each against the rest.",
        "Calibration error": "The mean gap between the top probability and accuracy, "
        f"over {CALIBRATION_BINS} bins of equal width.",
    }
    yield markdown_table(["Item", "Rule"], rows.items()).replace("--:", "---")
    yield (
        "`--datasets`, `--models` and `--splits` run a part, whose results replace "
        "those saved in `results/accuracy.csv`. `--page-only` rewrites this page "
        "from the saved results."
    )
