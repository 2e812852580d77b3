"""What useless columns of keys, names and dates cost on later rows."""

import argparse
import calendar
import uuid
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

import sknbdiag

from .. import _datasets
from .._pages import DOCS, RESULTS, environment, markdown_table
from ..accuracy._measure import scores

DRAWS, MOST_ROWS, TRAINING_SHARE = 3, 40_000, 0.7
MODELS = "NaiveBayes", "WeightedGNB"
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]

_TEXT = """\
# What useless columns cost

Written by `python -m benchmarks columns`, on {machine}.

Each modern set is shuffled, cut to {most_rows:,} rows, and given ten columns that say
nothing of the class:

- a row number, an invoice number with gaps, a random account number and a UUID;
- a person's name, an e-mail address and a salesperson, one of 200;
- a time of creation, a day as ISO text, and a date of birth.

The row number, the invoice number, the time and the day rise from row to row. A model
is fitted on the first {share:.0%} of the rows and scored on the rest, so those four are
then past their training range. The table gives the change in log loss against the same
model without the ten, as a ratio with 0.01 added to both sides, and the number of them
that the model has a term for. Both are means over {n_draws} draws.

{table}

## A real date

hotel_bookings in order of arrival, with the date of arrival in the place of its year,
month, week and day. Each row of the table trains on that share of the bookings, and
gives the log loss on the next tenth.

{hotel}
"""


def useless_columns(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return the ten columns, for rows in time order."""

    def names(n_different: int) -> Any:
        known = ["".join(s).title() for s in rng.choice(_SYLLABLES, (n_different, 3))]
        return pd.Series(rng.choice(known, n_rows))

    first, last = names(300), names(2000)
    seconds = np.sort(rng.integers(4 * 365 * 86400, size=n_rows))
    created = pd.Timestamp("2020") + pd.to_timedelta(seconds, unit="s")
    hosts = rng.choice(["@example.com", "@example.org", "@mail.example.net"], n_rows)
    return pd.DataFrame(
        {
            "+row": np.arange(n_rows),
            "+invoice": 10**6 + rng.integers(1, 5, n_rows).cumsum(),
            "+account": rng.integers(10**8, 10**9, n_rows),
            "+uuid": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(n_rows)],
            "+name": first + " " + last,
            "+email": (first + "." + last + hosts).str.lower(),
            "+salesperson": names(200),
            "+created": created,
            "+day": (created + pd.Timedelta(days=3)).strftime("%Y-%m-%d"),
            "+born": np.datetime64("1950-01-01") + rng.integers(20_000, size=n_rows),
        }
    )


def _fit_and_score(model: Any, X: pd.DataFrame, y: Any, n_trained: int) -> float:
    """Fit on the first rows, and return the log loss on the rest."""
    with warnings.catch_warnings(action="ignore"):  # that identifiers are left out
        model.fit(X[:n_trained], y[:n_trained])
    proba = np.zeros((len(y) - n_trained, y.max() + 1))
    proba[:, model.classes_] = model.predict_proba(X[n_trained:])
    return float(scores(y[n_trained:], proba)["log_loss"])


def measure(name: str, draw: int) -> list[float]:
    """Return, for each model, the log of the ratio and the useless columns in use."""
    (X, y), rng, found = _datasets.load(name), np.random.default_rng(draw), []
    rows = rng.permutation(len(y))[:MOST_ROWS]
    X, y = X.iloc[rows].reset_index(drop=True), y[rows]
    wider, n_trained = (
        X.join(useless_columns(len(y), rng)),
        int(TRAINING_SHARE * len(y)),
    )
    for kind in MODELS:
        model = getattr(sknbdiag, kind)()
        plain, loss = (_fit_and_score(model, t, y, n_trained) for t in (X, wider))
        n_used = np.count_nonzero(model.feature_importances_[X.shape[1] :] > 1e-9)
        found += [np.log((loss + 0.01) / (plain + 0.01)), n_used]
    return found


def _hotel() -> str:
    X, y = _datasets.load("hotel_bookings")
    parts = X.filter(like="arrival_date").astype(object)
    months = {name: k for k, name in enumerate(calendar.month_name)}
    arrival = pd.to_datetime(
        {
            "year": parts.arrival_date_year,
            "month": parts.arrival_date_month.map(months),
            "day": parts.arrival_date_day_of_month,
        }
    )
    order = np.argsort(arrival.to_numpy(), kind="stable")
    plain, y = X.drop(columns=list(parts)).iloc[order], y[order]
    dated, rows = plain.assign(arrival=arrival), []
    for tenths in range(5, 10):
        n_trained, n_rows = (len(y) * k // 10 for k in (tenths, tenths + 1))
        losses = (
            _fit_and_score(getattr(sknbdiag, kind)(), t[:n_rows], y[:n_rows], n_trained)
            for kind in MODELS
            for t in (dated, plain)
        )
        rows.append([f"{tenths}0%", *(f"{loss:.3f}" for loss in losses)])
    header = [title for kind in MODELS for title in (kind, "Without the date")]
    return markdown_table(["Trained on", *header], rows)


def _row(title: str, found: Any) -> list[str]:
    cells = ((f"{np.expm1(r):+.2%}", f"{n:.1f}") for r, n in found.reshape(-1, 2))
    return [title, *(cell for pair in cells for cell in pair)]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks columns", description=__doc__
    )
    parser.add_argument("--draws", type=int, default=DRAWS)
    n_draws, names = parser.parse_args(argv).draws, _datasets.MODERN
    calls = (delayed(measure)(name, draw) for name in names for draw in range(n_draws))
    found = np.reshape(Parallel(n_jobs=-1)(calls), (len(names), n_draws, -1)).mean(1)
    header = [title for kind in MODELS for title in (kind, "Columns used")]
    rows = [_row("**Mean**", found.mean(axis=0)), *map(_row, names, found)]
    page = _TEXT.format(
        machine=environment(),
        most_rows=MOST_ROWS,
        share=TRAINING_SHARE,
        n_draws=n_draws,
        table=markdown_table(["Set", *header], rows),
        hotel=_hotel(),
    )
    folder = DOCS if n_draws >= DRAWS else RESULTS
    folder.mkdir(exist_ok=True)
    (folder / "columns-benchmark.md").write_text(page, encoding="utf-8")
    print(page)
