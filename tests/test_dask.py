"""Fits on a real cluster of two processes equal local fits."""

import os
import pickle
import signal
import time
from contextlib import suppress
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask import delayed
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import sknbdiag
from sknbdiag import AODE, DependencyDiagnostics, NaiveBayes, SymmetricGNB
from sknbdiag.dask import fit, predict_proba
from tests.family import COUNTING, dependent_table

pytestmark = pytest.mark.usefixtures("one_repeat")


CUTS = [0, 150, 150, 300, 420, 500, 600]  # the second partition is empty


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with Client(cluster, set_as_default=False) as client:
        yield client
    with suppress(TimeoutError):  # Dask 2025.1 waits for the worker that a test ended
        cluster.close(timeout=10)


@pytest.fixture
def on_cluster(client):
    with client.as_current(), dask.config.set(scheduler=client):
        yield client


@pytest.fixture(scope="module")
def frame():
    X, y = dependent_table(0, 600, 4, 2)
    frame = pd.DataFrame(X, columns=list("abcd")).astype(int).astype(str)
    frame["size"] = np.random.default_rng(0).normal(size=600) + y
    frame["label"] = np.array(["no", "yes"])[y]
    frame["weight"] = np.arange(600) % 3 * 1.0
    frame.loc[310:330, "label"] = "maybe"  # a class of one partition
    frame.loc[510:530, "a"] = "late"  # a category of one partition
    frame.loc[:149, "b"] = None  # a column that one partition lacks
    return frame


def partitioned(frame):
    parts = [delayed(frame.iloc[a:b]) for a, b in pairwise(CUTS)]
    return dd.from_delayed(parts, meta=frame.iloc[:0])


def features(frame):
    return frame.drop(columns=["label", "weight"])


@pytest.mark.usefixtures("on_cluster")
@pytest.mark.parametrize("cls", COUNTING)
def test_classifier_equals_the_local_fit(cls, frame):
    model, X, lazy = (
        cls(binning={"size": [-1, 0, 1]}),
        features(frame),
        partitioned(frame),
    )
    local = clone(model).fit(X, frame["label"], frame["weight"])
    fitted = fit(model, features(lazy), lazy["label"], lazy["weight"])
    assert fitted.classes_.tolist() == ["maybe", "no", "yes"]
    expected = local.predict_proba(X)
    assert_allclose(predict_proba(fitted, features(lazy)).compute(), expected, 1e-12)
    assert_allclose(
        pickle.loads(pickle.dumps(fitted)).predict_proba(X), expected, 1e-12
    )


@pytest.mark.usefixtures("on_cluster")
def test_diagnostics_equal_the_local_fit(frame):
    model = DependencyDiagnostics(binning="mdl", min_frequency=30)
    local = clone(model).fit(features(frame), frame["label"], frame["weight"])
    fit(model, partitioned(frame), "label", "weight")
    pd.testing.assert_frame_equal(
        pd.DataFrame(model.pairs_), pd.DataFrame(local.pairs_)
    )
    assert str(model.verdict_) == str(local.verdict_)
    assert model.mean_score_error_ == pytest.approx(local.mean_score_error_)


def _stop_once(part, flag):
    """Kill the worker that first reads this partition for the counting pass."""
    with flag.open("a") as reads:
        reads.write(f"{os.getpid()}\n")
    if len(flag.read_text().split()) == 2:
        time.sleep(0.2)  # lets the other partitions' counts pile up on it
        os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
    return part


@pytest.mark.usefixtures("on_cluster")
def test_a_worker_that_dies_while_counting_loses_and_doubles_nothing(tmp_path):
    X, y = dependent_table(1, 600)
    flag = tmp_path / "reads"
    parts = [delayed(X[i : i + 100]) for i in range(0, 600, 100)]
    parts[3] = delayed(_stop_once)(parts[3], flag)
    lazy = da.concatenate([da.from_delayed(part, (100, 5), float) for part in parts])
    model = fit(AODE(), lazy, y)
    _, killed, retried = flag.read_text().split()
    assert killed != retried
    assert model.class_count_.tolist() == np.bincount(y).tolist()
    assert_allclose(model.predict_proba(X), AODE().fit(X, y).predict_proba(X), 1e-12)


def test_columns_of_parquet_files_stay_aligned(frame, tmp_path):
    partitioned(frame).to_parquet(tmp_path)
    lazy, X = dd.read_parquet(tmp_path), frame[["a", "c"]]
    model = fit(AODE(), lazy[["a", "c"]], lazy["label"])
    proba = predict_proba(model, lazy[["a", "c"]])
    assert proba.npartitions == lazy.npartitions
    assert_allclose(proba.compute(), AODE().fit(X, frame["label"]).predict_proba(X))


def test_arrays_chunked_any_way_and_tables_past_the_budget():
    X, y = dependent_table(2, 500, 6, n_levels=8)
    model = SymmetricGNB(max_memory=30_000)
    with pytest.warns(UserWarning, match="stay naive"):
        local = clone(model).fit(X, y)
    lazy = da.from_array(X, chunks=(70, 4))
    with pytest.warns(UserWarning, match="stay naive"):
        fit(model, lazy, da.from_array(y, chunks=200))
    proba = predict_proba(model, lazy)
    assert proba.shape == (500, 3)
    assert_allclose(proba.compute(), local.predict_proba(X), 1e-12)


def test_sampled_diagnostics_keep_a_rare_class_and_its_share():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(20_000, 3)), np.arange(20_000) >= 19_900
    model = DependencyDiagnostics(subsample=1000)
    fit(model, da.from_array(X, chunks=(3000, 3)), y)
    assert 990 <= model.verdict_.n_rows <= 1000
    assert model.verdict_.errors["NaiveBayes"] == pytest.approx(0.005)


def test_the_default_verdict_weighs_weighted_gnb_on_a_sample(monkeypatch):
    monkeypatch.setattr("sknbdiag._diagnostics._parameters._ROWS_TO_REFIT", 4000)
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(40_000, 4))
    chance = np.where(X[:, :3].sum(axis=1) % 2, 0.1, 0.01)
    y = rng.random(40_000) < chance
    model = DependencyDiagnostics(subsample=3000)
    verdict = fit(model, da.from_array(X, chunks=(9000, 4)), y).verdict_
    assert (verdict.adequate, verdict.recommended) == (False, "WeightedGNB")
    # The sample is a quarter positive, and the table a twentieth.
    for name, proba in (
        ("WeightedGNB", chance),
        ("NaiveBayes", np.full(40_000, y.mean())),
    ):
        assert verdict.log_losses[name] == pytest.approx(log_loss(y, proba), rel=0.03)


def test_learned_edges_are_near_the_quantiles():
    X = np.random.default_rng(0).lognormal(size=(200_000, 1))
    y = X[:, 0] > np.quantile(X, 0.3)
    model = fit(NaiveBayes(), da.from_array(X, chunks=(50_000, 1)), y)
    assert model.score(X, y) > 0.999


def test_mistakes_are_named(frame):
    lazy = partitioned(frame)
    for arguments, message in [
        ((NaiveBayes(), frame, "label"), "must be a Dask data frame"),
        ((NaiveBayes(), lazy, "lable"), "names the column 'lable'"),
        ((NaiveBayes(), lazy, frame["label"]), "y must be a Dask series"),
        (
            (NaiveBayes(), lazy, lazy["label"].repartition(npartitions=2)),
            "6 partitions",
        ),
        ((NaiveBayes(), lazy[lazy["size"] > 99], "label"), "0 sample"),
        ((sknbdiag.Discretizer(), lazy, "label"), "a classifier of sknbdiag"),
        (
            (DependencyDiagnostics(candidates=[NaiveBayes()]), lazy, "label"),
            "in memory",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(*arguments)
    with pytest.raises(NotFittedError):
        predict_proba(NaiveBayes(), lazy)


def test_rows_are_paired_by_index_or_refused():
    frame = pd.DataFrame({"x": np.arange(600) % 7, "y": np.arange(600) % 7 > 3})
    lazy = dd.from_pandas(frame, npartitions=3)
    reversed_rows = lazy[["x"]].map_partitions(lambda part: part[::-1])
    assert (
        fit(NaiveBayes(), reversed_rows, lazy["y"]).score(frame[["x"]], frame["y"]) == 1
    )
    for moved in lazy[["x"]].shuffle("x"), lazy[["x"]].merge(frame[["x"]][:7]):
        with pytest.raises(ValueError, match="cannot be shown to line up"):
            fit(NaiveBayes(), moved, lazy["y"])


def test_predictions_as_a_frame_join_the_rows():
    frame = pd.DataFrame({"x": np.arange(600) % 7}, index=np.arange(600) * 2)
    model = NaiveBayes().fit(frame, frame["x"] > 3)
    lazy = dd.from_pandas(frame, npartitions=3).query("x != 2").shuffle("x")
    both = lazy.assign(
        p=predict_proba(model, lazy, as_frame=True)["proba_True"]
    ).compute()
    assert_allclose(both["p"], model.predict_proba(both[["x"]])[:, 1])


@pytest.fixture(params=["disk", "tasks", "p2p"])
def keyed(request):
    """A frame whose label is its column a, under each of Dask's ways to shuffle."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    frame = pd.DataFrame({"a": y, "k": rng.permutation(400), "y": y, "w": 1 + 2 * y})
    scheduler = request.getfixturevalue("client") if request.param == "p2p" else "sync"
    with dask.config.set(
        {"scheduler": scheduler, "dataframe.shuffle.method": request.param}
    ):
        yield dd.from_pandas(frame, npartitions=4)


def moved(frame):
    yield frame.shuffle("k")
    yield frame.shuffle("k", ignore_index=True)
    yield frame.merge(frame[["k"]], on="k", broadcast=False)


def test_labels_of_the_same_shuffled_frame_stay_with_their_rows(keyed):
    local = keyed.compute()
    expected = NaiveBayes().fit(local[["a"]], local["y"], local["w"])
    for lazy in *moved(keyed), keyed.set_index("k"):
        for given in (
            (lazy[["a", "y", "w"]], "y", "w"),
            (lazy[["a"]], lazy["y"], lazy["w"]),
        ):
            assert_allclose(
                fit(NaiveBayes(), *given).predict_proba(local[["a"]]),
                expected.predict_proba(local[["a"]]),
            )


def test_labels_and_weights_of_another_shuffle_are_refused(keyed):
    for lazy in moved(keyed):
        X, array = lazy[["a"]], lazy[["a"]].to_dask_array(lengths=True)
        for given in [
            (X, lazy["y"].values),
            (X, lazy["y"], lazy["w"].values),
            (X, keyed["y"]),
            (X, lazy["y"].persist()),
            (X.values, lazy["y"]),
            (X.values, lazy["y"].values),
            (array, lazy["y"].to_dask_array(lengths=True)),
            (array, lazy["y"].compute().to_numpy()),
        ]:
            with pytest.raises(ValueError, match="cannot be shown to line up"):
                fit(NaiveBayes(), *given)


def test_sorting_apart_needs_an_index_that_tells_rows_apart(keyed):
    def apart(frame):
        # Dask would draw each one's divisions from a sample of its own.
        X, y = (frame[[c, "k"]].set_index("k", divisions=[0, 20, 399]) for c in "ay")
        return X, y["y"]

    assert fit(NaiveBayes(), *apart(keyed)).predict_proba({"a": 1})[0, 1] > 0.99
    with pytest.raises(ValueError, match="index repeats"):
        fit(NaiveBayes(), *apart(keyed.assign(k=keyed["k"] // 10)))


def test_arrays_of_a_frame_that_was_not_shuffled_are_paired():
    lazy = dd.from_pandas(pd.DataFrame({"a": np.arange(400) % 2}), npartitions=4)
    model = fit(NaiveBayes(), lazy[["a"]].values, lazy["a"].values)
    assert model.predict_proba([[1]])[0, 1] > 0.99
    model = fit(NaiveBayes(), lazy[["a"]], lazy["a"].values)
    assert model.predict_proba({"a": 1})[0, 1] > 0.99


def test_rows_may_come_in_another_order_in_each_pass():
    X, y = dependent_table(0, 600, 4, 2)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    lazy = dd.from_pandas(frame, npartitions=3).map_partitions(
        lambda part: part.sample(frac=1, ignore_index=True)
    )
    local = AODE().fit(frame[list("abcd")], y).predict_proba(frame[list("abcd")])
    for given in (lazy, "y"), (lazy[list("abcd")], lazy["y"]):
        assert_allclose(fit(AODE(), *given).predict_proba(frame[list("abcd")]), local)


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_lazy_prediction_keeps_the_model_of_the_call(as_frame):
    X = pd.DataFrame({"x": np.arange(100) % 2})
    model, lazy = NaiveBayes().fit(X, X["x"]), dd.from_pandas(X, npartitions=2)
    before, first = (
        model.predict_proba(X),
        predict_proba(model, lazy, as_frame=as_frame),
    )
    model.partial_fit(X, 1 - X["x"])
    second = predict_proba(model, lazy, as_frame=as_frame)
    model.fit(X, 1 - X["x"])
    first, second = dask.compute(first, second)
    assert_allclose(first, before)
    assert_allclose(second, 0.5)
