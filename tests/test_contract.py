"""The input rules of docs/input.md, on every estimator."""

import copy
import datetime as dt
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.metrics import average_precision_score

from sknbdiag import DependencyDiagnostics, Discretizer, WeightedGNB
from tests.family import (
    CLASSIFIERS,
    COUNTING,
    ESTIMATORS,
    dependent_table,
    output,
    quick,
)

pytestmark = pytest.mark.usefixtures("one_repeat")


SUPERVISED = [cls for cls in ESTIMATORS if cls is not Discretizer]
every = pytest.mark.parametrize("cls", ESTIMATORS)
supervised = pytest.mark.parametrize("cls", SUPERVISED)

CODES, Y = dependent_table(0, 150, 4, 2)
SIZES = (np.random.default_rng(0).normal(size=150) + Y).round(2)
COLUMNS = {
    "colour": [
        None if r % 11 == 0 else "rgb"[int(v)] for r, v in enumerate(CODES[:, 0])
    ],
    "flag": [None if r % 13 == 0 else bool(v % 2) for r, v in enumerate(CODES[:, 1])],
    "count": [None if r % 7 == 0 else int(v) for r, v in enumerate(CODES[:, 2])],
    "size": [None if r % 17 == 0 else float(v) for r, v in enumerate(SIZES)],
}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
NUMBERS = np.column_stack([CODES, SIZES])


def result(cls, X, y=Y, weights=None, **parameters):
    return output(quick(cls, **parameters).fit(X, y, weights), X)


def same(actual, expected):
    assert_allclose(actual, expected, rtol=1e-6, atol=1e-7)


CONTAINERS = {
    "objects": lambda: np.array(ROWS, dtype=object),
    "dict": lambda: dict(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas-objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas-nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas-arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas-categorical": lambda: pd.DataFrame(COLUMNS).astype(
        {"colour": pd.CategoricalDtype(["r", "unused", "g", "b"])}
    ),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars-categorical": lambda: pl.DataFrame(COLUMNS).cast(
        {"colour": pl.Categorical}
    ),
    "pyarrow": lambda: pa.table(COLUMNS),
    "pyarrow-dictionary": lambda: pa.table(
        COLUMNS | {"colour": pa.array(COLUMNS["colour"]).dictionary_encode()}
    ),
}


@every
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_model(cls, container):
    X = CONTAINERS[container]()
    same(result(cls, X), result(cls, ROWS))
    assert repr(X) == repr(CONTAINERS[container]())


@pytest.fixture(scope="module")
def verdict_on_rows():
    return DependencyDiagnostics(cv=2).fit(ROWS, Y).verdict_


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_verdict(container, verdict_on_rows):
    verdict = DependencyDiagnostics(cv=2).fit(CONTAINERS[container](), Y).verdict_
    assert verdict.log_losses == pytest.approx(verdict_on_rows.log_losses)


@every
def test_a_model_fitted_on_one_library_predicts_on_another(cls):
    model = cls().fit(pd.DataFrame(COLUMNS), pd.Series(Y))
    same(output(model, pl.DataFrame(COLUMNS)), result(cls, ROWS))
    same(output(model, pa.table(COLUMNS).slice(0, 1)), result(cls, ROWS)[:1])


@every
def test_string_arrays_and_number_types(cls):
    expected = result(cls, CODES, categorical_features="all")
    same(result(cls, CODES.astype(int).astype(str)), expected)
    for dtype in np.uint8, np.int32, np.float32:
        X = np.asfortranarray(CODES.astype(dtype))
        same(result(cls, X, categorical_features="all"), expected)
    decimals = [[Decimal(str(value)) for value in row] for row in NUMBERS.tolist()]
    same(result(cls, decimals), result(cls, NUMBERS))


@every
@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
)
@pytest.mark.parametrize("parameters", [{"binning": "mdl"}, {"missing": "ignore"}])
def test_sparse_equals_dense_and_is_not_modified(cls, kind, parameters):
    X = np.column_stack([NUMBERS, CODES[:, 0] + 1, np.zeros(150)])
    X[::9, 1] = np.nan
    matrix, weights = kind(X), np.arange(150) % 3 * 0.7
    before = copy.deepcopy(matrix)
    expected = result(cls, X, Y, weights, **parameters)
    same(result(cls, matrix, Y, weights, **parameters), expected)
    assert_array_equal(matrix.data, before.data)


@every
def test_sparse_duplicates_add_up_without_changing_the_input(cls):
    halves = sparse.csr_array(CODES / 2)
    parts = halves.data.repeat(2), halves.indices.repeat(2), halves.indptr * 2
    doubled = sparse.csr_array(parts, shape=CODES.shape)
    same(result(cls, doubled), result(cls, CODES))
    assert doubled.nnz == 2 * halves.nnz


@pytest.mark.filterwarnings("ignore:.*stay naive")
@every
def test_sparse_is_never_densified_whole(cls):
    n_rows, n_columns = 8000, 8000
    cells = np.random.default_rng(0).integers(8000, size=(2, 64_000))
    X = sparse.csr_array((np.ones(64_000), tuple(cells)), (n_rows, n_columns))
    y, model = np.arange(n_rows) % 2, cls()
    small = {"max_memory": 2**22, "subsample": 500}
    model.set_params(**{k: v for k, v in small.items() if k in model.get_params()})
    if cls in COUNTING and cls._pair_cost and cls._pair_cost.needs_all:
        with pytest.raises(ValueError, match="8000 columns"):
            model.fit(X, y)
        return
    clone(model).fit(X[:50, :50], y[:50])  # compiles
    tracemalloc.start()
    try:
        model.fit(X, y)
        (model.predict if is_classifier(model) else model.transform)(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n_rows * n_columns * 2


@every
@pytest.mark.parametrize("missing", ["category", "ignore"])
def test_every_missing_marker_is_missing(cls, missing):
    markers = [
        np.nan,
        None,
        pd.NA,
        pd.NaT,
        np.datetime64("NaT", "us"),
        np.float32("nan"),
    ]
    rows = [
        [markers[r % 6] if value is None else value for value in row]
        for r, row in enumerate(ROWS)
    ]
    expected = result(cls, ROWS, missing=missing)
    same(result(cls, rows, missing=missing), expected)
    same(result(cls, pd.DataFrame(rows, dtype=object), missing=missing), expected)


@supervised
@pytest.mark.parametrize("missing", ["category", "ignore"])
def test_a_feature_with_one_level_is_left_out(cls, missing):
    padded = [["same", *row, 3.5, None] for row in ROWS]
    same(result(cls, padded, missing=missing), result(cls, ROWS, missing=missing))


@supervised
def test_with_only_unknown_values_every_row_gets_the_same_answer(cls):
    answers = result(cls, [[None, None]] * 150, missing="ignore")
    assert np.isfinite(answers).all()
    assert np.ptp(answers, axis=0).max() == 0


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_unseen_values_add_nothing(cls):
    model = quick(cls, categorical_features="all").fit(CODES, Y)
    rows = CODES[:20].copy()
    rows[:, 1] = 99
    assert not any("x1" in names for names in model.explain(rows)["features"])
    expected = model.predict_proba(rows)
    rows[:, 1] = np.nan  # training saw no missing value either
    same(model.predict_proba(rows), expected)
    assert abs(model.predict_proba(CODES[:20]) - expected).max() > 1e-3


@pytest.mark.parametrize("cls", COUNTING)
def test_a_row_of_unseen_values_gets_the_prior(cls):
    model = quick(cls, categorical_features="all", class_prior=[0.3, 0.7]).fit(CODES, Y)
    assert_allclose(model.predict_proba([[9, 9, 9, 9]]), [[0.3, 0.7]], atol=2e-3)


@supervised
@pytest.mark.parametrize(
    "names",
    [[-5, -1, -300], [2**62 + 1, 2**62, 10**12], [0.25, 1e300, -0.5], ["z", "a", "m"]],
    ids=["negative", "huge", "fractional", "renamed"],
)
def test_category_codes_are_only_labels(cls, names):
    X = np.array(names)[CODES.astype(int)]
    expected = result(cls, CODES, categorical_features="all")
    same(result(cls, X, categorical_features="all"), expected)
    same(result(cls, pd.DataFrame(X), categorical_features="all"), expected)


@every
@pytest.mark.parametrize(
    "binning", ["quantile", "uniform", "mdl", {4: [-50, 0, 1, 50]}]
)
def test_out_of_range_numbers_take_the_end_bins(cls, binning):
    if cls in (Discretizer, WeightedGNB) and isinstance(binning, dict):
        binning = {4: [0, 1]}
    model = quick(cls, binning=binning).fit(NUMBERS, Y)
    ends = np.array([NUMBERS.min(axis=0), NUMBERS.max(axis=0)])
    for far in 1e9, np.inf:
        same(output(model, [[-far] * 5, [far] * 5]), output(model, ends))


@every
@pytest.mark.parametrize("binning", ["quantile", "uniform", "mdl"])
def test_infinite_training_values_are_ordinary_extremes(cls, binning):
    X = NUMBERS.copy()
    X[:3, 4], X[3:5, 4], X[5, 0] = np.inf, -np.inf, np.inf
    assert np.isfinite(result(cls, X, binning=binning)).all()


@every
@pytest.mark.parametrize("scale", [1e-12, 1e12])
@pytest.mark.parametrize("binning", ["quantile", "uniform", "mdl"])
def test_rescaling_keeps_the_bins(cls, scale, binning):
    X = np.column_stack([NUMBERS, np.arange(150) % 21, np.arange(150) == 3])
    # Some of the new values fall exactly on cuts, which "auto" would have rounded.
    for n_bins, new in ("auto", X), (10, X + 0.5):
        scaled, plain = (
            quick(cls, n_bins=n_bins, binning=binning).fit(rows, Y)
            for rows in (X * scale, X)
        )
        same(output(scaled, new * scale), output(plain, new))


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_a_dominant_value_leaves_the_other_bins_to_the_rest(cls):
    x = np.concatenate([np.zeros(1820), np.arange(1, 181)])
    y = (x > 0) & ((x - 1) // 60 == 1)
    ranking = cls().fit(x[:, None], y).decision_function(x[:, None])
    assert average_precision_score(y, ranking) > 0.9


@every
@pytest.mark.parametrize("kind", ["date", "duration"])
def test_times_are_binned_as_ordered_values(cls, kind):
    days = np.where(np.arange(150) % 10, (SIZES * 100).round(), np.nan)
    spans = pd.to_timedelta(days, unit="D")
    times = pd.Series(spans + pd.Timestamp("2020-01-01") if kind == "date" else spans)
    expected = result(cls, days[:, None])
    for X in (
        times.to_frame(),
        times.to_numpy()[:, None],
        pl.from_pandas(times.to_frame("t")),
        pa.table({"t": times}),
        [[value] for value in times],
    ):
        # A date has one more level, so WeightedGNB sums its float32 in another order.
        slack = 3e-4 if cls.__name__ == "WeightedGNB" and kind == "date" else 1e-7
        assert_allclose(result(cls, X), expected, rtol=1e-6, atol=slack)


@every
def test_plain_dates_are_their_midnights(cls):
    dates = [dt.date(2020, 1, 1) + dt.timedelta(int(100 * size)) for size in SIZES]
    model = cls().fit(pd.DataFrame({"t": dates}), Y)
    midnights = pd.DataFrame({"t": pd.to_datetime(dates)})
    same(output(model, midnights), result(cls, midnights))


@every
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([str(r % 20) for r in range(150)], r"'odd' holds numbers as text.*to_numeric"),
        ([f"id-{r}" for r in range(150)], r"'odd' looks like an identifier.*left out"),
    ],
    ids=["numbers", "identifier"],
)
def test_suspect_columns_work_with_one_warning(cls, values, message):
    with pytest.warns(UserWarning, match=message) as caught:
        answers = result(cls, pd.DataFrame(COLUMNS | {"odd": values}))
    assert len(caught) == 1
    assert np.isfinite(answers).all()


@every
def test_changed_columns_are_named(cls):
    frame = pd.DataFrame(COLUMNS)
    model = cls().fit(frame, Y)
    for X, message in [
        (frame.assign(size=[1.5] * 149 + ["big"]), "'size' was numeric.*'big'"),
        (frame.assign(size=pd.Timestamp("2020")), "'size' was numeric.*dates"),
        (frame.rename(columns={"flag": "flags"}), "(?s)unseen.*flags.*missing.*flag"),
        (frame.drop(columns="count"), "now missing:\n- count"),
        (frame.iloc[:, ::-1], "Found 'size' in the place of 'colour'"),
    ]:
        with pytest.raises(ValueError, match=message):
            output(model, X)


@every
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"binning": "mdl", "min_frequency": 45},
        {"binning": "uniform", "missing": "ignore"},
    ],
)
def test_whole_weights_equal_repeating_and_dropping_rows(cls, parameters):
    X, rng = pd.DataFrame(COLUMNS), np.random.default_rng(1)
    weights = rng.integers(4, size=150)
    X.loc[np.flatnonzero(weights == 0)[0], ["colour", "size"]] = "dropped", 1e6
    repeated = rng.permutation(np.arange(150).repeat(weights))
    expected = output(quick(cls, **parameters).fit(X.iloc[repeated], Y[repeated]), X)
    same(result(cls, X, Y, weights, **parameters), expected)


@every
def test_light_weights_count_as_rows_and_bad_ones_fail(cls):
    light = np.full(150, 1 / 128)
    same(result(cls, NUMBERS, Y, light), result(cls, NUMBERS, Y))
    if hasattr(cls, "partial_fit"):
        with pytest.warns(UserWarning, match="sample_weight averages 0.0078"):
            assert np.isfinite(result(cls, NUMBERS, Y, light, alpha=1)).all()
    for weights, message in [
        ([-1] + [1] * 149, "not negative. Got -1.0 at row 0"),
        ([1] * 149 + [np.nan], "Got nan at row 149"),
        ([0] * 150, "all zero"),
        ([1] * 3, r"expected \(150,\)"),
        (["heavy"] * 150, "must hold numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            cls().fit(NUMBERS, Y, weights)


@supervised
@pytest.mark.parametrize("y", [np.zeros(150), np.r_[Y[1:], 2]], ids=["one", "lone row"])
def test_degenerate_classes_give_finite_results(cls, y):
    answers = result(cls, ROWS, y)
    assert np.isfinite(answers).all()
    if cls is not DependencyDiagnostics:
        assert_allclose(answers.sum(axis=1), 1)


@pytest.mark.parametrize("cls", COUNTING)
def test_a_declared_class_may_be_unseen(cls):
    proba = cls().partial_fit(ROWS, Y, classes=[0, 1, 7]).predict_proba(ROWS)
    assert proba.shape == (150, 3)
    assert (proba > 0).all()
    assert_allclose(proba.sum(axis=1), 1)


@pytest.mark.filterwarnings("ignore:.*stay naive")
@supervised
def test_thousands_of_features_do_not_underflow(cls):
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    X = rng.random((24, 1300 if cls in COUNTING else 2000)) < 0.3 + 0.4 * y[:, None]
    model = cls(max_memory=2**23) if cls is DependencyDiagnostics else cls()
    answers = output(model.fit(X, y), X)
    if cls is DependencyDiagnostics:
        answers = np.exp(answers[:, :2])
    assert_allclose(answers.sum(axis=1), 1)
    assert_array_equal(answers.argmax(axis=1), y)


@supervised
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.r_[np.nan, Y[1:]], "1 missing labels.*row 0"),
        (["a"] * 149 + [None], "1 missing labels.*row 149"),
        (pd.Series([pd.NA, *Y[1:]], dtype="Int64"), "missing labels"),
        (SIZES, "continuous.*Expected class labels"),
        (["a", 1] * 75, "int and str"),
        (np.c_[Y, Y], r"1d array.*\(150, 2\)"),
        (Y[:10], "150 rows and y has 10"),
    ],
)
def test_bad_labels(cls, y, message):
    with pytest.raises(ValueError, match=message):
        cls().fit(NUMBERS, y)


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-3, 10**12]])
def test_labels_come_back_as_they_went_in(cls, wrap, labels):
    model = cls().fit(CODES, wrap([labels[c] for c in Y]))
    expected = [labels[c] for c in cls().fit(CODES, Y).predict(CODES)]
    assert repr(model.predict(CODES).tolist()) == repr(expected)


@every
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame(COLUMNS)[:0], "0 sample"),
        (pd.DataFrame(index=range(150)), "0 feature"),
        (pd.DataFrame(NUMBERS, columns=list("aabcd")), "repeated column names"),
        (pl.LazyFrame(COLUMNS), "Collect it first"),
        ([[1, 2], [3]], r"equally long. Got lengths 1 and 2"),
        ({"a": [1, 2], "b": [3]}, "equally long"),
        (pd.Series(SIZES), "Expected a 2D table"),
        (pd.DataFrame({"z": SIZES * 1j}), "column 'z' is complex"),
    ],
)
def test_bad_tables(cls, X, message):
    with pytest.raises(ValueError, match=message):
        cls().fit(X, Y)


@every
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_nested_cells_are_refused_by_column(cls, frame):
    with pytest.raises(TypeError, match="Column 'tags' cannot be read"):
        cls().fit(frame({"tags": [[1, 2], [3]]}), [0, 1])


@every
def test_every_parameter_is_checked(cls):
    for name in cls().get_params():
        # Any string may be an encoder's name.
        for value in [-0.5] if name == "text_encoder" else ["nonsense", -0.5]:
            with pytest.raises(
                ValueError, match=f"('{name}' parameter.*must be|{name} is).*{value}"
            ):
                cls(**{name: value}).fit(ROWS, Y)


@every
@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"categorical_features": ["cuont"]}, "'cuont'.*nearest is 'count'"),
        ({"categorical_features": [4]}, "holds 4.*below 4"),
        ({"categorical_features": [True]}, "mask of 1 values"),
        ({"binning": {"size": [2, 1]}}, "'size'.*rising"),
        ({"binning": {"size": [1, np.nan]}}, "'size'.*rising"),
        ({"binning": {"colour": [1]}}, "'colour', which holds text"),
        ({"binning": [[0, 1]]}, "1 entries, but X has 4"),
        ({"binning": {2: [1]}, "categorical_features": [2]}, "'count' has edges"),
    ],
)
def test_parameters_that_do_not_fit_the_table(cls, parameters, message):
    with pytest.raises(ValueError, match=message):
        cls(**parameters).fit(pd.DataFrame(COLUMNS), Y)


@supervised
@pytest.mark.parametrize("prior", [[1], [0.5, 0.6], [0, 1], ["a", "b"]])
def test_a_failed_fit_leaves_the_last_one(cls, prior):
    model = cls().fit(ROWS, Y)
    expected = output(model, ROWS)
    with pytest.raises(ValueError, match="class_prior must be 2 positive numbers"):
        model.set_params(class_prior=prior).fit(NUMBERS, Y)
    assert_array_equal(output(model, ROWS), expected)


@supervised
def test_results_do_not_depend_on_n_jobs(cls):
    X, y = dependent_table(3, 9000, 32, missing=0.02)
    small = (
        {"subsample": 5000, "candidates": []} if cls is DependencyDiagnostics else {}
    )
    for weights in None, np.random.default_rng(0).uniform(0.5, 2, 9000):
        one, two = (result(cls, X, y, weights, n_jobs=n, **small) for n in (1, 2))
        assert_array_equal(one, two)
