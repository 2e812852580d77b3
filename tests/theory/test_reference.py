"""Every measure against a cell-by-cell transcription of the paper's equations."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import stats

from .strategies import distributions, factorized, few


def close(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-9)


class Reference:
    def __init__(self, distribution):
        self.table, self.prior = distribution.likelihoods, distribution.prior
        self.cells = list(product(*map(range, self.table.shape[1:])))
        self.classes = range(len(self.prior))
        self.features = range(self.table.ndim - 1)

    def schema(self, c, x, features):
        index = tuple(x[i] if i in features else slice(None) for i in self.features)
        return self.table[c][index].sum()

    def exact(self, x):
        return np.array([self.table[c][x] for c in self.classes])

    def generalized(self, x, partitions):
        return np.array(
            [
                math.prod(self.schema(c, x, s) for s in partitions[c])
                for c in self.classes
            ]
        )

    def naive(self, x):
        return self.generalized(x, [[[i] for i in self.features]] * len(self.classes))

    def local(self, c, x, features):
        singles = math.prod(self.schema(c, x, [i]) for i in features)
        return math.log(self.schema(c, x, features) / singles)

    def posterior(self, likelihoods):
        return self.prior * likelihoods / (self.prior @ likelihoods)

    def compared_classes(self, x):
        if len(self.classes) == 2:
            return 1, 0
        return np.argsort(-self.prior * self.naive(x))[:2]

    def score(self, x, likelihoods):
        c, other = self.compared_classes(x)
        weights = self.prior * likelihoods
        return math.log(weights[c] / weights[other])


@few
@given(distributions())
def test_errors(exact):
    reference, errors = Reference(exact), exact.errors()
    d2 = d2s = 0
    for x in reference.cells:
        p, q, (c, other) = (
            reference.exact(x),
            reference.naive(x),
            reference.compared_classes(x),
        )
        score, naive_score = reference.score(x, p), reference.score(x, q)
        expected = {
            "likelihood_error": p - q,
            "evidence_error": reference.prior @ p - reference.prior @ q,
            "posterior_error": reference.posterior(p) - reference.posterior(q),
            "score_error": np.log(1 + (p - q) / q),
            "net_score_error": score - naive_score,
            "relative_error": (p - q) / q,
            "net_relative_error": p[c] / q[c] - p[other] / q[other],
            "relative_score_error": np.log(p / q) / np.log(q),
            "net_relative_score_error": (score - naive_score)
            / math.log(q[c] / q[other]),
            "sign_error": np.sign(score) - np.sign(naive_score),
        }
        for name, value in expected.items():
            assert getattr(errors, name)[..., *x] == close(value), name
        d2 += abs(expected["net_relative_error"])
        d2s += abs(expected["net_relative_score_error"])
    assert (errors.d2, errors.d2s) == close((d2, d2s))


@few
@given(factorized())
def test_generalized_approximation(case):
    exact, partitions = case
    reference, model = Reference(exact), exact.factorize(partitions)
    posterior, score = model.posterior(), model.score()
    error, agreements, ranked = 0, [], []
    for x in reference.cells:
        p, q = reference.exact(x), reference.generalized(x, partitions)
        assert posterior[:, *x] == close(reference.posterior(q))
        assert score[x] == close(reference.score(x, q))
        chosen = reference.posterior(q).argmax()
        error += reference.prior @ p - reference.prior[chosen] * p[chosen]
        agreements.append(chosen == reference.posterior(p).argmax())
        ranked.append([reference.score(x, p), reference.score(x, q)])
    assert exact.generalized_bayes_error(partitions) == close(error)
    assert exact.sensitivity(partitions) == close(np.mean(agreements))
    ranks = stats.rankdata(ranked, axis=0)
    assert exact.rank_distance(partitions) == close(math.dist(*ranks.T))


@few
@given(factorized())
def test_decomposition(case):
    exact, partitions = case
    reference, parts = Reference(exact), exact.decompose(partitions)
    schemata = [[int(name[1:]) for name in schema] for schema in parts.schemata]
    for x in reference.cells:
        terms = np.zeros((len(schemata), len(reference.classes)))
        for c in reference.classes:
            for schema in (s for s in partitions[c] if len(s) > 1):
                terms[schemata.index(schema), c] = reference.local(c, x, schema)
        own, other = terms.T[list(reference.compared_classes(x))]
        absolute = (abs(own) + abs(other)).sum()
        expected = {
            "terms": terms,
            "by_schema": own - other,
            "abs_by_schema": abs(own) + abs(other),
            "by_class": terms.sum(axis=0),
            "abs_by_class": abs(terms).sum(axis=0),
            "total": (own - other).sum(),
            "abs_total": absolute,
            "cancellation": absolute and 1 - abs((own - other).sum()) / absolute,
        }
        for name, value in expected.items():
            assert_allclose(
                getattr(parts, name)[..., *x], value, atol=1e-9, err_msg=name
            )


@few
@given(distributions(zeros=True))
def test_information(exact):
    reference = Reference(exact)

    def entropy(table):
        return stats.entropy(np.ravel(table), base=2)

    def information(likelihoods):
        joint = np.array([reference.prior * likelihoods(x) for x in reference.cells])
        return entropy(reference.prior) + entropy(joint.sum(axis=1)) - entropy(joint)

    within = np.array([entropy(table) for table in reference.table])
    naive = np.array(
        [entropy(row) for row in np.transpose([*map(reference.naive, reference.cells)])]
    )
    assert exact.entropy(base=2) == close(
        entropy(np.tensordot(reference.prior, reference.table, 1))
    )
    assert exact.conditional_entropy(base=2) == close(reference.prior @ within)
    assert exact.conditional_entropy(label=0) == close(within[0] * math.log(2))
    assert exact.mutual_information(base=2) == close(information(reference.exact))
    dependence = naive - within
    assert exact.conditional_mutual_information(base=2) == close(
        reference.prior @ dependence
    )
    assert exact.conditional_mutual_information(label=1, base=2) == close(dependence[1])
    loss = information(reference.exact) - information(reference.naive)
    assert exact.information_loss(base=2) == close(loss)
