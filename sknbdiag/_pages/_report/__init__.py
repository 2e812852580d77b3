"""The diagnostics' report: one HTML page, drawn from `Findings` and `Details`.

It is made after a fit, by ``to_html``, a notebook or the command. It reads only those
plain records, and needs no optional package.

| Module | Job |
|---|---|
| `_page` | The verdict, and the order of the sections |
| `_causes`, `_words` | The sections that are always open |
| `_details`, `_figures`, `_glossary` | The sections that fold out |
"""
