"""A status line for a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle


@contextmanager
def progress(task: str) -> Iterator[None]:
    """Show ``task`` and its seconds so far on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    done, start = threading.Event(), time.monotonic()

    def show() -> None:
        for mark in cycle("|/-\\"):
            line = f"{mark} {task}: {time.monotonic() - start:.0f} s"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            if done.wait(0.2):
                print("\r" + " " * len(line), end="\r", file=sys.stderr, flush=True)
                return

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
