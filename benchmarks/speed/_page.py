"""The performance page."""

from collections.abc import Callable, Collection
from importlib.metadata import version
from itertools import pairwise
from statistics import geometric_mean
from typing import Any

from matplotlib.figure import Figure

from .._pages import DOCS, environment, markdown_table
from ..accuracy._sets import TUNING
from ._databases import N_FEATURES, N_ROWS, N_TRAINING
from ._onnx import BATCH, PEER
from ._peers import MODELS
from ._scale import LONG_MODELS
from ._verdict import CLASS_SHAPE, CLASSES, MANY_CATEGORIES, MOST_ROWS

_INTRO = """\
# Performance

Written by `python -m benchmarks speed`, on {machine}.

The command needs Linux. Times are of the public calls, validation and encoding
included, as medians after a warm-up. Weka's lines need Debian's `weka` and a JDK, and
scikit-bayes's line needs that package. `WeightedGNB`'s fit is compared with other
models' on the [accuracy page](accuracy.md).
"""
_LIMITS = """\
## Limits

- Pair tables grow with the square of the levels, times the classes. `max_memory` bounds
  them; [the input rules](input.md#memory) say what happens past it.
- Besides the tables, a call holds a block of rows for each thread (megabytes, or tens
  for the diagnostics), a byte a row for the labels, and its result. A frame's text
  columns add 1 to 4 bytes a cell, and its numeric columns are copied if they are
  nullable or chunked. A frame of 16 or more numeric columns of one type, and of at most
  16 million cells, is copied into one matrix. A sparse matrix's 64-bit indices are
  copied to 32 bits.
- The verdict builds every candidate's tables once for each fold, and fits
  `WeightedGNB` as often, so the diagnostics cost many times as much as AODE. Pass fewer
  `candidates` to save time. A table of under 2,000 rows is cross-validated up to five
  times if the verdict is a close call, and may then be slower than boosting.
- AODE, WAODE and HNB cost the square of the number of features for each row. Pair
  counting and those models are several times faster when most values are their
  column's commonest, as on connect-4, than on the evenly filled bins of the long table.
- Fractional weights are counted on one thread, in row order, so that results do not
  depend on `n_jobs`.
"""


def _time(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _rate(rows_a_second: float) -> str:
    return f"{float(f'{rows_a_second:.2g}'):,.0f}"


def _mib(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB"


def _speed(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def _verdict(lines: list[dict[str, Any]]) -> str:
    ratios = [("boosting", "one"), ("one", "threads"), ("one", "processes")]

    def means(names: Collection[str]) -> list[str]:
        chosen = [line for line in lines if line["name"] in names]
        means = (geometric_mean(c[a] / c[b] for c in chosen) for a, b in ratios)
        return ["", "", "", *(f"**{mean:.2f}×**" for mean in means)]

    rows = {
        line["name"]: [
            line["name"],
            "{rows:,} × {columns}, {classes}".format_map(line),
            _time(line["one"]),
            _time(line["boosting"]),
            *(_speed(line[a] / line[b]) for a, b in ratios),
        ]
        for line in lines
    }
    of_categories = [rows.pop(name) for name in MANY_CATEGORIES]
    long = {line["name"] for line in lines if line["one"] > 2}
    of_modern = [
        *rows.values(),
        ["All", *means(rows)],
        ["Not tuned on", *means(rows.keys() - set(TUNING))],
    ]
    threads, processes = (cell.strip("*×") for cell in means(long)[-2:])
    header = [
        "Set",
        "Size, classes",
        "Verdict",
        "Boosting",
        "Speed",
        "2 threads",
        "2 processes",
    ]
    return f"""\
## The verdict

`DependencyDiagnostics()` beside `cross_val_score` of a default
`HistGradientBoostingClassifier`, on up to {MOST_ROWS:,} rows of each modern set. Each
is timed once, on one thread. Speed is boosting's time over ours, and the means are
geometric. "Not tuned on" is as on the accuracy page, but every set was profiled for
speed.

The last two columns are the gain from `n_jobs=2`, which works on folds side by side.
On the {len(long)} verdicts here that take over 2 s, it is {threads} with threads. About
half of a fold's time holds Python's global lock, and the fit on all the rows comes
after the folds. With processes, under `joblib.parallel_config("loky")`, it is
{processes}. They take some seconds to start, which is left out here.

{markdown_table(header, of_modern)}

These three tables have columns of hundreds or thousands of categories. The made-up one
has three columns of 300. Boosting takes at most 255 categories, so it gets the codes
of such a column as numbers. The verdict also reads the salaries' job titles as text,
and checks its model on new ones.

{markdown_table(header, of_categories)}
"""


def _classes(cases: list[dict[str, Any]]) -> str:
    rows = [
        [str(n_classes), _time(case["seconds"]), _mib(case["memory"])]
        for n_classes, case in zip(CLASSES, cases, strict=True)
    ]
    return f"""\
With many classes, on {CLASS_SHAPE[0]:,} rows of {CLASS_SHAPE[1]} floats:

{markdown_table(["Classes", "Verdict", "Peak memory"], rows)}
"""


def _everyday(cases: list[list[Any]]) -> str:
    rows = [
        [title, _time(ours), peer, _time(theirs), f"**{_speed(theirs / ours)}**"]
        for title, peer, ours, theirs in cases
    ]
    return f"""\
## Floats, text and files

Each side has one thread. Speed is the peer's time over ours, so under 1 is slower. A
classifier's time is `fit` plus `predict_proba`, and the diagnostics' is `fit`. The one
row is a pandas frame, and only its prediction is timed. `read_table` also finds a
file's layout and its columns' types, which pandas's `read_csv` is told or does not
check.

{markdown_table(["Case", "Time", "Peer", "Its time", "Speed"], rows)}

On very wide floats and on ready-made TF-IDF, scikit-learn stays several times as fast,
and no tuning will change that. `GaussianNB` and `MultinomialNB` only add, where
`NaiveBayes` must sort each column to learn its bins, and then look up every value. For
text, pass the raw strings and not a matrix. From strings to predictions,
[`NaiveBayes` is faster](text-benchmark.md) than `TfidfVectorizer` with `MultinomialNB`.
"""


def _threads(cases: list[list[Any]]) -> str:
    rows = [
        [name, f"{n_rows:,}", _time(one), _time(two), f"{one / two:.2f}×"]
        for name, n_rows, one, two in cases
    ]
    return f"""\
## A second thread

`WeightedGNB`'s fit with `n_jobs=1` and `n_jobs=2`. The results are the same.

{markdown_table(["Table", "Rows", "1 thread", "2 threads", "Gain"], rows)}
"""


def _peers(results: dict[str, dict[str, float]]) -> str:
    main, adult, row = results["connect-4"], results["adult"], results["one row"]

    def lines(times: dict[str, float], pairs: list[tuple[str, str]]) -> str:
        header = [
            "Model",
            "1 thread",
            "2 threads",
            "Peer",
            "Its time",
            "Speed, 1",
            "Speed, 2",
        ]
        rows = []
        for name, peer in pairs:
            ours, theirs = [times[f"{name}/{n}"] for n in (1, 2)], times.get(peer)
            if theirs is not None:
                speeds = f"**{theirs / ours[0]:.1f}×**", f"{theirs / ours[1]:.1f}×"
                rows.append([name, *map(_time, ours), peer, _time(theirs), *speeds])
        return markdown_table(header, rows)

    pairs = [(name, "CategoricalNB") for name in ("NaiveBayes", "SymmetricGNB")]
    others = [
        ("AsymmetricGNB", "CategoricalNB"),
        ("AODE", "scikit-bayes's AnDE, 2 jobs"),
    ]
    others += [(name, f"Weka's {name}") for name in ("AODE", "WAODE", "HNB")]
    their_row = _time(row["CategoricalNB"])
    one_row = ", ".join(f"{name} {_time(row[f'{name}/1'])}" for name in MODELS)
    return f"""\
## Categories

`fit` plus `predict_proba` on connect-4 (67,557 rows, 42 columns, 3 classes) as an int64
array, with `categorical_features="all"`. Speed is the peer's time over ours, with one
thread of ours and with two. Weka is timed inside a warm JVM, without reading the file;
it and CategoricalNB use one thread.

{lines(main, [*pairs, *others, ("TAN", "CategoricalNB")])}

The same array stored by column, as `DataFrame.to_numpy` gives it:

{lines(results["by column"], pairs)}

Adult as a pandas frame with strings, beside a pipeline of `OrdinalEncoder`,
`KBinsDiscretizer` and `CategoricalNB`:

{lines(adult, [("NaiveBayes", "pipeline")])}

One row's `predict_proba` on connect-4 takes CategoricalNB {their_row};
{one_row}.
"""


def _startup(results: dict[str, list[float]]) -> str:
    theirs, ours = results["import"]
    rows = [
        [name, *map(_time, times), ""][:4]
        for name, times in results.items()
        if name != "import"
    ]
    header = ["Estimator", "After installing", "In later processes", "Loaded"]
    return f"""\
## Starting up

`import sknbdiag` adds {_time(ours)} to scikit-learn's {_time(theirs)}.
numba compiles each loop on first use and caches it on disk. The table has a process's
first fit and prediction, on scikit-learn's wine data. "Loaded" is unpickling and
predicting, also just after installing.

{markdown_table(header, rows)}
"""


def _rows(cases: list[dict[str, Any]]) -> str:
    rows = []
    for before, case in pairwise([None, *cases]):
        assert case is not None
        follows = before is not None and before["model"] == case["model"]
        growth = (
            f"{case['seconds'] / before['seconds']:.1f}×" if before and follows else ""
        )
        size, result = case["size"], _mib(case["size"] * 16)
        rows.append(
            [
                case["model"],
                f"{size:,}",
                _time(case["seconds"]),
                growth,
                _mib(case["memory"]),
                result,
            ]
        )
    header = [
        "Model",
        "Rows",
        "Time",
        "Growth",
        "Peak beyond the input",
        "Of that, the result",
    ]
    return f"""\
## Long tables

`fit` plus `predict_proba` on 30 continuous features and two classes, with two threads.
Each case here and in the next section is its own process, whose address space may grow
by only 2 GiB.

{markdown_table(header, rows)}

![Time and memory against size](figures/speed-scaling.png)
"""


def _wide(results: dict[str, list[dict[str, Any]]]) -> str:
    def table(cases: list[dict[str, Any]], size: str) -> str:
        def outcome(case: dict[str, Any]) -> str:
            paired = "{:,} of {:,}".format(*case["paired"]) if case["paired"] else ""
            return "refuses" if case["refusal"] else paired

        rows = [
            [
                c["model"],
                f"{c['size']:,}",
                _time(c["seconds"]),
                _mib(c["memory"]),
                outcome(c),
            ]
            for c in cases
        ]
        return markdown_table(
            ["Model", size, "Time", "Peak beyond the input", "Levels paired"], rows
        )

    return f"""\
## Wide tables and many levels

`fit` plus `predict_proba` at the default `max_memory`. Our models have two threads, and
BernoulliNB can use only one. First, 50,000 simulated texts by 50,000 binary words, as a
sparse matrix:

{table(results["words"], "Non-zeros")}

Amazon's access requests, nine columns of up to 7,518 categories:

{table(results["amazon"], "Rows")}

> {results["amazon"][-1]["refusal"]}

The long table with one column replaced by an identifier:

{table(results["identifiers"], "Rows")}
"""


def _dask(results: dict[str, Any]) -> str:
    scan = results["scan"]
    rows = [
        [name, _time(fit), f"{fit / scan:.1f}", _time(predict), f"{error:.1%}"]
        for name, (fit, predict, error) in results["models"].items()
    ]
    return f"""\
## Dask

The long table's {results["rows"]:,} rows as {_mib(results["bytes"])} of Parquet, on two
worker processes limited to {_mib(results["limit"])} each. The larger worker peaked at
{_mib(results["peak"])}. A scan, Dask's own `mean()` of the files, takes {_time(scan)}.

{markdown_table(["Model", "Fit", "In scans", "Predict", "Error on new rows"], rows)}
"""


def _sql(results: dict[str, dict[str, float] | None]) -> str:
    titles = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL"}
    timed = {titles[name]: rates for name, rates in results.items() if rates}
    rows = [
        [case, *(_rate(rates[case]) for rates in timed.values())]
        for case in timed["SQLite"]
    ]
    absent = """
PostgreSQL was not measured: no server answered at `SKNBDIAG_POSTGRES`.
""" * (results["postgres"] is None)
    return f"""\
## In a database

Rows a second of [`to_sql`](export.md#sql)'s statement, on {N_ROWS:,} rows and
{N_FEATURES} features of the long table, with models fitted on {N_TRAINING:,} rows. Each
is one run with the database's default settings, planning and fetching included.

{markdown_table(["Model", *timed], rows)}
{absent}"""


def _onnx(results: dict[str, dict[str, float]]) -> str:
    peer = results[PEER]
    rows = [
        [
            name,
            _rate(own["rate"]),
            f"{own['rate'] / peer['rate']:.1f}",
            _time(own["one"]),
            f"{peer['one'] / own['one']:.1f}",
        ]
        for name, own in results.items()
    ]
    return f"""\
## As ONNX

[`to_onnx`](export.md#onnx)'s graph under onnxruntime {version("onnxruntime")}, on the
rows and the models of the last section. The peer is LightGBM's own `Booster.predict`,
with its default 100 trees. Each is called from Python, on one thread, with its input
ready. A batch has {BATCH:,} rows, and a ratio is the peer's time over the model's.

{markdown_table(["Model", "Rows a second", "Ratio", "One row", "Ratio"], rows)}
"""


SECTIONS: dict[str, Callable[[Any], str]] = {
    "verdict": _verdict,
    "classes": _classes,
    "everyday": _everyday,
    "threads": _threads,
    "peers": _peers,
    "startup": _startup,
    "rows": _rows,
    "wide": _wide,
    "dask": _dask,
    "sql": _sql,
    "onnx": _onnx,
}


def write(results: dict[str, Any]) -> None:
    sections = [section(results[part]) for part, section in SECTIONS.items()]
    page = "\n".join(
        [_INTRO.format(machine=environment("dask", "duckdb")), *sections, _LIMITS]
    )
    (DOCS / "performance.md").write_text(page, encoding="utf-8")
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    time, memory, words = figure.subplots(1, 3)
    for ax, cases, names, key, unit in (
        (time, results["rows"], LONG_MODELS, "seconds", 1),
        (memory, results["rows"], LONG_MODELS, "memory", 2**20),
        (words, results["wide"]["words"], ("NaiveBayes", "BernoulliNB"), "seconds", 1),
    ):
        for name in names:
            points = [(c["size"], c[key] / unit) for c in cases if c["model"] == name]
            ax.plot(*zip(*points, strict=True), "o-", label=name)
        ax.legend(frameon=False)
    time.set(xscale="log", yscale="log", xlabel="Rows", ylabel="Seconds")
    memory.set(xscale="log", xlabel="Rows", ylabel="MiB, the result included")
    words.set(xlabel="Non-zeros of the sparse table", ylabel="Seconds", ylim=0, xlim=0)
    figure.savefig(DOCS / "figures/speed-scaling.png", dpi=110)
