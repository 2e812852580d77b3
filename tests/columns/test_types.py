"""The same value is the same level, in whatever type or container it comes."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils import get_tags

import sknbdiag.dask
from sknbdiag import DependencyDiagnostics, Discretizer, NaiveBayes
from tests.family import COUNTING, ESTIMATORS, output

pytestmark = pytest.mark.usefixtures("one_repeat")


Y = np.arange(60) % 2


def fitted(cls, values, **parameters):
    return cls(categorical_features="all", **parameters).fit({"c": values * 30}, Y)


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize(
    ("first", "later"),
    [
        (["02139", "10001"], [2139, 10001]),
        (["02139", "10001"], np.array([2139.0, 10001.0])),
        ([2139, 10001], ["02139", "10001.0"]),
        ([True, False], ["TRUE", "false"]),
        (["True", "False"], [True, False]),
        (["a", "b"], [b"a", b"b"]),
        ([0.1, 0.3], np.float32([0.1, 0.3])),
        (list(np.float32([0.1, 0.3])), [0.1, 0.3]),
        (list(np.longdouble([1, 2.5])), np.longdouble([1, 2.5])),
    ],
    ids=str,
)
def test_a_category_is_found_in_another_type(cls, first, later):
    model = fitted(cls, first)
    expected = output(model, {"c": first})
    assert not np.array_equal(*expected)
    assert_array_equal(output(model, {"c": later}), expected)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_matrix_finds_categories_that_were_text(kind):
    model = NaiveBayes().fit([["0"], ["17"]] * 30, Y)
    assert model.predict(kind([[0], [17]])).tolist() == [0, 1]


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize(
    ("first", "later"), [(["01", "1"], [1]), (["NY", "LA"], [0, 1]), ([0, 1], ["NY"])]
)
def test_a_type_that_cannot_be_matched_names_the_column(cls, first, later):
    with pytest.raises(ValueError, match="Column 'c'"):
        output(fitted(cls, first), {"c": later})


def test_numbers_and_their_texts_are_one_level():
    X = {"c": [1, 2, "1", "2"] * 15}
    assert Discretizer().fit(X).levels_[0].tolist() == ["1", "2"]
    streamed = NaiveBayes().partial_fit({"c": ["1", "2"] * 15}, Y[:30], [0, 1])
    streamed.partial_fit({"c": [1, 2] * 15}, Y[:30])
    whole = NaiveBayes().fit(X, Y)
    assert_allclose(streamed.predict_proba(X), whole.predict_proba(X))
    frame = dd.from_pandas(pd.DataFrame(X).assign(y=Y), npartitions=2)
    spread = sknbdiag.dask.fit(NaiveBayes(), frame, "y")
    assert_allclose(spread.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize("values", [[10, 20], [0.5, 1.5], ["b", "a"], [True, False]])
def test_a_pyarrow_dictionary_keeps_its_values(values):
    X = pd.DataFrame({"c": pd.Categorical([*values, None] * 20, values, ordered=True)})
    table = pa.Table.from_pandas(X)
    assert_array_equal(
        Discretizer().fit(X).transform(table), Discretizer().fit_transform(X)
    )
    shown = NaiveBayes().fit(table, Y).term_table("c")["c"].tolist()
    assert shown == [*map(str, values), "(missing)"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_a_value_on_an_edge_is_in_the_lower_bin_in_any_precision(dtype, kind):
    X = np.array([[0.1], [0.2], [0.3], [0.31]], dtype)
    assert Discretizer(binning={0: [0.1, 0.3]}).fit_transform(kind(X))[
        :, 0
    ].tolist() == [0, 1, 1, 2]


def test_neighbouring_float32_values_stay_apart():
    X = (np.float32(0.1).view(np.int32) + np.arange(40, dtype=np.int32)).view(
        np.float32
    )
    assert Discretizer(n_bins=40).fit_transform(X[:, None])[:, 0].tolist() == list(
        range(40)
    )


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_dicts_are_read_as_they_are_meant(cls):
    X = pd.DataFrame(
        {"s": ["NY", "LA", None] * 20, "n": Y * 1.5}, index=np.arange(60)[::-1]
    )
    model = cls().fit(X, Y)
    expected, records = output(model, X), X.to_dict("records")
    assert_array_equal(output(model, {"n": 0.0, "s": "NY"}), expected[:1])
    with_arrow = {
        "s": pa.array(X["s"].tolist(), from_pandas=True),
        "n": pl.Series(X["n"].tolist()),
    }
    shortened = [
        {k: v for k, v in reversed(row.items()) if v == v and v is not None}
        for row in records
    ]
    for form in records, shortened, X.to_dict(), with_arrow:
        assert_array_equal(output(model, form), expected)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_numbered_columns_in_another_order_are_refused(cls):
    X = pd.DataFrame(np.column_stack([Y, np.arange(60) % 3]))
    with pytest.raises(ValueError, match="labelled 1 at position 0"):
        output(cls().fit(X, Y), X[[1, 0]])


@pytest.mark.parametrize("cls", [cls for cls in ESTIMATORS if cls is not Discretizer])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ma.masked_array(Y, np.arange(60) == 7)}, "missing labels.*row 7"),
        ({"sample_weight": np.ma.masked_array(Y + 1, np.arange(60) == 7)}, "row 7"),
        ({"sample_weight": np.full(60, 1e306)}, "scale them"),
        ({"X": {"c": np.ones((60, 2))}}, "'c' must have one value"),
        ({"X": {"c": Y, "d": 1}}, "one value for 'd'"),
        ({"X": {"c": set(range(60))}}, "'c' is a set"),
        (
            {"X": pl.DataFrame({"c": pl.Series([object()] * 60, dtype=pl.Object)})},
            "'c' has the type",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(cls, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cls().fit(**{"X": Y[:, None], "y": Y} | change)


@pytest.mark.parametrize(
    "binning", ["quantile", "uniform", {0: [250000.015, 250000.035]}]
)
@pytest.mark.parametrize("n_values", [4, 200])
def test_names_are_distinct_and_true_of_their_values(binning, n_values):
    values = (250_000 + np.arange(1, n_values + 1) ** 2 / 100).round(2)
    model = Discretizer(binning=binning).fit(values[:, None])
    assert len(set(model.levels_[0])) == len(model.levels_[0])
    names = model.levels_[0][model.transform(values[:, None])[:, 0]]
    for value, name in zip(values, names, strict=True):
        ends = [float(end) for end in name.strip("(])").split(",")]
        assert ends[0] < value <= ends[1] if ends[1:] else value == ends[0]


def test_the_text_missing_is_told_from_a_missing_value():
    levels = Discretizer().fit([["(missing)"], [None]]).levels_[0]
    assert levels.tolist() == ["'(missing)'", "(missing)"]


def test_cut_intervals_are_shown_in_order_and_keep_their_codes():
    X = pd.DataFrame({"c": pd.cut([1, 7, 50] * 20, [0, 5, 10, 100])})
    assert NaiveBayes().fit(X, Y).term_table("c")["c"].tolist() == [
        "(0, 5]",
        "(5, 10]",
        "(10, 100]",
    ]
    assert Discretizer().fit_transform(X)[:3, 0].tolist() == [0, 2, 1]


@pytest.mark.parametrize("cls", COUNTING)
def test_a_first_batch_too_small_for_bins_gets_a_warning(cls):
    X = np.random.default_rng(0).normal(size=(4, 1))
    with pytest.warns(UserWarning, match="only 4 rows.*'x0'.*binning"):
        cls(n_bins=10).partial_fit(X, Y[:4], [0, 1])
    assert (
        cls(n_bins=10, binning={0: [0]})
        .partial_fit(X, Y[:4], [0, 1])
        .class_count_.sum()
        == 4
    )


@pytest.mark.parametrize("kind", ["identifier", "price"])
def test_the_diagnostics_refuse_labels_that_are_no_classes(kind):
    rng = np.random.default_rng(0)
    y = (
        np.arange(5000).astype(str)
        if kind == "identifier"
        else rng.lognormal(5, 0.5, 5000).round() * 100
    )
    with pytest.raises(ValueError, match=r"'amount' has .* different values"):
        DependencyDiagnostics().fit(
            rng.normal(size=(5000, 3)), pd.Series(y, name="amount")
        )


def test_a_frame_of_sparse_columns_is_a_sparse_matrix():
    X = pd.DataFrame({"a": Y * 2.0, "b": 0.0}).astype(pd.SparseDtype(float, 0))
    codes = Discretizer().fit_transform(X)
    assert_array_equal(codes.toarray(), np.column_stack([Y, 0 * Y]))


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_the_tags_say_what_is_accepted(cls):
    tags = get_tags(cls()).input_tags
    assert (tags.string, tags.categorical) == (True, True)
