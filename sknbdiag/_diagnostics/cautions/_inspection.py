"""What a caution may look at: the out-of-fold record, and summaries of the table.

Each summary is computed when a caution first asks for it, and then shared. They cover a
sample of the rows and the most informative features, so they take little time.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._classifiers._statistics import CountStatistics
from ..._columns._bins import Bins
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._columns._reading import Reason
from ..._columns._strings import FEW_CATEGORIES, are_sentences
from ..._counts._sampling import Sample
from ..._utils._typing import Floats, Ints, Values
from .._features import feature_levels, feature_numbers, is_part
from .._robustness import LATER_ROWS, NEW_VALUES, Check, Robustness
from .._verdict import Verdict, subject_of
from ..cross_validation._folds import Folds
from ..cross_validation._out_of_fold import OutOfFold
from ..cross_validation._splits import Data

#: The most columns that a caution looks at one by one.
_MOST_COLUMNS = 64
#: In an identifier, over this share of the rows have a value of their own.
_NEARLY_ALL = 0.9
#: Names such as "patient_nbr", "customerID" and "user".
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|nbr|no|uuid)$)|[a-z]I[dD]$"
    r"|(?i:^(account|client|customer|patient|subject|user)$)"
)


@dataclass(frozen=True)
class Inspection:
    """The out-of-fold ``scores``, and the ``statistics`` of all the rows' counts.

    The summaries are all keyed by the positions of features, and not of columns.
    """

    scores: OutOfFold
    statistics: CountStatistics
    #: The verdict, as yet without its sentences.
    verdict: Verdict

    @property
    def folds(self) -> Folds:
        return self.scores.folds

    @property
    def encoder(self) -> Encoder:
        return self.folds.counted.encoder

    @property
    def data(self) -> Data:
        return self.folds.data

    @cached_property
    def robustness(self) -> Robustness:
        return Robustness(self.scores, self.statistics, self.verdict)

    @cached_property
    def checks(self) -> list[Check]:
        """The recommended model's scores on later rows, new values and new texts."""
        subjects = {} if self.data.groups is not None else self.subjects
        return self.robustness.checks(sorted(subjects, key=lambda j: -subjects[j]))

    def other_rows(self, check: Check) -> str:
        """Name the rows that a check held out, as in "new values of 'account'"."""
        words = {LATER_ROWS: "later rows by", NEW_VALUES: "new values of"}
        return f"{words.get(check.check, 'new texts in')} {self.named([check.feature])}"

    def both_figures(self, check: Check) -> str:
        """Set a check's score beside the verdict's."""
        metric, name = self.scores.metric, subject_of(self.verdict.recommended)
        return (
            f"On {self.other_rows(check)}, {name}'s {metric.label} is "
            f"{metric.write(check.score)}, against {metric.write(check.baseline)} on "
            "rows like the training rows."
        )

    @cached_property
    def sample(self) -> Sample:
        """The scored rows, with each set of equal rows once, in the table's order."""
        positions = self.folds.drawn[0]
        first = np.unique(self.data.duplicates.group[positions], return_index=True)[1]
        return self.data.rows.take(np.sort(positions[first]))

    @cached_property
    def features(self) -> Ints:
        """Some of the varied features: those with the most information on the class."""
        seen = self.statistics.totals[None, :-1] > 0
        varied = np.flatnonzero(self.statistics.by_feature(seen)[0] > 1)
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
        for j, values in zip(many, self.numbers(self.sample.table, many), strict=True):
            order = np.argsort(values)[: np.count_nonzero(values == values)]
            columns[j] = order, values[order]
        return columns

    @cached_property
    def suspects(self) -> dict[int, str]:
        """The columns that hold an "identifier" that is read, or unread free "text"."""
        rows, found = self.data.rows, {}
        used = rows.target.weight() > 0
        n_rows = np.count_nonzero(np.bincount(self.data.duplicates.group, used))
        n_rows *= rows.sampling_weights[rows.target.index].mean()
        for c, categories in self.encoder.category_columns.items():
            j, reason = (
                int(self.encoder.first_feature[c]),
                self.encoder.reader(c).reason,
            )
            if j in self.encoder.texts or reason == Reason.FEW:
                continue
            if len(categories.values) > max(FEW_CATEGORIES, _NEARLY_ALL * n_rows):
                found[j] = "identifier"
            if categories.kind == "text" and reason != Reason.NAMED_CATEGORY:
                found |= (
                    {j: "text"} if are_sentences(rows.table.column(c).values) else {}
                )
        for j, (order, values) in self.sorted_columns.items():
            feature = self.encoder.features[j]
            if (
                isinstance(feature, Bins)
                and feature.kind == "number"
                and feature.is_whole
                and not is_part(self.encoder, j)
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
        """The columns that look like a customer's key, and how alike its rows are."""
        labels, found = self.sample.target.index, {}
        for j, (order, values) in self.sorted_columns.items():
            repeated = values[1:] == values[:-1]
            if len(same := np.flatnonzero(repeated)) < 30 or is_part(self.encoder, j):
                continue
            lengths = np.bincount(np.cumsum(np.concatenate([[False], ~repeated])))
            # Subjects are many, and none holds much of the table.
            if (lengths > 1).sum() < 30 or lengths.max() > len(values) / 20:
                continue
            same = same[:: -(-len(same) // 1000)]
            first, second = order[same], order[same + 1]
            of_label = _kappas(labels[first, None], labels[second, None])[0]
            is_named = bool(_KEY_NAME.search(self.encoder.names[j]))
            # Rows of one date are bound to share its weekday, which shows nothing.
            column_of = self.encoder.column_of
            others = np.flatnonzero(column_of[self.features] != column_of[j])
            if (of_label < 0.5 and not is_named) or len(others) < 2:
                continue
            levels = self.sample_levels
            kappas = _kappas(levels[first], levels[second])[others]
            if (kappas >= 0.9).sum() >= 2 if is_named else np.median(kappas) >= 0.5:
                found[j] = is_named + kappas.mean()
        return found

    @cached_property
    def sample_levels(self) -> Ints:
        return feature_levels(self.encoder, self.sample.table, self.features)

    def numbers(self, table: Input, features: Sequence[int]) -> Iterator[Values]:
        """Yield each feature's (rows,) values as numbers."""
        return feature_numbers(self.encoder, table, np.array(features, int))

    def named(self, features: Sequence[int] | Ints) -> str:
        """Write some features' names, as in "'a', 'b' and 3 more"."""
        names = [repr(name) for name in self.encoder.names[list(features)[:5]]]
        if len(features) > 5:
            names[4:] = [f"{len(features) - 4:,} more"]
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _kappas(first: Ints, second: Ints) -> Floats:
    """Return, for each column of two (pairs, columns) arrays, agreement beyond chance.

    Chance is the agreement of rows that are far apart in the list.
    """
    n = len(first)
    shifts = n * np.array([0, 2, 3, 5])[:, None] // 7
    agree = (first == second.take(np.arange(n) - shifts, axis=0)).sum(axis=1) / n
    observed, chance = agree[0], agree[1:].sum(axis=0) / 3
    return (chance < 0.95) * (observed - chance) / np.maximum(1 - chance, 0.05)
