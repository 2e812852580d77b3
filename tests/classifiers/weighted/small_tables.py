"""Random rows of three features, which are few enough for loops to check."""

import numpy as np

from sknbdiag._classifiers._weighted._binning import LevelCounts, SelectedFeatures
from sknbdiag._classifiers._weighted._training_rows import TrainingRows

SIZES = np.array([4, 3, 5])
#: The first feature is bins, the second categories, the third bins and a missing level.
N_BINS = np.array([4, 0, 4])
TERMS = np.array([[1, -1, -1], [0, 2, -1], [0, 1, 2]])


def random_coarse_bins(rng, n_rows):
    coarse_bins = rng.integers(SIZES[:, None], size=(3, n_rows)).astype(np.int32)
    coarse_bins[rng.random(coarse_bins.shape) < 0.1] = -1
    return coarse_bins


def cell_of(coarse_bins, term):
    """Return a row's cell, counted from the table's unknown cell."""
    term = term[term >= 0]
    if (coarse_bins[term] < 0).any():
        return 0
    return 1 + np.ravel_multi_index(tuple(coarse_bins[term]), SIZES[term])


def sample(seed, n_classes, n_rows=40, n_folds=1):
    rng = np.random.default_rng(seed)
    coarse_bins, labels = (
        random_coarse_bins(rng, n_rows),
        rng.integers(n_classes, size=n_rows),
    )
    weights = rng.choice([0.25, 1, 3], n_rows)
    offsets = np.r_[0, np.cumsum(SIZES)]
    levels = np.where(coarse_bins < 0, -1, coarse_bins + offsets[:-1, None])
    counts = np.zeros((offsets[-1] + 1, n_classes))
    np.add.at(counts, (levels, labels[None].repeat(3, 0)), weights[None].repeat(3, 0))
    described = LevelCounts(offsets, N_BINS, counts[:-1])
    rows = TrainingRows(
        SelectedFeatures(described, np.arange(3)),
        levels,
        np.empty((0, n_rows)),
        labels,
        weights,
        sampling_weights=np.ones(n_rows),
        observation_weights=np.minimum(weights, 1).astype(np.float32),
        fold=rng.integers(1, n_folds, n_rows) if n_folds > 1 else np.zeros(n_rows, int),
        n_folds=n_folds,
        positions=np.arange(n_rows),
    )
    return rng, rows, rows.equal_frequency_binning(max(SIZES))


def closeness(bandwidth, j, a, b):
    if min(a, b) < 0:
        return 0.0
    return bandwidth[j, abs(a - b)] if max(a, b) < N_BINS[j] else float(a == b)
