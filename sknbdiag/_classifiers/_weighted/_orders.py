"""The scores of WeightedGNB at every ``max_order``, for less than one fit.

A fit ends by pruning and tidying, so that a person can read it. That takes a
quarter of its time, and is held to a small share of the loss, so these scores go
without it.
"""

import numpy as np
from joblib import parallel_config

from ..._additive._sums import sum_levels
from ..._columns._blocks import Block, assemble_rows
from ..._columns._input import Input
from ..._columns._target import Target
from ..._counts._training_set import InMemory
from ..._utils._parallel import n_threads, one_blas_thread
from ..._utils._typing import Floats, Ints
from ._cell_tables import recode
from ._codes import tail_edges
from ._counted import count_levels
from ._discounting import discounted_weights
from ._estimator import WeightedGNB
from ._pruning import Placed
from ._stages import add_up, prior_only, sample_rows
from ._tidying import Draft
from ._tuning import TUNING, WeightedParameters
from ._weighing import singles_only, weigh_terms, without_triples


def scores_by_order(
    model: WeightedGNB, table: Input, target: Target, groups: Ints | None, test: Input
) -> list[Floats]:
    """Return the (test rows, classes) joint log scores at orders 1 to ``max_order``.

    ``model`` gives only its parameters, and is not changed. The fit is on the rows of
    ``table`` that have any weight, whose ``groups`` are numbers from 0. Each order's
    scores are near those of a fit at that order, unless ``model`` has ``monotonic_cst``
    or a number for ``max_interactions``, which only tidying and pruning obey.
    """
    parameters = WeightedParameters.of(model)
    training = InMemory.read(table, target, parameters, tail_edges, groups)
    with one_blas_thread(), parallel_config(n_jobs=n_threads(parameters.n_jobs)):
        counted = count_levels(parameters, training, TUNING)
        sums = [(prior_only(counted), list[Placed]())] * parameters.max_order
        if counted.can_learn:
            rows, wide = sample_rows(counted)
            weighed = weigh_terms(counted, rows, wide)
            for order in range(parameters.max_order, 0, -1):
                higher = weighed
                if order == 2:
                    weighed = without_triples(weighed)
                elif order == 1:
                    weighed = singles_only(counted, rows, weighed)
                if weighed is higher and order < parameters.max_order:
                    sums[order - 1] = sums[order]  # which had no term of its order
                    continue
                weights = discounted_weights(weighed.solution, TUNING)
                sums[order - 1] = add_up(counted, weighed, weights)

    encode = training.encoder.bind(test)

    def scores(run: slice) -> Floats:
        block = encode(run)
        return np.stack([_log_scores(*parts, block) for parts in sums], axis=1)

    n_terms = sum(len(part.layout) for part, _ in sums[-1][1])
    blocks = test.blocks(max(n_terms, 1) * len(target.classes))
    by_order = assemble_rows(scores, blocks, parameters.n_jobs)
    return list(np.ascontiguousarray(by_order.swapaxes(0, 1)))


def _log_scores(draft: Draft, estimates: list[Placed], block: Block) -> Floats:
    """Return the (rows, classes) scores by the results of `add_up`."""
    n_classes = len(draft.intercept)
    singles = np.vstack([draft.singles, np.zeros(n_classes)])
    scores = sum_levels(block, singles) + draft.intercept
    for feature, term, _, mean in draft.texts:
        has_token = np.diff(block.texts[feature].bag.indptr) > 0
        scores += term.scores(block.texts[feature]) - np.outer(has_token, mean)
    every_class = np.indices((n_classes, len(block)), np.uint32)[0]
    for (resolution, layout, _, table), _ in estimates:
        selection = resolution.selection
        code_of = selection.by_encoder_level(resolution.code_of)
        codes = recode(code_of, block.dense(selection.features).T)
        scores += layout.read(codes, table, every_class).sum(axis=0, dtype=float).T
    return scores
