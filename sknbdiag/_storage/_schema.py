"""Fitted models and counts as states, and back.

Every stored key is written out here, so renaming a field changes no file. Column
readers describe themselves, through `Encoder.describe`.
"""

import numpy as np

from .._additive._meaning_term import MeaningTerm
from .._additive._model import AdditiveModel, Edit, Reference, ReferenceScores
from .._additive._terms import MainEffects, Term
from .._additive._text_term import TextTerm
from .._additive._unknown import Surrogate, UnknownValues
from .._columns._distinct_rows import DistinctRows
from .._columns._embeddings import Embedder, Fingerprint
from .._columns._encoder import Encoder
from .._counts._counts import Counts
from .._counts._layout import Layout
from .._counts._training_set import EncodedCounts, Progress
from .._utils._typing import State
from ._migrations._uncounted import restored, stored_importances


def counted_state(counted: EncodedCounts) -> State:
    encoder, counts = counted
    state: State = {"classes": counts.classes, "marginals": counts.marginals}
    if counts.layout is not None:
        state |= {"is_paired": counts.layout.is_paired, "cells": counts.cells}
    state["tokens"] = [list(entry) for entry in counts.tokens.items()]
    return {"encoder": encoder.describe(), "counts": state}


def counted_from(state: State) -> EncodedCounts:
    encoder, stored = Encoder.from_description(state["encoder"]), state["counts"]
    counts = Counts(
        encoder.offsets,
        stored["classes"],
        stored["marginals"],
        Layout(encoder.offsets, stored["is_paired"]) if "cells" in stored else None,
        stored.get("cells"),
        dict(stored["tokens"]),
    )
    return EncodedCounts(encoder, counts)


def progress_state(progress: Progress) -> State:
    """Return a count-based classifier's state. A stream's is a whole checkpoint."""
    return counted_state(progress.counted) | {
        "n_rows": progress.n_rows,
        "unpooled": progress.unpooled and counted_state(progress.unpooled),
        "sketches": [[c, rows.describe()] for c, rows in progress.sketches.items()],
        "row_keys": progress.keys,
    }


def progress_from(state: State) -> Progress:
    unpooled = state["unpooled"] and counted_from(state["unpooled"])
    sketches = {
        c: DistinctRows.from_description(rows, state["classes"])
        for c, rows in state["sketches"]
    }
    return Progress(
        counted_from(state), unpooled, state["n_rows"], sketches, state["row_keys"]
    )


def model_state(model: AdditiveModel) -> State:
    """Return the state of a `WeightedGNB`, which has no counts to rebuild it from."""
    effects, reference = model.main_effects, model.reference
    stored = {
        "intercept": model.intercept,
        "main_effects": {
            "values": effects.values,
            "is_scored": effects.is_scored,
            "coarse_bins": effects.coarse_bins,
            "margins": effects.margins,
            "weights": effects.weights,
            "fallbacks": effects.fallbacks,
        },
        "interactions": [
            {
                "features": list(term.features),
                "coarse_bins": list(term.coarse_bins),
                "values": term.values,
                "counts": term.counts,
                "margins": term.margins,
                "weight": term.weight,
            }
            for term in model.interactions
        ],
        "texts": [[j, _text_state(term)] for j, term in model.texts.items()],
        "unknown": model.unknown and _unknown_state(model.unknown),
        "reference": dict(zip(_REFERENCE_KEYS, reference, strict=True)),
        "reference_scores": model.reference_scores
        and dict(zip(_SCORES_KEYS, model.reference_scores, strict=True)),
        "edits": [dict(zip(_EDIT_KEYS, edit, strict=True)) for edit in model.edits],
    }
    return {
        "classes": model.classes,
        "encoder": model.encoder.describe(),
        "model": stored | stored_importances(model),
    }


#: The keys of the fields of the records of these names, in their order.
_REFERENCE_KEYS = (
    *("class_sizes", "total", "n_rows", "levels", "counted_at", "unknown"),
    *("dependency_means", "least_category", "ignores_missing", "by_class"),
)
_SCORES_KEYS = "log_odds", "shares", "n_rows"
_EDIT_KEYS = "features", "action", "cells", "largest_change"
_MEANING_KEYS = "slopes", "offset", "weight", "importance", "held_out"
_FINGERPRINT_KEYS = "name", "texts", "vectors"


def _text_state(term: TextTerm) -> State:
    return {
        "values": term.values.astype(np.float32),  # which they were learned as
        "counts": term.counts,
        "importance": term.importance,
        "mean": term.mean,
        "held_out": term.held_out,
        "meaning": term.meaning and _meaning_state(term.meaning),
    }


def _meaning_state(term: MeaningTerm) -> State:
    found = term.fingerprint
    return {key: getattr(term, key) for key in _MEANING_KEYS} | {
        "fingerprint": found and dict(zip(_FINGERPRINT_KEYS, found, strict=True))
    }


def _meaning_from(state: State, embedder: Embedder | None) -> MeaningTerm:
    assert embedder is not None
    found = state["fingerprint"]
    return MeaningTerm(
        embedder,
        **{key: state[key] for key in _MEANING_KEYS},
        fingerprint=found and Fingerprint(*map(found.get, _FINGERPRINT_KEYS)),
    )


def _unknown_state(unknown: UnknownValues) -> State:
    return {
        "features": unknown.features.tolist(),
        "scales": unknown.scales,
        "prior": unknown.prior,
        "levels": unknown.levels.tolist(),
        "surrogates": [
            {
                "unknown": j,
                "feature": term.features[0],
                "coarse_bins": term.coarse_bins[0],
                "values": term.values,
            }
            for j, term in unknown.surrogates
        ],
    }


def _unknown_from(state: State) -> UnknownValues:
    surrogates = tuple(
        Surrogate(s["unknown"], Term((s["feature"],), (s["coarse_bins"],), s["values"]))
        for s in state["surrogates"]
    )
    features, levels = (np.array(state[key], int) for key in ("features", "levels"))
    return UnknownValues(features, state["scales"], state["prior"], surrogates, levels)


def model_from(state: State, embedder: Embedder | None) -> AdditiveModel:
    """Undo `model_state`. ``embedder`` is the ``text_encoder`` of the fit, if any."""
    encoder, stored = Encoder.from_description(state["encoder"]), state["model"]
    effects, scores = stored["main_effects"], stored["reference_scores"]
    model = AdditiveModel(
        encoder,
        state["classes"],
        stored["intercept"],
        MainEffects(
            effects["values"],
            effects["is_scored"],
            effects["coarse_bins"],
            effects["margins"],
            effects["weights"],
            effects["fallbacks"],
        ),
        Reference(*(stored["reference"][key] for key in _REFERENCE_KEYS)),
        tuple(
            Term(
                tuple(term["features"]),
                tuple(term["coarse_bins"]),
                term["values"],
                term["counts"],
                term["margins"],
                term["weight"],
            )
            for term in stored["interactions"]
        ),
        {
            j: TextTerm(
                encoder.texts[j].vocabulary,
                text["values"].astype(float),
                text["counts"],
                is_normalized=True,
                importance=text["importance"],
                mean=text["mean"],
                held_out=text["held_out"],
                meaning=text["meaning"] and _meaning_from(text["meaning"], embedder),
            )
            for j, text in stored["texts"]
        },
        unknown=stored["unknown"] and _unknown_from(stored["unknown"]),
        reference_scores=scores and ReferenceScores(*map(scores.get, _SCORES_KEYS)),
        edits=tuple(Edit(*map(edit.get, _EDIT_KEYS)) for edit in stored["edits"]),
    )
    return restored(model, stored)
