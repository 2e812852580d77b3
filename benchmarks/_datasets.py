"""The benchmarks' data sets: where they come from, their labels and their splits.

Files are taken from the folder that ``SKNBDIAG_DATA`` names. Without it they are
downloaded once, into the user's cache, from the addresses in ``sources.toml``.
"""

import os
import tomllib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pooch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.model_selection import ShuffleSplit

from sknbdiag._utils._typing import Ints
from sknbdiag.io import read_table

HOST = "https://raw.githubusercontent.com"
#: Each file's address below `HOST`, and its SHA-256.
SOURCES = {
    file: (f"{revision}/{location}", sha256)
    for revision, files in tomllib.loads(
        Path(__file__).with_name("sources.toml").read_text(encoding="utf-8")
    ).items()
    for file, (location, sha256) in files.items()
}
N_WORDS = 100


class DataUnavailableError(RuntimeError):
    """A data file is neither on this machine nor could it be downloaded."""


class Table(NamedTuple):
    """How to read a data set, and which class stands against the rest, if one does."""

    files: str
    positive: str | None = None
    target: str = "last"
    header: bool = True
    #: The table's name within an archive of several.
    member: str = ""
    drop: Sequence[str] = ()
    #: Numeric columns that hold category codes.
    categorical: Sequence[str] = ()
    credit: str = ""


_UCI = {
    "Mushroom": Table("uci/mushroom.arff", "p"),
    "Pendigits": Table("uci/pendigits.arff", "0"),
    "Segment": Table("uci/segment.arff", "foliage"),
    "Vehicle": Table("uci/vehicle.arff", "bus"),
    "Anneal": Table("uci/anneal.arff", "2"),
    "Chess (kr-kp)": Table("uci/kr.vs.kp.arff", "nowin"),
    "Hypothyroid": Table("uci/hypothyroid.data", "hypothyroid", "first", header=False),
    "Letter recognition": Table("uci/letter.arff", "A"),
    "Satellite": Table("uci/sat.trn uci/sat.tst", "4", header=False),
    "Adult": Table("uci/adult-train.csv uci/adult-test.csv", ">50K", header=False),
    "House-votes": Table("uci/vote.arff", "republican"),
    "Tic-tac-toe": Table("uci/tic-tac-toe.arff", "negative"),
    "Ionosphere": Table("uci/ionosphere.arff", "b"),
    "Credit crx": Table("uci/credit.a.arff", "+"),
    "Hepatitis": Table("uci/hepatitis.arff", "DIE"),
    "Cancer (bcw)": Table("uci/breast.w.arff", "malignant"),
    "Statlog (heart)": Table("uci/heart.statlog.arff", "present"),
    "Post-operative": Table("uci/postoperative.patient.data.arff", "S"),
    "Liver (bupa)": Table("uci/bupa.dat", "1"),
    "Wine": Table("uci/wine.arff", "3", "first"),
}
_MORE = {Path(file).stem: Table(file) for file in SOURCES if file.startswith("more/")}
_LARGE = {
    "bank": Table("large/bank.zip", "yes", "y", member="bank-full.csv"),
    "telco-churn": Table("large/telco-churn.csv", "Yes", "Churn"),
    "amazon": Table("large/amazon-train.csv", "1", "ACTION"),
    "connect-4": Table("large/connect-4.tsv.gz", None, "target"),
}
_MODERN = {
    name: Table(**entry)
    for name, entry in tomllib.loads(
        Path(__file__).with_name("modern.toml").read_text(encoding="utf-8")
    ).items()
}
TABLES = _UCI | _MORE | _LARGE | _MODERN

UCI = tuple(_UCI)
MORE = tuple(_MORE)
LARGE = tuple(_LARGE)
MODERN = tuple(_MODERN)
#: The text sets of Stephens et al., each with the corpus that it is rebuilt from.
TEXT = {
    "BCF": "text/oh15.wc.arff",
    "BlogGender": "text/blog-gender-dataset.xlsx",
    "C20": "text/OHSUMED-F.arff",
}


def announce_downloads(names: Sequence[str]) -> None:
    """Say which files of these data sets are not here yet, and where they will go."""
    folder = pooch.os_cache("sknbdiag")
    files = [f for n in names for f in (TEXT.get(n) or TABLES[n].files).split()]
    absent = [file for file in files if not (folder / file).is_file()]
    if absent and not os.environ.get("SKNBDIAG_DATA"):
        print(f"Downloading {len(absent)} files into {folder}, from:")
        print(
            *(f"  {HOST}/{SOURCES[file][0]}" for file in absent), sep="\n", flush=True
        )


def path(file: str) -> Path:
    """Return the place on disk of a data file, downloading it if need be.

    Parameters
    ----------
    file : str
        A name in ``sources.toml``, such as ``"uci/wine.arff"``.

    Returns
    -------
    pathlib.Path
        A file whose SHA-256 has been checked.

    Raises
    ------
    DataUnavailableError
        If the file is absent or damaged.
    """
    location, sha256 = SOURCES[file]
    if folder := os.environ.get("SKNBDIAG_DATA"):
        local = Path(folder, file)
        if not local.is_file():
            raise DataUnavailableError(f"SKNBDIAG_DATA is set, but {local} is missing.")
        if pooch.file_hash(str(local)) != sha256:
            raise DataUnavailableError(
                f"{local} does not have the SHA-256 in benchmarks/sources.toml. "
                f"Replace it with {HOST}/{location}."
            )
        return local
    remedy = f"To use local files, set SKNBDIAG_DATA to a folder that holds {file}."
    url, cached = f"{HOST}/{location}", pooch.os_cache("sknbdiag") / file
    try:
        return Path(pooch.retrieve(url, sha256, cached.name, cached.parent))
    except ValueError as error:
        raise DataUnavailableError(
            f"The download of {url} has the wrong SHA-256 and was discarded. {remedy}"
        ) from error
    except OSError as error:
        raise DataUnavailableError(
            f"Could not download {url} ({type(error).__name__}). {remedy}"
        ) from error


def load(name: str) -> tuple[pd.DataFrame, Ints]:
    """Return a data set's features and labels.

    Parameters
    ----------
    name : str
        One of `UCI`, `MORE`, `LARGE`, `MODERN` or `TEXT`.

    Returns
    -------
    X : pandas.DataFrame
        The features, with numbers unbinned.
    y : ndarray of int
        1 for the positive class and 0 for the rest. In `MORE`, `MODERN` and
        connect-4, which keep all their classes, the position of the label in sorted
        order.
    """
    text_sets = {"BCF": _bcf, "BlogGender": _blog_gender, "C20": _c20}
    if name in text_sets:
        return text_sets[name]()
    if name not in TABLES:
        known = ", ".join([*TABLES, *text_sets])
        raise ValueError(f"There is no data set {name!r}; expected one of {known}.")
    table = TABLES[name]
    X = read_whole(name)
    if name == "diabetes130":  # each patient once; readmitted within 30 days, or not
        X = X.drop_duplicates("patient_nbr", ignore_index=True)
        X["readmitted"] = X["readmitted"] == "<30"
    elif name == "california_housing":
        X[table.target] = X[table.target] > X[table.target].median()
    # Adult's second file ends each label with a full stop.
    labels = X.pop(X.attrs["target"]).astype(str).str.removesuffix(".")
    X = X.drop(columns=list(table.drop))
    if name in ("amazon", "connect-4"):
        X = X.astype("category")
    if table.positive is None:
        return X, np.unique(labels.to_numpy(str), return_inverse=True)[1]
    return X, (labels == table.positive).to_numpy(int)


def read_whole(name: str) -> pd.DataFrame:
    """Return all of a table's rows and columns; its label is in ``attrs["target"]``."""
    table = TABLES[name]
    parts = [
        read_table(path(file) / table.member, header=table.header, target=table.target)
        for file in table.files.split()
    ]
    frame = pd.concat(parts, ignore_index=True)
    frame = frame.astype(dict.fromkeys(table.categorical, "category"))
    frame.attrs["target"] = parts[0].attrs["target"]
    return frame


def splits(y: Ints, n_splits: int) -> list[tuple[Ints, Ints]]:
    """Return random 70/30 splits, the same for every classifier and every run.

    Parameters
    ----------
    y : ndarray
        The labels. As in the paper, the splits are not stratified.
    n_splits : int
        How many. Fewer splits are the first of more.

    Returns
    -------
    list of (ndarray, ndarray)
        The positions of the training rows and of the test rows.
    """
    return list(ShuffleSplit(n_splits, test_size=0.3, random_state=0).split(y))


def _best_words(present: pd.DataFrame, y: Ints) -> tuple[pd.DataFrame, Ints]:
    """Keep the words of highest chi-square on all rows, as a fixed file would."""
    scores = np.nan_to_num(chi2(present.to_numpy(np.float32), y)[0])
    best = np.sort(np.argsort(-scores, kind="stable")[:N_WORDS])
    return present.iloc[:, best], y


def _c20() -> tuple[pd.DataFrame, Ints]:
    frame = read_table(path(TEXT["C20"]))
    n_labels = 23
    words = frame.iloc[:, n_labels:].astype(np.float32) > 0
    return _best_words(words, (frame["C20"] == "1").to_numpy(int))


def blogs() -> tuple[pd.Series, Ints]:
    """Return the blogs' texts, and 1 where the writer is a woman."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Values that differ only in case")
        frame = read_table(path(TEXT["BlogGender"]), header=False)
    frame = frame[["x0", "x1"]].dropna()
    return frame["x0"], (frame["x1"].str.upper() == "F").to_numpy(int)


def _blog_gender() -> tuple[pd.DataFrame, Ints]:
    texts, y = blogs()
    vectorizer = CountVectorizer(binary=True)
    present = vectorizer.fit_transform(texts)
    # `max_features` would break ties differently from one processor to another.
    commonest = np.argsort(-np.ravel(present.sum(axis=0)), kind="stable")[:1000]
    words = pd.DataFrame(
        present[:, commonest].toarray() > 0,
        columns=vectorizer.get_feature_names_out()[commonest],
    )
    return _best_words(words, y)


def _bcf() -> tuple[pd.DataFrame, Ints]:
    frame = read_table(path(TEXT["BCF"]))
    labels = frame.pop(frame.columns[-1]) == "Blood-Coagulation-Factors"
    return _best_words(frame.astype(np.float32) > 0, labels.to_numpy(int))
