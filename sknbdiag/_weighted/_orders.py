"""The scores of WeightedGNB at every ``max_order``, for little more than one fit."""

from dataclasses import replace

from joblib import parallel_config

from .._base._parallel import n_threads, one_blas_thread
from .._base._typing import Floats, Ints
from .._encoding._blocks import assemble_rows
from .._encoding._input import Input
from .._encoding._target import Target
from .._fitting._training import InMemory
from .._models._additive import AdditiveModel
from ._codes import tail_cuts
from ._estimator import WeightedGNB
from ._stages import fits_by_order
from ._tuning import WeightedParameters


def scores_by_order(
    model: WeightedGNB, table: Input, target: Target, groups: Ints | None, test: Input
) -> list[Floats]:
    """Return the (test rows, classes) joint log scores at orders 1 to ``max_order``.

    ``model`` gives only its parameters, and is not changed. The fit is on the rows of
    ``table`` that have any weight, whose ``groups`` are numbers from 0. The last scores
    are those of ``model.fit``, and the others are near those of a fit at their order.
    """
    parameters = WeightedParameters.of(model)
    training = InMemory.read(table, target, parameters, tail_cuts)
    encode = training.encoder.bind(test)

    def scores(fitted: AdditiveModel) -> Floats:
        blocks = test.blocks(fitted.block_width())
        return assemble_rows(
            lambda rows: fitted.log_scores(encode(rows)), blocks, parameters.n_jobs
        )

    with one_blas_thread(), parallel_config(n_jobs=n_threads(parameters.n_jobs)):
        fits = fits_by_order(parameters, replace(training, groups=groups))
        return [scores(fitted) for fitted, _ in fits][::-1]
