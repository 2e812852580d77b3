"""Finds the causes. Every fit, table, plot and sentence takes them from `CAUSES`.

Each module of this folder whose name has no leading underscore is one cause. For
example, ``my_cause.py`` holds the class ``MyCause``, whose name in ``causes_`` is
"my_cause".
"""

from importlib import import_module
from pkgutil import iter_modules

from . import __path__ as folders
from ._cause import Cause


def find_causes() -> dict[str, type[Cause]]:
    """Return the causes by name, in the order of their `Cause.position`."""
    found = {}
    for _, name, _ in iter_modules(folders):
        if not name.startswith("_"):
            module = import_module(f".{name}", __package__)
            found[name] = getattr(module, name.title().replace("_", ""))
    return dict(sorted(found.items(), key=lambda entry: entry[1].position))


CAUSES = find_causes()
