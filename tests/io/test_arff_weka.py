"""ARFF's dates and escapes are read as Weka reads them, or refused as it does."""

import shutil

import pytest

from benchmarks._weka import JAR, run_java
from tests.conftest import require

DATES = {
    "yyyy-MM-dd hh:mm": [f"2024-01-01 {h}:30" for h in ("00", "03", "12", "15")],
    "yyyy-MM-dd KK:mm": [f"2024-01-01 {h}:30" for h in ("00", "11", "12")],
    "yyyy-MM-dd kk:mm": [f"2024-01-01 {h}:30" for h in ("00", "15", "24", "25")],
    "yyyy h:mm a": ["2024 3:30 PM", "2024 12:00 AM", "2024 15:30 PM", "2024 3:30 XM"],
    "yyyy HH:mm a": ["2024 15:30 PM", "2024 03:30 PM"],
    "dMMMyyyy": ["15Jan2024", "5January2024", "5Janx2024", "31Feb2024"],
    "ddMMMyyyy": ["5Jan2024"],
    "MMMdyyyy": ["Jan52024"],
    "yyyyMMdd": ["20240131", "2024011"],
    "yyyy-DDD": ["2024-060", "2024-366", "2023-366", "2024-000"],
    "EEE MMM d yyyy": ["Mon Jan 1 2024"],
    "h 'o''clock' yyyy": ["3 o'clock 2024"],
    "yyyy HH:mm:ss.S Z": ["2024 10:30:01.5 +0530", "2024 10:30:01.250 PST"],
}
TEXTS = [r"a\101b", r"a\7b\45\400", r"\a\b\f\v\q\%\8", r"a\\nb", r"a\\101", r"\u00e9"]
CASES = [
    *((f'date "{form}"', f'"{v}"') for form, values in DATES.items() for v in values),
    *(("string", f"'{text}'") for text in TEXTS),
    ("string", r"a\101b"),
]
DRIVER = """
import java.io.FileReader;
import weka.core.Instances;

public class Read {
    public static void main(String[] count) {
        java.util.Locale.setDefault(java.util.Locale.US);
        java.util.TimeZone.setDefault(java.util.TimeZone.getTimeZone("UTC"));
        for (int i = 0; i < Integer.parseInt(count[0]); i++) {
            try {
                var row = new Instances(new FileReader(i + ".arff")).instance(0);
                System.out.println(row.attribute(0).isDate()
                    ? "" + (long) row.value(0)
                    : java.util.Arrays.toString(row.stringValue(0).chars().toArray()));
            } catch (Exception refusal) {
                System.out.println("refused");
            }
        }
    }
}
"""


def arff(kind, value):
    return f"@relation r\n@attribute a {kind}\n@data\n{value}\n"


@pytest.fixture(scope="module")
def weka(tmp_path_factory):
    require(JAR.is_file(), "needs Weka 3.6: install Debian's weka, or set WEKA_JAR")
    require(shutil.which("javac"), "needs a JDK: install default-jdk-headless")
    folder = tmp_path_factory.mktemp("weka")
    for number, case in enumerate(CASES):
        (folder / f"{number}.arff").write_text(arff(*case))
    lines = run_java("Read", DRIVER, folder, str(len(CASES))).splitlines()
    return dict(zip(CASES, lines, strict=True))


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_a_value_is_what_weka_reads(weka, read, refusal, case):
    if weka[case] == "refused":
        assert "is not a date" in refusal(arff(*case))
    elif isinstance(value := read(arff(*case))["a"][0], str):
        assert str(list(map(ord, value))) == weka[case]
    else:
        assert value.value // 10**6 == int(weka[case])
