import numpy as np
import pytest

from sknbdiag.theory import JointDistribution, make_parity, make_stephens
from sknbdiag.theory._factorizations import all_partitions, count_partitions


@pytest.mark.parametrize(
    ("max_order", "counts"),
    [
        pytest.param(1, [1, 1, 1, 1, 1, 1], id="naive"),
        pytest.param(2, [1, 2, 4, 10, 26, 76], id="telephone numbers"),
        pytest.param(6, [1, 2, 5, 15, 52, 203], id="Bell numbers"),
    ],
)
def test_every_partition_is_listed_once(max_order, counts):
    for d, count in enumerate(counts, start=1):
        found = list(all_partitions(range(d), max_order))
        assert len(found) == len(set(found)) == count_partitions(d, max_order) == count
        assert all(sorted(sum(each, ())) == list(range(d)) for each in found)


@pytest.mark.parametrize("by", ["error", "divergence", "rank_distance", "sensitivity"])
def test_the_planted_factorization_comes_first(by):
    exact = make_stephens(1).concatenate(make_stephens(3)).marginal([0, 2, 1, 3])
    table = exact.rank_factorizations(by=by, max_order=None)
    assert table["factorization"][0] == [("x0", "x1"), ("x2", "x3")]
    assert table["n_parameters"][0] == 2 * (3 + 3)
    assert table["error"][0] == pytest.approx(exact.bayes_error())
    assert list(table["error"]) == pytest.approx(
        [exact.generalized_bayes_error(f) for f in table["factorization"]]
    )


def test_each_class_may_have_its_own():
    table = make_stephens(1).concatenate(make_stephens(4).marginal([0])).likelihoods
    exact = JointDistribution([table[0].swapaxes(1, 2), table[1]], classes=["n", "p"])
    ranked = exact.rank_factorizations(by="divergence", symmetric=False)
    assert len(ranked["factorization"]) == 16
    assert ranked["factorization"][0] == {"n": [("x0", "x2")], "p": [("x0", "x1")]}


def test_pairs_cannot_repair_three_feature_parity():
    parity = make_parity(3)
    assert np.all(parity.rank_factorizations()["error"] == 0.5)
    assert parity.rank_factorizations(max_order=3)["error"][0] == 0


@pytest.mark.parametrize(
    ("d", "options", "message"),
    [
        (10, {"max_order": None}, "115,975 factorizations,"),
        (8, {"symmetric": False}, "764 factorizations for each of 2 classes"),
    ],
)
def test_too_many_candidates_are_refused(d, options, message):
    with pytest.raises(ValueError, match=message):
        make_parity(d).rank_factorizations(**options)
