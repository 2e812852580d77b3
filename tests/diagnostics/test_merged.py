"""``output="merged"``."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sknbdiag import DependencyDiagnostics, NaiveBayes
from sknbdiag._diagnostics.transformer._merged import _log_bayes_factor
from sknbdiag.io import read_table
from tests.family import dependent_table


def merger(**parameters):
    return DependencyDiagnostics(output="merged", candidates=[], **parameters)


@pytest.fixture(scope="module")
def table():
    counts = {"ax": 90, "ay": 60, "bx": 50, "by": 70, "cz": 40}
    X = pd.DataFrame(
        [list(k) for k, n in counts.items() for _ in range(n)], columns=["p", "q"]
    )
    X.insert(
        1, "noise", np.random.default_rng(0).choice(["u", "v"], len(X), p=[0.3, 0.7])
    )
    return X, (X["p"] + X["q"]).isin(["ax", "by"])


def test_the_harmful_pair_becomes_one_column(table):
    merged = merger().set_output(transform="pandas").fit_transform(*table)
    assert merged.columns.tolist() == ["p & q", "noise"]
    assert CategoricalNB().fit(merged, table[1]).score(merged, table[1]) == 1


def test_the_unseen_takes_the_commonest_code_that_fits(table):
    model = merger().fit(*table)

    def codes(*rows):
        return model.transform(
            pd.DataFrame(map(list, rows), columns=table[0].columns)
        ).tolist()

    assert codes("b?y", "bu?", "?uz", "cuy", "???") == codes(
        "bvy", "buy", "cuz", "buy", "avx"
    )


@pytest.mark.parametrize("missing", ["category", "ignore"])
def test_strict_estimators_accept_any_new_row(missing):
    X, y = dependent_table(0, 400, 6, n_levels=5, missing=0.05)
    model = merger(categorical_features="all", missing=missing)
    known, new = (
        model.fit_transform(X, y),
        np.random.default_rng(0).integers(-1, 7, (500, 6)),
    )
    assert known.shape[1] < 6
    assert (
        OneHotEncoder().fit(known).transform(model.transform(new)).sum(axis=1)
        == known.shape[1]
    ).all()
    assert (model.transform(sparse.csr_array(X)).toarray() == known).all()


def test_independent_features_stay_apart():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    assert (
        merger()
        .fit_transform(rng.random((1000, 8)) < 0.3 + 0.3 * y[:, None], y)
        .shape[1]
        == 8
    )


def test_merging_lowers_the_error_on_chess(data_dir):
    X = read_table(data_dir / "uci/kr.vs.kp.arff").sample(frac=1, random_state=0)
    y, naive = X.pop("class"), NaiveBayes(categorical_features="all")
    plain, merged = (
        cross_val_score(m, X, y).mean() for m in (naive, make_pipeline(merger(), naive))
    )
    assert merged > plain + 0.03


def noise(kind, rng):
    """Return a table, labels that it says nothing of, and any groups."""
    n_rows, n_columns = {"small": (60, 30), "long": (2000, 20)}.get(kind, (300, 100))
    X, y = rng.normal(size=(n_rows, n_columns)), rng.integers(2, size=n_rows)
    if kind != "independent":
        X += 2 * rng.normal(size=(n_rows, 1))
    of = np.arange(n_rows) // 4
    if kind == "duplicates":
        return X[of], y[of], None
    if kind == "groups":  # only some columns are the subject's own
        return np.hstack([X[of, :15], rng.normal(size=(n_rows, 30))]), y[of], of
    return X > 0 if kind == "bits" else X, y, None


@pytest.mark.parametrize(
    "kind",
    ["independent", "correlated", "bits", "small", "long", "duplicates", "groups"],
)
def test_nothing_is_merged_for_labels_of_noise(kind):
    for seed in range(2):
        X, y, groups = noise(kind, np.random.default_rng(seed))
        assert merger().fit_transform(X, y, groups=groups).shape == X.shape


@pytest.mark.parametrize("kind", ["rows", "duplicates", "groups"])
def test_a_real_pair_is_merged_among_noise(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(300, 100))
    y = X[:, 3] ^ X[:, 7] ^ (rng.random(300) < 0.2)
    of = np.arange(300).repeat(1 if kind == "rows" else 3)
    model = merger().fit(X[of], y[of], groups=of if kind == "groups" else None)
    assert [name for name in model.get_feature_names_out() if "&" in name] == [
        "x3 & x7"
    ]


def test_the_bayes_factor_is_that_of_predicting_each_label_from_those_before():
    rng = np.random.default_rng(0)
    values, y = rng.integers(4, size=50), rng.integers(3, size=50)
    shares, factors = np.bincount(y) / 50, []
    for strength in 1, 4, 16, 64, 256:
        seen, factor = np.tile(strength * shares, (4, 1)), 1.0
        for value, label in zip(values, y, strict=True):
            factor *= seen[value, label] / seen[value].sum() / shares[label]
            seen[value, label] += 1
        factors.append(factor)
    assert _log_bayes_factor(values, y, np.ones(50)) == pytest.approx(
        np.log(np.mean(factors))
    )
