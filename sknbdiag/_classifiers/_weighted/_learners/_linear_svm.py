"""A linear support vector machine on sparse rows, which `_text` fits in each fold.

For each class against the rest, it minimizes

    Σ slope² / variance + Σ cost × max(0, 1 - margin)²

by coordinate descent on the dual (Hsieh et al. 2008), as liblinear does. But here all
the classes share each pass over the rows. A few passes are enough, because the stack
then gives the score a weight of its own.
"""

import numpy as np
from scipy import sparse

from ...._utils._compile import reordering_kernel
from ...._utils._typing import Floats, Floats32, Ints

#: The value of a constant column that every row has, whose slope gives the intercept.
CONSTANT = 0.3


def fit_linear_svm(
    X: sparse.csr_array,
    labels: Ints,
    n_classes: int,
    costs: Floats,
    variances: Floats,
    n_passes: int,
) -> Floats32:
    """Return the (columns + 1, m) slopes, whose last row is the intercept.

    ``X`` is float32. ``costs`` is (rows,), each row's weight over the ridge, and
    ``variances`` is (columns,), each slope's prior variance. There is an SVM for each
    class, so m is ``n_classes``. But of two classes only the second needs one.
    """
    m = 1 if n_classes == 2 else n_classes
    slopes = np.zeros((X.shape[1] + 1, m), np.float32)
    duals, used = np.zeros((X.shape[0], m), np.float32), np.flatnonzero(costs)
    # Rows in their given order converge slowly. The shuffle is the same in every fit.
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(used) for _ in range(n_passes)])
    own = labels.astype(np.int64) - (m == 1)
    rows = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False), X.data
    _descend(*rows, own, costs, variances.astype(np.float32), order, duals, slopes)
    return slopes


@reordering_kernel
def _descend(
    indptr: Ints,
    columns: Ints,
    values: Floats32,
    own: Ints,
    costs: Floats,
    variances: Floats32,
    order: Ints,
    duals: Floats32,
    slopes: Floats32,
) -> None:
    """Solve for the (rows, m) ``duals`` a row at a time, and keep ``slopes`` in step.

    ``own`` is (rows,), the SVM for which each row is a positive example, or -1.
    """
    m, last = slopes.shape[1], len(slopes) - 1
    scores, moved = np.empty(m, np.float32), np.empty(m, np.uint32)
    for r in order:
        first, end = np.uintp(indptr[r]), np.uintp(indptr[r + 1])
        square, score = np.float32(CONSTANT**2), np.float32(0)
        for e in range(first, end):
            j = np.uintp(columns[e])
            square += values[e] * values[e] * variances[j]
            score += values[e] * slopes[j, 0]
        for k in range(m):
            scores[k] = slopes[last, k]
        if m == 1:  # a loop over one SVM would cost several times its sum
            scores[0] += score
        else:
            for e in range(first, end):
                j, value = np.uintp(columns[e]), values[e]
                for k in range(m):
                    scores[k] += value * slopes[j, k]

        # Few of the SVMs find a row within their margin, and only those move.
        slack, n_moved = 1 / costs[r], 0
        for k in range(m):
            sign = 1.0 if k == own[r] else -1.0
            step = (1 - sign * scores[k] - slack * duals[r, k]) / (square + slack)
            step = max(step, -duals[r, k])
            if step != 0:
                duals[r, k] += step
                slopes[last, k] += sign * step * CONSTANT**2
                moved[n_moved], scores[n_moved] = k, sign * step
                n_moved += 1
        for i in range(n_moved):
            for e in range(first, end):
                j = np.uintp(columns[e])
                slopes[j, moved[i]] += scores[i] * values[e] * variances[j]
