"""From log scores to probabilities."""

import numpy as np

from ._compile import kernel
from ._typing import Floats


@kernel
def softmax(scores: Floats) -> Floats:
    """Return (rows, classes) log scores as probabilities."""
    out = np.empty(scores.shape)
    for r in range(len(scores)):
        best, total = -np.inf, 0.0
        for c in range(scores.shape[1]):
            best = max(best, scores[r, c])
        for c in range(scores.shape[1]):
            out[r, c] = np.exp(scores[r, c] - best)
            total += out[r, c]
        for c in range(scores.shape[1]):
            out[r, c] /= total
    return out


def log_softmax(scores: Floats) -> Floats:
    """Return (rows, classes) log scores as log probabilities."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
