"""``fit`` plus ``predict_proba``, beside scikit-learn, Weka and scikit-bayes."""

import importlib.util
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

import sknbdiag
from sknbdiag._utils._typing import Floats, Ints

from .. import _datasets, _weka

MODELS = ("NaiveBayes", "SymmetricGNB", "AsymmetricGNB", "AODE", "WAODE", "HNB", "TAN")
_ROUNDS = 15
_WEKA_TIMER = """
import weka.classifiers.Classifier;
import weka.core.Instances;

public class Timer {
    public static void main(String[] names) throws Exception {
        Instances rows = new Instances(new java.io.FileReader("rows.arff"));
        rows.setClassIndex(rows.numAttributes() - 1);
        for (String name : names) {
            double[] seconds = new double[7];
            for (int round = -2; round < seconds.length; round++) {
                long start = System.nanoTime();
                Classifier model = Classifier.forName(
                    "weka.classifiers.bayes." + name, new String[0]);
                model.buildClassifier(rows);
                for (int i = 0; i < rows.numInstances(); i++)
                    model.distributionForInstance(rows.instance(i));
                if (round >= 0) seconds[round] = (System.nanoTime() - start) / 1e9;
            }
            java.util.Arrays.sort(seconds);
            System.out.println(seconds[seconds.length / 2]);
        }
    }
}
"""


def medians(tasks: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Time the tasks in turn after a warm-up, so that drift hits them all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            seconds[name].append(time.perf_counter() - start)
    return {name: float(np.median(times[1:])) for name, times in seconds.items()}


def fit_predict(model: Any, X: Any, y: Ints) -> Floats:
    return model.fit(X, y).predict_proba(X)


def measure() -> dict[str, dict[str, float]]:
    frame, y = _datasets.load("connect-4")
    X = np.ascontiguousarray(frame.to_numpy(np.int64))
    models = {"CategoricalNB": CategoricalNB()} | {
        f"{name}/{n_jobs}": getattr(sknbdiag, name)(
            categorical_features="all", n_jobs=n_jobs
        )
        for name in MODELS
        for n_jobs in (1, 2)
    }

    def timed(table: Ints) -> dict[str, float]:
        return medians(
            {k: partial(fit_predict, m, table, y) for k, m in models.items()}, _ROUNDS
        )

    return {
        "connect-4": timed(X) | _weka_times(X, y) | _scikit_bayes_time(X, y),
        "by column": timed(np.asfortranarray(X)),
        "one row": medians(
            {k: partial(m.predict_proba, X[:1]) for k, m in models.items()}, 500
        ),
        "adult": _adult_times(),
    }


def _weka_times(X: Ints, y: Ints) -> dict[str, float]:
    if not (_weka.JAR.is_file() and shutil.which("javac")):
        return {}
    names, rows = ("AODE", "WAODE", "HNB"), np.column_stack([X, y])
    with tempfile.TemporaryDirectory() as folder:
        _weka.write_arff(Path(folder, "rows.arff"), rows, rows)
        lines = _weka.run_java("Timer", _WEKA_TIMER, Path(folder), *names).split()
    return {
        f"Weka's {name}": float(line) for name, line in zip(names, lines, strict=True)
    }


def _scikit_bayes_time(X: Ints, y: Ints) -> dict[str, float]:
    if importlib.util.find_spec("skbn") is None:
        return {}
    from skbn import AnDE

    model = AnDE(n_dependence=1, categorical_features=list(range(X.shape[1])), n_jobs=2)
    return medians(
        {"scikit-bayes's AnDE, 2 jobs": partial(fit_predict, model, X, y)}, 3
    )


def _adult_times() -> dict[str, float]:
    X, y = _datasets.load("Adult")
    numbers = list(X.select_dtypes("number"))
    words = [name for name in X if name not in numbers]
    X[words] = X[words].astype("str").fillna("?")
    encoders = make_column_transformer(
        (OrdinalEncoder(), words), (KBinsDiscretizer(10, encode="ordinal"), numbers)
    )
    models = {
        "pipeline": make_pipeline(encoders, CategoricalNB()),
        "NaiveBayes/1": sknbdiag.NaiveBayes(),
        "NaiveBayes/2": sknbdiag.NaiveBayes(n_jobs=2),
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn.preprocessing")
        return medians(
            {k: partial(fit_predict, m, X, y) for k, m in models.items()}, _ROUNDS
        )
