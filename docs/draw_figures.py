"""Redraw the manual's pictures from the code on their pages.

Run ``python docs/draw_figures.py`` with ``SKNBDIAG_DATA`` set.
"""

import contextlib
import doctest
import os
import re
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent


def draw(page: Path) -> None:
    """Run a page's code up to its last picture, and save its figures as those."""
    text, names = page.read_text("utf-8"), dict[str, object]()
    with mock.patch.object(plt, "close"):
        for block in re.findall(r"(?s)```python\n(.*?)```", text[: text.rindex("![")]):
            is_session = block.startswith(">>>")
            exec(doctest.script_from_examples(block) if is_session else block, names)
    files = re.findall(r"!\[.*\]\((.*)\)", text)
    for number, file in zip(plt.get_fignums(), files, strict=True):
        plt.figure(number).savefig(page.parent / file, dpi=100)
    plt.close("all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        data = Path(os.environ["SKNBDIAG_DATA"], "modern/credit_default_taiwan.csv")
        shutil.copy(data, folder)
        with contextlib.chdir(folder):
            for page in (
                DOCS.parent / "README.md",
                DOCS / "plots.md",
                DOCS / "text.md",
                DOCS / "credit.md",
            ):
                draw(page)
