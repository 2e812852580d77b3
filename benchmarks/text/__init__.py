"""The classifiers on raw text, beside four peers. Writes docs/text-benchmark.md."""

import argparse

from threadpoolctl import threadpool_limits

from .._pages import DOCS
from . import _encoder
from ._measure import at_scale, measure, saved_models, warm_up
from ._page import page
from ._sets import CORPORA


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks text", description=__doc__)
    parser.add_argument(
        "--tuning",
        action="store_true",
        help="print the results on the tuning sets alone, and write no page",
    )
    only_tuning = parser.parse_args(argv).tuning
    # This comes first, as a process's peak memory starts at that of its parent.
    costs = {} if only_tuning else at_scale()
    from sentence_transformers import SentenceTransformer

    results, encoded = {}, {}
    encode = SentenceTransformer(_encoder.MODEL, device="cpu").encode
    with threadpool_limits(1):
        warm_up()
        for name, corpus in CORPORA.items():
            if corpus.tuned_on or not only_tuning:
                results[name] = measure(name)
                print(name, *results[name].items(), sep="\n  ", flush=True)
                encoded[name] = _encoder.measure(name, encode)
                print(*encoded[name].results.items(), sep="\n  ", flush=True)
    if not only_tuning:
        text = page(results, costs, saved_models(), _encoder.tables(encoded))
        (DOCS / "text-benchmark.md").write_text(text, encoding="utf-8")
