"""The loops of WeightedGNB.

``codes`` is (features, rows), with -1 for no evidence, and ``sizes`` the number of
codes of each feature. Term ``t`` joins the features in ``terms[t]``, up to the first
-1. Its lines of a table begin at ``starts[t]``: a void line for the rows with no
evidence, then a line for each cell, in row-major order.
"""

import numpy as np

from ..._compile import kernel
from ..._measures import smoothed
from ..._typing import Array


@kernel
def find_lines(codes: Array, sizes: Array, term: Array, start: int, out: Array) -> None:
    """Write each row's line in the table of one term."""
    first = codes[term[0]]
    second, third = codes[max(term[1], 0)], codes[max(term[2], 0)]
    # Masks and strides of 0 switch off an absent axis, so that the loop vectorizes.
    has_second, has_third = np.int32(-(term[1] >= 0)), np.int32(-(term[2] >= 0))
    inner = sizes[term[2]] if has_third else 1
    outer = inner * sizes[term[1]] if has_second else 1
    for i in range(len(out)):
        a, b, c = first[i], second[i] & has_second, third[i] & has_third
        out[i] = start if (a | b | c) < 0 else start + 1 + a * outer + b * inner + c


@kernel
def add_rows(
    codes: Array,
    sizes: Array,
    terms: Array,
    starts: Array,
    columns: Array,
    values: Array,
    table: Array,
) -> None:
    """Add ``values[i]`` to row i's line of each term, from ``columns[i]`` on."""
    lines = np.empty(codes.shape[1], np.uint32)
    for t in range(len(terms)):
        find_lines(codes, sizes, terms[t], starts[t], lines)
        if values.shape[1] == 1:
            for i in range(len(lines)):
                table[lines[i], columns[i]] += values[i, 0]
        else:
            for i in range(len(lines)):
                for m in range(values.shape[1]):
                    table[lines[i], np.uintp(columns[i] + m)] += values[i, m]
        for m in range(table.shape[1]):
            table[starts[t], m] = 0


@kernel
def read_rows(
    codes: Array,
    sizes: Array,
    terms: Array,
    starts: Array,
    columns: Array,
    table: Array,
) -> Array:
    """Return, as (terms, m, rows), column ``columns[m, i]`` of row i's lines."""
    lines = np.empty(codes.shape[1], np.uint32)
    out = np.empty((len(terms), len(columns), len(lines)), np.float32)
    for t in range(len(terms)):
        find_lines(codes, sizes, terms[t], starts[t], lines)
        for m in range(len(columns)):
            for i in range(len(lines)):
                out[t, m, i] = table[lines[i], columns[m, i]]
    return out


@kernel
def left_out_lifts(
    codes: Array,
    sizes: Array,
    terms: Array,
    starts: Array,
    order: Array,
    units: Array,
    table: Array,
    factors: Array,
    pseudo: np.float32,
    out: Array,
    first: int,
) -> None:
    """Write each rival's `lift` over the own class's, in the rows from ``first`` on.

    ``order`` is (classes, rows), own class first, which loses ``units`` of its count.
    In that order, a term's naive counts are ``factors[-1]``, times those of its
    features if it is a pair.
    """
    n_classes, n_rows = order.shape
    lines, zero = np.empty(n_rows, np.uint32), np.float32(0)
    work = np.empty((2 * n_classes + 2, n_rows), np.float32)
    share, own = work[-2], work[-1]
    for t in range(len(terms)):
        find_lines(codes, sizes, terms[t], starts[t], lines)
        for i in range(n_rows):
            share[i], own[i] = zero, 1e-30
        for m in range(n_classes):
            observed, naive, prior = work[2 * m], work[2 * m + 1], factors[-1, m]
            paired = terms[t, 1] >= 0
            a, b = factors[terms[t, 0] * paired, m], factors[terms[t, 1], m]
            for i in range(n_rows):
                observed[i] = table[lines[i], order[m, i]]
            for i in range(n_rows if m == 0 else 0):
                observed[i] = max(observed[i] - units[i], zero)
            for i in range(n_rows):
                naive[i] = prior[i] * a[i] * b[i] if paired else prior[i]
            for i in range(n_rows):
                share[i] += observed[i]
                own[i] += naive[i]
        for i in range(n_rows):
            share[i] /= own[i]
        for i in range(n_rows):
            own[i] = smoothed(work[1, i] * share[i], work[0, i], pseudo, pseudo)
        for m in range(1, n_classes):
            observed, naive, ratios = (
                work[2 * m],
                work[2 * m + 1],
                out[t, m - 1, first:],
            )
            for i in range(n_rows):
                ratios[i] = (
                    smoothed(observed[i], naive[i] * share[i], pseudo, pseudo) * own[i]
                )


@kernel
def add_scores(
    codes: Array, sizes: Array, terms: Array, starts: Array, table: Array, scores: Array
) -> None:
    """Add each row's lines of the table to its (rows, classes) ``scores``."""
    lines = np.empty(codes.shape[1], np.uint32)
    for t in range(len(terms)):
        find_lines(codes, sizes, terms[t], starts[t], lines)
        if table.shape[1] == 2:
            for i in range(len(lines)):
                scores[i, 0] += table[lines[i], 0]
                scores[i, 1] += table[lines[i], 1]
        else:
            for i in range(len(lines)):
                for c in range(table.shape[1]):
                    scores[i, c] += table[lines[i], c]


@kernel
def screen(
    codes: Array, sizes: Array, terms: Array, values: Array, table: Array, out: Array
) -> None:
    """Write each term's z-score for the residuals' being alike within its cells.

    ``values`` is (rows, 3 m): m residuals r, their squares, and their variances h.
    The statistic sums ((Σr)² - Σr²) / (Σh + 1), so that no row agrees with itself.
    ``table`` is zeros, with room for any one term.
    """
    lines, m = np.empty(codes.shape[1], np.uint32), values.shape[1] // 3
    for t in range(len(terms)):
        find_lines(codes, sizes, terms[t], 0, lines)
        if m == 1:
            for i in range(len(lines)):
                line = lines[i]
                table[line, 0] += values[i, 0]
                table[line, 1] += values[i, 1]
                table[line, 2] += values[i, 2]
        else:
            for i in range(len(lines)):
                line = lines[i]
                for c in range(3 * m):
                    table[line, c] += values[i, c]
        n_cells, statistic, freedom = 1, 0.0, 0.0
        for axis in range(3):
            n_cells *= sizes[terms[t, axis]] if terms[t, axis] >= 0 else 1
        # Visit the cells or the rows, whichever are fewer, and clear each.
        for i in range(min(n_cells, len(lines))):
            line = lines[i] if len(lines) < n_cells else np.uint32(i + 1)
            for c in range(m if line else 0):
                total, variance = table[line, c], table[line, 2 * m + c]
                scale = 1 / (variance + 1)
                statistic += (total * total - table[line, m + c]) * scale
                freedom += (variance * scale) ** 2
                table[line, c] = table[line, m + c] = table[line, 2 * m + c] = 0
        out[t] = statistic / np.sqrt(2 * freedom + 1)


@kernel
def blur(
    sizes: Array, ordered: Array, taps: Array, terms: Array, starts: Array, flat: Array
) -> None:
    """Spread a flattened table over each feature's first ``ordered`` codes.

    A cell keeps what it has, and gains ``taps[feature, s]`` of those ``s`` away.
    """
    width = len(flat) // starts[-1]
    for t in range(len(terms)):
        cells = flat[(starts[t] + 1) * width : starts[t + 1] * width]
        before, run = np.empty(len(cells)), len(cells)
        for feature in terms[t]:
            if feature < 0:
                break
            step = run // sizes[feature]
            for i in range(len(cells)):
                before[i] = cells[i]
            for s in range(1, ordered[feature]):
                tap, shift = taps[feature, s], np.uintp(s * step)
                if tap == 0:
                    break
                for low in range(0, len(cells), run):
                    high = np.uintp(low + (ordered[feature] - s) * step)
                    for j in range(np.uintp(low), high):
                        cells[j] += tap * before[j + shift]
                    for j in range(np.uintp(low), high):
                        cells[j + shift] += tap * before[j]
            run = step


@kernel
def descend(hessian: Array, slope: Array, lowest: Array, step: Array) -> None:
    """Minimize slope·step + step·hessian·step / 2 over ``step >= lowest``.

    This is coordinate descent from ``step = 0``, and it overwrites ``slope``.
    """
    total = 0.0
    for _ in range(200):
        gain = 0.0
        for j in range(len(step)):
            move = max(-slope[j] / hessian[j, j], lowest[j] - step[j])
            if move != 0:
                gain -= move * (slope[j] + move * hessian[j, j] / 2)
                step[j] += move
                for k in range(len(step)):
                    slope[k] += np.float32(move) * hessian[j, k]
        total += gain
        if gain <= 1e-3 * total:
            break


@kernel
def gather(
    matrix: Array, rows: Array, columns: Array, scales: Array, out: Array
) -> None:
    """Write ``matrix[rows][:, columns] * scales``."""
    for r in range(len(rows)):
        source = matrix[rows[r]]
        for c in range(len(columns)):
            out[r, c] = source[np.uintp(columns[c])] * scales[c]
