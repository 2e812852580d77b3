"""A saved model reads new files as it read its own."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sknbdiag import NaiveBayes
from sknbdiag._classifiers._base import model_of
from sknbdiag._cli import main
from sknbdiag.export import save
from sknbdiag.export._json import read_model, write_model
from sknbdiag.io._formats import reading_of
from sknbdiag.io._new_rows import read_new_file
from sknbdiag.io._options import Options
from sknbdiag.io._read import read_file
from tests.family import saved_text

pytestmark = pytest.mark.usefixtures("one_repeat")
COMMAS = ["1.250,5", "300,25", "4.000,5"]
DAYS = ["31/01/2024", "01/02/2024", "15/03/2024"]
BIRTHS = ["15-Jun-1940", "15-Jun-1970", "15-Jun-1999"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, cells, heading="v"):
    rows = [[heading, "y"], *([cell, "pq"[i % 2]] for i, cell in enumerate(cells))]
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def reread(trained, new, has_record=True, **flags):
    """Return the values that a model of one column gets from new cells, or a file."""
    write("t.csv", trained * 10)
    frame, _, conventions, *_ = read_file("t.csv", "y", Options())
    reading = reading_of(frame, conventions, {}, None)
    del reading["columns"]["y"]
    model = model_of(NaiveBayes().fit(frame[["v"]], frame["y"]))
    if isinstance(new, list):
        write("n.csv", new, "V")
    path = new if isinstance(new, str) else "n.csv"
    found, _ = read_new_file(path, flags, model, reading if has_record else None)
    return found["v"].tolist()


def predict(text, *flags, encoding="utf-8"):
    Path("n.csv").write_text(text, encoding)
    if main(["n.csv", "--model", "m.json", "--output", "o.csv", *flags]):
        return None
    with Path("o.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (COMMAS, "4.500", 4500),
        (COMMAS, "4,500", 4.5),
        (["1,250.5", "3.5"], "4,500", 4500),
        (["1", "12", "7"], "09", 9),
        (["1200", "3400", "900"], "4.500", 4500),
        (["10%", "60%"], "25%", 0.25),
        (["10%", "60%"], "0", 0),
        (["$10", "$60"], "25", 25),
        (DAYS, "02/11/2024", pd.Timestamp("2024-11-02")),
        (["01/31/2024", "02/01/2024"], "02/11/2024", pd.Timestamp("2024-02-11")),
        (DAYS, "2024-11-02", pd.Timestamp("2024-11-02")),
        (BIRTHS, "25-Mar-55", pd.Timestamp("1955-03-25")),
        (["9:30", "17:00"], "1:00 pm", pd.Timedelta(hours=13)),
        (["true", "false"], "TRUE", True),
        (["02139", "10001"], "10001", "10001"),
        (["US", "NA"], "NA", "NA"),
        (["a", "b"], "1.50", "1.50"),
    ],
)
def test_one_row_is_read_as_the_training_file_was(trained, new, expected):
    assert reread(trained, [new]) == [expected]


@pytest.mark.parametrize("trained", [COMMAS, DAYS, ["true", "false"], ["9:30", "7:00"]])
def test_a_lone_placeholder_is_missing(trained):
    with pytest.warns(UserWarning, match="1 of 1 rows have no value"):
        assert pd.isna(reread(trained, ["NA"])).all()


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (COMMAS, ["7", "4.5"], r"Line 3 has '4.5' in column 'V'.*pass decimal='\.'"),
        (DAYS, ["02/11/2024", "02/13/2024"], "Line 3 .*'V'.*pass dayfirst=False"),
        (["2024-01-31", "2024-03-01"], ["02/11/2024"], "'V'.*dayfirst=True or"),
        (["10%", "60%"], ["10"], "'10' in column 'V'.*the sign %"),
        (["10", "60"], ["10%"], "'10%' in column 'V'.*no sign"),
        (["$10", "$60"], ["€10"], r"'V'.*the sign \$"),
        (["10", "60"], ["5", "ten"], "Line 3 has 'ten' in column 'V'"),
        (DAYS, ["45306"], "'45306' in column 'V', which held dates"),
        (["1850-01-31", "2000-01-31"], ["25-Mar-55"], "four digits"),
        (["true", "false"], ["yes"], "true or false"),
    ],
)
def test_a_file_that_contradicts_the_training_file_is_refused(trained, new, message):
    with pytest.raises(ValueError, match=message):
        reread(trained, new)


def test_a_flag_says_that_the_new_file_differs():
    assert reread(COMMAS, ["4.5", "4.500"], decimal=".") == [4.5, 4.5]
    assert reread(DAYS, ["02/11/2024"], dayfirst=False) == [pd.Timestamp("2024-02-11")]


def test_a_model_with_no_record_uses_what_it_knows():
    assert reread(COMMAS, ["4.500"], False) == [4500]
    assert reread(["0.5", "2.25"], ["1.500"], False) == [1.5]
    assert reread(["10%", "60%"], ["25%"], False) == [0.25]
    assert reread(BIRTHS, ["25-Mar-55"], False) == [pd.Timestamp("1955-03-25")]
    for trained, new, cause in [
        (["2.5", "3000"], "4.500", "decimal="),
        (DAYS, "02/11/2024", "dayfirst="),
        (["10", "60"], "25%", "no sign"),
    ]:
        with pytest.raises(ValueError, match=cause):
            reread(trained, [new], False)


def test_other_formats_are_read_by_the_record_too():
    Path("n.arff").write_text("@attribute V date d/M/yy\n@data\n25/3/55\n")
    assert reread(BIRTHS, "n.arff") == [pd.Timestamp("1955-03-25")]
    pd.DataFrame({"v": ["4.500"]}).to_parquet("n.parquet")
    assert reread(COMMAS, "n.parquet") == [4500]
    book = openpyxl.Workbook()
    for row in ["v"], [4.125], [], ["4.500"]:
        book.active.append(row)
    book.save("n.xlsx")
    with pytest.warns(UserWarning, match="1 of 3 rows"):
        np.testing.assert_array_equal(reread(COMMAS, "n.xlsx"), [4.125, np.nan, 4500])


def test_the_command_saves_the_record_and_no_identifier(capsys):
    rows = (
        f"k{i}@x.org;{i + 1}.000,5;{'ab'[i % 2] if i else 'rare'};{'lh'[i > 40]}\n"
        for i in range(80)
    )
    Path("t.csv").write_text("key;amount;kind;y\n" + "".join(rows))
    assert main(["t.csv", "--target", "y", "--save", "m.json"]) == 0
    model, reading = read_model("m.json")
    assert reading["columns"] == {
        "amount": {"kind": "number", "decimal": ",", "unit": ""},
        "kind": {"kind": "text"},
    }
    assert "x.org" not in saved_text("m.json")
    keys = ["007", "", "NaN", " e\u0301 "]
    found = predict(
        f"KEY,Amo unt,KIND_\n007,70.500,a\n,,\n\nNaN,2.500,b\n{keys[3]},1,a\n"
    )
    assert [row["KEY"] for row in found] == keys
    assert [row["prediction"] for row in found[::2]] == ["h", "l"]
    assert predict("amount,kind\n4.5,a\n") is None
    assert "pass --decimal '.'" in capsys.readouterr().err

    text = json.dumps(reading)
    for damaged in [
        [],
        {},
        reading | {"columns": {}},
        reading | {"encoding": "klingon"},
        reading | {"delimiter": 3},
        json.loads(text.replace('","', '"x"')),
        json.loads(text.replace('"unit"', '"units"')),
        json.loads(text.replace('"text"', "[]")),
    ]:
        write_model(model, "m.json", damaged)
        assert predict("amount,kind\n1,a\n") is None
        assert "is damaged" in capsys.readouterr().err


def test_a_file_of_one_column_is_not_split_and_keeps_its_empty_lines():
    X = pd.DataFrame({"review": ["so good, yes", "so bad, no"] * 10})
    save(NaiveBayes().fit(X, ["good", "bad"] * 10), "m.json")
    found = predict('Review\n\nso bad, no\n""\n"so good, yes"\n\n')
    assert len(found) == 4
    assert [row["prediction"] for row in found[1::2]] == ["bad", "good"]


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="Pipes have no paths here.")
def test_a_pipe_without_a_header_gives_all_its_rows(request):
    def piped(text):
        reading, writing = os.pipe()
        request.addfinalizer(lambda: os.close(reading))
        with os.fdopen(writing, "w") as stream:
            stream.write(text)
        return f"/dev/fd/{reading}"

    corpus = "".join(f"good,so good {i}\nbad,so bad {i}\n" for i in range(20))
    with pytest.warns(UserWarning, match="read as data"):
        frame, _, _, has_header, _ = read_file(piped(corpus), 0, Options())
    assert (len(frame), has_header) == (40, False)

    X = pd.DataFrame({"review": ["so very good", "so very bad"] * 10})
    model = model_of(NaiveBayes(text_features=["review"]).fit(X, [0, 1] * 10))
    with pytest.warns(UserWarning, match="each line was taken for a text"):
        found, _ = read_new_file(piped("so bad\nso good\n"), {}, model, None)
    assert found["review"].tolist() == ["so bad", "so good"]


def test_the_flags_of_the_training_file_are_remembered(capsys):
    Path("t.csv").write_text("p:да:1\nq:нет:1\n" * 20, "cp1251")
    flags = ["--no-header", "--delimiter", ":", "--encoding", "cp1251"]
    assert main(["t.csv", "--target", "first", "--save", "m.json", *flags]) == 0
    for text, encoding in (":нет:1\n", "cp1251"), ("x1:x2\nнет:1\n", "utf-8"):
        assert [row["prediction"] for row in predict(text, encoding=encoding)] == ["q"]
    assert predict("?:нет:\n")[0]["prediction"] == "q"
    assert predict("нет:1\n") is None
    assert "by their places" in capsys.readouterr().err


@pytest.fixture
def unnamed_corpus():
    """Save a model of the rows ``text,label``, from a file that has no header."""
    rng = np.random.default_rng(0)
    words = ["the", "film", "plot", "cast", "music", "story", "was", "very"]
    rows = [
        f"{' '.join(rng.choice(words, 6))} {cue},very {cue}\n"
        for cue in ["good", "bad"] * 40
    ]
    Path("t.csv").write_text("".join(rows))
    assert main(["t.csv", "--target", "last", "--save", "m.json"]) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,text\nvery bad,the good film\nvery good,a bad plot\n", "like a header"),
        ("id,text\n1,the good film\n2,a bad plot\n", "like a header"),
        ("text,label\nthe good film,\na bad plot,\n", "like a header"),
        ("very bad,the good film\nvery good,a bad plot\n", "are in column x1"),
        ("17,the good film\n", "are in column x1"),
        (",the good film\n,a bad plot\n", "are in column x1"),
    ],
)
def test_a_model_of_places_refuses_another_layout(unnamed_corpus, capsys, text, cause):
    assert predict(text) is None
    assert cause in capsys.readouterr().err


def test_a_model_of_places_takes_its_own_layout(unnamed_corpus, capsys):
    for text, flags in [
        ("id,x0\n1,the good film\n2,bad\n", []),
        ("the good film,k1\nbad,k2\n", []),
        ("good,very bad\nbad,very good\n", []),
        ("good,first\nbad,second\n", ["--no-header"]),
    ]:
        found = [row["prediction"] for row in predict(text, *flags)]
        assert found == ["very good", "very bad"]
    capsys.readouterr()
    assert len(predict("text\nthe good film\n")) == 2
    assert "looks like a header" in capsys.readouterr().err


def test_categories_in_other_places_are_refused(capsys):
    Path("t.csv").write_text("red,big,yes,p\nblue,small,no,q\n" * 20)
    assert main(["t.csv", "--target", "last", "--save", "m.json"]) == 0
    assert predict("big,red,yes\nsmall,blue,no\n") is None
    assert "Column x0 holds 'small'" in capsys.readouterr().err
    assert predict("colour,size,sold\nred,big,yes\n") is None
    assert [row["prediction"] for row in predict("pink,big,yes\n")] == ["p"]


@pytest.mark.filterwarnings("ignore:The file has no column")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("win 20,000 now\n", None),
        ("1,000,000 to win\n", None),
        ("gave it 4,5 stars\n", None),
        ('"so good\nthe end"\nwell, bad\n', None),
        ('"so good\nsay "bad"\nthe end"\n', None),
        ('"so good\nso bad\n', None),
        ('"so" he said\n"so, bad"\n', ['"so" he said', "so, bad"]),
        ('"a\nb"\n"c,\n""d"""\ne\n', ["a\nb", 'c,\n"d"', "e"]),
        ('review\n"a\nb"\nwell, c\n"d\ne"\n', ["a\nb", "well, c", "d\ne"]),
    ],
)
def test_a_file_of_lines_gives_a_text_for_each(text, expected):
    assert read_lines(text) == (expected or text.splitlines())


def test_lines_that_two_quotes_may_have_joined_get_a_warning():
    with pytest.warns(UserWarning, match="Line 3 opens a quote"):
        assert read_lines('review\nfine\n"so good\nso bad"\n')[1] == "so good\nso bad"


def read_lines(text):
    X = pd.DataFrame({"review": ["so very good", "so very bad"] * 10})
    model = model_of(NaiveBayes(text_features=["review"]).fit(X, [0, 1] * 10))
    Path("n.txt").write_text(text)
    return read_new_file("n.txt", {}, model, None)[0]["review"].tolist()
