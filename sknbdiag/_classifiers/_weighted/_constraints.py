"""Read ``monotonic_cst``, ``interaction_cst`` and given edges, at the start of a fit.

The user constrains *columns*, and the fit works on *features*, of which a column may
have several. This module translates between the two. `_stacking` and `_boosting` then
propose only the interactions that are allowed, and `_monotone` enforces the signs.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ..._additive._model import AdditiveModel
from ..._columns._bins import Bins
from ..._columns._categories import Categories
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._columns._readers import CategoryReader, Reader
from ..._columns._reading import UNUSED, Reason
from ..._columns._settings import ColumnSettings, column_position
from ..._utils._messages import listing
from ..._utils._parameters import is_number, is_sequence
from ..._utils._typing import Bools, Ints
from .._parameters import MOST_LISTED
from ._parameters import WeightedParameters


class Constraints(NamedTuple):
    """The user's constraints, by the encoder's positions of the features.

    ``signs`` is (features,): 1 for rising, -1 for falling, and 0 for free. ``groups``
    is (groups, features), and an interaction must lie within one of them. It is None if
    any features may interact. ``max_order`` is the parameter of that name, lowered if
    ``interaction_cst`` or ``max_interactions`` rules out the higher orders.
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
                    "interaction_cst must hold lists of columns, such as [['age']] to "
                    f"keep age out of interactions. Got {members!r} in it."
                )
            group[
                [_column_position(j, encoder, "interaction_cst") for j in members]
            ] = True
        groups[-1] = ~groups.any(axis=0)
        # A column's features, such as a date and its weekday, are all in its groups.
        return cls(signs, groups[:, encoder.column_of], order)

    def allowed(self, candidates: Ints, features: Ints) -> Ints:
        """Return the allowed (candidates, order) positions among ``features``."""
        if self.groups is None:
            return candidates
        return candidates[self.groups[:, features[candidates]].all(axis=2).any(axis=0)]


def in_declared_order(
    parameters: WeightedParameters, encoder: Encoder, table: Input
) -> Encoder:
    """Return an encoder that numbers each constrained ordered categorical's levels so.

    The fit can then treat those levels as bins. Every declared category gets one, even
    if no row holds it, since an unknown or a pooled value has no place in the order.
    """
    changed: dict[int, Reader] = {}
    for column in parameters.ordered_columns():
        c = _column_position(column, encoder, "monotonic_cst")
        if table.columns and (values := table.columns[c]).order:
            has_missing = encoder.reader(c).feature.has_missing or (
                parameters.missing == "category" and bool(values.is_missing().any())
            )
            feature = Categories(values.kind, values.order, has_missing, values.order)
            changed[c] = CategoryReader(feature, reason=Reason.ORDERED)
    return encoder.with_readers(changed)


def ordered_bins(
    parameters: WeightedParameters, encoder: Encoder, signs: Ints
) -> tuple[Ints, Ints]:
    """Return the ``n_bins`` and the ``unmerged`` of `LevelCounts`."""
    n_bins = encoder.n_bins.copy()
    declared = np.flatnonzero((signs != 0) & (n_bins == 0))
    n_bins[declared] = [len(encoder.categories[j].values) for j in declared.tolist()]
    settings = ColumnSettings(parameters, encoder.n_columns, encoder.given_names)
    return n_bins, np.union1d(declared, encoder.first_feature[list(settings.edges)])


def constraints_in_words(
    parameters: WeightedParameters, model: AdditiveModel, positive: int
) -> dict[str, str]:
    """Return the constraints as sentences by their subject, for the review page."""
    encoder, rules = model.encoder, {}
    signs, groups, order = Constraints.of(parameters, encoder, len(model.classes))
    # The user constrained columns, and a column's first feature has its name.
    names = np.array(encoder.column_names, object)
    first = encoder.first_feature
    signs, groups = signs[first], None if groups is None else groups[:, first]
    rising = 1 if positive else -1  # The signs are those of the second class.
    for sign, verb in (rising, "rise"), (-rising, "fall"):
        if constrained := names[signs == sign].tolist():
            subject = (
                f"The probability of {model.classes[positive]} may only {verb} with"
            )
            rules[subject] = f"{listing(constrained, MOST_LISTED)}."
    words = f"A term joins at most {order} columns." if order > 1 else "None."
    if order > 1 and not isinstance(parameters.max_interactions, str | None):
        words += f" At most {parameters.max_interactions} are kept."
    if order > 1 and groups is not None:
        lists = [listing(names[g].tolist(), MOST_LISTED) for g in groups if g.any()]
        words += f" Each lies within one of these groups: {'; '.join(lists)}."
    is_read = encoder.columns_table()["read_as"] != UNUSED
    is_read[encoder.column_of[model.features_with_terms]] = False
    if without := names[is_read].tolist():
        subject = "No term, as they add nothing out of sample"
        rules[subject] = f"{listing(without, MOST_LISTED)}."
    if parameters.max_features is not None:
        rules["Columns"] = f"At most {parameters.max_features:,} may be used."
    return rules | {"Interactions": words}


def _column_position(column: Any, encoder: Encoder, parameter: str) -> int:
    return column_position(column, encoder.n_columns, encoder.given_names, parameter)


def _read_signs(given: Any, encoder: Encoder, n_classes: int) -> Ints:
    """Check ``monotonic_cst``, which is by column, and return `Constraints.signs`."""
    signs = np.zeros(len(encoder.column_of), int)
    if not isinstance(given, Mapping):
        if len(given) != encoder.n_columns:
            raise ValueError(
                f"monotonic_cst has {len(given)} entries, but X has "
                f"{encoder.n_columns} columns. Give -1, 0 or 1 for each, or a dict by "
                "column."
            )
        given = dict(enumerate(given))
    for column, sign in given.items():
        # Only a column's first feature is in the order of its values.
        j = encoder.first_feature[_column_position(column, encoder, "monotonic_cst")]
        name, feature = encoder.names[j], encoder.features[j]
        if not is_number(sign) or sign not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must be -1, 0 or 1. Got {sign!r} for {name!r}."
            )
        has_order = isinstance(feature, Bins) or bool(feature.order)
        is_text = j in encoder.texts
        if sign and (is_text or not (has_order or encoder.categories[j].is_blank)):
            kind = "text" if is_text else "categorical, with no declared order"
            raise ValueError(
                f"monotonic_cst constrains {name!r}, which is {kind}. Pass it as "
                "numbers, or as an ordered categorical."
            )
        signs[j] = sign * has_order
    if signs.any() and n_classes > 2:
        raise ValueError(f"monotonic_cst needs two classes, but y has {n_classes}.")
    return signs
