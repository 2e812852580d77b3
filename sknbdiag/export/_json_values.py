"""A state's values as plain JSON, and back. docs/export.md describes the format.

Anything that JSON lacks, such as an array or a date, is ``{"$kind": content}``. A large
table is compressed, since its digits would take ten times the room and the time.
"""

import base64
import datetime as dt
import json
import math
import zlib
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .._utils._parameters import GIB, is_sequence

#: A small file could otherwise expand until it fills the memory.
MOST_BYTES = 4 * GIB


class TooLargeError(ValueError):
    """The content of a file is past `MOST_BYTES`."""

    def __init__(self) -> None:
        super().__init__(
            f"A saved model may take {MOST_BYTES / GIB:g} GiB once it is decompressed, "
            "and this one takes more. Pickle a model of that size."
        )


class Codec:
    """Converts one file's values. It compresses any table of over ``most_plain``."""

    def __init__(self, most_plain: float = math.inf) -> None:
        self._most_plain, self._room = most_plain, MOST_BYTES

    def encode(self, value: Any) -> Any:
        """Return plain JSON."""
        if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
            value = float(value) if value.dtype.kind == "f" else value.item()
        if isinstance(value, float):
            return value if math.isfinite(value) else {"$float": str(value)}
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, np.ndarray | np.generic):
            tag = "$array" if isinstance(value, np.ndarray) else "$scalar"
            return {tag: self._encode_array(value)}
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {key: self.encode(item) for key, item in value.items()}
            return {"$dict": [[*map(self.encode, pair)] for pair in value.items()]}
        if isinstance(value, np.random.RandomState):
            return None  # it has served its purpose
        for kind, (accepted, write, _) in _KINDS.items():
            if type(value).__name__ == accepted:
                return {kind: self.encode(write(value))}
        if not is_sequence(value):
            raise TypeError(
                f"The model holds {value!r}, a {type(value).__name__}, which JSON "
                "cannot. Convert that column to text, and fit again."
            )
        if len(value) > self._most_plain and all(
            isinstance(item, str) for item in value
        ):
            text = json.dumps(list(value), ensure_ascii=False, separators=(",", ":"))
            return {"$strings": self._compress(text.encode(errors="surrogatepass"))}
        return [self.encode(item) for item in value]

    def _encode_array(self, array: Any) -> dict[str, Any]:
        content, flat = (
            {"dtype": str(array.dtype), "shape": list(array.shape)},
            array.ravel(),
        )
        if flat.size > self._most_plain and flat.dtype.kind in "biuf":
            # All the first bytes come first, then the second ones, as under HDF5's
            # shuffle filter. Most of those runs are nearly constant, and compress well.
            little = flat.astype(flat.dtype.newbyteorder("<"), copy=False)
            shuffled = little.view(np.uint8).reshape(flat.size, -1).T
            return content | {"compressed": self._compress(shuffled.tobytes())}
        if flat.dtype.kind in "Mm":
            flat = flat.view(np.int64)
        is_plain = flat.dtype.kind in "biuU" or (
            flat.dtype.kind == "f" and np.isfinite(flat).all()
        )
        values = flat.tolist()
        return content | {"values": values if is_plain else [*map(self.encode, values)]}

    def decode(self, value: Any) -> Any:
        """Undo `encode`."""
        if isinstance(value, list):
            return [self.decode(v) if isinstance(v, list | dict) else v for v in value]
        if not isinstance(value, dict):
            return value
        decoded = {key: self.decode(item) for key, item in value.items()}
        if not (tag := next(iter(decoded), "")).startswith("$"):
            return decoded
        if tag in ("$array", "$scalar"):
            array = self._decode_array(decoded[tag])
            return array if tag == "$array" else array[()]
        if tag == "$strings":
            return json.loads(self._decompress(decoded[tag]))
        return _READERS[tag](decoded[tag])

    def _decode_array(self, content: dict[str, Any]) -> Any:
        dtype = np.dtype(content["dtype"])
        if "compressed" in content:
            shuffled = np.frombuffer(self._decompress(content["compressed"]), np.uint8)
            little = shuffled.reshape(dtype.itemsize, -1).T.copy()
            array = little.view(dtype.newbyteorder("<")).astype(dtype)
        elif dtype.kind == "O":
            array = np.fromiter(content["values"], object, len(content["values"]))
        else:
            stored = np.int64 if dtype.kind in "Mm" else dtype
            array = np.array(content["values"], stored).view(dtype)
        return array.reshape(content["shape"])

    def _compress(self, data: bytes) -> str:
        self._take_room(len(data))
        return base64.b64encode(zlib.compress(data)).decode()

    def _decompress(self, text: str) -> bytes:
        stream = zlib.decompressobj()
        data = stream.decompress(base64.b64decode(text), self._room + 1)
        self._take_room(len(data))
        if not stream.eof:
            raise ValueError("a compressed table is cut short")
        return data

    def _take_room(self, n_bytes: int) -> None:
        self._room -= n_bytes
        if self._room < 0:
            raise TooLargeError


def _pandas(name: str) -> Callable[[list[Any]], Any]:
    def build(arguments: list[Any]) -> Any:
        import pandas as pd

        return getattr(pd, name)(*arguments)

    return build


#: By tag: the name of a type, how it becomes plain values, and how it comes back.
_KINDS: dict[str, tuple[str, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "$tuple": ("tuple", list, tuple),
    "$set": ("set", lambda values: sorted(values, key=repr), set),
    "$bytes": ("bytes", bytes.hex, bytes.fromhex),
    "$decimal": ("Decimal", str, Decimal),
    "$fraction": ("Fraction", str, Fraction),
    "$date": ("date", dt.date.isoformat, dt.date.fromisoformat),
    "$time": ("time", dt.time.isoformat, dt.time.fromisoformat),
    "$datetime": ("datetime", dt.datetime.isoformat, dt.datetime.fromisoformat),
    "$timedelta": (
        "timedelta",
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: dt.timedelta(*parts),
    ),
    "$Timestamp": ("Timestamp", lambda v: [v.isoformat()], _pandas("Timestamp")),
    "$Timedelta": ("Timedelta", lambda v: [v.isoformat()], _pandas("Timedelta")),
    "$Period": ("Period", lambda v: [str(v), v.freqstr], _pandas("Period")),
    "$Interval": (
        "Interval",
        lambda v: [v.left, v.right, v.closed],
        _pandas("Interval"),
    ),
    "$Series": ("Series", lambda v: [v.tolist(), v.index.tolist()], _pandas("Series")),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "$float": float,
    "$dict": dict,
    **{kind: read for kind, (_, _, read) in _KINDS.items()},
}
