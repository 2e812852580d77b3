"""How often the diagnostics find a planted cause, and planted duplicate features."""

import argparse
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._pages import DOCS, RESULTS, environment, markdown_table
from ._planted import DUPLICATES, INDEPENDENT, PLANTED, Planted, finds_the_duplicates
from ._planted_text import PLANTED_TEXT

SIZES = (300, 1000, 3000, 10_000)
DRAWS = 40
#: A corpus takes longer to judge, so it gets fewer sizes and this share of the draws.
TEXT_SIZES, _TEXT_SHARE = SIZES[:3], 0.25

_TEXT = """\
# How often the cause is right

Written by `python -m benchmarks causes`, on {machine}.

Each drawn table has two equal classes, one planted fault, three independent normal
features that carry evidence, and two of noise. The label of XOR and of parity is wrong
in a tenth of the rows. A figure is the share of {n_draws} draws.

## The sequence of repairs

The right cause gets at least 80% of the gain in log loss. In brackets is its median
share, which passes 100% where the other steps lose.

{causes}

## The groups

{groups}

## Text

Each corpus is judged under a vectorizer and `MultinomialNB`. A figure is the share of
{n_corpora} draws whose verdict names the planted cause. In brackets is the share that
names one of the other causes of text.

{texts}
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks causes", description=__doc__)
    parser.add_argument("--draws", type=int, default=DRAWS)
    n_draws = parser.parse_args(argv).draws

    def draws(problem: Planted, measure: Callable[[Any], Any]) -> list[Any]:
        """Return the measure of each draw, for each size."""
        one = delayed(lambda seed, size: measure(problem.diagnose(seed, size)))
        run = Parallel(n_jobs=-1)
        return [np.array(run(one(s, size) for s in range(n_draws))) for size in SIZES]

    causes = [
        [name, " and ".join(problem.causes)]
        + [
            f"{np.mean(shares >= 0.8):.0%} ({np.median(shares):.0%})"
            for shares in draws(problem, problem.share)
        ]
        for name, problem in PLANTED.items()
    ]
    groups = {
        "The duplicates are the one group, and `copies` is within 10% of five": draws(
            DUPLICATES._replace(causes=()), finds_the_duplicates
        ),
        "Ten independent features give no group": draws(
            INDEPENDENT, lambda found: not len(found.redundancies_["size"])
        ),
    }
    n_corpora, texts = math.ceil(_TEXT_SHARE * n_draws), []
    for name, corpus in PLANTED_TEXT.items():
        one = delayed(lambda seed, size, c=corpus: c.named(c.diagnose(seed, size)))
        shares = (
            np.mean(Parallel(n_jobs=-1)(one(s, size) for s in range(n_corpora)), axis=0)
            for size in TEXT_SIZES
        )
        cells = [
            f"{f'{right:.0%}' if corpus.cause else '–'} ({other:.0%})"
            for right, other in shares
        ]
        texts.append([name, corpus.cause or "none", *cells])
    sizes = [f"{size:,} rows" for size in SIZES]
    page = _TEXT.format(
        machine=environment(),
        n_draws=n_draws,
        n_corpora=n_corpora,
        texts=markdown_table(["Corpus", "Cause", *sizes[: len(TEXT_SIZES)]], texts),
        causes=markdown_table(["Fault", "Right cause", *sizes], causes),
        groups=markdown_table(
            ["Check", *sizes],
            [
                [name, *(f"{h.mean():.0%}" for h in hits)]
                for name, hits in groups.items()
            ],
        ),
    )
    folder = DOCS if n_draws >= DRAWS else RESULTS
    folder.mkdir(exist_ok=True)
    (folder / "causes-benchmark.md").write_text(page, encoding="utf-8")
    print(page)
