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
    with pytest.raises(ImportError, match=rf"needs {package}.*sknbdiag\[cli\]"):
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
