"""What every benchmark needs to write its page under docs/."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
#: Raw results, which git ignores.
RESULTS = ROOT / "results"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table whose first column is left-aligned and the others right."""

    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(c).replace("|", r"\|") for c in cells) + " |"

    rule = "|---|" + "--:|" * (len(header) - 1)
    return "\n".join([line(header), rule, *map(line, rows)])


def environment(*packages: str) -> str:
    """Describe the hardware and the versions that a figure was measured with."""
    processor = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    for entry in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if entry.startswith("model name"):
            processor = entry.partition(":")[2].strip()
    names = ("scikit-learn", "numpy", "numba", *packages)
    versions = ", ".join(f"{name} {version(name)}" for name in names)
    python = platform.python_version()
    return f"{os.cpu_count()} cores of an {processor}; Python {python}, {versions}"
