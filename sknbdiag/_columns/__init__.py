"""From a table to features: the first step of every fit and every prediction.

Each column gets a *reader*, which turns its values into one or more *features*. A
feature is a few integer *levels*, or the tokens of a text. Later code sees only those.

| Modules | Job |
|---|---|
| `_input`, `_column`, `_target` | Take any container apart, and check labels and weights |
| `_settings` | Resolve the parameters that name columns |
| `_counting`, `_value_counts`, `_number_counts`, `_near_quantiles` | Count each column's distinct values |
| `_choosing` | Choose each column's reader, by the rules in `_choosing_text`, `_free_text`, `_numerals`, `_hidden_codes` and `_identifiers` |
| `_readers` | One reader for each kind of column |
| `_bins`, `_binning`, `_bin_edges`, `_growth` | Bins, and how they are learned |
| `_categories`, `_spellings`, `_vocabulary`, `_tokens` | Categories and texts |
| `_encoder`, `_lookup`, `_blocks` | All of a table's readers, applied to blocks of rows |
"""
