"""From a table to features: the first step of every fit and every prediction.

Each column gets a *reader*, which turns its values into one or more *features*. A
feature is a few integer *levels*, or the tokens of a text. Later code sees only those.
A fit goes through the modules in this order:

1. `_input`, `_column` and `_target` take any container apart, and check the labels.
2. `_counting` counts each column's distinct values, with `_value_counts`,
   `_number_counts` and `_near_quantiles`.
3. `_choosing` picks each column's reader, with `_choosing_text` for its tokens and
   `_choosing_in_batches` for a stream. It obeys the parameters in `_settings`. Where
   they leave a choice, one of these gives the column a `_reading`:

   - `_strings` is the rule for strings. It uses the tests in `_association`, and
     `_formats` for strings that spell numbers or dates.
   - `_whole_numbers` finds codes and keys, and `_date_parts` a date's hour, weekday and
     month. `_timelines` adds a bin for later dates.

   All their tests read a column's `_distinct_rows`, so that duplicates count once.
4. A reader from `_readers` learns its features. Those are `_bins`, which `_binning`,
   `_bin_edges` and `_growth` place; or `_categories`, which for a text hold a
   `_vocabulary` of `_tokens`.
5. `_encoder` holds all the readers. With `_lookup`, it turns rows into `_blocks` of
   levels, in the fit and in every prediction.
"""
