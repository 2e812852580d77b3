"""The count-based classifiers' text term, and what all classifiers do with text."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import sknbdiag.dask
from sknbdiag import AODE, TAN, Discretizer, NaiveBayes, WeightedGNB, export
from sknbdiag._classifiers._base import model_of
from sknbdiag._classifiers._multinomial import text_change
from sknbdiag._classifiers._registry import COUNT_BASED
from sknbdiag._classifiers._statistics import CountStatistics
from sknbdiag._columns._input import read_input
from sknbdiag._columns._target import read_target
from sknbdiag._counts._counting import Batch, count_marginals
from sknbdiag._diagnostics._text import shaded
from tests.family import saved_text

from .corpora import BAD, GOOD, mixed, reviews, titles

EVERY = pytest.mark.parametrize("kind", [*COUNT_BASED, WeightedGNB])
BOTH = pytest.mark.parametrize("kind", [NaiveBayes, WeightedGNB])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_multinomial_naive_bayes_on_flags(n_classes):
    (texts, y), new = reviews(n_classes=n_classes), reviews(50, 1)[0]
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    words = CountVectorizer(binary=True, min_df=2).fit(texts)
    peer = MultinomialNB(alpha=0.7, fit_prior=False)
    peer.fit(words.transform(texts), y, weights)
    ours = NaiveBayes(alpha=0.7, class_prior="uniform").fit(texts, y, weights)
    expected = peer.predict_joint_log_proba(words.transform(new))
    assert_allclose(ours.predict_joint_log_proba(new), expected)


def test_a_word_never_counts_for_a_class_that_lacks_it():
    texts = [
        f"the {word} one {i}" for i, word in enumerate(["big"] * 198 + ["odd"] * 2)
    ]
    model = NaiveBayes().fit([*texts, "the big a", "the big b"], [0] * 200 + [1] * 2)
    table = model.term_table(0)
    assert table["value"][table["x0"] == "odd"] < 0


@pytest.mark.parametrize("kind", COUNT_BASED)
def test_every_model_adds_the_same_term_to_its_own_score(kind):
    (X, y), new = mixed(), mixed(50, 1)[0]
    others, text = ["price", "shop"], NaiveBayes().fit(X[["review"]], y)
    expected = kind().fit(X[others], y).predict_joint_log_proba(new[others])
    expected += text.predict_joint_log_proba(new[["review"]]) - text.class_log_prior_
    assert_allclose(kind().fit(X, y).predict_joint_log_proba(new), expected)


@EVERY
@pytest.mark.parametrize("n_classes", [2, 3])
def test_explanations_sum_to_the_score(kind, n_classes):
    model, new = kind().fit(*mixed(n_classes=n_classes)), mixed(30, 1)[0]
    new.loc[:3, "review"] = [None, "", "ωωω", "Superb, superb; SUPERBLY cold"]
    scores, table = model.predict_joint_log_proba(new), pd.DataFrame(model.explain(new))
    assert_allclose(table.groupby(["row", "class"])["value"].sum().unstack(), scores)
    assert 'review has "superb"' in set(table["term"][table["row"] == 3])
    if hasattr(model, "contributions"):
        parts = model.contributions(new)
        assert parts.shape[-1] == 4
        assert_allclose(
            parts.sum(axis=-1),
            scores if n_classes > 2 else model.decision_function(new),
        )


@BOTH
def test_spans_shade_the_words_of_the_document(kind):
    model = kind().fit(*reviews())
    text = "ﬁne ＳＵＰＥＲＢ kab, but Awful and superb"
    pieces = shaded(model_of(model).texts[0], text, 1)
    by_words, scores = dict(pieces), np.array([part for _, part in pieces])
    assert "".join(piece for piece, _ in pieces) == text
    assert by_words["ＳＵＰＥＲＢ"] > 0 > by_words["Awful"]
    assert_allclose(scores.sum(), model.contributions([text])[0, 0])


@BOTH
def test_the_table_has_tokens_and_their_counts(kind):
    X, y = mixed()
    model = kind().fit(X, y)
    table = pd.DataFrame(model.term_table("review"))
    words = table[table["kind"] == "word"].set_index("review")
    assert set(words.index[:8]) == {*GOOD, *BAD}
    assert (words["value"][GOOD] > 0).all()
    assert_allclose(words["count"]["tasty"], X["review"].str.contains("tasty").sum())
    assert_allclose(words["count"]["(missing)"], X["review"].isna().sum())
    assert model.feature_importances_.argmax() == 1


@BOTH
@pytest.mark.parametrize(
    "form",
    [tuple, np.array, pd.Series, pl.Series, pa.array, lambda t: pd.Series(t, name="a")],
)
def test_one_sequence_of_strings_is_text(kind, form):
    texts, y = reviews(60)
    expected = kind().fit([[text] for text in texts], y).predict_proba(texts)
    model = kind().fit(form(texts), y)
    assert_allclose(model.predict_proba(form(texts)), expected)
    assert_allclose(model.predict_proba(texts[:1]), expected[:1])


@BOTH
def test_odd_texts(kind):
    texts, y = reviews()
    model = kind().fit([*texts[2:], None, "superb " * 150_000], [*y[2:], 0, 1])
    huge = "tasty kab " * 100_000
    proba = model.predict_proba([None, "", np.nan, huge, "tasty kab tasty kab", "ωω"])
    assert_allclose(proba[:3], proba[[0, 0, 0]])
    assert_allclose(proba[3], proba[4])
    assert_allclose(proba[5, 1], y.mean(), atol=0.01)
    assert_allclose(model.predict_proba([[np.nan]]), proba[:1])
    assert len(model.explain([huge])["row"]) < 20
    assert_allclose(
        kind().fit(["a", "b", "c", ""], [0, 1, 0, 1]).predict_proba(["a"]),
        0.5,
        atol=0.02,
    )


@BOTH
@pytest.mark.parametrize(
    "letters", [(0x4E00, 0x4F00), (0x0E01, 0x0E2E), (0x1F600, 0x1F640)]
)
def test_scripts_without_spaces(kind, letters):
    rng, letters = np.random.default_rng(0), list(map(chr, range(*letters)))
    y, cues = rng.integers(2, size=600), ["".join(letters[:3]), "".join(letters[3:6])]
    texts = [
        "".join([*rng.choice(letters, 15), cues[c], *rng.choice(letters, 9)]) for c in y
    ]
    assert kind().fit(texts[:400], y[:400]).score(texts[400:], y[400:]) > 0.95


@BOTH
def test_phrases_that_recur_are_read_both_ways(kind):
    model = kind().fit(*titles())
    new = ["Chief Kab Officer", "Junior Kab Officer", "Chief Cook", "Junior Cook"]
    assert model.predict(pd.DataFrame({"title": new})).tolist() == [0, 1, 1, 0]
    assert {"category", "word"} <= set(model.term_table("title")["kind"])


@pytest.mark.parametrize("kind", [NaiveBayes, AODE])
@pytest.mark.parametrize("size", [1, 7, 300])
def test_batches_add_up_to_the_fit(kind, size):
    (X, y), new = mixed(40 if size == 1 else 700), mixed(50, 1)[0].drop(columns="price")
    X, model = X.drop(columns="price"), kind()
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], [0, 1])
        model = pickle.loads(pickle.dumps(model)) if start == 300 else model
    assert_allclose(model.predict_proba(new), kind().fit(X, y).predict_proba(new))


def test_batches_of_phrases_add_up_too():
    (X, y), model = titles(1200), NaiveBayes()
    new = pd.concat([X[:50], pd.DataFrame({"title": ["Chief Cook"]})])
    first = X.drop_duplicates().index[:30]
    model.partial_fit(X.loc[first], y[first], [0, 1])
    assert model.columns_["read_as"][0] != "category and text"  # No title recurs yet.
    rest = X.drop(first)
    for part in np.array_split(rest.index, 9):
        model.partial_fit(X.loc[part], y[part])
    assert_allclose(model.predict_proba(new), NaiveBayes().fit(X, y).predict_proba(new))


@pytest.mark.parametrize("kind", [NaiveBayes, TAN, WeightedGNB])
@pytest.mark.parametrize("n_parts", [2, 9])
def test_partitions_add_up_to_the_fit(kind, n_parts):
    (X, y), new = mixed(1300), mixed(50, 1)[0].drop(columns="price")
    X = X.drop(columns="price")
    model = sknbdiag.dask.fit(kind(), dd.from_pandas(X.assign(y=y), n_parts), "y")
    expected = kind().fit(X, y).predict_proba(new)
    assert_allclose(model.predict_proba(new), expected, atol=1e-6)


def test_a_dask_series_is_text():
    texts, y = reviews()
    frame = dd.from_pandas(pd.DataFrame({"text": texts, "y": y}), 3)
    model = sknbdiag.dask.fit(NaiveBayes(), frame["text"], frame["y"])
    proba = sknbdiag.dask.predict_proba(model, frame["text"], as_frame=True).compute()
    assert_allclose(proba, NaiveBayes().fit(texts, y).predict_proba(texts))


def test_counts_subtract_and_rows_are_left_out():
    texts, y = reviews(30)
    model = NaiveBayes(alpha=1.0).fit(texts, y)
    fitted, table = model_of(model), read_input(texts)
    encoder, counted = fitted.encoder, model._progress.counted
    statistics = CountStatistics(counted, model.classes_, model._fitted_parameters)
    words = CountVectorizer(binary=True, vocabulary=encoder.texts[0].vocabulary.strings)
    flags = words.transform(texts).toarray()

    part = table.take(np.arange(10))
    batch = Batch(part, read_target(y[:10], 10, None), encoder.bind(part), 1)
    rest = statistics.counts.without(count_marginals(batch, encoder.offsets))
    assert_allclose(rest.tokens[0], np.eye(2)[y[10:]].T @ flags[10:])

    block = encoder.bind(table)(slice(0, 30))
    change = text_change(statistics, fitted.texts, block, y, np.ones(30))
    for i, scores in enumerate(fitted.text_scores(block) + change):
        peer = MultinomialNB().fit(np.delete(flags, i, 0), np.delete(y, i))
        assert_allclose(scores, peer.feature_log_prob_ @ flags[i])


@EVERY
def test_stored_models_predict_alike_and_name_no_rare_token(kind, tmp_path):
    (X, y), new = mixed(100), mixed(30, 1)[0]
    weights = 1 + np.arange(300) % 4
    models = [kind().fit(pd.concat([X] * 3), np.tile(y, 3), weights)]
    if kind is not WeightedGNB:
        models.append(kind().partial_fit(X, y, [0, 1]).partial_fit(X, y))
    for model in models:
        export.save(model, tmp_path / "model.json")
        assert "secret0" not in (text := saved_text(tmp_path / "model.json"))
        assert "superb" in text
        for loaded in (
            export.load(tmp_path / "model.json"),
            pickle.loads(pickle.dumps(model)),
        ):
            np.testing.assert_array_equal(
                loaded.predict_proba(new), model.predict_proba(new)
            )


def test_a_phrase_of_one_heavy_row_is_not_stored(tmp_path):
    X, y = titles()
    X.loc[0, "title"], X["pay"] = "Keeper Of Bees", np.sqrt(X.index)
    export.save(NaiveBayes().fit(X, y, np.r_[50, np.ones(len(y) - 1)]), tmp_path / "m")
    assert "keeper" not in saved_text(tmp_path / "m").lower()


@BOTH
def test_the_vocabulary_obeys_max_memory(kind):
    model = kind(max_memory=40_000).fit(*reviews())
    assert len(model.term_table(0)["value"]) < 80
    assert model.score(*reviews(200, 1)) > 0.85


def test_text_features_chooses_the_columns():
    X, y = mixed()
    with pytest.warns(UserWarning, match="'review' holds free text"):
        assert NaiveBayes(text_features=None).fit(X, y).feature_importances_[1] == 0
    for chosen in ["review", "shop"], [1, 2], [False, True, True]:
        table = NaiveBayes(text_features=chosen).fit(X, y).term_table("shop")
        assert "kind" in table
    assert "kind" not in NaiveBayes(categorical_features=["review"]).fit(
        X, y
    ).term_table(1)


def test_mistakes_are_named():
    X, y = mixed()
    model = NaiveBayes().fit(X, y)
    for call, message in [
        (lambda: export.to_sql(model, "t", dialect="sqlite"), "'review' as free text"),
        (lambda: model.predict(X.assign(review=1.5)), "'review' was text in fit"),
        (lambda: model.predict(["a", "b", "c"]), "Expected a 2D table"),
        (lambda: Discretizer().fit(["a", "b"]), "Expected a 2D table"),
        (lambda: NaiveBayes(text_features=["price"]).fit(X, y), "holds numbers"),
        (
            lambda: NaiveBayes(text_features=["reviews"]).fit(X, y),
            "nearest is 'review'",
        ),
        (lambda: NaiveBayes(text_features="review").fit(X, y), "text_features"),
        (
            lambda: WeightedGNB(monotonic_cst={"review": 1}).fit(X, y),
            "'review', which is",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@BOTH
def test_the_words_of_a_recurring_text_are_kept(kind):
    model = kind().fit(["i love it", "i hate it"] * 50, [1, 0] * 50)
    assert model.predict(["love", "hate"]).tolist() == [1, 0]


@BOTH
def test_a_batch_of_only_missing_texts_is_read_as_texts(kind):
    model = kind().fit(*reviews())
    expected = model.predict_proba(["superb", None])[1:]
    for batch in [None], [np.nan], pd.Series([np.nan]), np.array([None]):
        np.testing.assert_allclose(model.predict_proba(batch), expected)
