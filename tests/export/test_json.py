"""Saved models come back whole, and damaged files never do.

``python -m tests.export.test_json`` writes the fixtures of a new format version.
"""

import datetime as dt
import gzip
import json
import os
import struct
import zlib
from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from benchmarks.text import _sets
from sknbdiag import TAN, NaiveBayes, WeightedGNB
from sknbdiag._classifiers._base import model_of
from sknbdiag._classifiers._weighted._learners import _text
from sknbdiag._storage._pickling import FORMAT_VERSION
from sknbdiag.export import _json, _json_values, load, save
from tests.family import CLASSIFIERS
from tests.text.corpora import reviews

from .tables import new_rows, table

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def again(model, path):
    save(model, path)
    json.loads(path.read_text(), parse_constant=pytest.fail)  # no NaN or Infinity
    return load(path)


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_loaded_model_is_the_saved_one(cls, n_classes, path):
    model = cls(
        categorical_features=("select",), class_weight={"no": 2}, min_frequency=160
    )
    X, y = table(n_classes=n_classes)
    loaded, new = again(model.fit(X, y), path), new_rows()
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert_equal(loaded.explain(new[:3]), model.explain(new[:3]))
    assert_array_equal(clone(loaded).fit(X, y).predict(new), model.predict(new))
    if hasattr(model, "term_table"):
        assert_equal(loaded.term_table("day"), model.term_table("day"))


@pytest.mark.parametrize(
    "values",
    [
        [2**70, 2**70 + 1],
        [b"a", b"\xff"],
        ["$float", "\ud800"],
        [np.inf, 0.1],
        [(1, "a"), (2, "b")],
        [dt.date(2020, 1, 1), "never"],
        pd.cut([1, 9], [0, 5, 10]),
        pd.period_range("2020-01", periods=2, freq="M"),
    ],
    ids=lambda values: type(values[0]).__name__,
)
@pytest.mark.parametrize("labels", [[True, False], [-1, 2**62], ["é", "z"], [0.0, 1.0]])
def test_categories_and_labels_keep_their_types(values, labels, path):
    X = {"x": list(values)}
    loaded = again(NaiveBayes(categorical_features="all").fit(X, labels), path)
    found = loaded.predict(X).tolist()
    assert (found, type(found[0])) == (labels, type(labels[0]))


def test_a_loaded_model_takes_further_batches(path):
    X, y = table()
    edges = {"size": np.array([0.0]), "day": [pd.Timestamp("2021-01-01")], "count": [1]}
    first = TAN(binning=edges).partial_fit(X[:700], y[:700], np.unique(y))
    loaded = again(first, path).partial_fit(X[700:], y[700:])
    assert_allclose(
        loaded.predict_proba(X), TAN(binning=edges).fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("suffix", [".json", ".json.gz"])
def test_every_damage_is_refused_or_harmless(suffix, path):
    (X, y), path = table(200), path.with_suffix(suffix)
    save(model := WeightedGNB().fit(X, y), path)
    data, rng = path.read_bytes(), np.random.default_rng(0)
    for at in rng.integers(len(data) - 1, size=60):
        for damaged in data[:at], data[:at] + b"7" + data[at + 1 :]:
            path.write_bytes(damaged)
            try:
                loaded = load(path)
            except ValueError as error:
                assert "model.json" in str(error)  # noqa: PT017
            else:
                assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_reformatted_file_loads_and_a_newer_one_is_refused(path):
    save(NaiveBayes().fit([[0], [1]], [0, 1]), path)
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content, indent=1, sort_keys=True), "utf-8-sig")
    assert load(path).predict([[1]]).tolist() == [1]
    path.write_text(json.dumps(content | {"format_version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        load(path)
    path.write_text("[]")
    with pytest.raises(ValueError, match="not a model"):
        load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    model = NaiveBayes().fit([[0], [1]], [0, 1])
    path.write_text("old")
    with pytest.raises(NotFittedError):
        save(NaiveBayes(), path)
    with pytest.raises(TypeError, match="last step"):
        save(make_pipeline(model), path)

    def fail(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        save(model, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
@pytest.mark.parametrize("name", ["model.json", "model.JSON.GZ"])
def test_compressed_tables_come_back_to_the_last_bit(cls, name, tmp_path):
    X, y = table(400, n_classes=3)
    X["note"] = [f"{text} é{i % 150}" for i, text in enumerate(reviews(400)[0])]
    weights = np.random.default_rng(0).uniform(1, 2, 400)
    save(model := cls().fit(X, y, weights), path := tmp_path / name)
    data = path.read_bytes()
    text = gzip.decompress(data) if name.endswith("GZ") else data
    assert b'"compressed"' in text
    assert b'"$strings"' in text
    assert_equal(load(path).__getstate__(), model.__getstate__())
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


def test_the_manual_says_how_to_read_a_compressed_table(path):
    save(model := WeightedGNB().fit(*reviews(400)), path)
    fitted, term = json.loads(path.read_text())["fitted"], model_of(model).texts[0]
    stored = fitted["model"]["texts"][0][1]["values"]["$array"]
    data, size = zlib.decompress(b64decode(stored["compressed"])), term.values.size
    values = [struct.unpack("<f", data[i::size])[0] for i in range(size)]
    assert values == term.values.ravel().tolist()
    tokens = fitted["encoder"]["readers"][0]["feature"]["vocabulary"]["tokens"]
    tokens = json.loads(zlib.decompress(b64decode(tokens["$strings"])))
    assert tokens == term.vocabulary.strings.tolist()


def test_a_table_model_stays_readable_and_a_plain_file_may_be_named_gz(tmp_path):
    save(WeightedGNB().fit(*table()), path := tmp_path / "model.json")
    assert "compressed" not in path.read_text()
    assert "O'Hara" in path.read_text()
    assert load(path.rename(tmp_path / "old.json.gz")).n_features_in_ == 6


def test_a_text_model_takes_a_few_bytes_a_token(data_dir, monkeypatch, path):
    """Plain JSON takes about 60 bytes a token, so a fifth of that is 12."""
    monkeypatch.setenv("SKNBDIAG_DATA", str(data_dir))
    X, y = _sets.load("customer reviews")
    save(model := WeightedGNB().fit(X[::2], y[::2]), path)
    assert path.stat().st_size < 12 * len(model_of(model).texts[0].values)
    monkeypatch.setattr(_text, "_quantized", lambda values: values)
    exact = WeightedGNB().fit(X[::2], y[::2])
    rounded, loss = (
        log_loss(y[1::2], m.predict_proba(X[1::2])) for m in (model, exact)
    )
    assert rounded == pytest.approx(loss, rel=0.001)


def test_a_file_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    model = WeightedGNB().fit(*reviews(400))
    for path in (paths := [tmp_path / "model.json", tmp_path / "model.gz"]):
        save(model, path)
    for module in _json, _json_values:
        monkeypatch.setattr(module, "MOST_BYTES", 1000)
    for path in paths:
        for action in load, lambda path: save(model, path):
            with pytest.raises(ValueError, match="once it is decompressed"):
                action(path)


@pytest.mark.parametrize("keep", [0, 8, -4])
def test_a_damaged_table_is_refused_though_the_checksum_fits(keep, path):
    save(WeightedGNB().fit(*reviews(400)), path)
    content = json.loads(path.read_text())
    stored = content["fitted"]["model"]["texts"][0][1]["values"]["$array"]
    data = zlib.decompress(b64decode(whole := stored["compressed"]))
    del content["sha256"]
    for damaged in whole[:keep], b64encode(zlib.compress(data[:keep])).decode(), "AAAA":
        stored["compressed"] = damaged
        path.write_text(json.dumps(content | {"sha256": _json._digest(content)}))
        with pytest.raises(ValueError, match=r"model\.json' is damaged"):
            load(path)


def fixture_rows():
    return new_rows()[:10].assign(note=["not good at all", "a superb film"] * 5)


@pytest.mark.parametrize("name", sorted(p.name for p in FIXTURES.glob("json-*")))
def test_every_format_version_gives_what_it_gave_when_saved(name):
    folder = FIXTURES / name
    expected = json.loads((folder / "expected.json").read_text())
    for name, proba in expected.items():
        model = load(folder / f"{name}.json")
        found = model.predict_proba(fixture_rows()[model.feature_names_in_])
        assert_allclose(found, proba, rtol=1e-12)


if __name__ == "__main__":
    (folder := FIXTURES / f"json-{FORMAT_VERSION}").mkdir()
    X, y = table(300)
    X["note"] = reviews(300)[0]
    models = {
        cls.__name__: cls(n_bins=3, costs={"no": 2}).fit(X, y)
        for cls in (TAN, WeightedGNB)
    }
    for name, model in models.items():
        save(model, folder / f"{name}.json")
    expected = {n: m.predict_proba(fixture_rows()).tolist() for n, m in models.items()}
    (folder / "expected.json").write_text(json.dumps(expected))
