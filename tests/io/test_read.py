import bz2
import datetime
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sknbdiag.io import read_table
from sknbdiag.io._columns import find_column

TEXT = b"size,label\n1.5,a\n2.5,b\n"
FRAME = pd.DataFrame({"size": [1.5, 2.5], "label": ["a", "b"]})


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


ROWS = [["size", "label"], [1.5, "a"], [2.5, "b"]]
PACKED = {
    "gzip": gzip.compress(TEXT),
    "bzip2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zip": zipped({"d/t.csv": TEXT, "notes.txt": "x" * 99, "__MACOSX/._t.csv": "x"}),
    "parquet": FRAME.to_parquet(),
    "xlsx": workbook(data=ROWS),
    "zipped xlsx": zipped({"t.xlsx": workbook(data=ROWS)}),
}


@pytest.mark.parametrize("form", PACKED)
def test_format_is_told_from_the_content(read, form):
    assert_frame_equal(read(PACKED[form]), FRAME)


@pytest.mark.parametrize("form", PACKED)
def test_truncated_file(refusal, form):
    assert "cannot be" in refusal(PACKED[form][:-12])


@pytest.mark.parametrize(
    ("content", "largest", "other"),
    [
        (zipped({"few.csv": TEXT[:17], "all.csv": TEXT}), "all.csv", "few.csv"),
        (workbook(few=ROWS[:2], all=ROWS), "all", "few"),
    ],
    ids=["zip", "xlsx"],
)
def test_choice_among_several_tables(tmp_path, content, largest, other):
    file = tmp_path / "both"
    file.write_bytes(content)
    with pytest.warns(UserWarning, match=f"Read '{largest}'.*/{other}'") as caught:
        assert_frame_equal(read_table(file), FRAME)
    assert [warning.filename for warning in caught] == [__file__]
    assert_frame_equal(read_table(file / other), FRAME[:1])
    with pytest.raises(ValueError, match=f"'third', only .*'{other}'"):
        read_table(file / "third")


def test_sheet_with_title_margin_and_mixed_cells(read):
    day = datetime.datetime(2024, 1, 31)
    rows = [
        [],
        [None, "Sales"],
        [None, "size", "day", "code", "paid"],
        [None, 1.234, day, "007", True],
        [],
        [None, "2,5", "2024-02-01", 12, False],
        [None, 3, None, "?", True],
    ]
    expected = {
        "size": [1.234, 2.5, 3],
        "day": np.array(["2024-01-31", "2024-02-01", "NaT"], "datetime64[us]"),
        "code": ["007", "12", np.nan],
        "paid": [True, False, True],
    }
    assert_frame_equal(read(workbook(data=rows)), pd.DataFrame(expected))


def test_parquet_keeps_a_named_index_and_names_columns_by_strings(read):
    assert_frame_equal(read(FRAME.set_index("size").to_parquet()), FRAME)
    assert list(read(pd.DataFrame([[1, 2]], index=[7]).to_parquet())) == ["0", "1"]


def test_missing_file_and_folder(tmp_path):
    (tmp_path / "t.csv").write_bytes(TEXT)
    for name in ("absent.csv", "no/folder.csv", "t.csv/inner"):
        with pytest.raises(FileNotFoundError, match="There is no file"):
            read_table(tmp_path / name)
    with pytest.raises(IsADirectoryError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("package", "form"),
    [("pandas", "gzip"), ("openpyxl", "xlsx"), ("pyarrow", "parquet")],
)
def test_missing_package_names_the_extra(read, monkeypatch, package, form):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf"pip install {package}.*'\.\[cli\]'"):
        read(PACKED[form])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("b", "b"),
        ("first", "last"),
        ("last", "last"),
        ("2", "0"),
        ("0", "0"),
        (0, "last"),
    ],
)
def test_a_name_comes_before_a_position(name, expected):
    assert find_column(["last", "b", "0"], name) == expected


def test_target(read, refusal):
    assert read(TEXT).attrs["target"] is None
    assert read(TEXT, target="last").attrs["target"] == "label"
    assert read(TEXT, target="LABEL").attrs["target"] == "label"
    assert "Did you mean 'label'?" in refusal(TEXT, target="LABLE")
    assert "The columns are 'size', 'label'" in refusal(TEXT, target="y")
    assert "has 2 columns" in refusal(TEXT, target=2)
    assert "'y' has no values" in refusal("x,y\n1,\n2,?\n", target="y")


def test_rows_with_no_label_are_counted(read):
    with pytest.warns(UserWarning, match="Dropped 2 of 4 rows") as caught:
        frame = read("x,y\na,1\nb,\nc,?\nd,0\n", target="y")
    assert len(caught) == 1
    assert_frame_equal(frame, pd.DataFrame({"x": ["a", "d"], "y": [1, 0]}))
    assert frame.attrs["target"] == "y"


def test_label_that_may_mean_missing(read):
    with pytest.warns(UserWarning, match="'NA' in column 'y' is kept as a class"):
        assert len(read("x,y\n1,EU\n2,NA\n", target="y")) == 2


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("large/telco-churn.csv", {"na_values": " "}),
        ("uci/sat.tst", {"sep": " ", "header": None}),
        ("uci/hypothyroid.data", {"na_values": "?", "header": None}),
    ],
)
def test_real_files_equal_pandas_when_it_is_told_the_dialect(data_dir, file, options):
    frame = read_table(data_dir / file, header="header" not in options)
    expected = pd.read_csv(data_dir / file, **options)
    assert_frame_equal(frame, expected.set_axis(frame.columns, axis=1))


def saved(book):
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_merged_cells_are_filled_below_a_merged_title(read):
    book = openpyxl.Workbook()
    for row in (
        ["Sales"],
        ["zone", "a", "b"],
        ["north", 1, 2],
        [None, 3],
        ["south", 5, 6],
    ):
        book.active.append(row)
    for cells in "A1:C1", "A3:A4", "B4:C4":
        book.active.merge_cells(cells)
    expected = {"zone": ["north", "north", "south"], "a": [1, 3, 5], "b": [2, 3, 6]}
    assert read(saved(book)).to_dict("list") == expected


def test_a_hidden_sheet_is_passed_over_and_unsaved_formulas_are_named(read):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(old=ROWS * 3, now=[*ROWS, ["=A2", "c"]]))
    )
    book["old"].sheet_state = "hidden"
    with pytest.warns(UserWarning, match="formulas in 'A4' have no saved value"):
        assert read(saved(book))["label"].tolist() == ["a", "b", "c"]


def test_a_sheets_times_and_durations_are_ordered(read):
    spans = [datetime.timedelta(hours=36, seconds=1.5), datetime.timedelta(minutes=5)]
    rows = [
        ["at", "for"],
        [datetime.time(9, 30), spans[0]],
        [datetime.time(17), spans[1]],
    ]
    frame = read(workbook(data=rows))
    assert frame["at"].dt.total_seconds().tolist() == [34_200, 61_200]
    assert frame["for"].tolist() == spans


def test_old_style_parquet_timestamps_keep_their_year(read):
    days = np.array(["1500-01-01", "9999-12-31"], "datetime64[us]")
    data = pd.DataFrame({"day": days}).to_parquet(use_deprecated_int96_timestamps=True)
    assert read(data)["day"].dt.year.tolist() == [1500, 9999]


LONG = b"a,b\n" + b"1,2\n" * 30_000


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        gzip.compress(LONG),
        zipped({"t.csv": LONG}),
        zipped({"t.csv.bz2": bz2.compress(LONG)}),
        pd.DataFrame({"a": np.zeros(30_000)}).to_parquet(),
        workbook(data=ROWS[:1] + ROWS[1:] * 1500),
    ],
    ids=["plain", "gzip", "zip", "nested", "parquet", "xlsx"],
)
def test_max_size_limits_what_a_file_unpacks_to(read, refusal, content):
    assert "raise max_size" in refusal(content, max_size=100_000)
    assert len(read(content, max_size=1e6)) >= 3000


def test_a_million_columns_and_a_far_row_are_refused(refusal):
    assert "65,536 columns" in refusal(("1," * 1_000_000 + "\n") * 2)
    with zipfile.ZipFile(io.BytesIO(workbook(data=ROWS))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    parts[sheet] = parts[sheet].replace(b'r="3"', b'r="2000000000"')
    assert "below row 1,048,576" in refusal(zipped(parts))


@pytest.mark.filterwarnings("ignore:Line .* has too few values")
@pytest.mark.parametrize(
    ("labels", "gap"), [("pq", ""), ("01", "-"), (["true", "false"], "NA")]
)
def test_rows_with_no_label_set_no_types(read, labels, gap):
    # Long enough for the repeated cells to be held once.
    rows = "".join(
        f"{n % 7},2024-01-0{n % 9 + 1},{labels[n % 2]}\n" for n in range(4000)
    )
    with pytest.warns(UserWarning, match="Dropped 2 of 4002 rows"):
        frame = read(f"n,day,y\nkg,a date,{gap}\n{rows}Source: us\n", target="y")
    assert_frame_equal(frame, read(f"n,day,y\n{rows}"))


def test_a_note_alone_in_the_labels_column_is_no_class(read):
    rows = "y,n\na,1\na,\nb,3\nc,4\n"
    with pytest.warns(UserWarning, match="Dropped 1 of 5 rows"):
        frame = read(f"{rows}Source: us,\n", target="y")
    assert_frame_equal(frame, read(rows))


def test_lines_are_counted_past_the_rows_that_are_dropped(refusal):
    with pytest.warns(UserWarning, match="Dropped 1"):
        assert refusal("n;y\nkg;\n1.234;a\n", target="y").startswith("Line 3 ")


@pytest.mark.parametrize("labels", [[1, None, 0], [True, None, False]])
def test_stored_labels_keep_their_type_once_the_gaps_are_dropped(read, labels):
    with pytest.warns(UserWarning, match="Dropped 1 of 3"):
        frame = read(pd.DataFrame({"y": labels}).to_parquet(), target="y")
    assert_frame_equal(frame, pd.DataFrame({"y": labels[::2]}))


@pytest.mark.parametrize("slip", ["late.", "ltae", "lates", "'late'"])
def test_a_rare_label_that_nearly_equals_another(read, slip):
    text = "x,y\n" + "1,late\n2,paid\n3,grade 1\n" * 9 + "4,lost\n5,grade 11\n"
    with pytest.warns(UserWarning, match=rf"{slip}.*'late'|'late', '{slip}") as caught:
        assert read(text + f"6,{slip}\n" * 2, target="y")["y"].iloc[-1] == slip
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("/data/t.csv", "data/t.csv"),
        ("./t.csv", "t.csv"),
        ("data\\t.csv", "data/t.csv"),
        ("data//t.csv", "data/t.csv"),
        *(
            (name, name)
            for name in ["t[1]*.csv", "a::b.csv", "é ü.csv", ".t", "x" * 300]
        ),
    ],
)
def test_a_member_opens_whatever_its_name(tmp_path, stored, asked):
    (file := tmp_path / "a.zip").write_bytes(zipped({"data/": "", stored: TEXT}))
    assert_frame_equal(read_table(file), FRAME)
    assert_frame_equal(read_table(file / asked), FRAME)
