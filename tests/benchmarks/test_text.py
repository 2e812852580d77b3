"""The text benchmark's corpora, peers and page."""

import numpy as np
import pytest

from benchmarks.text import _encoder
from benchmarks.text._measure import OURS, PEERS, Cost, Result, result
from benchmarks.text._page import page
from benchmarks.text._sets import CORPORA, load, split
from tests.text.corpora import mixed


def test_half_of_the_corpora_are_held_out():
    assert [corpus.tuned_on for corpus in CORPORA.values()].count(False) == 6


@pytest.mark.parametrize(
    ("name", "n_classes"),
    list(zip(CORPORA, [2, 2, 2, 77, 2, 3, 2, 2, 6, 8, 3, 2], strict=True)),
)
def test_a_corpus_has_its_classes_and_no_row_twice(
    name, n_classes, data_dir, monkeypatch
):
    monkeypatch.setenv("SKNBDIAG_DATA", str(data_dir))
    X, y = load(name)
    train, test = split(y)
    assert len(set(y[train])) == n_classes
    assert set(CORPORA[name].texts) <= set(X)
    assert not X.iloc[np.r_[train, test]].duplicated().any()


@pytest.mark.parametrize("peer", PEERS.values())
def test_a_peer_learns_from_text(peer, monkeypatch):
    monkeypatch.setattr("benchmarks.text._measure._LEAST_SECONDS", 1e-9)
    # Three texts in ten have another class's words, and chance has 67%.
    assert result(peer(["review"]), *mixed(900, n_classes=3)).error < 40


def test_the_headline_is_from_the_held_out_corpora():
    results = {
        name: dict.fromkeys(PEERS, Result(20, 0.5, 3))
        | dict.fromkeys(
            OURS, Result(10, 0.25, 1) if corpus.tuned_on else Result(19, 0.49, 0.3)
        )
        for name, corpus in CORPORA.items()
    }
    encoded = {
        name: _encoder.Measured(
            {
                size: {
                    _encoder.ALONE: Result(20, 0.5, 1, 1),
                    _encoder.PEER: Result(20, 0.8, 1, 1),
                    _encoder.BOTH: Result(9, 0.25 if corpus.tuned_on else 0.45, 3, 3),
                }
                for size in _encoder.SIZES
            },
            5000,
            100,
        )
        for name, corpus in CORPORA.items()
    }
    costs = {"WeightedGNB": [Cost(1, 0.5, 9), Cost(13, 1.5, 8)]}
    text = page(results, costs, {}, _encoder.tables(encoded))
    assert "| 0.80 | 0.900 | no |" in text
    assert "| 2.00 | 3.000 | no |" in text
    assert "| 0.94 | 0.98 | 0.50 | no |" in text
    assert "| -3.00 points | -1.00 points | -10.00 points | no |" in text
    assert "| 2 | 1.50 |  | yes |" in text
    assert "| 12 | 13.00 |  | no |" in text
