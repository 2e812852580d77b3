"""The one test that uses a real pretrained encoder."""

import os

import numpy as np
import pytest
from sklearn.metrics import log_loss

from sknbdiag import WeightedGNB, export


@pytest.mark.skipif(
    not os.environ.get("SKNBDIAG_DOWNLOAD"),
    reason="downloads a model: install the encoder extra, and set SKNBDIAG_DOWNLOAD",
)
def test_all_minilm_knows_what_a_few_texts_do_not_teach(data_dir, tmp_path):
    lines = (data_dir / "corpora/trec_questions.txt").read_text("latin-1").splitlines()
    labels, texts = np.array([line.split(" ", 1) for line in lines[:500]], object).T
    name = "sentence-transformers/all-MiniLM-L6-v2"
    alone, both = (
        WeightedGNB(text_encoder=own).fit(texts[:250], labels[:250])
        for own in (None, name)
    )
    export.save(both, tmp_path / "model.json")
    loaded = export.load(tmp_path / "model.json", text_encoder=name)
    without, with_it = (
        log_loss(labels[250:], model.predict_proba(texts[250:]))
        for model in (alone, loaded)
    )
    assert with_it < 0.95 * without
