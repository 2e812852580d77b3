"""A status line for a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

_BAR_WIDTH = 24
#: So few texts get no bar. They are a check of the encoder, or are soon done.
_FEW_TEXTS = 20
#: While texts are being encoded, the bar that stands in for the task's name.
_bar = ""


def show_encoding(done: int, total: int) -> None:
    """Have any status line show how many texts are encoded, until all of them are."""
    global _bar
    marks = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH)
    is_long = done < total and total > _FEW_TEXTS
    _bar = f"Encoding texts [{marks}] {done:,} of {total:,}" * is_long


@contextmanager
def progress(task: str) -> Iterator[None]:
    """Show ``task`` and its seconds so far on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    done, start = threading.Event(), time.monotonic()

    def show() -> None:
        width = 0  # A line must cover the longest before it.
        for mark in cycle("|/-\\"):
            line = f"{mark} {_bar or task}: {time.monotonic() - start:.0f} s"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            if done.wait(0.2):
                print("\r" + " " * width, end="\r", file=sys.stderr, flush=True)
                return

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
