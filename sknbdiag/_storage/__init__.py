"""What pickles and JSON files hold, and how those of earlier releases are opened.

A stored estimator is its parameters and a *state*: dicts, lists, arrays, numbers and
strings under fixed keys, with a format version. JSON files hold the same state.

| Module | Job |
|---|---|
| `_pickling` | The version number, and pickles that name only public classes |
| `_schema` | Fitted models and counts, to a state and back |
| `_checks` | Whether a file's state is consistent, before anything is built from it |
| `_migrations` | From each earlier format to the next; no other code knows of them |

To change what is stored, raise `FORMAT_VERSION`, add a migration from the last format,
and add a fixture under tests/fixtures.
"""
