"""``WeightedGNB.score_drift``."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sknbdiag import WeightedGNB
from tests.additive.test_editing import loans, removing
from tests.text.corpora import reviews


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"costs": {1: 5}},
        {"class_weight": {1: 9}},
        {"monotonic_cst": {"debt": -1}},
        {"max_features": 1},
        {"subsample": 1500},
    ],
)
def test_fresh_rows_match_the_reference(how):
    model, X = WeightedGNB(**how).fit(*loans()), loans(1, 20_000)[0]
    found = model.score_drift(X)
    shares = np.bincount(model.predict(X)) / len(X)
    assert found["measure"].tolist() == [
        "top probability",
        "predicted 0",
        "predicted 1",
    ]
    assert_allclose(found["now"], [model.predict_proba(X).max(axis=1).mean(), *shares])
    assert_allclose(found["before"], found["now"], atol=0.03)
    assert found["stability"].max() < 0.03
    assert not found["drifted"].any()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_small_moves_in_many_columns_are_seen_in_the_score_alone(n_classes):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 4000, 12))
    y = np.digitize(X.sum(axis=1) + rng.logistic(size=4000), [2, 5][: n_classes - 1])
    model, new = WeightedGNB(max_order=1).fit(X, y), new + 0.2
    assert not model.drift(new)["drifted"].any()
    found = model.score_drift(new)
    assert found["drifted"][1:].all()
    p, q = found["before"][1:], found["now"][1:]
    assert_allclose(found["stability"][1:], ((q - p) * np.log(q / p)).sum())
    assert not model.score_drift(new[:5])["drifted"].any()


def test_texts_are_compared_with_scores_that_were_not_learned_by_heart():
    model = WeightedGNB().fit(*reviews(600, noise=0.3))
    assert not model.score_drift(reviews(3000, 1, noise=0.3)[0])["drifted"].any()
    assert model.score_drift(["zzz qqq"] * 300)["drifted"][0]


def test_an_edit_renews_the_reference_or_asks_for_rows():
    (X, y), new = loans(), loans(1)[0]
    model = WeightedGNB().fit(X, y)
    edited = model.edit(removing(model, "late"), X=X, y=y)
    assert edited.score_drift(new.assign(late=3))["stability"].max() < 0.03
    assert edited.score_drift(new.assign(debt=new["debt"] + 2))["drifted"].all()
    with pytest.raises(ValueError, match="Pass X and y to edit"):
        model.edit({"sex": None}).score_drift(new)


def test_a_released_model_can_be_edited_but_has_no_reference():
    path = Path(__file__).parents[1] / "fixtures/release-c1136b1/pickles.pkl.gz"
    saved = pickle.loads(gzip.decompress(path.read_bytes()))
    model, (X, y) = saved["models"][9][0], saved["new rows"]
    with pytest.raises(ValueError, match="Refit it to use score_drift"):
        model.score_drift(X)
    edited = model.edit(removing(model, "shop"), X=X, y=y)
    assert edited.feature_importances_[2] == 0 < model.feature_importances_[2]
    assert not edited.score_drift(X)["drifted"].any()
    assert "Raw rate" not in edited.to_html()
