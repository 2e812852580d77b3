"""How a column of strings is read: by what its values and its words tell."""

import pickle
import uuid
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import sknbdiag.dask
from sknbdiag import (
    TAN,
    DependencyDiagnostics,
    Discretizer,
    NaiveBayes,
    WeightedGNB,
    export,
)
from tests.family import ESTIMATORS, quick, saved_text, streamed

pytestmark = pytest.mark.filterwarnings("ignore:.*looks like an identifier")

N_ROWS = 1200
WORDS = [f"{a}{b}{c}o" for a in "bdfgklmnpr" for b in "aeiu" for c in "stvxz"]


def columns(seed=0):
    """Return a table with each kind of column, its classes, and the right readings."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=N_ROWS)

    def words(n):
        return rng.choice(WORDS, (N_ROWS, n)).tolist()

    def with_cue(n, between, cues=("shirt", "phone")):
        return [between.join([*w, cues[c]]) for w, c in zip(words(n), y, strict=True)]

    def leaning(n_values):
        """Draw numbers whose parity is mostly the class."""
        parity = y ^ (rng.random(N_ROWS) < 0.1)
        return 2 * rng.integers(n_values // 2, size=N_ROWS) + parity

    han = [chr(point) for point in range(0x4E00, 0x4F00)]
    found = {
        "title": ([text.title() for text in with_cue(3, " ")], "text"),
        "statement": ([text.upper() for text in with_cue(3, " *")], "text"),
        "tags": (with_cue(3, "|"), "text"),
        "link": ([f"https://{text}" for text in with_cue(4, ".com/")], "text"),
        "korean": (with_cue(3, " ", ("좋아요", "별로예요")), "text"),
        "idle sentences": ([" ".join(w) for w in words(8)], "text"),
        "idle Chinese": (["".join(rng.choice(han, 15)) for _ in y], "text"),
        "idle colour": (rng.choice(["red", "green", "blue"], N_ROWS), "category"),
        "idle answers": (
            rng.choice(["i agree a lot with it", "no"], N_ROWS),
            "category",
        ),
        "shop": ([f"s{k}" for k in leaning(200)], "category"),
        "job": (
            [f"{WORDS[k // 2]} {['cook', 'clerk'][k % 2]}" for k in leaning(120)],
            "category and text",
        ),
        "idle shop": ([f"s{k}" for k in rng.integers(200, size=N_ROWS)], "unused"),
        "name": ([" ".join(w).title() for w in words(2)], "unused"),
        "name in lower case": ([" ".join(w) for w in words(3)], "unused"),
        "email": ([".".join(w) + "@example.org" for w in words(2)], "unused"),
        "uuid": ([str(uuid.UUID(bytes=rng.bytes(16))) for _ in y], "unused"),
        "phone": ([f"+44 (0) 20 {k} {k * 7}" for k in range(N_ROWS)], "unused"),
        "blank": ([None] * N_ROWS, "unused"),
        "codes": (rng.permutation(200)[leaning(200)], "category"),
        "visits": (rng.poisson(20 + 3 * y), "number"),
        "price": ([f"${v:,.2f}" for v in rng.lognormal(6 + y)], "number"),
        "day": ((np.datetime64("2020-01-01") + leaning(900)).astype(str), "date"),
    }
    X = pd.DataFrame({name: values for name, (values, _) in found.items()})
    return X, y, {name: read_as for name, (_, read_as) in found.items()}


X, Y, EXPECTED = columns()


def readings(model):
    return dict(zip(*(model.columns_[k] for k in ("column", "read_as")), strict=True))


def on_dask(model, X, y):
    frame = dd.from_pandas(X.assign(y=y).reset_index(drop=True), 4)
    return sknbdiag.dask.fit(model, frame, "y")


def with_checkpoints(model, X, y):
    for rows in np.array_split(np.arange(len(y)), 7):
        model.partial_fit(X.iloc[rows], y[rows], [0, 1])
        model = pickle.loads(pickle.dumps(model))
    return model


FITS = {
    "fit": lambda model, X, y: model.fit(X, y),
    "batches": lambda model, X, y: streamed(model, X, y, 170),
    "checkpoints": with_checkpoints,
    "Dask": on_dask,
}
TABLES = {
    "plain": (X, Y),
    "loaded twice": (pd.concat([X, X]), np.tile(Y, 2)),
    "oversampled": (X.loc[X.index.repeat(1 + 2 * Y)], Y.repeat(1 + 2 * Y)),
}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_way_to_fit_reads_each_column_by_what_it_tells(fit, table):
    assert readings(fit(NaiveBayes(), *table)) == EXPECTED


@pytest.mark.parametrize("cls", [NaiveBayes, TAN])
@pytest.mark.parametrize("fit", ["batches", "checkpoints", "Dask"])
def test_every_way_to_fit_gives_the_same_model_of_strings(cls, fit):
    names = ["title", "idle colour", "shop", "idle shop", "email"]
    new, expected = columns(1)[0][names], cls().fit(X[names], Y)
    found = FITS[fit](cls(), X[names], Y)
    assert_allclose(found.predict_proba(new), expected.predict_proba(new))


@pytest.mark.parametrize("cls", [NaiveBayes, WeightedGNB])
@pytest.mark.parametrize("name", ["title", "tags", "link", "korean"])
def test_short_strings_predict_new_rows(cls, name):
    new, truth, _ = columns(1)
    assert cls().fit(X[[name]], Y).score(new[[name]], truth) > 0.97


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_every_estimator_shows_its_columns(cls):
    with pytest.raises(NotFittedError):
        quick(cls).columns_  # noqa: B018
    names = ["visits", "shop", "uuid", "day"]
    table = pd.DataFrame(quick(cls).fit(X[names], Y).columns_)
    assert list(table) == ["column", "read_as", "reason"]
    assert table.column.tolist() == names
    assert table.read_as.tolist() == [EXPECTED[name] for name in names]
    assert table.reason.str.endswith(".").all()


def test_naming_a_column_overrides_the_test():
    names = ["idle shop", "name", "title"]
    model = NaiveBayes(
        categorical_features=["idle shop", "title"], text_features=["name"]
    )
    assert [*readings(model.fit(X[names], Y)).values()] == [
        "category",
        "text",
        "category",
    ]
    assert len(model.term_table("title")["title"]) == X.title.nunique()


def test_a_transformer_leaves_out_only_identifiers():
    found = readings(Discretizer().fit(X[["idle shop", "uuid"]], Y))
    assert found == {"idle shop": "category", "uuid": "unused"}


def test_a_lone_column_of_a_few_common_values_and_many_rare_ones_is_read():
    values = np.array(["none"] * 900 + [f"k{i}" for i in range(100)])
    y = np.arange(1000) >= 920
    model = NaiveBayes().fit(values[:, None], y)
    assert model.predict([["none"], ["new"]]).tolist() == [False, True]


@pytest.mark.usefixtures("one_repeat")
def test_a_column_that_passes_narrowly_is_read_alike_in_folds_and_refit():
    """A fold has fewer rows than the table, so its own test would often fail."""
    rng, n_narrow = np.random.default_rng(0), 0
    for _ in range(40):
        y = rng.integers(2, size=300)
        cues = np.where(rng.random(300) < 0.1, np.array(["up", "down"])[y], "x")
        table = pd.DataFrame({"s": np.char.add(rng.choice(WORDS, 300), " " + cues)})
        whole, part = (NaiveBayes().fit(table[:n], y[:n]) for n in (300, 240))
        if readings(whole) == {"s": "text"} != readings(part):
            n_narrow += 1
            found = DependencyDiagnostics(candidates=["NaiveBayes"]).fit(table, y)
            again = found.recommend().fit(table[:240], y[:240])
            assert readings(found) == readings(again) == {"s": "text"}
    assert n_narrow


@pytest.mark.usefixtures("one_repeat")
def test_the_verdict_and_both_pages_name_what_is_unused():
    table = X[["visits", "idle shop", "uuid"]]
    found = DependencyDiagnostics(candidates=["TAN"]).fit(table, Y)
    assert "idle shop" in str(found.verdict_)
    assert "uuid" in str(found.verdict_)
    for html in found.to_html(), NaiveBayes().fit(table, Y).to_html():
        assert all(reason in html for reason in found.columns_["reason"])


def test_only_an_identifier_gets_a_warning():
    with warnings.catch_warnings(record=True, action="always") as caught:
        NaiveBayes().fit(X[["idle shop", "uuid", "title"]], Y)
    (message,) = (str(warning.message) for warning in caught)
    assert "'uuid'" in message
    assert "shop" not in message


@pytest.mark.parametrize("fit", [NaiveBayes.fit, with_checkpoints, on_dask])
@pytest.mark.parametrize(
    "key",
    [
        lambda n: np.arange(n),
        lambda n: [f"form-{7 * i}" for i in range(n)],
        lambda n: pd.date_range("2024", periods=n, freq="min"),
    ],
    ids=["row number", "id", "time"],
)
def test_a_key_that_was_added_after_oversampling_hides_no_duplicate(fit, key, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.r_[:N_ROWS, rng.choice(np.flatnonzero(Y)[:300], 600)])
    table = X[["email", "visits", "price", "shop"]].iloc[rows].reset_index(drop=True)
    model = fit(NaiveBayes(), table.assign(key=key(len(rows))), Y[rows])
    assert readings(model).items() >= {c: EXPECTED[c] for c in table}.items()
    export.save(model, tmp_path / "model.json")
    assert "example.org" not in saved_text(tmp_path / "model.json")


def test_a_few_telling_words_or_values_are_found_among_many_idle_ones():
    rng = np.random.default_rng(0)
    product, noise = rng.integers(8, size=2000), rng.integers(700, size=2000)
    y = rng.random(2000) < np.where(product < 3, 0.55, 0.32)
    table = {
        "title": [f"{WORDS[p]} X{k}" for p, k in zip(product, noise, strict=True)],
        "shop": [f"s{k}" for k in np.where(noise % 2, product, 8 + noise)],
    }
    assert readings(NaiveBayes().fit(table, y)) == {"title": "text", "shop": "category"}


@pytest.mark.parametrize("cls", [NaiveBayes, TAN])
def test_a_pool_of_two_rows_says_nothing_of_a_new_category(cls):
    table = X[["shop", "visits"]].copy()
    table.loc[np.flatnonzero(Y)[:2], "shop"] = "one", "two"
    model = cls().fit(table, Y)
    expected = NaiveBayes().fit(table[["visits"]], Y).predict_proba(table[["visits"]])
    assert_allclose(model.predict_proba(table.assign(shop="new")), expected, atol=0.01)


def test_a_stream_of_several_identifiers_keeps_few_pairs():
    table = X[["email", "uuid", "phone", "name", "idle colour", "shop"]]
    # The pairs of four identifiers' levels would take 900 MiB.
    model = streamed(TAN(max_memory=2**28), table, Y, 200)
    assert_allclose(
        model.predict_proba(table), TAN().fit(table, Y).predict_proba(table)
    )
