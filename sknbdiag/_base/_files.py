"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside ``path``, and then move that into its place."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's path. Got {path!r}.")
    given = Path(path).expanduser()
    if given.exists() and not given.is_file():  # a pipe, or a folder, which refuses
        given.write_bytes(content)
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"There is no folder {str(given.parent)!r} to write in."
        )
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
