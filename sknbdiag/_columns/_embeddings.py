"""Texts to vectors, through the user's ``text_encoder``.

Encoding takes far longer than anything else in a fit. So within `remembering_vectors`,
such as a whole verdict, each distinct text is encoded once. No model keeps the vectors.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._utils._messages import optional_import
from .._utils._parallel import slices
from .._utils._parameters import NONE, Rule, either, warn_user
from .._utils._typing import Floats32
from ._tokens import WORD
from ._vocabulary import Texts, Vocabulary

TEXT_ENCODER = either(
    NONE,
    Rule(
        lambda v: bool(v) if _is_name(v) else _can_encode(v),
        "a function from a list of strings to an array of vectors, an object with "
        "encode, or a sentence-transformers model's name or folder",
    ),
)
#: The texts that an encoder gets at once.
_BATCH = 256
#: A fit's time and memory grow with the vectors' length.
_MOST_DIMENSIONS = 8192
#: Single precision must hold the sum of many squares.
_LARGEST = 1e12
#: These differ in subject and in script, so that two encoders differ on some of them.
_PROBES = (
    "The parcel came two days late, but the staff were kind.",
    "How do I reset my password?",
    "Die Zinsen stiegen um 3%. 今天天气很好。",
)
#: Other hardware, or half precision, moves a vector by under this share of its length.
_TOLERANCE = 0.02
#: A tokenizer may not be used by two threads at once.
_LOCK = threading.RLock()


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _can_encode(source: Any) -> bool:
    encode = getattr(source, "encode", source)
    return callable(encode) and not isinstance(source, type)


@dataclass
class _Memory:
    """By encoder's name or identity: its first `Embedder`, and its vectors by text."""

    report: Callable[[int, int], None]
    known: dict[Any, tuple["Embedder", dict[str, Floats32]]] = field(
        default_factory=dict
    )


_MEMORY: ContextVar[_Memory | None] = ContextVar("vectors", default=None)


@contextmanager
def remembering_vectors(
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[_Memory]:
    """Encode no text twice within this block. An outer block's memory serves it.

    ``report`` is told how many texts are done, and of how many, around each batch.
    """
    memory = _MEMORY.get() or _Memory(report)
    token = _MEMORY.set(memory)
    try:
        yield memory
    finally:
        _MEMORY.reset(token)


class Fingerprint(NamedTuple):
    """An encoder's ``name``, and its (texts, dimensions) ``vectors`` of some ``texts``.

    A hash would not do, as the last digits of a vector differ from machine to machine.
    """

    name: str
    texts: list[str]
    vectors: Floats32


class Embedder:
    """Calls a ``text_encoder`` and checks its answers. A name is loaded when used."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._encode: Callable[[list[str]], Any] | None = None
        self._checked_against: list[Fingerprint] = []
        self._was_in_fit = False

    @property
    def name(self) -> str:
        """What to call the encoder in a message. A folder's path is not given away."""
        source = self._source
        if not _is_name(source):
            return str(getattr(source, "__name__", type(source).__name__))
        folder = Path(source).expanduser()
        return folder.resolve().name if folder.is_dir() else os.fspath(source)

    def vectors(self, texts: Sequence[str]) -> Floats32:
        """Return the (texts, dimensions) vectors of one text or more."""
        known = self.remembered(texts)
        return np.array([known[text] for text in texts])

    def remembered(self, texts: Iterable[str]) -> Mapping[str, Floats32]:
        """Encode the texts that are new, and return all the known vectors by text."""
        source = self._source
        key = os.fspath(source) if _is_name(source) else id(source)
        with remembering_vectors() as memory, _LOCK:
            first, known = memory.known.setdefault(key, (self, {}))
            # Texts of like length need little padding. A fixed order also keeps the
            # rows' order from changing a vector's last digits.
            new = sorted(
                {t for t in texts if t not in known}, key=lambda t: (len(t), t)
            )
            for batch in slices(len(new), _BATCH):
                memory.report(batch.start, len(new))
                some = sorted(new[batch])  # in case the encoder returns them sorted
                found = first._encode_batch(some, next(iter(known.values()), None))
                known |= zip(some, found, strict=True)
                memory.report(batch.stop, len(new))
            self._encode = self._encode or first._encode  # so as not to load it again
            return known

    def fingerprint(self, vocabulary: Vocabulary) -> Fingerprint | None:
        """Return None if the encoder knows only some texts, as a lookup does.

        An encoder of one field's words may give 0 for all the stock sentences. So one
        more text is made of the vocabulary's commonest words, which the model names
        anyway.
        """
        order = np.argsort(-vocabulary.n_texts, kind="stable")
        words = vocabulary.strings[order[vocabulary.kinds[order] == WORD][:100]]
        texts, self._was_in_fit = [*_PROBES, " ".join(["Common words:", *words])], True
        try:
            return Fingerprint(self.name, texts, self.vectors(texts))
        except ValueError:
            return None

    def check(self, fingerprint: Fingerprint) -> None:
        """Raise ``ValueError`` unless a fingerprint is of this encoder."""
        if any(fingerprint is own for own in self._checked_against):
            return
        # They were encoded together. One at a time, they also show an encoder whose
        # vector for a text depends on the rest of the batch.
        is_fresh, stored = _MEMORY.get() is None, fingerprint.vectors
        with remembering_vectors():
            found = np.vstack([self.vectors([text]) for text in fingerprint.texts])
        if found.shape != stored.shape:
            fault = f"have {found.shape[1]} dimensions, and not {stored.shape[1]}"
        elif np.linalg.norm(found - stored) <= _TOLERANCE * np.linalg.norm(stored):
            # Within a fit, the vectors were only recalled.
            self._checked_against += [fingerprint] * is_fresh
            return
        elif self._was_in_fit:
            self._checked_against.append(fingerprint)
            warn_user(
                f"The text encoder {self.name!r} gave the same texts other vectors "
                "than in fit, so the predictions cannot be relied on. It must give a "
                "text the same vector, whichever texts come with it."
            )
            return
        else:
            fault = "of the same texts are different"
        raise ValueError(
            f"The model was fitted with the text encoder {fingerprint.name!r}, and "
            f"{self.name!r} is not that one as it was then: its vectors {fault}. "
            "Use the encoder of the fit, or fit again."
        )

    def _loaded(self) -> Callable[[list[str]], Any]:
        """Return the function that encodes, after loading any model that is named."""
        if self._encode is None:
            source = self._source
            is_name = _is_name(source)
            self._encode = (
                _load(source) if is_name else getattr(source, "encode", source)
            )
        return self._encode

    def _encode_batch(self, texts: list[str], earlier: Floats32 | None) -> Floats32:
        """Encode one batch. ``earlier`` is any vector that the encoder gave before."""
        encode, start = self._loaded(), f"The text encoder {self.name!r}"
        try:
            result = encode(list(texts))
        except Exception as error:
            raise ValueError(
                f"{start} failed on a list of {len(texts)} strings, the first of them "
                f"{texts[0][:60]!r}: {error!r}"
            ) from error
        try:
            vectors = np.asarray(result).astype(float, casting="same_kind")
            got = f"shape {vectors.shape}"
        except (TypeError, ValueError, RuntimeError) as error:
            vectors = np.zeros(0)
            got = f"a {type(result).__name__} that is no such array ({error})"
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ValueError(
                f"{start} must return a dense array of numbers, of shape (texts, "
                f"dimensions). For {len(texts)} texts, it returned {got}."
            )
        width = vectors.shape[1]
        if earlier is not None and width != len(earlier):
            raise ValueError(
                f"{start} returned vectors of {len(earlier)} dimensions, and then of "
                f"{width}. They must all have the same."
            )
        if width > _MOST_DIMENSIONS:
            raise ValueError(
                f"{start} returned vectors of {width:,} dimensions, and the most is "
                f"{_MOST_DIMENSIONS:,}. Reduce them, as with a random projection."
            )
        if len(odd := np.flatnonzero(~(np.abs(vectors) < _LARGEST).all(axis=1))):
            raise ValueError(
                f"{start} returned NaN, infinity or a number past {_LARGEST:g} for the "
                f"text {texts[odd[0]][:60]!r}."
            )
        return vectors.astype(np.float32)


def encode_ahead(embedder: Embedder, columns: Iterable[Texts]) -> None:
    """Encode some columns' texts in one go, for `remembering_vectors` to hold.

    Texts of like length then share a batch, and the progress has one known end.
    """
    embedder.remembered(text for column in columns for text in column.filled[0])


def _load(name: str | os.PathLike[str]) -> Callable[[list[str]], Any]:
    path = os.path.expanduser(name)
    is_local = (
        isinstance(name, os.PathLike) or path.startswith(".") or os.path.isabs(path)
    )
    if is_local and not os.path.isdir(path):
        raise FileNotFoundError(
            f"There is no folder {path!r} to load a text encoder from."
        )
    library = optional_import(
        "sentence_transformers", "A text encoder's name", "encoder"
    )
    try:
        model = library.SentenceTransformer(path)
    except Exception as error:  # Its hub, its files and torch each have their own.
        cause = " ".join(str(error).split())[:300]
        raise OSError(
            f"The text encoder {path!r} could not be loaded. It must be a folder that "
            "exists, or a sentence-transformers model on the Hugging Face hub, whose "
            f"first use needs the network. {type(error).__name__}: {cause}"
        ) from error
    return partial(model.encode, show_progress_bar=False)
