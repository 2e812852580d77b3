"""The verdict on a user's own Pipeline."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB
from tests.text.corpora import mixed, reviews

pytestmark = pytest.mark.usefixtures("one_repeat")
TEXTS, Y = reviews(300, noise=0.4)
FRAME, LABELS = mixed(300)
FRAME = FRAME.fillna({"review": ""})


def by_column(*more):
    return make_column_transformer(
        (TfidfVectorizer(), "review"), (OneHotEncoder(), ["shop"]), *more
    )


CASES = {
    "list": (make_pipeline(TfidfVectorizer(), MultinomialNB()), TEXTS, Y),
    "series": (
        make_pipeline(CountVectorizer(), TfidfTransformer(), ComplementNB()),
        pd.Series(TEXTS, np.arange(300)[::-1], name="text"),
        Y,
    ),
    "hashed": (
        make_pipeline(
            HashingVectorizer(n_features=2**14, alternate_sign=False), BernoulliNB()
        ),
        np.array(TEXTS),
        Y,
    ),
    "nested": (
        make_pipeline(
            CountVectorizer(), Pipeline([("no", "passthrough"), ("nb", NaiveBayes())])
        ),
        TEXTS,
        Y,
    ),
    "columns": (make_pipeline(by_column(), MultinomialNB()), FRAME, LABELS),
    "polars": (
        make_pipeline(by_column(), MultinomialNB()),
        pl.from_pandas(FRAME),
        LABELS,
    ),
    "codes": (
        make_pipeline(OrdinalEncoder(), CategoricalNB()).set_output(transform="pandas"),
        FRAME[["shop"]],
        LABELS,
    ),
    "dicts": (
        make_pipeline(DictVectorizer(sparse=False), GaussianNB()),
        FRAME[["price", "shop"]].to_dict("records"),
        LABELS,
    ),
    "alone": (make_pipeline(GaussianNB()), FRAME[["price"]], LABELS),
}


@pytest.mark.parametrize(("pipeline", "X", "y"), CASES.values(), ids=CASES)
def test_it_scores_as_in_cross_val_score_and_the_advice_takes_the_same_x(
    pipeline, X, y
):
    cv = KFold(3, shuffle=True, random_state=0)
    diagnostics = DependencyDiagnostics(
        estimator=pipeline, cv=cv, scoring="neg_log_loss"
    )
    diagnostics = pickle.loads(pickle.dumps(diagnostics.fit(X, y)))
    last = pipeline[-1][-1] if isinstance(pipeline[-1], Pipeline) else pipeline[-1]
    name, score = next(iter(diagnostics.verdict_.scores.items()))
    assert name == type(last).__name__
    assert score == pytest.approx(
        cross_val_score(pipeline, X, y, cv=cv, scoring="neg_log_loss").mean()
    )
    assert diagnostics.recommend().fit(X, y).score(X, y) > 0.55
    assert diagnostics.evaluate(X, y).errors[name] == pytest.approx(
        1 - pipeline.fit(X, y).score(X, y)
    )
    assert diagnostics.to_html().startswith("<!DOCTYPE")


@pytest.mark.usefixtures("one_repeat")
def test_steps_that_read_the_labels_do_not_see_a_folds():
    """On noise, a score is 0.5 with a standard error of 0.05 in each table."""
    pipeline, scores = make_pipeline(SelectKBest(k=10), GaussianNB()), []
    diagnostics = DependencyDiagnostics(estimator=pipeline, candidates=["NaiveBayes"])
    for seed in range(12):
        X, y = np.random.default_rng(seed).normal(size=(100, 150)), np.arange(100) % 2
        own = diagnostics.fit(X, y).verdict_.scores["GaussianNB"]
        scores.append([own, *diagnostics.causes_["score"]])
    assert pipeline.fit(X, y).score(X, y) > 0.7
    assert np.mean(scores, axis=0).max() < 0.53


@pytest.mark.filterwarnings("ignore:.*cannot pair every level")
@pytest.mark.parametrize("n_features", [150, 400])
def test_weights_gain_nothing_on_a_wide_table_of_noise(n_features):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, n_features)), np.arange(100) % 2
    diagnostics = DependencyDiagnostics(
        estimator=GaussianNB(), candidates=["NaiveBayes"]
    ).fit(X, y)
    assert diagnostics.causes_["log_loss"].min() > 0.97 * np.log(2)


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(3)])
def test_the_causes_use_the_names_of_the_steps_outputs(cv):
    texts, y = reviews(800, noise=0.5)
    texts = [text.replace("superb", "san francisco bay") for text in texts]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    diagnostics = DependencyDiagnostics(
        estimator=pipeline, candidates=["NaiveBayes"], cv=cv
    )
    assert (
        diagnostics.fit(texts, y).redundancies_["features"][0] == "bay, francisco, san"
    )
    if cv is None:  # the code of the repair runs
        fix = eval(
            diagnostics.causes_["fix"][0],
            {"CalibratedClassifierCV": CalibratedClassifierCV},
            locals(),
        )
        assert fix.fit(texts, y).score(texts, y) > 0.7


def test_a_step_that_names_nothing_keeps_the_columns_names():
    X, y = mixed(600)
    X = X[["price"]].assign(cost=2 * X.price)
    unnamed = FunctionTransformer(np.asarray)
    for steps, expected in [
        ([StandardScaler(), unnamed], "price, cost"),
        (
            [make_column_transformer((unnamed, ["price", "cost"]))],
            "functiontransformer__price, functiontransformer__cost",
        ),
    ]:
        pipeline = make_pipeline(*steps, GaussianNB())
        diagnostics = DependencyDiagnostics(estimator=pipeline, candidates=["TAN"]).fit(
            X, y
        )
        assert diagnostics.redundancies_["features"].tolist() == [expected]


def checksum(X):
    return np.column_stack([X.sum(axis=1) % 2, X[:, 0]])


def test_the_steps_are_kept_only_where_they_clearly_help():
    rng = np.random.default_rng(0)
    X, flips = rng.integers(2, size=(800, 8)), rng.random(800) < 0.05
    y = checksum(X)[:, 0] ^ X[:, 0] ^ flips  # a pair, but only after the steps
    pipeline = make_pipeline(FunctionTransformer(checksum), BernoulliNB())
    model = DependencyDiagnostics(estimator=pipeline).fit(X, y).recommend()
    assert [type(step) for step in model] == [FunctionTransformer, WeightedGNB]
    assert cross_val_score(model, X, y).mean() > 0.9

    y = X[:, 0] ^ X[:, 1] ^ flips
    pipeline = make_pipeline(StandardScaler(), GaussianNB())
    diagnostics = DependencyDiagnostics(estimator=pipeline)
    diagnostics.fit(X, y, 1 + np.arange(800) % 2, groups=np.arange(800) // 4)
    assert diagnostics.verdict_.adequate is False
    assert not isinstance(diagnostics.recommend(), Pipeline)


@pytest.mark.parametrize(
    "columns", [None, ["price"], [0], slice("price", "price"), [True, False, False]]
)
def test_a_column_that_the_pipeline_drops_gets_a_caution(columns):
    more = [] if columns is None else [(FunctionTransformer(np.abs), columns)]
    pipeline = make_pipeline(by_column(*more), MultinomialNB())
    diagnostics = DependencyDiagnostics(estimator=pipeline, candidates=["NaiveBayes"])
    cautions = diagnostics.fit(FRAME, LABELS).verdict_.cautions
    assert ("drops 'price'," in cautions.get("dropped", "")) == (columns is None)
    assert bool(cautions) == (columns is None)


def test_a_pipeline_must_end_in_a_naive_bayes():
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    with pytest.raises(ValueError, match="a Pipeline that ends in one"):
        DependencyDiagnostics(estimator=pipeline).fit(TEXTS, Y)


@pytest.mark.parametrize(
    ("vectorizer", "written"),
    [
        (CountVectorizer(encoding="latin-1"), lambda text: text.encode("latin-1")),
        (CountVectorizer(analyzer=list), str.split),
    ],
)
def test_the_verdict_takes_the_documents_that_the_vectorizer_does(vectorizer, written):
    rng = np.random.default_rng(0)
    words, y = (
        np.array(["thé", "café", "lait", "pain", "sel", "riz"]),
        np.arange(200) % 2,
    )
    texts = [" ".join(words[c + rng.integers(5, size=rng.integers(5, 9))]) for c in y]
    X, pipeline = list(map(written, texts)), make_pipeline(vectorizer, MultinomialNB())
    cv = KFold(4)
    found = DependencyDiagnostics(estimator=pipeline, candidates=["TAN"], cv=cv).fit(
        X, y
    )
    for name, model, rows in (
        ("MultinomialNB", pipeline, X),
        ("NaiveBayes", NaiveBayes(), texts),
    ):
        expected = cross_val_score(model, rows, y, cv=cv).mean()
        assert found.verdict_.scores[name] == pytest.approx(expected)
    assert (
        found.evaluate(X[:100], y[:100]).scores.keys() == found.verdict_.scores.keys()
    )


def test_routed_weights_and_groups_reach_the_model_after_the_steps():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 2)), rng.integers(1, 3, 200)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = (
            s.set_fit_request(sample_weight=True)
            for s in (StandardScaler(), GaussianNB())
        )
        found = DependencyDiagnostics(
            estimator=make_pipeline(*steps), candidates=["WeightedGNB"]
        )
        found.fit(X, X[:, 0] > 0, weights, groups=np.arange(200) % 50)
    assert found.verdict_.scores["WeightedGNB after your steps"] > 0.9
