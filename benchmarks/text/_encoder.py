"""`WeightedGNB` with a pretrained encoder, beside either of those two alone."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from sknbdiag import WeightedGNB
from sknbdiag._utils._typing import Floats

from .._pages import markdown_table
from ._measure import Result, result
from ._peers import tuned_logistic
from ._sets import CORPORA, NOT_ENGLISH, load, split

MODEL, FEW_ROWS = "sentence-transformers/all-MiniLM-L6-v2", 2500
ALONE, PEER, BOTH = "WeightedGNB", "Encoder and regression", "Both"
SIZES = {f"Up to {FEW_ROWS:,} training rows": FEW_ROWS, "All the training rows": 10**9}


class Remembering:
    """Encodes each text once, so that later fits are timed apart from the encoding."""

    def __init__(self, encode: Callable[[list[str]], Any]) -> None:
        self._encode, self._known = encode, dict[str, Floats]()

    def encode(self, texts: list[str]) -> Floats:
        if new := sorted(set(texts) - self._known.keys()):
            self._known |= zip(new, self._encode(new), strict=True)
        return np.array([self._known[text] for text in texts])


class Measured(NamedTuple):
    """The results by size and model, and the texts encoded in a CPU second."""

    results: dict[str, dict[str, Result]]
    n_rows: int
    rate: float


def measure(name: str, encode: Callable[[list[str]], Any]) -> Measured:
    """Return the three models' results on a corpus, at each of the `SIZES`."""
    (X, y), columns, encoder = load(name), CORPORA[name].texts, Remembering(encode)
    texts, start = {*X[list(columns)].fillna("").to_numpy().flat}, time.process_time()
    encoder.encode(list(texts))
    rate = len(texts) / (time.process_time() - start)
    models = {
        ALONE: WeightedGNB(),
        # A function of its own, since a clone of the peer would copy a method's object.
        PEER: tuned_logistic(columns, lambda texts: encoder.encode(texts)),
        BOTH: WeightedGNB(text_encoder=encoder),
    }
    # An untimed fit encodes any columns that are text to us, and not to the peer.
    clone(models[BOTH]).fit(X, y)
    results = {
        size: {label: result(model, X, y, most) for label, model in models.items()}
        for size, most in SIZES.items()
    }
    return Measured(results, len(split(y, len(y))[0]), rate)


def tables(measured: dict[str, Measured]) -> dict[str, str]:
    """Return the page's tables, by their names in its template."""
    english = [name for name in measured if name not in NOT_ENGLISH]
    groups = {
        "English, held out": [name for name in english if not CORPORA[name].tuned_on],
        "English, tuned on": [name for name in english if CORPORA[name].tuned_on],
        "Other languages": [name for name in measured if name in NOT_ENGLISH],
    }
    header = ["", "Rows", "Log loss", "Over alone", "Over peer", "Error, %", "Alone"]
    header += ["Peer", "Fit time over alone"]
    found, by_size = {}, []
    for size, most in SIZES.items():
        lines, figures = [], {n: _figures(m.results[size]) for n, m in measured.items()}
        for group, names in groups.items():
            for name in names:
                n_rows = f"{min(measured[name].n_rows, most):,}"
                lines.append([name, n_rows, *_written(figures[name])])
            own = np.array([figures[name] for name in names])
            means = np.exp(np.log(np.maximum(own, 1e-9)).mean(axis=0))
            means[3:6], figures[group] = own[:, 3:6].mean(axis=0), means
            lines.append([f"**{group}**", "", *(f"**{v}**" for v in _written(means))])
        by_size.append(f"### {size}\n\n{markdown_table(header, lines)}")
        found[size] = figures
    few = found[next(iter(SIZES))]["English, held out"]
    each = np.array([own[name] for own in found.values() for name in measured])
    targets = [
        [what, f"{most:.2f}", f"{value:.3f}", "yes" if value <= most else "no"]
        for what, most, value in [
            ("Log loss over `WeightedGNB`'s alone, English and held out", 0.8, few[1]),
            ("Log loss over the peer's, on the same", 0.8, few[2]),
            (
                "Log loss over `WeightedGNB`'s alone, on the worst",
                1.01,
                each[:, 1].max(),
            ),
            ("Fit time over `WeightedGNB`'s alone, on the worst", 2, each[:, -1].max()),
        ]
    ]
    rates = [own.rate for own in measured.values()]
    return {
        "encoder_targets": markdown_table(["", "At most", "Measured", "Met"], targets),
        "encoder_sizes": "\n\n".join(by_size),
        "encoder_rates": f"{min(rates):,.0f} to {max(rates):,.0f}",
        "few_rows": f"{FEW_ROWS:,}",
    }


def _figures(results: dict[str, Result]) -> Floats:
    """Return a row of the table, from its third column on."""
    both, alone, peer = (results[label] for label in (BOTH, ALONE, PEER))
    losses = both.log_loss / np.array([1, alone.log_loss, peer.log_loss])
    return np.r_[
        losses,
        both.error,
        alone.error,
        peer.error,
        both.fit_seconds / alone.fit_seconds,
    ]


def _written(figures: Floats) -> list[str]:
    digits = 3, 3, 3, 1, 1, 1, 2
    return [f"{value:.{n}f}" for value, n in zip(figures, digits, strict=True)]
