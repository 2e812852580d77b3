"""Importing the package, and the direction of its imports."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import sknbdiag

PACKAGE = Path(sknbdiag.__file__).parent
#: A module may import only from its own layer and from earlier ones.
LAYERS = [
    {
        "_version",
        "_typing",
        "_compile",
        "_parallel",
        "_measures",
        "_parameters",
        "_persistence",
    },
    {"_encoding"},
    {"_counts", "_base"},
    {"_discretizer", "_models"},
    {"_diagnostics"},
    {"_reporting"},
    {"theory", "plot", "io", "dask", "_report"},
    {"_cli"},
    {"__init__", "__main__"},
]


def imports(file):
    package = ".".join(file.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".") for alias in node.names)


def test_imports_point_up_the_layers():
    depth = {name: i for i, layer in enumerate(LAYERS) for name in layer}
    wrong = set()
    for file in PACKAGE.rglob("*.py"):
        ours = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, theirs, *rest in imports(file):
            if top == "sklearn":
                assert not any(part.startswith("_") for part in [theirs, *rest]), file
            elif top == "sknbdiag" and theirs != ours:
                gap = depth[ours] - depth.get(theirs, len(LAYERS))
                if gap < 0 or (gap == 0 and depth[ours] > 0):
                    wrong.add((ours, theirs))
    assert wrong == {("_diagnostics", "_report")}  # to_html loads its writer on demand


def test_it_works_with_no_writable_cache_and_no_optional_dependency(tmp_path):
    copy = shutil.copytree(
        PACKAGE, tmp_path / "sknbdiag", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Files in the folders' places stop even root from writing.
    for folder in [copy, *filter(Path.is_dir, copy.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = str(copy / "__pycache__" / "cache")
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    code = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars", "pyarrow", "matplotlib", "dask"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import sknbdiag
print(sknbdiag.__file__, sknbdiag.Discretizer().fit_transform([["b"], ["a"]]).tolist())
"""
    command = [sys.executable, "-c", code]
    printed = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | variables, text=True
    )
    assert printed.strip() == f"{copy / '__init__.py'} [[1], [0]]"
    assert not list(tmp_path.rglob("*.nbi"))
