"""Stored tokens, respelled as the tokenizer now spells them.

Format 4 kept apart some tokens that a reader takes for one, such as an emoji in each
skin tone. Each stored token is folded again, and those that become equal are merged.
"""

import numpy as np

from ..._columns._tokens import fold
from ..._utils._arrays import sums_by
from ..._utils._typing import Floats, Ints, State


def with_tokens_folded(state: State) -> State:
    """Convert an encoder of format 5, with the counts or the model beside it."""
    encoder, state = state["encoder"], dict(state)
    readers = list(encoder["readers"])
    for j, at in enumerate(encoder["reader_of"].tolist()):  # A column is one feature.
        if readers[at]["read_as"] != "text":
            continue
        feature = readers[at]["feature"]
        if (folded := _folded(feature["vocabulary"])) is None:
            continue
        vocabulary, new = folded
        readers[at] = readers[at] | {"feature": feature | {"vocabulary": vocabulary}}
        size = len(vocabulary["tokens"])
        if "counts" in state:
            counts = dict(state["counts"]["tokens"])
            counts[j] = sums_by(new, counts[j], size)
            state["counts"] = state["counts"] | {"tokens": [*map(list, counts.items())]}
        if "model" in state:
            texts = dict(state["model"]["texts"])
            texts[j] = _merged_term(texts[j], new, size)
            state["model"] = state["model"] | {"texts": [*map(list, texts.items())]}
    return state | {"encoder": encoder | {"readers": readers}}


def _folded(vocabulary: State) -> tuple[State, Ints] | None:
    """Return the vocabulary and each old token's new number, or None if it stays."""
    old, number_of = vocabulary["tokens"], dict[tuple[str, int], int]()
    if (tokens := list(map(fold, old))) == old:
        return None
    # A token that was all invisible must not become that of an empty text.
    new = np.array(
        [
            number_of.setdefault((token, kind), len(number_of))
            if token.strip() or not was
            else -1
            for token, was, kind in zip(
                tokens, old, vocabulary["kinds"].tolist(), strict=True
            )
        ]
    )
    n_texts = sums_by(new, vocabulary["n_texts"][None], len(number_of))[0].astype(int)
    vocabulary = vocabulary | {
        "tokens": [token for token, _ in number_of],
        "kinds": np.array([kind for _, kind in number_of], np.int8),
        "n_texts": n_texts,
    }
    if "only_text" in vocabulary:
        only_text = np.zeros(len(n_texts) + 1, np.uint64)
        only_text[new] = vocabulary["only_text"]
        vocabulary["only_text"] = np.where(n_texts == 1, only_text[:-1], np.uint64(0))
    return vocabulary, new


def _merged_term(term: State, new: Ints, size: int) -> State:
    """Give merged tokens the mean of their values, by the rows that held each."""
    weights: Floats = term["counts"] + 1e-9
    values = sums_by(new, term["values"].T * weights, size)
    values /= sums_by(new, weights[None], size)
    counts = sums_by(new, term["counts"][None], size)[0]
    return term | {"values": values.T.astype(np.float32, "C"), "counts": counts}
