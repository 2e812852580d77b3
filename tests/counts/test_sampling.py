"""The row sampler."""

import numpy as np
import pytest

from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import Target
from sknbdiag._counts._sampling import Sample, draw_sample, equal_quotas, mixed_quotas
from sknbdiag._utils._importance_sampling import draw_by_importance


@pytest.mark.parametrize(
    ("rule", "expected"),
    # Mixed: 70 for each class or all of it, then 260 shared as 3,930 to 930.
    [(equal_quotas, [200, 20, 200]), (mixed_quotas, [280, 20, 120])],
)
def test_a_sample_keeps_a_rare_class_whole_and_stands_for_all_rows(rule, expected):
    labels = np.repeat([0, 1, 2], [5000, 20, 1000])
    weights = np.r_[np.zeros(1000), np.ones(5020)]
    table = read_input(np.arange(6020)[:, None])
    whole = Sample.whole(table, Target(np.arange(3), labels, weights))
    sample, rows = draw_sample(whole, 420, rule, 0)
    assert np.bincount(labels[rows]).tolist() == expected
    assert sample.table.matrix[:, 0].tolist() == rows.tolist()
    assert weights[rows].all()
    totals = np.bincount(labels[rows], sample.population_weights())
    assert totals == pytest.approx([4000, 20, 1000])


def test_thinning_keeps_the_total():
    importance = np.random.default_rng(6).exponential(size=5000) ** 3
    drawn, chances = draw_by_importance(importance, 500, 0)
    assert 400 < len(drawn) <= 500
    assert (importance[drawn] / chances).sum() == pytest.approx(importance.sum(), 0.01)
