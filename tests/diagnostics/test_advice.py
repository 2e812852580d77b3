"""What the verdict recommends, and that its words agree with its tables."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import (
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

from benchmarks.causes._planted import PLANTED
from benchmarks.verdict._simulations import independent
from sknbdiag import DependencyDiagnostics, NaiveBayes, WeightedGNB
from sknbdiag._diagnostics._estimator import findings_of
from tests.family import CLASSIFIERS, QUICK, dependent_table


def repeated_fact(n_rows, seed=0):
    """Return a class of about 6%, and one weak fact that 30 columns repeat."""
    rng = np.random.default_rng(seed)
    fact = rng.normal(size=n_rows)
    y = rng.random(n_rows) < 1 / (1 + np.exp(3 - 0.6 * fact))
    return fact[:, None] + 0.7 * rng.normal(size=(n_rows, 30)), y


def duplicated_label(n_rows=2000):
    """Return a noisy label six times: sound decisions, and far too sure of them."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    return np.tile((y ^ (rng.random(n_rows) < 0.2))[:, None], 6), y


@pytest.mark.parametrize("options", [{}, {"candidates": None}])
def test_the_default_compares_every_model(options):
    X = np.random.default_rng(0).integers(2, size=(2000, 4))
    verdict = DependencyDiagnostics(**options).fit(X, X[:, :3].sum(axis=1) % 2).verdict_
    assert {cls.__name__ for cls in CLASSIFIERS} <= set(verdict.scores)
    assert (
        verdict.sentences[0] == "Naive Bayes is not good enough here: use WeightedGNB."
    )


def test_a_short_lists_headline_speaks_only_of_that_list():
    X, y = independent(np.random.default_rng(0), 6, 3, 2, 1.0)
    whole, short = (
        DependencyDiagnostics(candidates=c).fit(X, y).verdict_ for c in ("all", ["TAN"])
    )
    assert whole.adequate is short.adequate is True
    assert whole.sentences[0] == "Naive Bayes is good enough here."
    assert "TAN" in short.sentences[0]
    assert "good enough" not in short.sentences[0]


@pytest.mark.parametrize(("levels", "model"), [(3, NaiveBayes()), (0, GaussianNB())])
def test_naive_bayes_stays_where_it_is_the_true_model(levels, model):
    kept = 0
    for seed in range(5):
        X, y = independent(np.random.default_rng(seed), 6, levels, 2, 0.5, n_rows=3000)
        diagnostics = DependencyDiagnostics(estimator=model).fit(X, y)
        kept += type(diagnostics.recommend()) is type(model)
    assert kept >= 4


def test_the_headline_tells_decisions_from_probabilities():
    X, y = duplicated_label()
    diagnostics = DependencyDiagnostics().fit(X, y)
    headline = diagnostics.verdict_.sentences[0]
    assert diagnostics.verdict_.adequate is True
    assert re.search("decisions are good enough.*probabilities are poor: use", headline)
    proba = diagnostics.recommend().fit(X, y).predict_proba(X)
    assert log_loss(y, proba) == pytest.approx(
        -0.8 * np.log(0.8) - 0.2 * np.log(0.2), abs=0.03
    )


def test_a_few_rows_lean_to_the_model_that_usually_wins(load):
    X, y = load("Hepatitis")
    diagnostics = DependencyDiagnostics().fit(X, y)
    assert diagnostics.verdict_.adequate is not True
    assert type(diagnostics.recommend()) is WeightedGNB


@pytest.mark.parametrize("scoring", [None, "accuracy"])
@pytest.mark.parametrize("candidates", ["all", ["SymmetricGNB", "AODE"]])
def test_nothing_that_loses_to_the_class_shares_is_recommended(candidates, scoring):
    X, y = repeated_fact(8000)
    diagnostics = DependencyDiagnostics(candidates=candidates, scoring=scoring)
    diagnostics = pickle.loads(pickle.dumps(diagnostics.fit(X[:3000], y[:3000])))
    ours, guess = (
        log_loss(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:]))
        for model in (diagnostics.recommend(), DummyClassifier())
    )
    assert ours <= guess
    verdict = diagnostics.verdict_
    assert verdict.recommended == (
        "WeightedGNB" if candidates == "all" else "DummyClassifier"
    )
    assert verdict.recommended in verdict.scores
    assert f"model = {verdict.recommended}(" in diagnostics.to_html()


def test_a_model_that_ranks_well_is_kept_with_a_word_on_its_probabilities():
    diagnostics = DependencyDiagnostics(candidates=["SymmetricGNB"], scoring="roc_auc")
    verdict = diagnostics.fit(*repeated_fact(3000)).verdict_
    assert verdict.recommended != "DummyClassifier"
    assert "worse than the class shares" in str(verdict)


@pytest.mark.filterwarnings("ignore:.*cannot pair every level")
def test_very_wide_input_gets_an_answer():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = sparse.hstack(
        [
            sparse.csr_array(rng.random((2000, 12)) < np.where(y, 0.7, 0.1)[:, None]),
            sparse.random(2000, 20_000, 2e-4, random_state=rng) > 0,
        ]
    )
    verdict = DependencyDiagnostics(max_memory=2**24).fit(X * 1.0, y).verdict_
    assert verdict.adequate is True
    assert "tried" in verdict.sentences[0]
    assert "unpaired" not in verdict.cautions
    assert re.search(r"paired [\d,]+ of the [\d,]+ values", str(verdict))


@pytest.mark.filterwarnings("ignore:.*cannot pair every level")
@pytest.mark.usefixtures("one_repeat")
def test_the_remedy_for_unpaired_levels_pairs_them_all():
    X, y = dependent_table(0, 300, 12, n_levels=6)
    diagnostics = DependencyDiagnostics(candidates=["TAN"], max_memory=2**16).fit(X, y)
    remedy = re.search(r"pass (.*), or drop", diagnostics.verdict_.cautions["unpaired"])
    diagnostics.set_params(**eval(f"dict({remedy[1].replace(' and', ',')})"))
    assert "TAN" in diagnostics.fit(X, y).verdict_.scores


@pytest.mark.usefixtures("one_repeat")
def test_a_model_that_is_past_its_limits_is_skipped_by_name():
    X, y = dependent_table(0, 30, 2, 2)
    X, first = np.unique(X, axis=0, return_index=True)
    verdict = DependencyDiagnostics().fit(X, y[first], np.full(len(X), 1e20)).verdict_
    assert "WeightedGNB" not in verdict.scores
    assert "WeightedGNB takes at most" in str(verdict)


@pytest.mark.parametrize("name", ["telco", "XOR", "Five duplicates of a feature"])
def test_every_figure_in_the_words_is_in_the_tables(name, request):
    X, y = (
        request.getfixturevalue(name)
        if name == "telco"
        else PLANTED[name].table(0, 2000)
    )
    diagnostics = DependencyDiagnostics(candidates=["WeightedGNB"]).fit(X, y)
    verdict, steps = diagnostics.verdict_, diagnostics.causes_
    errors = np.r_[verdict.errors["NaiveBayes"], 1 - steps["score"]]
    best_before = np.minimum.accumulate(errors)[:-1]
    in_table = [
        (f"{start:.1%}", f"{end:.1%}")
        for start, end in zip(best_before, errors[1:], strict=True)
    ]
    moves = re.findall(r"from ([\d.]+%) to ([\d.]+%)", str(verdict))
    assert set(moves) <= set(in_table)
    assert in_table[steps["gain"].argmax()] in moves
    assert f"against {verdict.errors['WeightedGNB']:.1%} for WeightedGNB" in str(
        verdict
    )
    assert ("eighting each" in str(verdict)) == name.startswith("Five")


def test_bins_are_blamed_only_for_what_lies_within_them():
    rng = np.random.default_rng(0)
    amount, noise = rng.random(3000), rng.normal(size=3000)
    thin_tail = DependencyDiagnostics(candidates=["WeightedGNB"]).fit(
        {"amount": amount, "noise": noise}, (amount > 0.96) ^ (rng.random(3000) < 0.01)
    )
    assert "Its bins miss the effect of amount" in str(thin_tail.verdict_)
    # Each of 150 values is counted on 20 rows, and only their order could help.
    step = rng.integers(150, size=3000)
    exact = DependencyDiagnostics(
        n_bins=150, candidates=["WeightedGNB"], scoring="neg_log_loss"
    )
    exact.fit({"step": step}, rng.random(3000) < 0.2 + step / 250)
    assert exact.causes_["gain"].argmax() == 2
    assert "bins" not in str(exact.verdict_)


def test_a_better_naive_bayes_is_no_sign_of_an_interaction():
    X, y = PLANTED["Two humps, under GaussianNB"].table(0, 2000)
    diagnostics = DependencyDiagnostics(estimator=GaussianNB(), candidates=QUICK)
    assert diagnostics.fit(X, y).verdict_.recommended == "NaiveBayes"
    assert "act together" not in str(diagnostics.verdict_)


def test_the_report_shows_how_each_class_fares():
    X, y = dependent_table(0, 600)
    labels = np.array(["<a>", "b", "c"])[y]
    diagnostics = DependencyDiagnostics(candidates=["TAN"], cv=KFold(3)).fit(X, labels)
    page = pickle.loads(pickle.dumps(diagnostics)).to_html()
    cells = re.search(r'(?s)class="nb-classes".*?</table>', page)[0]
    assert diagnostics.verdict_.recommended == "TAN"
    for at, model in enumerate([NaiveBayes(), diagnostics.recommend()]):
        predicted = cross_val_predict(model, X, y, cv=KFold(3))
        shares = confusion_matrix(y, predicted, normalize="true")
        results = findings_of(diagnostics).class_results
        np.testing.assert_allclose(results["recall"][:, at], shares.diagonal())
        worst = 1 + shares[0, 1:].argmax()
        assert (
            f"{shares[0, 0]:.1%}<small>{shares[0, worst]:.1%} taken for {'abc'[worst]}"
            in cells
        )
    for label, count in pd.Series(labels).value_counts().items():
        assert f"{label.replace('<a>', '&lt;a&gt;')}</th><td>{count}<" in cells


def test_a_guess_knows_no_more_of_the_future_than_the_models():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < np.linspace(0.05, 0.95, 2000)
    X, cv = rng.normal(size=(2000, 2)) + 0.3 * y[:, None], TimeSeriesSplit(4)
    diagnostics = DependencyDiagnostics(cv=cv, scoring="neg_log_loss", candidates=QUICK)
    verdict = diagnostics.fit(X, y).verdict_
    real = cross_val_score(DummyClassifier(), X, y, cv=cv, scoring="neg_log_loss")
    assert verdict.baseline == pytest.approx(real.mean(), rel=0.01)
    assert verdict.recommended != "DummyClassifier"


def test_infinite_values_get_a_verdict():
    X, y = independent(np.random.default_rng(0), 3, 0, 2, 2.0, n_rows=2000)
    verdict = DependencyDiagnostics().fit(np.where(X > 3, np.inf, X), y).verdict_
    assert verdict.errors["NaiveBayes"] < 0.1


def test_a_tie_in_error_is_suspect_beside_a_far_better_model():
    """A scale tips by weight times distance. Naive Bayes can never call a balance."""
    X = np.indices((5, 5, 5, 5)).reshape(4, -1).T + 1
    y = np.sign(X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3])
    for seed in range(3):
        rows = np.random.default_rng(seed).permutation(625)[:440]
        assert (
            DependencyDiagnostics().fit(X[rows], y[rows]).verdict_.adequate is not True
        )
