import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sknbdiag.theory import JointDistribution, make_parity, make_stephens

HALVES = [[0.5, 0.5], [0.5, 0.5]]


@pytest.fixture
def labelled():
    table = np.random.default_rng(0).dirichlet([5] * 24, 3).reshape(3, 2, 3, 4)
    return JointDistribution(
        table,
        [0.2, 0.3, 0.5],
        classes=["u", "v", "w"],
        feature_names=["a", "b", "c"],
        levels=[["no", "yes"], ["(-inf, 1]", "(1, 2]", "(2, inf)"], range(4)],
    )


def test_input_is_copied_and_frozen():
    table = np.array(HALVES)
    distribution = JointDistribution(table)
    table[0] = [1, 0]
    assert_array_equal(distribution.likelihoods, HALVES)
    with pytest.raises(ValueError, match="read-only"):
        distribution.likelihoods[0] = [1, 0]


def test_float32_is_rescaled():
    distribution = JointDistribution(np.full((2, 3), 1 / 3, np.float32))
    assert_allclose(distribution.likelihoods, 1 / 3, rtol=1e-15)


def test_pickle_names_only_the_public_path(labelled):
    error = labelled.bayes_error()
    stored = pickle.dumps(labelled)
    assert b"sknbdiag.theory._" not in stored
    loaded = pickle.loads(stored)
    assert loaded.levels == labelled.levels
    assert loaded.bayes_error() == pytest.approx(error)


def test_marginal_takes_the_order_asked_for(labelled):
    marginal = labelled.marginal(["c", 0])
    assert_allclose(marginal.likelihoods, np.einsum("kabc->kca", labelled.likelihoods))
    assert marginal.feature_names == ("c", "a")
    assert marginal.levels == ((0, 1, 2, 3), ("no", "yes"))


def test_a_class_left_out_of_a_factorization_stays_naive(labelled):
    found = labelled.factorize({"v": [("c", "b", "a")]}).likelihoods
    assert_allclose(found[1], labelled.likelihoods[1])
    assert_allclose(found[[0, 2]], labelled.naive().likelihoods[[0, 2]])


def test_concatenate(labelled):
    left, right = labelled.marginal(["c"]), labelled.marginal(["a", "b"])
    both = left.concatenate(right)
    expected = np.einsum("kc,kab->kcab", left.likelihoods, right.likelihoods)
    assert_allclose(both.likelihoods, expected)
    assert both.feature_names == ("c", "a", "b")
    assert left.concatenate(left).feature_names == ("x0", "x1")
    chosen = make_parity().concatenate(make_stephens(1), prior=[0.25, 0.75])
    assert_array_equal(chosen.prior, [0.25, 0.75])


def test_swap_classes_keeps_the_prior(labelled):
    swapped = labelled.swap_classes(["u", "w"])
    assert_allclose(swapped.likelihoods, labelled.likelihoods[::-1])
    assert_allclose(swapped.prior, [0.2, 0.3, 0.5])


def test_sample_is_seeded_and_follows_the_distribution(labelled):
    X, y = labelled.sample(20_000, random_state=0)
    assert_array_equal(X, labelled.sample(20_000, random_state=0)[0])
    counts = stats.contingency.crosstab(y, *X.T).count
    expected = 20_000 * np.einsum("k,kabc->kabc", labelled.prior, labelled.likelihoods)
    assert stats.chisquare(counts.ravel(), expected.ravel()).pvalue > 0.01


def test_schemata_are_labelled(labelled):
    table = labelled.schemata()
    assert {len(column) for column in table.values()} == {72}
    row = (table["schema"] == "a = yes, b in (1, 2], c = 3") & (table["class"] == "w")
    assert table["likelihood"][row] == labelled.likelihoods[2, 1, 1, 3]
    assert table["net_score_error"][row] == labelled.errors().net_score_error[1, 1, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"likelihoods": [[0.5, 0.4], [0.5, 0.5]]},
            "sum to 1 within each class; got 0.9",
        ),
        ({"likelihoods": [[1.5, -0.5], [1, 0]]}, r"not negative; got -0.5 at \[0, 1\]"),
        ({"likelihoods": [[np.nan, 1], [1, 0]]}, "finite"),
        ({"likelihoods": [[1], [0.5, 0.5]]}, "rectangular"),
        ({"likelihoods": [["a"], ["b"]]}, "real numbers"),
        ({"likelihoods": [[1j], [1]]}, "real numbers"),
        ({"likelihoods": [0.5, 0.5]}, r"got shape \(2,\)"),
        ({"likelihoods": [[0.5, 0.5]]}, "two classes"),
        ({"likelihoods": [[], []]}, r"got shape \(2, 0\)"),
        ({"likelihoods": np.ones((2, *[1] * 31))}, "at most 30 features"),
        ({"prior": [0.5, 0.6]}, "prior must sum to 1; got 1.1"),
        ({"prior": [0, 1]}, "positive"),
        ({"prior": 0.6}, "each of the 2 classes"),
        ({"classes": ["a", "a"]}, "distinct"),
        ({"feature_names": ["a", "b"]}, "feature_names must have 1"),
        ({"levels": [[1, 2, 3]]}, r"levels\[0\] must have 2"),
    ],
)
def test_bad_tables(arguments, message):
    with pytest.raises(ValueError, match=message):
        JointDistribution(**{"likelihoods": HALVES} | arguments)


@pytest.mark.parametrize(
    "build",
    [
        lambda: JointDistribution(np.broadcast_to(1e-15, (2, *[10**5] * 3))),
        lambda: JointDistribution([[[[1e-15] * 10**5] * 10**5] * 10**5] * 2),
        lambda: (wide := JointDistribution(np.eye(2, 1000))).concatenate(*[wide] * 4),
    ],
)
def test_tables_too_large_to_allocate_are_refused(build):
    with pytest.raises(ValueError, match="at most 4,194,304 entries"):
        build()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: d.marginal(["z"]), ValueError, "Unknown feature 'z'"),
        (lambda d: d.marginal([3]), ValueError, "from 0 to 2"),
        (lambda d: d.marginal([True]), ValueError, "Unknown feature True"),
        (lambda d: d.marginal([]), ValueError, "at least one"),
        (lambda d: d.marginal("ab"), TypeError, "must be a list"),
        (lambda d: d.factorize([0, 1]), TypeError, r"as in \[\(0, 1\)\]"),
        (lambda d: d.factorize([(0, 1), ("b", 2)]), ValueError, "'b' is listed more"),
        (lambda d: d.factorize({0: []}), ValueError, "Unknown class 0"),
        (lambda d: d.swap_classes(), ValueError, "Name the pair"),
        (lambda d: d.concatenate(make_parity()), ValueError, "classes differ"),
        (lambda d: d.concatenate([d]), TypeError, "Expected a JointDistribution"),
        (lambda d: make_parity().concatenate(make_stephens(1)), ValueError, "priors"),
        (lambda d: d.sample(1.5), ValueError, "n_samples"),
        (lambda d: d.entropy(base=1), ValueError, "base"),
        (lambda d: d.entropy(base="bits"), ValueError, "base"),
        (lambda d: d.conditional_entropy(label="z"), ValueError, "Unknown class"),
        (lambda d: d.rank_factorizations(by="auc"), ValueError, "'by' .* Got 'auc'"),
        (lambda d: d.rank_factorizations(max_order=0), ValueError, "max_order"),
    ],
)
def test_bad_arguments(labelled, call, error, message):
    with pytest.raises(error, match=message):
        call(labelled)
