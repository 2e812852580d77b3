"""Importing the package, and the direction of its imports."""

import ast
import inspect
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sknbdiag
from sknbdiag._cli._wording import PHRASES
from sknbdiag._diagnostics.candidates._candidate import KINDS
from sknbdiag.theory import JointDistribution
from tests.family import ESTIMATORS

PACKAGE = Path(sknbdiag.__file__).parent
#: A module may import only from its own layer and from earlier ones.
LAYERS = [
    {"_version"},
    {"_utils"},
    {"_columns"},
    {"_counts"},
    {"_additive"},
    {"_storage"},
    {"_base"},
    {"_discretizer", "_classifiers"},
    {"_diagnostics"},
    {"_pages"},
    {"theory", "plot", "io", "export", "dask"},
    {"_cli"},
    {"__init__", "__main__"},
]
#: These import a later layer inside a function: to draw a page when ``to_html`` is
#: called, and to complete the diagnostics of an early release.
DEFERRED = {
    ("_classifiers/_methods.py", "_pages"),
    ("_diagnostics/_estimator.py", "_pages"),
    ("_storage/_migrations/_completing.py", "_classifiers"),
    ("_storage/_migrations/_completing.py", "_diagnostics"),
}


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
                distance = depth[ours] - depth.get(theirs, len(LAYERS))
                if distance <= 0:
                    wrong.add((file.relative_to(PACKAGE).as_posix(), theirs))
    assert wrong == DEFERRED


@pytest.mark.parametrize(
    "leaf", ["theory", "plot", "io", "export", "dask", "_pages", "_cli"]
)
def test_leaves_read_no_private_attribute_of_another_object(leaf):
    for file in (PACKAGE / leaf).rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        reads = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        own = {node.attr for node in reads if isinstance(node.ctx, ast.Store)}
        own |= {getattr(node, "name", None) for node in ast.walk(tree)}
        private = {node.attr for node in reads if re.fullmatch("_[a-z].*", node.attr)}
        assert private - own <= {"_replace", "_asdict", "_fields"}, file


def test_the_command_rewords_all_advice_and_nothing_else_names_a_flag():
    marked = set()
    for file in PACKAGE.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if file.parent.name != "_cli":
            assert not re.findall(r"[\"' ]--[a-z]+[\"' .]", source), file
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "advice":
                marked |= {a.value for a in node.args if isinstance(a, ast.Constant)}
    assert marked == dict(PHRASES).keys()


@pytest.mark.parametrize("cls", [*ESTIMATORS, JointDistribution])
def test_inspect_finds_the_source(cls):
    assert f"class {cls.__name__}(" in inspect.getsource(cls)


def run_python(code, folder=None, **variables):
    """Run code in a new interpreter, and return what it prints."""
    command, environment = [sys.executable, "-c", code], os.environ | variables
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def copy_package(folder):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE, folder / "sknbdiag", ignore=ignore)


#: A kernel that calls a formula of the package's, and gives (40 + 1) / (100 + 2).
PROBE = """
from sknbdiag._utils._compile import kernel
from sknbdiag._utils._measures import smoothed
@kernel
def share(count):
    return smoothed(count, 100.0, 1.0, 2.0)
"""


def measured(folder, before="", **variables):
    """Return the probe's result, and whether its code was cached."""
    if not (probe := folder / "probe.py").exists():
        probe.write_text(PROBE)
        # Most of a run would go to importing the estimators, which the probe spares.
        (copy_package(folder) / "__init__.py").write_text("")
    code = "from probe import share as s; print(s(40.0), len(s.stats.cache_hits))"
    return [
        float(w)
        for w in run_python(
            before + code, folder, PYTHONDONTWRITEBYTECODE="1", **variables
        ).split()
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on a file's size")
def test_a_full_disk_or_a_damaged_cache_costs_only_a_recompile(tmp_path):
    full = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
"""
    run = partial(measured, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    anew, cached = (pytest.approx([41 / 102, hits]) for hits in (0, 1))
    assert run(full) == anew
    assert run() == anew
    for ending in "nbi", "nbc":
        (file,) = tmp_path.rglob(f"*share_*.{ending}")
        file.write_bytes(file.read_bytes()[:40])
        assert run() == anew
    assert run() == cached


def test_the_cache_follows_a_formula_in_another_file(tmp_path):
    measures = tmp_path / "sknbdiag" / "_utils" / "_measures.py"
    run, expected = partial(measured, tmp_path), 41 / 102
    assert run() == pytest.approx([expected, 0])
    assert run() == pytest.approx([expected, 1])
    source = measures.read_text(encoding="utf-8")
    measures.write_text(
        source.replace("return (count +", "return 2 * (count +"), "utf-8"
    )
    assert run() == pytest.approx([2 * expected, 0])


def test_every_estimator_gives_the_same_without_compiling():
    code = """
import numpy as np
from scipy import sparse
from sknbdiag import DependencyDiagnostics
from sknbdiag._columns import _input
from tests.family import ESTIMATORS, dependent_table, output
from sknbdiag._diagnostics.cross_validation import _splits
_input._LARGE_CELLS = 300  # so that the table is large, and a fold is not
_splits._MOST_REPEATS = 1
X, y = dependent_table(0, 120, 4, missing=0.05)
X[:, 0] += y / 3
for cls in ESTIMATORS:
    for table in X, sparse.csr_array(X):
        print(*np.ravel(output(cls(missing="ignore").fit(table, y), table)))
print(*DependencyDiagnostics(missing="ignore").fit(X, y).verdict_.log_losses.values())
"""
    root = Path(__file__).parent.parent
    compiled, plain = (
        np.array(run_python(code, root, NUMBA_DISABLE_JIT=flag).split(), float)
        for flag in "01"
    )
    assert_allclose(plain, compiled, atol=1e-4)


def test_it_works_with_no_writable_cache_and_no_optional_dependency(tmp_path):
    copy = copy_package(tmp_path)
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
    printed = run_python(code, tmp_path, **variables)
    assert printed.strip() == f"{copy / '__init__.py'} [[1], [0]]"
    assert not list(tmp_path.rglob("*.nbi"))


def test_only_the_candidates_know_how_weighted_gnb_is_fitted():
    for file in (PACKAGE / "_diagnostics").rglob("*.py"):
        if file.parent.name != "candidates":
            assert not [name for name in imports(file) if "_weighted" in name], file


def test_nothing_outside_a_candidates_class_tests_its_type():
    subclasses = {cls.__name__ for cls in KINDS.values()}
    for file in PACKAGE.rglob("*.py"):
        if file.name != "_resolving.py":  # which builds them
            names = {name[-1] for name in imports(file) if "_candidate" in name}
            assert not names & subclasses, file


def test_the_pages_import_no_estimator():
    estimators = {cls.__name__ for cls in ESTIMATORS}
    for file in (PACKAGE / "_pages").rglob("*.py"):
        assert not {name[-1] for name in imports(file)} & estimators, file


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_no_estimator_inherits_through_more_than_four_of_our_classes(cls):
    assert sum(base.__module__.startswith("sknbdiag") for base in cls.__mro__) <= 4


def test_a_second_process_finds_every_kernel_under_the_same_name(tmp_path):
    """Their names are their caches' keys, so it compiles nothing again."""
    code = """
import sknbdiag
from sknbdiag._utils._compile import _FINGERPRINTS
texts = ["a b", "a c"] * 9
sknbdiag.NaiveBayes().fit(texts, [0, 1] * 9).predict(texts)
print(sum(len(k.stats.cache_misses) for k in _FINGERPRINTS if hasattr(k, "stats")))
print(sorted(_FINGERPRINTS.values()))
"""
    first, second = (run_python(code, tmp_path).splitlines() for _ in range(2))
    assert second == ["0", first[1]]
