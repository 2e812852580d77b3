"""The saved results: a small CSV file for each data set, kept in the repository."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from . import _sets

FOLDER = Path(__file__).with_name("results")


def file_of(folder: Path, dataset: str) -> Path:
    return folder / f"{'-'.join(re.findall('[a-z0-9]+', dataset.lower()))}.csv"


def save(folder: Path, dataset: str, rows: list[dict[str, Any]]) -> None:
    """Add rows, in place of any of the same model and split."""
    file = file_of(folder, dataset)
    table = pd.concat(
        [pd.read_csv(file) if file.exists() else None, pd.DataFrame(rows)]
    )
    table = table.drop_duplicates(["model", "split"], keep="last")
    table.sort_values(["model", "split"]).to_csv(file, index=False, float_format="%.5g")


def read(folder: Path, names: tuple[str, ...] = _sets.NAMES) -> pd.DataFrame:
    """Return the sets' results as one table, with a column ``dataset``."""
    files = {name: file_of(folder, name) for name in names}
    tables = [pd.read_csv(f).assign(dataset=n) for n, f in files.items() if f.exists()]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
