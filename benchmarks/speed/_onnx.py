"""`to_onnx`'s graph under onnxruntime, beside LightGBM's own prediction."""

from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import onnxruntime
from threadpoolctl import threadpool_limits

from sknbdiag import NaiveBayes, WeightedGNB
from sknbdiag._utils._typing import Floats
from sknbdiag.export import to_onnx

from ._databases import N_FEATURES, N_ROWS, N_TRAINING
from ._peers import medians
from ._scale import long_table

PEER, BATCH = "LightGBM", 1000


def measure() -> dict[str, dict[str, float]]:
    """Return, by model, the rows a second and the seconds for one row."""
    numbers, y = long_table(N_ROWS)
    X = np.ascontiguousarray(numbers[:, :N_FEATURES])
    training = X[:N_TRAINING], y[:N_TRAINING]
    booster = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(*training).booster_
    # By model: a function from some rows to the call that scores them.
    calls: dict[str, Callable[[Floats], Callable[[], Any]]] = {
        PEER: lambda rows: partial(booster.predict, rows, num_threads=1)
    }
    for cls in NaiveBayes, WeightedGNB:
        model, options = cls().fit(*training), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        content = to_onnx(model).SerializeToString()
        call = partial(_call, onnxruntime.InferenceSession(content, options))
        found = call(X[-BATCH:])()[1]
        np.testing.assert_allclose(found, model.predict_proba(X[-BATCH:]), atol=1e-6)
        calls[cls.__name__] = call

    def in_batches(call: Callable[[Floats], Callable[[], Any]]) -> Callable[[], Any]:
        batches = [call(rows) for rows in np.split(X, N_ROWS // BATCH)]
        return lambda: [batch() for batch in batches]

    with threadpool_limits(1):
        whole = medians({name: in_batches(call) for name, call in calls.items()}, 5)
        one = medians({name: call(X[-1:]) for name, call in calls.items()}, 2000)
    return {name: {"rate": N_ROWS / whole[name], "one": one[name]} for name in calls}


def _call(session: Any, rows: Floats) -> Callable[[], Any]:
    names = [spec.name for spec in session.get_inputs()]
    return partial(
        session.run, None, {name: rows[:, [int(name[1:])]] for name in names}
    )
