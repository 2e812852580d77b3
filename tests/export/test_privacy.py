"""A stored model holds no more of the training rows than it predicts with."""

import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sknbdiag.dask
from sknbdiag import TAN, DependencyDiagnostics, NaiveBayes, WeightedGNB, export
from tests.family import CLASSIFIERS, COUNTING, ESTIMATORS, output, saved_text, streamed

pytestmark = pytest.mark.usefixtures("one_repeat")


def people(n_rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "email": [f"p{i}@example.com" for i in range(n_rows)],
            "income": rng.lognormal(size=n_rows),
            "town": rng.choice(["a", "b", "c"], n_rows),
        }
    )
    return X, (X.income * rng.lognormal(size=n_rows) > 1 + (X.town == "a")).to_numpy()


def stored(model, folder, with_pickle=True):
    """Return everything that can be written of a model, as one text."""
    texts = [pickle.dumps(model).decode("latin-1")] * with_pickle
    if type(model) in CLASSIFIERS:
        export.save(model, folder / "model.json")
        texts.append(saved_text(folder / "model.json"))
    if hasattr(model, "term_table"):
        texts.append(export.to_sql(model, "t", dialect="duckdb"))
    if hasattr(model, "to_html"):
        texts.append(model.to_html())
    return " ".join(texts)


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize("min_frequency", [None, 5])
def test_an_identifier_is_left_out_with_one_warning(cls, min_frequency, tmp_path):
    X, y = people()
    with pytest.warns(UserWarning, match="'email'.*identifier.*left out") as caught:
        model = cls(min_frequency=min_frequency).fit(X, y)
    assert len(caught) == 1
    assert "example.com" not in stored(model, tmp_path)
    if cls in CLASSIFIERS:
        rest = X.drop(columns="email")
        without = cls(min_frequency=min_frequency).fit(rest, y).predict_proba(rest)
        assert_allclose(model.predict_proba(X), without, atol=1e-6)
        model.set_params(handle_unknown="error")
        for anything in "new", 7, None:
            assert_allclose(
                output(model, X[:2].assign(email=anything)), without[:2], atol=1e-6
            )


FORMS = {
    "mostly missing": lambda X, y: (X.assign(email=X.email.where(X.index % 3 == 0)), y),
    "ordered": lambda X, y: (X.assign(email=pd.Categorical(X.email, ordered=True)), y),
    "oversampled": lambda X, y: (X.loc[X.index.repeat(1 + 5 * y)], y.repeat(1 + 5 * y)),
    "a fifth blank": lambda X, y: (X.assign(email=X.email.mask(X.index % 5 == 0)), y),
    "loaded twice": lambda X, y: (pd.concat([X, X]), np.tile(y, 2)),
    "array": lambda X, y: (X.to_numpy(), y),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_identifier_is_found_in_any_form(form, tmp_path):
    with pytest.warns(UserWarning, match="identifier"):
        model = NaiveBayes().fit(*form(*people()))
    assert "example.com" not in stored(model, tmp_path)


def test_naming_an_identifier_keeps_it_and_all_does_not():
    X, y = people()
    X = X[["email"]]
    assert (
        NaiveBayes(categorical_features=["email"], class_prior="uniform")
        .fit(X, y)
        .score(X, y)
        == 1
    )
    with pytest.warns(UserWarning, match="identifier"):
        assert NaiveBayes(categorical_features="all").fit(X, y).score(X, y) < 0.7


def test_an_identifier_is_left_out_on_dask(tmp_path):
    X, y = people()
    frame = dd.from_pandas(X.assign(y=y), npartitions=20)
    with pytest.warns(UserWarning, match="identifier"):
        model = sknbdiag.dask.fit(TAN(), frame[list(X)], frame.y)
    assert "example.com" not in stored(model, tmp_path)


@pytest.mark.parametrize(
    ("cls", "n_rows", "size"),
    [(TAN, 60, 1), (TAN, 5000, 900), *((cls, 300, 50) for cls in COUNTING)],
)
@pytest.mark.parametrize("min_frequency", [None, 90])
def test_an_identifier_is_left_out_of_a_stream(
    cls, n_rows, size, min_frequency, tmp_path
):
    X, y = people(n_rows)
    X, model = X[["email", "town"]], cls(min_frequency=min_frequency)
    with pytest.warns(UserWarning, match="identifier") as caught:
        streamed(model, X, y, size)
    assert len(caught) == 1
    # A stream's pickle is a checkpoint: the values may yet recur in a later batch.
    assert "example.com" not in stored(model, tmp_path, with_pickle=False)
    without = cls(min_frequency=min_frequency).fit(X[["town"]], y)
    assert_allclose(model.predict_proba(X), without.predict_proba(X[["town"]]))


@pytest.mark.parametrize("cls", COUNTING)
def test_a_category_that_at_first_looks_like_an_identifier_comes_back(cls):
    shop = np.arange(600) % 100
    X = pd.DataFrame({"shop": [f"s{s}" for s in shop], "odd": np.arange(600) % 7 > 3})
    y, model = shop < 30, cls()
    with warnings.catch_warnings(action="ignore"):
        streamed(model, X, y, 50)
    assert_allclose(model.predict_proba(X), cls().fit(X, y).predict_proba(X))


def with_rare_towns():
    X, y = people()
    towns = X.town.where(X.index % 3 > 0, X.email)
    y = y & (X.town != "b").to_numpy()
    return X.assign(town=pd.Categorical(towns, ordered=True))[["income", "town"]], y


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize(("min_frequency", "loadings"), [(5, 1), (None, 1), (None, 2)])
def test_pooled_values_are_not_stored_and_new_ones_join_them(
    cls, min_frequency, loadings, tmp_path
):
    X, y = with_rare_towns()
    X, y = pd.concat([X] * loadings), np.tile(y, loadings)
    model = cls(min_frequency=min_frequency).fit(X, y)
    assert model.columns_["read_as"][1] == "category"
    assert "example.com" not in stored(model, tmp_path)
    new = X.assign(town=X.town.astype(str).str.replace("example", "elsewhere"))
    assert_allclose(output(model, new), output(model, X))


@pytest.mark.parametrize("layout", [np.asarray, pd.DataFrame])
def test_new_numeric_codes_join_the_pool(layout):
    X = np.array([1, 1, 1, 500, 500, 500, 7, 900])[:, None]
    model = NaiveBayes(categorical_features="all", min_frequency=2, alpha=1.0)
    model.fit(X, [0, 0, 0, 0, 1, 1, 1, 1])
    new = layout(np.array([7, 2, 0.5, 700, 1e9, np.inf])[:, None])
    assert_allclose(model.predict_proba(new)[:, 1], 3 / 4)  # (2 + 1) to (0 + 1)


def test_a_streams_pooled_values_are_only_in_its_pickle(tmp_path):
    X, y = with_rare_towns()
    model = NaiveBayes(min_frequency=5).partial_fit(X, y, [False, True])
    assert "example.com" not in stored(model, tmp_path, with_pickle=False)
    resumed = export.load(tmp_path / "model.json").partial_fit(X, y)
    assert_allclose(resumed.predict_proba(X), model.partial_fit(X, y).predict_proba(X))


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB, DependencyDiagnostics])
@pytest.mark.parametrize("n_rows", [40, 200, 600])
@pytest.mark.parametrize("n_bins", ["auto", 50])
def test_no_measurement_is_stored(cls, n_rows, n_bins, tmp_path):
    X, y = people(n_rows)
    text = stored(cls(n_bins=n_bins).fit(X[["income", "town"]], y), tmp_path)
    for value in X.income.tolist():
        assert repr(value) not in text
        assert np.float64(value).tobytes().decode("latin-1") not in text


def test_a_fine_bin_does_not_give_its_rows_labels_away():
    X, y = people(200)
    model = WeightedGNB().fit(X[["income"]], y)
    stored = model.__getstate__()["fitted"]["model"]["reference"]
    assert np.median(stored["levels"]) < 3
    sizes = stored["by_class"].sum(axis=1)
    assert_allclose(sizes[sizes > 0], model.term_table("income")["count"])
    assert np.median(sizes[sizes > 0]) > 5
