"""The verdict, the report, the plots and the command, on text."""

import pickle
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.causes._planted_text import PLANTED_TEXT
from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB, export, plot
from sknbdiag._cli import main

from .corpora import BAD, GOOD, mixed, reviews

pytestmark = pytest.mark.usefixtures("one_repeat")
LENGTH, SMOOTHING, PAIRS, SOUND = PLANTED_TEXT.values()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("problem", PLANTED_TEXT.values(), ids=PLANTED_TEXT)
def test_a_planted_cause_is_named_and_no_other(problem):
    assert problem.named(problem.diagnose(0, 1000)) == (problem is not SOUND, False)


def test_the_pairs_that_are_named_are_the_planted_ones():
    diagnostics = PAIRS.diagnose(1, 1000)
    assert '"not good"' in str(diagnostics.verdict_)
    texts, y = PAIRS.draw(np.random.default_rng(5), 1000)
    model = diagnostics.recommend()
    assert type(model) is WeightedGNB
    assert model.fit(texts[:700], y[:700]).score(texts[700:], y[700:]) > 0.9

    with_pairs = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2)), MultinomialNB(alpha=0.1)
    )
    verdict = DependencyDiagnostics(estimator=with_pairs).fit(texts, y).verdict_
    assert "reads each word apart" not in str(verdict)


def test_the_lighter_smoothing_scores_as_it_would_in_the_pipeline():
    texts, y = SMOOTHING.draw(np.random.default_rng(0), 600)
    given, lighter = (
        make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=a)) for a in (1, 0.1)
    )
    options = {"cv": KFold(3), "scoring": "neg_log_loss"}
    diagnostics = DependencyDiagnostics(estimator=given, **options).fit(texts, y)
    losses = [-cross_val_score(m, texts, y, **options).mean() for m in (given, lighter)]
    words = "alpha=0.1 alone takes the log loss from {:.3f} to {:.3f}".format(*losses)
    assert words in str(diagnostics.verdict_)


def test_a_lighter_smoothing_is_not_suggested_if_it_makes_more_errors():
    """It sharpens the texts that are all cues, and lets noise outvote a lone cue."""
    rng, y = np.random.default_rng(0), np.arange(1200) % 4
    texts = [
        f"cue{c} " + " ".join(f"noise{w}" for w in rng.integers(150, size=2))
        if rng.random() < 0.15
        else " ".join(f"cue{c}x{w}" for w in rng.integers(300, size=2))
        for c in y
    ]
    given, lighter = (
        make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=a)) for a in (1, 0.1)
    )
    for scoring, helps in ("neg_log_loss", True), ("accuracy", False):
        options = {"cv": KFold(3), "scoring": scoring}
        old, new = (cross_val_score(m, texts, y, **options) for m in (given, lighter))
        assert (new.mean() > old.mean()) == helps
        diagnostics = DependencyDiagnostics(estimator=given, **options).fit(texts, y)
        assert ("alpha=0.1" in str(diagnostics.verdict_)) == helps


def test_two_duplicate_texts_repeat_one_another():
    X, y = mixed(600)
    diagnostics = DependencyDiagnostics(candidates=["TAN"]).fit(
        X.assign(again=X.review), y
    )
    assert diagnostics.redundancies_["features"].tolist() == ["review, again"]
    assert not diagnostics.verdict_.cautions


def test_a_texts_information_is_that_of_its_words():
    (texts, y), (noise, _) = reviews(1500, noise=0.4), reviews(1500, seed=1)
    found = (
        DependencyDiagnostics(candidates=[]).fit({"a": texts, "b": noise}, y).features_
    )
    # The topic is the label's in 80% of the rows, and the words show the topic.
    known = np.log(2) + 0.8 * np.log(0.8) + 0.2 * np.log(0.2)
    assert found["information"] == pytest.approx([known, 0], abs=0.04)


@pytest.mark.filterwarnings("ignore:.*holds free text")
def test_text_that_is_not_read_gets_a_caution():
    diagnostics = DependencyDiagnostics(text_features=None, candidates=["TAN"])
    assert "'review'" in diagnostics.fit(*mixed()).verdict_.cautions["text"]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "estimator", [None, make_pipeline(TfidfVectorizer(), MultinomialNB())]
)
def test_the_report_shows_the_words_and_none_of_one_row(n_classes, estimator):
    texts, y = reviews(n_classes=n_classes)
    texts = [f"<script> {text}" for text in texts]
    diagnostics = DependencyDiagnostics(estimator=estimator).fit(texts, y)
    page = diagnostics.to_html()
    assert pickle.loads(pickle.dumps(diagnostics)).to_html() == page
    assert "secret" not in page
    assert "<script>" not in page
    bad, good = re.findall(r"<td>((?:<span dir.*?</span>)+)</td>", page)[:2]
    assert all(word in bad for word in BAD)
    assert all(word in good for word in GOOD)
    (document,) = re.findall(r"<blockquote.*?</blockquote>", page)
    assert "…" in document
    assert "rgba" in document


@pytest.mark.parametrize("kind", [NaiveBayes, WeightedGNB])
def test_the_plots_show_each_classs_words_and_one_document(kind):
    X, y = mixed(800)
    model = kind().fit(X, y)
    ax = plot.term(model, "review")
    words = [label.get_text() for label in ax.get_yticklabels()]
    n_bad = len(ax.containers[0])
    assert set(BAD) <= set(words[:n_bad])
    assert set(GOOD) <= set(words[n_bad:])

    row = X[:1].assign(review="Superb $x$ but\nawful " + "kab " * 900)
    ax = plot.document(model, row, max_lines=3)
    ax.figure.canvas.draw()
    lines = ax.artists[0].get_child().get_children()
    shades = {
        box.get_text(): box.get_children()[0].get_bbox_patch().get_facecolor()
        for box in lines[0].get_children()
    }
    assert len(lines) == 3
    assert shades["Superb"][0] > shades["Superb"][2]  # red
    assert shades["awful"][0] < shades["awful"][2]
    assert f"{model.contributions(row)[0, 1]:+.2f}" in ax.get_title("left")
    with pytest.raises(ValueError, match="no column 'price' as text"):
        plot.document(model, row, column="price")


def test_one_text_is_a_row_for_the_plots():
    model = WeightedGNB().fit(*reviews(n_classes=3))
    for text in "superb and tasty", "", "\u597d" * 200:
        assert plot.document(model, text).get_title("left").startswith("P(")
    assert '"superb"' in plot.waterfall(model, "superb").get_yticklabels()[1].get_text()


def test_the_command_needs_no_flag(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    texts, y = PAIRS.draw(np.random.default_rng(0), 800)
    pd.DataFrame({"review": texts, "label": y}).to_csv("reviews.csv", index=False)
    for flags in [], ["--estimator", "MultinomialNB"], ["--text", "review"]:
        assert (
            main(["reviews.csv", "--target", "label", "--save", "m.json", *flags]) == 0
        )
        out, err = capsys.readouterr()
        assert "use WeightedGNB" in out
        assert '"not good"' in " ".join(out.split())
        assert not err
    new = ["it is not good, not at all", "=good", "12"]
    pd.DataFrame({"review": new}).to_csv("new.csv", index=False)
    assert (
        main(["new.csv", "--model", "m.json", "--output", "out.csv", "--positive", "0"])
        == 0
    )
    found = pd.read_csv("out.csv")
    assert_allclose(
        found["proba_1"], export.load("m.json").predict_proba({"review": new})[:, 1]
    )
    assert found["reason_1"][0].startswith('review has "not good"')
