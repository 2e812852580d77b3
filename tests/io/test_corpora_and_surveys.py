"""Files as corpora and surveys come: with no header or several, and as JSON."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sknbdiag.io import read_table

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "text": [f'Well, "note" {i} says what it says' for i in range(60)],
        "age": rng.integers(20, 70, 60),
        "bill": rng.normal(size=60).round(3),
        "label": ["ham", "spam"] * 30,
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (path := tmp_path / "rows.txt").write_text(content, encoding="utf-8")
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("columns", [["label", "text"], ["label", "age", "bill"]])
@pytest.mark.parametrize("target", ["first", 0])
def test_a_first_row_with_the_label_of_others_is_data(read, columns, target):
    content = TABLE[columns].to_csv(sep="\t", header=False, index=False)
    with pytest.warns(UserWarning, match="read as data") as caught:
        found = read(content, target=target)
    assert len(caught) == 1
    assert found.to_numpy().tolist() == TABLE[columns].to_numpy().tolist()


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (TABLE[["text", "label"]].rename(columns={"label": "spam"}), "spam"),
        (TABLE.rename(columns={"label": "spam"}), "last"),
        (pd.DataFrame({0: TABLE["text"], 1: [0, 1] * 30}), "last"),
    ],
)
def test_a_header_may_name_a_class(read, table, target):
    found = read(table.to_csv(index=False), target=target)
    assert list(found) == list(map(str, table))


@pytest.mark.parametrize("others", ["b,s,q\n", "r,s,q\nb,l,q\nb,s,q\nb,s,q\n"])
def test_a_first_row_is_data_though_all_rows_of_its_class_equal_it(read, others):
    with pytest.warns(UserWarning, match="read as data"):
        assert list(read(f"r,l,p\n{others}" * 9, target="last")) == ["x0", "x1", "x2"]


def test_a_header_that_is_repeated_among_the_rows_is_still_the_header(read):
    content = TABLE[["text", "label"]].to_csv(index=False)
    assert list(read(content * 2, target="last")) == ["text", "label"]


@pytest.mark.parametrize(
    "lines",
    [
        ["X1,X2,X3,Y", "{}"],
        [",V1,V2,V3", "{}"],
        ["{}", "What did you write?,How old are you?,What did you pay?,Was it spam?"],
        ["{}", "words,years,euros,kind"],
        ["{}", "Say it,Your age,Your bill,Kind", "QID1,QID2,QID3,QID4"],
    ],
)
def test_a_second_header_is_skipped(read, lines):
    names, _, rows = TABLE.to_csv(index=False, lineterminator="\n").partition("\n")
    with pytest.warns(UserWarning, match="more than one row"):
        found = read("\n".join([*lines, rows]).replace("{}", names))
    assert_frame_equal(found, read(TABLE.to_csv(index=False)))


def test_a_first_row_of_words_among_numbers_may_be_data(read):
    table = TABLE.astype(object)
    table.iloc[0, 1:3] = "unknown", "refused"
    with pytest.warns(UserWarning, match="mostly numbers"):
        assert len(read(table.to_csv(index=False))) == len(table)


@pytest.mark.parametrize("how", [{"lines": True}, {}, {"indent": 2}])
def test_json_records_are_read_as_their_csv_is(read, how):
    table = TABLE.assign(bill=TABLE["bill"].mask(TABLE["age"] > 60), ok=True)
    found = read(table.to_json(orient="records", **how), target="last")
    assert_frame_equal(found, read(table.to_csv(index=False)))


def test_records_may_differ_in_their_keys_and_be_nested(read):
    records = [{"a": 1, "tags": ["x", "é"]}, {"b": "\ud83d, too", "a": 2.5}]
    found = read("\n\n".join(map(json.dumps, records)))
    assert found.fillna("").to_dict("list") == {
        "a": [1, 2.5],
        "tags": ['["x", "é"]', ""],
        "b": ["", "?, too"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": \n', "line 3 is not JSON"),
        ('{"a": 1}\n7\n', "Line 2 holds no JSON object"),
        (TABLE.to_json(), "not records"),
        ("__label__ham see you, then\n__label__spam __label__x win\n", "fastText"),
        ("see you __label__ham\nwin, now __label__spam\n", "fastText"),
    ],
)
def test_what_is_no_table_is_refused_by_name(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_fasttext_labels_in_a_column_of_their_own_are_labels(read):
    found = read("__label__a\tsee you\n__label__b\twin now\n", header=False)
    assert found["x0"].tolist() == ["__label__a", "__label__b"]


def test_a_folder_of_documents_is_refused_with_the_remedy(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "reviews.zip", "w") as archive:
        for i, (text, label) in TABLE[["text", "label"]].iterrows():
            archive.writestr(f"{label}/{i}.txt", text)
    for place in path, tmp_path:
        with pytest.raises((ValueError, OSError), match="load_files"):
            read_table(place)


def test_short_questions_over_worded_answers_are_skipped(read):
    rows = "often,yes\nnever,no\n" * 20
    with pytest.warns(UserWarning, match="more than one row"):
        found = read(f"Q1,Q2\nHow often?,Happy?\n{rows}", target="Q2")
    assert_frame_equal(found, read(f"Q1,Q2\n{rows}"))
