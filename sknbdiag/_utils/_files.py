"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import stat
import uuid
from contextlib import suppress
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
    temporary = _beside(target)
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except BaseException:
        # It has the old file's mode, and Windows deletes no read-only file.
        with suppress(OSError):
            temporary.chmod(stat.S_IWRITE)
        temporary.unlink(missing_ok=True)
        raise


def try_writing(path: Path) -> None:
    """Raise the OSError that writing ``path`` would, and leave all as it was."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("there is no permission to write it")
    if path.is_file() or not path.exists():
        # Only the file system knows which names it takes, and where.
        probe = _beside(path.resolve()) if path.exists() else path.resolve()
        probe.touch(exist_ok=False)
        probe.unlink()


def _beside(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.tmp")
