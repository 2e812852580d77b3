"""Settings of the Sphinx site. CONTRIBUTING.md has the command that builds it."""

from typing import Any

import sknbdiag

project, author = "sknbdiag", "The sknbdiag developers"
copyright = f"2026, {author}"
release = sknbdiag.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
myst_heading_anchors = 3
smartquotes = False  # quoted options in docstrings must survive copying

add_module_names = False
autodoc_typehints = "none"
default_role = "py:obj"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = f"sknbdiag {release}"
html_static_path, html_css_files = ["_static"], ["site.css"]
# The gallery's code and the wide tables need the room of the right-hand contents list.
_CONTENTS = {
    "*": ["page-toc"],
    "generated/*": ["page-toc"],
    "tables": [],
    "accuracy": [],
}
html_theme_options = {"secondary_sidebar_items": _CONTENTS}
html_show_sourcelink = False
html_sidebars: dict[str, list[str]] = {"index": []}


def _is_from_scikit_learn(
    app: Any, what: str, name: str, member: Any, *_: Any
) -> bool | None:
    """Skip inherited members, whose docstrings link to scikit-learn's own site."""
    return (getattr(member, "__module__", None) or "").startswith("sklearn") or None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", _is_from_scikit_learn)
