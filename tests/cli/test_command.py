"""The ``sknbdiag`` command."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from sknbdiag import AODE, DependencyDiagnostics, NaiveBayes, WeightedGNB
from sknbdiag.export import load, save
from tests.family import CLASSIFIERS

pytestmark = pytest.mark.usefixtures("one_repeat")


def errors(text):
    return {
        name: float(error)
        for name, error in re.findall(r"(?m)^  (\w+) +([\d.]+)%", text)
    }


def test_demo_as_a_module():
    done = subprocess.run(
        [sys.executable, "-m", "sknbdiag", "--demo"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert errors(done.stdout).keys() == {
        "GaussianNB",
        *(cls.__name__ for cls in CLASSIFIERS),
    }
    assert "569 rows" in done.stdout
    assert re.search("(?s)calibration.*redundancy.*triples", done.stdout)
    assert "Caution" not in done.stdout
    assert len(done.stdout.splitlines()) <= 36


def test_chess_shows_the_published_errors(run, data_dir):
    status, out, _ = run(f"{data_dir}/uci/kr.vs.kp.arff --target class")
    assert status == 0
    assert errors(out)["NaiveBayes"] == pytest.approx(12.04, abs=0.5)
    assert 7 <= errors(out)["SymmetricGNB"] <= 8


def test_json_holds_the_estimators_results(run, frame):
    status, out, err = run(
        "t.csv --target label --categorical zone --drop size --scoring roc_auc --json"
    )
    assert (status, err) == (0, "")
    results = json.loads(out)
    expected = DependencyDiagnostics(categorical_features=["zone"], scoring="roc_auc")
    expected.fit(frame[["zone", "side"]], frame["label"])
    assert results["verdict"]["scores"].items() >= expected.verdict_.scores.items()
    assert results["verdict"]["adequate"] is False
    assert results["pairs"] == pd.DataFrame(expected.pairs_).to_dict("records")


def test_files_are_written_beside_the_text(run, frame, tmp_path):
    frame.to_csv("bare.csv", index=False, header=False, sep=";")
    status, out, _ = run(
        "bare.csv --no-header --target last --categorical all --drop x2 "
        "--html r.html --json r.json"
    )
    assert status == 0
    assert "x0 with x1" in " ".join(out.split())
    assert json.loads((tmp_path / "r.json").read_text())["target"] == "x3"
    assert "not good enough" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_groups_time_and_estimator_reach_the_diagnostics(run, frame):
    rng = np.random.default_rng(1)
    frame = frame.assign(who=rng.integers(50, size=400), day=rng.permutation(400))
    frame.to_csv("t.csv", index=False)
    common, features = "t.csv --target label --drop side", ["zone", "size"]

    def scores(flags):
        return json.loads(run(f"{common} {flags} --json")[1])["verdict"]["scores"]

    expected = DependencyDiagnostics(estimator=GaussianNB())
    expected.fit(frame[features], frame["label"], groups=frame["who"])
    found = scores("day --groups who --estimator GaussianNB")
    assert found.items() >= expected.verdict_.scores.items()
    for flags, rows in [
        ("who --time day", frame.sort_values("day")),
        ("who day --time rows", frame),
    ]:
        expected = DependencyDiagnostics(cv=TimeSeriesSplit())
        expected.fit(rows[features], rows["label"])
        assert scores(flags).items() >= expected.verdict_.scores.items()


def test_a_caution_follows_the_conclusion(run, frame, tmp_path):
    frame.assign(outcome=frame["label"]).to_csv("t.csv", index=False)
    paragraphs = run("t.csv --target label --html r.html")[1].split("\n\n")
    assert paragraphs[2].startswith("Caution: 'outcome'")
    assert "'outcome'" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_warnings_are_single_lines(run, frame):
    frame.loc[:2, "label"] = None
    frame.assign(key=[f"k{r}" for r in range(400)]).to_csv("t.csv", index=False)
    status, _, err = run("t.csv --target label")
    first, second = err.splitlines()
    assert status == 0
    assert re.match(r"sknbdiag: warning: .*3 of 400 rows", first)
    assert re.match(r"sknbdiag: warning: .*'key' looks like an identifier", second)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t.csv --target lable", "'label'"),
        ("t.csv --target label --drop siez", "'size'"),
        ("t.csv --target label --drop zone,side size", "No column is left"),
        ("t.csv --target size", "'size' is continuous"),
        ("t.csv", "--target"),
        ("t.csv --target label --groups label", "names the target"),
        ("t.csv --target label --time side", "dates or numbers"),
        ("t.csv --target label --estimator GaussianNB", "'side'"),
        ("absent.csv --target label", "absent.csv"),
        ("t.csv --target label --html t.csv", "would overwrite"),
        ("t.csv --target label --json no/r.json", "existing folder"),
        ("t.csv --scoring f2", "invalid choice"),
        ("t.csv --model m.json", "needs --output"),
        ("t.csv --target label --output m.csv", "of a --model"),
        ("t.csv --model m.json --output m.csv --target label", "--target is for"),
        ("t.csv --model m.json --output m.csv --cost no=2", "--cost is for"),
        ("t.csv --target label --cost yes", "such as fraud=15"),
        ("t.csv --target label --cost yes=0", "such as fraud=15"),
        ("t.csv --target label --cost yes=nan", "such as fraud=15"),
        ("t.csv --target label --cost maybe=2", "not among the classes"),
        ("t.csv --target label --cost yes=2 YES=3", "twice"),
        ("t.csv --model t.csv --output p.csv", "not JSON"),
        ("t.csv --model m.json --output ./t.csv", "would overwrite"),
        ("t.csv --demo", "either a FILE"),
        ("", "either a FILE"),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(run, line, message):
    status, out, err = run(line)
    assert status
    assert not out
    assert len(err.splitlines()) == 1
    assert message in err


def test_an_ambiguous_file_is_settled_by_the_flag_that_the_message_names(run, tmp_path):
    (tmp_path / "t.csv").write_text("a;y\n1,234;p\n2,345;q\n")
    assert "--decimal ','" in run("t.csv --target y")[2]
    assert run("t.csv --target y --decimal ,")[0] == 0


def test_progress_shows_on_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Comparing the models" in run("t.csv --target label")[2]


def test_a_saved_model_predicts_a_file_with_reasons(run, frame, tmp_path):
    frame["zip"] = np.where(frame["label"] == "yes", "02139", "10001")
    frame.loc[::5, "zip"] = "10002"
    frame.to_csv("t.csv", index=False)
    assert run("t.csv --target label --save m.json")[0] == 0
    # Alone, these zip codes would be read as numbers. The columns are in another order.
    new = frame[frame["zip"] != "02139"].iloc[:30, ::-1].drop(columns="label")
    new.assign(key="007").to_csv("new.csv", index=False)
    status, out, err = run("new.csv --model m.json --output p.csv --positive no")
    assert (status, err) == (0, "")
    assert "30 predictions" in out
    found, model = pd.read_csv("p.csv", dtype={"key": str}), load(tmp_path / "m.json")
    new = new[model.feature_names_in_]
    np.testing.assert_allclose(
        found[["proba_no", "proba_yes"]], model.predict_proba(new)
    )
    assert found["prediction"].tolist() == model.predict(new).tolist()
    assert set(found["key"]) == {"007"}
    assert (
        found["reason_1"][new["zip"].to_numpy() == "10001"]
        .str.match("zip = 10001")
        .all()
    )


def test_a_blank_leaves_the_reasons_whole_numbers_whole(run, tmp_path):
    save(NaiveBayes().fit({"shop": [7, 9] * 20}, [0, 1] * 20), tmp_path / "m.json")
    (tmp_path / "n.csv").write_text("key,shop\na,9\nb,\n")
    assert run("n.csv --model m.json --output p.csv")[0] == 0
    assert pd.read_csv("p.csv")["reason_1"][0].startswith("shop = 9 (")


def test_predictions_hold_no_formula_and_tell_of_typos(run, tmp_path):
    X = pd.DataFrame({"=cmd": ["@a", "-b"] * 20})
    save(NaiveBayes().fit(X, ["=1+1", "+x"] * 20), tmp_path / "m.json")
    pd.DataFrame({"=cmd": ["@a", "@A"], "note": ["=A1", "-5"]}).to_csv(
        "n.csv", index=False
    )
    status, _, err = run("n.csv --model m.json --output p.csv --positive =1+1")
    assert status == 0
    assert "'@A' (fit saw '@a')" in err
    first, second = pd.read_csv("p.csv", dtype=str).to_dict("records")
    assert (first["note"], second["note"], first["prediction"]) == (
        "'=A1",
        "-5",
        "'=1+1",
    )
    assert first["reason_1"].startswith("'=cmd = @a")
    assert "needs '=cmd'" in run("t.csv --model m.json --output p.csv")[2]


@pytest.mark.parametrize("source", ["t.zip/t.csv", "link.zip/t.csv", "t.zip"])
@pytest.mark.parametrize("flag", ["--html", "--json", "--save"])
def test_no_output_overwrites_the_input_by_any_name(run, frame, tmp_path, source, flag):
    frame.to_csv(
        "t.zip", index=False, compression={"method": "zip", "archive_name": "t.csv"}
    )
    before = (tmp_path / "t.zip").read_bytes()
    (tmp_path / "link.zip").hardlink_to(tmp_path / "t.zip")
    assert "would overwrite" in run(f"{source} --target label {flag} t.zip")[2]
    assert (tmp_path / "t.zip").read_bytes() == before


def test_advice_names_only_flags_that_exist(run, frame):
    frame.assign(key=[f"k{r}" for r in range(400)]).to_csv("t.csv", index=False)
    _, out, err = run("t.csv --target label")
    assert "--categorical" in err
    assert "categorical_features" not in out + err
    assert "--max-size from 1,024" in run("t.csv --target label --max-size 1K")[2]
    assert "different values" in run("t.csv --target key")[2]


def test_attributes_that_keel_does_not_list_are_left_out(run, tmp_path):
    declared = "".join(f"@attribute {name} {{0,1}}\n" for name in ("id", "x", "y"))
    rows = "0,0,0\n1,1,1\n" * 20
    (tmp_path / "k.dat").write_text(f"{declared}@inputs x\n@outputs y\n@data\n{rows}")
    _, out, err = run("k.dat --json")
    assert [line["feature"] for line in json.loads(out)["features"]] == ["x"]
    assert "Left out 'id'" in err


def test_a_class_named_among_dates_gets_the_message_on_dates(run, tmp_path):
    (tmp_path / "d.csv").write_text("x,day\n" + "1,2024-01-01\n2,2024-02-01\n" * 20)
    status, _, err = run("d.csv --target day --positive 2024-02-01")
    assert status == 1
    assert "holds dates, not classes" in err


@pytest.mark.parametrize(
    ("labels", "flag", "scored"),
    [("ab", "", "b"), ("ab", "--positive a", "a"), ("37", "--positive 3", 3)],
)
def test_the_positive_class(run, tmp_path, labels, flag, scored):
    rows = "".join(f"{r % 5},{labels[r % 5 == 0]}\n" for r in range(100))
    (tmp_path / "p.csv").write_text(f"x,y\n{rows}")
    line = "p.csv --target y --scoring average_precision"
    status, out, _ = run(f"{line} {flag} --json")
    assert (status, json.loads(out)["verdict"]["pos_label"]) == (0, scored)
    assert f"average precision for class {scored!r}" in run(f"{line} {flag}")[1]
    assert "--positive has 'c'" in run(f"{line} --positive c")[2]


def test_an_identifier_is_not_saved_and_goes_along_to_the_predictions(
    run, frame, tmp_path
):
    frame.insert(0, "email", [f"p{i}@example.com" for i in range(400)])
    frame.to_csv("t.csv", index=False)
    status, out, err = run("t.csv --target label --save m.json --html r.html")
    assert (status, err.count("left out")) == (0, 1)
    written = [(tmp_path / name).read_text("utf-8") for name in ("m.json", "r.html")]
    assert "example.com" not in " ".join([out, err, *written])
    frame.drop(columns="email").to_csv("bare.csv", index=False)
    for name in "t", "bare":
        assert run(f"{name}.csv --model m.json --output {name}.out.csv")[::2] == (0, "")
    found = pd.read_csv("t.out.csv")
    assert found.pop("email").tolist() == frame["email"].tolist()
    pd.testing.assert_frame_equal(found, pd.read_csv("bare.out.csv"))


def test_a_serial_number_is_shown_copied_to_the_predictions_and_never_a_reason(
    run, frame
):
    frame.insert(0, "customer", 5000 + np.arange(400))
    frame.insert(0, "branch", [f"b{k % 90}" for k in range(400)])
    frame.to_csv("t.csv", index=False)
    out = run("t.csv --target label --save m.json")[1]
    assert "customer: number. It holds serial numbers." in out
    assert "branch: unused." in out
    assert run("t.csv --model m.json --output out.csv")[0] == 0
    found, keys = pd.read_csv("out.csv"), ["branch", "customer"]
    pd.testing.assert_frame_equal(found[keys], frame[keys])
    assert "customer" not in found.filter(like="reason").to_csv()


@pytest.fixture
def loans(run):
    """Bad loans are rare, and never the likelier, but grow with ``late``."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"late": rng.integers(4, size=3000), "home": rng.choice(["own", "rent"], 3000)}
    )
    is_bad = rng.random(3000) < 0.01 + 0.03 * frame["late"] ** 2
    frame["status"] = np.where(is_bad, "bad", "good")
    frame.to_csv("loans.csv", index=False)
    return frame


def test_a_model_that_flags_nothing_says_so_and_its_remedy_works(run, loans):
    status, _, err = run("loans.csv --target status --save m.json")
    assert status == 0
    assert "predicts 'bad' for none of the 3,000 rows" in err
    remedy = re.search(r"--cost bad=\d+", err)[0]
    status, out, err = run(f"loans.csv --target status {remedy} --save m.json")
    assert (status, err) == (0, "")
    assert "mean cost" in out
    assert run("loans.csv --model m.json --output p.csv")[::2] == (0, "")
    found, cost = pd.read_csv("p.csv"), float(remedy.partition("=")[2])
    is_flagged = found["prediction"] == "bad"
    assert is_flagged.equals(cost * found["proba_bad"] > found["proba_good"])
    assert is_flagged[loans["late"] == 3].all()
    assert not is_flagged[loans["late"] == 0].any()


@pytest.mark.parametrize(
    ("saved", "asked", "late"),
    [("", "", 3), ("--positive good", "", 0), ("--positive good", "--positive bad", 3)],
)
def test_reasons_speak_for_the_positive_class(run, loans, saved, asked, late):
    run(f"loans.csv --target status --save m.json {saved}")
    assert run(f"loans.csv --model m.json --output p.csv {asked}")[0] == 0
    reasons = pd.read_csv("p.csv")["reason_1"].fillna("")
    assert reasons[loans["late"] == late].str.startswith(f"late = {late} (+").all()
    assert not reasons[loans["late"] == 3 - late].str.contains("late").any()


def test_the_rarer_class_is_positive_whatever_its_weight(run, loans):
    model = WeightedGNB(class_weight={"bad": 100})
    save(model.fit(loans[["late", "home"]], loans["status"]), "m.json")
    run("loans.csv --model m.json --output p.csv")
    reasons = pd.read_csv("p.csv")["reason_1"]
    assert reasons[loans["late"] == 3].str.startswith("late = 3").all()


def test_a_saved_model_tells_of_drift_and_writes_its_review(run, loans, tmp_path):
    save(NaiveBayes().fit(loans[["late", "home"]], loans["status"]), "m.json")
    assert "drift" not in run("loans.csv --model m.json --output p.csv")[1]
    loans.assign(late=None).to_csv("new.csv", index=False)
    status, out, _ = run("new.csv --model m.json --output p.csv")
    assert status == 0
    assert "'late': 100% missing" in out
    assert "log-odds of 'bad'" in out
    other = run("new.csv --model m.json --output p.csv --positive good")[1]
    assert other == out.replace("'bad' by +", "'good' by -")
    assert "home" not in out
    pages = []
    for flag in "", "--target status":
        assert run(f"new.csv --model m.json --html r.html {flag}")[0] == 0
        pages.append((tmp_path / "r.html").read_text("utf-8"))
    assert all("new.csv" in page for page in pages)
    assert ["ROC AUC" in page for page in pages] == [False, True]
    loans.assign(status="unsure").to_csv("new.csv", index=False)
    err = run("new.csv --model m.json --html r.html --target status")[2]
    assert "Column 'status' has 'unsure'" in err


def test_a_model_with_no_review_writes_nothing(run, loans, tmp_path):
    save(AODE().fit(loans[["late", "home"]], loans["status"]), "m.json")
    status, _, err = run("loans.csv --model m.json --output p.csv --html r.html")
    assert status == 1
    assert "This model is AODE" in err
    assert not (tmp_path / "p.csv").exists()


@pytest.mark.parametrize("training", ["named", "label first", "label last", "JSON"])
@pytest.mark.parametrize("header", [False, True])
def test_a_model_of_one_text_predicts_a_file_of_lines(run, tmp_path, training, header):
    rng, cues = np.random.default_rng(0), np.tile(["prize", "agenda"], 60)
    words = ["well,", "so;", "the", "Love", "love", '"my"', "day", "a|b", "it"]
    texts = [" ".join([*rng.choice(words, 6), cue]) for cue in cues]
    table = pd.DataFrame({"text": texts, "label": cues})[:100]
    table.loc[:9, "text"] = ["love it prize", "Love it prize"] * 5
    if training == "JSON":
        table.to_json("t.txt", orient="records", lines=True)
    else:
        order = table.columns[:: -1 if training == "label first" else 1]
        table[order].to_csv("t.txt", sep="\t", index=False, header=training == "named")
    place = "first" if training == "label first" else "last"
    status, out, err = run(f"t.txt --target {place} --save m.json")
    assert (status, "100 rows" in out, "kept apart" in err) == (0, True, False)

    texts[100:102] = f"Text, call or write for the {cues[100]}", f"a text {cues[101]}"
    name = {"label first": "x1", "label last": "x0"}.get(training, "text")
    (tmp_path / "new.txt").write_text("\n".join([name] * header + texts[100:]))
    assert run("new.txt --model m.json --output p.csv")[0] == 0
    assert pd.read_csv("p.csv")["prediction"].tolist() == cues[100:].tolist()


def test_categories_that_differ_in_case_get_a_warning(run, frame):
    frame.loc[:20, "side"] = frame["side"].str.upper()
    frame.to_csv("t.csv", index=False)
    assert "column 'side' has" in run("t.csv --target label")[2]


def test_a_small_model_is_judged_saved_and_watched(run, frame):
    frame.assign(label=frame["label"].mask(frame["size"] > 1.5, "no")).to_csv(
        "t.csv", index=False
    )
    status, out, _ = run("t.csv --target label --max-features 2 --save m.json")
    assert status == 0
    assert re.search(r"(?m)^  WeightedGNB on 2 columns +[\d.]+%", out)
    assert load("m.json").columns_["read_as"].tolist().index("unused") == 2
    frame.query("label == 'yes'")[["side", "zone"]].to_csv("new.csv", index=False)
    out = run("new.csv --model m.json --output p.csv")[1]
    assert "predicted yes: 100.0% of the rows" in out
    assert (
        "--max-features"
        in run("new.csv --model m.json --output p.csv --max-features 2")[2]
    )
    assert run("t.csv --target label --max-features 0")[0] == 2


@pytest.mark.parametrize("flag", ["", "--time at"])
def test_label_issues_are_rows_of_the_file(run, frame, flag):
    frame["label"] = np.where(frame["side"] == "l", "yes", "no")
    frame["at"] = np.random.default_rng(0).permutation(400)
    wrong = frame.index[frame["at"].isin([250, 300, 350])]
    frame.loc[wrong, "label"] = frame["label"].map({"yes": "no", "no": "yes"})
    frame.loc[frame["at"] < 9, "label"] = None
    frame.to_csv("t.csv", index=False)
    out = run(f"t.csv --target label --json r.json {flag}")[1]
    with open("r.json") as file:
        results = json.load(file)
    assert sorted(row["row"] for row in results["label_issues"][:3]) == wrong.tolist()
    assert results["positive"] == frame["label"].value_counts().idxmin()
    assert f"doubts the label of {len(results['label_issues'])} of" in out
    assert (
        results["abstention"][0]["coverage"] == results["thresholds"][0]["recall"] == 1
    )
