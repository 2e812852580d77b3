"""Which of several models to use, by the user's metric and by log loss together.

An error rate is too coarse to tell models apart on a few hundred rows, so "the simplest
model that is not clearly worse" would be close to a random pick. Instead there is a
*default choice*, the model that wins on most tables. A simpler one is taken only if the
rows show it to be as good. The verdict chooses its candidate in this way, and the
cross-validation chooses `WeightedGNB`'s order.
"""

from collections.abc import Sequence

from .._utils._measures import Z
from ._verdict import GUESS
from .metrics._comparison import Comparison

#: The standard errors by which a candidate must win if no pair of features is
#: significantly dependent. Nothing then explains its win, so 1.96 is not enough.
Z_UNEXPLAINED = 2.4
#: A simpler model may give up this share of the default choice's log loss, or these
#: nats.
_SHARE_GIVEN_UP, _NATS_GIVEN_UP = 0.01, 0.003


def choose(
    main: Comparison, loss: Comparison, names: Sequence[str], default_choice: str | None
) -> str:
    """Return one of the ``names``, which come simplest first.

    ``main`` compares them in the user's metric, which has the first say, and ``loss``
    in log loss.
    """
    best = main.best_of(names)
    # The best of several was partly lucky, so it takes more to unseat the default
    # choice.
    contenders = [
        name
        for name in names
        if not main.clearly_beats(best, name, Z if name == default_choice else 1)
    ]
    lowest_loss = loss.best_of(contenders)
    if default_choice not in contenders or loss.clearly_beats(
        lowest_loss, default_choice, Z
    ):
        default_choice = lowest_loss
    assert default_choice is not None
    allowed = max(-_SHARE_GIVEN_UP * loss.scores[default_choice], _NATS_GIVEN_UP)
    return next(
        name
        for name in contenders
        if not main.clearly_beats(default_choice, name, 0)
        and loss.difference(default_choice, name).bounds(1)[1] <= allowed
    )


def is_sure_choice(
    main: Comparison, loss: Comparison, default_choice: str | None, margin: float
) -> bool:
    """Whether one model replaces the baseline, by ``margin`` spare standard errors.

    It must clearly beat the baseline in the user's metric, and have a clearly lower log
    loss than all the others. Then `choose` takes it, unless another is ahead in that
    metric.
    """
    chosen = loss.best_of(list(loss.scores))
    others = [name for name in loss.scores if name != chosen]
    # As in `choose`, the default choice is harder to unseat.
    to_unseat = Z if chosen == default_choice else 1
    return (
        chosen != GUESS
        and all(
            loss.clearly_beats(chosen, name, margin + Z * (name == default_choice))
            for name in others
        )
        and main.is_clear(
            main.cross_validated(chosen, main.baseline), Z_UNEXPLAINED + margin
        )
        and not any(
            main.clearly_beats(name, chosen, to_unseat - margin) for name in others
        )
    )
