"""Which of several models to use, by the user's metric and by log loss together.

An error rate is too coarse to tell models apart on a few hundred rows, and the simplest
of those that it cannot tell apart is a coin's toss. So a simpler model is taken only if
the rows show it to be as good as the *favourite*, the one that wins on most tables.
"""

from collections.abc import Sequence

from ..._utils._measures import Z
from .._validation._comparison import Comparison

#: A simpler model may give up this share of the favourite's log loss, or these nats.
_SHARE_GIVEN_UP, _NATS_GIVEN_UP = 0.01, 0.003


def choose(
    main: Comparison, loss: Comparison, names: Sequence[str], favourite: str | None
) -> str:
    """Return one of the ``names``, which come simplest first.

    ``main`` compares them in the user's metric, which has the first say, and ``loss``
    in log loss.
    """
    best = main.best_of(names)
    # The best of several was partly lucky, so it takes more to unseat the favourite.
    contenders = [
        name
        for name in names
        if not main.clearly_leads(best, name, Z if name == favourite else 1)
    ]
    surest = loss.best_of(contenders)
    if favourite not in contenders or loss.clearly_leads(surest, favourite, Z):
        favourite = surest
    assert favourite is not None
    allowed = max(-_SHARE_GIVEN_UP * loss.scores[favourite], _NATS_GIVEN_UP)
    return next(
        name
        for name in contenders
        if not main.clearly_leads(favourite, name, 0)
        and loss.lead(favourite, name).bounds(1)[1] <= allowed
    )
