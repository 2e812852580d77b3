"""One model on one corpus; and the fits at scale, each in a process of its own."""

import multiprocessing
import pickle
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from sknbdiag import NaiveBayes, WeightedGNB, export
from sknbdiag._utils._typing import Ints

from ._peers import nbsvm, tuned_svm, usual_pipeline
from ._sets import CORPORA, MOST_TRAINING_ROWS, load, split

OURS = {"NaiveBayes": NaiveBayes, "WeightedGNB": WeightedGNB}
PEERS = {"Usual pipeline": usual_pipeline, "NBSVM": nbsvm, "Tuned SVM": tuned_svm}
SCALE_DOCUMENTS, SCALE_CLASSES = (10_000, 100_000), 150
#: A model is timed again until it has run this long, and its least time is kept.
_LEAST_SECONDS = 1.5


class Result(NamedTuple):
    """The test error in percent, the log loss, and CPU seconds to fit and predict."""

    error: float
    log_loss: float
    seconds: float
    #: The part of that which is the fit's.
    fit_seconds: float = np.nan


class Cost(NamedTuple):
    """CPU seconds to fit and predict, the process's peak in GiB, and the test error."""

    seconds: float
    gib: float
    error: float


class Saved(NamedTuple):
    """Megabytes as JSON, gzipped and pickled; and the JSON's time to load."""

    json: float
    gzipped: float
    pickled: float
    seconds: float


def saved_models() -> dict[tuple[str, str], Saved]:
    """Return, by corpus and model, the files of a fit on all the rows."""
    corpora = {name: load(name) for name in ("SMS spam", "Reuters R8", "banking77")}
    corpora[f"simulated, {SCALE_CLASSES} classes"] = short_documents(
        SCALE_DOCUMENTS[0], SCALE_CLASSES
    )
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("model.json", "model.json.gz")]
        for (name, rows), (label, cls) in product(corpora.items(), OURS.items()):
            model = cls().fit(*rows)
            for path in paths:
                export.save(model, path)
            sizes = *(path.stat().st_size for path in paths), len(pickle.dumps(model))
            times = timeit.repeat(lambda: export.load(paths[0]), number=1, repeat=5)
            megabytes = (size / 1e6 for size in sizes)
            found[name, label] = Saved(*megabytes, seconds=float(np.median(times)))
    return found


def warm_up() -> None:
    """Compile or load the kernels, which is no part of a fit's time."""
    texts, y = short_documents(300, 3)
    X = {"text": texts, "number": np.arange(300), "code": y.astype(str)}
    for model in OURS.values():
        model().fit(X, y).predict_proba(X)


def measure(name: str) -> dict[str, Result]:
    """Return every model's result on a corpus. Ours are told nothing of its columns."""
    models = {label: peer(CORPORA[name].texts) for label, peer in PEERS.items()}
    models |= {label: model() for label, model in OURS.items()}
    X, y = load(name)
    return {label: result(model, X, y) for label, model in models.items()}


def result(model: Any, X: Any, y: Ints, most: int = MOST_TRAINING_ROWS) -> Result:
    train, test = split(y, most)
    fitted, tested, times = X.iloc[train], X.iloc[test], list[float]()
    fit_times = []
    while sum(times) < _LEAST_SECONDS:
        start = time.process_time()
        model.fit(fitted, y[train])
        fit_times.append(time.process_time() - start)
        proba = model.predict_proba(tested)
        times.append(time.process_time() - start)
    error = 100 * float(np.mean(proba.argmax(axis=1) != y[test]))
    return Result(error, log_loss(y[test], proba), min(times), min(fit_times))


def short_documents(n_rows: int, n_classes: int) -> tuple[list[str], Ints]:
    """Simulate texts of about 12 words, of 50,000 whose frequencies follow Zipf's law.

    A quarter of a text's words are drawn by its class's own ranking.
    """
    rng, n_words = np.random.default_rng(0), 50_000
    letters = np.array(list("etaoinshrdlcumwfgypbvk"))
    shares = 1 / np.arange(3, 3 + len(letters))
    spelled = rng.choice(letters, (n_words, 10), p=shares / shares.sum())
    words = np.array(
        [
            "".join(w[:n])
            for w, n in zip(spelled, rng.integers(3, 11, n_words), strict=True)
        ],
        object,
    )
    y, sizes = rng.integers(n_classes, size=n_rows), 4 + rng.poisson(8, n_rows)
    zipf = 1 / np.arange(1, n_words + 1)
    ranks = rng.choice(n_words, sizes.sum(), p=zipf / zipf.sum())
    shifts = (y.repeat(sizes) + 1) * 97 * (rng.random(len(ranks)) < 0.25)
    drawn = np.split(words[(ranks + shifts) % n_words], sizes.cumsum()[:-1])
    return [" ".join(text) for text in drawn], y


def cost(label: str, n_rows: int) -> Cost:
    """Fit on so many simulated documents, and predict a quarter as many."""
    with threadpool_limits(1):
        warm_up()
        texts, y = short_documents(n_rows + n_rows // 4, SCALE_CLASSES)
        start = time.process_time()
        model = OURS[label]().fit(texts[:n_rows], y[:n_rows])
        error = 100 * (1 - model.score(texts[n_rows:], y[n_rows:]))
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(seconds, peak / (2**30 if sys.platform == "darwin" else 2**20), error)


def at_scale() -> dict[str, list[Cost]]:
    """Return each of our models' cost at each of `SCALE_DOCUMENTS`."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        return {
            label: [pool.submit(cost, label, n).result() for n in SCALE_DOCUMENTS]
            for label in OURS
        }
