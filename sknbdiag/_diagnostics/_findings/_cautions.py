"""Reasons to doubt a verdict, found in the table itself.

A caution is one function, with its own thresholds and words, listed in `CAUTIONS`. It
returns a sentence that names the columns and the remedy, or None. Each must stay silent
on ordinary tables, which ``python -m benchmarks verdict`` checks.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from ..._classifiers._statistics import CountStatistics
from ..._columns._bins import Bins
from ..._columns._categories import Categories
from ..._columns._encoder import Encoder
from ..._columns._identifiers import suspect_kind
from ..._counts._sampling import Sample
from ..._utils._measures import entropy_terms
from ..._utils._messages import advice
from ..._utils._parameters import GIB
from ..._utils._typing import Floats, Ints, Values
from .._validation._folds import Folds
from .._validation._pipelines import dropped_columns
from .._validation._splits import Data
from ._interpolation import share_on_lines

#: The most columns that a caution looks at one by one.
_MOST_COLUMNS = 64
#: Names such as "patient_nbr", "customerID" and "user".
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|nbr|no|uuid)$)|[a-z]I[dD]$"
    r"|(?i:^(account|client|customer|patient|subject|user)$)"
)


@dataclass(frozen=True)
class Inspection:
    """What the cautions may look at: the counts of all the rows, and their folds."""

    statistics: CountStatistics
    folds: Folds
    #: The examined model, fitted if it is not one of this package's.
    examined: Any

    @property
    def encoder(self) -> Encoder:
        return self.folds.counted.encoder

    @property
    def data(self) -> Data:
        return self.folds.data

    @cached_property
    def sample(self) -> Sample:
        """The scored rows, with each set of equal rows once, in the table's order."""
        positions = self.folds.drawn[0]
        first = np.unique(self.data.duplicates.group[positions], return_index=True)[1]
        return self.data.rows.take(np.sort(positions[first]))

    @cached_property
    def features(self) -> Ints:
        """Some of the varied features: those with the most information on the class."""
        varied = np.flatnonzero(self.statistics.k > 1)
        information = self.statistics.class_information[varied]
        return np.sort(varied[np.argsort(-information, kind="stable")[:_MOST_COLUMNS]])

    @cached_property
    def sorted_columns(self) -> dict[int, tuple[Ints, Values]]:
        """For those features that have many values: the sample's order, and the values.

        Missing values are left out.
        """
        n_levels = np.diff(self.encoder.offsets)
        many = [
            j
            for j in self.features.tolist()
            if n_levels[j] >= 20
            or (isinstance(f := self.encoder.features[j], Bins) and f.values is None)
        ]
        columns: dict[int, tuple[Ints, Values]] = {}
        for j, values in zip(
            many, self.sample.table.numbers(np.array(many, int)), strict=True
        ):
            order = np.argsort(values)[: np.count_nonzero(values == values)]
            columns[j] = order, values[order]
        return columns

    @cached_property
    def suspects(self) -> dict[int, str]:
        """The columns that hold an "identifier", free "text" or "numbers" as text."""
        rows, found = self.data.rows, {}
        used = rows.target.weight() > 0
        n_rows = np.count_nonzero(np.bincount(self.data.duplicates.group, used))
        n_rows *= rows.sampling_weights[rows.target.index].mean()
        for j, categories in self.encoder.categories.items():
            if j in self.encoder.texts:
                continue
            if (
                categories.ignores_values
            ):  # it does no harm, unless it had words to read
                column = rows.table.column(j)
                texts = Categories(column.kind, column.values.tolist(), False)
                if suspect_kind(texts, n_rows) == "text":
                    found[j] = "text"
            elif kind := suspect_kind(categories, n_rows):
                found[j] = kind
        for j, (order, values) in self.sorted_columns.items():
            feature = self.encoder.features[j]
            if (
                isinstance(feature, Bins)
                and feature.kind == "number"
                and feature.is_whole
            ):
                # Serial numbers: none twice, and close together or in the rows' order.
                dense = (
                    np.ptp(values.astype(float)) < 3 * n_rows if len(values) else False
                )
                serial = dense or (np.diff(order) > 0).all()
                if len(values) >= 50 and serial and (values[1:] > values[:-1]).all():
                    found[j] = "identifier"
        return found

    @cached_property
    def subjects(self) -> dict[int, float]:
        """The columns whose equal values mark rows that are alike, and how alike."""
        labels, found = self.sample.target.index, {}
        for j, (order, values) in self.sorted_columns.items():
            repeated = values[1:] == values[:-1]
            if len(same := np.flatnonzero(repeated)) < 30:
                continue
            lengths = np.bincount(np.cumsum(np.concatenate([[False], ~repeated])))
            # Subjects are many, and none holds much of the table.
            if (lengths > 1).sum() < 30 or lengths.max() > len(values) / 20:
                continue
            same = same[:: -(-len(same) // 1000)]
            first, second = order[same], order[same + 1]
            of_label = _kappas(labels[first, None], labels[second, None])[0]
            is_named = bool(_KEY_NAME.search(self.encoder.names[j]))
            others = np.flatnonzero(self.features != j)
            if (of_label < 0.5 and not is_named) or len(others) < 2:
                continue
            kappas = _kappas(self.sample_levels[first], self.sample_levels[second])[
                others
            ]
            if (kappas >= 0.9).sum() >= 2 if is_named else np.median(kappas) >= 0.5:
                found[j] = is_named + kappas.mean()
        return found

    @cached_property
    def sample_levels(self) -> Ints:
        return self.levels(self.sample, self.features)

    def levels(self, rows: Sample, features: Ints) -> Ints:
        """Return the rows' (rows, features) levels."""
        encode = self.encoder.bind(rows.table)
        return np.vstack([encode(run).dense(features) for run in rows.table.blocks()])

    def named(self, features: Sequence[int] | Ints) -> str:
        """Write some features' names, as in "'a', 'b' and 3 more"."""
        names = [repr(name) for name in self.encoder.names[list(features)[:5]]]
        if len(features) > 5:
            names[4:] = [f"{len(features) - 4:,} more"]
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def leak(table: Inspection) -> str | None:
    """A column that removes 98% of guessing's errors, or whose gaps tell a class."""
    statistics, target = table.statistics, table.data.rows.target
    unit = table.data.duplicates.mean_unit(target.weight())
    singles, classes = (
        statistics.counts.marginals / unit,
        statistics.counts.classes / unit,
    )
    guessed_wrong = classes.sum() - classes.max()
    if guessed_wrong < 20:
        return None
    # Each level predicts its commonest class. A level of one row predicts nothing.
    right = np.where(singles.max(axis=0) > 1.5, singles.max(axis=0), 0)
    unobserved = np.maximum(classes[:, None] - statistics.observed / unit, 0)
    wrong = (
        classes.sum() - statistics.by_feature(right[None])[0] - unobserved.max(axis=0)
    )
    found = set(np.flatnonzero(wrong <= 0.02 * guessed_wrong).tolist())

    # A bin that straddles the threshold hides a leak in a number: count the changes of
    # label along its sorted values.
    labels = table.sample.target.index
    minority = len(labels) - np.bincount(labels).max()
    for j, (order, values) in table.sorted_columns.items():
        changes = np.diff(labels[order]) != 0
        ordered = isinstance(table.encoder.features[j], Bins) and j not in found
        if ordered and minority >= 20 and not changes[values[1:] == values[:-1]].any():
            unplaced = np.delete(labels, order)
            errors = (
                changes.sum() + len(unplaced) - np.bincount(unplaced, minlength=1).max()
            )
            if errors <= 0.02 * minority + len(classes) - 1:
                found.add(j)

    # A subject's key tells its own rows' label, and is the business of `repeats`.
    found -= set(table.subjects) if found else set()

    gaps = unobserved.copy()  # (classes, features)
    has_level = table.encoder.has_missing
    gaps[:, has_level] += singles[:, table.encoder.offsets[1:][has_level] - 1]
    filled = classes[:, None] - gaps
    only = filled.argmax(axis=0)
    most, others = filled.max(axis=0), classes.sum() - classes[only]
    # Filled in most rows of one class, and in none of many other rows.
    is_pure = (most >= 0.995 * filled.sum(axis=0)) & (most >= 0.5 * classes[only])
    # Or nearly so: to take its being filled for that class removes 90% of the errors.
    wrong = classes[only] - most + filled.sum(axis=0) - most
    telling = is_pure | (wrong <= 0.1 * np.minimum(classes[only], others))
    found |= set(np.flatnonzero(telling & (most >= 20) & (others >= 20)).tolist())
    if not found:
        return None
    verb = "alone gives" if len(found) == 1 else "each give"
    return (
        f"{table.named(sorted(found))} {verb} the label away, which looks like a leak. "
        "Unless that is known before the label is, " + advice("drop it and run again.")
    )


def identifier(table: Inspection) -> str | None:
    found = sorted(j for j, kind in table.suspects.items() if kind == "identifier")
    if not found:
        return None
    return (
        advice("Drop {}").format(table.named(found)) + " and run again: an identifier "
        "says nothing of new rows, and misleads the models that join features."
    )


def text(table: Inspection) -> str | None:
    found = sorted(j for j, kind in table.suspects.items() if kind == "text")
    if not found:
        return None
    return (
        f"The free text in {table.named(found)} is not read, "
        "so the verdict misses what its words say. "
        + advice("Name it in text_features.")
    )


def repeats(table: Inspection) -> str | None:
    sentences = [_copies(table), _interpolated(table), _subjects(table)]
    return " ".join(filter(None, sentences)) or None


def _copies(table: Inspection) -> str | None:
    observations, target = table.data.duplicates, table.data.rows.target
    weights = target.weight()
    n_observations = (weights / observations.unit).sum()
    whole = target.weights is not None and bool((weights == np.floor(weights)).all())
    given = weights.sum() if whole else target.n_rows
    if observations.has_duplicates and n_observations < 0.8 * given:
        return (
            f"Many rows{' or weights' * whole} only copy others: these {given:,.0f} "
            f"hold about {n_observations:,.0f} observations. The verdict leaves copies "
            "out together, but an ordinary cross-validation would flatter the richer "
            "models. "
            + advice(
                "To balance classes, use class_weight; for repeats of one subject, "
                "pass groups."
            )
        )
    # A table of counts lists each row once. One that does not may hold survey weights.
    listed_again = (
        np.count_nonzero(np.bincount(observations.group, weights)) < target.n_rows / 2
    )
    if whole and listed_again and n_observations > 1.5 * target.n_rows:
        return (
            f"The whole numbers in sample_weight were taken as counts, so these "
            f"{target.n_rows:,} rows count as {n_observations:,.0f}. If they are "
            "survey or class weights, the intervals are too narrow: divide them by "
            "their mean."
        )
    return None


def _interpolated(table: Inspection) -> str | None:
    """A fifth of some class's rows lie on lines between its others."""
    rows, order, features = (
        table.data.rows,
        table.data.by_content,
        table.encoder.features,
    )
    # Interpolating gives many fractions. Any other column was spared, or rounded.
    columns = [
        j
        for j in table.features.tolist()
        if isinstance(f := features[j], Bins)
        and f.kind == "number"
        and f.values is None
        and not f.is_whole
    ][:32]
    if len(columns) < 2:
        return None
    order = order[np.diff(table.data.duplicates.group[order], prepend=-1) != 0]
    labels = rows.target.labels(order)
    # Oversampling fills the classes up to the largest.
    for c in np.argsort(-np.bincount(labels), kind="stable")[:10]:
        members = rows.table.take(order[labels == c][:20_000])
        values = np.column_stack(list(members.numbers(np.array(columns)))).astype(float)
        values = values[np.isfinite(values).all(axis=1)]
        if len(values) >= 30 and share_on_lines(values) >= 0.2:
            return (
                f"Many rows of class {rows.target.classes[c]} lie on lines between "
                "others, as those from SMOTE do. They vouch for each other, so every "
                "score here is too good for new rows. Run again on the rows as they "
                "were before "
                + advice("oversampling, with class_weight to balance the classes.")
            )
    return None


def _subjects(table: Inspection) -> str | None:
    if table.data.groups is not None:
        if not table.folds.splits_groups:
            return None
        return (
            "cv puts rows of one group on both sides of a split, where they vouch for "
            "each other. Leave cv at None, or use GroupKFold."
        )
    found = table.subjects
    if not found:
        return None
    name = table.encoder.names[max(found, key=found.__getitem__)]
    return (
        f"Rows with the same {name!r} are alike in other columns too, like repeats of "
        "one subject. They vouch for each other, which flatters the richer models. "
        f"Pass each row's subject as {advice('groups')}, and not as a "
        "feature."
    )


def _kappas(first: Ints, second: Ints) -> Floats:
    """Return, for each column of two (pairs, columns) arrays, agreement beyond chance.

    Chance is the agreement of rows that are far apart in the list.
    """
    n = len(first)
    shifts = n * np.array([0, 2, 3, 5])[:, None] // 7
    agree = (first == second.take(np.arange(n) - shifts, axis=0)).sum(axis=1) / n
    observed, chance = agree[0], agree[1:].sum(axis=0) / 3
    return (chance < 0.95) * (observed - chance) / np.maximum(1 - chance, 0.05)


def order(table: Inspection) -> str | None:
    """The classes' shares drift along the rows, or neighbouring rows are alike."""
    rows, groups = table.data.rows, table.data.groups
    if _tests_unseen_classes(table.folds):
        return (
            "cv tests on classes that it does not train on, so the scores mean little. "
            "The rows may be sorted by class: shuffle them, or leave cv at None."
        )
    if table.folds.in_time_order:
        return None
    used = np.flatnonzero(rows.target.weight())
    if groups is not None:  # a group's rows may well stand together
        used = used[np.sort(np.unique(groups[used], return_index=True)[1])]
    # Nor do equal rows in a run, which are a weight written out.
    used = used[np.diff(table.data.duplicates.group[used], prepend=-1) != 0]
    if len(used) < 100:
        return None
    found = [_drift(rows, used), _alike_neighbours(table, used)]
    if not any(found):
        return None
    return (
        "The order of the rows carries information: "
        f"{', and '.join(filter(None, found))}. The verdict holds for rows like these, "
        "shuffled, and may not for later ones. If the order is time, pass "
        f"{advice('cv=TimeSeriesSplit()')}; if it is by subject, "
        f"{advice('groups')}."
    )


def _tests_unseen_classes(folds: Folds) -> bool:
    """Whether a fifth of the rows that ``cv`` tests are of a class new to their fit."""
    if folds.cv is None:
        return False
    y = folds.data.rows.target.index
    is_new = [~np.isin(y[split.test], y[split.train]) for split in folds.splits]
    return bool(np.concatenate(is_new).mean() > 0.2)


def _drift(rows: Sample, used: Ints) -> str | None:
    labels, classes = rows.target.labels(used), rows.target.classes
    if np.count_nonzero(np.diff(labels)) < 3 * len(classes):
        return None  # sorted by class, or a few such files joined
    cells = np.arange(len(used)) * 10 // len(used) * len(classes) + labels
    counts = np.bincount(cells, minlength=10 * len(classes)).reshape(10, -1) * 1.0
    overall = counts.sum(axis=0) / len(used)
    nats = special.rel_entr(counts, counts.sum(axis=1, keepdims=True) * overall).sum()
    real = special.chdtrc(9 * (len(classes) - 1), 2 * nats) < 1e-5
    if not real or nats < 0.01 * len(used) * entropy_terms(overall).sum():
        return None
    counts *= rows.sampling_weights
    shares = counts / counts.sum(axis=1, keepdims=True)
    c = 1 if len(classes) == 2 else np.ptp(shares, axis=0).argmax()
    start, end = shares[np.sort([shares[:, c].argmin(), shares[:, c].argmax()]), c]
    return f"the share of class {classes[c]} moves from {start:.0%} to {end:.0%}"


def _alike_neighbours(table: Inspection, used: Ints) -> str | None:
    """Compare each row with the next of its class, so that class order is no sign."""
    features = np.array([j for j in table.features if j not in table.suspects], int)
    used = used[np.argsort(table.data.rows.target.index[used], kind="stable")]
    labels = table.data.rows.target.index[used]
    at = np.flatnonzero(labels[:-1] == labels[1:])
    if not len(features) or len(at) < 50:
        return None
    at = at[:: -(-len(at) // 1000)]
    # Against chance: some row of the same class, however far away.
    starts, ends = (
        np.searchsorted(labels, labels[at], side) for side in ("left", "right")
    )
    far = starts + (
        at - starts + np.random.default_rng(0).integers(1, ends - starts)
    ) % (ends - starts)
    rows = table.data.rows.take(used[np.concatenate([at, at + 1, far])])
    first, near, distant = np.split(table.levels(rows, features), 3)
    gains = (first == near).astype(float) - (first == distant)
    kappas = gains.mean(axis=0) / np.maximum((first != distant).mean(axis=0), 0.05)
    real = gains.sum(axis=0) > 5 * np.sqrt(np.abs(gains).sum(axis=0))
    alike = np.flatnonzero(real & (kappas >= 0.15))
    if not len(alike):
        return None
    worst = features[alike[np.argsort(-kappas[alike], kind="stable")]]
    return f"neighbouring rows are alike in {table.named(worst)}"


def dropped(table: Inspection) -> str | None:
    """The examined pipeline does not read some columns, perhaps for a good reason."""
    names = set(dropped_columns(table.examined, table.encoder.column_names))
    is_read = table.statistics.k > 1
    is_read[list(table.encoder.texts)] = True
    found = [
        j for j, name in enumerate(table.encoder.names) if name in names and is_read[j]
    ]
    if not found:
        return None
    return (
        f"Your pipeline drops {table.named(found)}, which the other models read. If "
        "a model may not use that, drop it from X and run again."
    )


def unpaired(table: Inspection) -> str | None:
    """Some levels were left unpaired, and a few times the memory would hold them.

    Past that there is no remedy worth giving, and the verdict says what was tried.
    """
    layout, statistics = table.statistics.layout, table.statistics
    short = np.flatnonzero(
        statistics.by_feature(~layout.is_paired[None])[0] * (statistics.k > 1)
    )
    if not len(short):
        return None
    budget = table.folds.budget
    assert budget is not None
    needed = budget.cost(np.diff(table.encoder.offsets))
    if needed > 8 * max(budget.memory, GIB):
        return None
    limits = [f"max_memory={-(-needed // 1e8) / 10:g}e9"] * (needed > budget.memory)
    limits += ["subsample=None"] * (len(statistics.k) > budget.max_features)
    return (
        f"Not every pair was tried: {table.named(short)} stayed unpaired, in whole or "
        "in part, so a dependence among them could be missed. To pair them, "
        + advice("pass {}, or drop other columns.").format(" and ".join(limits))
    )


#: By kind, the gravest first.
CAUTIONS: dict[str, Callable[[Inspection], str | None]] = {
    "leak": leak,
    "dropped": dropped,
    "repeats": repeats,
    "order": order,
    "identifier": identifier,
    "text": text,
    "unpaired": unpaired,
}
#: The kinds that scoring on held-out rows settles.
OF_TRAINING_ROWS = ("repeats", "order")


def find_cautions(table: Inspection) -> dict[str, str]:
    found = {kind: caution(table) for kind, caution in CAUTIONS.items()}
    return {kind: sentence for kind, sentence in found.items() if sentence}
