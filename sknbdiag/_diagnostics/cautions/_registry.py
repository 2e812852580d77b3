"""The list of cautions, which a fit runs once the cross-validation is done."""

from collections.abc import Callable

from ._columns import dropped, identifier, unpaired, unread_text
from ._inspection import Inspection
from ._leak import leak
from ._order import row_order
from ._repeats import repeats

#: By kind, the gravest first.
CAUTIONS: dict[str, Callable[[Inspection], str | None]] = {
    "leak": leak,
    "dropped": dropped,
    "repeats": repeats,
    "order": row_order,
    "identifier": identifier,
    "text": unread_text,
    "unpaired": unpaired,
}
#: The kinds that scoring on held-out rows settles.
OF_TRAINING_ROWS = ("repeats", "order")


def find_cautions(inspection: Inspection) -> dict[str, str]:
    found = {kind: caution(inspection) for kind, caution in CAUTIONS.items()}
    return {kind: sentence for kind, sentence in found.items() if sentence}
