"""`save` and `load`: the JSON file around one classifier, or around several.

docs/export.md describes the format.
"""

import gzip
import hashlib
import io
import json
import os
import zlib
from pathlib import Path
from typing import Any

from .._classifiers._base import model_of
from .._columns._embeddings import TEXT_ENCODER, remembering_vectors
from .._storage._pickling import FORMAT_VERSION
from .._utils._files import write_atomically
from .._utils._parameters import check_parameter
from .._utils._typing import State
from .._version import __version__
from ._json_classifier import NoEncoderError, classifier_from, classifier_state
from ._json_values import MOST_BYTES, Codec, TooLargeError
from ._multilabel import WRAPPERS, wrapper_from, wrapper_state
from ._thresholds import unwrapped

_FORMAT = "sknbdiag model"
#: A table of more values than this is compressed. Another program may well read a small
#: model's tables, but none can run a model of text. So that has a lower bound.
_MOST_PLAIN, _MOST_PLAIN_BESIDE_TEXT = 100_000, 200
_GZIP_MARK = b"\x1f\x8b"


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
    state = (
        wrapper_state(model, classifier_state)
        if is_wrapper
        else classifier_state(model)
    )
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


def load(path: str | os.PathLike[str], *, text_encoder: Any = None) -> Any:
    """Read a classifier that `save` wrote.

    No code in the file is run, and nothing that it names is fetched.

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
        restored.append(classifier_from(own, content["format_version"], text_encoder))
        return restored[-1]

    try:
        state = Codec().decode(content)
        model = (
            wrapper_from(state, restore) if "estimators" in state else restore(state)
        )
    except (TooLargeError, NoEncoderError):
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
                    text.meaning.check_encoder()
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


def _digest(content: dict[str, Any]) -> str:
    """Digest the values alone, so that a file may be indented or its keys sorted."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
