"""Explanations are the score's own terms."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sknbdiag import AODE, TAN, WAODE, NaiveBayes, SymmetricGNB
from tests.family import CLASSIFIERS, dependent_table


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("prior", [None, "uniform"])
def test_terms_sum_to_the_log_score(cls, kind, prior):
    X, y = dependent_table(0, missing=0.1)
    model = cls(categorical_features=[0, 1], missing="ignore", class_prior=prior)
    model.fit(kind(X), np.array(list("abc"))[y])
    X[0, 0], X[1] = 99, np.nan
    table = model.explain(kind(X[:30]))
    sums = pd.DataFrame(table).pivot_table("value", "row", "class", aggfunc="sum")
    assert_allclose(sums, model.predict_joint_log_proba(X[:30]), rtol=0, atol=1e-9)
    assert pl.DataFrame(table).shape == (len(table["row"]), 6)


def test_terms_are_in_the_users_words():
    X = pd.DataFrame({"age": [30, 31, 37, 40] * 10, "{home}": ["own", None] * 20})
    y = ["no", "no", "yes", "yes"] * 10
    table = pd.DataFrame(
        NaiveBayes(binning={"age": [30, 37]}).fit(X, y).explain(X[1:2])
    )
    terms = table[table["class"] == "no"]
    assert terms["term"].tolist() == ["prior", "age in (30, 37]", "{home} is missing"]
    assert_allclose(np.exp(terms["value"]), [21 / 42, 11 / 23, 11 / 22])


@pytest.mark.parametrize(
    ("cls", "term"), [(SymmetricGNB, "a = x and b = y"), (TAN, "b = y given a = x")]
)
def test_an_interaction_names_both_values(cls, term):
    X = pd.DataFrame({"a": list("xxyy") * 30, "b": list("xyxy") * 30})
    table = cls().fit(X, X["a"] == X["b"]).explain(X[1:2])
    assert set(table["term"][table["kind"] == "interaction"]) == {term}


@pytest.mark.parametrize("cls", [AODE, WAODE])
def test_a_mixture_is_naive_bayes_plus_one_remainder(cls):
    X, y = dependent_table(1)
    table = pd.DataFrame(cls().fit(X, y).explain(X[:4]))
    naive = table[table["kind"] != "remainder"].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        naive, pd.DataFrame(NaiveBayes().fit(X, y).explain(X[:4]))
    )
    assert len(table) - len(naive) == 4 * 3


def test_a_table_past_the_budget_is_refused():
    X = sparse.identity(5000, format="csr")
    with pytest.raises(ValueError, match=r"Pass at most \d+ rows"):
        NaiveBayes().fit(X, np.arange(5000) % 2).explain(X)
