"""The diagnostics of a large sample approach those of its distribution."""

import numpy as np
import pytest

from sknbdiag import DependencyDiagnostics
from sknbdiag.theory import JointDistribution, make_stephens

PAIRS = [("x0", "x1"), ("x2", "x3")]


def two_classes():
    return make_stephens(1).concatenate(make_stephens(7))


def three_classes():
    tables = np.random.default_rng(0).dirichlet([2] * 6, (2, 3)).reshape(2, 3, 2, 3)
    first, second = (JointDistribution(table, [0.2, 0.3, 0.5]) for table in tables)
    return first.concatenate(second)


def figures(exact, found):
    """Yield the name, estimate and exact value of everything that both report."""
    joint = np.einsum("c,c...->c...", exact.prior, exact.likelihoods)
    weight, parts = joint.sum(axis=0), exact.decompose(PAIRS)
    yield (
        "mean_score_error_",
        found.mean_score_error_,
        np.sum(weight * abs(parts.total)),
    )

    cells = np.array(list(np.ndindex(weight.shape)))
    rows = dict(
        zip(found.get_feature_names_out(), found.transform(cells).T, strict=True)
    )
    for name, value in [
        ("score_error", parts.total),
        ("abs_score_error", parts.abs_total),
        ("correction_1", parts.by_class[1]),
        ("log_posterior_1", np.log(exact.naive().posterior()[1])),
    ]:
        yield (
            name,
            np.average(abs(rows[name] - value.ravel()), weights=weight.ravel()),
            0,
        )

    for i, name in enumerate(found.features_["feature"]):
        single = exact.marginal([name])
        yield "entropy", found.features_["entropy"][i], single.conditional_entropy()
        yield (
            "information",
            found.features_["information"][i],
            single.mutual_information(),
        )

    pairs = found.pairs_
    for i, names in enumerate(zip(pairs["feature_a"], pairs["feature_b"], strict=True)):
        pair, local = exact.marginal(names), exact.decompose([names])
        gain = np.log(exact.factorize([names]).posterior() / exact.naive().posterior())
        for name, value in [
            ("cmi", pair.conditional_mutual_information()),
            ("information_loss", pair.information_loss()),
            ("d2", pair.errors().d2),
            ("mean_score_error", np.sum(weight * abs(local.total))),
            ("gain", np.sum(joint * gain)),
        ]:
            yield name, pairs[name][i], value

    table, errors = found.schemata(None, pair=[0, 1]), exact.marginal([0, 1]).errors()
    index = tuple(table[name].astype(int) for name in ("class", "value_a", "value_b"))
    for name in ("likelihood_error", "relative_error", "score_error"):
        yield f"schemata {name}", table[name], getattr(errors, name)[index]


def largest_gaps(exact, X, y, **fit_parameters):
    found = DependencyDiagnostics(candidates=[], subsample=None)
    gaps = {}
    for name, estimate, value in figures(exact, found.fit(X, y, **fit_parameters)):
        gaps[name] = max(gaps.get(name, 0), np.abs(estimate - value).max())
    return gaps


@pytest.mark.parametrize("make", [two_classes, three_classes])
def test_gaps_shrink_as_the_sample_grows(make):
    exact = make()
    small, large = (
        largest_gaps(exact, *exact.sample(n, random_state=0)) for n in (1000, 200_000)
    )
    # The noise falls by a factor of 14, the root of the sizes' ratio.
    assert [name for name in large if not large[name] < small[name] / 3] == []


@pytest.mark.parametrize("make", [two_classes, three_classes])
def test_gaps_vanish_on_the_expected_counts_of_a_huge_sample(make):
    exact = make()
    y, *columns = np.indices(exact.likelihoods.shape).reshape(5, -1)
    counts = 1e10 * exact.prior[y] * exact.likelihoods.ravel()
    gaps = largest_gaps(exact, np.transpose(columns), y, sample_weight=counts)
    assert gaps == pytest.approx(dict.fromkeys(gaps, 0), abs=1e-6)
