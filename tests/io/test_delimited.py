import codecs
import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

CLEAN = """\
name,age,balance,label
Zoë,34,1234.5,yes
"Smith, J",51,-20.75,no
Bob,,0.5,yes
"""
EXPECTED = pd.DataFrame(
    {
        "name": ["Zoë", "Smith, J", "Bob"],
        "age": [34, 51, np.nan],
        "balance": [1234.5, -20.75, 0.5],
        "label": ["yes", "no", "yes"],
    }
)


def delimited(delimiter, text=CLEAN):
    return text.replace(",", delimiter).replace(f"Smith{delimiter}", "Smith,")


SAME = {
    "clean": CLEAN,
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "bars": delimited("|"),
    "spaces": delimited("   ", CLEAN.replace(",,", ",?,")),
    "decimal commas": delimited(";").replace(".", ","),
    "spaces and decimal commas": delimited(" ", CLEAN.replace(",,", ",?,")).replace(
        ".", ","
    ),
    "padded": delimited("  , ").replace("\n", " \n"),
    "question mark": CLEAN.replace(",,", ", ?,"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("yes\n", "yes\n\n,,,\n  \n"),
    "title": "Customers of 2024\n" + CLEAN,
    "padded title": "Customers,,,\n,,,\n" + CLEAN,
    "comments": "# exported today, by hand\n# twice\n" + CLEAN,
    "excel hint": "sep=;\n" + delimited(";"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in header": CLEAN.replace("\n", ",\n", 1),
    "trailing delimiter in rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "combining accents": unicodedata.normalize("NFD", CLEAN),
    "no-break space": CLEAN.replace(" ", "\xa0"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": delimited("\t").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
}


@pytest.mark.parametrize("form", SAME)
def test_same_table_however_it_is_saved(read, form):
    assert_frame_equal(read(SAME[form]), EXPECTED)


@pytest.mark.parametrize(
    "above", ["Customers, 2024\n", "Who,,Money,\n", "Source,bank\nYear,2024\n\n"]
)
def test_rows_of_several_cells_above_the_header_are_skipped_aloud(read, above):
    line = above.count("\n") + 1
    with pytest.warns(UserWarning, match=f"Line {line} was taken for the header"):
        assert_frame_equal(read(above + CLEAN), EXPECTED)


@pytest.mark.parametrize(
    ("text", "header", "line", "counts"),
    [
        ("a b c\n1 2 3\n4 5\n6 7 8\n", True, 3, "2, not 3"),
        (CLEAN + "\nEve,1,2,no,5\n", True, 6, "5, not 4"),
        (CLEAN + "Eve,1,2,no,\n", True, 5, "5, not 4"),
        ('a,b\n"two\nlines",1\nx,1,1\ny,2\n', True, 4, "3, not 2"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", True, 2, "3, not 2"),
        ("1\n2,3,4\n5,6,7\n", False, 1, "1, not 3"),
    ],
)
def test_ragged_row_is_reported_by_line(refusal, text, header, line, counts):
    message = refusal(text, header=header)
    assert message.startswith(f"Line {line},")
    assert counts in message


def test_unclosed_quote(refusal):
    assert refusal('a,b\n1,x\n2,"y\n3,z\n').startswith("Line 3 has a quoted value")


def test_quoted_values_are_kept_whole(read):
    long = "word " * 40_000 + "end"
    frame = read(f'a,b\n"say ""hi"" , twice",1\n"two\nlines",2\n5" pipe,3\n{long},4\n')
    assert frame["a"].tolist() == ['say "hi" , twice', "two\nlines", '5" pipe', long]


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("a,b\nx;y,p\nz;w,q\n", ["x;y", "p"]),
        ("a;b\nx,y;p\nz,w;q\n", ["x,y", "p"]),
        ("Big title\nthe city,n\nNew York,1\nSan Jose,2\n", ["New York", 1]),
        ("a\nx\ny\n", ["x"]),
    ],
)
def test_delimiter_is_not_taken_from_values(read, text, first_row):
    assert read(text).iloc[0].tolist() == first_row


def test_delimiter_and_encoding_can_be_given(read):
    frame = read("город:n\nОмск:1\n".encode("cp1251"), delimiter=":", encoding="cp1251")
    assert frame.to_dict("list") == {"город": ["Омск"], "n": [1]}


def test_no_header(read):
    frame = read("1,5;;a\n2,5;;b\n", header=False)
    assert list(frame) == ["x0", "x1", "x2"]
    assert frame["x0"].tolist() == [1.5, 2.5]


def test_header_that_looks_like_data(read):
    with pytest.warns(UserWarning, match="header=False"):
        read("39,clerk,2174\n50,farmer,0\n")
    assert list(read("name,2023,2024\nx,1,2\n")) == ["name", "2023", "2024"]


def test_row_of_totals_is_kept_and_pointed_out(read):
    with pytest.warns(UserWarning, match="Line 4 looks like a row of totals"):
        assert len(read("who,n\na,1\nb,2\nTotal,3\n")) == 3


def test_row_of_units_is_kept_and_pointed_out(read):
    with pytest.warns(UserWarning, match="Line 2 has only missing values"):
        assert len(read("who,n\n,-\na,1\n")) == 2


def plain_reading(text):
    """Return the table by the csv module and `float`, or None if it is malformed."""
    lines = io.StringIO(text, newline=None)
    try:
        rows = list(csv.reader(lines, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    header, *body = ([c.strip() for c in row] for row in rows if "".join(row).strip())
    header = [" ".join(name.split()) for name in header]
    # A trailing delimiter names no column.
    if not header[-1] and all(len(row) < len(header) for row in body):
        header.pop()
    header = [name or f"x{j}" for j, name in enumerate(header)]
    if any(len(row) > len(header) for row in body):
        return None
    body = [row + [""] * (len(header) - len(row)) for row in body]
    columns = {}
    for name, *cells in zip(header, *body, strict=True):
        try:
            columns[name] = [
                np.nan if c in ("", "-", ".") else float(c.encode("ascii"))
                for c in cells
            ]
            if any(c.isdigit() and c.startswith("0") and c != "0" for c in cells):
                raise ValueError("a code, so it is text")
            if np.isinf(columns[name]).any():
                raise ValueError("too large for a number, so it is text")
        except ValueError:
            columns[name] = [c or np.nan for c in cells]
    return pd.DataFrame(columns)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_file_is_read_as_written_or_refused_in_one_line(read, refusal):
    rng = np.random.default_rng(0)
    fragments = [*',;\t "\n\r.-%#(0٣', "", "1e999", "9" * 30, "2024-01-31", "1/2/24"]
    n_read = 0
    for _ in range(150):
        pieces = list(CLEAN)
        for position in rng.integers(len(pieces), size=3):
            pieces[position] = rng.choice(fragments)
        text = "".join(pieces)
        if (expected := plain_reading(text)) is None:
            if '"' in text.replace('"Smith, J"', ""):
                continue  # a stray quote, which only the csv module refuses
            if text.partition("\n")[0].count(",") == 2:
                continue  # a header that is one name short, as R's is
            assert refusal(text).startswith("Line "), text
        else:
            assert_frame_equal(read(text), expected, check_dtype=False, obj=repr(text))
            n_read += 1
    assert 30 < n_read < 140


@pytest.mark.parametrize(("cell", "meant"), [("10²", 100), ("20$75", 20.75)])
def test_a_power_or_an_inner_unit_is_not_read_as_another_number(read, cell, meant):
    assert read(f"a,b\n{cell},x\n5,y\n")["a"][0] in (cell, meant)


def test_blank_and_repeated_headings(read):
    with pytest.warns(UserWarning, match="became 'a.2'"):
        frame = read(",a,a,a.1\n0,1,2,3\n")
    assert frame.iloc[0].to_dict() == {"x0": 0, "a": 1, "a.2": 2, "a.1": 3}


@pytest.mark.parametrize("text", ["", "\n\n", "a,b\n", "a,b\n,\n"])
def test_no_rows(refusal, text):
    assert refusal(text) == "The file has no rows of data."


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"a,b\n1,2\n\xff,x\n", {"encoding": "utf-8"}, "Line 3 has the byte 0xff"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", {}, "NUL character"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, "save it as xlsx"),
        (CLEAN, {"encoding": "klingon"}, "'klingon' is not a text encoding"),
        (CLEAN, {"header": 0}, "must be True or False. Got 0"),
        (CLEAN, {"delimiter": "::"}, "'delimiter' parameter of read_table"),
        (CLEAN, {"decimal": ";"}, "'decimal' parameter of read_table"),
        (CLEAN, {"dayfirst": "yes"}, "'dayfirst' parameter of read_table"),
    ],
)
def test_refusal_names_the_cause(refusal, content, options, cause):
    assert cause in refusal(content, **options)


def test_a_file_read_as_cp1252_says_so(read):
    with pytest.warns(UserWarning, match="cp1252.*'Zoë'.*encoding="):
        assert_frame_equal(read(CLEAN.encode("cp1252")), EXPECTED)
    with pytest.warns(UserWarning, match="'ãîðîä'.*encoding="):
        read("город,n\nОмск,1\n".encode("cp1251"))


@pytest.mark.parametrize("delimiter", ["\t", ",", "¦"])
def test_a_quote_that_does_not_enclose_a_cell_is_text(read, delimiter):
    texts = ['"Soon" he said', "plain", '"open', 'a "b" c', "x"]
    text = "".join(f"ham{delimiter}{words}\n" for words in texts)
    assert read(text, header=False, delimiter=delimiter)["x1"].tolist() == texts


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_rows_between_two_stray_quotes_are_rows(read, delimiter):
    text = 'n,words,k\n1,a,7\n2,"b,8\n3,c,9\n4,d",7\n5,e,8\n'.replace(",", delimiter)
    with pytest.warns(UserWarning, match="Line 3 opens a quote.*read as rows"):
        assert read(text)["words"].tolist() == ["a", '"b', "c", 'd"', "e"]


def test_tab_separated_text_that_is_never_quoted_keeps_all_its_quotes(read):
    texts = ['"Soon" he said', '"Call me"', 'a "b" c', '"open', "x"]
    text = "k\tv\n" + "".join(f"ham\t{words}\n" for words in texts)
    assert read(text)["v"].tolist() == texts
    # Among quoted values, one slip does not make the others' quotes text.
    found = read('k\tv\na\t"1"\nb\t"2"\n"c" d\t"3"\n')
    assert found.to_dict("list") == {"k": ["a", "b", '"c" d'], "v": [1, 2, 3]}


def test_a_value_of_two_lines_with_a_comma_stays_one(read):
    frame = read('n,address\n1,Elm Street\n2,"Oak Lane\nParis, Texas"\n3,x\n')
    assert frame["address"].tolist() == ["Elm Street", "Oak Lane\nParis, Texas", "x"]
    with pytest.warns(UserWarning, match="read as one row"):
        assert len(read('who,address\nAl,Elm\nBo,"Oak\nParis, Texas"\n')) == 2


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('"mpg" "cyl"\n"Mazda RX4" 21 6\n"Valiant" 18.1 6\n', ["Mazda RX4", "Valiant"]),
        ("mpg\tcyl\n1\t21\t6\n2\t18.1\t6\n", ["1", "2"]),
    ],
)
def test_the_row_names_of_r(read, text, names):
    expected = pd.DataFrame({"mpg": [21, 18.1], "cyl": [6, 6]}, index=names)
    assert_frame_equal(read(text), expected)


def test_a_late_fault_in_a_long_file_is_located(read, refusal):
    text = "a,b\n" + "".join(f"{n},{n % 3}\n\n" for n in range(3000))
    assert refusal(text + "1,2,3\n").startswith("Line 6002,")
    with pytest.warns(UserWarning, match="Line 6002 has 'many' in column 'a'"):
        assert read(text + "many,2\n")["a"].iloc[-1] == "many"


@pytest.mark.parametrize("note", ["seen", '"two\nlines"'])
def test_rows_that_lack_their_last_cells_are_filled(read, note):
    whole = f"a,b,y,note\n1,2,p,{note}\n3,4,q,\n\n5,,,\n"
    with pytest.warns(UserWarning, match=r"Line [34] has too few values \(2 such"):
        assert_frame_equal(
            read(whole.replace(",,,", "").replace("q,", "q")), read(whole)
        )


@pytest.mark.parametrize(
    "rows",
    [
        "c\td\td\n\t\tclass\n",
        "continuous\tf m\tdiscrete\n\tmeta\tclass\n",
        "continuous\tstring\t0 1\n\n",
        "c\td\td\n\t\t\n",
    ],
)
def test_the_header_rows_of_orange_are_skipped(read, rows):
    header, body = "age\tsex\ty\n", "30\tf\t0\n31\tm\t1\n"
    with pytest.warns(UserWarning, match="Orange's types and roles, from line 2"):
        assert_frame_equal(read(header + rows + body), read(header + body))


@pytest.mark.parametrize(
    "rows", ["c,d\nm,w\nx,y\n", "first class,so good\n\na,b\nc,d\n"]
)
def test_letters_and_words_are_not_taken_for_those_of_orange(read, rows):
    assert len(read(f"p,q\n{rows}")) == 3
