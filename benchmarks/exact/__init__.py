"""Reproduce the exact tables and figures of Stephens et al."""

import argparse
from pathlib import Path

from .._pages import DOCS
from ._figures import figures
from ._page import page
from ._published import matching_free_choices


def main(argv: list[str]) -> None:
    """Write exact.md and its figures."""
    parser = argparse.ArgumentParser("python -m benchmarks exact", description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=DOCS, help="folder to write to (default: docs)"
    )
    folder = parser.parse_args(argv).output
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures(), start=1):
        figure.savefig(folder / "figures" / f"exact-{number}.png")
    (folder / "exact.md").write_text(page(matching_free_choices()), "utf-8")
    print(f"Wrote {folder / 'exact.md'}")
