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


class Twin:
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
    twin, errors = Twin(exact), exact.errors()
    d2 = d2s = 0
    for x in twin.cells:
        p, q, (c, other) = twin.exact(x), twin.naive(x), twin.compared_classes(x)
        score, naive_score = twin.score(x, p), twin.score(x, q)
        expected = {
            "likelihood_error": p - q,
            "evidence_error": twin.prior @ p - twin.prior @ q,
            "posterior_error": twin.posterior(p) - twin.posterior(q),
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
    twin, model = Twin(exact), exact.factorize(partitions)
    posterior, score = model.posterior(), model.score()
    error, agreements, ranked = 0, [], []
    for x in twin.cells:
        p, q = twin.exact(x), twin.generalized(x, partitions)
        assert posterior[:, *x] == close(twin.posterior(q))
        assert score[x] == close(twin.score(x, q))
        chosen = twin.posterior(q).argmax()
        error += twin.prior @ p - twin.prior[chosen] * p[chosen]
        agreements.append(chosen == twin.posterior(p).argmax())
        ranked.append([twin.score(x, p), twin.score(x, q)])
    assert exact.generalized_bayes_error(partitions) == close(error)
    assert exact.sensitivity(partitions) == close(np.mean(agreements))
    ranks = stats.rankdata(ranked, axis=0)
    assert exact.rank_distance(partitions) == close(math.dist(*ranks.T))


@few
@given(factorized())
def test_decomposition(case):
    exact, partitions = case
    twin, parts = Twin(exact), exact.decompose(partitions)
    schemata = [[int(name[1:]) for name in schema] for schema in parts.schemata]
    for x in twin.cells:
        terms = np.zeros((len(schemata), len(twin.classes)))
        for c in twin.classes:
            for schema in (s for s in partitions[c] if len(s) > 1):
                terms[schemata.index(schema), c] = twin.local(c, x, schema)
        own, other = terms.T[list(twin.compared_classes(x))]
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
    twin = Twin(exact)

    def entropy(table):
        return stats.entropy(np.ravel(table), base=2)

    def information(likelihoods):
        joint = np.array([twin.prior * likelihoods(x) for x in twin.cells])
        return entropy(twin.prior) + entropy(joint.sum(axis=1)) - entropy(joint)

    within = np.array([entropy(table) for table in twin.table])
    naive = np.array(
        [entropy(row) for row in np.transpose([*map(twin.naive, twin.cells)])]
    )
    assert exact.entropy(base=2) == close(
        entropy(np.tensordot(twin.prior, twin.table, 1))
    )
    assert exact.conditional_entropy(base=2) == close(twin.prior @ within)
    assert exact.conditional_entropy(label=0) == close(within[0] * math.log(2))
    assert exact.mutual_information(base=2) == close(information(twin.exact))
    dependence = naive - within
    assert exact.conditional_mutual_information(base=2) == close(
        twin.prior @ dependence
    )
    assert exact.conditional_mutual_information(label=1, base=2) == close(dependence[1])
    loss = information(twin.exact) - information(twin.naive)
    assert exact.information_loss(base=2) == close(loss)
