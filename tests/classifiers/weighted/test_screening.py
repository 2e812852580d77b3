"""The choice of pairs and triples."""

import numpy as np

from sknbdiag._classifiers._weighted._screening import (
    candidate_triples,
    dependent_pairs,
)

from .small_tables import sample


def test_dependent_pairs_are_those_of_highest_chi_square():
    _, rows, binning = sample(7, 2, 300)
    binning.coarse_bins[1, :150] = binning.coarse_bins[2, :150] % 3
    pairs = np.array([[0, 1], [0, 2], [1, 2]])
    assert dependent_pairs(binning, pairs, rows, 1).tolist() == [[1, 2]]


def test_triples_of_a_wide_table_grow_from_the_best_pairs():
    triples = candidate_triples(np.arange(200), np.array([[150, 170], [3, 90]]))
    found = set(map(tuple, triples.tolist()))
    assert len(found) == len(triples) <= 5000
    assert {(0, 1, 2), (150, 170, 199), (3, 40, 90)} <= found
    assert (np.diff(triples) > 0).all()
