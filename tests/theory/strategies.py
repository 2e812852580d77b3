"""Random distributions and factorizations for the property tests."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from sknbdiag.theory import JointDistribution

few = settings(max_examples=20)


@st.composite
def distributions(draw, zeros=False, max_classes=4):
    n_classes = draw(st.integers(2, max_classes))
    shape = draw(st.lists(st.integers(1 if zeros else 2, 3), min_size=1, max_size=4))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    weights = random.uniform(0.01, 1, (n_classes, np.prod(shape)))
    if zeros:
        weights *= weights >= weights.max(axis=1, keepdims=True) * random.uniform()
    weights /= weights.sum(axis=1, keepdims=True)
    prior = random.dirichlet([3] * n_classes)
    return JointDistribution(weights.reshape(n_classes, *shape), prior)


@st.composite
def factorized(draw, **options):
    """A distribution, and a full partition of its features for each class."""
    exact = draw(distributions(**options))
    d = len(exact.levels)
    partitions = {}
    for label in exact.classes:
        group = draw(st.lists(st.integers(0, 1), min_size=d, max_size=d))
        partitions[label] = [[i for i in range(d) if group[i] == g] for g in set(group)]
    return exact, partitions
