"""Reading, listing and ranking partitions of the features into schemata."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._utils._typing import Floats, Table
from ._checks import check_collection, class_index, feature_indices
from ._performance import Performance
from ._tables import TOLERANCE, product_of_marginals

#: Groups of features to join, or a mapping from class label to such groups.
Factorization: TypeAlias = (
    Iterable[Iterable[int | str]] | Mapping[Any, Iterable[Iterable[int | str]]]
)
#: Every feature's position, in exactly one schema.
Partition: TypeAlias = tuple[tuple[int, ...], ...]

MAX_CANDIDATES = 100_000
#: Candidates times entries. Either limit is a minute or two of work.
MAX_WORK = 10**8

#: What candidates are ranked by, with the sign that puts the best first.
METRICS = {"error": 1, "divergence": 1, "rank_distance": 1, "sensitivity": -1}


def read_factorization(
    factorization: Factorization, classes: Sequence[Any], names: Sequence[str]
) -> list[Partition]:
    """Return each class's partition; whatever is not listed stays naive."""
    if not isinstance(factorization, Mapping):
        return [_read_partition(factorization, names)] * len(classes)
    partitions = [_read_partition((), names)] * len(classes)
    for label, schemata in factorization.items():
        partitions[class_index(label, classes)] = _read_partition(schemata, names)
    return partitions


def _read_partition(schemata: Any, names: Sequence[str]) -> Partition:
    groups = [
        check_collection(schema, "Each schema of a factorization, as in [(0, 1)],")
        for schema in check_collection(schemata, "A factorization")
    ]
    listed = feature_indices(itertools.chain(*groups), names)
    alone = [(i,) for i in range(len(names)) if i not in listed]
    return (*(feature_indices(group, names) for group in groups if group), *alone)


def joined(partition: Partition) -> Partition:
    """Return the schemata that hold more than one feature."""
    return tuple(schema for schema in partition if len(schema) > 1)


def factorize(likelihoods: Floats, partitions: Sequence[Partition]) -> Floats:
    """Return the likelihoods of equation 2.5, from a partition for each class.

    ``likelihoods`` and the result are P(x|c) and P_GB(x|c), (classes, k1, ..., kd).
    """
    return np.concatenate(
        [
            product_of_marginals(likelihoods[c : c + 1], partition)
            for c, partition in enumerate(partitions)
        ]
    )


def all_partitions(features: Sequence[int], max_order: int) -> Iterator[Partition]:
    """Yield every partition into schemata of at most ``max_order`` features."""
    if not features:
        yield ()
        return
    first, *rest = features
    for size in range(min(max_order, len(features))):
        for partners in itertools.combinations(rest, size):
            left = [feature for feature in rest if feature not in partners]
            for partition in all_partitions(left, max_order):
                yield ((first, *partners), *partition)


def count_partitions(n_features: int, max_order: int) -> int:
    """Return how many partitions `all_partitions` would yield."""
    # counts[n] is for n features. One more takes ``size`` of those n as partners,
    # and the rest are partitioned in every way.
    counts = [1]
    for n in range(n_features):
        sizes = range(min(max_order, n + 1))
        counts.append(sum(math.comb(n, size) * counts[n - size] for size in sizes))
    return counts[-1]


def rank_factorizations(
    performance: Performance,
    classes: Sequence[Any],
    names: Sequence[str],
    *,
    by: str,
    max_order: int,
    symmetric: bool,
) -> Table:
    """Measure every factorization, and return a row for each, best first."""
    exact = performance.exact
    choices = 1 if symmetric else len(classes)
    _check_work(count_partitions(len(names), max_order), choices, exact.size)

    def named(partition: Partition) -> list[tuple[str, ...]]:
        return [tuple(names[i] for i in schema) for schema in joined(partition)]

    rows = []
    candidates = all_partitions(range(len(names)), max_order)
    for choice in itertools.product(candidates, repeat=choices):
        partitions = choice * len(classes) if symmetric else choice
        approximation = factorize(exact, partitions)
        by_class = dict(zip(classes, map(named, partitions), strict=True))
        rows.append(
            {
                "factorization": named(choice[0]) if symmetric else by_class,
                **{name: getattr(performance, name)(approximation) for name in METRICS},
                "n_parameters": sum(
                    math.prod(exact.shape[i + 1] for i in schema) - 1
                    for schema in itertools.chain(*partitions)
                ),
            }
        )
    # Rounded, so that parameters break a tie and floating-point noise does not.
    rows.sort(
        key=lambda row: (round(METRICS[by] * row[by] / TOLERANCE), row["n_parameters"])
    )
    # np.array would unpack the factorizations, which are lists, into further axes.
    kinds = {"factorization": object, **dict.fromkeys(METRICS, float)}
    return {
        name: np.fromiter((row[name] for row in rows), kinds.get(name, int))
        for name in rows[0]
    }


def _check_work(n_partitions: int, choices: int, entries: int) -> None:
    limit = min(MAX_CANDIDATES, MAX_WORK // entries)
    if n_partitions**choices > limit:
        each = "" if choices == 1 else f" for each of {choices} classes"
        raise ValueError(
            f"There are {n_partitions:,} factorizations{each}, and at most {limit:,} "
            "candidates can be compared on a table of this size. Use fewer features, "
            "a lower max_order or symmetric=True."
        )
