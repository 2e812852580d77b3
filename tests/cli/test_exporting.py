"""The command writes a saved model as ONNX, as a scorecard and as SQL."""

import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.multioutput import MultiOutputClassifier

from sknbdiag import AODE, NaiveBayes
from sknbdiag.export import load, save, to_scorecard

pytestmark = pytest.mark.usefixtures("one_repeat")


def test_from_a_file_to_every_export(run, frame):
    saving = "t.csv --target label --max-features 2 --cost no=40 --save m.json.gz"
    assert run(saving)[0] == 0
    model, X = load("m.json.gz"), frame.drop(columns="label")
    status, out, err = run(
        "--model m.json.gz --onnx m.onnx --scorecard m.csv --sql sqlite --keep index"
    )
    assert (status, err) == (0, "")
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("new_rows", database)
        found = pd.read_sql(out, database).sort_values("index")
    assert found["prediction"].tolist() == model.predict(X).tolist()
    assert_allclose(found[["proba_no", "proba_yes"]], model.predict_proba(X))
    inputs = {"zone": X[["zone"]].to_numpy(float), "side": X[["side"]].to_numpy(object)}
    label, proba = onnxruntime.InferenceSession("m.onnx").run(None, inputs)
    assert label.tolist() == model.predict(X).tolist()
    assert_allclose(proba, model.predict_proba(X))
    card = pd.read_csv("m.csv")
    assert card["points"].tolist() == to_scorecard(model)["points"].tolist()
    assert '"sales"."t"' in run("--model m.json.gz --sql duckdb --table sales.t")[1]


def test_it_names_the_columns_that_an_export_must_get_parsed(run):
    rows = [
        f"{i % 12 + 1}/{13 + i % 15}/2020;{i}%;{i},5;{int(i > 30)}" for i in range(90)
    ]
    Path("p.csv").write_text("\n".join(["day;rate;size;y", *rows]))
    assert run("p.csv --target y --save m.json")[0] == 0
    status, _, err = run("--model m.json --sql duckdb")
    assert status == 0
    assert re.findall(r"takes '(\w+)' as (\w+)", err) == [
        ("rate", "plain"),
        ("size", "plain"),
        ("day", "dates"),
    ]
    assert "12% as 0.12" in err


def test_a_scorecard_follows_positive_and_runs_no_formula(run):
    save(NaiveBayes().fit({"x": ["=1+1", "b", "b"]}, ["no", "yes", "yes"]), "m.json")
    points = {}
    for label in "no", "yes":
        assert run(f"--model m.json --scorecard c.csv --positive {label}")[0] == 0
        points[label] = pd.read_csv("c.csv", index_col="value")["points"]["'=1+1"]
    # The odds of "no" are 2.5 times as high there, and 20 points double them.
    assert points == {"no": -round(20 * np.log2(2.5)), "yes": round(20 * np.log2(2.5))}


def test_a_query_is_exact_in_a_pipe_and_harmless_in_a_terminal(run, monkeypatch):
    save(NaiveBayes().fit({"x": ["é\x1b[2J", "b"]}, [0, 1]), "m.json")
    assert "'é\x1b[2J'" in run("--model m.json --sql postgresql")[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b" not in run("--model m.json --sql postgresql")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--onnx o", "needs a --model"),
        ("--model three.json", "needs a FILE to predict, or --onnx"),
        ("t.csv --model three.json --onnx o", "no FILE"),
        ("--model three.json --sql duckdb --output o", "use >"),
        ("--model three.json --sql oracle", "invalid choice"),
        ("--model three.json --onnx o --table t", "for the query of --sql"),
        ("--model three.json --onnx three.json", "would overwrite"),
        ("--model three.json --onnx o --scorecard o", "would overwrite"),
        ("--model three.json --onnx o --scorecard c", "needs two classes"),
        ("--model text.json --onnx o", "free text.*--drop"),
        ("--model mixture.json --onnx o", "This model is AODE"),
        ("--model several.json --onnx o", "takes one classifier"),
        ("t.csv --model several.json --output o", "takes one classifier"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(run, line, message):
    save(NaiveBayes().fit([[0], [1], [2]], [0, 1, 2]), "three.json")
    save(NaiveBayes().fit(["so good", "so bad"], [0, 1]), "text.json")
    save(AODE().fit(np.eye(2), [0, 1]), "mixture.json")
    save(MultiOutputClassifier(NaiveBayes()).fit(np.eye(2), np.eye(2)), "several.json")
    status, out, err = run(line)
    assert (status > 0, out, Path("o").exists()) == (True, "", False)
    assert re.search(message, err)
