"""The tests of a column's values and words, and the sketch that they read."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sknbdiag._columns import _association
from sknbdiag._columns._column import read_array
from sknbdiag._columns._distinct_rows import DistinctRows
from sknbdiag._columns._target import Target

ROWS = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "c", None]), st.integers(0, 1), st.integers(0, 11)
    ),
    min_size=2,
    max_size=80,
)


def sketch(values, y, others=None, n_classes=2):
    """``others`` is a number for what each row holds in its other columns."""
    column = read_array(np.array(values, object), "x")
    hashes = None if others is None else np.array(others, np.uint64)
    return DistinctRows.of(
        column, Target(np.arange(n_classes), np.array(y), None), hashes
    )


@settings(max_examples=150, deadline=None)
@given(ROWS, st.data())
def test_the_sketches_of_batches_merge_into_the_whole_tables(rows, data):
    cut = data.draw(st.integers(1, len(rows) - 1))
    whole, first, last = (
        sketch(*zip(*part, strict=True)) for part in (rows, rows[:cut], rows[cut:])
    )
    merged = first + last
    for name in "values", "index", "hashes", "repeats":
        assert_array_equal(getattr(merged, name), getattr(whole, name))
    assert_array_equal(merged.target.index, whole.target.index)


def test_duplicates_count_once():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"value": rng.integers(300, size=600).astype(str)})
    rows = rows.assign(y=rng.integers(2, size=600), others=np.arange(600))
    copied = rows.loc[rows.index.repeat(rng.integers(1, 6, size=600))]
    found = sketch(copied.value, copied.y, copied.others)
    assert_array_equal(
        found.by_class(found.observations), pd.crosstab(rows.value, rows.y)
    )


@pytest.mark.parametrize("test", ["values", "words"])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.6, 0.2, 0.1, 0.1]])
def test_noise_passes_about_as_often_as_the_level_says(test, shares, monkeypatch):
    monkeypatch.setattr(_association, "LEVEL", 0.1)
    rng, n_passed = np.random.default_rng(0), 0
    for _ in range(200):
        codes = rng.zipf(1.2, 400) % 600
        values = [f"a{k % 23} b{k % 29}" for k in codes]
        y = rng.choice(len(shares), 400, p=shares)
        if test == "values":
            rows = sketch(values, y, n_classes=len(shares))
            n_passed += _association.values_predict(rows, False)
            continue
        # Each value has a class of its own, which its words do not carry to others.
        own = rng.choice(len(shares), 600, p=shares)[codes]
        y = np.where(rng.random(400) < 0.5, own, y)
        n_passed += _association.words_predict(sketch(values, y, n_classes=len(shares)))
    assert 7 <= n_passed <= 33  # The binomial's mean is 20, and this is 3 deviations.
