"""A fitted model's review page."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, precision_score, recall_score, roc_auc_score

from sknbdiag import TAN, DependencyDiagnostics, NaiveBayes, WeightedGNB, export
from sknbdiag._classifiers._methods import review_of
from sknbdiag._pages._review import review_page
from tests.additive.test_drift import clients
from tests.family import CLASSIFIERS, dependent_table, quick

REVIEWED = [cls for cls in CLASSIFIERS if hasattr(cls, "term_table")]


class Page(HTMLParser):
    """A page's ``tags``, the names of their ``attributes``, and its ``texts``."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html.partition("</head>")[2])

    def handle_starttag(self, name, attributes):
        self.tags.add(name)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize("cls", REVIEWED)
def test_every_term_is_shown_with_the_numbers_of_its_table(cls, tmp_path):
    X, y = dependent_table(0, 2000, n_classes=2)
    model = cls(categorical_features="all").fit(X, y)
    html = model.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == html
    figures = re.findall(r'(?s)<h3 id="term-\d+">(.*?)</h3>(.*?)</figure>', html)
    assert {f"x{j}" for j in range(5)} <= dict(figures).keys()
    assert (len(figures) > 5) == (cls is not NaiveBayes)
    for title, figure in figures:
        lines = pd.DataFrame(model.term_table(*title.split(" × "))).query("count > 0")
        shown = re.findall(r">([+-][\d.]+)<small>(\S+) to ([^<]+)<", figure)
        expected = lines[["value", "low", "high"]].round(2).to_numpy().tolist()
        assert sorted(np.array(shown, float).tolist()) == sorted(expected)
    export.save(model, tmp_path / "model.json")
    assert export.load(tmp_path / "model.json").to_html() == html


def test_rules_costs_performance_and_drift():
    (X, y), (new, truth) = clients(0, 2000), clients(1, 700)
    model = WeightedGNB(
        monotonic_cst={"amount": 1}, costs={1: 3}, handle_unknown="error"
    ).fit(X, y)
    new = new.assign(town=new.town.str.upper())
    texts = Page(model.to_html(X=new, y=truth)).texts
    words = " ".join(texts)
    model.set_params(handle_unknown="ignore")
    predicted, proba = model.predict(new), model.predict_proba(new)[:, 1]
    cost = np.mean(3 * (truth > predicted) + (truth < predicted))
    for number in cost, log_loss(truth, proba), roc_auc_score(truth, proba):
        assert f"{number:.3f}" in words
    for score in recall_score, precision_score:
        assert f"{score(truth, predicted):.1%}" in texts
    assert "only rise with amount." in words
    assert "above 0.25." in words
    assert "700 new rows: town." in words
    assert "Performance" not in Page(model.to_html(X=new)).texts
    assert "new.csv" in review_page(review_of(model, new, None), None, "new.csv")
    assert "Drift" not in Page(model.to_html()).texts


@pytest.mark.parametrize("cls", REVIEWED)
def test_a_users_text_stays_text_and_nothing_is_loaded(cls):
    odd = '<img src=x onerror="f()">$x</style>'
    X, y = clients(0, 500, 3)
    X = X.assign(town=X.town + odd).rename(columns=lambda name: name + odd)
    y = np.char.add(y.astype(str), odd)
    html = cls(costs={y[0]: 2}).fit(X, y).to_html(X=X, y=y)
    page = Page(html)
    assert f"Ayr{odd}" in page.texts
    assert not page.tags & {"img", "script", "link", "style"}
    assert not page.attributes & {"src", "onerror"}
    assert not re.findall(r'href="[^#]|url\(|@import', html)


@pytest.mark.parametrize("cls", [*REVIEWED, DependencyDiagnostics])
@pytest.mark.parametrize("loadings", [1, 3])
@pytest.mark.usefixtures("one_repeat")
def test_nothing_of_under_five_distinct_rows_is_named(cls, loadings):
    X, y = clients(0, 300)
    rows = np.flatnonzero(y)[:4]
    X.loc[rows, "town"], X.loc[rows, "job"] = "Zedville", "keeper of zedbirds"
    X.loc[rows, "note"] += " zedsson"
    X, y = pd.concat([X] * loadings), np.tile(y, loadings)
    html = quick(cls, text_features=["note", "job"]).fit(X, y).to_html()
    assert "Bath" in html
    assert "zed" not in html.lower()


@pytest.mark.parametrize(
    ("model", "width", "n_classes"), [(NaiveBayes(), 3000, 2), (TAN(), 25, 150)]
)
def test_a_large_model_has_a_page_of_a_sane_size(model, width, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, width)), np.arange(1500) % n_classes
    model.set_params(costs={0: 2}).fit(X, y)
    assert len(model.to_html(X=X, y=y)) < 1_500_000


@pytest.mark.parametrize("cls", REVIEWED)
@pytest.mark.parametrize("y", [[0, 0, 0, 0], [0, 1, 0, 1]])
def test_a_degenerate_model_has_a_page(cls, y):
    dates = pd.to_datetime(["2020-01-01", None, "2021-01-01", "2022-01-01"])
    X = pd.DataFrame(
        {"a": 1, "b": [*"pqrs"], "c": [1, None] * 2, "d": dates, "e": None}
    )
    texts = Page(cls().fit(X, y).to_html(X=X[:1], y=y[:1])).texts
    assert {"Performance", "Drift", "Each term"} <= {*texts}


def test_bad_calls_name_their_cause():
    X, y = dependent_table(0)
    with pytest.raises(NotFittedError):
        NaiveBayes().to_html()
    model = NaiveBayes().fit(X, y)
    with pytest.raises(ValueError, match="y without X"):
        model.to_html(y=y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.to_html(X=X, y=y[1:])
    with pytest.raises(ValueError, match="7"):
        model.to_html(X=X, y=y + 7)
    with pytest.raises(TypeError, match="path"):
        model.to_html(X)


@pytest.mark.parametrize("step", [10_000, 0.1])
def test_merged_bins_leave_no_gaps(step):
    rng = np.random.default_rng(0)
    X = (rng.integers(1, 30, size=(4000, 1)) * step).round(1)
    model = WeightedGNB(monotonic_cst=[1])
    model.fit(X, rng.random(4000) < 0.2 + 0.5 * (X[:, 0] > 12 * step))
    lines = model.term_table(0)
    ends = [label[1:-1].split(", ") for label in lines["x0"]]
    lows, highs = np.array(ends, float).T
    assert [*lows, np.inf] == [-np.inf, *highs]
    assert max(len(end) for pair in ends for end in pair) <= 6
    held = [
        ((low < X) & (high >= X)).sum() for low, high in zip(lows, highs, strict=True)
    ]
    assert held == lines["count"].round().tolist()


def test_both_pages_speak_of_the_positive_class_whichever_sorts_first():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1500), "k": rng.choice([*"abc"], 1500)})
    is_rare, pages = X["x"] + (X["k"] == "a") + rng.logistic(size=1500) > 2, []
    for rare, common, sign in ("AAA", "ZZZ", -1), ("ZZZ", "AAA", 1):
        y = np.where(is_rare, rare, common)
        model = WeightedGNB(monotonic_cst={"x": sign}, costs={rare: 3}).fit(X, y)
        review = model.to_html(X=X.assign(x=X["x"] + 1), y=y)
        report = DependencyDiagnostics(candidates=["TAN"]).fit(X, y).to_html()
        text = " ".join(Page(review).texts + Page(report).texts)
        assert not re.search(f"(odds|probability) of (class )?{common}", text)
        said = re.findall(
            rf"[^.]*\b{rare} (?:may|where|have|is likeliest)[^,:]*?\. ", text
        )
        curve = re.findall(r"[-+]\d\.\d\d to [-+]\d\.\d\d", text)
        pages.append(([s.replace(rare, "").replace(common, "") for s in said], curve))
    assert all(pages[0])
    assert pages[0][1] == pages[1][1]
    assert [s[-40:] for s in pages[0][0]] == [s[-40:] for s in pages[1][0]]


def test_of_many_classes_those_of_lowest_recall_are_listed():
    k = np.r_[np.arange(40).repeat(30), np.full(15, 40)]
    X, y = pd.DataFrame({"c": [f"v{i % 40}" for i in k]}), [f"intent{i:02}" for i in k]
    page = NaiveBayes().fit(X, y).to_html(X=X, y=y)
    assert re.search(r"intent\d+", page[page.index("Performance") :])[0] == "intent40"
    assert "1 column and 1 term." in page


def prices(n_rows=6000):
    rng = np.random.default_rng(0)
    listed, age, noise = rng.normal(size=(3, n_rows))
    X = pd.DataFrame(
        {"listed": listed, "sale": 0.91 * listed + 0.41 * noise, "age": age}
    )
    return X, (X["listed"] - 2 * X["sale"] + age + rng.logistic(size=n_rows) > 0) * 1


def test_a_term_against_its_raw_trend_is_pointed_out_with_a_remedy_that_works():
    X, y = prices()
    words = "".join(Page(WeightedGNB().fit(X, y).to_html()).texts)
    assert "cannot be read alone: listed." in words
    assert "makes up for sale" in words
    assert "monotonic_cst={'listed': -1}" in words
    for model in WeightedGNB(monotonic_cst={"listed": -1}), NaiveBayes():
        assert "runs against" not in model.fit(X, y).to_html()


@pytest.mark.parametrize("cls", REVIEWED)
def test_each_bin_shows_its_raw_rate_unless_it_has_few_rows(cls):
    X, y = prices(900)
    y, edges = np.where(y * (X["age"] > 0), "bad", "good"), [-3, -1, 0, 1]
    html = cls(binning={"sale": edges}).fit(X, y).to_html()
    figure = re.search(r'(?s)">sale</h3>(.*?)</figure>', html)[1]
    rates = pd.Series(y == "bad").groupby(np.digitize(X["sale"], edges)).mean()
    shown = re.findall(r"<td>(–|[\d.]+%)</td>", figure)
    assert shown == ["–", *(f"{rate:.1%}" for rate in rates[rates.index > 0])]
    assert "↑ Raw rate of bad" in figure


def test_drift_in_the_predictions_is_shown():
    X, y = prices()
    model = WeightedGNB().fit(X[:4000], y[:4000])
    assert "the predictions and age" in model.to_html(X=X[4000:].assign(age=2))
    assert "No column is seen" in (html := model.to_html(X=X[4000:]))
    assert f"{model.predict(X[4000:]).mean():.1%}" in Page(html).texts
