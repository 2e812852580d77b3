"""A file with a valid checksum, but tables that do not fit, is refused or harmless."""

import copy
import hashlib
import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import FixedThresholdClassifier

from sknbdiag import NaiveBayes
from sknbdiag.export import load, save
from tests.family import CLASSIFIERS
from tests.text.corpora import mixed

from ..export.tables import new_rows, table

ODD = [-1, 0, 1, 2, 10**6, -(10**6), 2**40, 0.5, None, True, False, "x", [], {}]


def write(content, path):
    content = {key: value for key, value in content.items() if key != "sha256"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    digest = hashlib.sha256(text.encode()).hexdigest()
    path.write_text(json.dumps(content | {"sha256": digest}))


def places(node, rng):
    """Yield a container and a key for each part, and for a few items of each list."""
    if isinstance(node, dict):
        keys = list(node)
    else:
        keys = rng.permutation(len(node))[:4].tolist()
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list) and key != "settings":
            yield from places(node[key], rng)


def change(content, rng):
    """Change one part in place, and say which."""
    found = list(places(content["fitted"], rng))
    node, key = found[rng.integers(len(found))]
    old, how = node[key], rng.integers(5)
    if isinstance(old, dict) and "$array" in old:  # so that it is still an array
        array = old["$array"]
        values = np.array(array["values"], object).reshape(array["shape"])
        axis = rng.integers(values.ndim)
        if how < 2:
            values = values.repeat(2, axis) if how else values[..., :-1]
        elif how == 2:
            values = values.T if values.ndim > 1 else values[::-1]
        elif how == 3:
            array["dtype"] = str(rng.choice(["int8", "uint64", "float32", "bool", "O"]))
        else:
            values = values[None]
        array |= {"values": values.ravel().tolist(), "shape": list(values.shape)}
    elif isinstance(old, list) and how < 3:
        node[key] = [old[:-1], old + old[-1:], old[::-1]][how]
    elif isinstance(old, bool) and how < 3:
        node[key] = not old
    elif how == 4:
        del node[key]
    else:
        node[key] = ODD[rng.integers(len(ODD))]
    return f"{key}: {str(old)[:70]}, way {how}"


def use(model, X):
    try:
        proba = model.predict_proba(X)
    except ValueError as error:  # the file may now be a sound model of other columns
        assert "olumn" in str(error) or "feature" in str(error)  # noqa: PT017
        return
    assert np.allclose(proba.sum(axis=1), 1)
    model.predict(X), model.explain(X[:3]), model.feature_importances_
    if hasattr(model, "contributions"):
        model.contributions(X)
    if hasattr(model, "term_table"):
        terms = getattr(model, "terms_", {"features": []})["features"]
        for term in [*range(X.shape[1]), *terms]:
            try:
                model.term_table(term)
            except ValueError as error:
                assert re.search("0.1.0|interaction|different", str(error))  # noqa: PT017


def try_changes(path, seed, n_changes):
    """Change a saved model in many ways, and use whatever still loads."""
    X = mixed(12, 1)[0] if path.stem.endswith("text") else new_rows()[:12]
    use(load(path), X)
    whole, rng, n_refused = json.loads(path.read_text()), np.random.default_rng(seed), 0
    for _ in range(n_changes):
        print(path.stem, change(content := copy.deepcopy(whole), rng), flush=True)
        write(content, path)
        try:
            loaded = load(path)
        except ValueError as error:
            assert path.name in str(error)  # noqa: PT017
            n_refused += 1
        else:
            use(loaded, X)
    assert n_changes / 3 < n_refused


def test_seeded_changes_to_every_classifier(tmp_path, monkeypatch):
    """In a process whose kernels are plain Python, where a bad index is an error."""
    # The checks come after any decompression, and plain tables are easier to change.
    monkeypatch.setattr("sknbdiag.export._json._MOST_PLAIN_BESIDE_TEXT", np.inf)
    for cls in CLASSIFIERS:
        for name, training in ("table", table(400, 3)), ("text", mixed(120)):
            model = cls(min_frequency=5, n_bins=4).fit(*training)
            save(model, tmp_path / f"{cls.__name__}-{name}.json")
    result = subprocess.run(
        [sys.executable, "-m", "tests.storage.test_checks", tmp_path],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout[-200:] + result.stderr


@pytest.mark.parametrize(
    ("keys", "value", "named"),
    [
        (
            ("fitted", "encoder", "readers", 0, "feature", "has_missing"),
            10**6,
            "has_missing",
        ),
        (
            ("fitted", "encoder", "readers", 0, "feature", "has_missing"),
            True,
            "marginals",
        ),
        (("parameters", "_encoder"), 1, "_encoder"),
        (("parameters", "costs"), [[0]], "costs"),
        (("threshold", "positive"), 2, "threshold"),
        (("fitted",), None, "not fitted"),
    ],
)
def test_the_part_that_does_not_fit_is_named(keys, value, named, tmp_path):
    model = NaiveBayes().fit([[0], [1]], [0, 1])
    save(FixedThresholdClassifier(model), path := tmp_path / "model.json")
    node = content = json.loads(path.read_text())
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    write(content, path)
    with pytest.raises(ValueError, match=named):
        load(path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for seed, path in enumerate(sorted(Path(sys.argv[1]).iterdir())):
        try_changes(path, seed, 120 if path.stem.startswith("Weighted") else 20)
