"""The twelve corpora: how each is read and split, and which six are tuned on."""

import zipfile
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from sknbdiag._utils._typing import Ints

from .._datasets import path

MOST_TRAINING_ROWS = 5000
Labelled = tuple[pd.DataFrame, pd.Series]


class Corpus(NamedTuple):
    """A file, its reader, and the columns that the peers are told are text."""

    file: str
    read: Callable[[str], Labelled]
    texts: tuple[str, ...]
    credit: str
    tuned_on: bool = False


def _lines(separator: str, encoding: str = "latin-1") -> Callable[[str], Labelled]:
    """Read lines of a label, the separator, and a text."""

    def read(file: str) -> Labelled:
        lines = path(file).read_bytes().decode(encoding).split("\n")
        parts = [line.strip().partition(separator) for line in lines if line.strip()]
        labels, _, texts = zip(*parts, strict=True)
        return pd.DataFrame({"text": texts}), pd.Series(labels)

    return read


def _csv(target: str, *drop: str, encoding: str = "utf-8") -> Callable[[str], Labelled]:
    def read(file: str) -> Labelled:
        frame = pd.read_csv(path(file), encoding=encoding)
        return frame.drop(columns=[target, *drop]), frame[target]

    return read


def _salaries(file: str) -> Labelled:
    with zipfile.ZipFile(path(file)) as archive:
        frame = pd.read_csv(archive.open("employee_salaries/employee_salaries.csv"))
    terciles = pd.qcut(frame.pop("current_annual_salary"), 3, labels=False)
    return frame.drop(columns=["department", "date_first_hired"]), terciles


def _coffee(file: str) -> Labelled:
    X, rating = _csv("rating", "roaster", "origin_2", "review_date")(file)
    return X, rating >= 94


CORPORA = {
    "movie sentences": Corpus(
        "movie_sentences.txt", _lines(" "), ("text",), "Pang and Lee 2005", True
    ),
    "deceptive reviews": Corpus(
        "deceptive_reviews.csv",
        _csv("deceptive", "id", "hotel", "polarity", "source", encoding="latin-1"),
        ("text",),
        "Ott et al. 2011 and 2013",
        True,
    ),
    "takeaway (Chinese)": Corpus(
        "takeaway_chinese.csv", _csv("label"), ("review",), "ChineseNlpCorpus", True
    ),
    "banking77": Corpus(
        "banking77.csv",
        _csv("category"),
        ("text",),
        "Casanueva et al. 2020, CC BY 4.0",
        True,
    ),
    "clothing reviews": Corpus(
        "clothing_reviews.csv",
        _csv("Recommended IND", "Unnamed: 0", "Clothing ID", "Rating"),
        ("Title", "Review Text"),
        "Brooks, Women's E-Commerce Clothing Reviews",
        True,
    ),
    "employee salaries": Corpus(
        "employee_salaries.zip",
        _salaries,
        ("division", "employee_position_title"),
        "Montgomery County open data, as packed by skrub",
        True,
    ),
    "SMS spam": Corpus(
        "sms_spam.tsv", _lines("\t", "utf-8"), ("text",), "Almeida and Gómez Hidalgo"
    ),
    "customer reviews": Corpus(
        "customer_reviews.txt", _lines(" "), ("text",), "Hu and Liu 2004"
    ),
    "TREC questions": Corpus(
        "trec_questions.txt", _lines(" "), ("text",), "Li and Roth 2002"
    ),
    "Reuters R8": Corpus(
        "reuters8.txt",
        _lines("\t"),
        ("text",),
        "Reuters-21578, as prepared by Cardoso-Cachopo",
    ),
    "NusaX (Indonesian)": Corpus(
        "nusax_indonesian.csv", _csv("label", "id"), ("text",), "Winata et al. 2023"
    ),
    "coffee reviews": Corpus(
        "coffee_reviews.csv", _coffee, ("name", "desc_1"), "Coffee Review"
    ),
}


NOT_ENGLISH = "takeaway (Chinese)", "NusaX (Indonesian)"


def load(name: str) -> tuple[pd.DataFrame, Ints]:
    """Return a corpus without its repeated rows, and its labels' sorted positions."""
    corpus = CORPORA[name]
    X, labels = corpus.read(f"corpora/{corpus.file}")
    first = ~X.duplicated().to_numpy()
    y = np.unique(labels.to_numpy()[first], return_inverse=True)[1]
    return X[first].reset_index(drop=True), y


def split(y: Ints, most: int = MOST_TRAINING_ROWS) -> tuple[Ints, Ints]:
    """Return the training rows and the test rows of one stratified 70/30 split."""
    train, test = train_test_split(
        np.arange(len(y)), test_size=0.3, stratify=y, random_state=0
    )
    return train[:most], test
