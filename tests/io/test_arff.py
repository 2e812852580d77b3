import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.io import arff

from sknbdiag.io import read_table
from sknbdiag.io._arff import read_arff

HEADER = r"""% A comment, with O'Hara's quotes
@RELATION 'a b'
@attribute 'the size' REAL % in cm
@attribute n integer [0, 9]
@attribute colour {red, 'dark, blue', "it\'s", '?', 5%}
@attribute note string
@attribute day date "dd/MM/yyyy 'at' HH:mm"
@data
"""
DENSE = r"""1.5, 2, 'dark, blue', '50% \'off\'', '31/01/2024 at 10:30' % why not

?,0,red,O'Hara,?
0 3 '?' ? ?
"""
SPARSE = r"""{0 1.5, 1 2, 2 'dark, blue', 3 '50% \'off\'', 4 '31/01/2024 at 10:30'}
{0 ?, 3 O'Hara}
{1 3,2 '?'}
"""
KEEL = """@relation r
@attribute y{a b, c}
@attribute x real[0.0,1.0]
@inputs x
@outputs y
@data
a b, <null>
c, 0.5
"""


@pytest.mark.parametrize("rows", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_every_type(read, rows):
    colours = ["red", "dark, blue", "it's", "?", "5%"]
    expected = {
        "the size": [1.5, np.nan, 0],
        "n": [2, 0, 3],
        "colour": pd.Categorical(["dark, blue", "red", "?"], colours),
        "note": ["50% 'off'", "O'Hara", None],
        "day": np.array(["2024-01-31T10:30", "NaT", "NaT"], "datetime64[us]"),
    }
    assert_frame_equal(read(HEADER + rows), pd.DataFrame(expected))


def test_keel(read):
    frame = read(KEEL)
    expected = {"y": pd.Categorical(["a b", "c"]), "x": [np.nan, 0.5]}
    assert_frame_equal(frame, pd.DataFrame(expected))
    assert frame.attrs["target"] == "y"
    assert read(KEEL.replace("@outputs y\n", "")).attrs["target"] is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c, 0.5", "c, 0.5, 1", "Line 8: 3 values where 2 are declared"),
        ("c, 0.5", "d, 0.5", "Line 8, attribute 'y': 'd' is not among the declared"),
        ("c, 0.5", "c, half", "Line 8, attribute 'x': 'half' is not a number"),
        ("c, 0.5", "'c, 0.5", "Line 8, attribute 'y': \"'c\" has a quote"),
        ("c, 0.5", "{2 1}", "Line 8: expected an index below 2"),
        ("c, 0.5", "{1 1, 1 2}", "Line 8: index 1 is given twice"),
        ("c, 0.5", "{1 1", "Line 8: a sparse row must end"),
        ("c, 0.5", "c, 0.5, {2}", "Line 8: row weights"),
        ("real[0.0,1.0]", "relational", "Line 3: attribute 'x' has the type"),
        ("real[0.0,1.0]", "date", "Line 8, attribute 'x': '0.5' is not a date"),
        ("real[0.0,1.0]", "date G", "Line 3: 'G' is not supported"),
        ("@outputs y", "@outputs z", "Line 5: the output 'z' is not an attribute"),
        ("@data\n", "", "Line 6: expected @attribute or @data"),
        ("@relation", "relation", "Line 1: expected @attribute or @data"),
        ("a b, <null>\nc, 0.5\n", "", "The file has no rows"),
        ("@data\na b, <null>\nc, 0.5\n", "", "The file has no @data"),
    ],
)
def test_faults_are_located(refusal, old, new, message):
    assert refusal(KEEL.replace(old, new)).startswith(message)


@pytest.mark.parametrize("file", ["more/diabetes.arff", "uci/credit.a.arff"])
def test_real_files_equal_scipy(data_dir, file):
    records, _ = arff.loadarff(data_dir / file)
    frame = read_table(data_dir / file)
    for name, theirs in zip(frame, records.dtype.names, strict=True):
        column = frame[name]
        if column.dtype == "category":
            column = column.astype(object).fillna("?").to_numpy("S")
        np.testing.assert_array_equal(column, records[theirs])


FRAGMENTS = st.sampled_from(
    [*"{}'\",%?\\ \n\t-0²٣", "", "@data", "@attribute ", "date ", "1e999", "9" * 30]
)
EDITS = st.tuples(
    st.integers(0, 400), st.integers(0, 6), FRAGMENTS | st.text(max_size=3)
)


@pytest.mark.filterwarnings("ignore:Column names are repeated")
@settings(max_examples=300)
@given(
    text=st.sampled_from([HEADER + DENSE, HEADER + SPARSE, KEEL]),
    edits=st.lists(EDITS, min_size=1, max_size=3),
)
def test_damaged_file_is_read_or_refused_in_one_line(text, edits):
    for position, length, fragment in edits:
        start = position % len(text)
        text = text[:start] + fragment + text[start + length :]
    try:
        frame, output = read_arff(text)
    except ValueError as error:
        outcome = str(error).startswith(("Line ", "The file ")) and "\n" not in str(
            error
        )
    else:
        outcome = len(frame) > 0 and output in (None, *frame)
    assert outcome


@given(st.lists(st.tuples(st.text(), st.floats(allow_nan=False)), min_size=1))
def test_written_values_come_back(rows):
    escapes = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n"})
    lines = [f"'{text.translate(escapes)}',{number!r}" for text, number in rows]
    header = ["@attribute text string", "@attribute number real", "@data"]
    frame, _ = read_arff("\n".join(header + lines))
    assert list(frame.itertuples(index=False, name=None)) == rows
