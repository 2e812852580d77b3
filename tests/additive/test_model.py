"""Every summary of a fitted model follows when one of its terms is replaced."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sknbdiag import TAN, WeightedGNB
from sknbdiag._additive._drift import drift_table
from sknbdiag._additive._importances import importances
from sknbdiag._additive._term_tables import term_table
from sknbdiag._classifiers._base import model_of
from sknbdiag._columns._input import read_input

_rng = np.random.default_rng(0)
X = _rng.integers(3, size=(3000, 4))
Y = ((X[:, 0] == X[:, 1]) | (X[:, 2] > 1)) ^ (_rng.random(3000) < 0.1)


def log_odds(model, rows):
    return model.predict(read_input(rows), lambda s: s[:, 1] - s[:, 0], None)


@pytest.fixture(params=[TAN(), WeightedGNB(), WeightedGNB(subsample=500)], ids=repr)
def model(request):
    return model_of(request.param.fit(X, Y))


def test_a_model_cannot_be_changed_in_place(model):
    with pytest.raises(FrozenInstanceError):
        model.interactions = ()


def test_a_replaced_interaction_leaves_nothing_stale(model):
    old, *others = model.interactions
    values = np.random.default_rng(0).normal(size=old.values.shape)
    new = old._replace(values=values, margins=None)
    changed = replace(model, interactions=(new, *others))

    own = log_odds(changed, X) - log_odds(replace(model, interactions=tuple(others)), X)
    importance = importances(changed).interactions[new.features]
    assert importance == pytest.approx(np.abs(own).mean())
    table = term_table(changed, new.features)
    assert np.isnan([table["low"], table["high"]]).all()
    assert np.average(table["value"], weights=table["count"]) == pytest.approx(
        own.mean()
    )
    later = X[X[:, new.features[0]] == 0]
    moved = log_odds(changed, later).mean() - log_odds(changed, X).mean()
    shifts = drift_table(changed, read_input(later), None)["shift"]
    assert shifts.sum() == pytest.approx(moved)


def test_replaced_main_effects_leave_nothing_stale(model):
    effects = model.main_effects
    changed = replace(model, main_effects=effects._replace(values=3 * effects.values))
    assert_allclose(importances(changed).features, 3 * importances(model).features)
    assert_allclose(drift_table(changed, read_input(X), None)["shift"], 0, atol=1e-9)
