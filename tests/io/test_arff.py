import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.io import arff

from sknbdiag.io import read_table
from sknbdiag.io._arff import read_arff
from sknbdiag.io._options import Options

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
    assert read(KEEL.replace("@outputs y\n", "")).attrs["target"] == "y"
    assert read(KEEL.replace("@inputs x\n@outputs y\n", "")).attrs["target"] == "x"
    assert read("@attribute x numeric\n@data\n1\n").attrs["target"] is None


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
        frame, output, _ = read_arff(text, Options())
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
    frame = read_arff("\n".join(header + lines), Options()).frame
    assert list(frame.itertuples(index=False, name=None)) == rows


def test_comments_spaces_and_percents_as_writers_use_them(read):
    text = """@attribute a {x y}% two values
    @attribute b {5%, 10%}
    @attribute c numeric% a comment
    @data% rows
    x,5%,1% of 2, or so
    y 10%,2%
    """
    frame = read(text)
    assert frame.to_dict("list") == {"a": ["x", "y"], "b": ["5%", "10%"], "c": [1, 2]}


@pytest.mark.parametrize(
    ("pattern", "value", "expected"),
    [
        ("yyyy-MM-dd HH:mm:ss.S", "2024-01-31 10:30:01.250", "2024-01-31 10:30:01.250"),
        ("yyyy-MM-dd HH:mm:ss.S", "2024-01-31 10:30:01.5", "2024-01-31 10:30:01.005"),
        ("yyyyMMdd HH:mm z", "20240131 10:30 PST", "2024-01-31 18:30"),
        ("d MMM yy h:mm a z", "1 Feb 24 1:05 PM GMT+05:30", "2024-02-01 07:35"),
        ("yyyy-MM-dd'T'HH:mmX", "2024-01-31T10:30-03", "2024-01-31 13:30"),
    ],
)
def test_dates_as_java_reads_them(read, pattern, value, expected):
    frame = read(f'@attribute t date "{pattern}"\n@data\n"{value}"\n')
    assert frame["t"][0] == pd.Timestamp(expected)


def test_two_digit_years_follow_the_rule_of_the_other_formats(read):
    with pytest.warns(UserWarning, match="taken to be in 1955"):
        frame = read("@attribute t date M/d/yy\n@data\n3/25/55\n1/30/69\n?\n")
    assert frame["t"].dt.year[:2].tolist() == [1955, 1969]


def test_a_large_sparse_file_stays_sparse(read):
    declared = "".join(f"@attribute w{j} numeric\n" for j in range(20_000))
    frame = read(declared + "@attribute y {a,b}\n@data\n{3 2.5,19999 ?}\n{20000 b}\n")
    assert frame.pop("y").tolist() == ["a", "b"]
    assert set(frame.dtypes) == {pd.SparseDtype(float, 0)}
    expected = [[0, 2.5, np.nan], [0, 0, 0]]
    np.testing.assert_array_equal(frame[["w0", "w3", "w19999"]], expected)
