"""A `WeightedGNB` of release 0.1.0, which kept no counts of its training rows.

No migration can bring those back, so they are NaN. That release did store each term's
importance, which the model here returns in place of one computed from counts.
"""

from dataclasses import dataclass, fields
from typing import Any

from ..._additive._importances import Importances, importances
from ..._additive._model import AdditiveModel, Reference
from ..._utils._typing import State


class _NoReference(Reference):
    @property
    def n_rows(self) -> Any:
        """Drift, edits and the review read this, and would be wrong without counts."""
        raise ValueError(
            "This WeightedGNB was fitted by sknbdiag 0.1.0, which kept no counts of "
            "its training rows. Refit it to use drift, edit or to_html."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _UncountedModel(AdditiveModel):
    stored: State


@importances.register
def _(model: _UncountedModel) -> Importances:
    pairs = zip(model.interactions, model.stored["interactions"].tolist(), strict=True)
    return Importances(model.stored["features"], {t.features: v for t, v in pairs})


def restored(model: AdditiveModel, state: State) -> AdditiveModel:
    """Return the model, as one of that release if its state holds importances."""
    if "importances" not in state:
        return model
    parts = {field.name: getattr(model, field.name) for field in fields(model)}
    parts["reference"] = _NoReference(*model.reference)
    return _UncountedModel(**parts, stored=state["importances"])


def stored_importances(model: AdditiveModel) -> State:
    """Return what such a model adds to its state, so that it can be saved again."""
    return {"importances": model.stored} if isinstance(model, _UncountedModel) else {}
