"""What the report's columns and models mean, for a newcomer."""

from collections.abc import Collection
from xml.etree.ElementTree import Element

from ._markup import tag

#: By the heading of the column.
_COLUMNS = {
    "Error": "The share of rows that get the wrong class. Lower is better.",
    "Log loss": "How poor the predicted probabilities are. Being sure and wrong "
    "costs the most. Lower is better, and 0 is perfect.",
    "ROC AUC": "How often a row of a class is ranked above a row from outside it. "
    "0.5 is guessing, and 1 is perfect.",
    "Average precision": "How many of the rows ranked highest for a class do belong "
    "to it. Guessing gives the class's share, and 1 is perfect.",
    "Gain over naive Bayes": "How much better a model is on the same rows, as a 95% "
    "interval. The upright line is no gain, and to its right is better.",
    "Harm": "The log loss that naive Bayes wins back if it treats just this pair as "
    "one feature. Pairs overlap, so harms do not add up. In Python: `gain`.",
    "Dependence": "How much one feature tells about the other within a class. Naive "
    "Bayes assumes 0, and two copies of a coin toss give 0.69. In Python: `cmi`.",
    "Cancels": "The share of the pair's error that shifts the classes alike, and so "
    "changes no prediction. In Python: `cancellation`.",
    "Q-value": "Small where the dependence is unlikely to be chance, allowing for the "
    "number of pairs tested. It does not measure harm.",
    "Information": "How much the feature alone tells about the class; 0 is nothing. "
    "Many levels inflate it: an identifier scores highest and predicts nothing.",
    "Levels": "The number of the feature's categories or bins.",
}
_MODELS = {
    "NaiveBayes": "Takes each feature as separate evidence, so features that repeat "
    "each other count twice.",
    "SymmetricGNB": "Generalized naive Bayes: joins each row's most dependent pairs "
    "of values, the same ones for all classes.",
    "AsymmetricGNB": "Generalized naive Bayes that chooses the pairs for each class.",
    "TAN": "Lets each feature depend on one other, along a tree.",
    "AODE": "Averages models in which all features depend on one, each in turn.",
    "WAODE": "AODE, with more weight on the informative features.",
    "HNB": "Lets each feature depend on a weighted blend of all the others.",
    "WeightedGNB": "Keeps many corrections, and learns how far to trust each.",
}


def glossary(columns: Collection[str | None], models: Collection[str]) -> list[Element]:
    """Explain the columns and the models that the page shows."""
    parts = []
    for title, meanings, shown in (
        ("What the columns mean", _COLUMNS, columns),
        ("What the models are", _MODELS, models),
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
