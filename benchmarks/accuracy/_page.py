"""Write docs/accuracy.md. Every result that it states is computed here."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from .._pages import markdown_table
from . import _ablation, _blanks, _million, _results, _sets, _text
from ._measure import FLOOR
from ._models import COUNT_BASED, LOWER_ORDERS, OURS, PEERS, SLOW_PEERS, STOPPED
from ._plot import plot
from ._summary import CUSHION, Duel, changes, duel, paired

FIGURE, MILLION = "figures/accuracy-time.png", "million"
STRONG = (STOPPED, *SLOW_PEERS)
OTHERS = (*STRONG, *PEERS[1:], *LOWER_ORDERS, *COUNT_BASED)
#: A set is listed as lost if a strong peer's log loss is this much the lower.
_LOST = 0.05


def write_page(saved: Path, folder: Path) -> Path:
    """Write the page and its figure from the saved results, and return its path."""
    results, note = _results.read(saved), saved / "machines.txt"
    machines = note.read_text("utf-8").splitlines() if note.exists() else []
    modern, uci, large = _sets.COLLECTIONS.values()
    blocks = [
        "# Accuracy",
        f"[`{OURS}`](weighted.md) at its defaults beside other models, on "
        f"{results['dataset'].nunique()} public tables. Each line gives {OURS}'s "
        "change from that model, so under zero is better, and that model's time as a "
        f"multiple of {OURS}'s. [The protocol](#protocol) has the details.",
    ]
    sections = {
        "Modern sets that were not tuned on": [
            n for n in modern if n not in _sets.TUNING
        ],
        "All modern sets": modern,
        "Classic UCI sets that were not tuned on": [
            n for n in uci if n not in _sets.TUNING
        ],
        "All classic UCI sets": uci,
    }
    for number, (title, names) in enumerate(sections.items()):
        models = (*STRONG, *PEERS[1:]) if number % 2 else OTHERS
        if duels := {m: d for m in models if (d := duel(results, m, names))}:
            blocks += [f"## {title}", _duels_table(duels)]
            if not number:
                plot(duels, folder / FIGURE)
                blocks += _best_set_left_out(results, names)
                blocks.append(f"![Log loss against fit time]({FIGURE})")
    blocks += [*_losses(results), *_blanks.section(saved), *_ablation.section(saved)]
    blocks += _words(_results.read(saved, _text.NAMES))
    blocks += _long_table(_results.read(saved, (MILLION,)))
    blocks += [*_each_set(results, [*modern, *large, *uci]), *_protocol(machines)]
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / "accuracy.md"
    page.write_text("\n\n".join(map(_wrapped, blocks)) + "\n", encoding="utf-8")
    return page


def _wrapped(block: str) -> str:
    if block.startswith(("|", "!", "#")):
        return block
    return textwrap.fill(block, 88, break_on_hyphens=False, break_long_words=False)


def _multiple(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def _duels_table(duels: dict[str, Duel]) -> str:
    header = [
        "Model",
        "Sets",
        "Log loss",
        "Median",
        "Sets won",
        "Error, points",
        "Its fit",
        "Its predict",
    ]
    rows = [
        [
            *(name, d.n_sets, f"{d.log_loss:+.1%}", f"{d.median:+.1%}", d.wins),
            *(f"{d.error:+.2f}", _multiple(d.fit), _multiple(d.predict)),
        ]
        for name, d in duels.items()
    ]
    return markdown_table(header, rows)


def _best_set_left_out(results: pd.DataFrame, names: Sequence[str]) -> Iterator[str]:
    """Say how much of the headline mean is owed to one set."""
    change = changes(*paired(results[results["dataset"].isin(names)], STOPPED))
    if len(change) < 2:
        return
    best = change.idxmin()
    if rest := duel(results, STOPPED, [name for name in names if name != best]):
        yield (
            "One set can decide a mean, so read the median too. Against the first "
            f"peer, {best} has {change[best]:+.0%}, and the mean of the other sets is "
            f"{rest.log_loss:+.1%}."
        )


def _marked(name: str) -> str:
    return name + " †" * (name in _sets.TUNING)


def _losses(results: pd.DataFrame) -> Iterator[str]:
    behind = pd.DataFrame({peer: changes(*paired(results, peer)) for peer in STRONG})
    worst = behind.max(axis=1).sort_values(ascending=False)
    yield f"## Where {OURS} loses"
    yield (
        f"On {(worst > _LOST).sum()} of {len(worst)} sets its log loss is over "
        f"{_LOST:.0%} above a strong peer's. A dash is a peer that was not run there."
    )
    cells = behind.map(lambda change: "–" if pd.isna(change) else f"{change:+.0%}")
    rows = [[_marked(name), *cells.loc[name]] for name in worst[worst > _LOST].index]
    yield markdown_table(["Data set", *STRONG], rows)


def _words(results: pd.DataFrame) -> Iterator[str]:
    if results.empty:
        return
    ours, theirs = paired(results, _text.PEER)
    yield "## Text"
    yield (
        f"Sparse matrices of all the words, beside `{_text.PEER}`. Ohsumed's file "
        f"holds only whether a word is present. {OURS}'s treatment of words was chosen "
        "on these corpora."
    )
    rows = [
        [
            name,
            *(
                f"{t.loc[name, m]:.3f}"
                for m in ("auc", "log_loss", "fit")
                for t in (ours, theirs)
            ),
        ]
        for name in ours.index
    ]
    header = ["Corpus", "AUC", "Peer's", "Log loss", "Peer's", "Fit, s", "Peer's"]
    yield markdown_table(header, rows)


def _long_table(results: pd.DataFrame) -> Iterator[str]:
    if results.empty:
        return
    yield "## A million rows"
    yield (
        f"On {results['rows'].max():,.0f} rows by {_million.FEATURES} features from "
        f"`make_classification`, {OURS}'s fit allocates "
        f"{results['peak'].max() / 2**20:,.0f} MiB at its peak beyond the input, by "
        "`tracemalloc`."
    )
    rows = [
        [r.model, f"{r.error:.2f}", f"{r.log_loss:.3f}", f"{r.fit:.1f}"]
        for r in results.itertuples()
    ]
    yield markdown_table(["Model", "Error, %", "Log loss", "Fit, s"], rows)


def _each_set(results: pd.DataFrame, names: Sequence[str]) -> Iterator[str]:
    means = results.groupby(["model", "dataset"])[["error", "log_loss"]].mean()
    shown = [m for m in ("NaiveBayes", OURS, *PEERS) if m in means.index]
    cells = means.apply(lambda row: "{:.1f}, {:.3f}".format(*row), axis=1)
    yield "## Each set"
    yield "Error in percent, and log loss. The sets marked † were tuned on."
    rows = [
        [_marked(name), *(cells.get((model, name), "–") for model in shown)]
        for name in names
        if (OURS, name) in cells
    ]
    yield markdown_table(["Data set", *shown], rows)


def _machines(lines: list[str]) -> str:
    """Join the runs' descriptions, giving each machine and version once."""
    versions: dict[str, list[str]] = {}
    for line in lines:
        machine, _, packages = line.partition("; ")
        versions.setdefault(machine, []).extend(packages.split(", "))
    return "; and on ".join(
        f"{machine}; {', '.join(dict.fromkeys(packages))}"
        for machine, packages in versions.items()
    )


def _protocol(machines: list[str]) -> Iterator[str]:
    yield "## Protocol"
    rows = {
        "Splits": f"{_sets.SPLITS} random 70/30 splits, or {_sets.FEW_SPLITS} of a set "
        f"of over {_sets.SMALL_ROWS:,} rows, with at most {_sets.MOST_ROWS:,} rows in "
        "a part. Two models are compared on the splits that both ran.",
        "Log loss": f"In nats, with no probability under {FLOOR:g}. A change is a "
        f"ratio with {CUSHION} added to both sides, and its mean over sets is "
        "geometric.",
        "Times": "CPU seconds on one thread, after warm-up, with each model's own "
        "encoding. The mean ratio is geometric.",
        STOPPED: "Rate 0.05. It stops when a fifth of the rows has not improved for 50 "
        "trees, and is then refitted on all. Its time includes both fits.",
        "CatBoost, t-boost, EBM": "Their defaults, but the Explainable Boosting "
        "Machine (EBM) has 2 bags and not 14. For their cost, they ran on one split "
        "of the smaller modern sets, in the same run as the other models. t-boost "
        "skipped the two on which it takes over 150 s.",
        "Random forest": "Unbinned numbers with missing values, and ordinal codes.",
        "Logistic regression": "One-hot categories, and standardized numbers with "
        "means and indicators for missing values.",
        "Classic sets": "The 20 UCI sets of Stephens et al., one class against the "
        "rest, and 20 others with all their classes.",
    }
    yield markdown_table(["Item", "Rule"], rows.items()).replace("--:", "---")
    yield (
        "`python -m benchmarks accuracy --slow` writes this page. In the "
        "place of `--slow`, `--ablation` measures the parts, and `--blanks` the blank "
        "columns. Each set's results are in "
        "`benchmarks/accuracy/results`, from which "
        "`--page-only` rebuilds the page with no data. They were measured on "
        f"{_machines(machines) or 'an unknown machine'}."
    )
