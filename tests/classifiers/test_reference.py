"""Every count-based classifier equals its slow reference, or scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import CategoricalNB

from sknbdiag import AsymmetricGNB, NaiveBayes, SymmetricGNB
from tests.classifiers.reference import REFERENCES, Reference
from tests.family import COUNTING, dependent_table

CODES = {"categorical_features": "all", "missing": "ignore"}
GNBS = [SymmetricGNB, AsymmetricGNB]


def problem(seed, whole_weights=False):
    """Vary classes, blanks and weights, with a constant, a copy and unseen values."""
    X, y = dependent_table(seed, 130, 6, 2 + seed % 3, missing=0.1 * (seed % 2))
    X[:, 2], X[:, 5] = 7, X[:, 0]
    rng = np.random.default_rng(seed)
    weights = [None, rng.integers(1, 4, 120) * 1.0, rng.uniform(0.3, 2, 120)][seed % 3]
    if whole_weights and weights is not None:
        weights = np.ceil(weights)
    rows = X[120:].copy()
    rows[0, 1], rows[1, 1:], rows[2] = 99, 99, 99
    return X[:120], y[:120], weights, rows


@pytest.mark.parametrize("alpha", [1.0, 0.3])
def test_naive_bayes_is_categorical_nb(alpha):
    X, y = dependent_table(0, n_levels=5)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    shared = {"alpha": alpha, "class_prior": [0.2, 0.5, 0.3]}
    ours = NaiveBayes(categorical_features="all", **shared).fit(X, y, weights)
    peer = CategoricalNB(**shared).fit(X, y, weights)
    for method in "predict_joint_log_proba", "predict_log_proba", "predict_proba":
        assert_allclose(getattr(ours, method)(X), getattr(peer, method)(X), 0, 1e-12)


@pytest.mark.parametrize("cls", GNBS)
@pytest.mark.parametrize("smoothing", ["shrink", "laplace", "paper"])
@pytest.mark.parametrize(
    ("seed", "test"), [*((seed, "normal") for seed in range(4)), (4, "exact")]
)
def test_gnb(cls, smoothing, seed, test):
    X, y, weights, rows = problem(seed, whole_weights=test == "exact")
    options = {"smoothing": smoothing, "min_epsilon": [2, 1][seed % 2]}
    alpha = "auto" if seed in (1, 2) else 0.7
    model = cls(alpha=alpha, significance_test=test, **options, **CODES).fit(
        X, y, weights
    )
    expected = Reference(X, y, weights, alpha).log_scores(
        "gnb", rows, symmetric=cls is SymmetricGNB, test=test, **options
    )
    assert len(model.factorization(rows)["row"]) > 0
    assert_allclose(model.predict_joint_log_proba(rows), expected, 1e-11)


@pytest.mark.parametrize("smoothing", ["shrink", "laplace", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_a_shared_matching_corrects_where_a_pair_is_significant(smoothing, seed):
    X, y, weights, rows = problem(seed)
    model = AsymmetricGNB(matching="shared", smoothing=smoothing, **CODES)
    model, reference = (
        pickle.loads(pickle.dumps(model.fit(X, y, weights))),
        Reference(X, y, weights),
    )
    expected = reference.log_scores("shared", rows, smoothing=smoothing)
    assert_allclose(model.predict_joint_log_proba(rows), expected, 1e-11)
    assert np.abs(model.factorization(rows)["epsilon"]).min() > 2
    lines, sums = model.explain(rows), np.zeros_like(expected)
    np.add.at(sums, (lines["row"], lines["class"]), lines["value"])
    assert_allclose(sums, expected, 1e-11)


@pytest.mark.parametrize("cls", GNBS)
def test_factorization_lists_the_references_pairs(cls):
    X, y, _, rows = problem(0)
    reference, table = Reference(X, y), cls(**CODES).fit(X, y).factorization(rows)
    words, numbers = [], []
    for r, row in enumerate(rows):
        for c in reference.classes:
            for i, j in reference.matching(
                row, reference.classes if cls is SymmetricGNB else [c]
            ):
                words.append((r, c, f"x{i}", f"{row[i]:g}", f"x{j}", f"{row[j]:g}"))
                cell = c, i, row[i], j, row[j]
                numbers.append((reference.epsilon(*cell), reference.score_error(*cell)))
    *named, epsilon, score_error = table.values()
    assert list(zip(*named, strict=True)) == words
    assert_allclose(np.c_[epsilon, score_error], numbers, atol=1e-12)


@pytest.mark.parametrize("cls", GNBS)
@pytest.mark.parametrize("smoothing", ["shrink", "laplace"])
def test_gnb_with_no_pairs_is_naive_bayes(cls, smoothing):
    X, y = dependent_table(1)
    model = cls(min_epsilon=np.inf, smoothing=smoothing).fit(X, y)
    naive = NaiveBayes(alpha="auto" if smoothing == "shrink" else 1.0).fit(X, y)
    assert_allclose(model.predict_proba(X), naive.predict_proba(X))


@pytest.mark.parametrize("cls", COUNTING)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("alpha", ["auto", 0.6])
def test_every_counted_model_equals_its_reference_implementation(cls, seed, alpha):
    X, y, weights, rows = problem(seed)
    reference, rows, joint = (
        Reference(X, y, weights, alpha),
        rows[:5],
        REFERENCES[cls.__name__],
    )
    model = cls(alpha=alpha, **CODES).fit(X, y, weights)
    expected = np.log(
        [[joint(reference, row, c) for c in reference.classes] for row in rows]
    )
    assert_allclose(model.predict_joint_log_proba(rows), expected, 1e-9)


@pytest.mark.parametrize("cls", COUNTING)
def test_class_prior_multiplies_the_score_by_given_over_estimated(cls):
    X, y = dependent_table(2)
    given, estimated = np.array([0.7, 0.1, 0.2]), (np.bincount(y) + 1) / (len(y) + 3)
    expected = cls().fit(X, y).predict_joint_log_proba(X) + np.log(given / estimated)
    assert_allclose(
        cls(class_prior=given).fit(X, y).predict_joint_log_proba(X), expected
    )
    uniform = cls(class_prior="uniform").fit(X, y).predict_proba(X)
    assert_allclose(uniform, cls(class_prior=[1 / 3] * 3).fit(X, y).predict_proba(X))
