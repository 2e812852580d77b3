"""Pickles hold plain, versioned state, and every released version still opens.

``python -m tests.storage.test_pickles`` writes the fixture of a new format version.
"""

import gzip
import io
import json
import pickle
import re
from functools import partial
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB, export
from sknbdiag._diagnostics._estimator import findings_of
from sknbdiag._storage import _pickling
from sknbdiag._storage._migrations import _format_2
from sknbdiag.theory import JointDistribution
from tests.family import ESTIMATORS, PUBLIC, dependent_table, output
from tests.fixtures import make_old_tokens, make_second_release, make_third_release
from tests.fixtures.make_release import results
from tests.text.corpora import reviews

FIXTURES = Path(__file__).parents[1] / "fixtures"


def table():
    X, y = dependent_table(0, 90, 4, missing=0.05)
    return {
        "code": X[:, 0],
        "word": [None if v != v else "abc"[int(v)] for v in X[:, 1]],
        "size": np.nan_to_num(X[:, 2]) + np.arange(90) / 90,
        "day": np.datetime64("2020-01-01") + np.nan_to_num(X[:, 3]).astype(int),
    }, np.array(["u", "v", "w"])[y]


def fitted_estimators(X, y):
    merged = DependencyDiagnostics(
        output="merged", n_bins=3, candidates=["WeightedGNB"]
    )
    streamed = NaiveBayes(min_frequency=10).partial_fit(X, y, np.unique(y))
    return [
        *(cls(n_bins=3).fit(X, y) for cls in ESTIMATORS),
        merged.fit(X, y),
        streamed,
    ]


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == "sknbdiag" or module.split(".")[0] == "numpy", (module, name)
        return super().find_class(module, name)


def test_round_trip_names_only_public_paths():
    X, y = table()
    for estimator in fitted_estimators(X, y):
        loaded = PublicUnpickler(io.BytesIO(pickle.dumps(estimator))).load()
        assert vars(loaded).keys() == vars(estimator).keys()
        assert_array_equal(output(loaded, X), output(estimator, X))
        if isinstance(estimator, DependencyDiagnostics):
            assert loaded.verdict_ == estimator.verdict_
            assert loaded.evaluate(X, y) == estimator.evaluate(X, y)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_parameters_set_after_fit_do_not_change_a_loaded_model(cls, tmp_path):
    X, y = table()
    model = cls().fit(X, y)
    expected = output(model, X)
    changes = {"alpha": 50, "n_bins": 2, "min_epsilon": 0, "output": "merged"}
    model.set_params(**{k: v for k, v in changes.items() if k in model.get_params()})
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(output(loaded, X), expected)


def test_a_newer_format_is_refused_by_name():
    state = NaiveBayes().__getstate__() | {
        "format_version": 99,
        "sknbdiag_version": "7.0",
    }
    with pytest.raises(
        ValueError, match=r"NaiveBayes.*sknbdiag 7.0.*version 99.*upgrade"
    ):
        NaiveBayes().__setstate__(state)


@pytest.mark.parametrize("name", sorted(p.name for p in FIXTURES.glob("format-*")))
def test_every_format_version_gives_what_it_gave_when_saved(name):
    with gzip.open(FIXTURES / name) as file:
        X, saved = pickle.load(file)
    assert len(saved) >= 12
    for estimator, expected in saved:
        assert_allclose(output(estimator, X), expected, rtol=1e-6, atol=1e-9)


@pytest.fixture(scope="module")
def released():
    """What ``tests/fixtures/make_release.py`` wrote, run on the first release."""
    with gzip.open(FIXTURES / "release-b7ad045.pkl.gz") as file:
        return pickle.load(file)


def test_released_estimators_open_whole(released):
    X, y = released["X"], released["y"]
    assert {type(model) for model, _ in released["models"]} == set(PUBLIC)
    for model, expected in released["models"]:
        for again in model, pickle.loads(pickle.dumps(model)):
            found = results(again, X, y)
            for name, values in expected.items():
                assert_allclose(found[name], values, rtol=1e-6, atol=1e-9, err_msg=name)
        assert type(clone(model)).__name__ in repr(model)


def test_the_second_releases_pickles_and_json_files_open_whole(tmp_path):
    folder = FIXTURES / "release-ba72e6a"
    saved = pickle.loads(gzip.decompress((folder / "pickles.pkl.gz").read_bytes()))
    assert {type(model) for model, _ in saved["models"]} == set(PUBLIC)
    for number, (model, expected) in enumerate(saved["models"]):
        opened = [model, pickle.loads(pickle.dumps(model))]
        if is_classifier(model):
            text = gzip.decompress((folder / f"{number}.json.gz").read_bytes())
            (tmp_path / "model.json").write_bytes(text)
            opened.append(export.load(tmp_path / "model.json"))
        for again in opened:
            found = make_second_release.results(again, saved["X"], saved["y"])
            for name, values in expected.items():
                assert_allclose(found[name], values, rtol=1e-6, atol=1e-9, err_msg=name)


def assert_same_results(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if isinstance(values, list):
            assert found[name] == values, name
        else:
            assert_allclose(found[name], values, rtol=1e-6, atol=1e-7, err_msg=name)


@pytest.fixture(scope="module")
def third_release():
    with gzip.open(FIXTURES / "release-c1136b1" / "pickles.pkl.gz") as file:
        return pickle.load(file)


@pytest.mark.parametrize("number", range(13))
def test_the_third_releases_files_open_whole(third_release, number, tmp_path):
    model, expected = third_release["models"][number]
    opened = [model, pickle.loads(pickle.dumps(model))]
    if is_classifier(model):
        old = FIXTURES / "release-c1136b1" / f"{number}.json.gz"
        (path := tmp_path / "model.json").write_bytes(gzip.decompress(old.read_bytes()))
        opened.append(export.load(path))
        export.save(opened[-1], path)
        opened.append(export.load(path))
    for again in opened:
        found = make_third_release.results(again, *third_release["new rows"])
        if "drift" in found:  # That release gave 0 as the unseen share of a pool.
            found["drift"][2, expected["drift"][2] == 0] = 0
        assert_same_results(found, expected)


def test_the_third_releases_stream_goes_on_with_all_its_counts(third_release):
    model = pickle.loads(pickle.dumps(third_release["models"][10][0]))
    model.partial_fit(*third_release["next batch"])
    found = make_third_release.results(model, *third_release["new rows"])
    expected = third_release["continued"]
    # The next batch reads "job" anew, and finds that it says too little.
    for name in set(model.feature_names_in_) - {"job"}:
        for key in f"{name} labels", f"{name} cells":
            assert_same_results({key: found[key]}, {key: expected[key]})


@pytest.mark.parametrize("label", ["no", "yes"])
def test_the_third_releases_threshold_on_log_odds_decides_as_it_did(label, tmp_path):
    folder = FIXTURES / "release-c1136b1"
    expected = json.loads((folder / "thresholds.json").read_text())
    model = export.load(folder / f"threshold-{label}.json")
    export.save(model, tmp_path / "again.json")
    for opened in model, export.load(tmp_path / "again.json"):
        assert opened.predict(expected["rows"]).tolist() == expected[label]


def test_the_third_releases_tokens_are_respelled_and_merged():
    with gzip.open(FIXTURES / "release-c1136b1" / "tokens.pkl.gz") as file:
        models = pickle.load(file)
    (X, y), (more, labels) = make_old_tokens.texts(0), make_old_tokens.texts(1)
    (odd, truth), (plain, _) = (
        make_old_tokens.texts(2, spelling) for spelling in (0, 1)
    )
    for model in models.values():
        assert model.score(odd, truth) == 1
        assert_array_equal(model.predict_proba(odd), model.predict_proba(plain))
    refit = NaiveBayes().fit(X, y)
    assert_allclose(models["fit"].predict_proba(odd), refit.predict_proba(odd))
    refit.fit(X + more, np.append(y, labels))
    models["stream"].partial_fit(more, labels)
    assert_allclose(models["stream"].predict_proba(odd), refit.predict_proba(odd))


def test_a_released_groups_names_are_read_whole():
    folder = FIXTURES / "release-ba72e6a"
    saved = pickle.loads(gzip.decompress((folder / "pickles.pkl.gz").read_bytes()))
    diagnostics, _ = saved["models"][11]
    assert diagnostics.redundancies_["features"].tolist() == ["size, a, b"]
    findings = findings_of(diagnostics)
    assert findings.causes.members == [["size", "a, b"]]
    names = ["a", "a, b", "b", "b, c", "c"]
    assert _format_2._members("a, b, c", 3, names) == [0, 2, 4]
    assert _format_2._members("a, b, b, c", 2, names) == [1, 3]


def test_released_diagnostics_have_no_causes_and_no_cautions(released):
    found = [m for m, _ in released["models"] if isinstance(m, DependencyDiagnostics)]
    assert found
    for model in found:
        assert len(model.causes_["cause"]) == len(model.redundancies_["size"]) == 0
        assert model.verdict_.cautions == {}


def test_a_released_weighted_model_says_what_needs_a_refit(released, tmp_path):
    model, X = (
        next(m for m, _ in released["models"] if type(m) is WeightedGNB),
        released["X"],
    )
    assert_allclose(model.contributions(X).sum(axis=1), model.decision_function(X))
    assert model.feature_importances_.argmin() == 3  # the day is noise
    export.save(model, tmp_path / "model.json")
    assert_allclose(
        export.load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X)
    )
    cells = model.term_table("size")
    assert np.isfinite(cells["value"]).all()
    assert np.isnan([cells["count"], cells["low"], cells["high"]]).all()
    for needs_counts in model.to_html, partial(model.drift, X):
        with pytest.raises(ValueError, match="Refit"):
            needs_counts()


@pytest.mark.parametrize("larger", [0, 2])
def test_version_2s_joined_names_become_positions(larger):
    """Two pairs have the words "a, b, c", and that format stored only the words."""
    names, values = ["a", "b, c", "a, b", "c"], np.array([[[0.0, 1.0]]])
    interactions = [
        {"features": [j, j + 1], "values": values * (1 + (j == larger)), "counts": None}
        for j in (0, 2)
    ]
    terms = {"features": ["a, b, c"] * 2, "order": np.array([2, 2])}
    fitted = {
        "encoder": {"names": names},
        "model": {"interactions": interactions},
        "terms": terms | {"weight": np.ones(2), "importance": np.array([2.0, 1.0])},
    }
    state = {"attributes": {"max_order": 3}, "fitted": fitted}
    found = _format_2.migrate(WeightedGNB, state)["fitted"]["terms"]["features"]
    assert found.tolist() == [[larger, larger + 1, -1], [2 - larger, 3 - larger, -1]]


def test_released_results_open(released):
    assert released["verdict"].recommended == "WeightedGNB"
    assert "WeightedGNB" in str(released["verdict"])
    assert released["distribution"].likelihoods.shape == (2, 2, 2)


def test_stored_keys_are_those_of_the_format(released):
    """Renaming a private field must not rename a stored key."""

    def paths(state, prefix=""):
        if isinstance(state, list):
            return set().union(*(paths(item, prefix) for item in state))
        if not isinstance(state, dict):
            return {prefix}
        return set().union(*(paths(v, f"{prefix}/{k}") for k, v in state.items()))

    for (model, _), stored in zip(released["models"], released["states"], strict=True):
        migrated = _pickling.pack(*_pickling.unpack(type(model), stored))
        # What the release lacked is None once migrated, and may be a table later.
        now, then = (
            {
                re.sub("(findings/(causes|features))/.*", r"\1", path)
                for path in paths(state)
            }
            for state in (model.__getstate__(), migrated)
        )
        assert now == then


class Sharper(NaiveBayes):
    """A user's subclass."""


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
def test_classes_and_subclasses_are_pickled_by_reference(dumps):
    classes = [NaiveBayes, Sharper, JointDistribution]
    assert pickle.loads(dumps(classes)) == classes
    assert b"_classifiers" not in dumps(DependencyDiagnostics(candidates=[NaiveBayes]))
    assert type(pickle.loads(dumps(Sharper().fit(*table())))) is Sharper


if __name__ == "__main__":
    X, y = table()
    X |= {"note": reviews(90)[0], "key": [f"k{row}" for row in range(90)]}
    estimators = fitted_estimators(X, y)
    X = {name: values[:10] for name, values in X.items()}
    saved = [(estimator, output(estimator, X)) for estimator in estimators]
    path = FIXTURES / f"format-{_pickling.FORMAT_VERSION}.pkl.gz"
    with path.open("xb") as file:
        file.write(gzip.compress(pickle.dumps((X, saved), protocol=4), mtime=0))
