"""Values that look alike and are not: times with and without a zone, huge integers."""

import datetime as dt
import pickle
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import sknbdiag.dask
from sknbdiag import Discretizer, NaiveBayes, WeightedGNB, export
from tests.family import ESTIMATORS, output

TIMES = pd.date_range("2024-03-01", periods=96, freq="30min")
DAYTIME = (TIMES.hour >= 8) & (TIMES.hour < 16)
PLAIN = pd.DataFrame({"t": TIMES})
ZONED = pd.DataFrame({"t": TIMES.tz_localize("America/Denver")})


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize(("first", "later"), [(PLAIN, ZONED), (ZONED, PLAIN)])
def test_times_may_not_gain_or_lose_their_zone(cls, first, later):
    model = pickle.loads(pickle.dumps(cls().fit(first, DAYTIME)))
    for layout in pd.DataFrame, pl.from_pandas, pa.table, lambda X: X.to_dict("list"):
        with pytest.raises(ValueError, match="'t' has times with a time zone"):
            output(model, layout(later))
    if hasattr(model, "partial_fit"):
        with pytest.raises(ValueError, match="'t' has times with a time zone"):
            model.partial_fit(later, DAYTIME)


def test_another_zone_is_the_same_moments_and_a_missing_time_has_none():
    model = NaiveBayes().fit(ZONED, DAYTIME)
    moved = ZONED.assign(t=ZONED.t.dt.tz_convert("Asia/Tokyo"))
    assert_allclose(model.predict_proba(moved), model.predict_proba(ZONED))
    assert model.predict(pd.DataFrame({"t": [pd.NaT]})).tolist() == [False]


def test_zones_agree_within_a_column_with_its_edges_and_across_partitions():
    with pytest.raises(ValueError, match="'t' has times with a time zone and"):
        Discretizer().fit({"t": [ZONED.t[0], PLAIN.t[1]]})
    with pytest.raises(ValueError, match=r"'t'.*none among the edges in binning"):
        Discretizer(binning={"t": [dt.datetime(2024, 3, 2)]}).fit(ZONED)
    parts = [X.assign(y=DAYTIME) for X in (PLAIN, ZONED)]
    frame = dd.from_map(lambda i: parts[i], [0, 1], enforce_metadata=False)
    with pytest.raises(ValueError, match="'t' has times with a time zone in"):
        sknbdiag.dask.fit(NaiveBayes(), frame[["t"]], frame.y)


LAYOUTS = {
    "array": lambda v: np.array(v)[:, None],
    "sparse": lambda v: sparse.csr_array(np.array(v)[:, None]),
    "list": lambda v: [[value] for value in v],
    "pandas": lambda v: pd.DataFrame({"c": v}),
    "nullable": lambda v: pd.DataFrame({"c": pd.array(v)}),
    "polars": lambda v: pl.DataFrame({"c": np.array(v)}),
}


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("origin", [2**60, -(2**62), 2**63 + 5])
@pytest.mark.parametrize("n_values", [2, 200])
def test_huge_integers_give_the_model_of_small_ones(
    cls, layout, origin, n_values, tmp_path
):
    small = np.random.default_rng(0).integers(n_values, size=400)
    y, X = small >= n_values / 2, layout([origin + v for v in small.tolist()])
    export.save(cls().fit(X, y), tmp_path / "model.json")
    model = export.load(tmp_path / "model.json")
    expected = cls().fit(small[:, None], y).predict_proba(small[:, None])
    assert_allclose(model.predict_proba(X), expected, atol=0.02)
    first = layout([origin + v for v in small[:3].tolist()])
    assert_allclose(model.predict_proba(first), expected[:3], atol=0.02)


def test_huge_bins_are_named_exactly():
    levels = Discretizer(n_bins=2).fit(2**60 + np.arange(20)[:, None]).levels_[0]
    assert levels.tolist() == [f"(-inf, {2**60 + 9}]", f"({2**60 + 9}, inf)"]


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize("digits", [0, 3])
def test_measurements_that_came_as_text_are_read_as_numbers(cls, digits):
    numbers = (np.random.default_rng(0).normal(size=300) * 1000).round(digits)
    y, text = numbers > 0, numbers.astype(str)
    text[:4], numbers[:4] = ["n/a", " ", "n/a", "?"], np.nan
    as_text, as_numbers = pd.DataFrame({"v": text}), pd.DataFrame({"v": numbers})
    model, reference = (cls().fit(X[:200], y[:200]) for X in (as_text, as_numbers))
    if hasattr(model, "partial_fit"):
        model.partial_fit(as_text[200:], y[200:])
        reference.partial_fit(as_numbers[200:], y[200:])
    model = pickle.loads(pickle.dumps(model))
    for X in as_text, as_numbers, as_text[:5]:
        assert_allclose(output(model, X), output(reference, as_numbers)[: len(X)])
    with pytest.raises(ValueError, match=r"'v' held plain numbers as text.*'12 kg'"):
        output(model, {"v": ["12 kg"]})


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="needs a newer polars")
@pytest.mark.parametrize("low", [1, 2**100])
def test_polars_widest_integers(low):
    y, column = [0, 1] * 5, pl.Series([low, low + 1] * 5, dtype=pl.Int128)
    X, wide = pl.DataFrame({"a": column}), pl.Series(y, dtype=pl.Int128)
    model = NaiveBayes().fit(X, wide, pl.Series([1, 2] * 5, dtype=pl.Int128))
    assert model.predict(X).tolist() == y
    assert model.class_count_.tolist() == [5, 10]


@pytest.mark.parametrize("dtype", ["M8[s]", "M8[ns]", "m8[us]", "i8", "f4"])
def test_the_other_byte_order(dtype):
    values = (np.arange(30) * 10**7).astype(dtype)
    swapped = values.astype(values.dtype.newbyteorder())
    expected = Discretizer().fit(values[:, None]).levels_[0].tolist()
    for X in swapped[:, None], {"a": swapped}, pd.DataFrame({"a": swapped, "b": 0.5}):
        assert Discretizer().fit(X).levels_[0].tolist() == expected


def test_the_repeated_hour_at_the_end_of_summer_time_stays_two():
    zone = ZoneInfo("Europe/London")
    times = [dt.datetime(2024, 10, 27, 1, 30, tzinfo=zone, fold=f) for f in (0, 1)]
    arrow = pa.array(
        [t.astimezone(dt.UTC) for t in times], pa.timestamp("s", "Europe/London")
    )
    for column in (
        times,
        pd.Series(times, dtype=object),
        arrow,
        arrow.dictionary_encode(),
    ):
        (levels,) = Discretizer().fit({"t": column}).levels_
        assert levels.tolist() == ["2024-10-27 00:30", "2024-10-27 01:30"]
