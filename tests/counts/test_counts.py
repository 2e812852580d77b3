"""Counts equal a row-by-row count, and the budget decides which are kept."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sknbdiag import (
    AODE,
    HNB,
    TAN,
    WAODE,
    AsymmetricGNB,
    DependencyDiagnostics,
    NaiveBayes,
    SymmetricGNB,
)
from sknbdiag._columns._blocks import Block
from sknbdiag._columns._input import Input
from sknbdiag._columns._target import Target
from sknbdiag._counts._counting import Batch, count_marginals, count_pairs
from sknbdiag._counts._layout import Layout
from tests.family import QUICK


@pytest.mark.parametrize("weighting", ["none", "whole", "fractional"])
@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_a_loop_over_rows(weighting, seed):
    rng, offsets = np.random.default_rng(seed), np.array([0, 3, 4, 4, 9, 11, 15])
    sizes = np.diff(offsets)
    levels = offsets[:-1] + (rng.random((200, 6)) ** 2 * sizes).astype(int)
    levels[:, 2], levels[rng.random(200) < 0.2, 4] = -1, -1
    levels, y = levels.astype(np.int32), rng.integers(3, size=200)
    weights = {"whole": rng.integers(3, size=200) * 1.0, "fractional": rng.random(200)}
    target = Target(np.arange(3), y, weights.get(weighting))
    table = Input(levels.shape, matrix=levels)
    batch = Batch(table, target, lambda rows: Block.from_dense(levels[rows]), 1)
    layout = Layout(offsets, rng.random(15) < (0.6 if seed else 1))
    counts = count_pairs(batch, count_marginals(batch, offsets), layout)

    marginals, cells = np.zeros((3, 15)), np.zeros((3, layout.n_cells))
    for row, c, weight in zip(levels, y, target.weight(), strict=True):
        marginals[c, row[row >= 0]] += weight
        for a, b in combinations([s for s in layout.pair_index_of[row] if s >= 0], 2):
            cells[c, layout.row_start[a] + b] += weight
    assert_allclose(counts.marginals, marginals)
    assert_allclose(counts.cells, cells)
    a, b = layout.pair_indices_of(np.arange(layout.n_cells))
    apart = layout.position_of[:, None] < layout.position_of
    assert np.column_stack([a, b]).tolist() == np.argwhere(apart).tolist()


#: The shops say nothing, so they are read only if they are named.
NAMED = {"categorical_features": ["shop"]}


@pytest.fixture(scope="module")
def crowded():
    """Parity of two columns, beside one of 1,000 categories that say nothing."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(3000, 2)), columns=["a", "b"])
    X.insert(0, "shop", rng.integers(1000, size=3000).astype(str).astype(object) + "s")
    return X, X["a"] ^ X["b"]


@pytest.mark.parametrize("cls", [SymmetricGNB, AsymmetricGNB])
def test_gnbs_pair_what_fits_and_say_which(cls, crowded):
    with pytest.warns(UserWarning, match="stay naive, most in 'shop'"):
        model = cls(max_memory=50_000, **NAMED).fit(*crowded)
    coverage = model.pair_coverage_
    assert coverage["paired_levels"][1:].tolist() == [2, 2]
    assert 0 < coverage["paired_levels"][0] < 100 < coverage["levels"][0]
    assert model.score(*crowded) > 0.99


@pytest.mark.parametrize("cls", [SymmetricGNB, AsymmetricGNB])
def test_with_no_room_a_gnb_is_naive_bayes(cls, crowded):
    with pytest.warns(UserWarning, match="stay naive"):
        model = cls(max_memory=1, **NAMED).fit(*crowded)
    expected = NaiveBayes(**NAMED).fit(*crowded).predict_proba(crowded[0])
    assert_allclose(model.predict_proba(crowded[0]), expected)
    assert len(model.factorization(crowded[0][:5])["row"]) == 0


@pytest.mark.parametrize("cls", [AODE, WAODE, HNB, TAN])
def test_other_pair_models_refuse_with_the_column_and_the_remedy(cls, crowded):
    with pytest.raises(
        ValueError, match=r"at fault are 'shop' \(9\d\d levels.*min_freq"
    ):
        cls(max_memory=50_000, **NAMED).fit(*crowded)
    assert (
        cls(max_memory=50_000, min_frequency=20, **NAMED).fit(*crowded).score(*crowded)
        > 0.99
    )


@pytest.mark.parametrize("output", ["errors", "merged"])
@pytest.mark.parametrize(("memory", "adequate"), [(100_000, False), (1, None)])
def test_diagnostics_weigh_the_models_that_fit(crowded, output, memory, adequate):
    diagnostics = DependencyDiagnostics(
        max_memory=memory, output=output, candidates=QUICK, **NAMED
    )
    with pytest.warns(UserWarning, match="stay naive"):
        assert np.isfinite(diagnostics.fit_transform(*crowded)).all()
    assert diagnostics.verdict_.adequate is adequate
    assert [name for name in diagnostics.verdict_.scores if name in QUICK] == [
        "NaiveBayes",
        "SymmetricGNB",
        "AsymmetricGNB",
    ]
    assert all(name in str(diagnostics.verdict_) for name in ("TAN", "WAODE", "HNB"))


def test_informative_words_are_paired_first():
    rng = np.random.default_rng(0)
    X, y = rng.random((1000, 300)) < 0.1, rng.integers(2, size=1000)
    X[:, 200:205] = rng.random((1000, 5)) < 0.02 + 0.15 * y[:, None]
    with pytest.warns(UserWarning, match="stay naive"):
        model = SymmetricGNB(max_memory=20_000).fit(sparse.csr_array(X), y)
    paired = np.flatnonzero(model.pair_coverage_["paired_levels"])
    assert set(range(200, 205)) <= set(paired)
    assert len(paired) < 12
