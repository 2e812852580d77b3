"""The public methods that take a score apart, for the classifiers that allow it."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base._parallel import thread_each
from .._base._typing import Floats, Ints, Table, Values
from .._counts._counting import Batch
from .._encoding._column import objects
from .._encoding._column_choices import column_position
from .._encoding._encoder import Encoder
from .._encoding._target import unlabelled
from .._encoding._tokens import KIND_NAMES
from .._fitting._table_estimator import Parameters
from ._additive import AdditiveModel, Term, shown_values
from ._classifier import BaseClassifier
from ._drift import Baseline, drift_table
from ._profile import Profile, add_up_rows
from ._terms import SEPARATOR, joined_names
from ._text_terms import TextTerm


class WithContributions(BaseClassifier[Parameters]):
    """For a model whose score has no remainder."""

    def contributions(self, X: Any) -> Floats:
        """Return each column's part of each row's score, as for reason codes.

        An interaction is split equally among its features. The layout is that of
        LightGBM's ``pred_contrib``, with the base value last.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_features + 1)
            Its rows sum to `decision_function`. With other than two classes the shape
            is (n_samples, n_classes, n_features + 1), and the last axis sums to
            `predict_joint_log_proba`.
        """
        table, model, encoder = self._read_new(X), self._additive(), self._encoder
        encode, is_odds = encoder.bind(table), len(self.classes_) == 2
        n_scores = 1 if is_odds else len(self.classes_)
        out = np.zeros((table.shape[0], n_scores, encoder.n_columns + 1))

        def fill(rows: slice) -> None:
            block = encode(rows)
            out[rows, :, -1] = shown_values(model.base(block))
            for terms in model.terms(block):
                terms.share_out(out[rows], encoder.column_of, is_odds)

        # Even a sparse row has a term for every feature.
        width = max(model.block_width(), len(encoder.column_of))
        thread_each(fill, table.blocks(width), self.n_jobs)
        return out[:, 0] if is_odds else out

    def drift(self, X: Any) -> Table:
        """Compare new rows with the training rows, column by column.

        It needs no labels, and no training rows. Those count by their weights.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``. Unseen categories are reported here,
            whatever ``handle_unknown`` is.

        Returns
        -------
        dict of ndarray
            A line for each ``feature``. ``stability`` is the population stability
            index, on up to 16 buckets; of a text, it is the largest among the shares of
            rows that hold each common word. ``missing``, ``missing_before`` and
            ``unseen`` are shares of the rows. ``drifted`` says that the index is at
            least 0.1, and beyond chance.

            ``shift`` is how far the feature's mean contribution has moved. The shifts
            sum to the move in the mean of `decision_function`. With other than two
            classes, each has a column ``shift_<label>`` that sums to the move in its
            `predict_joint_log_proba`, and ``shift`` is the most that any log-odds
            moved.

        Notes
        -----
        `SymmetricGNB`, `AsymmetricGNB` and `HNB` have terms whose training mean no
        counts give. It is estimated from a sample if the table had over a million
        cells, and batch by batch under ``partial_fit``. Only ``shift`` depends on it.
        """
        table, model, encoder = self._read_fitted(X), self._additive(), self._encoder
        baseline, target = self._baseline(), unlabelled(table.shape[0], None)
        batch = Batch(table, target, encoder.bind(table), self.n_jobs)
        now = Profile.of_sums(model, add_up_rows(model, batch))
        return drift_table(model, encoder, self.classes_, baseline, now, table)

    @abstractmethod
    def _profile(self) -> Profile:
        """Return the training rows as the model sees them."""

    def _baseline(self) -> Baseline:
        profile, parameters = self._profile(), self._fitted_parameters
        least, cell_of = parameters.min_frequency or 0, np.arange(len(profile.levels))
        least *= profile.total if least < 1 else 1
        return Baseline(profile, least, cell_of, parameters.missing == "ignore")


def refit_for(model: Any, caller: str, lacking: str) -> ValueError:
    """Return the error for a model that was stored without what ``caller`` needs."""
    return ValueError(
        f"This {type(model).__name__} was fitted by an earlier sknbdiag, which did not "
        f"keep {lacking}. Refit it to use {caller}."
    )


class WithTermTables(WithContributions[Parameters]):
    """For a model that is a sum of fixed tables."""

    def term_table(self, *features: str | int) -> Table:
        """Return what the model holds for one feature, or for one interaction.

        Parameters
        ----------
        *features : str or int
            One to three columns, by name or position. Their names may also come joined
            in one string, as ``terms_`` and `explain` write them, unless that string is
            itself a column's name.

        Returns
        -------
        dict of ndarray
            A line for each cell. There is a column of levels under each feature's
            name, then ``value``, the training ``count``, and a 95% interval from
            ``low`` to ``high``. With two classes ``value`` is what the cell adds to the
            log-odds of ``classes_[1]``. With more, there is a line for each ``class``
            too, and ``value`` is what the cell adds to that class's log score. A
            feature that is itself called ``value`` or the like gains a last ``_``.

            A text column has a line for each token, the most telling first, and no
            interval. Its ``kind`` is "word", "pair" or "characters", and its ``count``
            is of the rows that held it. `WeightedGNB` divides a token's value by the
            root of the text's number of known tokens of that kind. If the column is
            also read as categories, those come first, with the kind "category". In
            `NaiveBayes` and `TAN`, the words then count only in a text of no category.
        """
        term, encoder = term_of(self, features), self._encoder
        assert term.counts is not None
        assert term.margins is not None
        if len(term.features) == 1 and (
            text := self._additive().texts.get(term.features[0])
        ):
            return _token_table(term, text, encoder, self.classes_)
        values, m = shown_values(term.values), term.margins.shape[-1]
        places = np.indices(term.shape).reshape(len(term.shape), -1).repeat(m, axis=1)
        ours: Table = {}
        if len(self.classes_) != 2:
            ours["class"] = np.tile(self.classes_, term.counts.size)
        ours |= {
            "value": values.ravel(),
            "count": term.counts.ravel().repeat(m),
            "low": (values - term.margins[..., 0, :]).ravel(),
            "high": (values + term.margins[..., 1, :]).ravel(),
        }
        table: Table = {}
        for j, labels, at in zip(
            term.features, axis_labels(term, encoder), places, strict=True
        ):
            name = encoder.names[j]
            while name in ours or name in table:
                name += "_"
            table[name] = np.array(labels, object)[at]
        return table | {name: column.copy() for name, column in ours.items()}


def _token_table(
    term: Term, text: TextTerm, encoder: Encoder, classes: Values
) -> Table:
    """Return `term_table` of a text column, whose categories are in ``term``."""
    assert term.counts is not None
    vocabulary, order = text.vocabulary, text.ranking()
    kinds = objects(
        ["category"] * len(term.counts) + [*KIND_NAMES[vocabulary.kinds[order]]]
    )
    labels = objects([*axis_labels(term, encoder)[0], *vocabulary.labels[order]])
    values = shown_values(np.vstack([term.values, text.values[order]]))
    m = values.shape[1]
    ours: Table = {"kind": kinds.repeat(m)}
    if len(classes) != 2:
        ours["class"] = np.tile(classes, len(kinds))
    counts = np.append(term.counts, text.counts[order])
    ours |= {"value": values.ravel(), "count": counts.repeat(m)}
    name = encoder.names[term.features[0]]
    return {name + "_" * (name in ours): labels.repeat(m)} | ours


def additive_form(model: Any, caller: str) -> tuple[AdditiveModel, Encoder]:
    """Return a fitted classifier's tables and its encoder, for the plots and SQL."""
    if not isinstance(model, WithTermTables):
        raise TypeError(
            f"{caller} takes a NaiveBayes, TAN or WeightedGNB, whose score is a sum of "
            f"fixed tables. Got {type(model).__name__}."
        )
    check_is_fitted(model)
    return model._additive(), model._encoder


def term_of(model: Any, features: tuple[Any, ...]) -> Term:
    """Return a term with its axes as ``features`` has them, and levels as they read."""
    additive, encoder = additive_form(model, "term_table")
    if additive.cells is None:
        raise ValueError(
            f"This {type(model).__name__} was fitted by sknbdiag 0.1.0, which kept no "
            "counts of its cells. Refit it to read its terms."
        )
    if len(features) == 1 and isinstance(features[0], list | tuple):
        features = tuple(features[0])
    readings, names = _columns_meant(features, encoder), encoder.names
    held = {term.features: term for term in additive.interactions}
    found: dict[tuple[int, ...], tuple[int, ...]] = {}
    for columns in readings:
        # Of the features that read one column, the first to have the term is taken.
        owned = (np.flatnonzero(encoder.column_of == c).tolist() for c in columns)
        for run in product(*owned):
            if len(run) == 1 or tuple(sorted(run)) in held:
                found.setdefault(columns, run)
    if len(found) > 1:
        choices = " or ".join(repr(tuple(names[[*run]])) for run in found.values())
        raise ValueError(
            f"{features[0]!r} could mean {choices}. Pass those names one by one."
        )
    if found:
        (run,) = found.values()
        term = held[tuple(sorted(run))] if run[1:] else additive.single(run[0])
        return as_read(term, run, encoder)
    wanted, given = readings[0], encoder.column_names
    if not wanted or len(set(wanted)) < len(wanted):
        raise ValueError(f"Expected one to three different features. Got {features!r}.")
    near = [t for t in held if {*encoder.column_of[[*t]].tolist()} & {*wanted}]
    words = "; ".join(joined_names(t, names) for t in near[:8])
    raise ValueError(
        f"The model holds no interaction of {[given[c] for c in wanted]}. "
        + (f"Those features are in: {words}." if near else "")
    )


def _columns_meant(
    features: tuple[Any, ...], encoder: Encoder
) -> list[tuple[int, ...]]:
    """Return each run of columns that a user may mean. Only joined names give many."""
    if len(features) == 1 and isinstance(text := features[0], str):
        position_of = {name: c for c, name in enumerate(encoder.column_names)}
        splits = list(_splits(text.split(SEPARATOR), position_of, 3))
        if splits and text not in position_of:
            return splits
    known = encoder.n_columns, encoder.given_names
    return [tuple(column_position(name, *known, "features") for name in features)]


def _splits(
    pieces: list[str], position_of: dict[str, int], most: int
) -> Iterator[tuple[int, ...]]:
    """Yield every way to join the pieces into at most ``most`` names, as positions."""
    if not pieces:
        yield ()
    elif most:
        for stop in range(1, len(pieces) + 1):
            if (name := SEPARATOR.join(pieces[:stop])) in position_of:
                for rest in _splits(pieces[stop:], position_of, most - 1):
                    yield position_of[name], *rest


def as_read(term: Term, features: tuple[int, ...], encoder: Encoder) -> Term:
    """Turn a term's axes to follow ``features``, each in the order it is shown in."""
    assert term.counts is not None
    assert term.margins is not None
    axes, codes = [term.features.index(j) for j in features], []
    arrays = [
        np.moveaxis(array, axes, range(len(axes)))
        for array in (term.values, term.counts, term.margins)
    ]
    for axis, j in enumerate(features):
        old = term.codes[axes[axis]]
        shown = old[encoder.features[j].shown_order()]
        order = np.array(list(dict.fromkeys(shown[shown >= 0].tolist())), int)
        place = np.full(term.shape[axes[axis]] + 1, -1)
        place[order] = np.arange(len(order))
        codes.append(place[old])
        arrays = [array.take(order, axis=axis) for array in arrays]
    return Term(features, tuple(codes), *arrays)


def axis_levels(term: Term, axis: int) -> list[Ints]:
    """Return the levels at each place of an axis."""
    codes = term.codes[axis]
    order = np.argsort(codes, kind="stable")
    return [
        *np.split(order, np.searchsorted(codes[order], range(term.shape[axis])))[1:]
    ]


def axis_labels(term: Term, encoder: Encoder) -> list[list[str]]:
    """Return, for each axis, its places in words."""
    return [
        encoder.features[j].cell_labels(axis_levels(term, axis))
        for axis, j in enumerate(term.features)
    ]
