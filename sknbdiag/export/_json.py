"""A classifier's state as JSON. docs/export.md describes the format.

The state and its version are those of a pickle, so one migration serves both.
"""

import gzip
import hashlib
import io
import json
import os
import zlib
from pathlib import Path
from typing import Any

from .._additive._costs import cost_offset
from .._classifiers._base import cost_matrix, model_of
from .._classifiers._registry import CLASSIFIERS
from .._columns._embeddings import TEXT_ENCODER, remembering_vectors
from .._storage._checks import check_state
from .._storage._migrations._format_4 import upgrade_threshold
from .._storage._pickling import FORMAT_VERSION, pack, unpack
from .._utils._files import write_atomically
from .._utils._messages import advice
from .._utils._parameters import check_parameter
from .._utils._typing import State
from .._version import __version__
from ._json_values import MOST_BYTES, Codec, TooLargeError
from ._multilabel import WRAPPERS, wrapper_from, wrapper_state
from ._thresholds import Threshold, unwrapped

_FORMAT = "sknbdiag model"
#: A table of more values than this is compressed. Another program may well read a small
#: model's tables, but none can run a model of text. So that has a lower bound.
_MOST_PLAIN, _MOST_PLAIN_BESIDE_TEXT = 100_000, 200
_GZIP_MARK = b"\x1f\x8b"


class _NoEncoderError(ValueError):
    """A sound file needs a text encoder, and none was passed."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier as JSON, which every later release can `load`.

    The file is replaced in one step, so a failure leaves an older one whole.

    Parameters
    ----------
    model : classifier of this package
        Fitted. It may be within a ``FixedThresholdClassifier`` or a
        ``TunedThresholdClassifierCV``, whose threshold is then saved too. For several
        labels, it may be a ``MultiOutputClassifier`` or a ``OneVsRestClassifier``
        around any of those.
    path : str or path-like
        The file to write. One that ends in ``.gz`` is compressed with gzip.

    See Also
    --------
    load : Read it back.
    to_onnx : Score rows from another language.
    to_sql : Score rows inside a database.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sknbdiag import NaiveBayes, export
    >>> model = NaiveBayes().fit([["rent"], ["own"], ["own"]], ["no", "yes", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export.save(model, pathlib.Path(folder, "model.json"))
    ...     loaded = export.load(pathlib.Path(folder, "model.json"))
    >>> loaded.predict([["own"]]).tolist()
    ['yes']
    """
    write_model(model, path, None)


def write_model(
    model: Any, path: str | os.PathLike[str], reading: State | None
) -> None:
    """Do as `save`. ``reading`` is how the command read the model's training file."""
    is_wrapper = isinstance(model, WRAPPERS)
    state = wrapper_state(model, _state_of) if is_wrapper else _state_of(model)
    has_text = any(
        reader["read_as"] == "text"
        for own in state.get("estimators", [state])
        if "fitted" in own
        for reader in own["fitted"]["encoder"]["readers"]
    )
    codec = Codec(_MOST_PLAIN_BESIDE_TEXT if has_text else _MOST_PLAIN)
    content = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "sknbdiag_version": __version__,
    } | codec.encode(state | ({} if reading is None else {"reading": reading}))
    text = json.dumps(content | {"sha256": _digest(content)}, separators=(",", ":"))
    data = f"{text}\n".encode()
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".gz":
        if len(data) > MOST_BYTES:
            raise TooLargeError
        data = gzip.compress(data, compresslevel=6, mtime=0)
    write_atomically(path, data)


def _state_of(model: Any) -> State:
    """Return one classifier's part of a file."""
    model, threshold = unwrapped(model)
    name = type(model).__name__
    if CLASSIFIERS.get(name) is not type(model):
        raise TypeError(
            f"save takes one of sknbdiag's classifiers: {', '.join(CLASSIFIERS)}. Got "
            f"{name}. Of a pipeline, save the last step, or pickle the whole."
        )
    cost_matrix(model)  # to refuse what `load` would
    fitted = model.__getstate__()["fitted"]
    # What a stream keeps for its later batches would name the values of single rows.
    if "sketches" in fitted:
        fitted |= {"unpooled": None, "sketches": [], "row_keys": None}
    state = {
        "model": name,
        "parameters": model.get_params(deep=False),
        "fitted": fitted,
    }
    if "text_encoder" in state["parameters"]:
        state = _with_encoder(state, None)
    if any(meaning["fingerprint"] is None for meaning in _meanings(fitted)):
        raise ValueError(
            "The text encoder failed on a few sentences that were not in the training "
            "rows, so load could not tell it from another. Fit with an encoder that "
            "takes any text, or pickle the model."
        )
    return state | ({} if threshold is None else {"threshold": threshold._asdict()})


def _with_encoder(state: State, text_encoder: Any) -> State:
    """Set a `WeightedGNB`'s encoder. A file holds none, and its own is never used."""
    own, fitted = {"text_encoder": text_encoder}, state["fitted"]
    return state | {
        "parameters": state["parameters"] | own,
        "fitted": fitted | {"settings": fitted["settings"] | own},
    }


def _meanings(fitted: State) -> list[State]:
    """Return the stored terms that need a text encoder."""
    texts = fitted["model"]["texts"] if "model" in fitted else []
    return [text["meaning"] for _, text in texts if text["meaning"] is not None]


def load(path: str | os.PathLike[str], *, text_encoder: Any = None) -> Any:
    """Read a classifier that `save` wrote. No code in the file is run.

    Nor is anything fetched that the file names.

    Parameters
    ----------
    path : str or path-like
        The file, compressed or not.
    text_encoder : callable, object with ``encode``, str, path or None, default=None
        The encoder that a `WeightedGNB` was fitted with, if any. The file holds only a
        fingerprint, which this must match. A model that needs none ignores it.

    Returns
    -------
    classifier
        Fitted, with the predictions that it had. One that was saved with a threshold
        comes within a ``FixedThresholdClassifier``, as its ``estimator_``. One of
        several labels comes within the wrapper that it had.

    Raises
    ------
    ValueError
        If the file is no saved model, is damaged, has tables that do not fit one
        another, or is from a newer release; or if its encoder is missing or different.

    See Also
    --------
    save : Write the file.
    """
    return _read(path, text_encoder)[0]


def read_model(
    path: str | os.PathLike[str], text_encoder: Any = None
) -> tuple[Any, State | None]:
    """Undo `write_model`, but give a bare classifier: a threshold becomes its costs."""
    saved, reading = _read(path, text_encoder)
    if isinstance(saved, WRAPPERS):
        raise ValueError(
            f"{os.fspath(path)!r} holds a {type(saved).__name__}, and the command "
            "takes one classifier. Open it with sknbdiag.export.load, and predict in "
            "Python or save each of its estimators_."
        )
    model, threshold = unwrapped(saved)
    if threshold is not None:
        model.costs = threshold.costs(model)
    return model, reading


def _read(path: str | os.PathLike[str], text_encoder: Any) -> tuple[Any, State | None]:
    """Return a file's model and its ``reading``."""
    check_parameter("load", "text_encoder", text_encoder, TEXT_ENCODER)
    content, restored = _checked_content(path), []

    def restore(own: State) -> Any:
        restored.append(_restore(own, content["format_version"], text_encoder))
        return restored[-1]

    try:
        state = Codec().decode(content)
        model = (
            wrapper_from(state, restore) if "estimators" in state else restore(state)
        )
    except (TooLargeError, _NoEncoderError):
        raise
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
        zlib.error,
    ) as error:
        raise ValueError(
            f"{os.fspath(path)!r} is damaged: it holds no whole model ({error!r})."
        ) from error
    # A wrong encoder is refused now, and the labels' models share one that is named.
    with remembering_vectors():
        for own in restored:
            for text in model_of(unwrapped(own)[0]).texts.values():
                if text.meaning is not None:
                    text.meaning.checked_embedder  # noqa: B018
    return model, state.get("reading")


def _checked_content(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a file's plain JSON, if its format, version and checksum are right."""
    data, name = Path(path).expanduser().read_bytes(), repr(os.fspath(path))
    try:
        # The name does not tell, as earlier releases wrote plain JSON under any.
        if data.startswith(_GZIP_MARK):
            data = _gunzipped(data)
        content = json.loads(data)
    except TooLargeError:
        raise
    except (ValueError, RecursionError, EOFError, OSError, zlib.error) as error:
        raise ValueError(f"{name} is damaged, or is not JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{name} is not a model that sknbdiag.export.save wrote.")
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{name} has the newer format version {version}. sknbdiag {__version__} "
            f"reads up to version {FORMAT_VERSION}: upgrade it."
        )
    if content.pop("sha256", None) != _digest(content):
        raise ValueError(
            f"{name} is damaged or was edited: its checksum does not match."
        )
    return content


def _gunzipped(data: bytes) -> bytes:
    text = bytearray()
    with gzip.open(io.BytesIO(data)) as file:
        while piece := file.read(2**24):
            text += piece
            if len(text) > MOST_BYTES:
                raise TooLargeError
    return bytes(text)


def _restore(state: State, version: int, text_encoder: Any) -> Any:
    """Undo `_state_of`, for a file of that format version."""
    model = CLASSIFIERS[state["model"]]()
    stored = {
        "format_version": version,
        "attributes": state["parameters"],
        "fitted": state["fitted"],
    }
    parameters, fitted = unpack(type(model), stored)
    if unknown := parameters.keys() - model.get_params().keys():
        raise ValueError(f"{type(model).__name__} has no parameter {unknown.pop()!r}")
    if fitted is None:
        raise ValueError("it is not fitted")
    check_state(fitted)
    if text_encoder is None and (meanings := _meanings(fitted)):
        raise _NoEncoderError(
            f"The model was fitted with the text encoder "
            f"{meanings[0]['fingerprint']['name']!r}, which its file does not hold. "
            + advice("Pass that encoder to load, as text_encoder.")
        )
    own = {"parameters": parameters, "fitted": fitted}
    if "text_encoder" in model.get_params():
        own = _with_encoder(own, text_encoder if _meanings(fitted) else None)
    model.__setstate__(pack(own["parameters"], own["fitted"]))
    shift = cost_offset(cost_matrix(model))
    if "threshold" not in state:
        return model
    threshold = upgrade_threshold(state["threshold"], version, shift)
    return Threshold.restore(threshold, len(model.classes_)).around(model)


def _digest(content: dict[str, Any]) -> str:
    """Digest the values alone, so that a file may be indented or its keys sorted."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
