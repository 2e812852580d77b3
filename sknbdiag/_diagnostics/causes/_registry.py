"""The list of causes. Every fit, table, plot and sentence takes them from here."""

from importlib import import_module

from ._cause import Cause


def load_cause(name: str) -> type[Cause]:
    """Return a cause's class. That of "my_cause" is ``MyCause``, in ``_my_cause``."""
    module = import_module(f"._{name}", __package__)
    return getattr(module, name.title().replace("_", ""))


#: By name. Each repair is compared with the one before it in this list.
CAUSES = {
    name: load_cause(name)
    for name in [
        "calibration",
        "redundancy",
        "shape",
        "pairs",
        "triples",
        "smoothing",
        "length",
        "bigrams",
    ]
}
