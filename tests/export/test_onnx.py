"""Under onnxruntime, the graph gives ``predict_proba`` and ``predict``."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from onnx.reference import ReferenceEvaluator
from sklearn.model_selection import FixedThresholdClassifier

from sknbdiag import AODE, TAN, NaiveBayes, WeightedGNB
from sknbdiag._classifiers._base import model_of
from sknbdiag._columns._date_parts import PARTS
from sknbdiag.export import _onnx_readers, _onnx_scores, to_onnx
from sknbdiag.export._onnx_graph import Graph

from .tables import NASTY, new_rows, table

NAT = -(2**63)


def session_of(graph):
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} <= {"", "ai.onnx.ml"}
    return onnxruntime.InferenceSession(graph.SerializeToString())


def feeds(session, X):
    """Convert a frame as the manual tells a service to."""
    found = {}
    for spec in session.get_inputs():
        column = X[spec.name]
        if spec.type == "tensor(string)":
            values = np.array(["" if pd.isna(v) else str(v) for v in column], object)
        elif spec.type == "tensor(double)":
            values = column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind in "Mm":
            values = column.to_numpy(f"{column.dtype.kind}8[us]").view(np.int64)
        else:
            values = column.to_numpy(np.int64, na_value=NAT)
        found[spec.name] = values[:, None]
    return found


def assert_same(model, X, fed=None):
    session = session_of(to_onnx(model))
    inputs = feeds(session, X if fed is None else fed)
    label, proba = session.run(["label", "probabilities"], inputs)
    assert_allclose(proba, model.predict_proba(X), rtol=0, atol=1e-9)
    assert_array_equal(label, model.predict(X))


def _dates(rng, n):
    hours = rng.integers(-3 * 8760, 3 * 8760, n)  # on both sides of 1970
    return pd.Series(hours.astype("M8[h]").astype("M8[us]"))


#: By kind of column: how to draw its values. A wider draw has unseen ones.
COLUMNS = {
    "float": lambda rng, n, wide: pd.Series(rng.normal(0, 1 + wide, n)),
    "tenths": lambda rng, n, wide: pd.Series(rng.integers(-20, 20 + 9 * wide, n) / 10),
    "count": lambda rng, n, wide: pd.Series(rng.poisson(2 + wide, n), dtype="Int64"),
    "code": lambda rng, n, wide: pd.Series(rng.integers(-2, 4 + 2 * wide, n) / 10),
    "flag": lambda rng, n, wide: pd.Series(rng.random(n) < 0.4, dtype="boolean"),
    "word": lambda rng, n, wide: pd.Series(
        rng.choice(["a", "A", "é", " b", "7", "new"][: 5 + wide], n), dtype=object
    ),
    "zipf": lambda rng, n, wide: pd.Series(rng.zipf(1.5, n).astype(str), dtype=object),
    "date": lambda rng, n, wide: _dates(rng, n) + pd.Timedelta(days=500 * wide),
    "zoned": lambda rng, n, wide: _dates(rng, n).dt.tz_localize("+05:30"),
    "duration": lambda rng, n, wide: _dates(rng, n) - pd.Timestamp(0),
}


def drawn(rng, kinds, n_rows, blank, wide):
    X = pd.DataFrame({kind: COLUMNS[kind](rng, n_rows, wide) for kind in kinds})
    return X.mask(rng.random(X.shape) < blank)


def labels_of(X, n_classes, rng):
    """Make every column matter, two of them together, and a date by its parts."""
    steps = [
        c.dt.hour // 8 + c.dt.day_of_week // 4 + c.dt.month // 7
        if c.dtype.kind == "M"
        else c.astype(object).dropna().rank(pct=True).reindex(c.index) * 2.9 // 1
        for _, c in X.items()
    ]
    steps = np.nan_to_num(np.array(steps, float), nan=1)
    score = steps.sum(axis=0) + 2 * (steps[0] == steps[-1]) + rng.normal(0, 0.5, len(X))
    return np.argsort(np.argsort(score)) * n_classes // len(X)


def on_edges(model, X, rng):
    """Return rows whose numbers and times lie on the edges, or a step to one side."""
    X = X.copy()
    for name, reader in zip(X, model_of(model).encoder.readers, strict=True):
        if len(edges := getattr(reader.feature, "edges", [])):
            edges, side = rng.choice(edges, len(X)), rng.integers(-1, 2, len(X))
            if (kind := X[name].dtype.kind) in "Mm":
                times = pd.Series((edges.astype(int) + side).astype(f"{kind}8[us]"))
                X[name] = times.dt.tz_localize("UTC") if name == "zoned" else times
            else:
                X[name] = np.nextafter(edges, edges + side)
    return X


@settings(max_examples=60)
@given(
    cls=st.sampled_from([WeightedGNB, NaiveBayes, TAN]),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=4, unique=True),
    n_classes=st.sampled_from([2, 3, 2, 24]),
    blank=st.sampled_from([0.1, 0, 0.003]),
    missing=st.sampled_from(["category", "ignore"]),
    min_frequency=st.sampled_from([None, 70]),
    seed=st.integers(0, 99),
)
def test_any_model_on_any_rows(
    cls, kinds, n_classes, blank, missing, min_frequency, seed
):
    rng = np.random.default_rng(seed)
    X = drawn(rng, kinds, 500, blank, False)
    model = cls(
        missing=missing,
        min_frequency=min_frequency,
        categorical_features=[c for c in X if c in ("code", "zipf")],
        costs=rng.random((n_classes,) * 2) * (1 - np.eye(n_classes))
        if seed % 2
        else None,
    ).fit(X, labels_of(X, n_classes, rng))
    if cls is WeightedGNB and seed % 3:
        first, *others = model.terms_["features"]
        name = tuple(first.split(", "))
        values = rng.normal(size=len(model.term_table(name)["value"]))
        model = model.edit(
            {name: values} | {tuple(o.split(", ")): None for o in others[:1]}
        )
    new = drawn(rng, kinds, 200, 0.25, True)
    assert_same(model, new)
    assert_same(model, on_edges(model, new, rng))


@pytest.mark.parametrize("cls", [NaiveBayes, TAN, WeightedGNB])
def test_triples_surrogates_infinities_and_odd_names(cls):
    X, y = table()
    X, new = (own.replace({NASTY: {"": "empty"}}) for own in (X, new_rows()))
    X["near"], new["near"] = X["size"].fillna(0).round(), new["count"]
    model = cls(categorical_features=["select"]).fit(X, y)
    if cls is WeightedGNB:
        assert 3 in model.terms_["order"]
        assert model_of(model).unknown.surrogates
    assert_same(model, new)


def test_every_part_of_a_date_is_the_calendars():
    assert _onnx_readers.PARTS.keys() == PARTS.keys()
    days = np.arange("1595-01-01", "2405-01-01", dtype="M8[D]").astype("M8[us]")
    moments = pd.Series(np.r_[days, days - 1, days + np.arange(len(days)) * 10**6])
    graph = Graph([])
    given = graph.input("at", np.int64, "")
    for name, part in _onnx_readers.PARTS.items():
        graph.output(name, part(given), np.int64, [1], "")
    found = session_of(graph.model("parts", {})).run(
        None, {"at": moments.values.view(np.int64)[:, None]}
    )
    expected = moments.dt.hour, moments.dt.day_of_week, moments.dt.month - 1
    assert_array_equal(np.squeeze(found), expected)


def test_a_model_reads_the_parts_of_far_and_missing_dates():
    rng = np.random.default_rng(0)
    X = drawn(rng, ["date"], 3000, 0.05, False)
    model = WeightedGNB().fit(X, labels_of(X, 2, rng))
    assert {"date: hour", "date: weekday", "date: month"} <= {*model.terms_["features"]}
    far = ["9999-12-31T23:59:59.999999", "0001-01-01", "NaT", "2000-02-29T07:59"]
    assert_same(model, X)
    assert_same(model, pd.DataFrame({"date": np.array(far, "M8[us]")}))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0.0, np.inf, -np.inf, 5e-324], "double"),
        ([1, "a", 2.5, True], "string"),
        (["007", "7", "x", "y"], "string"),
        (2**60 + np.arange(4), "int64"),
        ([2**70, 2**70 + 1, 3, 4], "string"),
        (pd.to_datetime(["2020-01-01", "2020-01-02", "1960-01-01", None]), "int64"),
        (pd.cut([1, 3, 5, 7], [0, 2, 4, 6, 8]), "string"),
        (pd.Categorical([10, 20, 30, None]), "double"),
    ],
)
def test_categories_of_any_type(values, kind):
    X = pd.DataFrame({"x": values})
    model = NaiveBayes(categorical_features="all").fit(X[:3], [0, 1, 2])
    assert session_of(to_onnx(model)).get_inputs()[0].type == f"tensor({kind})"
    assert_same(model, X)


def test_whole_numbers_that_doubles_would_confuse_keep_their_digits():
    X = pd.DataFrame({"serial": pd.array(2**60 + np.arange(200), "Int64")})
    model = NaiveBayes().fit(X, np.arange(200) % 100 > 60)
    X.loc[:2, "serial"] = pd.array([None, NAT + 1, -NAT - 1], "Int64")
    assert_same(model, X)


def test_numbers_and_dates_that_came_as_strings_are_passed_parsed():
    days = np.datetime64("2024-01-01") + np.arange(200)
    parsed = pd.DataFrame({"rate": np.arange(200.0) % 50, "at": days})
    X = pd.DataFrame(
        {"rate": parsed["rate"].map("{:g}%".format), "at": days.astype(str)}
    )
    model = NaiveBayes().fit(X, (parsed["rate"] > 20) & (np.arange(200) > 50))
    assert_same(model, X, parsed)


def test_the_empty_string_is_missing_unless_only_it_was_seen():
    X = pd.DataFrame({"x": ["", "a", None] * 9})
    assert_same(NaiveBayes().fit(X[:2], [0, 1]), X[:2])
    model = NaiveBayes().fit(X, [0, 1, 2] * 9)
    with pytest.warns(UserWarning, match="pass that category as '\"\"'"):
        assert_same(model, X, X.replace({"": '""'}))


@pytest.mark.parametrize(
    "labels", [[True, False], [-1, 2**62], ["é", "z"], [0.0, 1.0], np.uint8([3, 4])]
)
def test_labels_keep_their_type_and_the_first_wins_a_tie(labels):
    model = NaiveBayes().fit(pd.DataFrame({"x": ["a", "b"]}), labels)
    assert_same(model, pd.DataFrame({"x": ["a", "b", "c"]}))
    (entry,) = to_onnx(model).metadata_props
    assert json.loads(entry.value) == model.classes_.tolist()


@pytest.mark.parametrize("pos_label", ["no", "it's"])
def test_a_threshold_decides_even_on_its_own_value(pos_label):
    X, y = table(400)
    model = NaiveBayes(costs={"no": 5}).fit(X := X.drop(columns=NASTY), y)
    value = np.sort(model.predict_proba(X)[:, int(pos_label == "no")])[150]
    wrapper = FixedThresholdClassifier(model, threshold=value, pos_label=pos_label)
    assert_same(wrapper, X)


def test_the_inputs_are_the_used_columns_and_take_any_number_of_rows():
    X, y = table(400)
    X = X.drop(columns=NASTY).assign(_0=X["size"])
    model = WeightedGNB(max_features=3).fit(X, y)
    session = session_of(to_onnx(model))
    used = model.columns_["column"][model.columns_["read_as"] != "unused"]
    assert [spec.name for spec in session.get_inputs()] == used.tolist()
    for rows in X[:0], X[:1]:
        label, proba = session.run(None, feeds(session, rows))
        assert (label.shape, proba.shape) == ((len(rows),), (len(rows), 2))


@pytest.mark.skipif(onnx.__version__.startswith("1.16."), reason="its Gather is broken")
def test_a_second_runtime_agrees():
    X, y = table(400)
    model = WeightedGNB().fit(X := X.replace({NASTY: {"": "empty"}}), y)
    graph = to_onnx(model)
    proba = ReferenceEvaluator(graph).run(None, feeds(session_of(graph), X))[1]
    assert_allclose(proba, model.predict_proba(X), atol=1e-9)


def test_models_that_learned_nothing():
    for values in [1, 1, 1], [None] * 3, ["a", "a", "a"]:
        X = pd.DataFrame({"same": values})
        assert_same(NaiveBayes().fit(X, [0, 1, 1]), X)
        assert_same(WeightedGNB().fit(X, [1, 1, 1]), X)


def test_a_column_with_an_outputs_name_is_renamed():
    model = NaiveBayes().fit({"label": ["a", "b"]}, [0, 1])
    with pytest.warns(UserWarning, match="input is 'label_input'"):
        session = session_of(to_onnx(model))
    assert session.run(["label"], {"label_input": [["b"]]})[0].tolist() == [1]


def test_what_cannot_be_written_is_refused(monkeypatch):
    for X, message in [
        (["so good", "so bad"], "free text.*text_features=None"),
        ({"a": ["x\0y", "z"]}, "cannot hold"),
        ({"": ["x", "z"]}, "cannot have the name"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_onnx(NaiveBayes().fit(X, [0, 1]))
    with pytest.raises(TypeError, match="NaiveBayes, TAN or WeightedGNB"):
        to_onnx(AODE())
    model = NaiveBayes().fit({"a": ["x", "z"]}, [0, 1])
    monkeypatch.setattr(_onnx_scores, "_MOST_VALUES", 3)
    with pytest.raises(ValueError, match="min_frequency"):
        to_onnx(model)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"\.\[onnx\]"):
        to_onnx(model)
