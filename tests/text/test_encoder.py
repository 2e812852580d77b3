"""``text_encoder``: a linear term on a pretrained encoder's vectors."""

import json
import pickle
import sys
import threading
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.multioutput import MultiOutputClassifier

import sknbdiag.dask
from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB, export, plot
from sknbdiag._classifiers._weighted._learners._meaning import fit_logistic
from sknbdiag._classifiers._weighted._tuning import TUNING
from sknbdiag._cli import _progress, main
from sknbdiag.export._json import _digest
from tests.family import saved_text

from .corpora import encode, paraphrases

pytestmark = pytest.mark.usefixtures("one_repeat")
X, y = paraphrases()
NEW, NEW_Y = paraphrases(1000, seed=1)
WITH = "WeightedGNB with the text encoder"


class Counting:
    """An encoder that counts its texts. Its lock stops any copy."""

    def __init__(self, encode=encode):
        self.seen, self.sizes, self._encode = Counter(), [], encode
        self._lock = threading.Lock()

    def encode(self, texts):
        assert type(texts) is list
        self.seen.update(texts)
        self.sizes.append(len(texts))
        return self._encode(texts)


def noise(texts):
    return encode(texts)[:, 3:]


@pytest.fixture(scope="module")
def model():
    return WeightedGNB(text_encoder=encode).fit(X, y)


@pytest.fixture
def hub(monkeypatch):
    """Stand in for sentence-transformers. It lists the names that it is asked for."""
    hub = SimpleNamespace(asked=[], models={"good": encode, "other": noise})

    def load(name):
        hub.asked.append(name)
        found = hub.models[name]
        return SimpleNamespace(encode=lambda texts, **_: found(texts))

    library = SimpleNamespace(SentenceTransformer=load)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    return hub


def loss(model, rows=NEW, labels=NEW_Y):
    return log_loss(labels, model.predict_proba(rows))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_adds_what_the_words_cannot_and_stays_calibrated(n_classes):
    training, new = paraphrases(400, 0, n_classes), paraphrases(1000, 1, n_classes)
    alone, both = (WeightedGNB(text_encoder=e).fit(*training) for e in (None, encode))
    assert loss(both, *new) < 0.6 * loss(alone, *new)
    assert both.predict_proba(new[0]).max(axis=1).mean() == pytest.approx(
        both.score(*new), abs=0.03
    )


@pytest.mark.parametrize(
    "useless",
    [
        lambda texts: np.array([_random(text, 500) for text in texts]),
        lambda texts: np.ones((len(texts), 4)) / 3,
        lambda texts: np.zeros((len(texts), 1)),
    ],
    ids=["more dimensions than rows", "constant", "zero"],
)
@pytest.mark.parametrize("copies", [1, 3])
def test_vectors_that_tell_nothing_cost_nothing(useless, copies):
    rows = pd.concat([X] * copies), np.tile(y, copies)
    alone, both = (WeightedGNB(text_encoder=e).fit(*rows) for e in (None, useless))
    assert loss(both) < 1.01 * loss(alone)


def _random(text, size):
    return np.random.default_rng(list(text.encode())).normal(size=size)


def test_the_solver_reaches_scikit_learns_logistic_regression():
    rng = np.random.default_rng(0)
    labels, weights = np.arange(1500) % 3, np.ones((2, 1500))
    vectors = (np.eye(3, 6)[labels] + rng.normal(size=(1500, 6))).astype(np.float32)
    weights[0, :300], weights[1, 300:600] = 0, 2
    tuning = replace(TUNING, meaning_steps=(200,), meaning_ridge=5)
    (found,) = fit_logistic(vectors, labels, 3, weights, tuning)
    for slopes, own in zip(found, weights, strict=True):
        peer = LogisticRegression(C=1 / 5, fit_intercept=False, tol=1e-8)
        expected = peer.fit(vectors, labels, own).predict_proba(vectors)
        assert_allclose(softmax(vectors @ slopes.T, axis=1), expected, atol=1e-3)


def test_the_vectors_scale_the_rows_order_and_threads_change_nothing(model):
    moved = WeightedGNB(text_encoder=lambda texts: 1000 * encode(texts) + 50, n_jobs=2)
    found = moved.fit(X[::-1], y[::-1]).predict_proba(NEW)
    assert_allclose(found, model.predict_proba(NEW), atol=2e-3)


def test_the_score_stays_a_sum_with_one_row_for_the_meaning(model):
    rows = NEW[:40].assign(price=NEW["price"][:40].mask(NEW.index[:40] < 5))
    terms = pd.DataFrame(model.explain(rows))
    sums = terms.groupby(["row", "class"])["value"].sum().unstack()
    assert_allclose(sums, model.predict_joint_log_proba(rows), atol=1e-6)
    assert_allclose(
        model.contributions(rows).sum(axis=1), model.decision_function(rows)
    )
    own = terms[terms["term"] == "meaning of review"].pivot(
        index="row", columns="class", values="value"
    )
    assert own.index.tolist() == np.flatnonzero(rows["review"].notna()).tolist()
    # It is linear in the vector, by the slopes that term_table gives.
    own = own.loc[5:]
    linear = encode(rows["review"][own.index].tolist())
    linear = linear @ model.term_table("meaning of review")["value"]
    assert np.ptp(own[1] - own[0] - linear) < 1e-5
    assert model.terms_["features"][0] == "meaning of review"
    assert model.feature_importances_.argmax() == 1
    with pytest.raises(ValueError, match="use explain"):
        plot.term(model, "meaning of review")
    ax = plot.document(model, NEW[10:11])
    part = own.loc[10, 1] - own.loc[10, 0]
    assert f"the meaning {part:+.2f}" in ax.get_title("left")
    plt.close(ax.figure)


def test_drift_sees_a_change_of_meaning(model):
    assert not model.score_drift(NEW)["drifted"].any()
    one_sided = NEW[NEW_Y == 1]
    moved = (
        model.decision_function(one_sided).mean() - model.decision_function(X).mean()
    )
    assert model.drift(one_sided)["shift"].sum() == pytest.approx(moved, abs=1e-4)
    assert "pretrained encoder reads review" in model.to_html(X=NEW[:50], y=NEW_Y[:50])


def test_edit_removes_the_meaning_and_the_words_apart(model, tmp_path):
    words = model.edit({"meaning of review": None})
    terms = pd.DataFrame(model.explain(NEW[:20]))
    rest = terms[terms["term"] != "meaning of review"].groupby(["row", "class"])
    assert_allclose(
        rest["value"].sum().unstack(),
        words.predict_joint_log_proba(NEW[:20]),
        atol=1e-6,
    )
    assert words.edits_["features"].tolist() == ["meaning of review"]
    export.save(words, tmp_path / "m.json")
    assert loss(export.load(tmp_path / "m.json")) == loss(words)  # with no encoder
    assert loss(model.edit({"review": None}, X=X, y=y)) < loss(words)
    neither = model.edit({"review": None, "meaning of review": None})
    assert neither.columns_["read_as"][1] == "unused"
    with pytest.raises(ValueError, match="only be removed"):
        model.edit({"meaning of review": np.zeros(8)})


def test_a_fit_encodes_each_distinct_text_once_and_no_blank():
    rows = pd.concat([X, X]).assign(title=lambda X: X["review"].str[-30:].fillna(" "))
    encoder = Counting()
    fitted = clone(WeightedGNB(text_encoder=encoder, n_jobs=2)).fit(rows, np.tile(y, 2))
    assert set(encoder.seen.values()) == {1}
    assert all(text.strip() for text in encoder.seen)
    assert max(encoder.sizes) == 256
    assert {"meaning of review", "meaning of title"} <= {*fitted.terms_["features"]}
    assert fitted.predict(rows[:1].assign(review=None, title="")).shape == (1,)


def test_a_long_table_is_encoded_only_where_it_is_sampled():
    encoder, frame = Counting(), dd.from_pandas(NEW.assign(y=NEW_Y), npartitions=2)
    model = WeightedGNB(text_encoder=encoder, max_memory=600_000)
    for fit in (
        lambda: model.fit(NEW, NEW_Y),
        lambda: sknbdiag.dask.fit(model, frame, "y"),
    ):
        encoder.seen.clear()
        fitted = fit()
        assert encoder.seen.total() < 400
        assert fitted.score(X, y) > 0.9


def test_it_works_in_cross_validation_and_says_if_there_is_no_text():
    texts = X["review"].fillna("").tolist()
    scores = cross_val_score(WeightedGNB(text_encoder=Counting()), texts, y, cv=2)
    assert scores.mean() > 0.85
    for cls in WeightedGNB, DependencyDiagnostics:
        with pytest.warns(UserWarning, match="encoder was not used") as caught:
            cls(text_encoder="never loaded").fit(X[["price"]], y)
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (7, "'text_encoder' parameter"),
        (Counting, "'text_encoder' parameter"),
        (lambda texts: np.zeros(len(texts)), r"returned shape \(2,\)"),
        (lambda texts: encode(texts).T, r"returned shape \(8, 2\)"),
        (lambda texts: encode(texts)[:, :0], r"returned shape \(2, 0\)"),
        (lambda texts: [[0.0] * len(text) for text in texts], "a list that is no such"),
        (lambda texts: [["1"]] * len(texts), "a list that is no such"),
        (lambda texts: sparse.csr_array(encode(texts)), "must return a dense array"),
        (lambda texts: np.ones((len(texts),) * 2), "2 dimensions, and then of"),
        (lambda texts: np.ones((len(texts), 9000)), "the most is 8,192"),
        (lambda texts: encode(texts) * np.nan, "returned NaN.*for the text"),
        (lambda texts: 1 / 0, "failed on a list of 2 strings.*ZeroDivisionError"),
    ],
)
def test_a_faulty_encoder_is_named_with_its_fault(encoder, message):
    for cls in WeightedGNB, DependencyDiagnostics:
        with pytest.raises(ValueError, match=message):
            cls(text_encoder=encoder).fit(X, y)


def test_a_vector_that_depends_on_its_batch_is_caught_or_harmless(model):
    in_order = WeightedGNB(text_encoder=lambda texts: encode(sorted(set(texts))))
    assert loss(in_order.fit(X, y)) == loss(model)
    centred = WeightedGNB(text_encoder=lambda t: encode(t) - encode(t).mean(axis=0))
    with pytest.warns(UserWarning, match="whichever texts come with it"):
        centred.fit(X, y).predict(NEW)


def test_a_name_that_cannot_be_loaded_is_a_clear_error(hub, monkeypatch):
    with pytest.raises(OSError, match=r"'absent' could not be loaded.*KeyError"):
        WeightedGNB(text_encoder="absent").fit(X, y)
    with pytest.raises(FileNotFoundError, match="no folder"):
        WeightedGNB(text_encoder="./absent").fit(X, y)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r"sentence-transformers.*\.\[encoder\]"):
        WeightedGNB(text_encoder="good").fit(X, y)


def test_a_file_needs_its_encoder_and_holds_no_training_vector(model, tmp_path):
    export.save(model, path := tmp_path / "m.json")
    loaded = export.load(path, text_encoder=Counting())
    assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert_equal(loaded.terms_, model.terms_)
    # Another machine's last digits are the same encoder.
    export.load(path, text_encoder=lambda texts: encode(texts).astype(np.float16))
    with pytest.raises(ValueError, match=r"encoder 'encode'.*Pass that encoder"):
        export.load(path)
    for other, fault in (noise, "5 dimensions"), (lambda t: -encode(t), "different"):
        with pytest.raises(ValueError, match=f"is not that one.*{fault}"):
            export.load(path, text_encoder=other)
    text, pickled = saved_text(path), pickle.dumps(model)
    assert "secret0" not in text
    for value in encode(X["review"].dropna().tolist())[:20, -1].astype(np.float32):
        assert repr(float(value))[:9] not in text
        assert value.tobytes() not in pickled


def test_encoders_that_differ_only_on_the_corpuss_words_are_told_apart(tmp_path):
    def counting(word):
        return lambda texts: [[word in text.split()] for text in texts]

    export.save(WeightedGNB(text_encoder=counting("warm")).fit(X, y), tmp_path / "m")
    with pytest.raises(ValueError, match="is not that one"):
        export.load(tmp_path / "m", text_encoder=counting("hot"))


def test_load_fetches_nothing_that_a_file_names(hub, tmp_path):
    hub.models[str(tmp_path)] = encode
    export.save(
        WeightedGNB(text_encoder=tmp_path).fit(X, y), path := tmp_path / "m.json"
    )
    assert str(tmp_path) not in path.read_text()
    content = json.loads(path.read_text())
    del content["sha256"]
    for part in content["parameters"], content["fitted"]["settings"]:
        part["text_encoder"] = "other"
    path.write_text(json.dumps(content | {"sha256": _digest(content)}))
    hub.asked.clear()
    with pytest.raises(ValueError, match="Pass that encoder"):
        export.load(path)
    assert export.load(path, text_encoder="good").score(NEW, NEW_Y) > 0.9
    assert hub.asked == ["good"]
    meaning = content["fitted"]["model"]["texts"][0][1]["meaning"]
    for change in {"fingerprint": None}, {"offset": meaning["slopes"]}:
        content["fitted"]["model"]["texts"][0][1]["meaning"] = meaning | change
        path.write_text(json.dumps(content | {"sha256": _digest(content)}))
        with pytest.raises(ValueError, match="is damaged"):
            export.load(path, text_encoder="good")


def test_several_labels_share_one_encoder(hub, tmp_path):
    several = MultiOutputClassifier(WeightedGNB(text_encoder=encode))
    export.save(several.fit(X, np.column_stack([y, 1 - y])), tmp_path / "m.json")
    loaded = export.load(tmp_path / "m.json", text_encoder="good")
    assert_equal(loaded.predict_proba(NEW[:9]), several.predict_proba(NEW[:9]))
    assert hub.asked == ["good"]


def test_a_pickle_holds_a_name_and_notices_if_its_model_has_changed(hub):
    fitted = WeightedGNB(text_encoder="good").fit(X, y)
    pickled = pickle.dumps(fitted)
    assert loss(pickle.loads(pickled)) == loss(fitted)
    hub.models["good"] = lambda texts: -encode(texts)
    with pytest.raises(ValueError, match="not that one as it was then"):
        loss(pickle.loads(pickled))


def test_a_lookup_of_known_texts_fits_but_is_not_saved(tmp_path):
    known = dict(
        zip(texts := X["review"].dropna(), encode(texts.tolist()), strict=True)
    )
    fitted = WeightedGNB(text_encoder=lambda texts: [known[t] for t in texts]).fit(X, y)
    assert fitted.score(X, y) > 0.9
    with pytest.raises(ValueError, match="takes any text"):
        export.save(fitted, tmp_path / "m.json")


def test_the_verdict_adds_a_last_repair_and_encodes_each_text_once():
    encoder = Counting()
    diagnostics = DependencyDiagnostics(text_encoder=encoder, n_jobs=2).fit(X, y)
    verdict, causes = diagnostics.verdict_, diagnostics.causes_
    assert set(encoder.seen.values()) == {1}
    assert (verdict.adequate, verdict.recommended) == (False, WITH)
    assert "so the encoder is worth using" in str(verdict)
    assert causes["cause"].tolist()[-2:] == ["triples", "meaning"]
    assert causes["low"][-1] > 0
    fix = eval(causes["fix"][-1], {"WeightedGNB": WeightedGNB, "text_encoder": encoder})
    assert fix.fit(X, y).score(NEW, NEW_Y) == pytest.approx(
        causes["score"][-1], abs=0.04
    )
    assert diagnostics.recommend().text_encoder is encoder
    assert diagnostics.evaluate(NEW, NEW_Y).recommended == WITH
    assert "Add the text encoder" in diagnostics.to_html()


def test_the_verdict_does_without_an_encoder_that_adds_nothing():
    diagnostics = DependencyDiagnostics(text_encoder=noise, candidates=[NaiveBayes])
    diagnostics = pickle.loads(pickle.dumps(diagnostics.fit(X, y)))
    assert list(diagnostics.verdict_.scores) == ["NaiveBayes", "WeightedGNB", WITH]
    assert "does without the encoder" in str(diagnostics.verdict_)
    assert getattr(diagnostics.recommend(), "text_encoder", None) is None


def test_the_command_judges_saves_and_predicts(hub, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.assign(label=y).to_csv("t.csv", index=False)
    NEW[:300].to_csv("new.csv", index=False)
    bars, encoder = [], Counting()
    hub.models["good"] = lambda texts: (
        bars.append(_progress._bar) or encoder.encode(texts)
    )
    line = "t.csv --target label --text-encoder good --save m.json"
    assert main(line.split()) == 0
    assert "text_encoder='good'" in capsys.readouterr().out
    assert (hub.asked, set(encoder.seen.values())) == (["good"], {1})
    assert bars[2].endswith(f"] 256 of {X['review'].count() - 2}")
    assert main(["--model", "m.json", "--onnx", "m.onnx"]) == 1
    assert "free text" in capsys.readouterr().err
    line = "new.csv --model m.json --output o.csv --html o.html"
    assert main(line.split()) == 1
    assert "--text-encoder" in capsys.readouterr().err
    encoder.seen.clear()
    assert main([*line.split(), "--text-encoder", "good"]) == 0
    assert set(encoder.seen.values()) == {1}
    found = pd.read_csv("o.csv")
    assert np.mean(found["prediction"] == NEW_Y[:300]) > 0.9
    assert found["reason_1"].str.startswith("meaning of review (+").sum() > 100
