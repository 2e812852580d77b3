"""``monotonic_cst`` and ``interaction_cst``: reading them, and making a model obey."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from ..._additive._model import AdditiveModel
from ..._additive._terms import Term
from ..._columns._bins import Bins
from ..._columns._encoder import Encoder
from ..._columns._settings import column_position
from ..._utils._compile import kernel
from ..._utils._importance_sampling import draw_by_importance
from ..._utils._messages import listing
from ..._utils._parameters import is_number, is_sequence
from ..._utils._typing import Bools, Floats, Ints
from .._parameters import MOST_LISTED
from ._training_rows import FittedRows
from ._tuning import WeightedParameters

#: The rows on which a model is made monotone, and the turns that each term gets. Fewer
#: cost only closeness to the free model: the constraints hold after every turn.
_MONOTONE_ROWS, _MONOTONE_SWEEPS = 20_000, 25


class Constraints(NamedTuple):
    """``signs`` is by feature: 1 for rising, -1 for falling, and 0 for free.

    ``groups`` is (groups, features), of which an interaction must lie within one, or
    None if any features may be joined. ``max_order`` allows for ``interaction_cst``.
    """

    signs: Ints
    groups: Bools | None
    max_order: int

    @classmethod
    def of(
        cls, parameters: WeightedParameters, encoder: Encoder, n_classes: int
    ) -> Self:
        signs = _read_signs(parameters.signs, encoder, n_classes)
        given, order = parameters.interaction_cst, parameters.max_order
        order = 1 if parameters.max_interactions == 0 else order
        if given is None or isinstance(given, str):
            most = {None: 3, "pairwise": 2, "no_interactions": 1}[given]
            return cls(signs, None, min(order, most))
        groups = np.zeros((len(given) + 1, encoder.n_columns), bool)
        for group, members in zip(groups, given, strict=False):
            if not is_sequence(members):
                raise ValueError(
                    "interaction_cst must hold lists of features, such as [['age']] to "
                    f"keep age out of interactions. Got {members!r} in it."
                )
            group[[_position(j, encoder, "interaction_cst") for j in members]] = True
        groups[-1] = ~groups.any(axis=0)
        # A column's features, such as a date and its weekday, are all in its groups.
        return cls(signs, groups[:, encoder.column_of], order)

    def allowed(self, terms: Ints, features: Ints) -> Ints:
        """Keep the allowed (terms, order) positions among ``features``."""
        if self.groups is None:
            return terms
        return terms[self.groups[:, features[terms]].all(axis=2).any(axis=0)]


def constraints_in_words(
    parameters: WeightedParameters, model: AdditiveModel
) -> dict[str, str]:
    """Return the constraints as sentences by their subject, for the review page."""
    encoder, rules = model.encoder, {}
    signs, groups, order = Constraints.of(parameters, encoder, len(model.classes))
    # The user constrained columns, and a column's first feature has its name.
    names = np.array(encoder.column_names, object)
    first = encoder.first_feature
    signs, groups = signs[first], None if groups is None else groups[:, first]
    for sign, verb in (1, "rise"), (-1, "fall"):
        if bound := names[signs == sign].tolist():
            subject = f"The probability of {model.classes[-1]} may only {verb} with"
            rules[subject] = f"{listing(bound, MOST_LISTED)}."
    words = f"A term joins at most {order} columns." if order > 1 else "None."
    if order > 1 and not isinstance(parameters.max_interactions, str | None):
        words += f" At most {parameters.max_interactions} are kept."
    if order > 1 and groups is not None:
        lists = [listing(names[g].tolist(), MOST_LISTED) for g in groups if g.any()]
        words += f" Each lies within one of these groups: {'; '.join(lists)}."
    return rules | {"Interactions": words}


def _position(column: Any, encoder: Encoder, parameter: str) -> int:
    return column_position(column, encoder.n_columns, encoder.given_names, parameter)


def _read_signs(given: Any, encoder: Encoder, n_classes: int) -> Ints:
    signs = np.zeros(len(encoder.column_of), int)
    if not isinstance(given, Mapping):
        if len(given) != encoder.n_columns:
            raise ValueError(
                f"monotonic_cst has {len(given)} entries, but X has {encoder.n_columns} "
                "columns. Give -1, 0 or 1 for each, or a dict by column."
            )
        given = dict(enumerate(given))
    for column, sign in given.items():
        # Only a column's first feature is in the order of its values.
        j = encoder.first_feature[_position(column, encoder, "monotonic_cst")]
        name, feature = encoder.names[j], encoder.features[j]
        if not is_number(sign) or sign not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must be -1, 0 or 1. Got {sign!r} for {name!r}."
            )
        is_text = j in encoder.texts
        if sign and (is_text or not (isinstance(feature, Bins) or feature.is_blank)):
            kind = "text" if is_text else "categorical"
            raise ValueError(
                f"monotonic_cst constrains {name!r}, which is {kind}. Only "
                "numbers, dates and durations have an order here: pass it as numbers."
            )
        signs[j] = sign * isinstance(feature, Bins)
    if signs.any() and n_classes > 2:
        raise ValueError(f"monotonic_cst needs two classes, but y has {n_classes}.")
    return signs


def make_monotone(terms: Sequence[Term], signs: Ints, fitted: FittedRows) -> list[Term]:
    """Return terms that are each monotone, and whose sum predicts most like the old.

    ``terms`` has single features and interactions. They take turns: each makes a
    Newton step toward the old predictions, and is then projected onto its constraints.
    So a main effect passes to an interaction the slope that the latter needs.
    """
    selection, rows = fitted.selection, fitted.rows
    drawn, chances = draw_by_importance(fitted.doubt, _MONOTONE_ROWS)
    weights = rows.population_weights[drawn] / chances
    goal = (rows.labels[drawn] - fitted.errors[drawn, 0]).clip(1e-6, 1 - 1e-6)
    odds, n_bins = special.logit(goal), selection.whole.n_bins
    own = rows.levels[:, drawn]
    own = np.where(own < 0, -1, own - selection.levels.offsets[:-1, None])

    def cells_of(term: Term) -> Ints:
        """Return each row's cell, or one past the last if it is no evidence."""
        levels = own[np.searchsorted(selection.features, term.features)]
        codes = [c.take(row) for c, row in zip(term.coarse_bins, levels, strict=True)]
        cells = np.ravel_multi_index(codes, term.shape)
        return np.where((levels < 0).any(axis=0), term.values[..., 0].size, cells)

    cells = [cells_of(term) for term in terms]
    tables = [term.values[..., 1] - term.values[..., 0] for term in terms]
    #: For each term, its constrained axes: the number of ordered places, and the sign.
    axes = [
        {
            axis: (term.coarse_bins[axis][n_bins[j] - 1] + 1, signs[j])
            for axis, j in enumerate(term.features)
            if signs[j]
        }
        for term in terms
    ]
    for _ in range(_MONOTONE_SWEEPS):
        # Interactions go first, so that single features can give way to them.
        for t in sorted(range(len(terms)), key=lambda t: -tables[t].ndim):
            table, p = tables[t], special.expit(odds)
            # The larger variance keeps a step from a saturated score short.
            variance = np.maximum(p * (1 - p), goal * (1 - goal))
            slope, curve = (
                np.bincount(cells[t], weights * v, table.size + 1)[:-1].reshape(
                    table.shape
                )
                for v in (goal - p, variance)
            )
            firmness = curve.astype(float) + 0.1
            moved = table + (slope / firmness).clip(-2, 2)
            for axis, (size, sign) in axes[t].items():
                moved = _isotonic_along(moved, firmness, axis, size, sign)
            for axis, (size, sign) in axes[t].items() if len(axes[t]) > 1 else ():
                _force_order(moved, axis, size, sign)
            odds += np.append(moved - table, 0).take(cells[t])
            tables[t] = moved
    return [
        term._replace(values=np.stack([-table / 2, table / 2], axis=-1))
        for term, table in zip(terms, tables, strict=True)
    ]


def _isotonic_along(
    table: Floats, weights: Floats, axis: int, size: int, sign: int
) -> Floats:
    """Return the nearest table whose first ``size`` places on an axis are in order."""
    turned = sign * np.moveaxis(table, axis, -1).copy()
    lines = turned.reshape(-1, turned.shape[-1])
    pool_violators(
        lines, np.moveaxis(weights, axis, -1).reshape(lines.shape).copy(), size
    )
    return sign * np.moveaxis(turned, -1, axis)


def _force_order(table: Floats, axis: int, size: int, sign: int) -> None:
    """Mend in place what ordering another axis upset, and upset no other axis."""
    ordered = np.moveaxis(table, axis, 0)[:size][::sign]
    falling = np.minimum.accumulate(ordered[::-1])[::-1]
    ordered[:] = (np.maximum.accumulate(ordered) + falling) / 2


@kernel
def pool_violators(values: Floats, weights: Floats, size: int) -> None:
    """Make the first ``size`` of each line rise, in place, by isotonic regression."""
    means, totals, ends = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for line in range(len(values)):
        n = 0  # the pools so far
        for i in range(size):
            mean, total = values[line, i], weights[line, i]
            while n and means[n - 1] > mean:
                n -= 1
                total += totals[n]
                mean += (means[n] - mean) * totals[n] / total
            means[n], totals[n], ends[n] = mean, total, i + 1
            n += 1
        for pool in range(n):
            for i in range(ends[pool - 1] if pool else 0, ends[pool]):
                values[line, i] = means[pool]
