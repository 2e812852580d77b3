"""What the report's columns and models mean, for a newcomer."""

from collections.abc import Collection, Mapping
from xml.etree.ElementTree import Element

from ..._diagnostics.metrics._metrics import MEAN_COST, METRICS
from ..._utils._messages import heading
from .._markup import tag

#: By the heading of the column.
_COLUMNS = {heading(m.label): m.meaning for m in (*METRICS.values(), MEAN_COST)} | {
    "Gain": "How much better a step of repair is than the one before, with its 95% "
    "interval. The steps' gains add up. In Python: `causes_`.",
    "Times counted": "How many times over a group's evidence is counted: 1 for "
    "independent features, and 3 for three equal ones. In Python: `copies`, in "
    "`redundancies_`.",
    "Gain in log loss": "The log loss that is won back by weighting a group, or by "
    "treating a pair as one feature. Pairs overlap, so theirs do not add up. In "
    "Python: `gain`.",
    "Difference": "How much better a model is than the baseline, which is listed "
    "first, as a 95% interval. The upright line is a tie, and to its right is better.",
    "Dependence": "How much one feature tells about the other within a class. Naive "
    "Bayes assumes 0. One coin toss, listed twice, gives 0.69. In Python: `cmi`.",
    "Cancels": "The share of the pair's error that shifts the classes alike, and so "
    "changes no prediction. In Python: `cancellation`.",
    "Q-value": "Small where the dependence is unlikely to be chance, allowing for the "
    "number of pairs tested. It does not measure harm.",
    "Adjusted information": "How much the feature alone tells about the class, beyond "
    "chance. 0 is nothing, as for an identifier. In Python: `adjusted_information`.",
    "Flagged": "The share of all the rows that reach the threshold.",
    "Precision": "The share of the flagged rows that are of the positive class.",
    "Coverage": "The share of all the rows that are decided, and not left to a person.",
    "Levels": "The number of the feature's categories or bins.",
}


def glossary(
    columns: Collection[str | None], models: Mapping[str, str]
) -> list[Element]:
    """Explain the columns and the described ``models`` that the page shows."""
    parts = []
    for title, meanings, shown in (
        ("What the columns mean", _COLUMNS, columns),
        ("What the models are", models, models),
    ):
        entries = [
            tag("div", tag("dt", term), _definition(meaning))
            for term, meaning in meanings.items()
            if term in shown
        ]
        if entries:
            parts += [tag("h2", title), tag("dl", *entries)]
    return parts


def _definition(meaning: str) -> Element:
    runs = enumerate(meaning.split("`"))
    return tag("dd", *(tag("code", run) if i % 2 else run for i, run in runs))
