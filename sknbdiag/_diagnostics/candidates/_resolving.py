"""From the ``candidates`` and ``estimator`` parameters to a list of `Candidate`.

`normalized_candidates` checks the parameter before any data is read. Once the table has
been counted, `resolve_candidates` chooses the quickest way to score each model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.utils.validation import has_fit_parameter

from ..._classifiers._naive_bayes import NaiveBayes
from ..._classifiers._registry import CLASSIFIERS, COUNT_BASED, DESCRIPTIONS
from ..._classifiers._weighted._estimator import WeightedGNB
from ..._columns._bins import Bins
from ..._columns._encoder import Encoder
from ..._columns._input import Input
from ..._columns._reading import Reason
from ..._counts._training_set import EncodedCounts
from ..._utils._parameters import EncodingParameters, defaults_of
from ..._utils._typing import Values
from ._candidate import ByOrder, Candidate, Counted, Peer, Refitted
from ._code import changed_parameters, model_code
from ._costs import with_costs
from ._naive_models import as_matrix
from ._pipelines import ending_in, final_model, only_counts_words, steps_before

#: The candidate that tells whether the steps of the baseline's Pipeline help.
AFTER_STEPS = "WeightedGNB after your steps"
#: The candidate that tells whether the ``text_encoder`` helps.
WITH_ENCODER = "WeightedGNB with the text encoder"
_BY_COLUMN = ("categorical_features", "text_features", "binning")


def normalized_candidates(candidates: Any, needed: Sequence[str] = ()) -> list[Any]:
    """Return this package's names, simplest first, then (name, estimator) pairs.

    Any candidates at all include NaiveBayes and the ``needed`` names. "all" stays as a
    last entry, since the peers that it shows depend on the table.
    """
    candidates = "all" if candidates is None else candidates
    entries: list[Any] = (
        [candidates] if isinstance(candidates, str) else list(candidates)
    )
    names, own = [NaiveBayes.__name__, *needed] if entries else [], []
    for entry in entries:
        if isinstance(entry, type):
            entry = entry.__name__ if entry.__name__ in CLASSIFIERS else entry
        if isinstance(entry, str) and entry in ("all", *CLASSIFIERS):
            names.append(entry)
            continue
        named = (
            isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str)
        )
        pair: Any = entry if named else (None, entry)
        name, estimator = pair
        if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
            raise ValueError(
                f"candidates holds {entry!r}; expected a classifier that has "
                "predict_proba, bare or as (name, classifier), or one of these names: "
                f"all, {', '.join(CLASSIFIERS)}."
            )
        own.append((name, clone(estimator)))
    chosen = [name for name in CLASSIFIERS if name in names or "all" in names]
    return [*chosen, *own, *["all"] * ("all" in names)]


def configured(kind: type, values: Mapping[str, Any]) -> Any:
    """Return one of this package's classifiers, with those ``values`` that it takes."""
    return clone(kind(**{k: v for k, v in values.items() if k in defaults_of(kind)}))


def resolve_candidates(
    entries: Sequence[Any],
    baseline: Any,
    values: Mapping[str, Any],
    counted: EncodedCounts,
    table: Input,
    text_encoder: Any,
) -> list[Candidate]:
    """Return the baseline, then the rest of `normalized_candidates`' entries.

    ``values`` is the diagnostics' parameters that reach a candidate given by name.
    """
    found: dict[str, Candidate] = {}

    def add(name: str, model: Any, cls: type[Candidate] | None = None) -> None:
        cls = cls or _class_for(model, values, counted)
        found.setdefault(name, cls(name, model))

    if baseline is not None and entries:
        add(type(final_model(baseline)).__name__, clone(baseline))
    for entry in entries:
        if entry == "all":
            for model in _peers(counted.encoder, table):
                add(type(model).__name__, model, Peer)
        elif isinstance(entry, str):
            model = configured(CLASSIFIERS[entry], values)
            cls = _class_for(model, values, counted)
            model.set_params(**_tested_texts(counted.encoder))
            if not has_fit_parameter(model, "groups"):
                model.set_params(**_numbers_of_groups(counted.encoder, model.binning))
            add(entry, model, cls)
            if cls is ByOrder and text_encoder is not None and counted.encoder.texts:
                add(
                    WITH_ENCODER,
                    clone(model).set_params(text_encoder=text_encoder),
                    cls,
                )
        else:
            name, model = entry
            if name is None:
                stem = type(model).__name__
                numbered = (f"{stem}-{n}" for n in range(2, len(found) + 2))
                name = next(n for n in (stem, *numbered) if n not in found)
            elif not name or name in found:
                raise ValueError(
                    f"Each candidate needs a name of its own. Got {name!r}."
                )
            add(name, model)
    # WeightedGNB reads a text for itself, and far better than from its word counts.
    is_redundant = only_counts_words(baseline) and bool(counted.encoder.texts)
    if WeightedGNB.__name__ in found and steps_before(baseline) and not is_redundant:
        # Parameters that name the columns of X mean nothing after the steps.
        kept = {k: v for k, v in values.items() if k not in _BY_COLUMN}
        last = configured(WeightedGNB, kept)
        if get_config()["enable_metadata_routing"]:
            last.set_fit_request(sample_weight=True, groups=True)
        add(AFTER_STEPS, ending_in(baseline, last))
    return list(found.values())


def _tested_texts(encoder: Encoder) -> dict[str, Any]:
    """Name the text columns, if one is text only because its words passed the test.

    The recommended model then reads it so, even on too few rows to pass again.
    """
    texts = {c: r.reason for c, r in encoder.readings.items() if r.has_tokens}
    if not {Reason.WORDS_TELL, Reason.BOTH_TELL} & {*texts.values()}:
        return {}
    names = encoder.given_names
    return {"text_features": [names[c] if names else c for c in texts]}


def _numbers_of_groups(encoder: Encoder, binning: Any) -> dict[str, Any]:
    """Give the edges of the numbers that a fit without groups would take for codes."""
    names, readings = encoder.given_names, encoder.readings.items()
    edges = {
        names[c] if names else c: bins.edges.tolist()
        for c, reading in readings
        if reading.reason == Reason.OF_GROUPS
        and isinstance(bins := encoder.reader(c).feature, Bins)
        and not bins.origin
    }
    if edges and isinstance(binning, Mapping):
        return {"binning": {**binning, **edges}}
    # Any other value has no room for the edges of only some columns.
    is_default = isinstance(binning, str) and binning == "quantile"
    return {"binning": edges} if edges and is_default else {}


def _class_for(
    model: Any, values: Mapping[str, Any], counted: EncodedCounts
) -> type[Candidate]:
    """Choose how a model is scored by what it is, and not by how it was written."""
    kind = type(model)
    if kind not in DESCRIPTIONS:
        return Refitted
    own, usual = map(changed_parameters, (model, configured(kind, values)))
    if own == usual:
        return ByOrder if kind is WeightedGNB else Counted
    encoding = ["text_features", *(entry.name for entry in fields(EncodingParameters))]
    bins_alike = all(own.get(name) == usual.get(name) for name in encoding)
    # Where not all pairs were counted, its own budget might have held more.
    assert counted.counts.layout is not None
    has_its_pairs = kind is NaiveBayes or counted.counts.layout.is_paired.all()
    return Counted if kind in COUNT_BASED and bins_alike and has_its_pairs else Refitted


def _peers(encoder: Encoder, table: Input) -> list[Any]:
    """Return the naive Bayes of scikit-learn that people would run on such a table."""
    if table.is_sparse:
        return [MultinomialNB()] if (table.matrix.data >= 0).all() else []
    if encoder.categories or encoder.times or encoder.parsed:
        return []
    X = as_matrix(table, "GaussianNB")
    if not np.isfinite(X).all():
        return []
    # Word counts that a file's reader has made dense.
    is_counts = X.min() >= 0 and np.count_nonzero(X) < 0.1 * X.size
    return [GaussianNB(), *[MultinomialNB()] * int(is_counts)]


def weighted_code(
    values: Mapping[str, Any], max_order: int, costs: Any, classes: Values
) -> str:
    """Write the call of `WeightedGNB` at one order, with any costs."""
    model = with_costs(configured(WeightedGNB, values), costs, classes)
    return model_code(model, max_order=max_order)
